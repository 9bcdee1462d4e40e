//! The figures and summaries of one device or loader.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{
    Analysis,
    case::Tag,
    cell::{Cell, Status},
    codes::{Codes, Unregistered},
    extensions::{self, Distinct, ExtensionSummary},
    faults::{self, FaultSummary, Kind},
    findings::{Deviation, Harm},
    grid::Grid,
    score::Score,
};

#[derive(Serialize)]
pub struct Profile<'a> {
    /// On error handling. `None` unless the subject is ranked, as is `guarantees`.
    pub score: Option<Score>,
    pub guarantees: Option<Score>,
    /// How many of the catalogue's cases have each status.
    pub statuses: BTreeMap<Status, usize>,
    /// How many are not recorded, or recorded for an older definition.
    unrecorded: usize,
    not_run: Vec<(&'a str, usize)>,
    /// The findings that are violations, and how many of those are on valid calls.
    findings: usize,
    valid_call_findings: usize,
    /// The findings in which a call crashes or hangs, scored or not, and how many of those are on valid calls. A faulting
    /// kernel is the program's doing, so it is left out.
    deaths: usize,
    valid_call_deaths: usize,
    unregistered: Vec<Unregistered<'a>>,
    faults: FaultSummary<'a>,
    extensions: ExtensionSummary,
    /// The rows of the cases that it has recorded and the catalogue lacks.
    strays: Vec<usize>,
}

impl<'a> Profile<'a> {
    pub fn of(analysis: &'a Analysis, column: usize, kinds: &'a [Kind], codes: &Codes<'a>) -> Self {
        let Analysis { grid, standings, findings } = analysis;
        let cells = grid.cases().map(|(row, _)| row.cells[column]).filter(|cell| !matches!(cell, Cell::NotApplicable));
        let strays =
            grid.rows.iter().positions(|row| row.case.is_none() && !matches!(row.cells[column], Cell::Missing));
        let dies = |one: &Deviation| one.outcome.has_death() && !one.case.has(Tag::Fault);
        let deaths = findings[column].list.iter().filter(|finding| finding.deviations.iter().any(dies));
        Self {
            valid_call_deaths: deaths.clone().filter(|finding| finding.harm == Harm::DeathOnValidCall).count(),
            deaths: deaths.count(),
            score: standings.score(column),
            guarantees: standings.guarantee_score(column),
            statuses: cells.counts_by(Cell::status).into_iter().collect(),
            unrecorded: grid.unrecorded(column),
            not_run: grid.not_run(column),
            findings: findings[column].violations().count(),
            valid_call_findings: findings[column].list.iter().filter(|finding| finding.harm.is_on_valid_call()).count(),
            unregistered: codes.unregistered(column),
            faults: faults::summarise(grid, kinds, column),
            extensions: extensions::summarise(grid, column),
            strays: strays.collect(),
        }
    }
}

/// For each implementation that has an answer: whether its newest releases tell unsupported from malformed.
pub fn telling(grid: &Grid, profiles: &[Profile]) -> Vec<Distinct> {
    let of = |columns: Vec<usize>| Distinct::of_all(columns.iter().filter_map(|it| profiles[*it].extensions.distinct));
    grid.implementations().into_iter().filter_map(of).collect()
}
