//! Which launch is replayed under which checker, in what order, and for how long.

use std::{
    cmp::Reverse,
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::Result;
use cl_errata_watch_protocol::capture::{Device, Launch};
use itertools::Itertools;

use super::{
    access::{Access, Fault, Target},
    images,
    nvidia::Nvidia,
    oclgrind::{Oclgrind, Pass},
    replay::{Extent, Outcome, Replay},
};
use crate::{
    support::{project::Project, text::counted},
    terminal,
};

pub const GET_OCLGRIND: &str = "install Oclgrind (apt install oclgrind, or https://github.com/jrprice/Oclgrind)";
const GET_SANITIZER: &str = "install compute-sanitizer, which comes with the CUDA toolkit";
/// One replay may take this part of all the time, unless its kernel was named.
const SHARE: u32 = 6;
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
    family: usize,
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
        let mut ranks = HashMap::<_, usize>::new();
        let task = |(at, (launch, contents)): (usize, (Launch, Option<PathBuf>))| {
            let state = if contents.is_some() { State::Waiting } else { State::NeverRan };
            let rank = *ranks.entry(families[at]).and_modify(|rank| *rank += 1).or_default();
            let is_suspect = latest.contains(&at);
            (rank, Self { launch, contents, is_suspect, accesses: Vec::new(), state, family: families[at] })
        };
        let tasks = launches.into_iter().zip(contents).enumerate().map(task);
        tasks.sorted_by_key(|(rank, task)| (Reverse(task.is_suspect), *rank)).map(|(_, task)| task).collect()
    }

    pub fn has_error(&self) -> bool {
        self.accesses.iter().any(|(access, _)| access.fault.is_error())
    }

    fn learn(&mut self, checker: Checker, outcome: Result<Outcome>) {
        let Outcome { mut accesses, extent } =
            outcome.unwrap_or_else(|error| Outcome { accesses: Vec::new(), extent: Err(error) });
        if accesses.iter().any(|access| self.follows_stored_pointer(access)) {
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
    fn follows_stored_pointer(&self, access: &Access) -> bool {
        let address = match access.fault {
            Fault::Outside { target: Target::Address(address @ REACH..), .. } => address,
            _ => return false,
        };
        let contents = self.contents.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let memories = self.launch.memories.iter().filter_map(|it| contents.get(it.start..it.start + it.operand.bytes));
        let values = self.launch.arguments.iter().filter_map(|argument| argument.value.bytes());
        let mut words = memories.chain(values).flat_map(|bytes| bytes.as_chunks().0).map(|it| u64::from_le_bytes(*it));
        words.any(|word| word >> 32 != 0 && word.abs_diff(address) < REACH)
    }
}

pub struct Checkers {
    nvidia: Option<Nvidia>,
    oclgrind: Option<Oclgrind>,
}

impl Checkers {
    pub fn find() -> Self {
        Self { nvidia: Nvidia::find(), oclgrind: Oclgrind::find() }
    }

    /// What to install, if no launch at all could be checked.
    pub fn lack(&self) -> Option<String> {
        let has_one = self.oclgrind.is_some() || self.nvidia.as_ref().is_some_and(Nvidia::has_sanitizer);
        (!has_one).then(|| format!("--memcheck has no checker: {}", advice(self.nvidia.is_some())))
    }

    pub fn replay_all(&self, project: &Project, tasks: &mut [Task], time: Duration, are_named: bool) {
        let (end, count) = (Instant::now() + time, tasks.iter().filter(|task| task.contents.is_some()).count());
        if count > 0 && self.lack().is_none() {
            let launches = super::findings::launches(count as u64);
            terminal::tell(format!(
                "cl-errata: replaying {launches}, for at most {}",
                counted(time.as_secs() as usize, "second")
            ));
        }
        // Every launch gets a first look before any gets a long one.
        for (pass, at) in [Pass::Close, Pass::Wide].into_iter().cartesian_product(0..tasks.len()) {
            let is_known_bad = tasks.iter().any(|other| other.family == tasks[at].family && other.has_error());
            let (task, now) = (&mut tasks[at], Instant::now());
            if is_known_bad && task.state == State::Waiting {
                task.state = State::Needless;
            }
            if is_known_bad || now > end {
                continue;
            }
            let share = if are_named && pass == Pass::Wide { time } else { time / SHARE };
            for checker in self.for_task(task, pass) {
                let Some(contents) = &task.contents else { break };
                let replay = Replay { project, launch: &task.launch, contents, deadline: end.min(now + share) };
                let outcome = match (checker, &self.nvidia, &self.oclgrind) {
                    (Checker::Sanitizer, Some(nvidia), _) => nvidia.replay(&replay),
                    (Checker::Pixels, Some(nvidia), _) => nvidia.replay_images(&replay),
                    (Checker::Oclgrind, _, Some(oclgrind)) => oclgrind.replay(&replay, pass),
                    _ => continue,
                };
                task.learn(checker, outcome);
                if matches!(task.state, State::Checked(..)) {
                    break;
                }
            }
            if task.state == State::Waiting {
                task.state =
                    State::Failed(format!("there is no checker: {}", advice(task.launch.device != Device::Other)));
            }
        }
    }

    /// Those to try, in order.
    fn for_task(&self, task: &Task, pass: Pass) -> Vec<Checker> {
        let nvidia = self.nvidia.as_ref().filter(|_| task.launch.device != Device::Other);
        let has_sanitizer = nvidia.is_some_and(Nvidia::has_sanitizer);
        match (pass, &task.state) {
            (_, State::Checked(Extent::Whole | Extent::Images, _)) => Vec::new(),
            (Pass::Close, _) if images::are_used_by(&task.launch) && nvidia.is_some() => {
                vec![Checker::Oclgrind, Checker::Pixels]
            }
            (Pass::Close, _) if has_sanitizer => vec![Checker::Sanitizer, Checker::Oclgrind],
            (Pass::Wide, State::Checked(_, Checker::Sanitizer)) => vec![Checker::Sanitizer],
            _ => vec![Checker::Oclgrind],
        }
    }
}

fn advice(is_nvidia: bool) -> String {
    if is_nvidia { format!("{GET_SANITIZER}, or {GET_OCLGRIND}") } else { GET_OCLGRIND.to_owned() }
}
