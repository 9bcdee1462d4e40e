//! Holds what a run saw of one case against its record.

use super::{CaseResult, Status};
use crate::{
    case::{Case, Tag},
    judge::{Change, Mismatch, Outcome, Verdict},
    pool::Confirmed,
    recording::{Mark, Reason, Record},
};

/// What a run has for a case.
pub enum Seen {
    Ran(Confirmed),
    /// With what to show in place of a comparison.
    Withheld(Confirmed),
}

impl Seen {
    pub fn not_run(reason: impl Into<String>) -> Self {
        Self::Withheld(Confirmed { outcomes: vec![Outcome::skipped(reason)], ..Confirmed::default() })
    }

    /// Each device tries the loader's cases, and what any of them sees counts.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Ran(mut all), Self::Ran(more)) => {
                more.outcomes.into_iter().for_each(|outcome| outcome.add_to(&mut all.outcomes));
                Self::Ran(Confirmed {
                    evidence: all.evidence.or(more.evidence),
                    warm_only: all.warm_only.or(more.warm_only),
                    ..all
                })
            }
            (Self::Withheld(_), ran @ Self::Ran(_)) | (ran, _) => ran,
        }
    }

    pub fn of(case: &Case, mut confirmed: Confirmed) -> Self {
        // A device that cannot set a case up says nothing about the loader.
        let counts = |outcome: &Outcome| {
            !case.has(Tag::Loader) || !matches!(outcome.verdict, Verdict::Skipped | Verdict::Blocked)
        };
        if !confirmed.outcomes.iter().any(counts) {
            return Self::Withheld(confirmed);
        }
        confirmed.outcomes.retain(counts);
        Self::Ran(confirmed)
    }
}

pub fn compare<'a>(
    case: &'a Case,
    seen: Seen,
    recorded: &[Outcome],
    mark: Option<&Mark>,
    refresh: bool,
) -> CaseResult<'a> {
    // The worker's own guard against hazards has nothing to say about a result that was recorded with them allowed.
    let is_guarded = |confirmed: &Confirmed| {
        confirmed.outcomes.iter().any(Outcome::stopped_at_a_hazard)
            && recorded.iter().any(|outcome| !outcome.stopped_at_a_hazard())
    };
    let is_compared = matches!(&seen, Seen::Ran(confirmed) if !is_guarded(confirmed));
    let (Seen::Ran(confirmed) | Seen::Withheld(confirmed)) = seen;
    let Confirmed { outcomes, evidence, warm_only, is_persistently_worse, duration } = confirmed;
    let is_flaky = mark.is_some_and(|mark| mark.flaky);
    let is_recorded = |outcome: &Outcome| outcome.is_among(recorded);
    // If one recorded outcome still occurs, so may the others.
    let may_recur = is_compared && (is_flaky || outcomes.iter().any(is_recorded));
    let still_possible = recorded.iter().filter(|outcome| may_recur && !outcome.is_among(&outcomes));
    let is_steady = outcomes.len() == 1 && !is_flaky;
    let replaces = |own: &Mismatch, old: &Mismatch| is_steady && own.replaces(old, refresh);
    let seen = outcomes.iter().map(|outcome| with_recorded_values(outcome, recorded, replaces));
    let record = Record::new(case, seen.chain(still_possible.cloned()));
    let (status, pending) = match () {
        () if !is_compared => (Status::NotCompared, None),
        () if recorded.is_empty() => (Status::Unrecorded, Some(Reason::Unrecorded)),
        () if record.outcomes.iter().all(|outcome| outcome.matches_any(recorded)) => {
            let adds_detail = outcomes.iter().any(|outcome| adds_to(recorded, outcome));
            (Status::Unchanged, adds_detail.then_some(Reason::Refreshed))
        }
        () => {
            let change = Change::between(recorded, &record.outcomes).unwrap_or(Change::Other);
            let change = if is_flaky && is_persistently_worse { Change::Regression } else { change };
            (Status::Changed(change, recorded.to_vec()), Some(Reason::Changed(change)))
        }
    };
    let is_excused = is_flaky && !(is_persistently_worse && matches!(status, Status::Changed(..)));
    let pending = pending.filter(|reason| !is_excused || !matches!(reason, Reason::Changed(_)));
    let urgency = |outcome: &Outcome| (!is_recorded(outcome), outcome.has_death(), outcome.verdict.is_violation());
    let outcome = outcomes.into_iter().rev().max_by_key(urgency).unwrap_or_else(|| Outcome::skipped("it was not run"));
    CaseResult {
        case,
        outcome,
        record,
        status,
        pending,
        evidence,
        warm_only,
        duration,
        mark: mark.cloned(),
        is_excused,
    }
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
