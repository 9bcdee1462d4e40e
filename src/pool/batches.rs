//! Groups the jobs for warm workers, so that few of them build each shared program.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::case::Case;

/// A batch is no larger than lets each lane have this many turns, so that the lanes end together.
const LEAST_TURNS: usize = 4;
const SMALLEST_SPLIT: usize = 16;

/// Each case comes with its job's number. Cases go with the rarest program that they share, or else with their file.
/// Those with programs come first, as they take longer.
pub fn batches(cases: &[(usize, &Case)], lanes: usize) -> Vec<Vec<usize>> {
    let users = cases.iter().flat_map(|(_, case)| case.script.shared_builds()).counts();
    let placed = cases.iter().map(|(number, case)| {
        let program = case.script.shared_builds().min_by_key(|program| users[program]);
        ((Reverse(program), program.is_none().then(|| case.stem())), *number)
    });
    let placed = placed.sorted().collect_vec();
    let largest = (cases.len() / LEAST_TURNS / lanes).max(SMALLEST_SPLIT);
    let batches = placed.chunk_by(|a, b| a.0 == b.0).flat_map(|group| group.chunks(largest));
    batches.map(|batch| batch.iter().map(|(_, number)| *number).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{case::Catalogue, support::project::Project};

    #[test]
    fn cases_of_different_files_go_together_for_a_program() {
        let catalogue = Catalogue::load(&Project::checkout().unwrap(), None).unwrap();
        let ids =
            ["buffer-read/past-end", "kernel-create/null-name", "image-fill/null-colour", "launch-task/null-kernel"];
        let cases = ids.map(|id| catalogue.cases().find(|case| case.id == id).unwrap());
        assert_eq!(batches(&cases.into_iter().enumerate().collect_vec(), 2), [vec![1, 3], vec![0], vec![2]]);
    }
}
