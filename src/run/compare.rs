//! Holds what a run saw of one case against its record.

use super::{CaseResult, RunOptions, Status, baseline::Baseline};
use crate::{
    case::{Case, Tag},
    judge::{Change, Mismatch, Outcome},
    pool::Confirmed,
    recording::{CrashSites, Reason, Record},
};

/// What a run has for a case.
pub enum Seen {
    Ran(Confirmed),
    /// With what to show in place of a comparison.
    Withheld(Confirmed),
}

impl Seen {
    /// Each device tries the loader's cases, and what any of them sees counts.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Ran(mut all), Self::Ran(more)) => {
                more.outcomes.into_iter().for_each(|outcome| outcome.add_to(&mut all.outcomes));
                (all.evidence, all.warm_only) = (all.evidence.or(more.evidence), all.warm_only.or(more.warm_only));
                Self::Ran(all)
            }
            (Self::Withheld(_), ran @ Self::Ran(_)) | (ran, _) => ran,
        }
    }

    pub fn of(case: &Case, mut confirmed: Confirmed) -> Self {
        // A device that cannot set a case up says nothing about the loader.
        let counts = |outcome: &Outcome| !case.has(Tag::Loader) || outcome.was_tried();
        if !confirmed.outcomes.iter().any(counts) {
            return Self::Withheld(confirmed);
        }
        confirmed.outcomes.retain(counts);
        Self::Ran(confirmed)
    }
}

/// With `--refresh`, `sites` are those that the baseline has.
pub fn compare<'a>(
    case: &'a Case,
    seen: Seen,
    baseline: &Baseline,
    sites: Option<&CrashSites>,
    options: &RunOptions,
) -> CaseResult<'a> {
    let (recorded, mark, workers) = (baseline.recorded(case), baseline.marks.of(&case.id).cloned(), &options.workers);
    // The worker's own guard against hazards has nothing to say about a result that was recorded with them allowed.
    let is_guarded = |confirmed: &Confirmed| {
        confirmed.outcomes.iter().any(Outcome::stopped_at_a_hazard)
            && recorded.iter().any(|outcome| !outcome.stopped_at_a_hazard())
    };
    let is_compared = matches!(&seen, Seen::Ran(confirmed) if !is_guarded(confirmed));
    let (Seen::Ran(seen) | Seen::Withheld(seen)) = seen;
    let (outcomes, is_flaky) = (&seen.outcomes, mark.as_ref().is_some_and(|mark| mark.flaky));
    let is_recorded = |outcome: &Outcome| outcome.is_among(recorded);
    // If one recorded outcome still occurs, so may the others.
    let may_recur = is_compared && (is_flaky || outcomes.iter().any(is_recorded));
    let still_possible = recorded.iter().filter(|outcome| may_recur && !outcome.is_among(outcomes));
    let is_steady = outcomes.len() == 1 && !is_flaky;
    let replaces = |own: &Mismatch, old: &Mismatch| is_steady && own.replaces(old, workers.refresh);
    let merged = outcomes.iter().map(|outcome| with_recorded_values(outcome, recorded, replaces));
    let record = Record::new(case, merged.chain(still_possible.cloned()));
    let (status, pending) = match () {
        () if !is_compared => (Status::NotCompared, None),
        () if recorded.is_empty() => (Status::Unrecorded, Some(Reason::Unrecorded)),
        () if record.outcomes.iter().all(|outcome| outcome.matches_any(recorded)) => {
            let adds_detail = outcomes.iter().any(|outcome| adds_to(recorded, outcome));
            (Status::Unchanged, adds_detail.then_some(Reason::Refreshed))
        }
        () => {
            let change = Change::between(recorded, &record.outcomes).unwrap_or(Change::Other);
            let change = if is_flaky && seen.is_persistently_worse { Change::Regression } else { change };
            (Status::Changed(change, recorded.to_vec()), Some(Reason::Changed(change)))
        }
    };
    let is_excused = is_flaky && !(seen.is_persistently_worse && matches!(status, Status::Changed(..)));
    // These flags are for finding what a record lacks.
    let is_searching = workers.repeat > 0 || workers.refresh;
    let pending = pending.filter(|reason| is_searching || !is_excused || !matches!(reason, Reason::Changed(_)));
    let urgency = |outcome: &&Outcome| (!is_recorded(outcome), outcome.has_death(), outcome.verdict.is_violation());
    let outcome = outcomes.iter().rev().max_by_key(urgency).expect("every case has an outcome").clone();
    let mut result = CaseResult { case, seen, outcome, record, status, pending, failure: None, mark, is_excused };
    if let Some(sites) = sites.filter(|_| result.status == Status::Unchanged) {
        let lacks_detail =
            result.record.outcomes != recorded || result.site().is_some_and(|site| Some(&site) != sites.get(&case.id));
        result.pending = pending.or(lacks_detail.then_some(Reason::Refreshed));
    }
    CaseResult { failure: failure(&result, options), ..result }
}

fn failure(result: &CaseResult, options: &RunOptions) -> Option<&'static str> {
    // A driver's gate must hold under any loader, whatever is recorded of that, and whatever that answers.
    let is_drivers = !result.case.has(Tag::Loader);
    let fails_on = |change| options.fail_on.unwrap_or_default().fails_on(change);
    Some(match result.status {
        Status::Unrecorded if options.require_baseline && is_drivers => "is not in the baseline (--require-baseline)",
        _ if result.fails_in_sequence() => "goes wrong after other cases, and again when they are replayed",
        _ if result.is_excused => return None,
        Status::Changed(Change::Regression, _) => "differs from the baseline: a regression",
        Status::Changed(Change::Fix, _) if fails_on(Change::Fix) => "differs from the baseline: a fix",
        Status::Changed(change, _) if fails_on(change) => "differs from the baseline",
        _ if options.strict && is_drivers && result.outcome.verdict.is_violation() => {
            "violates the specification (--strict)"
        }
        _ => return None,
    })
}

/// Values that the record has stay as they are, unless each try has given the same other one.
fn with_recorded_values(
    outcome: &Outcome,
    recorded: &[Outcome],
    replaces: impl Fn(&Mismatch, &Mismatch) -> bool,
) -> Outcome {
    let mut outcome = outcome.clone();
    if let Some(old) = outcome.counterpart_in(recorded) {
        outcome.combine_values(old, |own, old| {
            if !replaces(own, old) {
                own.clone_from(old);
            }
        });
    }
    outcome
}

/// Whether the outcome shows a death or a verdict that the record from format 1, which it agrees with, did not keep.
fn adds_to(recorded: &[Outcome], outcome: &Outcome) -> bool {
    let tells_as_much = |old: &Outcome| old.verdict == outcome.verdict && old.has_death() == outcome.has_death();
    !recorded.iter().any(|old| old.transcript.agrees_with(&outcome.transcript) && tells_as_much(old))
}
