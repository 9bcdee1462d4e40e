//! Makes a worker's loader load one driver alone.
//!
//! On Windows no variable hides a registered driver from the loader. So its imports of `LoadLibrary` are pointed at
//! functions of ours, which refuse the other drivers. That changes only this process's copy of `OpenCL.dll`.

use std::{
    env,
    ffi::{CStr, OsString},
    os::windows::ffi::OsStringExt,
    path::{Path, PathBuf},
    ptr, slice,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use windows_sys::{
    Win32::{
        Foundation::{ERROR_MOD_NOT_FOUND, HANDLE, HMODULE, SetLastError},
        Globalization::{CP_ACP, MultiByteToWideChar},
        System::{
            Diagnostics::Debug::{IMAGE_DIRECTORY_ENTRY_IAT, IMAGE_NT_HEADERS64},
            LibraryLoader::{LoadLibraryExW, LoadLibraryW},
            Memory::{PAGE_READWRITE, VirtualProtect},
            SystemServices::IMAGE_DOS_HEADER,
        },
    },
    core::{PCSTR, PCWSTR},
};

use super::{
    LOADER_LIBRARY,
    drivers::{registered_drivers, registered_layers},
    exported, wide,
};

/// The loader uses it only to put drivers in order, and it would load every GPU's Direct3D driver.
const SORTING_LIBRARY: &str = "dxgi.dll";

struct Choice {
    driver: PathBuf,
    layers: Vec<PathBuf>,
    /// Libraries that are refused though they are named without a folder, as the system's own are.
    unwanted: Vec<PathBuf>,
}

static CHOICE: OnceLock<Choice> = OnceLock::new();
static IS_REDIRECTED: AtomicBool = AtomicBool::new(false);
static HAS_ASKED_FOR_DRIVER: AtomicBool = AtomicBool::new(false);

/// The driver to keep is the one that the parent has named in `OCL_ICD_FILENAMES`.
pub(super) fn hide_other_drivers() {
    let Some(driver) = env::var_os("OCL_ICD_FILENAMES") else { return };
    let mut layers: Vec<_> = env::split_paths(&env::var_os("OPENCL_LAYERS").unwrap_or_default()).collect();
    layers.extend(registered_layers().into_iter().map(PathBuf::from));
    let unwanted = registered_drivers().into_iter().map(|(library, _)| library.into()).chain([SORTING_LIBRARY.into()]);
    CHOICE.get_or_init(|| Choice { driver: driver.into(), layers, unwanted: unwanted.collect() });
    // SAFETY: this runs the loader's initialisers, as linking against it would. It is never unloaded.
    let loader = unsafe { LoadLibraryW(wide(LOADER_LIBRARY).as_ptr()) };
    if !loader.is_null() {
        // SAFETY: it is a loaded library, in which no thread is running yet.
        IS_REDIRECTED.store(unsafe { redirect_imports(loader) }, Relaxed);
    }
}

/// Why the platforms that the loader has listed are not those of the chosen driver, if they are not.
pub fn loader_problem() -> Option<&'static str> {
    if !IS_REDIRECTED.load(Relaxed) {
        return Some("this OpenCL.dll is no ICD loader that can be kept to one driver; use Khronos's");
    }
    (!HAS_ASKED_FOR_DRIVER.load(Relaxed)).then_some(
        "the loader did not ask for it; an old or elevated one ignores OCL_ICD_FILENAMES, and a device may need a restart",
    )
}

/// Gives whether the library imports any form of `LoadLibrary`.
///
/// # Safety
///
/// It is a loaded library, and no other thread is using its imports.
unsafe fn redirect_imports(library: HMODULE) -> bool {
    // SAFETY: the system has checked these headers, and mapped the table of imported addresses that they point to.
    let imports = unsafe {
        let start = (*library.cast::<IMAGE_DOS_HEADER>()).e_lfanew as usize;
        let headers = library.byte_add(start).cast::<IMAGE_NT_HEADERS64>().read_unaligned();
        let table = headers.OptionalHeader.DataDirectory[usize::from(IMAGE_DIRECTORY_ENTRY_IAT)];
        let first = library.byte_add(table.VirtualAddress as usize).cast::<usize>();
        (0..table.Size as usize / size_of::<usize>()).map(move |index| first.add(index))
    };
    let replacements = [
        (c"LoadLibraryA", load_a as *const ()),
        (c"LoadLibraryW", load_w as *const ()),
        (c"LoadLibraryExA", load_ex_a as *const ()),
        (c"LoadLibraryExW", load_ex_w as *const ()),
    ];
    let mut has_replaced = false;
    for (name, replacement) in replacements {
        let originals = [c"kernel32.dll", c"kernelbase.dll"].map(|system| exported(system, name));
        for slot in imports.clone() {
            let mut access = 0;
            // SAFETY: the slot is in the table, and its replacement has the same signature.
            unsafe {
                if originals.contains(&Some(*slot)) && VirtualProtect(slot.cast(), 8, PAGE_READWRITE, &mut access) != 0
                {
                    *slot = replacement as usize;
                    VirtualProtect(slot.cast(), 8, access, &mut access);
                    has_replaced = true;
                }
            }
        }
    }
    has_replaced
}

impl Choice {
    fn allows(&self, library: &Path) -> bool {
        let is_among = |others: &[PathBuf]| others.iter().any(|other| is_same_library(library, other));
        if is_same_library(library, &self.driver) {
            HAS_ASKED_FOR_DRIVER.store(true, Relaxed);
            return true;
        }
        // The loader also has ways to find drivers that we lack, and those give whole paths.
        is_among(&self.layers) || (library.components().count() == 1 && !is_among(&self.unwanted))
    }
}

fn is_same_library(a: &Path, b: &Path) -> bool {
    a.as_os_str().eq_ignore_ascii_case(b) || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

unsafe extern "system" fn load_a(name: PCSTR) -> HMODULE {
    // SAFETY: the loader gives a C string.
    unsafe { load_ex_a(name, ptr::null_mut(), 0) }
}

unsafe extern "system" fn load_w(name: PCWSTR) -> HMODULE {
    // SAFETY: the loader gives a string that ends in a NUL.
    unsafe { load_ex_w(name, ptr::null_mut(), 0) }
}

unsafe extern "system" fn load_ex_a(name: PCSTR, file: HANDLE, flags: u32) -> HMODULE {
    // SAFETY: the loader gives a C string, and no byte of it makes more than one unit.
    unsafe {
        let length = CStr::from_ptr(name.cast()).count_bytes() + 1;
        let mut units = vec![0; length];
        MultiByteToWideChar(CP_ACP, 0, name, -1, units.as_mut_ptr(), length as i32);
        load_ex_w(units.as_ptr(), file, flags)
    }
}

unsafe extern "system" fn load_ex_w(name: PCWSTR, file: HANDLE, flags: u32) -> HMODULE {
    // SAFETY: the loader gives a string that ends in a NUL, and its own arguments are passed on.
    unsafe {
        let length = (0..).take_while(|index| *name.add(*index) != 0).count();
        let library = OsString::from_wide(slice::from_raw_parts(name, length));
        if CHOICE.get().is_some_and(|choice| choice.allows(library.as_ref())) {
            return LoadLibraryExW(name, file, flags);
        }
        SetLastError(ERROR_MOD_NOT_FOUND);
    }
    ptr::null_mut()
}
