//! What got worse and what was fixed between releases of one implementation.

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::{Analysis, cell::Cell, findings::Finding};
use crate::judge::{Change, Verdict};

/// How a case's result moved. A gate's [`Change`] asks only whether it may pass; a page must also say what is true now.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::EnumIter)]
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
pub struct ReleasePair<'a> {
    pub before: usize,
    pub after: usize,
    /// Of cases, for each [`Shift`] in turn.
    counts: Vec<usize>,
    /// The cases that one of them, or both, did not run or has no current record of.
    incomparable: usize,
    /// By shift, and then the worst first.
    #[serde(skip)]
    pub groups: Vec<ChangeGroup<'a>>,
}

/// Cases that changed for one reason.
pub struct ChangeGroup<'a> {
    pub shift: Shift,
    /// The defect that they showed, or show now, with the column that has it.
    pub finding: Option<(usize, &'a Finding<'a>)>,
    pub rows: Vec<usize>,
}

/// Each release against the next, and the oldest against the newest. The latest come first.
pub fn all<'a>(analysis: &'a Analysis<'a>) -> Vec<ReleasePair<'a>> {
    let subjects = &analysis.grid.subjects;
    let mut pairs = Vec::new();
    for newest in analysis.grid.lineup.leading.iter().chain(&analysis.grid.lineup.unranked) {
        let series = subjects.iter().positions(|subject| subject.newest == *newest).collect_vec();
        pairs.extend(series.iter().rev().tuple_windows().map(|(after, before)| (*before, *after)));
        if let [first, _, .., last] = series[..] {
            pairs.push((first, last));
        }
    }
    pairs.into_iter().map(|(before, after)| ReleasePair::of(analysis, before, after)).collect()
}

impl<'a> ReleasePair<'a> {
    fn of(analysis: &'a Analysis<'a>, before: usize, after: usize) -> Self {
        let rows = analysis.grid.cases().map(|(row, _)| [row.cells[before], row.cells[after]]).enumerate();
        let (comparable, incomparable): (Vec<_>, Vec<_>) = rows
            .filter(|(_, [old, _])| !matches!(old, Cell::NotApplicable))
            .partition(|(_, cells)| cells.iter().all(|cell| !cell.outcomes().is_empty()));
        let placed = comparable.into_iter().filter_map(|(row, [old, new])| {
            let shift = Shift::between(old, new)?;
            let column = if shift.leaves_a_finding_behind() { before } else { after };
            Some(((shift, column, analysis.findings[column].rank_behind(row)), row))
        });
        let groups =
            placed.into_group_map().into_iter().sorted_by_key(|((shift, _, rank), _)| (*shift, rank.is_none(), *rank));
        let group = |((shift, column, rank), rows): ((Shift, usize, Option<usize>), _)| ChangeGroup {
            shift,
            finding: rank.map(|rank| (column, &analysis.findings[column].list[rank])),
            rows,
        };
        let groups = groups.map(group).collect_vec();
        let count = |shift| groups.iter().filter(|group| group.shift == shift).map(|group| group.rows.len()).sum();
        Self { before, after, counts: Shift::iter().map(count).collect(), incomparable: incomparable.len(), groups }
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

    fn leaves_a_finding_behind(self) -> bool {
        matches!(self, Self::Fix | Self::BetterUnscored | Self::Went)
    }
}
