//! How much a deviation can hurt a program.

use serde::{Deserialize, Serialize};

use super::offending_line;
use crate::{
    case::{Call, Case, Expr, Pass, Step, Tag, Validity},
    cell::failed_check,
    judge::{Line, Outcome, Outputs, Verdict},
    spec::Effect,
};

/// The worst first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::EnumIter, strum::Display, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Harm {
    DeathOnValidCall,
    WrongData,
    ValidCallRefused,
    DeathOnMisuse,
    MemoryMisuseAccepted,
    /// Of a query, with no data harmed.
    WrongAnswer,
    MisuseAccepted,
    WrongCode,
    SideEffect,
    /// No requirement was broken, mostly because the specification leaves the answer open.
    UnscoredDeath,
}

impl Harm {
    /// `line` is the one that went wrong, and `call` its step.
    pub(super) fn of(case: &Case, outcome: &Outcome, line: &Line, call: Option<&Call>) -> Self {
        let had_to_succeed = matches!(line, Line::Call(call) if call.expected.requires_success());
        let is_promised = had_to_succeed || matches!(line, Line::Check { .. }) && !is_left_by_failure(case, outcome);
        // A guarantee may hold even after a call has failed.
        let is_valid = is_promised && case.covers.iter().any(|id| id.is_guarantee()) || !has_misuse(case, outcome);
        match outcome.verdict {
            verdict if !verdict.is_violation() => Self::UnscoredDeath,
            Verdict::Crash | Verdict::Hang if is_valid => Self::DeathOnValidCall,
            Verdict::WrongEffect if is_valid && failed_query(case, outcome).is_some() => Self::WrongAnswer,
            Verdict::WrongEffect if is_valid => Self::WrongData,
            Verdict::WrongCode if is_valid && had_to_succeed => Self::ValidCallRefused,
            _ if outcome.has_death() => Self::DeathOnMisuse,
            Verdict::Accepted if call.is_some_and(Call::misuse_endangers_memory) && !case.has(Tag::InBounds) => {
                Self::MemoryMisuseAccepted
            }
            Verdict::Accepted => Self::MisuseAccepted,
            Verdict::WrongCode => Self::WrongCode,
            _ => Self::SideEffect,
        }
    }

    pub fn is_violation(self) -> bool {
        self != Self::UnscoredDeath
    }

    pub fn is_on_valid_call(self) -> bool {
        self <= Self::ValidCallRefused || self == Self::WrongAnswer
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::DeathOnValidCall => "A valid call crashes or hangs",
            Self::WrongData => "A valid call gives a wrong result",
            Self::ValidCallRefused => "A valid call is refused",
            Self::DeathOnMisuse => "An invalid call crashes or hangs",
            Self::MemoryMisuseAccepted => "A bad size, offset or memory object gets no error",
            Self::WrongAnswer => "A valid query gives a wrong answer",
            Self::MisuseAccepted => "Another invalid call gets no error",
            Self::WrongCode => "An error has the wrong code",
            Self::SideEffect => "A failed call has a side effect",
            Self::UnscoredDeath => "Crashes and hangs that break no rule",
        }
    }
}

/// Whether what broke is that a failed call gave an object or an event, which the judge looks for in every case.
pub fn is_left_by_failure(case: &Case, outcome: &Outcome) -> bool {
    let is_left = |name: &str| {
        [Outputs::Object, Outputs::Event].iter().any(|it| it.broken_effect().is_some_and(|(effect, _)| effect == name))
    };
    matches!(offending_line(outcome), Some(Line::Check { label, .. }) if is_left(label))
        && failed_check(case, outcome).is_none()
}

/// Whether the case got as far as a call that is not plainly valid.
fn has_misuse(case: &Case, outcome: &Outcome) -> bool {
    let is_doubtful = |step: &Call| {
        step.validity != Validity::Valid
            && outcome.calls().any(|call| call.function == step.function.name && !call.expected.requires_success())
    };
    case.has(Tag::Fault)
        || outcome.calls().any(|call| call.expected.requires_failure())
        || case.script.calls().any(is_doubtful)
}

/// The query that came last before the check that failed. An event's status tells of order, so it is no mere answer.
pub fn failed_query<'a>(case: &'a Case, outcome: &Outcome) -> Option<&'a str> {
    let step = failed_check(case, outcome)?;
    let reads_a_callback = case.script.steps.get(step)?.inputs(Pass::Misuse).into_iter().any(Expr::reads_a_callback);
    let call = case.script.steps[..step].iter().rev().find_map(Step::call)?;
    let position =
        call.function.position("param_name").filter(|_| call.function.does(Effect::Queries) && !reads_a_callback)?;
    let Expr::Named(query, _) = call.argument(position, Pass::Misuse).value()? else { return None };
    Some(&**query).filter(|query| *query != "CL_EVENT_COMMAND_EXECUTION_STATUS")
}
