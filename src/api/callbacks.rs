//! Functions for the driver to call back.
//!
//! A case controls `user_data`, so a callback cannot find its counter there. Each counter has a function of its own, and
//! is used once in a process: a late call from an earlier case can never count for a later one.

use std::{
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use super::in_harness;
use crate::{case::CALLBACK_ARGUMENTS, support::threads::locked};

const ROW: usize = 24;
const COUNTERS: usize = ROW * ROW;

static CALLS: [AtomicU32; COUNTERS] = [const { AtomicU32::new(0) }; COUNTERS];
static ARGUMENTS: [[AtomicUsize; CALLBACK_ARGUMENTS]; COUNTERS] =
    [const { [const { AtomicUsize::new(0) }; CALLBACK_ARGUMENTS] }; COUNTERS];
static USED: AtomicUsize = AtomicUsize::new(0);

type Handler<'a> = &'a (dyn Fn(CountingCallback) + Sync);

/// Each call in progress holds a clone.
static HANDLER: Mutex<Option<Arc<Handler<'static>>>> = Mutex::new(None);

/// Has every counting callback call `handler` while `work` runs, on whichever thread the driver chooses.
pub fn with_callback_handler<T>(handler: Handler, work: impl FnOnce() -> T) -> T {
    struct Installed(Arc<Handler<'static>>);

    impl Drop for Installed {
        fn drop(&mut self) {
            *locked(&HANDLER) = None;
            while Arc::get_mut(&mut self.0).is_none() {
                thread::sleep(Duration::from_micros(100));
            }
        }
    }

    // SAFETY: before the borrow ends, dropping `installed` withdraws the handler and waits for the calls in progress.
    let installed = Installed(Arc::new(unsafe { mem::transmute::<Handler, Handler<'static>>(handler) }));
    *locked(&HANDLER) = Some(installed.0.clone());
    work()
}

/// Stands in for every callback type: the first four arguments come in registers, so it may read more than were passed.
extern "C" fn count<const HIGH: usize, const LOW: usize>(a: usize, b: usize, c: usize, d: usize) {
    CountingCallback(HIGH * ROW + LOW).called([a, b, c, d]);
}

extern "C" fn ignore() {}

macro_rules! counting_functions {
    (@row $high:literal [$($low:literal)*]) => { [$(count::<$high, $low>),*] };
    (@rows [$($high:literal)*] $lows:tt) => { [$(counting_functions!(@row $high $lows)),*] };
    ($numbers:tt) => { counting_functions!(@rows $numbers $numbers) };
}

static FUNCTIONS: [[extern "C" fn(usize, usize, usize, usize); ROW]; ROW] =
    counting_functions!([0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23]);

#[derive(Clone, Copy, PartialEq)]
pub struct CountingCallback(usize);

impl CountingCallback {
    pub fn take() -> Option<Self> {
        Some(USED.fetch_add(1, SeqCst)).filter(|index| *index < COUNTERS).map(Self)
    }

    pub fn remaining() -> usize {
        COUNTERS.saturating_sub(USED.load(SeqCst))
    }

    /// The address of a callback that does nothing.
    pub fn inert() -> usize {
        ignore as extern "C" fn() as usize
    }

    pub fn address(self) -> usize {
        FUNCTIONS[self.0 / ROW][self.0 % ROW] as usize
    }

    /// Those that have returned.
    pub fn calls(self) -> u32 {
        CALLS[self.0].load(SeqCst)
    }

    pub fn last_argument(self, position: usize) -> usize {
        ARGUMENTS[self.0][position].load(SeqCst)
    }

    /// Meaningful only for an event callback.
    pub fn last_status(self) -> i32 {
        self.last_argument(1) as i32
    }

    #[inline(never)]
    fn called(self, arguments: [usize; CALLBACK_ARGUMENTS]) {
        ARGUMENTS[self.0].iter().zip(arguments).for_each(|(kept, argument)| kept.store(argument, SeqCst));
        let handler = locked(&HANDLER).clone();
        if let Some(handler) = handler {
            in_harness(|| handler(self));
        }
        CALLS[self.0].fetch_add(1, SeqCst);
    }
}
