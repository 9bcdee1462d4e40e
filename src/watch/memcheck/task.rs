//! A captured launch, and what its replays have shown.

use std::{
    cmp::Reverse,
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use cl_errata_watch_protocol::capture::{Device, Launch};
use itertools::Itertools;

use super::{
    access::{Access, Fault, LOWEST_POINTER, Target},
    replay::{Extent, Outcome},
};

const MOST_LIGHT_BYTES: usize = 16 << 20;
/// The farthest that a pointer which was found in memory is taken to be followed.
const REACH: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
pub enum Checker {
    #[strum(to_string = "compute-sanitizer")]
    Sanitizer,
    Oclgrind,
    #[strum(to_string = "checks of pixels on the GPU")]
    Pixels,
}

pub struct Task {
    pub launch: Launch,
    /// `None` if the program ended, or an event failed, before the launch was reached.
    pub contents: Option<PathBuf>,
    /// The latest capture of a kernel that was in flight when a queue or the program died.
    pub is_suspect: bool,
    pub accesses: Vec<(Access, Checker)>,
    pub state: State,
    /// The first task of the same kernel of the same program.
    pub family: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum State {
    /// The time ran out first.
    Waiting,
    NeverRan,
    /// Another launch of its kernel has shown an error.
    Needless,
    Failed(String),
    Checked(Extent, Checker),
}

impl State {
    pub fn checker(&self) -> Option<Checker> {
        if let Self::Checked(_, checker) = self { Some(*checker) } else { None }
    }
}

impl Task {
    /// The suspects first, and then each kernel's first launch before any kernel's second.
    pub fn all_in(folder: &Path, suspects: &[String]) -> Vec<Self> {
        let (launches, contents): (Vec<_>, Vec<_>) = Launch::all_in(folder).unzip();
        let mut firsts = HashMap::new();
        let families =
            launches.iter().enumerate().map(|(at, it)| *firsts.entry((&it.kernel, &it.program)).or_insert(at));
        let families = families.collect_vec();
        let reached =
            launches.iter().enumerate().filter(|(at, it)| contents[*at].is_some() && suspects.contains(&it.kernel));
        let latest = reached.rev().unique_by(|(_, launch)| &launch.kernel).map(|(at, _)| at).collect_vec();
        let (mut of_family, mut of_name) = (HashMap::new(), HashMap::new());
        let task = |(at, (launch, contents)): (usize, (Launch, Option<PathBuf>))| {
            let state = if contents.is_some() { State::Waiting } else { State::NeverRan };
            let round: usize = *of_family.entry(families[at]).and_modify(|count| *count += 1).or_default();
            // A library may build one kernel in dozens of variants.
            let variant: usize =
                *of_name.entry((launch.kernel.clone(), round)).and_modify(|count| *count += 1).or_default();
            let is_suspect = latest.contains(&at);
            ((round, variant), Self { launch, contents, is_suspect, accesses: Vec::new(), state, family: families[at] })
        };
        let tasks = launches.into_iter().zip(contents).enumerate().map(task);
        tasks.sorted_by_key(|(rank, task)| (Reverse(task.is_suspect), *rank)).map(|(_, task)| task).collect()
    }

    pub fn has_error(&self) -> bool {
        self.accesses.iter().any(|(access, _)| access.fault.is_error())
    }

    /// It must not run beside another such: it may fault a GPU, or takes much memory.
    pub fn is_heavy(&self) -> bool {
        let bytes: usize = self.launch.memories.iter().map(|memory| memory.operand.bytes).sum();
        self.launch.device != Device::Other || bytes > MOST_LIGHT_BYTES
    }

    pub fn learn(&mut self, checker: Checker, outcome: Result<Outcome>) {
        let Outcome { mut accesses, extent } =
            outcome.unwrap_or_else(|error| Outcome { accesses: Vec::new(), extent: Err(error) });
        if self.follows_stored_pointer(&accesses) {
            let why = "it follows a pointer that is stored in memory, which means nothing in another process";
            return self.state = State::Failed(why.to_owned());
        }
        let has_error = accesses.iter().any(|access| access.fault.is_error());
        if has_error {
            // They follow from the error.
            accesses.retain(|access| access.fault.is_error());
            self.accesses.clear();
        }
        self.accesses.extend(accesses.into_iter().map(|access| (access, checker)));
        self.state = match (extent, &self.state) {
            _ if has_error => State::Checked(Extent::Whole, checker),
            (Ok(extent), State::Checked(earlier, _)) if extent < *earlier => return,
            (Ok(extent), _) => State::Checked(extent, checker),
            (Err(_), State::Checked(..)) => return,
            (Err(error), _) => State::Failed(format!("with {checker}, {error:#}")),
        };
    }

    /// A pointer inside SVM or a struct was valid in the program, and is not in a replay.
    fn follows_stored_pointer(&self, accesses: &[Access]) -> bool {
        let stray = |access: &Access| match access.fault {
            Fault::Outside { target: Target::Address(address @ LOWEST_POINTER..), .. } => Some(address),
            _ => None,
        };
        let Some(address) = accesses.iter().find_map(stray) else { return false };
        let contents = self.contents.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let memories = self.launch.memories.iter().filter_map(|it| contents.get(it.start..it.start + it.operand.bytes));
        let values = self.launch.arguments.iter().filter_map(|argument| argument.value.bytes());
        let mut words = memories.chain(values).flat_map(|bytes| bytes.as_chunks().0).map(|it| u64::from_le_bytes(*it));
        words.any(|word| word.abs_diff(address) < REACH)
    }
}
