//! `cl-errata report`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use crate::{
    analysis::Analysis,
    case::Catalogue,
    flags,
    recording::{Recording, Store},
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
    sources: SourceChoice,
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

#[derive(Args)]
pub(super) struct SourceChoice {
    /// The folder of recordings
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_SNAPSHOTS")]
    snapshots: Option<PathBuf>,
    /// The folder of cases that the recordings were made with, instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    cases: Option<PathBuf>,
    /// Take pending results as if they had been accepted
    #[arg(long)]
    pending: bool,
}

/// What an analysis is made from.
pub(super) struct Sources {
    pub store: Store,
    pub catalogue: Catalogue,
    pub recordings: Vec<Recording>,
}

impl SourceChoice {
    /// For a suggested command, which must read the same recordings.
    pub fn as_flags(&self) -> String {
        let folders = flags::with_path("--snapshots", &self.snapshots) + &flags::with_path("--cases", &self.cases);
        folders + if self.pending { " --pending" } else { "" }
    }

    pub fn load(&self, project: &Project) -> Result<Sources> {
        let (store, cases) = (Store::open(project, self.snapshots.as_deref()), self.cases.as_deref());
        let store = if cases.is_some() { store.without_built_in() } else { store };
        let store = if self.pending { store.including_pending() } else { store };
        let catalogue = Catalogue::load(project, cases)?;
        let recordings = store.recordings(&catalogue)?;
        ensure!(
            !recordings.is_empty(),
            "nothing is recorded in {}; `cl-errata run` and then `cl-errata accept` make a recording",
            show_path(&store.root)
        );
        Ok(Sources { store, catalogue, recordings })
    }
}

impl Report {
    pub fn execute(self, project: &Project) -> Result<()> {
        let Sources { store, catalogue, recordings } = self.sources.load(project)?;
        let wanted = self.open.iter().flatten().next().map(|name| store.resolve(name)).transpose()?;
        let analysis = Analysis::new(&catalogue, &recordings);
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
