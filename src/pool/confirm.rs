//! Runs one case until its result can be believed. Whatever a fresh process does counts, however rarely.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{
    Evidence, Job,
    job::costs_a_process,
    lane::{Attempt, Lane},
    replay::replay,
    samples::tries_for_values,
};
use crate::{
    case::Tag,
    judge::{Change, Mismatch, Outcome, Verdict},
};

/// Further fresh runs before a result is recorded, or is said to differ from the baseline.
const RUNS_FOR_NEW: usize = 1;
const RUNS_FOR_CHANGE: usize = 2;
/// Where there is a hint that the result varies: a recorded set or death, or a warm worker that disagrees.
const RUNS_FOR_DOUBTFUL: usize = 4;
/// Where fresh processes have disagreed.
const RUNS_FOR_UNSTEADY: usize = 8;
/// The share of its tries, in ninths, in which a case that is marked flaky must be worse than its record to fail. A
/// record cannot hold every rare end of a race.
const NINTHS_FOR_PERSISTENT: usize = 4;

#[derive(Clone, Default)]
pub struct Confirmed {
    /// One, unless they vary.
    pub outcomes: Vec<Outcome>,
    /// Of the first death that the baseline lacks, or else of the first.
    pub evidence: Option<Evidence>,
    pub warm_only: Option<WarmOnly>,
    /// It was worse than anything recorded, and not just once in a while.
    pub is_persistently_worse: bool,
    /// Of all its attempts.
    pub duration: Duration,
}

/// What a warm worker did and no fresh process repeated, so that an earlier case is the likely cause.
#[derive(Clone)]
pub struct WarmOnly {
    pub outcome: Outcome,
    pub evidence: Option<Evidence>,
    /// The ids of the cases that ran before it in that worker, in order.
    pub after: Vec<String>,
    /// If running those again in a fresh process went wrong too: the shortest sequence found that does.
    pub sequence: Option<Vec<String>>,
}

pub fn confirm<'a>(lane: &mut Lane<'a>, job: Job<'a>) -> Result<Confirmed> {
    let mut trial =
        Trial { lane, job, result: Confirmed::default(), tries: 0, worse_tries: 0, warm_history: Vec::new() };
    let (settings, started) = (trial.lane.settings, Instant::now());
    if settings.wrap.is_some() {
        trial.run_fresh()?;
        return Ok(trial.result);
    }
    let needs_process = settings.isolate || costs_a_process(job);
    trial.run_once(needs_process)?;
    for _ in 0..RUNS_FOR_UNSTEADY {
        if !trial.may_lack_an_outcome() {
            break;
        }
        trial.run_once(needs_process)?;
    }
    for _ in 0..settings.repeat {
        let seen = &trial.result.outcomes;
        if seen.iter().all(|outcome| outcome.verdict == Verdict::Skipped || outcome.has_hang()) {
            break;
        }
        let conforms = seen.iter().all(|outcome| outcome.verdict == Verdict::Conforms);
        trial.run_once(needs_process || !conforms)?;
    }
    trial.settle_values()?;
    let Trial { lane, mut result, tries, worse_tries, warm_history, .. } = trial;
    result.is_persistently_worse = worse_tries * 9 >= tries * NINTHS_FOR_PERSISTENT;
    // Of a warm worker's death, the place may be unknown.
    let dies_afresh = result.outcomes.iter().any(Outcome::has_death);
    result.warm_only.take_if(|warm| warm.outcome.is_among(&result.outcomes) || warm.evidence.is_some() && dies_afresh);
    if let Some(warm) = &mut result.warm_only
        && Change::is_beyond(&[&result.outcomes, job.recorded].concat(), &warm.outcome)
    {
        let shortest = replay(lane, &warm_history, &warm.outcome, warm.evidence.is_some())?;
        warm.sequence = shortest.as_deref().map(ids);
    }
    Ok(Confirmed { duration: started.elapsed(), ..result })
}

fn ids(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(|job| job.case.id.clone()).collect()
}

struct Trial<'l, 'a> {
    lane: &'l mut Lane<'a>,
    job: Job<'a>,
    result: Confirmed,
    /// The attempts that count, and those of them that were worse than anything recorded.
    tries: usize,
    worse_tries: usize,
    /// What the worker of `result.warm_only` ran, up to this job.
    warm_history: Vec<Job<'a>>,
}

