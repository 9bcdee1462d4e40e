//! Makes the attempts that the policy asks for, and replays what only a warm worker did.

use std::time::Instant;

use anyhow::Result;

use super::{Confirmed, Job, WarmOnly, lane::Lane, policy::Trial};

/// Damage to a heap does not show every time.
const REPLAYS: usize = 2;

pub fn confirm<'a>(lane: &mut Lane<'a>, job: Job<'a>) -> Result<Confirmed> {
    let (mut trial, mut history, started) = (Trial::new(job, lane.pool.settings), None, Instant::now());
    while let Some(venue) = trial.next() {
        if trial.observe(lane.attempt(job, venue)?) {
            history.get_or_insert(lane.end_warm_worker());
        }
    }
    let (mut result, needs_replay) = trial.conclusion();
    if let Some((warm, history)) = result.warm_only.as_mut().zip(history) {
        warm.after = ids(&history[..history.len() - 1]);
        warm.sequence = if needs_replay { replay(lane, &history, warm)?.as_deref().map(ids) } else { None };
    }
    Ok(Confirmed { duration: started.elapsed(), ..result })
}

fn ids(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(|job| job.case.id.clone()).collect()
}

/// The shortest part found of `jobs` that goes wrong again in a fresh process; its last job is the one that does. Any
/// death counts for a worker that died, and otherwise the last job must give the same outcome.
fn replay<'a>(lane: &mut Lane<'a>, jobs: &[Job<'a>], warm: &WarmOnly) -> Result<Option<Vec<Job<'a>>>> {
    let failing_part = |lane: &mut Lane<'a>, jobs: &[Job<'a>]| {
        let attempts = lane.run_in_sequence(jobs)?;
        let fails = attempts.last().is_some_and(|last| match warm.evidence {
            Some(_) => last.evidence.is_some(),
            None => attempts.len() == jobs.len() && last.outcome.transcript.agrees_with(&warm.outcome.transcript),
        });
        anyhow::Ok(fails.then(|| jobs[..attempts.len()].to_vec()))
    };
    let again = (0..REPLAYS).find_map(|_| failing_part(lane, jobs).transpose()).transpose()?;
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
