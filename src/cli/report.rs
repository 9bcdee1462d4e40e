//! `cl-errata report`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::sources::Sources;
use crate::{
    analysis::Analysis,
    report,
    support::{
        files::show_path,
        project::Project,
        text::{counted, printable},
    },
    terminal,
};

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    sources: Sources,
    /// The folder to write to [default: reports, at the checkout's root when in one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show the site in a browser: this recording's page, or else the overview
    #[arg(long, value_name = "RECORDING")]
    open: Option<Option<String>>,
    /// Also rewrite the figures in README.md and docs/rules.md of this checkout of cl-errata
    #[arg(long, value_name = "DIR", conflicts_with = "pending")]
    figures: Option<PathBuf>,
}

impl Report {
    pub fn execute(self, project: &Project) -> Result<()> {
        let (store, (catalogue, recordings)) = (self.sources.store(project)?, self.sources.load(project)?);
        let wanted = self.open.iter().flatten().next().map(|name| store.resolve(name)).transpose()?;
        let analysis = Analysis::new(catalogue, recordings);
        let grid = &analysis.grid;
        if let Some(first) = grid.stray_ids().next() {
            terminal::warn(format_args!(
                "the catalogue lacks {}, such as {}; they are listed but not scored. If they are your own, pass --cases",
                counted(grid.stray_ids().count(), "recorded case"),
                printable(first),
            ));
        }
        let out = self.out.unwrap_or_else(|| project.checkout.clone().unwrap_or_default().join("reports"));
        report::publish(&analysis, &out, self.figures.as_deref())?;
        let (cases, recordings) = (counted(catalogue.cases().count(), "case"), counted(recordings.len(), "recording"));
        let page = out.join(wanted.map_or("index.html".to_owned(), |id| report::device_page(&id)));
        terminal::say(format_args!("Reported on {cases} and {recordings}: open {}", show_path(&page)))?;
        if let Some(Err(error)) = self.open.map(|_| std::path::absolute(&page).and_then(open::that_detached)) {
            terminal::warn(format_args!("no browser could be started ({error}); open that file yourself"));
        }
        Ok(())
    }
}
