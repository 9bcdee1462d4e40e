//! Whether a case's result got worse or better. `run`, `accept`, `diff` and the site all ask here.
//!
//! Results are held against each other line by line, so that one line's gain never hides another's loss.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Answer, Fact, Line, Outcome, Outputs, Unknown, Verdict, verdict::verdict_on};
use crate::{case::Expected, spec::Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::EnumIter)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Regression,
    Fix,
    Other,
}

impl Change {
    /// Each side holds every outcome that the case was seen to have. `None` if the driver's answers are the same,
    /// whatever was expected of them.
    pub fn between(old: &[Outcome], new: &[Outcome]) -> Option<Self> {
        let holds_all = |these: &[Outcome], those: &[Outcome]| those.iter().all(|outcome| outcome.matches_any(these));
        if holds_all(old, new) && holds_all(new, old) {
            return None;
        }
        let [old, new] = [old, new].map(Side::of);
        Some(if new.is_worse_than(&old) {
            Self::Regression
        } else if new.is_better_than(&old) {
            Self::Fix
        } else {
            Self::Other
        })
    }

    /// Whether the outcome is none of the recorded ones, and is worse than all of them, or dies, or is a violation that
    /// is worse than their best.
    pub fn is_beyond(recorded: &[Outcome], outcome: &Outcome) -> bool {
        let alone = std::slice::from_ref(outcome);
        let is_worse = |new: &[Outcome]| Self::between(recorded, new) == Some(Self::Regression);
        !outcome.resembles_any(recorded)
            && (outcome.has_death() || is_worse(&[recorded, alone].concat()) || outcome.deviates() && is_worse(alone))
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Regression => "Regressions",
            Self::Fix => "Fixes",
            Self::Other => "Other changes",
        }
    }

    /// "1 fix", "2 regressions".
    pub fn counted(self, count: usize) -> String {
        let one = match self {
            Self::Regression => "regression",
            Self::Fix => "fix",
            Self::Other => "other change",
        };
        format!("{count} {}", if count == 1 { one.to_owned() } else { self.heading().to_lowercase() })
    }
}

/// Of one line, from the harmless to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Allowed,
    /// Resources ran out in place of the required answer.
    Undecided,
    WrongEffect,
    WrongCode,
    Accepted,
    /// The case no longer gets as far as its question.
    ValidCallFails,
    Death,
}

impl From<Verdict> for Grade {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Conforms | Verdict::Observed | Verdict::Skipped => Self::Allowed,
            Verdict::Blocked => Self::Undecided,
            Verdict::WrongEffect => Self::WrongEffect,
            Verdict::WrongCode => Self::WrongCode,
            Verdict::Accepted => Self::Accepted,
            Verdict::Crash | Verdict::Hang => Self::Death,
        }
    }
}

/// What a line is about. Like lines are told apart by their step, or else by their order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject<'a> {
    Call(&'a str, Option<&'a str>, Option<usize>),
    /// The object or the event that such a call gave.
    Outputs(&'a str, Option<&'a str>, Option<usize>),
    Value(&'a str, Option<usize>),
    SetUp,
    CleanUp,
}

/// One line, over all the outcomes that have it.
#[derive(Clone, Copy)]
struct Span {
    best: Grade,
    worst: Grade,
    outcomes: usize,
    wrong_bytes: Option<usize>,
}

struct Side<'a> {
    outcomes: &'a [Outcome],
    lines: HashMap<(Subject<'a>, usize), Span>,
}

impl<'a> Side<'a> {
    fn of(outcomes: &'a [Outcome]) -> Self {
        let mut lines: HashMap<_, Span> = HashMap::new();
        for outcome in outcomes {
            let mut earlier: HashMap<Subject, usize> = HashMap::new();
            for (subject, span) in outcome.transcript.0.iter().flat_map(|fact| graded(fact, outcome)).flatten() {
                let line = (subject, *earlier.entry(subject).and_modify(|count| *count += 1).or_default());
                let widened = lines.get(&line).map(|known| {
                    let (best, worst) = (known.best.min(span.best), known.worst.max(span.worst));
                    Span { best, worst, outcomes: known.outcomes + 1, wrong_bytes: None }
                });
                lines.insert(line, widened.unwrap_or(span));
            }
        }
        lines.values_mut().filter(|span| span.outcomes < outcomes.len()).for_each(|span| span.best = Grade::Allowed);
        Self { outcomes, lines }
    }

    fn any(&self, holds: impl Fn(&Outcome) -> bool) -> bool {
        self.outcomes.iter().any(holds)
    }

    fn all(&self, holds: impl Fn(&Outcome) -> bool) -> bool {
        self.outcomes.iter().all(holds)
    }

    /// Whether it now does so at all, or now does so always.
    fn gains_on(&self, old: &Self, holds: fn(&Outcome) -> bool) -> bool {
        self.any(holds) && !old.any(holds) || self.all(holds) && !old.all(holds)
    }

