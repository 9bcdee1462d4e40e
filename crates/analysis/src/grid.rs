//! The cases against the recordings, which everything in the report is computed from.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde::Serialize;

use super::{
    cell::{Cell, failed_check},
    evidence::{Trial, grouped},
    paraphrase,
    subject::{Lineup, Subject},
};
use crate::{
    case::{Case, Catalogue, Tag},
    judge::{Answer, Line, Outcome},
    recording::{Entry, Mark, Recording},
    support::threads::in_parallel,
};

const WHY_HAZARDS_ARE_NOT_RUN: &str = "It may never end or may exhaust memory, so it is run only on request";

pub struct Grid<'a> {
    pub catalogue: &'a Catalogue,
    /// The devices, and then the loaders.
    pub subjects: Vec<Subject<'a>>,
    pub lineup: Lineup,
    /// The catalogue's cases, and then the strays.
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub link: CaseLink<'a>,
    /// `None` for a stray: a case that is recorded, but not in the catalogue. Nothing vouches for its verdicts, so
    /// they are shown and not counted.
    pub case: Option<&'a Case>,
    /// One for each subject.
    pub cells: Vec<Cell<'a>>,
}

#[derive(Serialize)]
pub struct CaseLink<'a> {
    pub id: String,
    /// The one that the case is about. `None` for a faulting kernel, and for a stray.
    pub function: Option<&'a str>,
    pub about: String,
}

/// What a driver did in one step.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reading<'a> {
    Answer(&'a Answer),
    FailedStep(Option<usize>),
    Value(i128),
    CleanUp(&'a str, &'a Answer),
}

impl<'a> Grid<'a> {
    pub fn new(catalogue: &'a Catalogue, recordings: &'a [Recording]) -> Self {
        let subjects = Subject::all(recordings);
        let row = |case: &'a Case| {
            Row::new(case.id.clone(), Some(case), subjects.iter().map(|subject| cell(subject, case)).collect())
        };
        let files = in_parallel(&catalogue.files, |file| file.cases.iter().map(row).collect_vec());
        let rows = files.into_iter().flatten().chain(strays(catalogue, &subjects)).collect();
        Self { catalogue, lineup: Lineup::of(&subjects), subjects, rows }
    }

    /// Recordings are independent, so the work is done in parallel.
    pub fn for_each_column<T: Send>(&self, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        in_parallel(&Vec::from_iter(0..self.subjects.len()), |column| work(*column))
    }

    pub fn stray_ids(&self) -> impl Iterator<Item = &str> {
        self.rows.iter().filter(|row| row.case.is_none()).map(|row| &*row.link.id)
    }

    /// The rows of the catalogue's cases.
    pub fn cases(&self) -> impl Iterator<Item = (&Row<'a>, &'a Case)> {
        self.rows.iter().filter_map(|row| Some((row, row.case?)))
    }

    /// The same, by their numbers.
    pub fn numbered_cases(&self) -> impl Iterator<Item = (usize, &'a Case)> {
        self.rows.iter().map_while(|row| row.case).enumerate()
    }

    pub fn rows_where(&self, is_wanted: impl Fn(&Case) -> bool) -> Vec<usize> {
        self.numbered_cases().filter(|(_, case)| is_wanted(case)).map(|(row, _)| row).collect()
    }

    /// The outcomes in which one of the catalogue's cases got as far as its question.
    pub fn trials(&'a self, row: usize, column: usize) -> impl Iterator<Item = Trial<'a>> {
        let (Row { case, cells, .. }, subject) = (&self.rows[row], &self.subjects[column]);
        cells[column].answered().filter_map(move |outcome| Some(Trial { column, subject, case: (*case)?, outcome }))
    }

    /// How many of the catalogue's cases the subject has not recorded, or has recorded for an older definition.
    pub fn unrecorded(&self, column: usize) -> usize {
        self.cases().filter(|(row, _)| matches!(row.cells[column], Cell::Missing | Cell::Outdated(_))).count()
    }

    /// Each reason for which the subject does not run cases of the catalogue, and how many.
    pub fn not_run(&self, column: usize) -> Vec<(&'a str, usize)> {
        self.cases().filter_map(|(row, _)| row.cells[column].why_not_run()).counts().into_iter().sorted().collect()
    }

    /// All whose answers some case observes, by name.
    pub fn functions(&self) -> Vec<&'a str> {
        self.rows.iter().flat_map(Row::functions).sorted().dedup().collect()
    }

    /// The leading columns of each implementation. A figure counts these, as one driver may be recorded on several models.
    pub fn implementations(&self) -> Vec<Vec<usize>> {
        let keyed = self.lineup.leading.iter().map(|column| (&self.subjects[*column].implementation, *column));
        grouped(keyed).into_iter().map(|(_, columns)| columns).collect()
    }

    /// The devices have the first columns.
    pub fn device_count(&self) -> usize {
        self.subjects.partition_point(|subject| !subject.is_loader())
    }
}

