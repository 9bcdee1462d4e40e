//! The cases that proved nothing on a device, by what stopped them.

use itertools::Itertools;

use super::{Deviation, vocabulary::Vocabulary};
use crate::{
    cell::in_words,
    grid::Grid,
    judge::{Line, Verdict},
};

pub struct Blockage {
    pub because: String,
    /// If a valid call failed: the row of a case that requires that call, and gets the same answer.
    pub shown_by: Option<usize>,
    pub rows: Vec<usize>,
}

/// Those of valid calls come first.
pub fn find(grid: &Grid, column: usize, deviations: &[Deviation]) -> Vec<Blockage> {
    let valid = deviations.iter().filter(|one| one.harm.is_on_valid_call());
    let required =
        valid.map(|one| ((one.answering_function, one.answer()), (one, Vocabulary::of(one.case)))).into_group_map();
    let blocked = grid.numbered_cases().filter_map(|(row, case)| {
        let outcome = grid.rows[row].cells[column].gravest().filter(|outcome| outcome.verdict == Verdict::Blocked)?;
        outcome.lines.iter().find_map(|line| {
            let (rank, shown_by, because) = match line {
                Line::Blocker { function, answer, .. } => {
                    let own = deviations.binary_search_by_key(&row, |own| own.row).ok();
                    let (crash_site, names) = (own.and_then(|own| deviations[own].crash_site), Vocabulary::of(case));
                    let alike = required.get(&(&**function, Some(answer))).into_iter().flatten();
                    let nearest =
                        alike.min_by_key(|(other, its)| (other.crash_site != crash_site, its.distance(&names)));
                    (0, nearest.map(|(other, _)| other.row), format!("A valid call of {function} gives {answer}"))
                }
                // Almost any call may be out of resources, so this is no violation. But the required answer never came.
                Line::Call(call) if !call.is_allowed() => (
                    1,
                    None,
                    format!("{} gives {} in place of {}", call.function, call.answer, in_words(&call.expected)),
                ),
                Line::Because(reason) => (2, None, format!("The case could not go on: {reason}")),
                _ => return None,
            };
            Some(((rank, line.function(), line.answer(), shown_by, because), row))
        })
    });
    let groups = blocked.into_group_map().into_iter().sorted();
    groups.map(|((.., shown_by, because), rows)| Blockage { because, shown_by, rows }).collect()
}
