//! A driver may tell a context's callback of each call that it refuses. The program must not hear of ours.

use std::{
    cell::Cell,
    ffi::{c_char, c_void},
    mem,
    sync::{Mutex, PoisonError},
};

use cl_errata_model::Words;
use cl_errata_spec::{Function, Handle, Returns};

type Notify = unsafe extern "C-unwind" fn(*const c_char, *const c_void, usize, usize);
/// The program's function and its `user_data`.
type Callback = [usize; 2];

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

pub fn muted<T>(own_call: impl FnOnce() -> T) -> T {
    let (was_muted, result) = (IS_MUTED.replace(true), own_call());
    IS_MUTED.set(was_muted);
    result
}

/// If the call makes a context with a callback, puts a filter before that.
pub fn filter(function: Function, words: &mut Words) {
    /// A driver may call them at any time, so they are never freed.
    static KNOWN: Mutex<Vec<&Callback>> = Mutex::new(Vec::new());
    let position = (function.returns == Returns::Object(Handle::Context)).then(|| function.position("pfn_notify"));
    let Some(position) = position.flatten().filter(|position| words[*position] != 0) else { return };
    let (callback, mut known) =
        ([words[position], words[position + 1]], KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    let index = known.iter().position(|earlier| **earlier == callback).unwrap_or_else(|| {
        known.push(Box::leak(Box::new(callback)));
        known.len() - 1
    });
    (words[position], words[position + 1]) = (notify as Notify as usize, known[index].as_ptr() as usize);
}

unsafe extern "C-unwind" fn notify(text: *const c_char, details: *const c_void, size: usize, callback: usize) {
    if !IS_MUTED.get() {
        // SAFETY: `filter` gave the driver this pointer, to what the program passed for this very purpose.
        unsafe {
            let [function, user_data] = *(callback as *const Callback);
            mem::transmute::<usize, Notify>(function)(text, details, size, user_data);
        }
    }
}
