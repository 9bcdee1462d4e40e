//! What the replays found and what they left out, as text and as JSON.

use std::path::Path;

use anyhow::Result;
use cl_errata_watch_protocol::capture::{Launch, MOST_BYTES_OF_A_LAUNCH, Omission};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    access::{Access, Fault},
    replay::{self, Extent},
    schedule::{Checker, GET_OCLGRIND, State, Task},
};
use crate::{
    analysis::evidence::grouped,
    spec::Code,
    support::{
        files::show_path,
        text::{counted, did_you_mean, printable},
    },
    watch::{
        log::{Level, Log},
        place::Place,
        report::{field, level},
    },
};

/// The JSON has them all.
const KERNELS_SHOWN: usize = 6;
const LONGEST_LINE_SHOWN: usize = 160;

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

/// One mistake, on one line of a kernel.
#[derive(Serialize)]
struct BadAccess {
    kind: &'static str,
    #[serde(serialize_with = "level_word")]
    level: Level,
    place: Place,
    says: String,
    kernel: String,
    source: Option<SourceLine>,
    work_item: Vec<usize>,
    global_size: Vec<usize>,
    global_offset: Vec<usize>,
    /// Among its kernel's, from 1.
    launch: usize,
    checker: String,
    /// The command that makes a C program of its case.
    repro: Option<String>,
    #[serde(skip)]
    doubt: Option<&'static str>,
    #[serde(skip)]
    is_from_binary: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct SourceLine {
    /// `None` for the text that the program passed.
    file: Option<String>,
    line: usize,
    text: String,
}

/// Launches that were not replayed, or only in part, for one reason.
struct Gap {
    why: String,
    /// With their counts of launches.
    kernels: IndexMap<String, u64>,
    /// One of the kernels had no check at all.
    is_grave: bool,
}

fn level_word<S: serde::Serializer>(level: &Level, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(if *level == Level::Error { "error" } else { "warning" })
}

pub fn launches(count: u64) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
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
                accesses.entry((found.kernel.clone(), found.source.clone(), access.fault.topic())).or_insert(found);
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
        let omitted = log.omitted.iter().map(|((kernel, why), count)| (kernel, why, *count)).collect_vec();
        let seen = || tasks.iter().map(|task| &task.launch.kernel).chain(omitted.iter().map(|(kernel, ..)| *kernel));
        for name in named.iter().filter(|name| !seen().contains(name)) {
            mishaps.push(format!("no kernel named {name} was launched{}", did_you_mean(name, seen())));
        }
        let checked = || tasks.iter().filter_map(|task| Some((&task.launch.kernel, task.state.checker()?)));
        let is_bad = |kernel: &String| tasks.iter().any(|task| task.launch.kernel == *kernel && task.has_error());
        let left_out = omitted.iter().filter(|(kernel, why, _)| **why != Omission::Surplus || !is_bad(kernel));
        let left_out = left_out.filter_map(|(kernel, why, count)| {
            Some((omission(why, !named.is_empty(), suspects.contains(kernel))?, (*kernel, *count)))
        });
        let cut_short = tasks.iter().filter_map(|task| Some((shortfall(&task.state)?, (&task.launch.kernel, 1))));
        let gap = |(why, counts): (String, Vec<(&String, u64)>)| {
            let mut kernels = IndexMap::new();
            counts.into_iter().for_each(|(kernel, count)| *kernels.entry(kernel.clone()).or_default() += count);
            let is_grave = kernels.keys().any(|kernel| !checked().any(|(other, _)| other == kernel));
            let why = if let Ok(only) = kernels.keys().exactly_one() {
                why.replace("--kernel NAME", &format!("--kernel {only}"))
            } else {
                why
            };
            Gap { why, kernels, is_grave }
        };
        Self {
            accesses: accesses.into_values().sorted_by_key(|access| access.level).collect(),
            launches: tasks.len() as u64 + omitted.iter().map(|(.., count)| count).sum::<u64>(),
            replayed: checked().count() as u64,
            checkers: checked().map(|(_, checker)| checker).unique().collect(),
            gaps: grouped(cut_short.chain(left_out)).into_iter().map(gap).collect(),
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

impl BadAccess {
    fn new(launch: &Launch, Access { fault, line, work_item }: &Access, checker: Checker, place: Place) -> Self {
        let source = line.and_then(|number| replay::line(launch, number)).map(|(unit, line)| SourceLine {
            file: line.file.map(|file| unit.files[file].clone()),
            line: line.number,
            text: line.text.trim().to_owned(),
        });
        Self {
            kind: fault.kind(),
            level: if fault.is_error() { Level::Error } else { Level::Warning },
            place,
            says: format!("{} {}", launch.kernel, fault.in_words(launch)),
            kernel: launch.kernel.clone(),
            source,
            work_item: work_item[..launch.size.global.len()].to_vec(),
            global_size: launch.size.global.clone(),
            global_offset: launch.size.offset.clone(),
            launch: launch.number,
            checker: checker.to_string(),
            repro: None,
            doubt: match fault {
                Fault::Unwritten(_) => Some("no result depends on that value"),
                Fault::Index { .. } => Some("the index is meant to run on into what follows the array"),
                _ => None,
            },
            is_from_binary: launch.program.units().is_empty(),
        }
    }

    fn text(&self) -> String {
        let line = match &self.source {
            Some(SourceLine { file, line, text }) => {
                let file = file.as_ref().map_or("its source".to_owned(), |file| show_path(Path::new(file)));
                let cut = if text.chars().count() > LONGEST_LINE_SHOWN { "…" } else { "" };
                format!("at line {line} of {file}: {:.LONGEST_LINE_SHOWN$}{cut}", text.replace('\t', " "))
            }
            None if self.is_from_binary => format!("at a line that is not known, as {NO_SOURCE}"),
            None => format!("at a line that {} cannot tell", self.checker),
        };
        let tuple = |list: &[usize]| {
            if let [only] = list { only.to_string() } else { format!("({})", list.iter().format(", ")) }
        };
        let offset = self
            .global_offset
            .iter()
            .any(|offset| *offset != 0)
            .then(|| format!(" from {}", tuple(&self.global_offset)));
        let number = (self.launch > 1).then(|| format!(" (its launch {})", self.launch));
        let (item, size) = (tuple(&self.work_item), self.global_size.iter().format(" x "));
        let (offset, number) = (offset.unwrap_or_default(), number.unwrap_or_default());
        let lines = [
            Some(line),
            Some(format!("work-item {item} of {size}{offset}, launched at {}{number}", self.place)),
            self.doubt.map(|doubt| format!("harmless if: {doubt}")),
            self.repro.as_ref().map(|command| format!("kept as a case; for a C program: {command}")),
        ];
        let lines = lines.into_iter().flatten().map(|line| format!("\n  {}", printable(&line))).join("");
        format!("{}: {}{lines}", level(self.level), printable(&self.says))
    }
}

impl Gap {
    /// `3 launches of scale, add`
    fn subjects(&self) -> String {
        let rest = self.kernels.len().checked_sub(KERNELS_SHOWN).filter(|rest| *rest > 0);
        let rest = rest.map(|rest| format!(" and {}", counted(rest, "more kernel"))).unwrap_or_default();
        format!(
            "{} of {}{rest}",
            launches(self.kernels.values().sum()),
            self.kernels.keys().take(KERNELS_SHOWN).format(", ")
        )
    }
}

const NO_SOURCE: &str =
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
        Omission::ProgramVariables => "earlier launches may have changed the program's global variables".to_owned(),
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
