//! The real world, for the model. The library's own calls go straight to the loader.

use std::{collections::HashMap, ffi::CString, io, mem};

use cl_errata_model::{Words, World};
use cl_errata_spec::Code;
use cl_errata_watch_protocol::plan::Plan;

use crate::{memory, system};

pub type W = usize;
pub type Widest = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

/// # Safety
///
/// `function` is an OpenCL function, and the words are what the program passed it, or are valid for it.
pub unsafe fn forward(function: usize, words: &Words) -> usize {
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *words;
    // SAFETY: every parameter is an integer or a pointer in a register or a stack slot of one word, and the caller
    // removes them, so surplus words are harmless.
    unsafe { mem::transmute::<usize, Widest>(function)(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) }
}

pub struct Driver {
    functions: HashMap<&'static str, usize>,
    may_rebuild: bool,
}

impl Driver {
    /// `target` is a function of the loader that the program uses.
    pub fn beside(target: usize, plan: &Plan) -> Self {
        let loader = system::library_at(target).and_then(|(path, _)| system::already_loaded(path));
        let find = |name| {
            // Another preloaded library may stand before the loader, and have only some functions.
            let (mut libraries, symbol) = (loader.into_iter().chain([libc::RTLD_NEXT]), CString::new(name).ok()?);
            Some((name, libraries.find_map(|library| system::foreign_function(library, &symbol))?))
        };
        let functions = plan.functions.iter().filter_map(|(function, _)| find(function.name)).collect();
        Self { functions, may_rebuild: plan.options.may_rebuild }
    }

    /// # Safety
    ///
    /// The arguments are valid for the function.
    pub unsafe fn call<'a>(&self, function: &str, arguments: impl IntoIterator<Item = &'a usize>) -> Option<usize> {
        let mut words = Words::default();
        words.iter_mut().zip(arguments).for_each(|(word, argument)| *word = *argument);
        // SAFETY: the caller answers for the arguments.
        Some(unsafe { forward(*self.functions.get(function)?, &words) })
    }
}

impl World for Driver {
    fn copy(&self, address: usize, to: &mut [u8]) -> bool {
        memory::copy(address, to)
    }

    /// Every object of an ICD begins with a pointer to its dispatch table.
    fn cannot_be_an_object(&self, handle: usize) -> bool {
        let table = <dyn World>::read(self, handle, 8);
        table.map_or_else(|| io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT), |table| table == 0)
    }

    fn ask(&self, function: &str, question: &[usize], room: usize, answer: &mut [u8]) -> Option<Result<usize, Code>> {
        // Both processors are little-endian, so this does for a `cl_uint` too.
        let mut length = 0_usize;
        let rest = [room, if answer.is_empty() { 0 } else { answer.as_mut_ptr() as usize }, &raw mut length as usize];
        // SAFETY: the model asks about live objects or repeats the program's question, and has the room that it states.
        let code = Code(unsafe { self.call(function, question.iter().chain(&rest)) }? as i32);
        Some(if code == Code::SUCCESS { Ok(length) } else { Err(code) })
    }

    fn build_privately(&self, context: usize, device: usize, source: &str, options: &str, see: &mut dyn FnMut(usize)) {
        let (true, Ok(source), Ok(options)) = (self.may_rebuild, CString::new(source), CString::new(options)) else {
            return;
        };
        let (source, options) = (source.as_ptr(), options.as_ptr() as usize);
        // SAFETY: the context and the device are live, each list has the length given, and the new objects are ours.
        unsafe {
            let copy = self.call("clCreateProgramWithSource", &[context, 1, &raw const source as usize]);
            let Some(copy) = copy.filter(|copy| *copy != 0) else { return };
            let built = self.call("clBuildProgram", &[copy, 1, &raw const device as usize, options]);
            let kernels = built.filter(|code| *code as i32 == 0);
            let kernels = kernels.and_then(|_| <dyn World>::listed(self, "clCreateKernelsInProgram", &[copy]));
            for kernel in kernels.into_iter().flatten().filter(|kernel| *kernel != 0) {
                see(kernel);
                self.call("clReleaseKernel", &[kernel]);
            }
            self.call("clReleaseProgram", &[copy]);
        }
    }
}
