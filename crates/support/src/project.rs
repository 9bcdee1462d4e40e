//! Where the catalogue and the recordings come from: a checkout, or the program itself.

use std::path::{Path, PathBuf};

use crate::files::Folder;

pub struct Project {
    /// In a checkout its files are used, so that an edit needs no rebuild.
    pub checkout: Option<PathBuf>,
    pub cases: Folder,
    pub kernels: Folder,
    pub rules: Folder,
    pub snapshots: Folder,
}

impl Project {
    pub fn at(root: &Path) -> Self {
        let [cases, kernels, rules, snapshots] =
            ["cases", "kernels", "rules", "snapshots"].map(|name| Folder::Disk(root.join(name)));
        Self { checkout: Some(root.to_owned()), cases, kernels, rules, snapshots }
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
