//! Pairs a transcript's facts with the steps of its case.

use super::Fact;
use crate::case::{Action, Case, Pass, Step, Tag};

/// Moves forward through the case's steps, and then those of its `new_process`.
pub struct StepCursor<'a> {
    case: &'a Case,
    next: usize,
}

impl<'a> StepCursor<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, next: 0 }
    }

    /// The steps of the misuse pass that are still to come, with their numbers.
    pub fn remaining(&self) -> impl Iterator<Item = (usize, &'a Step)> + use<'a> {
        let steps = self.case.script.steps.iter().chain(self.case.new_process.iter().flat_map(|script| &script.steps));
        steps.enumerate().skip(self.next).filter(|(_, step)| step.runs_in(Pass::Misuse))
    }

    /// The remaining steps that could have given the fact. Only in a fault can a step that is not observed give one.
    pub fn candidates<'f>(&self, fact: &'f Fact) -> impl Iterator<Item = (usize, &'a Step)> + use<'a, 'f> {
        let is_fault = self.case.has(Tag::Fault);
        self.remaining().filter(move |(_, step)| match (&step.action, fact) {
            (Action::Call(planned), Fact::Call { call, .. }) => {
                planned.function.name == call.function && (is_fault || planned.expect.is_some())
            }
            (Action::Check { .. } | Action::Record { .. }, Fact::Value { .. }) => true,
            _ => false,
        })
    }

    /// Moves past the fact's step, and returns it. `None` if the fact has none.
    pub fn advance_to(&mut self, fact: &Fact) -> Option<(usize, &'a Step)> {
        let (Fact::Call { step, .. } | Fact::Value { step, .. }) = fact else { return None };
        let found = self.candidates(fact).find(|(number, _)| step.is_none_or(|step| step == *number))?;
        self.next = found.0 + 1;
        Some(found)
    }

    /// Moves past step `number`, and notes it in the fact unless [`Self::advance_to`] would find it anyway.
    pub fn assign(&mut self, mut fact: Fact, number: usize) -> Fact {
        let is_implied = self.candidates(&fact).next().is_some_and(|(first, _)| first == number);
        if let Fact::Call { step, .. } | Fact::Value { step, .. } = &mut fact {
            *step = (!is_implied).then_some(number);
        }
        self.next = number + 1;
        fact
    }
}

/// After a fault, a hazard or a terminated command, even releasing objects is implementation-defined.
pub fn is_cleaned_up(case: &Case) -> bool {
    !(case.has(Tag::Fault) || case.has(Tag::Hazard) || case.new_process.is_some() || case.script.may_fail_an_event())
}
