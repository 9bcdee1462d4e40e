//! `cl-errata diff`

use std::{path::Path, process::ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::{
    analysis::comparison::Comparison, case::Catalogue, flags::Folders, recording::Store, report::differences,
    run::FailOn, support::project::Project, terminal,
};

#[derive(Args)]
pub struct Diff {
    /// The earlier recording: its id, enough of it (such as pocl-3.1), or the path of its folder
    a: String,
    /// The later recording [default: the first, with all that is pending for it]
    b: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 where a run that gave the later answers would fail against the earlier recording
    #[arg(long, value_enum, value_name = "WHAT")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    folders: Folders,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// For a pull request
    Markdown,
    Json,
}

impl Diff {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let (store, id) = self.find(&self.a, project)?;
        let later = self.b.as_ref().map(|name| self.find(name, project)).transpose()?;
        let (later_store, later_id) = later.unwrap_or_else(|| (store.clone().including_pending(), id.clone()));
        let stems = [store.stems(&id)?, later_store.stems(&later_id)?].concat();
        let is_recorded =
            |file: &Path| file.file_stem().is_some_and(|stem| stems.iter().any(|recorded| stem == recorded.as_str()));
        let catalogue = Catalogue::load_only(project, self.folders.cases.as_deref(), is_recorded)?;
        let (old, mut new) = (store.recording(&id, &catalogue)?, later_store.recording(&later_id, &catalogue)?);
        if self.b.is_none() {
            new.id += " (pending)";
        }
        let comparison = Comparison::of(&old, &new);
        terminal::say(match self.format {
            Format::Text => differences::text(&comparison),
            Format::Markdown => differences::markdown(&comparison),
            Format::Json => differences::json(&comparison),
        })?;
        let Some(fail_on) = self.fail_on else { return Ok(ExitCode::SUCCESS) };
        if comparison.same + comparison.differences.len() == 0 {
            terminal::tell("failed: the two have no case in common, so nothing was compared");
            return Ok(ExitCode::FAILURE);
        }
        let fails = comparison
            .differences
            .iter()
            .any(|difference| difference.fails_a_run && fail_on.fails_on(difference.change));
        Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// The folder of recordings that holds it, and its id.
    fn find(&self, name: &str, project: &Project) -> Result<(Store, String)> {
        if name.contains(std::path::is_separator) {
            let folder = Path::new(name).canonicalize().with_context(|| format!("there is no folder {name}"))?;
            ensure!(folder.is_dir(), "{name} is a file, where a recording's folder is needed");
            let id = folder.file_name().unwrap_or_default().to_string_lossy();
            return Ok((Store::open(project, folder.parent()), id.into_owned()));
        }
        let store = self.folders.store(project);
        store.resolve(name).map(|id| (store, id))
    }
}
