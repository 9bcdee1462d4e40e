//! The dynamic linker and the call stack.

use std::{
    ffi::{CStr, OsStr, c_char, c_int, c_void},
    mem,
    os::unix::ffi::OsStrExt,
    path::{self, Path},
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use cl_errata_watch_protocol::message::Frame;

/// A handle from `dlopen`, or a pseudo-handle.
pub type Library = *mut c_void;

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
        let path = if path.as_os_str().is_empty() { std::env::current_exe() } else { path::absolute(path) };
        Some(Frame { library: path.ok()?.to_string_lossy().into_owned().into(), offset: (address - bias) as u64 })
    };
    callers.into_iter().filter_map(frame).collect()
}

/// Its path, which is empty for the program itself, and how far it was moved.
pub fn library_at(address: usize) -> Option<(&'static CStr, usize)> {
    let mut map = ptr::null_mut();
    // SAFETY: all zeros is a valid `Dl_info`. The map is that of a library which is in use.
    unsafe {
        libc::dladdr1(address as *const c_void, &mut mem::zeroed(), &mut map, libc::RTLD_DI_LINKMAP);
        let map = map.cast::<LinkMap>().as_ref().filter(|map| !map.name.is_null())?;
        Some((CStr::from_ptr(map.name), map.bias))
    }
}

/// # Safety
///
/// `library` is from `dlopen`.
pub unsafe fn path_of(library: Library) -> Option<&'static CStr> {
    let mut map = ptr::null::<LinkMap>();
    // SAFETY: the caller answers for the handle, and the map is the dynamic linker's own.
    unsafe {
        libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        map.as_ref().filter(|map| !map.name.is_null()).map(|map| CStr::from_ptr(map.name))
    }
}

/// The handle is kept, so that the library's functions stay.
pub fn already_loaded(path: &CStr) -> Option<Library> {
    // SAFETY: it opens only what is loaded already.
    Some(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).filter(|found| !found.is_null())
}

pub fn real_dlsym_address() -> *mut c_void {
    static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // Its first versions on x86-64 and on AArch64.
    let version = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    if ADDRESS.load(Relaxed).is_null() {
        // SAFETY: both are C strings.
        ADDRESS.store(unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) }, Relaxed);
    }
    ADDRESS.load(Relaxed)
}

pub fn real_dlsym(library: Library, name: &CStr) -> usize {
    type Dlsym = extern "C" fn(Library, *const c_char) -> usize;
    // SAFETY: the address is `dlsym`'s, and the handle is the program's own or valid.
    let found = unsafe { mem::transmute::<*mut c_void, Dlsym>(real_dlsym_address())(library, name.as_ptr()) };
    // As a tail call it would take our caller for its own.
    std::hint::black_box(found)
}

/// A function that is not one of this library's.
pub fn foreign_function(library: Library, name: &CStr) -> Option<usize> {
    Some(real_dlsym(library, name)).filter(|found| *found != 0 && !is_own_code(*found))
}
