//! Every recorded answer, filed under the codes that it concerns.

use std::{collections::HashMap, ptr};

use crate::{
    case::{Expected, Tag},
    evidence::{Trial, trials},
    grid::Grid,
    judge::{Answer, Line, Verdict},
    spec::Code,
};

/// One call's answer.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub trial: Trial<'a>,
    pub function: &'a str,
    pub label: Option<&'a str>,
    pub answer: &'a Answer,
    /// `None` for a valid call that the case needed in order to go on.
    pub expected: Option<&'a Expected>,
}

#[derive(Default)]
pub struct Sightings<'a> {
    /// By the code that was returned.
    pub returned: HashMap<Code, Vec<Sighting<'a>>>,
    /// Wrong answers, under each code that would have been right.
    pub missed: HashMap<Code, Vec<Sighting<'a>>>,
}

impl<'a> Sightings<'a> {
    pub fn collect(grid: &'a Grid<'a>) -> Self {
        let mut sightings = Self::default();
        for trial in trials(grid) {
            for line in &trial.outcome.lines {
                let Some(sighting) = Sighting::of(trial, line) else { continue };
                if let Some(code) = sighting.answer.code().filter(|code| *code != Code::SUCCESS) {
                    sightings.returned.entry(code).or_default().push(sighting);
                }
                // In a blocked case the wrong answer is an out-of-resources code, which is always allowed.
                if let Line::Call(call) = line
                    && !call.is_allowed()
                    && trial.outcome.verdict != Verdict::Blocked
                {
                    call.expected
                        .codes()
                        .iter()
                        .for_each(|code| sightings.missed.entry(*code).or_default().push(sighting));
                }
            }
        }
        sightings
    }
}

impl<'a> Sighting<'a> {
    pub fn of(trial: Trial<'a>, line: &'a Line) -> Option<Self> {
        let (function, label, answer, expected) = match line {
            Line::Call(call) => (&call.function, call.label.as_deref(), &call.answer, Some(&call.expected)),
            Line::Blocker { function, answer, .. } => (function, None, answer, None),
            _ => return None,
        };
        Some(Self { trial, function, label, answer, expected })
    }

    /// The same for this call of this case on every device.
    pub fn place(&self) -> (&'a str, &'a str, Option<&'a str>) {
        (&self.trial.case.id, self.function, self.label)
    }

    /// False where the driver refused the launch, as no kernel ran then. The launch is not one of the observed calls.
    pub fn follows_a_fault(&self) -> bool {
        let case = self.trial.case;
        case.has(Tag::Fault)
            && self.expected.is_some()
            && case
                .observed_calls()
                .any(|call| call.function.name == self.function && call.label.as_deref() == self.label)
    }

    /// Whether the call fails only so that the case can test a later one, which is what its description is about.
    pub fn sets_the_scene(&self) -> bool {
        let mut rest = self.trial.outcome.calls().skip_while(|call| !ptr::eq(&call.answer, self.answer));
        self.expected == Some(&Expected::Anything) && rest.any(|call| call.expected != Expected::Anything)
    }

    /// For an answer that the specification does not name.
    pub fn situation(&self) -> String {
        match self.expected {
            _ if self.follows_a_fault() => "Returned after a faulting kernel".to_owned(),
            None => "Returned by a call that a case needed to succeed".to_owned(),
            Some(Expected::Anything) => "Returned where the specification leaves the answer open".to_owned(),
            Some(Expected::Error) => "Returned where any error will do".to_owned(),
            Some(expected) => format!("Returned in place of {expected}"),
        }
    }

    /// As [`Evidence::of`](crate::evidence::Evidence::of) takes it.
    pub fn seen(&self) -> (Trial<'a>, &'a str) {
        (self.trial, self.function)
    }
}
