//! The mistakes that no implementation's newest release answers as the specification requires.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::{
    Analysis,
    findings::{
        mistake::{CLOSE, Wording, sweep_of},
        offending_line,
    },
    grid::Grid,
    partition::partition,
};
use crate::{
    case::Case,
    judge::{Line, Outcome},
};

/// One mistake, however many functions and values it is made with.
pub struct Unfollowed {
    /// Of the cases that every leading device with a verdict gets wrong, the most widely tried first.
    pub rows: Vec<usize>,
    /// How many implementations reached a verdict on the first.
    pub implementations: usize,
}

#[derive(Serialize)]
pub struct Tally {
    /// How many are recorded.
    implementations: usize,
    /// The mistakes that were tried on all of them, and those that were tried on fewer.
    by_all: usize,
    by_fewer: usize,
}

pub fn tally(grid: &Grid, mistakes: &[Unfollowed]) -> Tally {
    let implementations = grid.implementations().len();
    let by_all = mistakes.iter().filter(|mistake| mistake.implementations == implementations).count();
    Tally { implementations, by_all, by_fewer: mistakes.len() - by_all }
}

struct Failed<'a> {
    row: usize,
    case: &'a Case,
    wording: Wording,
    implementations: usize,
}

impl Failed<'_> {
    /// In doubt they are joined, since the count must not be too high.
    fn is_same_mistake(&self, other: &Self) -> bool {
        let (a, b) = (self.case, other.case);
        let question = |case: &Case| case.principal_call().map(|call| (call.function, call.expect.clone()));
        // Where no rule is listed, the function and the required answer stand for one.
        let is_same_rule = match (&a.covers[..], &b.covers[..]) {
            ([], []) => question(a) == question(b),
            (own, others) => own.iter().any(|id| others.contains(id)),
        };
        is_same_rule || sweep_of(a) == sweep_of(b) || self.wording.shares(&other.wording, CLOSE)
    }
}

/// The most widely tried first. One implementation's failure says nothing about the rule, so it takes two.
pub fn all(analysis: &Analysis) -> Vec<Unfollowed> {
    let failed = (0..analysis.grid.rows.len()).filter_map(|row| failed_by_all(analysis, row)).collect_vec();
    let describe = |members: Vec<usize>| {
        let members =
            members.into_iter().map(|at| &failed[at]).sorted_by_key(|one| Reverse(one.implementations)).collect_vec();
        Unfollowed { implementations: members[0].implementations, rows: members.iter().map(|one| one.row).collect() }
    };
    let mistakes = partition(&failed, Failed::is_same_mistake).into_iter().map(describe);
    mistakes.sorted_by_key(|mistake| Reverse(mistake.implementations)).collect()
}

fn failed_by_all<'a>(analysis: &Analysis<'a>, row: usize) -> Option<Failed<'a>> {
    let grid = &analysis.grid;
    let case = grid.rows[row].case?;
    // After a wrong effect the code was right, and a refused valid call is no answer to a mistake.
    let is_wrong_answer = |outcome: &Outcome| matches!(offending_line(outcome), Some(Line::Call(call)) if call.expected.requires_failure());
    let mut tried = Vec::new();
    for column in grid.lineup.leading.iter().copied().filter(|column| !analysis.findings[*column].is_knock_on(row)) {
        match grid.rows[row].cells[column].gravest().filter(|outcome| outcome.verdict.is_decided()) {
            Some(outcome) if is_wrong_answer(outcome) => tried.push(column),
            Some(_) => return None,
            None => {}
        }
    }
    let implementations = tried.iter().map(|column| &grid.subjects[*column].implementation).unique().count();
    (implementations > 1).then(|| Failed { row, case, wording: Wording::of(&case.about), implementations })
}
