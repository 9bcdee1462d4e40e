//! What each driver does when a kernel faults.
//!
//! A kind of fault is a sweep of cases tagged `fault`, whose rows differ in the first call after the launch. The steps
//! that follow say what they show.

mod answers;
pub mod cuda;
mod group;

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::{Either, Itertools};
use serde::Serialize;

use self::group::{Effect, Group, Measured};
use super::{
    cell::{is_error, steps},
    evidence::{Trial, grouped},
    grid::Grid,
};
use crate::{
    case::{Aftermath, Case, Expr, Tag},
    judge::{Answer, Fact},
    spec::{Code, Function},
};

/// The code that people come to this page for.
pub const CATCH_ALL: Code = Code(-9999);
/// Each attempt to go on, and its name in a sentence.
pub const ATTEMPTS: [(Aftermath, &str); 5] = [
    (Aftermath::SameQueue, "the same queue"),
    (Aftermath::NewQueue, "making a new queue"),
    (Aftermath::ReadOnNewQueue, "a read on a new queue"),
    (Aftermath::NewContext, "making a new context"),
    (Aftermath::NewProcess, "a new process"),
];

#[derive(Serialize)]
pub struct Kind<'a> {
    name: &'a str,
    rows: Vec<usize>,
}

/// One device's answers.
#[derive(Serialize)]
pub struct FaultSummary<'a> {
    /// How many kinds have an answer to each of their first calls.
    measured: usize,
    /// How many of those give [`CATCH_ALL`].
    catch_all: usize,
    /// How many show in no call's answer, nor in the event's status.
    unnoticed: usize,
    /// The names of the other kinds.
    unmeasured: Vec<&'a str>,
    /// Each with its answer.
    questions: Vec<(String, String)>,
    groups: Vec<Group<'a>>,
    cuda: Vec<cuda::Pairing<'a>>,
}

/// The one that meets the fault, since the launch is set-up.
fn first_call(case: &Case) -> Option<Function> {
    let possible = case.script.steps.iter().filter(|step| step.when.as_ref().and_then(Expr::constant) != Some(0));
    possible.filter_map(|step| step.call()).find(|call| call.expect.is_some()).map(|call| call.function)
}

/// In the order of the catalogue.
pub fn kinds<'a>(grid: &Grid<'a>) -> Vec<Kind<'a>> {
    let faults = grid.numbered_cases().filter(|(_, case)| case.has(Tag::Fault));
    let members = faults
        .filter_map(|(row, case)| Some(((case.stem(), case.name().rsplit_once('.')?.0), (row, first_call(case)?))));
    let sweeps = grouped(members).into_iter().filter(|(_, rows)| rows.iter().map(|(_, call)| call).all_unique());
    sweeps.map(|((_, name), rows)| Kind { name, rows: rows.iter().map(|(row, _)| *row).collect() }).collect()
}

/// The rows of failed builds and events, and of the faults that are no member of a kind.
pub fn related(grid: &Grid, kinds: &[Kind]) -> Vec<usize> {
    let mut rows = grid.rows_where(|case| case.has(Tag::Failure) || case.has(Tag::Fault) && !cuda::is_called_by(case));
    rows.retain(|row| !kinds.iter().any(|kind| kind.rows.contains(row)));
    rows
}

pub fn summarise<'a>(grid: &'a Grid<'a>, kinds: &'a [Kind<'a>], column: usize) -> FaultSummary<'a> {
    let measure = |kind: &'a Kind| Measured::of(kind, grid, column).map_or(Either::Right(kind.name), Either::Left);
    let (measured, unmeasured): (Vec<_>, Vec<_>) = kinds.iter().partition_map(measure);
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    measured.into_iter().for_each(|kind| alike.entry(kind.symptoms.clone()).or_default().push(kind));
    let groups = alike.into_values().map(Group::of);
    let groups = groups.sorted_by_key(|group| (group.effect, Reverse(group.kinds.len()))).collect_vec();
    let faults = grid.rows_where(|case| case.has(Tag::Fault)).into_iter().flat_map(|row| grid.trials(row, column));
    let mut summary = FaultSummary {
        measured: kinds.len() - unmeasured.len(),
        catch_all: groups.iter().flat_map(|group| &group.kinds).filter(|kind| kind.gives_catch_all).count(),
        unnoticed: with_effect(&groups, Effect::Unnoticed).count(),
        questions: Vec::new(),
        cuda: cuda::pairings(faults.map(|trial| (trial.case, trial.outcome))),
        unmeasured,
        groups,
    };
    if summary.measured > 0 {
        summary.questions = answers::questions(&summary, grid, column);
    }
    summary
}

fn with_effect<'g, 'a>(groups: &'g [Group<'a>], effect: Effect) -> impl Iterator<Item = &'g Measured<'a>> {
    groups.iter().filter(move |group| group.effect == effect).flat_map(|group| &group.kinds)
}

/// The facts of the steps that show this.
fn shown<'a>(trial: &Trial<'a>, wanted: Aftermath) -> impl Iterator<Item = &'a Fact> + use<'a> {
    steps(trial.case, trial.outcome).filter(move |(_, (_, step))| step.shows == Some(wanted)).map(|(fact, _)| fact)
}

fn answers<'a>(trials: &[Trial<'a>], attempt: Aftermath) -> Vec<&'a Answer> {
    let answer = |fact: &'a Fact| if let Fact::Call { call, .. } = fact { Some(&call.answer) } else { None };
    trials.iter().flat_map(|trial| shown(trial, attempt)).filter_map(answer).collect()
}

/// Whether the attempt always failed, and whether it ever did. `None` if it was never made.
pub fn failures(trials: &[Trial], attempt: Aftermath) -> Option<(bool, bool)> {
    answers(trials, attempt).iter().map(|answer| is_error(answer) || answer.is_death()).minmax().into_option()
}
