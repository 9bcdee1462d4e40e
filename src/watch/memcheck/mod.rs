//! `watch --memcheck`: replays the launches that the library has captured under a checker, to find the line of a bad
//! access. Each replay is a case, run by a worker of its own.

mod access;
mod case_file;
mod checkers;
mod conditionals;
mod findings;
mod gaps;
mod images;
mod interruption;
mod members;
mod message;
mod nvidia;
mod oclgrind;
mod ptx;
mod ptx_checks;
mod replay;
mod task;
mod worker;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use cl_errata_watch_protocol::capture::Wanted;
use clap::builder::NonEmptyStringValueParser;
use itertools::Itertools;
use tempfile::TempDir;

use self::{
    case_file::{CaseFile, Layout, Source},
    checkers::Checkers,
    task::Task,
};
pub use self::{findings::Findings, interruption::end_if_interrupted};
use super::log::Log;
use crate::{
    support::{project::Project, text::shell_word},
    terminal,
};

/// What `--ignore` takes, beside `uninitialised`.
pub const KIND: &str = "out-of-bounds";
const DEFAULT_SECONDS: u32 = 60;

macro_rules! regex {
    ($pattern:expr) => {
        std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("the pattern is valid"))
    };
}
use regex;

fn constant(name: &str) -> usize {
    crate::spec::constant(name).expect("it is in the registry") as usize
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Finding the line of a bad access")]
pub struct Flags {
    /// Replay launches under compute-sanitizer or Oclgrind, once the program has ended
    #[arg(long)]
    memcheck: bool,
    /// Replay only this kernel, and all its launches; may be repeated. Implies --memcheck
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    kernel: Vec<String>,
    /// Keep each failing launch in this folder, as a case for `run --cases` and `repro`. Implies --memcheck
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,
    /// The time for all replays [default: 60]. Implies --memcheck
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    memcheck_time: Option<u32>,
}

pub struct Memcheck<'f> {
    flags: &'f Flags,
    captures: TempDir,
    checkers: Checkers,
}

impl Flags {
    pub fn prepare(&self) -> Result<Option<Memcheck<'_>>> {
        if !self.memcheck && self.kernel.is_empty() && self.capture.is_none() && self.memcheck_time.is_none() {
            return Ok(None);
        }
        // Both are better known before a long run.
        if let Some(folder) = &self.capture {
            let is_writable = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            is_writable.with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        let checkers = Checkers::find();
        checkers.lack().into_iter().for_each(terminal::warn);
        let captures = tempfile::Builder::new().prefix("cl-errata-captures-").tempdir();
        Ok(Some(Memcheck { flags: self, captures: captures.context("cannot make a temporary folder")?, checkers }))
    }
}

impl Memcheck<'_> {
    pub fn wanted(&self) -> Wanted {
        Wanted { folder: self.captures.path().to_owned(), kernels: self.flags.kernel.clone() }
    }

    /// Call it when the program has ended.
    pub fn replay(self, project: &Project, log: &mut Log) -> Findings {
        let in_flight = log.faults.values().flat_map(|fault| &fault.launches);
        let suspects = in_flight.filter_map(|launch| launch.kernel.split('(').next()).map(str::to_owned).collect_vec();
        let mut tasks = Task::all_in(self.captures.path(), &suspects);
        let time = Duration::from_secs(self.flags.memcheck_time.unwrap_or(DEFAULT_SECONDS).into());
        interruption::deferred(|| self.checkers.replay_all(project, &mut tasks, time, !self.flags.kernel.is_empty()));
        let keep = |task: &Task, about: &str| self.flags.capture.as_ref().map(|folder| keep(task, about, folder));
        Findings::new(&tasks, log, &self.flags.kernel, &suspects, keep)
    }
}

/// Gives the command that makes a C program of it.
fn keep(task: &Task, about: &str, folder: &Path) -> Result<String> {
    let launch = &task.launch;
    let name = launch.kernel.trim_start_matches('_').replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free = |stem: &String| !folder.join(stem).exists() && !folder.join(format!("{stem}.toml")).exists();
    let stem = (1..).map(|number| format!("{name:.64}-{number}")).find(is_free).context("no name is free")?;
    let mut case = CaseFile::new(launch, task.contents.as_ref().context("it never ran")?, folder, &stem)?;
    let units = launch.program.units().iter();
    let sources = units.map(|unit| Source { text: unit.text(), options: unit.options.clone() }).collect_vec();
    case.launch(&sources, Layout::Captured, false)?;
    let id = case.save(about)?;
    Ok(format!("cl-errata repro --cases {} {id}", shell_word(&folder.to_string_lossy())))
}
