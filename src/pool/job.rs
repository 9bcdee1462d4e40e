//! A case to run, and what it will cost going by its baseline.

use std::time::Duration;

use crate::{
    case::{Action, Case, Expected, Tag},
    device::DeviceKind,
    judge::{Answer, Fact, ObservedCall, Outcome, StepCursor, Verdict},
    spec::Code,
    worker::{CHECK_WAIT, RECORD_WAIT},
};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub case: &'a Case,
    /// The baseline's outcomes for this definition of the case. Empty if it has none.
    pub recorded: &'a [Outcome],
    /// They are another recording's, since the device has none. They plan the work, and an answer that agrees with
    /// them needs no second process.
    pub is_borrowed: bool,
    /// It is marked so. A race or a use of freed memory may well spoil the cases that follow.
    pub is_flaky: bool,
}

impl Job<'_> {
    pub(super) fn has_baseline(self) -> bool {
        !self.recorded.is_empty() && !self.is_borrowed
    }

    /// The longest that it waits for a callback that never comes, going by the baseline.
    pub(super) fn vain_wait(self) -> Duration {
        let longest = |outcome: &Outcome| {
            let mut cursor = StepCursor::new(self.case);
            let steps = outcome.transcript.0.iter().filter_map(|fact| Some((fact, cursor.advance_to(fact)?.1)));
            let failed = steps.filter(|(fact, _)| matches!(fact, Fact::Value { value: 0, .. }));
            let waits = failed.filter_map(|(_, step)| match &step.action {
                Action::Check { condition, .. } => condition.reads_a_callback().then_some(CHECK_WAIT),
                Action::Record { value, .. } => value.reads_a_callback().then_some(RECORD_WAIT),
                _ => None,
            });
            waits.max()
        };
        self.recorded.iter().filter_map(longest).max().unwrap_or_default()
    }

    /// Whether the worker that runs it will have to be thrown away, going by the baseline.
    pub(super) fn costs_a_process(self) -> bool {
        self.case.needs_own_process() || self.is_flaky || self.recorded.iter().any(|it| self.spoils_worker(it))
    }

    /// Whether `--quick` leaves it out. A build takes as long as a thousand other cases, even from the driver's cache,
    /// and on a GPU a context is most of what a process costs.
    pub fn is_slow(self, kind: DeviceKind) -> bool {
        let script = &self.case.script;
        let is_heavy =
            self.case.has(Tag::Slow) || script.builds_slowly() || kind != DeviceKind::Cpu && script.makes_a_context();
        self.costs_a_process()
            || !self.vain_wait().is_zero()
            || is_heavy && !matches!(self.recorded, [Outcome { verdict: Verdict::Skipped, .. }])
    }

    pub(super) fn spoils_worker(self, outcome: &Outcome) -> bool {
        outcome.has_death() || self.may_be_corrupt(outcome)
    }

    /// Whether the driver may have written where it should not. What follows is chance, so nothing is released.
    pub(super) fn may_be_corrupt(self, outcome: &Outcome) -> bool {
        outcome.transcript.0.iter().any(|fact| {
            let Fact::Call { call: ObservedCall { function, answer, expected, .. }, .. } = fact else { return false };
            let is_open = *expected == Expected::Anything;
            let is_let_through = *answer == Answer::Code(Code::SUCCESS) && (expected.requires_failure() || is_open);
            let mut calls = self.case.observed_calls().filter(|call| call.function.name == function);
            // The first is such as the use of a released handle.
            self.case.has(Tag::Isolate) && is_open
                || is_let_through
                    && !self.case.has(Tag::InBounds)
                    && calls.any(|call| call.function.touches_memory() && call.misuse_endangers_memory())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        case::Catalogue,
        judge::{Outputs, Transcript},
        support::project::Project,
    };

    fn accepted(case: &Case) -> Outcome {
        let function = case.principal_call().unwrap().function.name.to_owned();
        let answer = Answer::Code(Code::SUCCESS);
        let call = ObservedCall { function, label: None, answer, expected: Expected::Error };
        Outcome::as_stored(
            Verdict::Accepted,
            Transcript(vec![Fact::Call { call, outputs: Outputs::Usual, step: None }]),
        )
    }

    #[test]
    fn what_a_case_costs() {
        let catalogue = Catalogue::load(&Project::checkout().unwrap(), None).unwrap();
        let case = |id| catalogue.cases().find(|case| case.id == id).unwrap();
        let job = |id| Job { case: case(id), recorded: &[], is_borrowed: false, is_flaky: false };
        let spoils = |id| job(id).spoils_worker(&accepted(case(id)));
        assert!(spoils("buffer-copy/src-end-wraps"));
        assert!(!spoils("buffer-copy/overlap.same-range"));

        let builds = |id| case(id).script.builds_slowly();
        assert!(builds("program-build/source.syntax") && builds("kernel-create/no-executable.library"));
        assert!(builds("program-object/constant-unknown-id.zero") && !builds("program-create/il-null"));
        assert!(!builds("program-build/user-data-alone") && !builds("kernel-create/null-name"));
    }
}
