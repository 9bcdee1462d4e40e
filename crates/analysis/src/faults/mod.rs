//! What each driver does when a kernel faults.
//!
//! A kind of fault is a sweep of cases tagged `fault`, whose members differ in the first call after the launch. What
//! follows that call is found by its label.

mod answers;
pub mod cuda;
mod group;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde::Serialize;

use self::group::{Effect, Group, GroupView, Symptoms};
use super::{
    cell::{Summary, is_error},
    grid::{CaseLink, Grid, Row, TableRow},
};
use crate::{
    case::{Case, Tag},
    judge::{Answer, Line},
    spec::Code,
};

/// The code that people come to this page for.
pub const CATCH_ALL: Code = Code(-9999);
/// The suffix of a member's id, and its first call.
pub const FIRST_CALLS: [(&str, &str); 4] =
    [("finish", "clFinish"), ("wait", "clWaitForEvents"), ("read", "clEnqueueReadBuffer"), ("poll", "clGetEventInfo")];
const RELATED_STEMS: [&str; 2] = ["build-fault", "event-failure"];
const EVENT_STATUS: &str = "event status";
const GUARD_CHANGED: &str = "guard changed";
const CALLBACKS: [&str; 2] = ["event callback fired", "context callback fired"];
/// The label of each attempt to go on, and its name in a sentence.
pub const AFTERMATH: [(&str, &str); 5] = [
    ("same queue", "the same queue"),
    ("new queue", "making a new queue"),
    ("read on new queue", "a read on a new queue"),
    ("new context", "making a new context"),
    ("new process", "a new process"),
];

pub struct Kind<'a> {
    name: &'a str,
    /// In the order of [`FIRST_CALLS`].
    members: [Option<&'a Row<'a>>; 4],
}

/// One device's answers.
#[derive(Serialize)]
pub struct FaultSummary<'a> {
    /// How many kinds have an answer to each of their first calls.
    pub measured: usize,
    /// How many of those give [`CATCH_ALL`].
    pub catch_all: usize,
    /// How many show in no call's answer, nor in the event's status.
    unnoticed: usize,
    /// The kinds that were not measured.
    unmeasured: Vec<KindLink<'a>>,
    questions: Vec<answers::Question>,
    groups: Vec<GroupView<'a>>,
    cuda: Vec<cuda::Pairing<'a>>,
}

#[derive(Serialize)]
struct KindLink<'a> {
    name: &'a str,
    case: Option<&'a CaseLink<'a>>,
}

/// A row of the table of kinds by device.
#[derive(Serialize)]
pub struct KindRow<'a> {
    kind: KindLink<'a>,
    /// For each device, its members, or the first alone if all look alike.
    cells: Vec<Vec<Member<'a>>>,
}

#[derive(Serialize)]
struct Member<'a> {
    /// The member's suffix, unless it stands for all.
    suffix: Option<&'static str>,
    case: &'a str,
    summary: Summary,
}

/// The kind's id and the place of its first call, if the case is a member of a kind.
fn membership(case: &Case) -> Option<(&str, usize)> {
    let (kind, suffix) = case.id.rsplit_once('.').filter(|_| case.has(Tag::Fault))?;
    Some((kind, FIRST_CALLS.iter().position(|(known, _)| *known == suffix)?))
}

/// In the order of the catalogue.
pub fn kinds<'a>(grid: &'a Grid<'a>) -> Vec<Kind<'a>> {
    let members = grid.cases().filter_map(|(row, case)| Some((membership(case)?, row))).collect_vec();
    let rows: HashMap<_, _> = members.iter().copied().collect();
    let kind = |id: &'a str| Kind {
        name: id.split_once('/').map_or(id, |(_, name)| name),
        members: std::array::from_fn(|place| rows.get(&(id, place)).copied()),
    };
    members.iter().map(|((id, _), _)| *id).unique().map(kind).collect()
}

/// Failed builds and events, and the faults that are no member of a kind.
pub fn related<'a>(grid: &'a Grid<'a>) -> Vec<TableRow<'a>> {
    let is_related = |case: &Case| {
        membership(case).is_none()
            && case.stem() != cuda::STEM
            && (case.has(Tag::Fault) || RELATED_STEMS.contains(&case.stem()))
    };
    grid.cases().filter(|(_, case)| is_related(case)).map(|(row, _)| grid.table_row(row)).collect()
}

