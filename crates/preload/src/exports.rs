//! How calls come in. A program that links OpenCL binds to the functions exported here, since a preloaded library
//! comes first. One that opens a loader and looks functions up gets them from the `dlsym` here. Either way the call
//! goes on to the loader that the program chose.

use std::{
    arch::naked_asm,
    ffi::{CStr, CString, c_char},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use cl_errata_model::Words;

use crate::{
    driver::{W, Widest},
    intercept,
    session::{self, Session},
    system::{self, Library},
};

/// `CL_PLATFORM_NOT_FOUND_KHR`, for a program that calls a weak symbol on a machine with no loader.
const NO_LOADER: usize = -1001_isize as usize;

/// Declares a C function that hands its parameters to `$then`. Those that the caller did not pass are whatever its
/// registers and frame hold.
macro_rules! taking_words {
    ($(#[$attribute:meta])* $name:ident $(<$index:ident>)?, $then:expr) => {
        $(#[$attribute])*
        unsafe extern "C-unwind" fn $name $(<const $index: usize>)? (
            a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W, i: W, j: W, k: W, l: W, m: W, n: W, o: W, p: W,
        ) -> W {
            $then(&[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p])
        }
    };
}

macro_rules! exports {
    // After the core's, extensions' functions that loaders export, and that make or retain objects.
    ($($core:ident)*) => {
        exports! {
            all: $($core)* clCreateEventFromEGLSyncKHR clCreateEventFromGLsyncKHR clCreateFromEGLImageKHR
            clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D
            clCreateFromGLTexture3D clCreateSubDevicesEXT clEnqueueAcquireEGLObjectsKHR clEnqueueAcquireGLObjects
            clEnqueueReleaseEGLObjectsKHR clEnqueueReleaseGLObjects clRetainDeviceEXT clReleaseDeviceEXT
        }
    };
    (all: $($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names, reason = "it numbers the functions")]
        enum Export { $($name),* }
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        const LOOKED_UP_ENTRIES: &[Widest] = &[$(looked_up::<{ Export::$name as usize }>),*];
        const SPARE_ENTRIES: &[Widest] = &[$(spare::<{ Export::$name as usize }>),*];
        $(taking_words!(#[unsafe(no_mangle)] $name, |words| linked(Export::$name as usize, words));)*
    };
}
cl_errata_spec::with_core_names!(exports);

type Targets = [AtomicUsize; NAMES.len()];
static LINKED: Targets = [const { AtomicUsize::new(0) }; NAMES.len()];
static LOOKED_UP: Targets = [const { AtomicUsize::new(0) }; NAMES.len()];
static SPARE: Targets = [const { AtomicUsize::new(0) }; NAMES.len()];
/// The name of each spare entry's function, until its first call.
static UNTOLD: [Mutex<Option<String>>; NAMES.len()] = [const { Mutex::new(None) }; NAMES.len()];

taking_words!(looked_up<INDEX>, |words| intercept::watch(INDEX, LOOKED_UP[INDEX].load(Relaxed), words, wrap_extension));
taking_words!(spare<INDEX>, |words| spared(INDEX, words));

#[inline(never)]
fn spared(index: usize, words: &Words) -> usize {
    if let Some(name) = UNTOLD[index].try_lock().ok().and_then(|mut name| name.take()) {
        intercept::tell_extension(name);
    }
    intercept::extension(SPARE[index].load(Relaxed), words)
}

#[inline(never)]
fn linked(index: usize, words: &Words) -> usize {
    if LINKED[index].load(Relaxed) == 0 {
        LINKED[index].store(CString::new(NAMES[index]).map_or(0, |name| hidden_by_us(&name, true)), Relaxed);
    }
    match LINKED[index].load(Relaxed) {
        0 => NO_LOADER,
        target => intercept::watch(index, target, words, wrap_extension),
    }
}

/// What the caller would have been bound to without this library.
fn hidden_by_us(name: &CStr, may_search_caller: bool) -> usize {
    let found_in = |library| system::foreign_function(library, name);
    // A plug-in's loader is not in the global scope. After a tail call, the plug-in is not on the stack either.
    let in_plug_in = || {
        let callers = system::callers().into_iter().filter_map(|caller| Some(system::library_at(caller)?.0.to_owned()));
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let mapped = maps.lines().filter_map(|line| CString::new(&line[line.find('/')?..]).ok());
        callers.chain(mapped.filter(|path| is_loader(path))).find_map(|path| found_in(system::already_loaded(&path)?))
    };
    found_in(libc::RTLD_NEXT).or_else(|| may_search_caller.then(in_plug_in)?).unwrap_or(0)
}

fn is_loader(path: &CStr) -> bool {
    path.to_bytes().rsplit(|byte| *byte == b'/').next().is_some_and(|name| name.starts_with(b"libOpenCL"))
}

/// Stands in for a function that has no signature here, so that the model learns when to doubt itself.
fn wrap_extension(name: &str, target: usize) -> usize {
    let is_query = Session::started().is_some_and(|session| session.plan.queries.contains(&name));
    if target == 0 || system::is_own_code(target) || is_query {
        return target;
    }
    let takes =
        |slot: &AtomicUsize| slot.compare_exchange(0, target, Relaxed, Relaxed).err().is_none_or(|held| held == target);
    SPARE.iter().position(takes).map_or_else(
        || {
            session::lose_sight();
            target
        },
        |slot| {
            let _ = UNTOLD[slot].try_lock().map(|mut untold| *untold = Some(name.to_owned()));
            SPARE_ENTRIES[slot] as usize
        },
    )
}

/// `dlsym` answers according to who called it, so this jumps to what [`choose_dlsym`] returns, and leaves no frame.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: Library, name: *const c_char) -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rdi", "push rsi", "push rax", "call {}", "pop rsi", "pop rsi", "pop rdi", "jmp rax", sym choose_dlsym);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -32]!", "stp x0, x1, [sp, 16]", "bl {}", "mov x16, x0", "ldp x0, x1, [sp, 16]",
        "ldp x29, x30, [sp], 32", "br x16", sym choose_dlsym
    );
}

/// Allocators and sanitizers call this before they are ready, so it calls nothing for their names.
extern "C" fn choose_dlsym(library: Library, name: *const u8) -> usize {
    // SAFETY: `dlsym` is given a C string, and each byte is read only if the one before was not its end.
    let is_opencl =
        unsafe { !name.is_null() && *name == b'c' && *name.add(1) == b'l' && (*name.add(2)).is_ascii_uppercase() };
    // SAFETY: as above.
    let is_exported = || unsafe { CStr::from_ptr(name.cast()) }.to_str().is_ok_and(|name| NAMES.contains(&name));
    // The two pseudo-handles search from the caller, whose place we may take only for the names that we export.
    let is_ours = is_opencl && library != libc::RTLD_NEXT && (library != libc::RTLD_DEFAULT || is_exported());
    if is_ours { look_up as *const () as usize } else { system::real_dlsym_address().addr() }
}

extern "C" fn look_up(library: Library, name: *const c_char) -> usize {
    // SAFETY: `dlsym` is given a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let found = system::real_dlsym(library, name);
    if found == 0 || system::is_own_code(found) {
        // A program that asks whether OpenCL is loaded must not find it just because we are.
        return if found != 0 && hidden_by_us(name, library == libc::RTLD_DEFAULT) != 0 { found } else { 0 };
    }
    // SAFETY: it is no pseudo-handle, and `dlsym` has just accepted it.
    let path = || unsafe { system::path_of(library) };
    let is_in_loader = library != libc::RTLD_DEFAULT && path().is_some_and(is_loader);
    let name = name.to_string_lossy();
    match NAMES.iter().position(|known| *known == name) {
        _ if !is_in_loader || session::folder().is_none() => found,
        Some(index) => {
            LOOKED_UP[index].store(found, Relaxed);
            LOOKED_UP_ENTRIES[index] as usize
        }
        None => wrap_extension(&name, found),
    }
}
