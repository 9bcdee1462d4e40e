//! How often a case must run before the values of its failed checks can be believed.

use super::Job;
use crate::judge::{Mismatch, Outcome};

/// Before they are stored. One more try follows, on a scrambled heap.
const TRIES_TO_STORE: usize = 2;
/// Before they are said to have changed.
const TRIES_TO_CHANGE: usize = 9;

/// 0 if its record has these values already, or is not to get them.
pub fn tries_for_values(job: Job, seen: &[Outcome], refresh: bool) -> usize {
    // Each further hang would cost a time limit.
    let tries = seen.iter().filter(|outcome| !outcome.has_hang()).flat_map(|outcome| {
        let recorded = outcome.counterpart_in(job.recorded);
        let will_be_stored = !job.has_baseline() || refresh || recorded.is_none_or(|it| it.transcript.is_partial());
        let mut known = recorded.into_iter().flat_map(|it| it.transcript.mismatches());
        let tries = |own: &Option<Mismatch>| match (own, known.next().and_then(Option::as_ref)) {
            (Some(own), Some(known)) if job.has_baseline() => {
                TRIES_TO_CHANGE * usize::from(own.replaces(known, refresh))
            }
            (Some(own), known) if will_be_stored && known != Some(own) => TRIES_TO_STORE,
            _ => 0,
        };
        outcome.transcript.mismatches().map(tries).max()
    });
    tries.max().unwrap_or(0)
}
