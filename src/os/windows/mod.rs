//! Windows: what the system is, and where libraries are. The rest has modules of its own.

mod activity;
mod death;
mod drivers;
mod isolation;
pub(super) mod memory;
mod pipe;
mod process;
mod stack;

use std::{
    env,
    ffi::{CStr, OsStr, OsString, c_char},
    io,
    os::windows::{
        ffi::{OsStrExt, OsStringExt},
        io::{FromRawHandle, OwnedHandle},
    },
    path::PathBuf,
};

pub use activity::activity;
pub use death::{ask_where_it_waits, describe_death, ended_abnormally, watch_for_abort_again, watch_for_death};
pub use drivers::{registered_drivers, registered_layers};
pub use isolation::loader_problem;
pub use memory::{expect_many_allocations, is_readable};
pub use pipe::{Socket, read_within};
pub use process::*;
use windows_registry::LOCAL_MACHINE;
use windows_sys::{
    Win32::{
        Foundation::{HANDLE, INVALID_HANDLE_VALUE},
        System::LibraryLoader::{GetModuleFileNameW, GetModuleHandleA, GetProcAddress},
    },
    core::BOOL,
};

pub const LOADER_LIBRARY: &str = "OpenCL.dll";
pub const CUDA_LIBRARY: &str = "nvcuda.dll";
pub const HOW_TO_INSTALL_A_LOADER: &str = "It comes with your GPU's driver, and with Intel's CPU runtime for OpenCL";
pub const HOW_TO_INSTALL_A_DRIVER: &str = "Install your GPU's driver from its maker, or Intel's CPU runtime for OpenCL";
/// Windows keeps no list of its libraries.
pub const LIBRARY_CACHE: Option<&str> = None;

pub const VENDORS_FOLDERS: &[&str] = &[];
pub const LAYERS_FOLDER: Option<&str> = None;

pub fn own_vendors_folder() -> Option<PathBuf> {
    None
}

pub fn is_loaded(library: &str) -> bool {
    libloading::os::windows::Library::open_already_loaded(library).is_ok()
}

/// Windows always has a desktop, and resets any GPU that stops answering.
pub fn may_drive_a_display(_vendor: Option<u16>) -> bool {
    true
}

/// Symbols are in PDB files, which are not read.
pub fn debug_file(_build_id: &[u8]) -> Option<PathBuf> {
    None
}

pub fn system_name() -> String {
    let version = LOCAL_MACHINE.open(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion");
    // `ProductName` says "Windows 10" on Windows 11 too.
    let build = version.and_then(|key| key.get_string("CurrentBuildNumber")).map(|build| format!(" build {build}"));
    match wine_version() {
        Some(wine) => format!("Wine {wine}, {}", env::consts::ARCH),
        None => format!("Windows{}, {}", build.unwrap_or_default(), env::consts::ARCH),
    }
}

/// `None` on Windows itself.
pub fn wine_version() -> Option<String> {
    let function = exported(c"ntdll.dll", c"wine_get_version")?;
    // SAFETY: Wine declares it so, and it returns a constant C string.
    let version = unsafe { CStr::from_ptr(std::mem::transmute::<usize, extern "C" fn() -> *const c_char>(function)()) };
    Some(version.to_string_lossy().into_owned())
}

/// The file that is mapped at this address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    let mut name = vec![0; 1 << 15];
    Some(OsString::from_wide(library_name(memory::library_base(address)?, &mut name)).into())
}

/// Empty if no library is loaded there.
fn library_name(base: usize, buffer: &mut [u16]) -> &[u16] {
    // SAFETY: the size is the buffer's, and an unknown base is refused.
    let length = unsafe { GetModuleFileNameW(base as _, buffer.as_mut_ptr(), buffer.len() as u32) };
    &buffer[..length as usize]
}

/// The address of a function in a library that is already loaded.
fn exported(library: &CStr, function: &CStr) -> Option<usize> {
    // SAFETY: both are C strings, and the system's libraries, which are all that we ask about, stay loaded.
    unsafe {
        let library = Some(GetModuleHandleA(library.as_ptr().cast())).filter(|library| !library.is_null())?;
        GetProcAddress(library, function.as_ptr().cast()).map(|function| function as usize)
    }
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn checked(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
///
/// It is what a call has just returned: a handle that nothing else will close, or either value for a failure.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Sanitizers are set up only on Linux.
pub fn sanitizer_in(_worker: &Child) -> Option<super::Preload> {
    None
}

pub fn sanitizer_for(_library: &str) -> Option<super::Preload> {
    None
}

pub fn yield_to_sanitizer() {}

pub fn forestall_leak_check() {}
