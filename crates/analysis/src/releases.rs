//! What got worse and what was fixed between releases of one implementation.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;

use super::{Analysis, cell::Cell, comparison::brief};
use crate::{
    judge::{Change, Verdict},
    support::threads::in_parallel,
};

/// How a case's result moved. A gate's [`Change`] asks only whether it may pass; a page must also say what is true now.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shift {
    Regression,
    Fix,
    StillWrong,
    BetterUnscored,
    Other,
    Came,
    Went,
}

/// Two recordings, by their columns.
#[derive(Serialize)]
pub struct ReleasePair {
    pub before: usize,
    pub after: usize,
    /// Of cases.
    counts: HashMap<Shift, usize>,
    /// The cases that one of them, or both, did not run or has no current record of.
    incomparable: usize,
    /// By shift, and then the worst first.
    groups: Vec<ChangeGroup>,
}

/// Cases that changed for one reason.
#[derive(Serialize)]
struct ChangeGroup {
    shift: Shift,
    /// The defect that they showed, or show now: the column that has it, and its place among that one's findings.
    column: usize,
    finding: Option<usize>,
    /// Each with the line that changed, before and after.
    rows: Vec<(usize, [String; 2])>,
}

/// Each release against the next, and the oldest against the newest. The latest come first.
pub fn all(analysis: &Analysis) -> Vec<ReleasePair> {
    let subjects = &analysis.grid.subjects;
    let mut pairs = Vec::new();
    for newest in analysis.grid.lineup.leading.iter().chain(&analysis.grid.lineup.unranked) {
        let series = subjects.iter().positions(|subject| subject.newest == *newest).collect_vec();
        pairs.extend(series.iter().rev().tuple_windows().map(|(after, before)| (*before, *after)));
        if let [first, _, .., last] = series[..] {
            pairs.push((first, last));
        }
    }
    in_parallel(&pairs, |(before, after)| ReleasePair::of(analysis, *before, *after))
}

impl ReleasePair {
    fn of(analysis: &Analysis, before: usize, after: usize) -> Self {
        let rows = analysis.grid.cases().map(|(row, _)| [row.cells[before], row.cells[after]]).enumerate();
        let (comparable, incomparable): (Vec<_>, Vec<_>) = rows
            .filter(|(_, [old, _])| !matches!(old, Cell::NotApplicable))
            .partition(|(_, cells)| cells.iter().all(|cell| !cell.outcomes().is_empty()));
        let shifts = comparable.iter().filter_map(|(row, [old, new])| Some((Shift::between(*old, *new)?, *row)));
        let shifts = shifts.collect_vec();
        let placed = shifts.iter().map(|&(shift, row)| {
            let column = if matches!(shift, Shift::Fix | Shift::BetterUnscored | Shift::Went) { before } else { after };
            let [old, new] = [before, after].map(|column| analysis.grid.rows[row].cells[column].outcomes());
            ((shift, column, analysis.findings[column].rank_behind(row)), (row, [brief(old, new), brief(new, old)]))
        });
        let groups = placed.into_group_map().into_iter();
        let groups = groups.map(|((shift, column, finding), rows)| ChangeGroup { shift, column, finding, rows });
        let groups = groups.sorted_by_key(|group| (group.shift, group.finding.is_none(), group.finding)).collect();
        Self {
            before,
            after,
            counts: shifts.iter().counts_by(|(shift, _)| *shift),
            incomparable: incomparable.len(),
            groups,
        }
    }
}

impl Shift {
    fn between(old: Cell, new: Cell) -> Option<Self> {
        let is_always = |cell: Cell, verdict| cell.outcomes().iter().all(|outcome| outcome.verdict == verdict);
        match [old, new].map(|cell| is_always(cell, Verdict::Skipped)) {
            [true, true] => return None,
            [true, false] => return Some(Self::Came),
            [false, true] => return Some(Self::Went),
            [false, false] => {}
        }
        // The better side of a change may have been luck if it is marked flaky.
        Some(match Change::between(old.outcomes(), new.outcomes())? {
            Change::Regression if !old.is_flaky() => Self::Regression,
            Change::Fix if new.outcomes().iter().any(|outcome| outcome.verdict.is_violation()) => Self::StillWrong,
            Change::Fix if !new.is_flaky() && is_always(new, Verdict::Conforms) => Self::Fix,
            Change::Fix if !new.is_flaky() && is_always(new, Verdict::Observed) => Self::BetterUnscored,
            _ => Self::Other,
        })
    }
}
