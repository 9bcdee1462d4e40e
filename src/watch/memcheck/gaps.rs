//! What was not replayed, or only in part, and why.

use std::collections::HashSet;

use cl_errata_watch_protocol::capture::{Launch, MOST_BYTES_OF_A_LAUNCH, Omission};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    checkers::GET_OCLGRIND,
    replay::Extent,
    task::{State, Task},
};
use crate::{analysis::evidence::grouped, spec::Code, support::text::counted};

/// The JSON has them all.
const KERNELS_SHOWN: usize = 6;

/// Launches that were not replayed, or only in part, for one reason.
pub struct Gap {
    pub why: String,
    /// With their counts of launches.
    pub kernels: IndexMap<String, u64>,
    /// The kernels had no check at all.
    pub is_grave: bool,
}

pub fn launches(count: u64) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

impl Gap {
    /// `omitted` counts the launches that were not captured, by kernel and reason.
    pub fn all(
        tasks: &[Task],
        omitted: &IndexMap<(String, Omission), u64>,
        are_named: bool,
        suspects: &[String],
    ) -> Vec<Self> {
        let kernels = |which: fn(&Task) -> bool| -> HashSet<_> {
            tasks.iter().filter(|task| which(task)).map(|task| &task.launch.kernel).collect()
        };
        let (bad, replayed) = (kernels(Task::has_error), kernels(|task| task.state.checker().is_some()));
        let not_captured = omitted.iter().filter_map(|((kernel, why), count)| {
            // The launches that were captured answer for the surplus.
            let is_surplus = *why == Omission::Surplus;
            let (words, is_grave) =
                (omission(why, are_named, suspects.contains(kernel))?, !is_surplus && !replayed.contains(kernel));
            (!is_surplus || !bad.contains(kernel)).then_some(((words, is_grave), (kernel, *count)))
        });
        let cut_short = tasks.iter().filter_map(|Task { launch: Launch { kernel, .. }, state, .. }| {
            Some(((shortfall(state)?, !replayed.contains(kernel)), (kernel, 1)))
        });
        let alike = grouped(cut_short.chain(not_captured)).into_iter();
        alike.map(|((why, is_grave), counts)| Self::new(why, is_grave, counts)).collect()
    }

    fn new(why: String, is_grave: bool, counts: Vec<(&String, u64)>) -> Self {
        let mut kernels = IndexMap::new();
        counts.into_iter().for_each(|(kernel, count)| *kernels.entry(kernel.clone()).or_default() += count);
        let only = kernels.keys().exactly_one().map_or("NAME", String::as_str);
        Self { why: why.replace("--kernel NAME", &format!("--kernel {only}")), kernels, is_grave }
    }

    /// `3 launches of scale, add`
    pub fn subjects(&self) -> String {
        let rest = self.kernels.len().checked_sub(KERNELS_SHOWN).filter(|rest| *rest > 0);
        let rest = rest.map(|rest| format!(" and {}", counted(rest, "more kernel"))).unwrap_or_default();
        format!(
            "{} of {}{rest}",
            launches(self.kernels.values().sum()),
            self.kernels.keys().take(KERNELS_SHOWN).format(", ")
        )
    }
}

pub const NO_SOURCE: &str =
    "the program was made from a binary or from IL. If that is a cache's, empty it or switch it off";

/// `None` if the user asked for it.
fn omission(why: &Omission, are_named: bool, is_suspect: bool) -> Option<String> {
    Some(match why {
        Omission::NotNamed => return None,
        Omission::Surplus if are_named => "not captured, as only the first launch and the latest are kept".to_owned(),
        Omission::Surplus if is_suspect => {
            "not captured, and one of them may be the launch that faulted; --kernel NAME captures them all".to_owned()
        }
        Omission::Surplus => "not captured, as only a few of each size are; --kernel NAME captures them all".to_owned(),
        Omission::NoSource => format!("there is no source, as {NO_SOURCE}"),
        Omission::Argument(name) => {
            format!("the argument {name} cannot be copied, like a pipe, a mipmap or a pointer to the host's heap")
        }
        Omission::UnknownObject => "the kernel or its queue was made by a call that was not seen".to_owned(),
        Omission::BreaksRule => "the call breaks a rule".to_owned(),
        Omission::InCommandBuffer => "a command buffer's launches cannot be captured".to_owned(),
        Omission::TooLarge => format!("a launch may have at most {} MiB of memory", MOST_BYTES_OF_A_LAUNCH >> 20),
        Omission::NoRoom => "the room for captures was used up; --kernel NAME leaves it to one kernel".to_owned(),
        Omission::NoFile(error) => format!("the capture could not be written ({error}); TMPDIR sets its folder"),
        Omission::Unreadable(code) => format!("the driver gave {} for a read of the arguments", Code(*code)),
    })
}

/// `None` if nothing was left out.
fn shortfall(state: &State) -> Option<String> {
    const MORE: &str = "--kernel NAME or --memcheck-time gives more";
    Some(match state {
        State::Needless | State::Checked(Extent::Whole, _) => return None,
        State::Waiting => format!("the time ran out; {MORE}"),
        State::NeverRan => "the program ended, or a command failed, before the launch was reached".to_owned(),
        State::Failed(why) => why.clone(),
        State::Checked(Extent::UntilOutOfTime, _) => format!("checked only until the time ran out; {MORE}"),
        State::Checked(Extent::FirstAndLastGroup, _) => {
            format!("only the first and the last work-group were checked to their end; {MORE}")
        }
        State::Checked(Extent::Images, _) => {
            format!("only pixels were checked, as CUDA cannot take OpenCL's images; for the rest, {GET_OCLGRIND}")
        }
    })
}
