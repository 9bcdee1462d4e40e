//! A file that each watched process maps. It holds what changes too often for a message, and it outlasts a crash.
#![allow(unsafe_code, reason = "mapping a file has no safe interface")]

use std::{
    fs::File,
    io::Write,
    ops::Deref,
    os::fd::AsRawFd,
    path::Path,
    ptr,
    sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed},
};

use cl_errata_model::Traces;

pub const MAX_NUMBERS: usize = 1 << 14;
/// The process's id and a number follow it.
const PREFIX: &str = "tally-";

/// Only atomic integers, so any bytes are a valid one.
#[repr(C)]
pub struct Tally {
    pub calls: AtomicU64,
    /// Not 0 once the process has begun to exit in order.
    pub exits: AtomicU64,
    /// For each message number, how often that call was made.
    pub repeats: [AtomicU64; MAX_NUMBERS],
    /// For each number of a trigger, how many such calls have not returned.
    pub unreturned: [AtomicU8; MAX_NUMBERS],
    pub traces: Traces,
}

pub struct TallyFile {
    pub name: String,
    pub process_id: u32,
    mapped: *mut Tally,
}

impl TallyFile {
    pub fn create(folder: &Path) -> Option<Self> {
        // Process ids repeat, and `exec` keeps one.
        let mut names = (0..1000).map(|number| format!("{PREFIX}{}-{number}", std::process::id()));
        let (mut file, name) = names.find_map(|name| Some((File::create_new(folder.join(&name)).ok()?, name)))?;
        // Written out, since a hole in a full disk would be a SIGBUS later.
        file.write_all(&vec![0; size_of::<Tally>()]).ok()?;
        Self::open(folder, name)
    }

    pub fn open(folder: &Path, name: String) -> Option<Self> {
        let process_id = name.strip_prefix(PREFIX)?.split('-').next()?.parse().ok()?;
        let file = File::options().read(true).write(true).open(folder.join(&name)).ok()?;
        let (length, access) = (size_of::<Tally>(), libc::PROT_READ | libc::PROT_WRITE);
        (file.metadata().ok()?.len() == length as u64).then_some(())?;
        // SAFETY: it makes a new mapping, of a file of that length.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        (start != libc::MAP_FAILED).then(|| Self { name, process_id, mapped: start.cast() })
    }

    pub fn is_in_call(&self, number: usize) -> bool {
        self.unreturned.get(number).is_some_and(|calls| calls.load(Relaxed) != 0)
    }

    pub fn count(&self, number: usize) -> u64 {
        self.repeats.get(number).map_or(1, |count| count.load(Relaxed))
    }
}

impl Deref for TallyFile {
    type Target = Tally;

    fn deref(&self) -> &Tally {
        // SAFETY: it is mapped until this is dropped, and other processes change it only through its atomics.
        unsafe { &*self.mapped }
    }
}

impl Drop for TallyFile {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and no borrow of it is left.
        unsafe { libc::munmap(self.mapped.cast(), size_of::<Tally>()) };
    }
}
