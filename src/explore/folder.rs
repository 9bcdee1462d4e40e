//! The folder that finds are written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{
    case::{Case, Catalogue},
    spec::rules::Ledger,
    support::{files::show_path, project::Project, saving::write_atomically},
};

pub struct Folder<'a> {
    pub path: &'a Path,
    pub project: &'a Project,
    pub ledger: &'a Ledger,
}

impl Folder<'_> {
    pub fn create(&self) -> Result<()> {
        std::fs::create_dir_all(self.path).with_context(|| format!("cannot make the folder {}", show_path(self.path)))
    }

    /// No file is replaced, as someone may have edited it. One that has the same steps serves again.
    pub fn keep(&self, stem: &str, case: &Case) -> Result<PathBuf> {
        let text = case.to_toml(self.ledger);
        let steps = |text: &str| text.split_once("[[case.step]]").map(|(_, steps)| steps.to_owned());
        let paths = (1..).map(|number| {
            self.path.join(if number == 1 { format!("{stem}.toml") } else { format!("{stem}-{number}.toml") })
        });
        let is_same = |path: &Path| std::fs::read_to_string(path).is_ok_and(|held| steps(&held) == steps(&text));
        let path = { paths }.find(|path| !path.exists() || is_same(path)).context("there is no free name")?;
        if !path.exists() {
            write_atomically(&path, text)?;
        }
        Ok(path)
    }

    pub fn reloaded(&self, case: &Case) -> Result<Case> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        write_atomically(&scratch.path().join("find.toml"), case.to_toml(self.ledger))?;
        let mut catalogue =
            Catalogue::load(self.project, Some(scratch.path())).context("a generated case does not load")?;
        catalogue.files.pop().and_then(|mut file| file.cases.pop()).context("a generated case is empty")
    }
}
