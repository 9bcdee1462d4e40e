//! Linux: where drivers and libraries are. Processes, deaths and memory have modules of their own.

mod death;
mod displays;
pub(super) mod memory;
mod process;
mod sanitizer;

use std::{env, fs, path::PathBuf};

pub use death::{ask_where_it_waits, library_at, watch_for_abort_again, watch_for_death};
pub use displays::may_drive_a_display;
pub use memory::{expect_many_allocations, is_readable};
pub use process::*;
pub use sanitizer::{forestall_leak_check, sanitizer_for, sanitizer_in, yield_to_sanitizer};

pub const LOADER_LIBRARY: &str = "libOpenCL.so.1";
pub const CUDA_LIBRARY: &str = "libcuda.so.1";
pub const HOW_TO_INSTALL_A_LOADER: &str =
    "Install one (`apt install ocl-icd-libopencl1`, `dnf install ocl-icd`), or use scripts/run";
pub const HOW_TO_INSTALL_A_DRIVER: &str = "Install your GPU's OpenCL driver, or a CPU driver and a loader \
    (`apt install pocl-opencl-icd ocl-icd-libopencl1`), or use scripts/run";
/// The second is NixOS's.
pub const VENDORS_FOLDERS: &[&str] = &["/etc/OpenCL/vendors", "/run/opengl-driver/etc/OpenCL/vendors"];
pub const LAYERS_FOLDER: Option<&str> = Some("/etc/OpenCL/layers");
/// Rewritten whenever a package installs a library.
pub const LIBRARY_CACHE: Option<&str> = Some("/etc/ld.so.cache");

/// Where `scripts/install-drivers` registers the drivers that it installs without root.
pub fn own_vendors_folder() -> Option<PathBuf> {
    Some(own_folder("XDG_DATA_HOME", ".local/share")?.join("vendors"))
}

/// In one of XDG's base directories.
pub fn own_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let base = env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    Some(base.or_else(|| Some(env::home_dir()?.join(in_home)))?.join("cl-errata"))
}

/// Linux has only `.icd` and `.lay` files.
pub fn registered_drivers() -> Vec<(String, String)> {
    Vec::new()
}

pub fn registered_layers() -> Vec<String> {
    Vec::new()
}

/// Only a Windows program can be under Wine.
pub fn wine_version() -> Option<String> {
    None
}

/// Variables are enough to keep any loader here to one driver.
pub fn loader_problem() -> Option<&'static str> {
    None
}

/// Where a distribution's package of debug symbols puts those of the library with this build id.
pub fn debug_file(build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug").into())
}

pub fn system_name() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    format!("{}, {}", name.unwrap_or("Linux").trim_matches('"'), env::consts::ARCH)
}

pub fn is_loaded(library: &str) -> bool {
    // SAFETY: with this flag nothing is loaded, so no code runs.
    unsafe { libloading::os::unix::Library::open(Some(library), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
}
