//! The latest launches, and which of them have not been seen to end.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*};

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
    /// Ended by a NUL.
    description: [AtomicU64; LONGEST_DESCRIPTION / 8 + 1],
}

impl Default for Launches {
    fn default() -> Self {
        let description = || [0; _].map(AtomicU64::new);
        let ended = |()| Launch { sequence: 0.into(), queue: 0.into(), place: 0.into(), description: description() };
        Self { count: 0.into(), ring: [(); KEPT].map(ended) }
    }
}

impl Launches {
    /// The description and the place of each, the oldest first.
    pub fn in_flight(&self) -> impl Iterator<Item = (String, usize)> {
        let all = self.ring.iter().map(|launch| (launch.sequence.load(Acquire), launch));
        all.filter(|(sequence, _)| *sequence != 0).sorted_by_key(|(sequence, _)| *sequence).map(|(_, launch)| {
            let bytes = launch.description.iter().flat_map(|word| word.load(Relaxed).to_le_bytes());
            let bytes = bytes.take_while(|byte| *byte != 0);
            (String::from_utf8_lossy(&bytes.collect_vec()).into_owned(), launch.place.load(Relaxed))
        })
    }

    fn slot(&self, sequence: u64) -> &Launch {
        &self.ring[sequence as usize % KEPT]
    }

    pub(crate) fn begin(&self, queue: usize, place: usize, description: &str) -> u64 {
        let sequence = self.count.fetch_add(1, Relaxed) + 1;
        let launch = self.slot(sequence);
        let (words, rest) = description.as_bytes()[..description.len().min(LONGEST_DESCRIPTION)].as_chunks();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        for (to, word) in launch.description.iter().zip(words.iter().chain([&last])) {
            to.store(u64::from_le_bytes(*word), Relaxed);
        }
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

#[test]
fn a_description_of_any_length_replaces_a_longer_one() {
    let launches = Launches::default();
    for length in (0..2100).rev() {
        let sequence = launches.begin(1, 2, &"x".repeat(length));
        assert_eq!(launches.in_flight().collect_vec(), [("x".repeat(length.min(LONGEST_DESCRIPTION)), 2)]);
        launches.end(sequence);
    }
}
