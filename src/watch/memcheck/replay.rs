//! What the checkers have in common.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::Result;
use cl_errata_watch_protocol::capture::{Launch, Unit};
use tempfile::TempDir;

use super::{
    access::Access,
    case_file::{CaseFile, Source},
    worker::{End, Worker},
};
use crate::{api, support::project::Project};

pub const STALE_VARIABLES: &str = "earlier launches may have changed the program's global variables";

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

/// The first such program on the `PATH`.
pub fn program_named(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The registered driver whose library's name holds this.
pub fn driver_named(part: &str) -> Option<api::Source> {
    api::sources().into_iter().flatten().find(|source| source.file_name().contains(part))
}
