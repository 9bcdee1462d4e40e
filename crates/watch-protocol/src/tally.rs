//! What a watched process keeps in its slot of the board: all that changes too often for a message. It outlasts a crash.

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

use cl_errata_model::Traces;

use crate::mailbox::Mailbox;

pub const MAX_NUMBERS: usize = 1 << 14;

/// Only atomic integers, so any bytes are a valid one.
#[repr(C)]
pub struct Tally {
    pub process_id: AtomicU32,
    pub calls: AtomicU64,
    /// Not 0 once the process has begun to exit in order.
    pub exits: AtomicU64,
    pub mailbox: Mailbox,
    /// For each message number, how often that call was made.
    pub repeats: [AtomicU64; MAX_NUMBERS],
    /// For each number of a trigger, how many such calls have not returned.
    pub unreturned: [AtomicU8; MAX_NUMBERS],
    pub traces: Traces,
}

impl Tally {
    pub fn is_in_call(&self, number: usize) -> bool {
        self.unreturned.get(number).is_some_and(|calls| calls.load(Relaxed) != 0)
    }

    pub fn count(&self, number: usize) -> u64 {
        self.repeats.get(number).map_or(1, |count| count.load(Relaxed))
    }
}
