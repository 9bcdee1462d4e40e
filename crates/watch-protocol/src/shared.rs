//! Memory that processes share, and waiting for a word of it to change.
#![allow(unsafe_code, reason = "mappings and futexes have no safe interface")]

use std::{fs::File, os::fd::AsRawFd, ptr, sync::atomic::AtomicU32, time::Duration};

/// A multiple of every size of page.
pub const ALIGNMENT: usize = 1 << 16;

pub struct Mapping {
    pub start: *mut u8,
    length: usize,
}

// SAFETY: it hands out only a raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn of(file: &File, offset: usize, length: usize) -> Option<Self> {
        let (access, file) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: it makes a new mapping.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, file, offset as _) };
        (start != libc::MAP_FAILED).then(|| Self { start: start.cast(), length })
    }

    /// A later part of the same file, for a process that can no longer open it.
    pub fn further(&self, offset: usize, length: usize) -> Option<Self> {
        // SAFETY: an old length of 0 makes a second mapping and leaves the first. Only the second is cut.
        unsafe {
            let whole = libc::mremap(self.start.cast(), 0, offset + length, libc::MREMAP_MAYMOVE);
            (whole != libc::MAP_FAILED).then(|| {
                libc::munmap(whole, offset);
                Self { start: whole.cast::<u8>().add(offset), length }
            })
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and no borrow of it is left.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}

/// Sleeps while the word holds this value, and gives whether the time ran out. It may return early.
pub fn wait(word: &AtomicU32, value: u32, longest: Duration) -> bool {
    let longest = libc::timespec { tv_sec: longest.as_secs() as _, tv_nsec: longest.subsec_nanos().into() };
    // SAFETY: the kernel only reads the word and the time.
    let result = unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT, value, &longest) };
    result == -1 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EINTR)
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: the kernel uses only the word's address.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
}
