//! The latest launches, and which of them have not been seen to end.

use std::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize, Ordering::*};

use itertools::Itertools;

const KEPT: usize = 64;
const LONGEST_DESCRIPTION: usize = 2015;

#[repr(C)]
pub struct Launches {
    count: AtomicU64,
    ring: [Launch; KEPT],
}

#[repr(C)]
struct Launch {
    /// Counts the launches from 1, and is 0 once this one is known to have ended.
    sequence: AtomicU64,
    queue: AtomicUsize,
    place: AtomicUsize,
    /// Ended by a NUL, unless it is full.
    description: [AtomicU8; LONGEST_DESCRIPTION],
}

impl Default for Launches {
    fn default() -> Self {
        let description = || [0; _].map(AtomicU8::new);
        let ended = |()| Launch { sequence: 0.into(), queue: 0.into(), place: 0.into(), description: description() };
        Self { count: 0.into(), ring: [(); KEPT].map(ended) }
    }
}

impl Launches {
    /// The description and the place of each, the oldest first.
    pub fn in_flight(&self) -> impl Iterator<Item = (String, usize)> {
        let all = self.ring.iter().map(|launch| (launch.sequence.load(Acquire), launch));
        all.filter(|(sequence, _)| *sequence != 0).sorted_by_key(|(sequence, _)| *sequence).map(|(_, launch)| {
            let bytes = launch.description.iter().map(|byte| byte.load(Relaxed)).take_while(|byte| *byte != 0);
            (String::from_utf8_lossy(&bytes.collect_vec()).into_owned(), launch.place.load(Relaxed))
        })
    }

    fn slot(&self, sequence: u64) -> &Launch {
        &self.ring[sequence as usize % KEPT]
    }

    pub(crate) fn begin(&self, queue: usize, place: usize, description: &str) -> u64 {
        let sequence = self.count.fetch_add(1, Relaxed) + 1;
        let launch = self.slot(sequence);
        launch.description.iter().zip(description.bytes().chain([0])).for_each(|(to, byte)| to.store(byte, Relaxed));
        launch.queue.store(queue, Relaxed);
        launch.place.store(place, Relaxed);
        launch.sequence.store(sequence, Release);
        sequence
    }

    pub(crate) fn end(&self, sequence: u64) {
        let _ = self.slot(sequence).sequence.compare_exchange(sequence, 0, Relaxed, Relaxed);
    }

    /// The queue's launches up to this one have ended.
    pub(crate) fn end_up_to(&self, queue: usize, last: u64) {
        let kept = last.saturating_sub(KEPT as u64)..=last;
        kept.filter(|sequence| self.slot(*sequence).queue.load(Relaxed) == queue)
            .for_each(|sequence| self.end(sequence));
    }
}
