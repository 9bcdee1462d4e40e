//! Where a call was made.

use std::{
    ffi::{CStr, OsStr, c_char, c_int, c_void},
    mem,
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    ptr,
    sync::OnceLock,
};

use cl_errata_watch_protocol::message::Frame;

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

// glibc's `backtrace` cannot stop at the first few frames that are not ours, and each costs about a microsecond.
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(usize, &mut Callers) -> c_int, found: &mut Callers) -> c_int;
    fn _Unwind_GetIP(context: usize) -> usize;
    /// The linker puts these around this library's code.
    static __ehdr_start: u8;
    static etext: u8;
}

pub fn is_own_code(address: usize) -> bool {
    ((&raw const __ehdr_start).addr()..(&raw const etext).addr()).contains(&address)
}

/// The innermost return addresses outside this library, and zeros after them.
pub type Callers = [usize; 4];

/// Inlined, since each frame of ours must be unwound too.
#[inline(always)]
pub fn callers() -> Callers {
    const STOP: c_int = 5;
    extern "C" fn visit(context: usize, found: &mut Callers) -> c_int {
        let Some(free) = found.iter_mut().find(|address| **address == 0) else { return STOP };
        // SAFETY: the unwinder passes its own context.
        *free = Some(unsafe { _Unwind_GetIP(context) }).filter(|address| !is_own_code(*address)).unwrap_or(0);
        0
    }
    let mut found = Callers::default();
    // SAFETY: it only hands `found` to `visit`.
    unsafe { _Unwind_Backtrace(visit, &mut found) };
    found
}

pub fn frames(callers: Callers) -> Vec<Frame> {
    let frame = |address: usize| {
        let (path, bias) = library_at(address)?;
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        let path = if path.as_os_str().is_empty() { program()?.to_owned() } else { path::absolute(path).ok()? };
        Some(Frame { library: path.to_string_lossy().into_owned().into(), offset: (address - bias) as u64 })
    };
    callers.into_iter().filter_map(frame).collect()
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
