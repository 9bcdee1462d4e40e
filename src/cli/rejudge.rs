//! `cl-errata rejudge`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use crate::{
    flags::Folders,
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
    folders: Folders,
}

impl Rejudge {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let store = self.folders.store(project).without_built_in();
        ensure!(!store.ids()?.is_empty(), "nothing is recorded in {}", show_path(&store.root));
        let stale = store.rejudge(&self.folders.catalogue(project)?, self.check)?;
        let (count, fails) = (counted(stale.len(), "snapshot"), self.check && !stale.is_empty());
        stale.iter().filter(|_| fails).try_for_each(|path| terminal::say(printable(&show_path(path))))?;
        terminal::say(match fails {
            true => format!("{count} out of date; `cl-errata rejudge` rewrites them"),
            false if stale.is_empty() => "every snapshot is up to date".to_owned(),
            false => format!("rewrote {count}"),
        })?;
        Ok(ExitCode::from(u8::from(fails)))
    }
}
