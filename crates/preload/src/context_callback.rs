//! A driver may tell a context's callback of each call that it refuses. The program must not hear of ours.

use std::{cell::Cell, mem, sync::OnceLock};

use cl_errata_model::Words;
use cl_errata_spec::{Function, Handle, Returns};

use crate::driver::W;

type Notify = unsafe extern "C-unwind" fn(W, W, W, W);

macro_rules! filters {
    ($($number:literal)*) => { [$(notify::<$number>),*] };
}
/// One for each of the program's functions. `user_data` cannot tell them apart, as Oclgrind passes it in another place.
static FILTERS: [Notify; 32] =
    filters!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
static CALLBACKS: [OnceLock<usize>; FILTERS.len()] = [const { OnceLock::new() }; _];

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
    let position = (function.returns == Returns::Object(Handle::Context)).then(|| function.position("pfn_notify"));
    let Some(callback) = position.flatten().map(|at| &mut words[at]).filter(|callback| **callback != 0) else { return };
    if let Some(number) = CALLBACKS.iter().position(|known| known.get_or_init(|| *callback) == callback) {
        *callback = FILTERS[number] as usize;
    }
}

unsafe extern "C-unwind" fn notify<const NUMBER: usize>(text: W, details: W, size: W, user_data: W) {
    if let Some(callback) = CALLBACKS[NUMBER].get().filter(|_| !IS_MUTED.get()) {
        // SAFETY: the program passed it for this very purpose, and it gets what the driver would have given it.
        unsafe { mem::transmute::<usize, Notify>(*callback)(text, details, size, user_data) }
    }
}
