//! What one recording says about one case.

use itertools::Itertools;
use serde::Serialize;

use super::paraphrase;
use crate::{
    case::{Case, Expected, Step},
    judge::{Answer, Fact, Line, Outcome, StepCursor, Verdict},
    spec::Code,
};

/// Of several verdicts on one case or rule, the first here stands for all.
const GRAVEST_FIRST: [Verdict; 9] = {
    use Verdict::*;
    [Crash, Hang, Accepted, WrongCode, WrongEffect, Conforms, Observed, Blocked, Skipped]
};

pub fn precedence(verdict: Verdict) -> usize {
    GRAVEST_FIRST.iter().position(|listed| *listed == verdict).unwrap_or(usize::MAX)
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Recorded {
        /// Never empty.
        outcomes: &'a [Outcome],
        /// A mark says that other runs may go otherwise.
        is_flaky: bool,
    },
    Outdated(&'a [Outcome]),
    Missing,
    /// With the reason: a hazard that the recording did not opt into, or a case that is marked `skip`.
    NotRun(&'a str),
    /// A loader's case in a device's column, or the reverse.
    NotApplicable,
}

/// Serde gives the word for JSON, classes and addresses. `Display` is for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[strum(to_string = "outdated")]
    Outdated,
    #[strum(to_string = "not recorded")]
    Missing,
    #[strum(to_string = "not run")]
    NotRun,
    #[strum(to_string = "not applicable")]
    NotApplicable,
    #[serde(untagged)]
    #[strum(transparent)]
    Judged(Verdict),
}

/// A cell of a table.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Summary {
    pub status: Status,
    /// A few characters, such as `-30`. A star follows an unregistered code.
    pub brief: String,
    /// Every answer, or why there is none.
    pub detail: String,
    /// It has several outcomes, or is marked flaky.
    pub varies: bool,
    /// Some answer is a code that the Khronos registry does not assign.
    pub unregistered: bool,
    /// `Crash` or `Hang` if the process did so, whatever the verdict.
    pub death: Option<Verdict>,
}

impl<'a> Cell<'a> {
    /// Empty unless they belong to the case as it is now.
    pub fn outcomes(self) -> &'a [Outcome] {
        if let Self::Recorded { outcomes, .. } = self { outcomes } else { &[] }
    }

    /// The outcomes in which the case got as far as its question.
    pub fn answered(self) -> impl Iterator<Item = &'a Outcome> {
        self.outcomes().iter().filter(|outcome| !matches!(outcome.verdict, Verdict::Skipped | Verdict::Blocked))
    }

    pub fn gravest(self) -> Option<&'a Outcome> {
        self.outcomes().iter().min_by_key(|outcome| precedence(outcome.verdict))
    }

    pub fn is_flaky(self) -> bool {
        matches!(self, Self::Recorded { is_flaky: true, .. }) && self.answered().next().is_some()
    }

    /// The outcomes that show a rule kept or broken. A pass of a flaky case may have been luck.
    pub fn decided(self) -> impl Iterator<Item = &'a Outcome> {
        let decides = move |verdict: Verdict| verdict.is_violation() || verdict.is_decided() && !self.is_flaky();
        self.outcomes().iter().filter(move |outcome| decides(outcome.verdict))
    }

    pub fn why_not_run(self) -> Option<&'a str> {
        if let Self::NotRun(reason) = self { Some(reason) } else { None }
    }

    pub fn status(self) -> Status {
        match self {
            Self::Recorded { .. } => self.gravest().map_or(Status::Missing, |outcome| Status::Judged(outcome.verdict)),
            Self::Outdated(_) => Status::Outdated,
            Self::Missing => Status::Missing,
            Self::NotRun(_) => Status::NotRun,
            Self::NotApplicable => Status::NotApplicable,
        }
    }

    /// The judge drops the requirements that follow a wrong answer.
    pub fn is_cut_short(self) -> bool {
        self.answered().any(|outcome| outcome.calls().any(|call| !call.is_allowed()))
    }

    pub fn summary(self) -> Summary {
        let shown = self.gravest().filter(|_| self.answered().next().is_some());
        let describe = |outcome: &Outcome| outcome.lines.iter().filter_map(answer_in).join(", ");
        let answers = self.outcomes().iter().map(describe).join("; or ");
        let caveat = if self.is_flaky() { " (marked flaky)" } else { "" };
        Summary {
            status: self.status(),
            brief: shown.and_then(brief).unwrap_or_default(),
            detail: self.why_not_run().map_or(answers + caveat, str::to_owned),
            varies: self.outcomes().len() > 1 || self.is_flaky(),
            death: self.outcomes().iter().find(|outcome| outcome.has_death()).map(|outcome| match outcome.has_hang() {
                true => Verdict::Hang,
                false => Verdict::Crash,
            }),
            unregistered: self.outcomes().iter().any(|outcome| outcome.unregistered_codes().next().is_some()),
        }
    }
}

