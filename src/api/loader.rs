//! The ICD loader, and raw calls through it.

use std::{ffi::c_void, mem, path::PathBuf, sync::LazyLock};

use libloading::Library;

use super::blame::in_driver;
use crate::{device::LoaderInfo, os, spec};

/// A C function of the loader or the driver.
#[derive(Clone, Copy)]
pub enum Entry {
    At(usize),
    /// Read at each call, as a loader does, from the table of the first argument, or else of this platform.
    InSlot {
        slot: usize,
        platform: Option<usize>,
    },
}

impl Entry {
    pub(super) fn at(address: usize) -> Option<Self> {
        (address != 0).then_some(Self::At(address))
    }

    pub(super) fn in_slot(function: spec::Function, slot: usize, platform: usize) -> Self {
        Self::InSlot { slot, platform: (!function.takes_handle_first()).then_some(platform) }
    }

    /// # Safety
    ///
    /// The driver reads and writes through the arguments, and may do anything if they are wrong. Either they are valid
    /// for this function, or this process is a worker, whose parent survives whatever happens to it.
    pub unsafe fn call(self, arguments: &[usize]) -> usize {
        type W = usize;
        type Widest = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let mut a = [0; spec::MAX_PARAMETERS];
        a[..arguments.len()].copy_from_slice(arguments);
        // SAFETY: the address is a C function's. Every OpenCL parameter is an integer or a pointer, which 64-bit systems
        // pass in a register or a stack slot of one word, and the caller removes them, so surplus words are harmless.
        // The caller answers for the values, and so for a handle that leads to no table, or to an empty slot.
        in_driver(|| unsafe {
            let address = match self {
                Self::At(address) => address,
                Self::InSlot { slot, platform } => {
                    let table = (platform.unwrap_or(a[0]) as *const *const usize).read_volatile();
                    table.wrapping_add(slot).read_volatile()
                }
            };
            let function = mem::transmute::<usize, Widest>(address);
            function(
                a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15],
            )
        })
    }
}

pub(super) struct Loader(Library);

impl Loader {
    pub fn open() -> Option<Self> {
        // SAFETY: this runs the loader's initialisers, as linking against it would.
        unsafe { Library::new(os::LOADER_LIBRARY) }.ok().map(Self)
    }

    pub fn symbol(&self, name: &str) -> Option<Entry> {
        symbol(&self.0, name)
    }

    pub fn file(&self) -> Option<PathBuf> {
        let Entry::At(address) = self.symbol("clGetPlatformIDs")? else { return None };
        os::library_at(address)
    }

    /// Both common loaders describe themselves through this extension; old ones lack it.
    pub fn info(&self) -> Option<LoaderInfo> {
        let name = c"clGetICDLoaderInfoOCLICD".as_ptr() as usize;
        // SAFETY: the one argument is a C string.
        let get_info = Entry::at(unsafe { self.symbol("clGetExtensionFunctionAddress")?.call(&[name]) })?;
        let text = |query| {
            let mut answer = [0_u8; 256];
            let arguments = [spec::constant(query)? as usize, answer.len() - 1, answer.as_mut_ptr() as usize, 0];
            // SAFETY: the size given is within `answer`, and the last output is NULL.
            unsafe { get_info.call(&arguments) };
            Some(text_of(&answer))
        };
        let name = match text("CL_ICDL_VENDOR")? {
            vendor if vendor.starts_with("OCL Icd") => "ocl-icd".to_owned(),
            vendor if vendor.starts_with("Khronos") => "Khronos".to_owned(),
            _ => text("CL_ICDL_NAME")?,
        };
        Some(LoaderInfo::new(&name, &text("CL_ICDL_VERSION")?))
    }
}

/// `None` where CUDA's driver is not installed.
pub(super) fn cuda_function(name: &str) -> Option<Entry> {
    // SAFETY: this runs the library's initialisers, as linking against it would. It is never unloaded.
    static CUDA: LazyLock<Option<Library>> =
        LazyLock::new(|| in_driver(|| unsafe { Library::new(os::CUDA_LIBRARY) }.ok()));
    symbol(CUDA.as_ref()?, name)
}

fn symbol(library: &Library, name: &str) -> Option<Entry> {
    // SAFETY: only the symbol's address is taken.
    Entry::at(*unsafe { library.get::<*const c_void>(name) }.ok()? as usize)
}

pub fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).trim().to_owned()
}
