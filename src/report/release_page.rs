//! One release against another.

use serde::Serialize;
use strum::IntoEnumIterator;

use super::finding_page::FindingLink;
use crate::analysis::{
    Analysis,
    cell::Summary,
    grid::CaseLink,
    releases::{ChangeGroup, ReleasePair, Shift},
};

/// How a [`Shift`] is shown.
#[derive(Serialize)]
pub struct Section {
    shift: Shift,
    /// Of its column in a table of releases.
    label: &'static str,
    heading: &'static str,
    meaning: &'static str,
}

pub fn sections() -> Vec<Section> {
    let section = |shift| {
        let (label, heading, meaning) = match shift {
            Shift::Regression => (
                "Worse",
                "What got worse",
                "Some answer is worse than before. The case may have broken its rule already, or have none.",
            ),
            Shift::Fix => ("Fixed", "What was fixed", "The case now conforms."),
            Shift::StillWrong => (
                "Better, still wrong",
                "Better, but still wrong",
                "The case does less harm, and still breaks its rule.",
            ),
            Shift::BetterUnscored => (
                "Better, unspecified",
                "Better, where no rule applies",
                "A crash, a hang or an obstacle is gone, and the specification leaves the answer open.",
            ),
            Shift::Other => (
                "Other changes",
                "Other changes",
                "The change cannot be called better or worse, or the better side is marked flaky.",
            ),
            Shift::Came => (
                "Newly runs",
                "What only the later release can run",
                "A feature came or went, so there is nothing to compare.",
            ),
            Shift::Went => (
                "No longer runs",
                "What only the earlier release can run",
                "A feature came or went, so there is nothing to compare.",
            ),
        };
        Section { shift, label, heading, meaning }
    };
    Shift::iter().map(section).collect()
}

#[derive(Serialize)]
pub struct ReleasePage<'a> {
    pair: &'a ReleasePair<'a>,
    groups: Vec<GroupView<'a>>,
}

#[derive(Serialize)]
struct GroupView<'a> {
    shift: Shift,
    /// The finding is the earlier release's.
    is_past: bool,
    finding: Option<FindingLink<'a>>,
    /// Each case, with its result before and after.
    rows: Vec<(&'a CaseLink<'a>, [Summary; 2])>,
}

impl<'a> ReleasePage<'a> {
    pub fn of(analysis: &'a Analysis, pair: &'a ReleasePair) -> Self {
        let grid = &analysis.grid;
        let results = |row: &usize| {
            let row = &grid.rows[*row];
            (&row.link, [pair.before, pair.after].map(|column| row.cells[column].summary()))
        };
        let view = |group: &'a ChangeGroup| GroupView {
            shift: group.shift,
            is_past: group.finding.is_some_and(|(column, _)| column == pair.before),
            finding: group.finding.map(|(column, finding)| FindingLink::to(finding, &grid.subjects[column])),
            rows: group.rows.iter().map(results).collect(),
        };
        Self { pair, groups: pair.groups.iter().map(view).collect() }
    }
}
