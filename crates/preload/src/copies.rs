//! Private copies of programs, which are built to learn how their kernels declare their arguments.

use std::{env, ffi::CString};

use cl_errata_model::{Declarations, World, declarations_of};
use cl_errata_watch_protocol::{declaration_cache::Key, message::Body};

use crate::{
    driver::{Driver, constant},
    session::Session,
};

/// What decides a compiler's own macros.
const DEVICE_QUERIES: [&str; 6] = [
    "CL_DEVICE_NAME",
    "CL_DEVICE_VERSION",
    "CL_DRIVER_VERSION",
    "CL_DEVICE_EXTENSIONS",
    "CL_DEVICE_IMAGE_SUPPORT",
    "CL_DEVICE_OPENCL_C_FEATURES",
];

pub struct Original<'o> {
    pub driver: &'o Driver,
    pub program: usize,
    pub device: usize,
    pub source: &'o str,
    pub options: &'o str,
}

impl Original<'_> {
    pub fn declarations(&self, session: &Session) -> Option<Declarations> {
        let cache = session.plan.options.declaration_cache.as_ref().and_then(|cache| Some((cache, self.key()?)));
        cache.and_then(|(cache, key)| cache.read(key)).or_else(|| {
            let found = self.hides_arguments().then(|| self.build_copy())??;
            cache.inspect(|(_, key)| _ = session.send(usize::MAX, Body::Declared(*key, found.clone())));
            Some(found)
        })
    }

    fn key(&self) -> Option<Key> {
        let answer = |query| <dyn World>::bytes(self.driver, "clGetDeviceInfo", &[self.device, constant(query)]);
        Key::of(self.source, self.options, env::vars_os(), DEVICE_QUERIES.map(answer))
    }

    /// Shows each kernel of a program that is built.
    fn with_kernels(&self, program: usize, mut see: impl FnMut(usize)) {
        let kernels = <dyn World>::listed(self.driver, "clCreateKernelsInProgram", &[program]);
        for kernel in kernels.into_iter().flatten().filter(|kernel| *kernel != 0) {
            see(kernel);
            // SAFETY: the kernel is ours.
            unsafe { self.driver.call("clReleaseKernel", &[kernel]) };
        }
    }

    fn hides_arguments(&self) -> bool {
        let hides = |kernel| {
            let mut count = [0; 4];
            self.driver.ask("clGetKernelInfo", &[kernel, constant("CL_KERNEL_NUM_ARGS")], 4, &mut count)?.ok()?;
            (count != [0; 4]).then_some(())?;
            self.driver.ask("clGetKernelArgInfo", &[kernel, 0, constant("CL_KERNEL_ARG_TYPE_NAME")], 0, &mut [])?.err()
        };
        let mut does_hide = false;
        self.with_kernels(self.program, |kernel| does_hide = does_hide || hides(kernel).is_some());
        does_hide
    }

    fn build_copy(&self) -> Option<Declarations> {
        let (source, options) = (CString::new(self.source).ok()?, CString::new(self.options).ok()?);
        let context =
            <dyn World>::number(self.driver, "clGetProgramInfo", &[self.program, constant("CL_PROGRAM_CONTEXT")])?;
        let (source, options, mut found) = (source.as_ptr(), options.as_ptr() as usize, Declarations::new());
        // SAFETY: the context and the device are live, each list has the length given, and the copy is ours.
        unsafe {
            let copy = self.driver.call("clCreateProgramWithSource", &[context, 1, &raw const source as usize]);
            let copy = copy.filter(|copy| *copy != 0)?;
            if self.driver.call("clBuildProgram", &[copy, 1, &raw const self.device as usize, options])? as i32 == 0 {
                self.with_kernels(copy, |kernel| found.extend(declarations_of(self.driver, kernel)));
            }
            self.driver.call("clReleaseProgram", &[copy]);
        }
        // A build may fail for want of room, and succeed the next time.
        (!found.is_empty()).then_some(found)
    }
}
