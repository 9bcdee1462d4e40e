//! All that is kept of one run of a case.

use super::{Answer, Line, Mismatch, ObservedCall, Response};
use crate::{case::Expected, spec::Code};

/// Labels and expectations travel with the facts so that they can be shown, but [`Transcript::agrees_with`] ignores
/// them, and the judge replaces them with the case's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Transcript(pub Vec<Fact>);

/// `step` counts from 0 through the case's steps and then its `new_process`. It is `None` for the next step that fits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    Call {
        call: ObservedCall,
        outputs: Outputs,
        step: Option<usize>,
    },
    /// What a `check` or a `record` read.
    Value {
        label: String,
        value: i128,
        is_check: bool,
        step: Option<usize>,
        /// Of a failed check, from format 3 on.
        mismatch: Option<Mismatch>,
    },
    /// A call that had to succeed, and did not.
    Blocker {
        in_control: bool,
        function: String,
        answer: Answer,
    },
    CleanUp {
        function: String,
        answer: Answer,
    },
    Skip(String),
    /// A skip that is the run's choice: it did not allow what this names.
    Hazard(String),
    /// The harness could not go on.
    Error(String),
    Unknown(Unknown),
}

/// What format 1 did not keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
pub enum Unknown {
    #[strum(to_string = "(format 1 may have left out answers from here on)")]
    LaterAnswers,
    #[strum(to_string = "(format 1 did not keep which of several like steps ran)")]
    Steps,
    #[strum(to_string = "(format 1 kept no clean-up)")]
    CleanUp,
}

/// What a call gave beside its code, where that does not follow from the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
pub enum Outputs {
    #[strum(to_string = "as its code implies")]
    Usual,
    #[strum(to_string = "it returned an object")]
    Object,
    #[strum(to_string = "it returned NULL")]
    NoObject,
    #[strum(to_string = "it gave an event")]
    Event,
    #[strum(to_string = "(format 1 did not keep its outputs)")]
    Unknown,
}

impl Outputs {
    pub fn of(response: &Response) -> Self {
        let is_success = response.answer.is_success();
        match response.gave_object {
            Some(true) if !is_success => Self::Object,
            Some(false) if is_success => Self::NoObject,
            _ if response.gave_event && !is_success => Self::Event,
            _ => Self::Usual,
        }
    }

    /// For a function that returns a handle or a pointer: whether it did.
    pub fn gave_object(self, answer: &Answer) -> bool {
        self == Self::Object || self != Self::NoObject && answer.is_success()
    }

    /// The effect that a call breaks by giving these outputs, and how.
    pub fn broken_effect(self) -> Option<(&'static str, Mismatch)> {
        match self {
            Self::Object => Some(("a failed call returns NULL", Mismatch::new("an object", "NULL"))),
            Self::NoObject => Some(("a successful call returns an object", Mismatch::new("NULL", "an object"))),
            Self::Event => Some(("a failed enqueue creates no event", Mismatch::new("an event", "none"))),
            Self::Usual | Self::Unknown => None,
        }
    }
}

impl Fact {
    /// How a snapshot tells a hazard from another skip.
    pub const HAZARD_SUFFIX: &str = " is a hazard, and needs --allow-hazards";

    /// `None` for what is unknown.
    pub fn line(&self) -> Option<Line> {
        Some(match self.clone() {
            Self::Call { call, .. } => Line::Call(call),
            Self::Value { label, value, is_check: true, mismatch, .. } => {
                Line::Check { label, held: value != 0, mismatch }
            }
            Self::Value { label, value, .. } => Line::Record { label, value },
            Self::Blocker { in_control, function, answer } => Line::Blocker { in_control, function, answer },
            Self::CleanUp { function, answer } => Line::CleanUp { function, answer },
            Self::Skip(reason) | Self::Error(reason) => Line::Because(reason),
            Self::Hazard(what) => Line::Because(what + Self::HAZARD_SUFFIX),
            Self::Unknown(_) => return None,
        })
    }

