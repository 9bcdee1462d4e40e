//! Says which of a program's calls may have gone unchecked.

use cl_errata_watch_protocol::board::{Board, Gap};
use strum::IntoEnumIterator;

use super::program::Ended;
use crate::support::text::counted;

/// A sentence for each reason. Any of them fails `--strict`.
pub fn gaps(board: &Board, ended: &Ended) -> Vec<String> {
    let in_words = |gap| {
        let count = |noun| counted(board.count(gap) as usize, noun);
        match gap {
            Gap::NoSlot => format!(
                "{} of the processes could not be watched, for want of room in the temporary folder or in memory; TMPDIR names the folder",
                board.count(gap)
            ),
            Gap::LostMessage => format!("{} did not reach cl-errata", count("message")),
            Gap::UnhookedLoader => "An OpenCL loader could not be hooked: its pages may not be changed, it was linked \
                                    with -nostartfiles, or a program built with -pg opened it"
                .to_owned(),
            Gap::TooManyFunctions => format!("There was no room to watch {}", count("more function")),
            Gap::Panic => format!("A check failed in {}, which is a bug in cl-errata", count("call")),
        }
    };
    let survivor = |(id, name): &(u32, String)| {
        format!("Process {id} ({name}) outlives the program, and is no longer watched; have the program wait for it")
    };
    let gaps = Gap::iter().filter(|gap| board.count(*gap) > 0).map(in_words);
    let removed = (!board.path().exists())
        .then(|| "The temporary folder was removed, so no program that started later was seen".to_owned());
    gaps.chain(removed).chain(ended.survivors.iter().map(survivor)).collect()
}
