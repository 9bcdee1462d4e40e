//! The cases that proved nothing on a device, by what stopped them.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Deviation, vocabulary::Vocabulary};
use crate::{
    case::Expected,
    cell::in_words,
    grid::Grid,
    judge::{Answer, Line, Verdict},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle<'a> {
    /// A valid call that the case needs. If another case requires that call and gets the same answer, `shown_by` is
    /// that case's row.
    ValidCall {
        function: &'a str,
        answer: &'a Answer,
        shown_by: Option<usize>,
    },
    /// Almost any call may be out of resources, so this is no violation. But the required answer never came.
    OutOfResources {
        function: &'a str,
        answer: &'a Answer,
        expected: &'a Expected,
    },
    Other(&'a str),
}

pub struct Blockage<'a> {
    pub obstacle: Obstacle<'a>,
    pub rows: Vec<usize>,
}

pub fn find<'a>(grid: &Grid<'a>, column: usize, deviations: &[Deviation<'a>]) -> Vec<Blockage<'a>> {
    let valid = deviations.iter().filter(|one| one.harm.is_on_valid_call());
    let required =
        valid.map(|one| ((one.answering_function, one.answer()), (one, Vocabulary::of(one.case)))).into_group_map();
    let mut blocked: BTreeMap<Obstacle, Vec<usize>> = BTreeMap::new();
    for (at, row) in grid.rows.iter().enumerate() {
        let outcome = row.cells[column].gravest().filter(|outcome| outcome.verdict == Verdict::Blocked);
        let Some((case, outcome)) = row.case.zip(outcome) else { continue };
        let obstacle = |line: &'a Line| match line {
            Line::Blocker { function, answer, .. } => {
                let own = deviations.binary_search_by_key(&at, |own| own.row).ok();
                let (crash_site, names) = (own.and_then(|own| deviations[own].crash_site), Vocabulary::of(case));
                let alike = required.get(&(&**function, Some(answer))).into_iter().flatten();
                let nearest = alike.min_by_key(|(other, its)| (other.crash_site != crash_site, its.distance(&names)));
                let shown_by = nearest.map(|(other, _)| other.row);
                Some(Obstacle::ValidCall { function, answer, shown_by })
            }
            Line::Call(call) if !call.is_allowed() => Some(Obstacle::OutOfResources {
                function: &call.function,
                answer: &call.answer,
                expected: &call.expected,
            }),
            Line::Because(reason) => Some(Obstacle::Other(reason)),
            _ => None,
        };
        if let Some(obstacle) = outcome.lines.iter().find_map(obstacle) {
            blocked.entry(obstacle).or_default().push(at);
        }
    }
    blocked.into_iter().map(|(obstacle, rows)| Blockage { obstacle, rows }).collect_vec()
}

impl Blockage<'_> {
    /// The row of the case that requires the call which failed here.
    pub fn shown_by(&self) -> Option<usize> {
        if let Obstacle::ValidCall { shown_by, .. } = self.obstacle { shown_by } else { None }
    }

    pub fn describe(&self) -> String {
        match self.obstacle {
            Obstacle::ValidCall { function, answer, .. } => format!("A valid call of {function} gives {answer}"),
            Obstacle::OutOfResources { function, answer, expected } => {
                format!("{function} gives {answer} in place of {}", in_words(expected))
            }
            Obstacle::Other(reason) => format!("The case could not go on: {reason}"),
        }
    }
}
