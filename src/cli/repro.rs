//! `cl-errata repro`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::sources::listings;
use crate::{
    case::{Case, Catalogue, Listing},
    flags::Snapshots,
    repro::{Options, Recorded, c_source_with, describe_steps},
    support::{
        files::show_path,
        project::Project,
        saving::write_atomically,
        text::{counted, did_you_mean, printable},
    },
    terminal,
};

const MATCHES_LISTED: usize = 10;

#[derive(Args)]
pub struct Repro {
    /// A case's id, or a part that only one id has
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    case: Option<String>,
    /// Write a reproducer for every case
    #[arg(long, requires = "out")]
    all: bool,
    /// Write DIR/<case id>.c instead of printing
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the case's steps, a line each, instead of C
    #[arg(long, conflicts_with_all = ["all", "out"])]
    steps: bool,
    /// Print the case as a file of its own, with its group, family, sweep and sequences expanded, instead of C
    #[arg(long, conflicts_with_all = ["all", "out", "steps", "control"])]
    toml: bool,
    /// Use this folder of cases instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    cases: Option<PathBuf>,
    /// Make the valid calls first, as the harness does. Implied if they fail on a recorded device
    #[arg(long, conflicts_with = "steps")]
    control: bool,
    /// Finish the commands and release the objects at the end. Implied if a recorded device dies there
    #[arg(long, conflicts_with_all = ["steps", "toml"])]
    clean_up: bool,
    /// Write the program for Windows, to be built with mingw-w64. Implied in a build for Windows
    #[arg(long, conflicts_with_all = ["steps", "toml"])]
    windows: bool,
    /// Write the program of a bug report on this recording: only the steps that its defect may depend on
    #[arg(long = "for", value_name = "RECORDING", conflicts_with_all = ["steps", "toml"])]
    recording: Option<String>,
    #[command(flatten)]
    snapshots: Snapshots,
}

impl Repro {
    pub fn execute(self, project: &Project) -> Result<()> {
        let (catalogue, id) = match &self.case {
            Some(wanted) => self.file_of(project, wanted).map(|(file, id)| (file, Some(id)))?,
            None => (Catalogue::load(project, self.cases.as_deref())?, None),
        };
        let cases = catalogue.cases().filter(|case| id.is_none_or(|id| case.id == id)).collect_vec();
        ensure!(!cases.is_empty(), "there are no cases");
        if self.toml {
            return terminal::say(cases[0].to_toml(&catalogue.ledger).trim_end());
        }
        let store = self.snapshots.open(project);
        let mut recordings = if self.steps { Vec::new() } else { store.recordings(&catalogue)? };
        let chosen = self.recording.as_ref().map(|wanted| store.resolve(wanted)).transpose()?;
        recordings.retain(|it| chosen.as_ref().is_none_or(|id| it.id == *id));
        let subject = recordings.first().filter(|_| chosen.is_some());
        let source = |case: &Case| {
            let run = recordings.iter().filter(|it| !it.marks.skips(&case.id));
            let recorded = run.map(|it| Recorded { device: &it.id, outcomes: it.entry(case).outcomes() });
            let options = Options {
                with_control: self.control,
                with_clean_up: self.clean_up,
                for_windows: self.windows
                    || subject.map_or(cfg!(windows), |it| it.provenance.loader.host.system == "windows"),
                is_focused: subject.is_some(),
                is_flaky: subject.and_then(|it| it.marks.of(&case.id)).is_some_and(|mark| mark.varies()),
            };
            c_source_with(case, &recorded.collect_vec(), options)
        };
        let Some(folder) = &self.out else {
            let text = |case| if self.steps { describe_steps(case).join("\n") } else { source(case) };
            return cases.iter().try_for_each(|case| terminal::say(text(case).trim_end()));
        };
        for case in &cases {
            // A file called `...toml` has the stem `..`.
            ensure!(case.stem() != "..", "{} would be written outside the folder", printable(&case.id));
            write_atomically(&folder.join(format!("{}.c", case.id)), source(case))?;
        }
        terminal::say(format_args!("wrote {} to {}", counted(cases.len(), "reproducer"), show_path(folder)))
    }

    /// With the whole id.
    fn file_of<'a>(&self, project: &Project, wanted: &'a str) -> Result<(Catalogue, &'a str)> {
        let load = |id| Catalogue::load_file_of(project, self.cases.as_deref(), id);
        if let Some(file) = wanted.contains('/').then(|| load(wanted)).transpose()?
            && file.cases().any(|case| case.id == wanted)
        {
            return Ok((file, wanted));
        }
        let id = find(&listings(project, self.cases.as_deref())?, wanted)?;
        Ok((load(id)?, id))
    }
}

fn find<'a>(cases: &[Listing<'a>], wanted: &str) -> Result<&'a str> {
    let shown = printable(wanted);
    match &cases.iter().filter(|case| case.id.contains(wanted)).collect_vec()[..] {
        [only] => Ok(only.id),
        [] => {
            let nearest = printable(&did_you_mean(wanted, cases.iter().map(|case| case.id)));
            bail!(
                "there is no case `{shown}`{}",
                if nearest.is_empty() { "; `cl-errata run --list` lists them" } else { &nearest }
            )
        }
        several => {
            let listed = several.iter().take(MATCHES_LISTED).map(|case| printable(case.id)).join("\n  ");
            let more = if several.len() > MATCHES_LISTED { "\n  …" } else { "" };
            bail!("`{shown}` is part of {} ids; name one:\n  {listed}{more}", several.len())
        }
    }
}
