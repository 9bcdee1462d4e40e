//! What each recorded driver does with a mistake.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    case::{Case, Pass, Step},
    grid::Grid,
    judge::{Answer, Line, Outcome},
    recording::Label,
    spec::{Code, Effect, Function},
    targets::is_folded,
};

/// The worst first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reaction {
    Dies(Answer),
    LetsThrough,
    Refuses(Answer),
}

#[derive(Serialize, Deserialize)]
pub struct DeviceReactions {
    /// The recording's id.
    pub id: String,
    pub name: String,
    pub labels: Vec<Label>,
    pub is_superseded: bool,
    pub is_folded: bool,
    /// The worst first. There are several where the rule's cases get different ones.
    pub reactions: Vec<Reaction>,
}

/// To one function's mistakes. Each list has deaths first, and leaves out the devices on which no case could run.
#[derive(Serialize, Deserialize)]
pub struct Reactions {
    /// By the rule's id.
    pub to_breaches: BTreeMap<String, Vec<DeviceReactions>>,
    pub to_released_handle: Vec<DeviceReactions>,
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

    pub fn as_recorded(&self) -> String {
        match self {
            Self::Dies(answer) | Self::Refuses(answer) => answer.to_string(),
            Self::LetsThrough => Code::SUCCESS.to_string(),
        }
    }
}

impl Reactions {
    pub fn of(grid: &Grid, function: Function) -> Self {
        let rules = grid.catalogue.ledger.of(function).map(|rule| rule.id).filter(|rule| !rule.is_guarantee());
        Self {
            to_breaches: rules
                .map(|rule| (rule.to_string(), by_device(grid, function, |case| case.covers.contains(&rule))))
                .collect(),
            to_released_handle: by_device(grid, function, |case| given_released_handle(case) == Some(function)),
        }
    }
}

fn by_device(grid: &Grid, function: Function, makes_the_mistake: impl Fn(&Case) -> bool) -> Vec<DeviceReactions> {
    let rows = grid.cases().filter(|(_, case)| makes_the_mistake(case)).map(|(row, _)| row).collect_vec();
    let devices = grid.subjects.iter().enumerate().map(|(column, subject)| {
        let outcomes = rows.iter().flat_map(|row| row.cells[column].answered());
        DeviceReactions {
            id: subject.id.to_owned(),
            name: subject.name.clone(),
            labels: subject.provenance.labels.clone(),
            is_superseded: subject.is_superseded,
            is_folded: is_folded(subject),
            reactions: outcomes.filter_map(|outcome| reaction(outcome, function)).sorted().dedup().collect(),
        }
    });
    devices.filter(|device| !device.reactions.is_empty()).sorted_by(|a, b| a.reactions.cmp(&b.reactions)).collect()
}

/// The function that the case is about, if its misuse is a release which the control leaves out.
fn given_released_handle(case: &Case) -> Option<Function> {
    let mut own = case.script.steps.iter().filter(|step| step.only == Some(Pass::Misuse)).filter_map(Step::call);
    own.any(|call| call.function.does(Effect::Releases)).then(|| Some(case.principal_call()?.function))?
}

/// A death after the mistake was let through is the mistake's too.
fn reaction(outcome: &Outcome, function: Function) -> Option<Reaction> {
    let calls = || outcome.calls().filter(|call| call.function == function.name);
    let call = calls().find(|call| call.expected.requires_failure()).or_else(|| calls().next())?;
    let death = outcome.lines.iter().filter_map(Line::answer).find(|answer| answer.is_death());
    Some(Reaction::of(death.unwrap_or(&call.answer)))
}