    fn is_worse_than(&self, old: &Self) -> bool {
        // What lay behind the place where a case used to stop may have been wrong all along.
        let was_hidden = old.all(stops_early);
        let is_worse = |(line, new): (_, &Span)| match old.lines.get(line) {
            Some(old) => {
                let damages_more = new.wrong_bytes.zip(old.wrong_bytes).is_some_and(|(new, old)| new > old);
                new.worst > old.worst || new.best > old.best || damages_more
            }
            None => new.worst > Grade::Undecided && (!was_hidden || new.worst == Grade::ValidCallFails),
        };
        self.lines.iter().any(is_worse)
            || self.gains_on(old, Outcome::has_death)
            || self.gains_on(old, |outcome| outcome.verdict == Verdict::Skipped)
            || self.all(|new| old.all(|old| has_only_lost_steps(old, new)))
            // The check failed before too, but then an error told the program so.
            || self.any(is_wrong_in_silence) && !old.any(is_wrong_in_silence) && old.any(refuses_a_valid_call)
    }

    /// Given that nothing is worse.
    fn is_better_than(&self, old: &Self) -> bool {
        let worst = |side: &Self, line| side.lines.get(line).map_or(Grade::Allowed, |span: &Span| span.worst);
        let gains = old.lines.iter().any(|(line, span)| worst(self, line) < span.worst);
        let shows_more_harm = self.lines.iter().any(|(line, span)| span.worst > worst(old, line));
        // What a blocked case hid may be better or worse than what shows now.
        let is_blocked = |outcome: &Outcome| outcome.verdict == Verdict::Blocked;
        let is_unclear = (self.any(is_blocked) || old.any(is_blocked))
            && self.any(|outcome| Grade::from(outcome.verdict) > Grade::Allowed);
        gains && !shows_more_harm && !is_unclear
    }
}

fn graded<'a>(fact: &'a Fact, outcome: &Outcome) -> [Option<(Subject<'a>, Span)>; 2] {
    let span = |grade| Span { best: grade, worst: grade, outcomes: 1, wrong_bytes: None };
    let unless_dead = |answer: &Answer, grade| span(if answer.is_death() { Grade::Death } else { grade });
    let line = match fact {
        Fact::Call { call, outputs, step } => {
            let grade = verdict_on(&call.as_judged(*outputs), call.answer.code(), *outputs).into();
            // Where the verdict is no violation, the judge has found the outputs right for the version claimed.
            let is_forbidden = outcome.verdict.is_violation()
                && call.expected != Expected::Anything
                && outputs.is_forbidden(call, Version::NEWEST);
            let is_unknown = *outputs == Outputs::Unknown && outcome.verdict.is_violation();
            let given = span(if is_forbidden || is_unknown { Grade::WrongEffect } else { Grade::Allowed });
            let (function, label) = (&*call.function, call.label.as_deref());
            return [
                Some((Subject::Call(function, label, *step), unless_dead(&call.answer, grade))),
                Some((Subject::Outputs(function, label, *step), given)),
            ];
        }
        Fact::Value { label, value, is_check, step, mismatch } => {
            let grade = if *is_check && *value == 0 { Grade::WrongEffect } else { Grade::Allowed };
            let wrong_bytes = mismatch.as_ref().filter(|it| it.is_compared).and_then(|it| it.wrong_bytes);
            (Subject::Value(label, *step), Span { wrong_bytes, ..span(grade) })
        }
        Fact::Blocker { answer, .. } => (Subject::SetUp, unless_dead(answer, Grade::ValidCallFails)),
        Fact::Error(_) => (Subject::SetUp, span(Grade::ValidCallFails)),
        Fact::CleanUp { .. } => (Subject::CleanUp, span(Grade::Death)),
        Fact::Skip(_) | Fact::Hazard(_) | Fact::Unknown(_) => return [None, None],
    };
    [Some(line), None]
}

/// Where every call answers as before, only a feature that has gone can keep a step from running.
fn has_only_lost_steps(old: &Outcome, new: &Outcome) -> bool {
    let step = |fact: &Fact| match fact.line()? {
        Line::Check { label, .. } => Some(Line::Check { label, held: true, mismatch: None }),
        line @ (Line::Call(_) | Line::Record { .. }) => Some(line),
        _ => None,
    };
    let (mut kept, mut has_lost) = (new.transcript.0.iter().filter_map(step).peekable(), false);
    for line in old.transcript.0.iter().filter_map(step) {
        has_lost |= kept.next_if_eq(&line).is_none();
    }
    has_lost && kept.next().is_none()
}

fn stops_early(outcome: &Outcome) -> bool {
    outcome.transcript.0.iter().any(|fact| match fact {
        Fact::Call { call, .. } => call.answer.is_death(),
        fact => matches!(fact, Fact::Blocker { .. } | Fact::Error(_) | Fact::Unknown(Unknown::LaterAnswers)),
    })
}

fn is_wrong_in_silence(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::WrongEffect
}

fn refuses_a_valid_call(outcome: &Outcome) -> bool {
    outcome.calls().any(|call| !call.is_allowed() && !call.expected.requires_failure() && !call.answer.is_death())
}