/// The answer to show where there is room for one. Where nothing is required, that is the first failure.
fn telling_answer(outcome: &Outcome) -> Option<&Answer> {
    let first_failure = outcome.calls().map(|call| &call.answer).find(|answer| is_error(answer) || answer.is_death());
    let death = outcome.lines.iter().filter_map(Line::answer).find(|answer| answer.is_death());
    let principal = outcome.principal_call().map(|call| &call.answer);
    match outcome.verdict {
        Verdict::Observed => first_failure.or(death).or(principal),
        Verdict::Crash | Verdict::Hang => death,
        _ => principal,
    }
}

fn answer_in(line: &Line) -> Option<String> {
    match line {
        Line::Call(call) => Some(call.answer.to_string()),
        Line::Check { held: true, .. } => None,
        Line::Check { label, mismatch: Some(mismatch), .. } => Some(format!("not true: {label} ({mismatch})")),
        Line::Check { label, .. } => Some(format!("not true: {label}")),
        Line::Record { label, value } => Some(format!("{label}: {value}")),
        Line::Blocker { function, answer, .. } => Some(format!("a valid call of {function} gives {answer}")),
        Line::CleanUp { function, answer } => Some(format!("{answer} in the final {function}")),
        Line::Because(reason) => Some(paraphrase::reason(reason)),
    }
}

/// The number of the step whose failed check earned the verdict. `None` for a check that the judge adds by itself.
pub fn failed_check(case: &Case, outcome: &Outcome) -> Option<usize> {
    let line = outcome.lines.iter().find(|line| matches!(line, Line::Check { held: false, .. }))?;
    steps(case, outcome).find(|(fact, _)| fact.line().as_ref() == Some(line)).map(|(_, (number, _))| number)
}

/// Each fact that a step gave, with the step and its number.
pub fn steps<'a, 'o>(case: &'a Case, outcome: &'o Outcome) -> impl Iterator<Item = (&'o Fact, (usize, &'a Step))> {
    let mut cursor = StepCursor::new(case);
    outcome.transcript.0.iter().filter_map(move |fact| Some((fact, cursor.advance_to(fact)?)))
}

/// Whether the call came back, and told its caller that it failed.
pub fn is_error(answer: &Answer) -> bool {
    *answer == Answer::Null || answer.code().is_some_and(|code| code != Code::SUCCESS)
}

fn brief(outcome: &Outcome) -> Option<String> {
    Some(match telling_answer(outcome)? {
        _ if outcome.verdict == Verdict::Accepted => "no error".to_owned(),
        answer if outcome.verdict == Verdict::WrongEffect && !is_error(answer) => "bad data".to_owned(),
        Answer::Code(code) => format!("{}{}", code.0, if code.is_unregistered() { "*" } else { "" }),
        Answer::Crash(how) => how.clone(),
        Answer::Unwritten => "no code".to_owned(),
        other => other.to_string(),
    })
}

pub fn in_words(expected: &Expected) -> String {
    match expected {
        Expected::Error => "any error".to_owned(),
        Expected::Anything => "left open".to_owned(),
        other => other.to_string(),
    }
}
