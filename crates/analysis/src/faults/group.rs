//! Kinds of fault that look alike to a program.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{ATTEMPTS, CATCH_ALL, Kind, answers, first_call, shown};
use crate::{
    case::Aftermath::{self, *},
    cell::is_error,
    evidence::Trial,
    grid::Grid,
    judge::{Answer, Fact},
    spec::Code,
};

/// One kind of fault on one device.
#[derive(Serialize)]
pub(super) struct Measured<'a> {
    #[serde(flatten)]
    pub kind: &'a Kind<'a>,
    pub gives_catch_all: bool,
    #[serde(skip)]
    pub trials: Vec<Trial<'a>>,
    #[serde(skip)]
    pub symptoms: Symptoms<'a>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symptoms<'a> {
    /// The call that refused the launch or its arguments, so that the kernel never ran, and its answer.
    refusals: BTreeSet<(&'a str, &'a Answer)>,
    pub first_answers: Vec<(&'static str, BTreeSet<&'a Answer>)>,
    event_statuses: BTreeSet<i128>,
}

/// Kinds of fault that a program cannot tell apart by its first call or by the event's status.
#[derive(Serialize)]
pub(super) struct Group<'a> {
    pub effect: Effect,
    pub kinds: Vec<Measured<'a>>,
    /// What each first call answers, and then what was seen afterwards.
    first: Vec<(&'a str, String)>,
    later: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Effect {
    Reported,
    Fatal,
    Refused,
    Unnoticed,
}

impl<'a> Measured<'a> {
    /// `None` unless every member has an answer, since a gap would read as a difference.
    pub fn of(kind: &'a Kind, grid: &'a Grid<'a>, column: usize) -> Option<Self> {
        let (mut trials, mut symptoms) = (Vec::new(), Symptoms::default());
        for row in &kind.rows {
            let own = grid.trials(*row, column).collect_vec();
            let first_call = first_call(own.first()?.case)?.name;
            let calls = own.iter().filter_map(|trial| trial.outcome.calls().next());
            let (met, refused): (Vec<_>, Vec<_>) =
                calls.partition(|call| call.function == first_call || !is_error(&call.answer));
            met.first().or(refused.first())?;
            symptoms.first_answers.push((first_call, met.iter().map(|call| &call.answer).collect()));
            symptoms.refusals.extend(refused.iter().map(|call| (&*call.function, &call.answer)));
            trials.extend(own);
        }
        symptoms.event_statuses = records(&trials, EventStatus).map(|(_, status)| status).collect();
        let gives_catch_all = symptoms.event_statuses.contains(&CATCH_ALL.0.into())
            || trials
                .iter()
                .flat_map(|trial| &trial.outcome.lines)
                .any(|line| line.answer() == Some(&Answer::Code(CATCH_ALL)));
        Some(Self { kind, gives_catch_all, trials, symptoms })
    }
}

/// Each value, with the first call of the case that recorded it.
fn records(trials: &[Trial], wanted: Aftermath) -> impl Iterator<Item = (&'static str, i128)> {
    trials.iter().flat_map(move |trial| {
        shown(trial, wanted).filter_map(|fact| match fact {
            Fact::Value { value, .. } => Some((first_call(trial.case)?.name, *value)),
            _ => None,
        })
    })
}

impl<'a> Group<'a> {
    /// The kinds have the same symptoms.
    pub fn of(kinds: Vec<Measured<'a>>) -> Self {
        let Symptoms { refusals, first_answers, event_statuses } = &kinds[0].symptoms;
        let any =
            |holds: fn(&Answer) -> bool| first_answers.iter().flat_map(|(_, all)| all).any(|answer| holds(answer));
        let effect = match () {
            () if any(Answer::is_death) => Effect::Fatal,
            () if any(is_error) || event_statuses.iter().any(|status| *status < 0) => Effect::Reported,
            () if refusals.is_empty() => Effect::Unnoticed,
            () => Effect::Refused,
        };
        let met =
            first_answers.iter().filter(|(_, all)| !all.is_empty()).map(|(call, all)| (*call, all.iter().join(" or ")));
        let first = refusals.iter().map(|(call, answer)| (*call, answer.to_string())).chain(met).collect();

        let trials = kinds.iter().flat_map(|kind| kind.trials.clone()).collect_vec();
        let reading = |shows| match shows {
            EventStatus => event_statuses.iter().map(|status| status_in_words(*status)).join(" or "),
            NearbyMemoryChanged => damage(&kinds),
            EventCallbackFired | ContextCallbackFired => callback(records(&trials, shows)),
            attempt => answers(&trials, attempt).iter().sorted().dedup().join(" or "),
        };
        let later = [EventStatus, NearbyMemoryChanged, EventCallbackFired, ContextCallbackFired].into_iter();
        let later =
            later.chain(ATTEMPTS.map(|(attempt, _)| attempt)).map(|it| (it.to_string().replace('-', " "), reading(it)));
        Self { effect, first, later: later.filter(|(_, value)| !value.is_empty()).collect(), kinds }
    }
}

/// Whether a callback fires can depend on which call meets the fault.
fn callback(records: impl Iterator<Item = (&'static str, i128)>) -> String {
    let (silent, fired): (BTreeSet<_>, BTreeSet<_>) = records.partition(|(_, value)| *value == 0);
    match (fired.is_empty(), silent.is_empty()) {
        (true, true) => String::new(),
        (true, false) => "no".to_owned(),
        (false, true) => "yes".to_owned(),
        _ if fired.iter().any(|(call, _)| silent.contains(&(call, 0))) => "sometimes".to_owned(),
        _ => format!("only if the first call is {}", fired.iter().map(|(call, _)| call).dedup().join(" or ")),
    }
}

fn damage(kinds: &[Measured]) -> String {
    let part = |(word, changed)| {
        let shows =
            |kind: &&Measured| records(&kind.trials, NearbyMemoryChanged).any(|(_, value)| (value != 0) == changed);
        let names = kinds.iter().filter(shows).map(|it| it.kind.name).join(", ");
        (!names.is_empty()).then(|| format!("{word} for {names}"))
    };
    [("yes", true), ("no", false)].into_iter().filter_map(part).join("; ")
}

fn status_in_words(status: i128) -> String {
    match i32::try_from(status) {
        Ok(0) => "CL_COMPLETE (0)".to_owned(),
        Ok(error @ ..0) => Code(error).to_string(),
        _ => status.to_string(),
    }
}
