//! What the checkers have in common.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::Result;
use cl_errata_watch_protocol::capture::{Launch, Line, Unit};
use itertools::Itertools;
use tempfile::TempDir;

use super::{
    access::Access,
    case_file::{CaseFile, Source},
    worker::{End, Worker},
};
use crate::{api, support::project::Project};

/// The options that say what a source means. The rest may be unknown to another compiler.
const PORTABLE_OPTIONS: [&str; 6] =
    ["-D", "-U", "-I", "-cl-std=", "-cl-single-precision-constant", "-cl-fast-relaxed-math"];

pub struct Replay<'a> {
    pub project: &'a Project,
    pub launch: &'a Launch,
    pub contents: &'a Path,
    pub deadline: Instant,
}

pub struct Outcome {
    pub accesses: Vec<Access>,
    /// How much of the launch was checked, or why none was. An access that was found counts either way.
    pub extent: Result<Extent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Extent {
    Images,
    UntilOutOfTime,
    FirstAndLastGroup,
    Whole,
}

impl Extent {
    /// For a replay that would cover this much if it ran to its end.
    pub fn up_to(self, end: End) -> Self {
        if end == End::OutOfTime { self.min(Self::UntilOutOfTime) } else { self }
    }
}

impl<'a> Replay<'a> {
    /// A worker and its folder, which must outlive it.
    pub fn worker(&self, mut command: Command, driver: &api::Source) -> Result<(TempDir, Worker<'a>)> {
        let folder = tempfile::Builder::new().prefix("cl-errata-replay-").tempdir()?;
        if let Some(unit) = self.launch.program.units().first().filter(|unit| unit.folder.is_dir()) {
            command.current_dir(&unit.folder);
        }
        let worker = Worker::start(self.project, command, driver, folder.path(), self.deadline)?;
        Ok((folder, worker))
    }

    pub fn case(&self, folder: &TempDir, stem: &str) -> Result<CaseFile<'a>> {
        CaseFile::new(self.launch, self.contents, folder.path(), stem)
    }

    /// Lines are numbered through all the units, since checkers give every unit the same name.
    pub fn sources(&self, options: impl Fn(&Unit) -> String) -> Vec<Source> {
        let mut next = 1;
        let source = |unit: &Unit| {
            let text = format!("#line {next}\n{}", unit.text());
            next += unit.lines.len();
            Source { text, options: options(unit) }
        };
        self.launch.program.units().iter().map(source).collect()
    }
}

/// The line that a checker means by this number.
pub fn line(launch: &Launch, number: usize) -> Option<(&Unit, &Line)> {
    let mut lines = launch.program.units().iter().flat_map(|unit| unit.lines.iter().map(move |line| (unit, line)));
    lines.nth(number.checked_sub(1)?)
}

pub fn portable_options(unit: &Unit) -> String {
    // A word with no dash is the operand of the option before it.
    let mut is_kept = false;
    let keeps = |word: &&str| {
        if word.starts_with('-') {
            is_kept = PORTABLE_OPTIONS.iter().any(|option| word.starts_with(option));
        }
        is_kept
    };
    unit.option_words().filter(keeps).join(" ")
}

/// The first such program on the `PATH`.
pub fn program_named(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The registered driver whose library's name holds this.
pub fn driver_named(part: &str) -> Option<api::Source> {
    api::sources().into_iter().flatten().find(|source| source.file_name().contains(part))
}