impl Trial<'_, '_> {
    /// Makes one attempt, and more in fresh processes if its outcome is a surprise.
    fn run_once(&mut self, in_fresh_process: bool) -> Result<()> {
        let first = if in_fresh_process { self.lane.run_fresh(self.job)? } else { self.lane.run_warm(self.job)? };
        let died_warm = !in_fresh_process && first.evidence.is_some();
        if !died_warm && self.is_expected(&first.outcome) {
            self.count(first);
            return Ok(());
        }
        // A warm worker's first case has a fresh process too.
        let history = if in_fresh_process { vec![self.job] } else { self.lane.history().to_vec() };
        let after = ids(&history[..history.len() - 1]);
        if after.is_empty() {
            self.count(first.clone());
        }
        let mut runs = 0;
        while runs < self.runs_wanted(&first.outcome) {
            self.run_fresh()?;
            runs += 1;
        }
        if first.outcome.is_among(&self.result.outcomes) {
            self.keep_common_values(&first.outcome);
        }
        if self.result.outcomes.len() > 1 || !first.outcome.is_among(&self.result.outcomes) {
            // Either the result varies, or an earlier case has spoilt the warm worker.
            self.lane.end_warm_worker();
            if self.result.warm_only.is_none() {
                let Attempt { outcome, evidence } = first;
                self.result.warm_only = Some(WarmOnly { outcome, evidence, after, sequence: None });
                self.warm_history = history;
            }
        }
        Ok(())
    }

    /// Whether the nearest recording varies more than this device has so far. A baseline with one answer of several would
    /// fail a later run.
    fn may_lack_an_outcome(&self) -> bool {
        let seen = &self.result.outcomes;
        self.job.is_borrowed
            && seen.len() < self.job.recorded.len()
            && !seen.iter().any(|outcome| outcome.verdict == Verdict::Skipped || outcome.has_hang())
    }

    /// Where a failed check's values will be stored, or said to have changed, finds out which of them are chance.
    fn settle_values(&mut self) -> Result<()> {
        let wanted = |trial: &Self| tries_for_values(trial.job, &trial.result.outcomes, trial.lane.settings.refresh);
        while self.tries < wanted(self) {
            self.run_fresh()?;
        }
        if wanted(self) > 0 {
            let sample = self.lane.run_on_scrambled_heap(self.job)?;
            self.keep_common_values(&sample);
        }
        Ok(())
    }

    /// The attempt does not count as an outcome, but shows which values hold only in a fresh and ordinary process.
    fn keep_common_values(&mut self, sample: &Outcome) {
        for outcome in &mut self.result.outcomes {
            match outcome.transcript.agrees_with(&sample.transcript) {
                true => outcome.combine_values(sample, Mismatch::keep_common),
                false => outcome.compare_no_values(),
            }
        }
    }

    fn is_expected(&self, outcome: &Outcome) -> bool {
        let Job { case, recorded, .. } = self.job;
        let is_plain = matches!(outcome.verdict, Verdict::Conforms | Verdict::Skipped)
            && !outcome.has_death()
            && !case.needs_own_process();
        // A record from format 1 may agree without knowing of a death.
        let agrees = if self.job.is_borrowed { outcome.resembles_any(recorded) } else { outcome.is_among(recorded) };
        let is_recorded = agrees && (!outcome.has_death() || recorded.iter().any(Outcome::has_death));
        // The loader's record comes from other devices, and a device that cannot set the case up is not compared with it.
        let is_withheld = case.has(Tag::Loader) && matches!(outcome.verdict, Verdict::Skipped | Verdict::Blocked);
        is_recorded
            || is_withheld
            || outcome.is_among(&self.result.outcomes)
            || !self.job.has_baseline() && is_plain && self.result.outcomes.is_empty()
    }

    fn runs_wanted(&self, first: &Outcome) -> usize {
        let (seen, recorded) = (&self.result.outcomes, self.job.recorded);
        let least = if self.job.has_baseline() { RUNS_FOR_CHANGE } else { RUNS_FOR_NEW };
        let warm_disagrees = !seen.is_empty() && !first.is_among(seen);
        match () {
            // Each further hang would cost a time limit.
            () if seen.iter().any(Outcome::has_hang) => least,
            () if seen.len() > 1 || self.job.is_flaky && self.job.has_baseline() => RUNS_FOR_UNSTEADY,
            () if warm_disagrees || recorded.len() > 1 || recorded.iter().any(Outcome::has_death) => RUNS_FOR_DOUBTFUL,
            () => least,
        }
    }

    fn run_fresh(&mut self) -> Result<()> {
        self.lane.run_fresh(self.job).map(|attempt| self.count(attempt))
    }

    fn count(&mut self, Attempt { outcome, evidence }: Attempt) {
        let is_new = |outcome: &Outcome| outcome.has_death() && !outcome.is_among(self.job.recorded);
        if self.result.evidence.is_none() || is_new(&outcome) && !self.result.outcomes.iter().any(is_new) {
            self.result.evidence = evidence;
        }
        self.tries += 1;
        let is_known = outcome.is_among(self.job.recorded) || !self.job.has_baseline();
        self.worse_tries += usize::from(!is_known && Change::is_beyond(self.job.recorded, &outcome));
        outcome.add_to(&mut self.result.outcomes);
    }
}
