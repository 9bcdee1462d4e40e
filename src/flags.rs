//! Reads the command line, for the program and for the test harness.

use std::{ffi::OsString, path::PathBuf};

use clap::{Arg, Command, Parser};

use crate::{
    case::Catalogue,
    recording::Store,
    support::{project::Project, text::shell_word},
};

#[derive(Default, clap::Args)]
pub struct Snapshots {
    /// The folder of recordings [default: snapshots/]
    #[arg(id = "snapshots", long = "snapshots", value_name = "DIR", env = "CL_ERRATA_SNAPSHOTS")]
    pub folder: Option<PathBuf>,
}

impl Snapshots {
    pub fn open(&self, project: &Project) -> Store {
        Store::open(project, self.folder.as_deref())
    }
}

/// The cases, and what is recorded of them.
#[derive(Default, clap::Args)]
pub struct Folders {
    /// This folder of cases, instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    pub cases: Option<PathBuf>,
    #[command(flatten)]
    pub snapshots: Snapshots,
}

impl Folders {
    pub fn catalogue(&self, project: &Project) -> anyhow::Result<Catalogue> {
        Catalogue::load(project, self.cases.as_deref())
    }

    /// The built-in recordings know nothing of a user's own cases.
    pub fn store(&self, project: &Project) -> Store {
        let store = self.snapshots.open(project);
        if self.cases.is_some() { store.without_built_in() } else { store }
    }
}

/// As `T::parse_from`, but an empty variable counts as unset: CI templates leave many so.
pub fn parse_from<T: Parser>(arguments: Vec<OsString>) -> T {
    let matches = without_empty_variables(T::command()).get_matches_from(arguments);
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn without_empty_variables(command: Command) -> Command {
    let is_empty = |flag: &Arg| flag.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    command
        .mut_args(|flag| if is_empty(&flag) { flag.env(None) } else { flag })
        .mut_subcommands(without_empty_variables)
}

/// A flag to add to a suggested command, with a space before it. Empty without a path.
pub fn with_path(flag: &str, path: &Option<PathBuf>) -> String {
    path.as_ref().map(|path| format!(" {flag} {}", shell_word(&path.to_string_lossy()))).unwrap_or_default()
}
