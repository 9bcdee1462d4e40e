//! Where the catalogue and the recordings come from: a checkout, or the program itself.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{files::Folder, threads::in_parallel};

pub struct Project {
    /// In a checkout its files are used, so that an edit needs no rebuild.
    pub checkout: Option<PathBuf>,
    pub cases: Folder,
    pub errata: Folder,
    pub kernels: Folder,
    pub rules: Folder,
    pub snapshots: Folder,
}

impl Project {
    pub fn at(root: &Path) -> Self {
        let [cases, errata, kernels, rules, snapshots] =
            ["cases", "errata", "kernels", "rules", "snapshots"].map(|name| Folder::Disk(root.join(name)));
        Self { checkout: Some(root.to_owned()), cases, errata, kernels, rules, snapshots }
    }

    /// Changes when a file on disk does, going by names, sizes and times, as Cargo does.
    pub fn stamp(&self) -> Result<u64> {
        let mut paths = Vec::new();
        for folder in [&self.cases, &self.errata, &self.kernels, &self.rules, &self.snapshots] {
            let Folder::Disk(root) = folder else { continue };
            paths.extend(folder.files_ending("")?.into_iter().map(|file| (root, file)));
        }
        let state = |(root, file): &(&PathBuf, PathBuf)| {
            let found = root.join(file).metadata()?;
            Ok(crate::hash((file.as_os_str(), found.len(), found.modified()?)))
        };
        in_parallel(&paths, state).into_iter().try_fold(0, |all, one: Result<u64>| Ok(all ^ one?))
    }

    /// The checkout that the working directory is in.
    pub fn checkout() -> Option<Self> {
        std::env::current_dir().ok()?.ancestors().find(|folder| is_checkout(folder)).map(Self::at)
    }
}

fn is_checkout(folder: &Path) -> bool {
    let named = |manifest: String| manifest.lines().any(|line| line == r#"name = "cl-errata""#);
    folder.join("cases/_shared").is_dir() && std::fs::read_to_string(folder.join("Cargo.toml")).is_ok_and(named)
}
