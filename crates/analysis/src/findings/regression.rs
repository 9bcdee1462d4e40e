//! Whether an earlier release was free of a defect.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::{grid::Grid, judge::Verdict};

/// Both are the names of recorded releases, which may have others between them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Regression<'a> {
    pub since: &'a str,
    pub last_good: &'a str,
}

impl<'a> Regression<'a> {
    /// The good release must pass the leading case and fail no other. Passing a race may be luck, so that counts for nothing.
    pub fn of(finding: &Finding, grid: &'a Grid, column: usize) -> Option<Self> {
        let cell = |row: usize, column: usize| grid.rows[row].cells[column];
        let fails =
            |row, column| cell(row, column).gravest().is_some_and(|it| it.verdict.is_violation() || it.has_death());
        let (lead, mut since) = (finding.lead().row, column);
        let earlier =
            (0..column).rev().filter(|earlier| grid.subjects[*earlier].newest == grid.subjects[column].newest);
        for earlier in earlier.filter(|_| !finding.lead().varies && !cell(lead, column).is_flaky()) {
            let passes = matches!(cell(lead, earlier).outcomes(), [only] if only.verdict == Verdict::Conforms);
            if passes && !cell(lead, earlier).is_flaky() && !finding.own().iter().any(|one| fails(one.row, earlier)) {
                return Some(Self { since: &grid.subjects[since].name, last_good: &grid.subjects[earlier].name });
            }
            since = Some(earlier).filter(|_| fails(lead, earlier))?;
        }
        None
    }

    pub fn in_words(&self) -> String {
        format!("a regression: {} has it, and {} does not", self.since, self.last_good)
    }
}
