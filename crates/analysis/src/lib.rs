//! What follows from the cases and the recordings, with no driver present.
//!
//! All counting, grouping and ranking happens here. The site, the Markdown, the JSON and the commands only show it.

pub mod cell;
pub mod codes;
pub mod comparison;
pub mod coverage;
pub mod errata;
pub mod errata_sheet;
pub mod evidence;
pub mod extensions;
pub mod faults;
pub mod findings;
pub mod grid;
pub mod look_up;
pub mod paraphrase;
mod partition;
pub mod pitfalls;
pub mod profile;
pub mod reactions;
pub mod releases;
pub mod rule_link;
pub mod score;
pub mod subject;
pub mod targets;
#[cfg(test)]
mod tests;
pub mod unfollowed;

use cl_errata_case::{case, device, judge, recording};
use cl_errata_spec as spec;
use cl_errata_support as support;

use self::{findings::Findings, grid::Grid, score::Standings};
use crate::{case::Catalogue, recording::Recording};

pub struct Analysis<'a> {
    pub grid: Grid<'a>,
    /// One for each of the grid's subjects.
    pub findings: Vec<Findings<'a>>,
    pub standings: Standings<'a>,
}

impl<'a> Analysis<'a> {
    pub fn new(catalogue: &'a Catalogue, recordings: &'a [Recording]) -> Self {
        let grid = Grid::new(catalogue, recordings);
        let findings = grid.for_each_column(|column| Findings::of(&grid, column));
        Self { standings: Standings::measure(&grid, &findings), grid, findings }
    }
}
