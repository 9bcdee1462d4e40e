//! `cl-errata rejudge`

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use clap::Args;

use crate::{
    case::Catalogue,
    flags::Snapshots,
    support::{
        files::show_path,
        project::Project,
        text::{counted, printable},
    },
    terminal,
};

#[derive(Args)]
pub struct Rejudge {
    /// Change nothing; list the files that are out of date, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    snapshots: Snapshots,
    /// The folder of cases that the recordings were made with, instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    cases: Option<PathBuf>,
}

impl Rejudge {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let store = self.snapshots.open(project).without_built_in();
        ensure!(!store.ids()?.is_empty(), "nothing is recorded in {}", show_path(&store.root));
        let stale = store.rejudge(&Catalogue::load(project, self.cases.as_deref())?, self.check)?;
        if stale.is_empty() {
            terminal::say("every snapshot is up to date")?;
        } else if self.check {
            stale.iter().try_for_each(|path| terminal::say(printable(&show_path(path))))?;
            terminal::say(format_args!(
                "{} out of date; `cl-errata rejudge` rewrites them",
                counted(stale.len(), "snapshot")
            ))?;
            return Ok(ExitCode::FAILURE);
        } else {
            terminal::say(format_args!("rewrote {}", counted(stale.len(), "snapshot")))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
