//! `cl-errata check`

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use cl_errata_model::Compiler;
use clap::Args;
use itertools::Itertools;

use crate::{
    case::{Catalogue, Rejection},
    spec::Function,
    support::{project::Project, text::counted},
    terminal,
};

#[derive(Args)]
pub struct Check {
    /// Case files, or folders of them [default: the catalogue]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self, project: &Project) -> Result<()> {
        // Each path is checked as part of its folder of cases, whose shared definitions it may use.
        let mut by_folder: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for path in &self.paths {
            ensure!(path.exists(), "there is no file or folder {}", path.display());
            let is_case_file = path.is_dir() || Catalogue::is_toml(path);
            ensure!(is_case_file, "{} is not a case file: those end in .toml", path.display());
            let path = dunce::canonicalize(path)?;
            let folder = Catalogue::folder_of(&path);
            by_folder.entry(folder.to_owned()).or_default().push(path.strip_prefix(folder)?.to_owned());
        }
        let load = |(folder, inside): (&PathBuf, &Vec<PathBuf>)| {
            Catalogue::load_only(project, Some(folder), |file| inside.iter().any(|wanted| file.starts_with(wanted)))
        };
        let loaded = by_folder.iter().map(load).chain(by_folder.is_empty().then(|| Catalogue::load(project, None)));
        let (catalogues, errors): (Vec<_>, Vec<_>) = loaded.partition_result();
        let rejections: Vec<Rejection> = errors.into_iter().map(anyhow::Error::downcast).try_collect()?;
        if let Some(all) = rejections.into_iter().reduce(Rejection::and) {
            return Err(all.into());
        }
        catalogues.iter().take(1).try_for_each(compile_triggers)?;
        let files = catalogues.iter().flat_map(|catalogue| &catalogue.files).collect_vec();
        ensure!(!files.is_empty() || self.paths.iter().any(|path| path.is_file()), "there are no case files to check");
        let cases = files.iter().map(|file| file.cases.len()).sum();
        terminal::say(format_args!("{} in {}: no mistakes", counted(cases, "case"), counted(files.len(), "file")))
    }
}

fn compile_triggers(catalogue: &Catalogue) -> Result<()> {
    let errata = catalogue.errata.iter().collect_vec();
    Function::all().try_for_each(|function| Compiler::new(&catalogue.ledger, function).triggers(&errata).map(drop))
}
