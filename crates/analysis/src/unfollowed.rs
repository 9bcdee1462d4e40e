//! The mistakes that no implementation's newest release answers as the specification requires.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::{Analysis, findings::offending_line, partition::Partition};
use crate::{
    case::{Case, Expected},
    judge::{Line, Outcome},
    spec::{Function, rules::RuleId},
};

/// One mistake, however many functions and values it is made with.
#[derive(Serialize)]
pub struct Unfollowed {
    /// Of the cases that every leading device with a verdict gets wrong, the most widely tried first.
    pub rows: Vec<usize>,
    /// How many implementations reached a verdict on the first.
    pub implementations: usize,
}

/// Cases that share any of these are one mistake. In doubt they are joined, since the count must not be too high.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Rule(RuleId),
    SweepOrSituation(&'a str),
    /// Where no rule is listed, the function and the required answers stand for one.
    Question(Function, Vec<&'a Expected>),
}

fn keys(case: &Case) -> Vec<Key<'_>> {
    let asked = case.principal_call().filter(|_| case.covers.is_empty());
    let question =
        asked.map(|call| Key::Question(call.function, call.expect.iter().flat_map(|it| it.alternatives()).collect()));
    let names = [case.sweep(), case.situation_or_sweep()].map(Key::SweepOrSituation);
    case.covers.iter().copied().map(Key::Rule).chain(question).chain(names).collect()
}

/// The most widely tried first.
pub fn all(analysis: &Analysis) -> Vec<Unfollowed> {
    let cases = analysis.grid.numbered_cases().map(|(row, case)| (row, case, failing(analysis, row)));
    // One implementation's failure says nothing about the rule, so it takes two.
    let failed = cases.filter(|(.., implementations)| *implementations > 1).collect_vec();
    let describe = |mut members: Vec<usize>| {
        members.sort_by_key(|at| Reverse(failed[*at].2));
        Unfollowed { implementations: failed[members[0]].2, rows: members.iter().map(|at| failed[*at].0).collect() }
    };
    let mistakes = Partition::new(failed.len()).join(|at| keys(failed[at].1), |_, _| true).groups();
    mistakes.into_iter().map(describe).sorted_by_key(|mistake| Reverse(mistake.implementations)).collect()
}

/// How many implementations answer the case wrongly, or 0 if one does not.
fn failing(analysis: &Analysis, row: usize) -> usize {
    let grid = &analysis.grid;
    // After a wrong effect the code was right, and a refused valid call is no answer to a mistake.
    let is_wrong_answer = |outcome: &Outcome| matches!(offending_line(outcome), Some(Line::Call(call)) if call.expected.requires_failure());
    let mut tried = Vec::new();
    for column in grid.lineup.leading.iter().copied().filter(|column| !analysis.findings[*column].is_knock_on(row)) {
        match grid.rows[row].cells[column].gravest().filter(|outcome| outcome.verdict.is_decided()) {
            Some(outcome) if is_wrong_answer(outcome) => tried.push(column),
            Some(_) => return 0,
            None => {}
        }
    }
    tried.iter().map(|column| &grid.subjects[*column].implementation).unique().count()
}
