//! Where a call was made.

use std::{
    cell::RefCell,
    ffi::{CStr, OsStr, c_char, c_int, c_void},
    mem,
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    ptr,
    sync::OnceLock,
};

use cl_errata_watch_protocol::{hash, message::Frame};

use crate::python;

/// Enough to get past bindings that pass the call on.
const DEPTH: usize = 4;
/// For each thread.
const WALKS_KEPT: usize = 256;

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

// glibc's `backtrace` cannot stop at the first few frames that are not ours, and each costs about a microsecond.
#[allow(improper_ctypes, reason = "the unwinder only hands the walk back")]
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(usize, &mut Walk) -> c_int, walk: &mut Walk) -> c_int;
    fn _Unwind_GetIP(context: usize) -> usize;
    fn _Unwind_GetCFA(context: usize) -> usize;
    /// The linker puts these around this library's code.
    static __ehdr_start: u8;
    static etext: u8;
}

pub fn is_own_code(address: usize) -> bool {
    ((&raw const __ehdr_start).addr()..(&raw const etext).addr()).contains(&address)
}

/// Equal for calls from one place.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Callers {
    /// The innermost return addresses outside this library, and zeros after them.
    addresses: [usize; DEPTH],
    /// A hash of the line, if the call comes from Python.
    python: Option<u64>,
}

/// What unwinding the stack has found.
#[derive(Default)]
struct Walk {
    /// Where on the stack it began.
    start: usize,
    /// Each return address, ours too, after the place where it should lie.
    steps: Vec<(usize, usize)>,
    addresses: [usize; DEPTH],
}

impl Walk {
    /// A return address fixes the size of its frame, and so the place of the next. While all lie where they did, the
    /// callers are the same. On a processor that keeps them elsewhere, this is never so.
    fn still_holds(&self) -> bool {
        // SAFETY: the walk began here on this stack, and each place is read only if the frames before it are the same.
        self.steps.iter().all(|(place, address)| unsafe { ptr::read_volatile(*place as *const usize) } == *address)
    }
}

pub fn callers() -> Callers {
    Callers { addresses: return_addresses(), python: python::line().map(hash) }
}

#[inline(never)]
fn return_addresses() -> [usize; DEPTH] {
    thread_local! {
        /// In the order of their starts.
        static WALKS: RefCell<Vec<Walk>> = const { RefCell::new(Vec::new()) };
    }
    extern "C" fn visit(context: usize, walk: &mut Walk) -> c_int {
        const STOP: c_int = 5;
        // SAFETY: the unwinder passes its own context.
        let (address, place) =
            unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context).saturating_sub(size_of::<usize>())) };
        if place > walk.start && address != 0 {
            walk.steps.push((place, address));
        }
        let Some(free) = walk.addresses.iter().position(|address| *address == 0) else { return STOP };
        walk.addresses[free] = if is_own_code(address) { 0 } else { address };
        if walk.addresses[DEPTH - 1] == 0 { 0 } else { STOP }
    }
    let mut walk = Walk::default();
    walk.start = (&raw const walk).addr();
    let first_here = |walks: &[Walk], start| walks.partition_point(|known| known.start < start);
    let find = |walks: &[Walk]| {
        let mut here = walks[first_here(walks, walk.start)..].iter().take_while(|known| known.start == walk.start);
        Some(here.find(|known| known.still_holds())?.addresses)
    };
    if let Ok(Some(addresses)) = WALKS.try_with(|walks| find(&walks.borrow())) {
        return addresses;
    }
    // SAFETY: it only hands `walk` to `visit`.
    unsafe { _Unwind_Backtrace(visit, &mut walk) };
    let addresses = walk.addresses;
    if addresses[0] != 0 && walk.still_holds() {
        let _ = WALKS.try_with(|walks| {
            let mut walks = walks.borrow_mut();
            if walks.len() == WALKS_KEPT {
                walks.clear();
            }
            let at = first_here(&walks, walk.start);
            walks.insert(at, walk);
        });
    }
    addresses
}

/// Only in the call that they are the callers of.
pub fn frames(callers: Callers) -> Vec<Frame> {
    let frame = |address: usize| {
        let (path, bias) = library_at(address)?;
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        let path = if path.as_os_str().is_empty() { program()?.to_owned() } else { path::absolute(path).ok()? };
        Some(Frame::Native { library: path.to_string_lossy().into_owned().into(), offset: (address - bias) as u64 })
    };
    let script = callers.python.and_then(|_| python::line());
    let script = script.map(|python::Line { file, number, function }| Frame::Python { file, line: number, function });
    callers.addresses.into_iter().filter_map(frame).chain(script).collect()
}

/// Its path, which is empty for the program itself, and how far it was moved.
fn library_at(address: usize) -> Option<(&'static CStr, usize)> {
    let mut map = ptr::null_mut();
    // SAFETY: all zeros is a valid `Dl_info`. The map is that of a library which is in use.
    unsafe {
        libc::dladdr1(address as *const c_void, &mut mem::zeroed(), &mut map, libc::RTLD_DI_LINKMAP);
        let map = map.cast::<LinkMap>().as_ref().filter(|map| !map.name.is_null())?;
        Some((CStr::from_ptr(map.name), map.bias))
    }
}

/// Ask early, since it takes `/proc`.
pub fn program() -> Option<&'static Path> {
    static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();
    PROGRAM.get_or_init(|| std::env::current_exe().ok()).as_deref()
}