pub fn summarise<'a>(grid: &'a Grid<'a>, kinds: &'a [Kind<'a>], column: usize) -> FaultSummary<'a> {
    let mut alike: BTreeMap<Symptoms, Vec<&Kind>> = BTreeMap::new();
    let mut unmeasured = Vec::new();
    for kind in kinds {
        match kind.symptoms(column) {
            Some(symptoms) => alike.entry(symptoms).or_default().push(kind),
            None => unmeasured.push(kind.link()),
        }
    }
    let groups = alike.into_iter().map(|(symptoms, kinds)| Group { symptoms, kinds });
    let groups = groups.sorted_by_key(|group| (group.effect(), std::cmp::Reverse(group.kinds.len()))).collect_vec();
    let measured = groups.iter().flat_map(|group| &group.kinds);
    let outcomes =
        grid.cases().flat_map(|(row, case)| row.cells[column].answered().map(move |outcome| (case, outcome)));
    let cuda = cuda::pairings(outcomes);
    FaultSummary {
        measured: measured.clone().count(),
        catch_all: measured.filter(|kind| kind.gives_catch_all(column)).count(),
        unnoticed: groups
            .iter()
            .filter(|group| group.effect() == Effect::Unnoticed)
            .map(|group| group.kinds.len())
            .sum(),
        questions: if groups.is_empty() {
            Vec::new()
        } else {
            answers::questions(grid, &groups, &unmeasured, &cuda, column)
        },
        unmeasured,
        cuda,
        groups: groups.iter().map(|group| group.view(column)).collect(),
    }
}

impl<'a> Kind<'a> {
    fn link(&self) -> KindLink<'a> {
        KindLink { name: self.name, case: self.members.iter().flatten().next().map(|row| &row.link) }
    }

    pub fn row(&self, devices: usize) -> KindRow<'a> {
        let members = |column: usize| {
            let members = self.members.iter().zip(FIRST_CALLS).filter_map(|(row, (suffix, _))| {
                row.map(|row| Member { suffix: Some(suffix), case: &row.link.id, summary: row.cells[column].summary() })
            });
            let members = members.collect_vec();
            match members
                .iter()
                .map(|Member { summary, .. }| (summary.status, &summary.brief, summary.varies))
                .all_equal()
            {
                true => members.into_iter().take(1).map(|first| Member { suffix: None, ..first }).collect(),
                false => members,
            }
        };
        KindRow { kind: self.link(), cells: (0..devices).map(members).collect() }
    }

    /// `None` unless every member has an answer, since a gap would read as a difference.
    fn symptoms(&self, column: usize) -> Option<Symptoms<'a>> {
        let mut symptoms = Symptoms::default();
        for ((member, (_, first_call)), answers) in
            self.members.iter().zip(FIRST_CALLS).zip(&mut symptoms.first_answers)
        {
            let Some(row) = member else { continue };
            let calls = row.cells[column].answered().filter_map(|outcome| outcome.calls().next()).collect_vec();
            calls.first()?;
            for call in calls {
                if call.function == first_call || !is_error(&call.answer) {
                    answers.insert(&call.answer);
                } else {
                    symptoms.refusals.insert((&call.function, &call.answer));
                }
            }
        }
        symptoms.event_statuses = self.records(column, EVENT_STATUS).map(|(_, status)| status).collect();
        Some(symptoms)
    }

    /// Each line, with the first call of the member that it is from.
    fn lines(&self, column: usize) -> impl Iterator<Item = (&'static str, &'a Line)> {
        self.members.into_iter().zip(FIRST_CALLS).flat_map(move |(member, (_, first_call))| {
            let outcomes = member.into_iter().flat_map(move |row| row.cells[column].answered());
            outcomes.flat_map(|outcome| &outcome.lines).map(move |line| (first_call, line))
        })
    }

    fn records(&self, column: usize, wanted: &str) -> impl Iterator<Item = (&'static str, i128)> {
        self.lines(column).filter_map(move |(first_call, line)| match line {
            Line::Record { label, value } if label == wanted => Some((first_call, *value)),
            _ => None,
        })
    }

    fn answers(&self, column: usize, wanted: &str) -> impl Iterator<Item = &'a Answer> {
        self.lines(column).filter_map(move |(_, line)| match line {
            Line::Call(call) if call.label.as_deref() == Some(wanted) => Some(&call.answer),
            _ => None,
        })
    }

    fn gives_catch_all(&self, column: usize) -> bool {
        self.lines(column).any(|(_, line)| line.answer() == Some(&Answer::Code(CATCH_ALL)))
            || self.records(column, EVENT_STATUS).any(|(_, status)| status == CATCH_ALL.0.into())
    }
}