impl<'a> Row<'a> {
    fn new(id: String, case: Option<&'a Case>, cells: Vec<Cell<'a>>) -> Self {
        let about = paraphrase::about(case.map_or("Not in the catalogue", |case| &case.about));
        let function = case.filter(|case| !case.has(Tag::Fault)).and_then(|case| {
            let covered = case.covers.first().map(|id| id.function);
            covered.or(case.principal_call().map(|call| call.function)).map(|function| function.name)
        });
        Self { link: CaseLink { id, function, about }, case, cells }
    }

    /// For each subject, a number that is equal for equal answers, or `None` if the case did not get as far as its
    /// question. Verdicts play no part, as they depend on the version that a device claims.
    pub fn answer_classes(&self) -> Vec<Option<usize>> {
        let readings = |outcome: &'a Outcome| {
            let reading = |line: &'a Line| match line {
                Line::Check { held: true, .. } => None,
                Line::Check { .. } => Some(Reading::FailedStep(self.case.and_then(|case| failed_check(case, outcome)))),
                Line::Record { value, .. } => Some(Reading::Value(*value)),
                Line::CleanUp { function, answer } => Some(Reading::CleanUp(function, answer)),
                _ => line.answer().map(Reading::Answer),
            };
            outcome.lines.iter().filter_map(reading).collect_vec()
        };
        let (mut classes, mut known) = (vec![None; self.cells.len()], Vec::<Vec<Vec<_>>>::new());
        // A record that was cut short may agree with several whole ones, so those found the classes.
        for (column, cell) in self.cells.iter().enumerate().sorted_by_cached_key(|(_, cell)| cell.is_cut_short()) {
            let own = cell.answered().map(readings).sorted().collect_vec();
            let agrees = |others: &Vec<Vec<_>>| match (&own[..], &others[..]) {
                ([own], [others]) if cell.is_cut_short() => others.starts_with(own),
                _ => own == *others,
            };
            if !own.is_empty() {
                let class = known.iter().position(agrees);
                classes[column] = class.or(Some(known.len()));
                known.extend(class.is_none().then_some(own));
            }
        }
        classes
    }

    /// The functions whose answers the case observes.
    pub fn functions(&self) -> Vec<&'a str> {
        match self.case {
            Some(case) => case.observed_calls().map(|call| call.function.name).unique().collect(),
            None => {
                let calls = self.cells.iter().flat_map(|cell| cell.outcomes()).flat_map(|outcome| outcome.calls());
                calls.map(|call| &*call.function).unique().collect()
            }
        }
    }
}

fn cell<'a>(subject: &Subject<'a>, case: &Case) -> Cell<'a> {
    if case.has(Tag::Loader) != subject.is_loader() {
        return Cell::NotApplicable;
    }
    let unmarked = match subject.recording.entry(case) {
        Entry::Current(outcomes) => Cell::Recorded { outcomes, is_flaky: false },
        Entry::Outdated(outcomes) => Cell::Outdated(outcomes),
        Entry::Missing if case.has(Tag::Hazard) => Cell::NotRun(WHY_HAZARDS_ARE_NOT_RUN),
        Entry::Missing => Cell::Missing,
    };
    marked(unmarked, subject.recording.marks.of(&case.id))
}

/// A case that is marked `skip` may still have a record, but no run checks that any more.
fn marked<'a>(cell: Cell<'a>, mark: Option<&'a Mark>) -> Cell<'a> {
    match (cell, mark) {
        (_, Some(Mark { skip: Some(reason), .. })) => Cell::NotRun(reason),
        (Cell::Recorded { outcomes, .. }, Some(mark)) => Cell::Recorded { outcomes, is_flaky: mark.flaky },
        _ => cell,
    }
}

fn strays<'a>(catalogue: &Catalogue, subjects: &[Subject<'a>]) -> impl Iterator<Item = Row<'a>> + use<'a> {
    let known: HashSet<_> = catalogue.cases().map(|case| (case.stem(), case.name())).collect();
    let mut strays = BTreeMap::new();
    for (column, Subject { recording, .. }) in subjects.iter().enumerate() {
        for (stem, snapshot) in &recording.snapshots {
            for (name, record) in snapshot.iter().filter(|(name, _)| !known.contains(&(stem, name))) {
                let id = format!("{stem}/{name}");
                let cell =
                    marked(Cell::Recorded { outcomes: &record.outcomes, is_flaky: false }, recording.marks.of(&id));
                strays.entry(id).or_insert_with(|| vec![Cell::Missing; subjects.len()])[column] = cell;
            }
        }
    }
    strays.into_iter().map(|(id, cells)| Row::new(id, None, cells))
}