    /// Whether the part that the driver decided is the same.
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Call { call, outputs, step }, Self::Call { call: other, outputs: its_outputs, step: its_step }) => {
                (&call.function, &call.answer, outputs, step) == (&other.function, &other.answer, its_outputs, its_step)
            }
            (Self::Value { value, step, .. }, Self::Value { value: other, step: at, .. }) => {
                (value, step) == (other, at)
            }
            (Self::Skip(_) | Self::Hazard(_), Self::Skip(_) | Self::Hazard(_)) | (Self::Error(_), Self::Error(_)) => {
                true
            }
            _ => self == other,
        }
    }

    /// Whether this fact from format 1 could be all that was kept of `whole`.
    fn could_be(&self, whole: &Self) -> bool {
        match (self, whole) {
            (Self::Call { call, outputs, .. }, Self::Call { call: given, outputs: given_outputs, .. }) => {
                // Where NULL or non-NULL was expected, the code was not kept.
                let is_pointer_alone = matches!(call.answer, Answer::Null | Answer::NonNull)
                    && !given.answer.is_death()
                    && call.answer.is_success() == given_outputs.gave_object(&given.answer);
                let same_outputs = outputs == given_outputs || [outputs, given_outputs].contains(&&Outputs::Unknown);
                call.function == given.function && (is_pointer_alone || call.answer == given.answer && same_outputs)
            }
            (Self::Value { value, .. }, Self::Value { value: other, .. }) => value == other,
            _ => self.agrees_with(whole),
        }
    }
}

impl Transcript {
    pub fn without_crash_names(&self) -> Self {
        let mut facts = self.0.clone();
        for fact in &mut facts {
            if let Fact::Call { call: ObservedCall { answer, .. }, .. }
            | Fact::Blocker { answer, .. }
            | Fact::CleanUp { answer, .. } = fact
                && let Answer::Crash(how) = answer
            {
                how.clear();
            }
        }
        Self(facts)
    }

    /// Whether the driver did the same in both, as far as both were kept. The values of failed checks do not count.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same =
            self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(|(own, its)| own.agrees_with(its));
        is_same || self.is_part_of(other) || other.is_part_of(self)
    }

    /// Whether it came from format 1, and lacks something that is kept now.
    pub fn is_partial(&self) -> bool {
        self.0.iter().any(|fact| matches!(fact, Fact::Call { outputs: Outputs::Unknown, .. } | Fact::Unknown(_)))
    }

    /// The facts alone, without the words and expectations that a case may change.
    pub fn bare_facts(&self) -> impl Iterator<Item = Fact> {
        self.0.iter().cloned().map(|fact| match fact {
            Fact::Call { call, outputs, step } => {
                Fact::Call { call: ObservedCall { label: None, expected: Expected::Anything, ..call }, outputs, step }
            }
            Fact::Value { value, step, .. } => {
                Fact::Value { label: String::new(), value, is_check: false, step, mismatch: None }
            }
            fact => fact,
        })
    }

    /// For each check that failed, in order.
    pub fn mismatches(&self) -> impl Iterator<Item = &Option<Mismatch>> {
        self.0.iter().filter_map(|fact| match fact {
            Fact::Value { value: 0, is_check: true, mismatch, .. } => Some(mismatch),
            _ => None,
        })
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        let lacks_clean_up = self.0.contains(&Fact::Unknown(Unknown::CleanUp));
        let is_comparable = |fact: &&Fact| match fact {
            Fact::CleanUp { .. } => !lacks_clean_up,
            fact => !matches!(fact, Fact::Unknown(_)),
        };
        let (mut given, mut may_lack_some) = (whole.0.iter().filter(is_comparable), false);
        let is_found = |fact: &Fact| match fact {
            Fact::Unknown(unknown) => {
                may_lack_some |= *unknown == Unknown::LaterAnswers;
                true
            }
            _ if may_lack_some => given.any(|whole| fact.could_be(whole)),
            _ => given.next().is_some_and(|whole| fact.could_be(whole)),
        };
        self.is_partial() && self.0.iter().all(is_found) && (may_lack_some || given.next().is_none())
    }
}

impl Answer {
    fn is_success(&self) -> bool {
        matches!(self, Self::Code(Code::SUCCESS) | Self::NonNull | Self::Returned)
    }
}
