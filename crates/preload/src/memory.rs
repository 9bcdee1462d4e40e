//! Reads what a program's pointers point to, without trusting them.
//!
//! A read may go past what the program owns, so none is made through `memcpy` or another function that a sanitizer checks.

use std::{
    cell::Cell,
    io, mem,
    ops::Range,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::elf::{self, Library};

/// None is smaller.
const PAGE: usize = 4096;

static HEAP_START: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The program's global variables.
static PROGRAM_DATA: OnceLock<Vec<Range<usize>>> = OnceLock::new();

thread_local! {
    static STACK: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Learns which memory can be read with no system call, which would cost more than all the checks of a call.
pub fn survey() {
    /// `start_brk`, counted from the field after the program's name. Emulators give 0.
    const HEAP_FIELD: usize = 44;
    let status = std::fs::read("/proc/self/stat").unwrap_or_default();
    let fields = String::from_utf8_lossy(status.rsplit(|byte| *byte == b')').next().unwrap_or_default());
    if let Some(Ok(start @ 1..)) = fields.split_whitespace().nth(HEAP_FIELD).map(str::parse) {
        HEAP_START.store(start, Relaxed);
    }
    let libraries = elf::libraries();
    PROGRAM_DATA
        .get_or_init(|| libraries.iter().filter(|it| it.path.is_empty()).flat_map(Library::variables).collect());
}

/// At any address.
#[repr(C, packed)]
struct Word(u64);

/// For the main thread, the first time reads all of the process's mappings.
pub fn stack() -> (usize, usize) {
    STACK.get().unwrap_or_else(|| {
        let (mut start, mut length) = (ptr::null_mut(), 0);
        // SAFETY: `attributes` is used only once it is initialised.
        unsafe {
            let mut attributes = mem::zeroed();
            if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
                libc::pthread_attr_getstack(&attributes, &mut start, &mut length);
                libc::pthread_attr_destroy(&mut attributes);
            }
        }
        STACK.set(Some((start.addr(), start.addr() + length)));
        (start.addr(), start.addr() + length)
    })
}

fn is_plainly_mapped(start: usize, end: usize) -> bool {
    let here = (&raw const start).addr();
    let holds = |range: &Range<usize>| range.start <= start && end <= range.end;
    // A coroutine runs on a stack of its own.
    (here <= start && matches!(stack(), (bottom, top) if bottom <= here && end <= top))
        // SAFETY: an increment of 0 only reads the heap's end.
        || holds(&(HEAP_START.load(Relaxed)..unsafe { libc::sbrk(0) }.addr()))
        || PROGRAM_DATA.get().is_some_and(|data| data.iter().any(holds))
}

/// The kernel reads a signal mask before it looks at what to do with it. That takes a tenth of the time of
/// `process_vm_readv`, which some containers forbid.
fn is_readable(page: usize) -> bool {
    const NO_SUCH_ACTION: isize = -1;
    // SAFETY: the kernel checks the address, and then refuses the action, so nothing changes.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_ACTION, page, 0_usize, size_of::<u64>()) };
    io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

fn can_read(address: usize, length: usize) -> bool {
    let pages = |end| (address - address % PAGE..end).step_by(PAGE);
    let is_mapped = |end| is_plainly_mapped(address, end) || pages(end).all(is_readable);
    address >= PAGE && address.checked_add(length).is_some_and(is_mapped)
}

pub fn copy(address: usize, to: &mut [u8]) -> bool {
    // SAFETY: it has just been tried.
    can_read(address, to.len()).then(|| unsafe { read(address, to) }).is_some()
}

/// As `World::sample`, for addresses that ascend. Pieces that lie near each other are tried as one.
pub fn sample(addresses @ [first, _, last]: [usize; 3], to: &mut [u8]) -> bool {
    let length = to.len() / 3;
    let span = (last - first).saturating_add(length);
    let is_plain = || first.checked_add(span).is_some_and(|end| is_plainly_mapped(first, end));
    let are_readable = match span <= PAGE {
        true => can_read(first, span),
        false => is_plain() || addresses.into_iter().all(|address| can_read(address, length)),
    };
    // SAFETY: they have just been tried.
    are_readable.then(|| to.chunks_mut(length).zip(addresses).for_each(|(to, at)| unsafe { read(at, to) })).is_some()
}

/// # Safety
///
/// The pages can be read. Only a program that unmaps what it has just given to a call can change that.
unsafe fn read(address: usize, to: &mut [u8]) {
    let end = address + to.len();
    let (words, bytes) = to.as_chunks_mut();
    let (from, rest) = (address as *const Word, (end - bytes.len()) as *const u8);
    // SAFETY: the caller answers for it.
    unsafe {
        words.iter_mut().enumerate().for_each(|(at, word)| *word = from.add(at).read_volatile().0.to_ne_bytes());
        bytes.iter_mut().enumerate().for_each(|(at, byte)| *byte = rest.add(at).read_volatile());
    }
}
