//! What each recorded driver does with a mistake.

use itertools::Itertools;
use serde::Serialize;

use crate::{
    analysis::{evidence::grouped, grid::Grid, targets::is_folded},
    case::{Case, Pass, Step},
    judge::{Answer, Line, Outcome},
    recording::Label,
    spec::{Code, Effect, Function, rules::RuleId},
};

/// The worst first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reaction {
    Dies(Answer),
    LetsThrough,
    Refuses(Answer),
}

#[derive(Serialize)]
pub struct DeviceReactions<'a> {
    /// The recording's id.
    pub device: &'a str,
    pub name: &'a str,
    pub labels: &'a [Label],
    /// A later release is recorded.
    pub superseded: bool,
    /// The worst of `answers`.
    pub answer: String,
    /// There are several where the rule's cases get different ones.
    pub answers: Vec<String>,
    #[serde(skip)]
    is_folded: bool,
    #[serde(skip)]
    reactions: Vec<Reaction>,
}

impl Reaction {
    pub fn of(answer: &Answer) -> Self {
        match answer {
            Answer::Code(Code::SUCCESS) | Answer::NonNull | Answer::Returned => Self::LetsThrough,
            death if death.is_death() => Self::Dies(death.clone()),
            refusal => Self::Refuses(refusal.clone()),
        }
    }

    pub fn in_words(&self) -> String {
        match self {
            Self::Dies(Answer::Crash(how)) => format!("crashes ({how})"),
            Self::Dies(_) => "hangs".to_owned(),
            Self::LetsThrough => "lets it through".to_owned(),
            Self::Refuses(Answer::Unwritten) => "fails with no code".to_owned(),
            Self::Refuses(answer) => format!("returns {answer}"),
        }
    }

    fn as_recorded(&self) -> String {
        match self {
            Self::Dies(answer) | Self::Refuses(answer) => answer.to_string(),
            Self::LetsThrough => Code::SUCCESS.to_string(),
        }
    }
}

/// Deaths first. Devices on which no case of the rule could run are left out.
pub fn reactions<'a>(grid: &'a Grid, rule: RuleId, uses_released_handle: bool) -> Vec<DeviceReactions<'a>> {
    let makes_the_mistake = |case: &Case| match uses_released_handle {
        true => given_released_handle(case) == Some(rule.function),
        false => case.covers.contains(&rule),
    };
    let rows = grid.cases().filter(|(_, case)| makes_the_mistake(case)).map(|(row, _)| row).collect_vec();
    let devices = grid.subjects.iter().enumerate().filter_map(|(column, subject)| {
        let outcomes = rows.iter().flat_map(|row| row.cells[column].answered());
        let reactions = outcomes.filter_map(|outcome| reaction(outcome, rule)).sorted().dedup().collect_vec();
        let answers = reactions.iter().map(Reaction::as_recorded).collect_vec();
        Some(DeviceReactions {
            device: subject.id,
            name: &subject.name,
            labels: &subject.provenance.labels,
            superseded: subject.is_superseded,
            is_folded: is_folded(subject),
            answer: answers.first()?.clone(),
            answers,
            reactions,
        })
    });
    devices.sorted_by(|a, b| a.reactions.cmp(&b.reactions)).collect()
}

/// The function that the case is about, if its misuse is a release which the control leaves out.
fn given_released_handle(case: &Case) -> Option<Function> {
    let mut own = case.script.steps.iter().filter(|step| step.only == Some(Pass::Misuse)).filter_map(Step::call);
    own.any(|call| call.function.does(Effect::Releases)).then(|| Some(case.principal_call()?.function))?
}

/// A death after the mistake was let through is the mistake's too.
fn reaction(outcome: &Outcome, rule: RuleId) -> Option<Reaction> {
    let calls = || outcome.calls().filter(|call| call.function == rule.function.name);
    let call = calls().find(|call| call.expected.requires_failure()).or_else(|| calls().next())?;
    let death = outcome.lines.iter().filter_map(Line::answer).find(|answer| answer.is_death());
    Some(Reaction::of(death.unwrap_or(&call.answer)))
}

/// Folded recordings are told only if there is no other.
fn shown<'d, 'a>(devices: &'d [DeviceReactions<'a>]) -> impl Iterator<Item = &'d DeviceReactions<'a>> {
    devices.iter().filter(|device| !device.is_folded || devices.iter().all(|any| any.is_folded))
}

/// How all the recorded drivers react, if they are alike. A few that happen to have been tried are no consensus.
pub fn unanimous<'d>(devices: &'d [DeviceReactions]) -> Option<&'d Reaction> {
    let shown = shown(devices).collect_vec();
    (shown.iter().filter(|device| !device.superseded).count() > 2)
        .then(|| shown.iter().flat_map(|device| &device.reactions).all_equal_value().ok())?
}

/// One line for each way to react, with the newest releases that do. Of older releases, only deaths are told.
pub fn in_words(devices: &[DeviceReactions]) -> Vec<String> {
    let (older, newest): (Vec<_>, Vec<_>) = shown(devices).partition(|device| device.superseded);
    let alike = grouped(newest.iter().map(|device| (&device.reactions, device.name)));
    let line = |(reactions, names): (&Vec<Reaction>, Vec<&str>)| {
        format!("{}: {}", names.join(", "), reactions.iter().map(Reaction::in_words).format(", or "))
    };
    let dying = older.iter().filter(|device| matches!(device.reactions[0], Reaction::Dies(_)));
    let dying = Some(dying.map(|device| device.name).join(", ")).filter(|names| !names.is_empty());
    alike
        .into_iter()
        .map(line)
        .chain(dying.map(|names| format!("older releases that crash or hang: {names}")))
        .collect()
}
