//! The real world, for the model. The library's own calls go straight to the loader.

use std::{
    cell::Cell,
    ffi::{CStr, CString},
    mem, ptr,
    sync::OnceLock,
};

use cl_errata_model::{Declarations, Words, World};
use cl_errata_spec::{self as spec, Code, Version};
use rustc_hash::FxHashMap;

use crate::{
    context_callback::muted,
    copies::Original,
    entries::{self, Entry, Source},
    frees, memory,
    session::Session,
};

pub type W = usize;
pub type Widest = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

thread_local! {
    /// The first argument and the function of the call that this thread is passing on.
    static IN_CALL: Cell<(usize, &str)> = const { Cell::new((0, "")) };
}

/// A tracer or a stub hands its calls on to a loader, so one call may come through two entries.
pub fn is_passing_on(entry: &Entry, words: &Words) -> bool {
    IN_CALL.get() == (words[0], entry.name)
}

/// # Safety
///
/// The words are what the program passed the function, or are valid for it.
pub unsafe fn forward(entry: &Entry, words: &Words) -> usize {
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *words;
    let outer = IN_CALL.replace((a, entry.name));
    // SAFETY: every parameter is an integer or a pointer in a register or a stack slot of one word, and the caller
    // removes them, so surplus words are harmless.
    let result =
        unsafe { mem::transmute::<usize, Widest>(entry.target())(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) };
    IN_CALL.set(outer);
    result
}

/// A loader, or a library that stands in for one. Our questions about a call go the way that the call does.
pub struct Driver {
    path: CString,
    /// The program started with it, so it stays.
    is_permanent: bool,
    functions: OnceLock<FxHashMap<&'static str, &'static Entry>>,
}

impl Driver {
    pub fn of(path: &CStr, is_permanent: bool) -> &'static Self {
        let known = entries::all().map(|(_, entry)| entry.driver).find(|driver| *driver.path == *path);
        known.unwrap_or_else(|| {
            Box::leak(Box::new(Self { path: path.into(), is_permanent, functions: OnceLock::new() }))
        })
    }

    /// Its own, and where it lacks one, as a tracer may, that of the next library.
    fn functions(&self) -> FxHashMap<&'static str, &'static Entry> {
        let exports = entries::all().map(|(_, entry)| entry).filter(|entry| matches!(entry.source, Source::Export(_)));
        let onward = exports.skip_while(|entry| !ptr::eq(entry.driver, self));
        let mut functions = FxHashMap::default();
        for entry in onward.filter(|entry| ptr::eq(entry.driver, self) || entry.driver.is_permanent) {
            functions.entry(entry.name).or_insert(entry);
        }
        functions
    }

    /// # Safety
    ///
    /// The arguments are valid for the function.
    pub unsafe fn call<'a>(&self, function: &str, arguments: impl IntoIterator<Item = &'a usize>) -> Option<usize> {
        let mut words = Words::default();
        words.iter_mut().zip(arguments).for_each(|(word, argument)| *word = *argument);
        // SAFETY: the caller answers for the arguments.
        Some(unsafe { forward(self.functions.get_or_init(|| self.functions()).get(function)?, &words) })
    }

    /// The oldest revision of the extension that a device of the platform lists.
    pub fn revision(&self, platform: usize, extension: &str) -> Option<Version> {
        /// A `cl_name_version`.
        const RECORD: usize = 68;
        let (all, query) = (constant("CL_DEVICE_TYPE_ALL"), constant("CL_DEVICE_EXTENSIONS_WITH_VERSION"));
        let of_device = |device| {
            let mut answer = vec![0; self.ask("clGetDeviceInfo", &[device, query], 0, &mut [])?.ok()?];
            self.ask("clGetDeviceInfo", &[device, query], answer.len(), &mut answer)?.ok()?;
            let mut records = answer.as_chunks::<RECORD>().0.iter().filter_map(|record| record.split_first_chunk());
            let is_named = |name| CStr::from_bytes_until_nul(name).is_ok_and(|name| name.to_str() == Ok(extension));
            records.find(|(_, name)| is_named(name)).map(|(version, _)| Version(u32::from_ne_bytes(*version)))
        };
        <dyn World>::listed(self, "clGetDeviceIDs", &[platform, all])?.into_iter().filter_map(of_device).min()
    }
}

impl World for Driver {
    fn copy(&self, address: usize, to: &mut [u8]) -> bool {
        memory::copy(address, to)
    }

    fn sample(&self, addresses: [usize; 3], to: &mut [u8]) -> bool {
        memory::sample(addresses, to)
    }

    fn times_freed(&self, address: usize) -> usize {
        frees::count(address)
    }

    /// Every object of an ICD begins with a pointer to its dispatch table.
    fn cannot_be_an_object(&self, handle: usize) -> bool {
        <dyn World>::read(self, handle, 8).is_none_or(|table| table == 0)
    }

    fn ask(&self, function: &str, question: &[usize], room: usize, answer: &mut [u8]) -> Option<Result<usize, Code>> {
        // Both processors are little-endian, so this does for a `cl_uint` too.
        let mut length = 0_usize;
        let rest = [room, if answer.is_empty() { 0 } else { answer.as_mut_ptr() as usize }, &raw mut length as usize];
        // SAFETY: the model asks about live objects or repeats the program's question, and has the room that it states.
        let code = Code(muted(|| unsafe { self.call(function, question.iter().chain(&rest)) })? as i32);
        Some(if code == Code::SUCCESS { Ok(length) } else { Err(code) })
    }

    fn build_privately(&self, program: usize, device: usize, source: &str, options: &str) -> Option<Declarations> {
        let session = Session::started().filter(|session| session.plan.options.may_rebuild)?;
        muted(|| Original { driver: self, program, device, source, options }.declarations(session))
    }
}

pub fn constant(name: &str) -> usize {
    spec::constant(name).expect("it is in the registry") as usize
}
