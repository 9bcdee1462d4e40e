//! A transcript with its verdict.

use std::fmt;

use serde::Serialize;

use super::{Answer, Fact, Mismatch, Outputs, Transcript};
use crate::{case::Expected, spec::Code, support::text::quoted};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::EnumIter,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Conforms,
    WrongCode,
    // People could take the word of JSON and flags for approval.
    #[strum(to_string = "error missed", serialize = "accepted")]
    Accepted,
    WrongEffect,
    Crash,
    Hang,
    Observed,
    Skipped,
    Blocked,
}

impl Verdict {
    /// The word of JSON and flags, for programs.
    pub fn key(self) -> &'static str {
        if self == Self::Accepted { "accepted" } else { self.into() }
    }

    pub fn is_violation(self) -> bool {
        matches!(self, Self::WrongCode | Self::Accepted | Self::WrongEffect | Self::Crash | Self::Hang)
    }

    /// Whether the driver was measured against a requirement, and so kept it or broke it.
    pub fn is_decided(self) -> bool {
        self == Self::Conforms || self.is_violation()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What the verdict rests on, what the case only observes, and any death.
    pub lines: Vec<Line>,
    /// Also holds the answers that followed a deviation, which are not held against the driver.
    pub transcript: Transcript,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Line {
    Call(ObservedCall),
    Check {
        label: String,
        held: bool,
        mismatch: Option<Mismatch>,
    },
    Record {
        label: String,
        value: i128,
    },
    /// The call of the control, or the set-up call, that blocked the case.
    Blocker {
        in_control: bool,
        function: String,
        answer: Answer,
    },
    /// The process died or hung in this call, while the case's commands were finished and its objects released.
    CleanUp {
        function: String,
        answer: Answer,
    },
    /// Why the case was skipped, or blocked by something other than a call.
    Because(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObservedCall {
    /// By name, since a snapshot may come from a release that knows more functions.
    pub function: String,
    pub label: Option<String>,
    pub answer: Answer,
    pub expected: Expected,
}

impl ObservedCall {
    /// Whether the answer itself is one that the specification allows. Effects have lines of their own.
    pub fn is_allowed(&self) -> bool {
        match (&self.expected, &self.answer) {
            (Expected::Anything, _) | (Expected::Null, Answer::Null) | (Expected::NonNull, Answer::NonNull) => true,
            (Expected::Codes(codes), Answer::Code(code)) => codes.contains(code),
            (Expected::Codes(codes), Answer::Returned | Answer::NonNull) => codes.contains(&Code::SUCCESS),
            (Expected::Error, Answer::Code(code)) => code.0 < 0,
            _ => false,
        }
    }

    /// Where NULL or non-NULL is expected, that is the answer, whatever the code.
    pub(super) fn as_judged(&self, outputs: Outputs) -> Self {
        let mut call = self.clone();
        if matches!(call.expected, Expected::Null | Expected::NonNull) && !call.answer.is_death() {
            call.answer = if outputs.gave_object(&self.answer) { Answer::NonNull } else { Answer::Null };
        }
        call
    }
}

impl Line {
    pub fn without_values(&self) -> Self {
        match self.clone() {
            Self::Check { label, held, .. } => Self::Check { label, held, mismatch: None },
            line => line,
        }
    }

    pub fn function(&self) -> Option<&str> {
        match self {
            Self::Call(ObservedCall { function, .. })
            | Self::Blocker { function, .. }
            | Self::CleanUp { function, .. } => Some(function),
            _ => None,
        }
    }

    pub fn answer(&self) -> Option<&Answer> {
        match self {
            Self::Call(ObservedCall { answer, .. }) | Self::Blocker { answer, .. } | Self::CleanUp { answer, .. } => {
                Some(answer)
            }
            _ => None,
        }
    }
}

/// The form that snapshots keep, and that `recording::parse` reads back.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(ObservedCall { function, label, answer, expected }) => {
                let label = label.as_ref().map(|label| format!(" {}", quoted(label))).unwrap_or_default();
                write!(f, "{function}{label} -> {answer} | expected {expected}")
            }
            Self::Check { label, held, mismatch } => {
                write!(f, "check {} -> {held}", quoted(label))?;
                mismatch.iter().try_for_each(|mismatch| write!(f, " | {mismatch}"))
            }
            Self::Record { label, value } => write!(f, "record {} -> {value}", quoted(label)),
            Self::Blocker { in_control, function, answer } => {
                write!(f, "{} {function} -> {answer}", if *in_control { "control" } else { "set-up" })
            }
            Self::CleanUp { function, answer } => write!(f, "clean-up {function} -> {answer}"),
            Self::Because(reason) => write!(f, "because {}", quoted(reason)),
        }
    }
}

