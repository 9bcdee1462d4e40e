//! Ctrl-C during the replays ends them, and costs neither the report nor the removal of the captures.
#![allow(unsafe_code, reason = "signals have no safe interface")]

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

static SIGNAL: AtomicI32 = AtomicI32::new(0);

pub fn deferred<T>(work: impl FnOnce() -> T) -> T {
    extern "C" fn note(signal: libc::c_int) {
        SIGNAL.store(signal, Relaxed);
    }
    // SAFETY: a handler is ours, which only stores a number, or is the one that was there.
    let set = |signal, handler| unsafe { libc::signal(signal, handler) };
    let found =
        [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].map(|signal| (signal, set(signal, note as *const () as usize)));
    found
        .iter()
        .filter(|(_, handler)| *handler == libc::SIG_IGN)
        .for_each(|(signal, handler)| _ = set(*signal, *handler));
    let result = work();
    found.into_iter().for_each(|(signal, handler)| _ = set(signal, handler));
    result
}

pub fn has_come() -> bool {
    SIGNAL.load(Relaxed) != 0
}

/// Once the report is out, the command dies of the signal after all.
pub fn end_if_interrupted() {
    if has_come() {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(SIGNAL.load(Relaxed)) };
    }
}
