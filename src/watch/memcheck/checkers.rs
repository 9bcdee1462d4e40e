//! Which launch is replayed under which checker, in what order, and for how long.

use std::{
    collections::HashSet,
    sync::Mutex,
    time::{Duration, Instant},
};

use cl_errata_watch_protocol::capture::Device;
use itertools::Itertools;

use super::{
    gaps::launches,
    images, interruption,
    nvidia::Nvidia,
    oclgrind::{Oclgrind, Pass},
    replay::{Extent, Replay},
    task::{Checker, State, Task},
};
use crate::{
    support::{
        project::Project,
        text::counted,
        threads::{in_parallel, locked},
    },
    terminal,
};

pub const GET_OCLGRIND: &str = "install Oclgrind (apt install oclgrind, or https://github.com/jrprice/Oclgrind)";
const GET_SANITIZER: &str = "install compute-sanitizer, which comes with the CUDA toolkit";
/// One replay may take this part of all the time, unless its kernel was named.
const SHARE: u32 = 6;
const LEAST_SHARE: Duration = Duration::from_secs(10);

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
            let launches = launches(count as u64);
            terminal::tell(format!(
                "cl-errata: replaying {launches}, for at most {}",
                counted(time.as_secs() as usize, "second")
            ));
        }
        let (bad_families, turn) = (Mutex::new(HashSet::new()), Mutex::new(()));
        let tasks = tasks.iter_mut().map(Mutex::new).collect_vec();
        // Every launch gets a first look before any gets a long one.
        for pass in [Pass::Close, Pass::Wide] {
            in_parallel(&tasks, |task| {
                let task = &mut **locked(task);
                let _turn = (pass == Pass::Wide || task.is_heavy()).then(|| locked(&turn));
                let share = if are_named && pass == Pass::Wide { time } else { LEAST_SHARE.max(time / SHARE) };
                if !locked(&bad_families).contains(&task.family) && Instant::now() < end && !interruption::has_come() {
                    self.replay(project, task, pass, end.min(Instant::now() + share));
                    locked(&bad_families).extend(task.has_error().then_some(task.family));
                }
            });
        }
        for mut task in tasks.iter().map(locked) {
            if task.state == State::Waiting && locked(&bad_families).contains(&task.family) {
                task.state = State::Needless;
            }
        }
    }

    fn replay(&self, project: &Project, task: &mut Task, pass: Pass, deadline: Instant) {
        for checker in self.for_task(task, pass) {
            let Some(contents) = &task.contents else { return };
            let replay = Replay { project, launch: &task.launch, contents, deadline };
            let outcome = match (checker, &self.nvidia, &self.oclgrind) {
                (Checker::Sanitizer, Some(nvidia), _) => nvidia.replay(&replay),
                (Checker::Pixels, Some(nvidia), _) => nvidia.replay_images(&replay),
                (Checker::Oclgrind, _, Some(oclgrind)) => oclgrind.replay(&replay, pass),
                _ => continue,
            };
            task.learn(checker, outcome);
            if task.state.checker().is_some() {
                return;
            }
        }
        if task.state == State::Waiting {
            task.state = State::Failed(format!("there is no checker: {}", advice(task.launch.device != Device::Other)));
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