impl Outcome {
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::as_stored(Verdict::Skipped, Transcript(vec![Fact::Skip(reason.into())]))
    }

    /// Whether the driver did the same in one of the others.
    pub fn is_among(&self, others: &[Self]) -> bool {
        self.counterpart_in(others).is_some()
    }

    /// The first of the others in which the driver did the same.
    pub fn counterpart_in<'o>(&self, others: &'o [Self]) -> Option<&'o Self> {
        others.iter().find(|other| other.transcript.agrees_with(&self.transcript))
    }

    /// The same, and its failed checks got the same values, as far as those are compared.
    pub fn matches_any(&self, others: &[Self]) -> bool {
        others.iter().filter(|other| other.transcript.agrees_with(&self.transcript)).any(|other| {
            let mut pairs = self.transcript.mismatches().zip(other.transcript.mismatches());
            !pairs.any(|pair| matches!(pair, (Some(own), Some(other)) if own.contradicts(other)))
        })
    }

    /// Gives each failed check what `choose` makes of its own values and those in an outcome that agrees.
    pub fn combine_values(&mut self, other: &Self, choose: impl Fn(&mut Mismatch, &Mismatch)) {
        let mut others = other.transcript.mismatches();
        for fact in &mut self.transcript.0 {
            let Fact::Value { label, value: 0, is_check: true, mismatch, .. } = fact else { continue };
            let before = Line::Check { label: label.clone(), held: false, mismatch: mismatch.clone() };
            match (mismatch.as_mut(), others.next().and_then(Option::as_ref)) {
                (Some(own), Some(other)) => choose(own, other),
                (None, other) => *mismatch = other.cloned(),
                (_, None) => {}
            }
            if let Some(Line::Check { mismatch: shown, .. }) = self.lines.iter_mut().find(|line| **line == before) {
                shown.clone_from(mismatch);
            }
        }
    }

    pub fn compare_no_values(&mut self) {
        self.combine_values(&self.clone(), |own, _| own.is_compared = false);
    }

    /// The same as [`Self::is_among`], but any crash is like any other, as each system has its own names for them.
    pub fn resembles_any(&self, others: &[Self]) -> bool {
        let own = self.transcript.without_crash_names();
        others.iter().any(|other| other.transcript.without_crash_names().agrees_with(&own))
    }

    /// If it is among them already, that one keeps only the values that both have.
    pub fn add_to(self, outcomes: &mut Vec<Self>) {
        match outcomes.iter_mut().find(|other| other.transcript.agrees_with(&self.transcript)) {
            Some(known) => known.combine_values(&self, Mismatch::keep_common),
            None => outcomes.push(self),
        }
    }

    pub fn details(&self) -> Vec<String> {
        self.lines.iter().map(ToString::to_string).collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &ObservedCall> {
        self.lines.iter().filter_map(|line| if let Line::Call(call) = line { Some(call) } else { None })
    }

    /// The call that the verdict is about: the one that went wrong, else the first that had to fail, else the first.
    pub fn principal_call(&self) -> Option<&ObservedCall> {
        let first = |wanted: fn(&ObservedCall) -> bool| self.calls().find(|call| wanted(call));
        first(|call| !call.is_allowed()).or(first(|call| call.expected.requires_failure())).or(first(|_| true))
    }

    /// Every code here that the Khronos registry does not assign.
    pub fn unregistered_codes(&self) -> impl Iterator<Item = Code> {
        self.lines.iter().filter_map(|line| line.answer()?.code()).filter(|code| code.is_unregistered())
    }

    pub fn has_death(&self) -> bool {
        self.lines.iter().filter_map(Line::answer).any(Answer::is_death)
    }

    pub fn stopped_at_a_hazard(&self) -> bool {
        self.transcript.0.iter().any(|fact| matches!(fact, Fact::Hazard(_)))
    }

    /// Whether the driver was put to the case's question.
    pub fn was_tried(&self) -> bool {
        !matches!(self.verdict, Verdict::Skipped | Verdict::Blocked)
    }

    /// A violation, or a death that is none.
    pub fn deviates(&self) -> bool {
        self.verdict.is_violation() || self.has_death()
    }

    pub fn has_hang(&self) -> bool {
        self.lines.iter().any(|line| line.answer() == Some(&Answer::Hang))
    }
}
