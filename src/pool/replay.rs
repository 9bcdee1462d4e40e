//! Repeats in a fresh process what a warm worker ran before it went wrong, and shortens the sequence.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Job, lane::Lane};
use crate::judge::Outcome;

/// Damage to a heap does not show every time.
const TRIES: usize = 2;
/// For all the sequences of one lane: a leak ends every worker, and its shortest sequence is long.
pub const TIME_TO_SHORTEN: Duration = Duration::from_secs(20);

/// The shortest part found of `jobs` that goes wrong again; its last job is the one that does. Any death counts for a
/// worker that `died`, and otherwise the last job must give `outcome`.
pub fn replay<'a>(
    lane: &mut Lane<'a>,
    jobs: &[Job<'a>],
    outcome: &Outcome,
    died: bool,
) -> Result<Option<Vec<Job<'a>>>> {
    let failing_part = |lane: &mut Lane<'a>, jobs: &[Job<'a>]| {
        let (ran, last) = lane.run_in_sequence(jobs)?;
        let fails = last.is_some_and(|last| match died {
            true => last.evidence.is_some(),
            false => ran == jobs.len() && last.outcome.transcript.agrees_with(&outcome.transcript),
        });
        anyhow::Ok(fails.then(|| jobs[..ran].to_vec()))
    };
    let again = (0..TRIES).find_map(|_| failing_part(lane, jobs).transpose()).transpose()?;
    let Some(mut shortest) = again else { return Ok(None) };
    let (started, mut stretch) = (Instant::now(), shortest.len());
    while stretch > 1 {
        stretch = stretch.div_ceil(2);
        let mut start = 0;
        while start + 1 < shortest.len() && started.elapsed() < lane.time_to_shorten {
            let end = (start + stretch).min(shortest.len() - 1);
            match failing_part(lane, &[&shortest[..start], &shortest[end..]].concat())? {
                Some(shorter) => shortest = shorter,
                None => start = end,
            }
        }
    }
    lane.time_to_shorten = lane.time_to_shorten.saturating_sub(started.elapsed());
    Ok(Some(shortest))
}
