//! What the replays found and what they left out, as text and as JSON.

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    gaps::{Gap, launches},
    interruption,
    message::BadAccess,
    task::{Checker, Task},
};
use crate::{
    support::text::{did_you_mean, printable},
    watch::{
        log::{Level, Log},
        report::{field, level},
    },
};

pub struct Findings {
    accesses: Vec<BadAccess>,
    launches: u64,
    replayed: u64,
    checkers: Vec<Checker>,
    gaps: Vec<Gap>,
    /// Named kernels that were never launched, and cases that could not be written.
    mishaps: Vec<String>,
    /// Launches with no bad access that were in flight at a fault: the kernel, and the command for its case.
    kept_suspects: Vec<(String, String)>,
}

impl Findings {
    /// `keep` is given a failing launch and what is wrong with it.
    pub(super) fn new(
        tasks: &[Task],
        log: &mut Log,
        named: &[String],
        suspects: &[String],
        keep: impl Fn(&Task, &str) -> Option<Result<String>>,
    ) -> Self {
        let (mut accesses, mut mishaps, mut kept_suspects) = (IndexMap::new(), Vec::new(), Vec::new());
        for task in tasks.iter().filter(|task| task.is_suspect || !task.accesses.is_empty()) {
            let (place, earlier) = (log.places.of(&task.launch.frames), accesses.len());
            let by_work_item =
                task.accesses.iter().sorted_by_key(|(it, _)| it.work_item.iter().rev().copied().collect_vec());
            for (access, checker) in by_work_item.filter(|(it, _)| !log.silence.covers(it.fault.kind(), &place)) {
                let found = BadAccess::new(&task.launch, access, *checker, place.clone());
                accesses.entry((&task.launch.kernel, found.source.clone(), access.fault.topic())).or_insert(found);
            }
            let about = match accesses.get_index(earlier) {
                Some((_, first)) => first.says.clone(),
                None if task.is_suspect => format!("{} is launched as it was before a fault", task.launch.kernel),
                None => continue,
            };
            match keep(task, &printable(&about)) {
                Some(Ok(command)) if earlier == accesses.len() => {
                    kept_suspects.push((task.launch.kernel.clone(), command))
                }
                Some(Ok(command)) => {
                    accesses.values_mut().skip(earlier).for_each(|it| it.repro = Some(command.clone()))
                }
                Some(Err(error)) => {
                    mishaps.push(format!("a launch of {} could not be kept: {error:#}", task.launch.kernel))
                }
                None => {}
            }
        }
        let seen = || tasks.iter().map(|task| &task.launch.kernel).chain(log.omitted.keys().map(|(kernel, _)| kernel));
        for name in named.iter().filter(|name| !seen().contains(name)) {
            mishaps.push(format!("no kernel named {name} was launched{}", did_you_mean(name, seen())));
        }
        mishaps.extend(interruption::has_come().then(|| "the replays were interrupted".to_owned()));
        let checked = || tasks.iter().filter_map(|task| task.state.checker());
        Self {
            accesses: accesses.into_values().sorted_by_key(|access| access.level).collect(),
            launches: tasks.len() as u64 + log.omitted.values().sum::<u64>(),
            replayed: checked().count() as u64,
            checkers: checked().unique().collect(),
            gaps: Gap::all(tasks, &log.omitted, !named.is_empty(), suspects),
            mishaps,
            kept_suspects,
        }
    }

    pub fn count(&self, level: Level) -> usize {
        self.accesses.iter().filter(|access| access.level == level).count()
    }

    /// Sentences on what had no check at all.
    pub fn unchecked(&self) -> impl Iterator<Item = String> {
        let grave = self.gaps.iter().filter(|gap| gap.is_grave);
        grave
            .map(|gap| format!("--memcheck did not replay {}: {}", gap.subjects(), gap.why))
            .chain(self.mishaps.clone())
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.accesses.iter().map(BadAccess::text)
    }

    pub fn note(&self) -> String {
        let with = if self.checkers.is_empty() {
            String::new()
        } else {
            format!(", with {}", self.checkers.iter().format(" and "))
        };
        let headline = format!(
            "{}: --memcheck replayed {} of {}{with}",
            level(Level::Note),
            self.replayed,
            launches(self.launches)
        );
        let gaps = self.gaps.iter().filter(|gap| !gap.is_grave).map(|gap| field(&gap.subjects(), &gap.why));
        let kept = self.kept_suspects.iter().map(|(kernel, command)| {
            printable(&format!("  {kernel} was in flight, so its latest capture is kept: {command}"))
        });
        [headline].into_iter().chain(gaps).chain(kept).join("\n")
    }

    /// For `memory_errors`.
    pub fn errors_json(&self) -> impl Iterator<Item = Value> {
        self.accesses.iter().map(|access| json!(access))
    }

    pub fn json(&self) -> Value {
        let gaps = self.gaps.iter().flat_map(|gap| {
            gap.kernels.iter().map(|(kernel, count)| json!({ "kernel": kernel, "launches": count, "why": gap.why }))
        });
        json!({
            "launches": self.launches,
            "replayed": self.replayed,
            "checkers": self.checkers.iter().map(ToString::to_string).collect_vec(),
            "left_out": gaps.collect_vec(),
        })
    }
}
