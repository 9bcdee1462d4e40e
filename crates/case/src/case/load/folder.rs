//! Loads a folder of case files.

use std::{
    collections::HashMap,
    iter,
    ops::ControlFlow,
    path::{Path, PathBuf},
    rc::Rc,
    sync::atomic::{AtomicUsize, Ordering},
};

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::{
    build::{Builder, Surroundings},
    compile::compile,
    definitions::{Definitions, Sort},
    diagnostics::Diagnostics,
    expand::{Draft, Expander},
    extensions, forms,
    kernel_files::{KernelFiles, MAX_FILE_BYTES},
    node::{Node, Value},
    typing::Scope,
};
use crate::{
    case::{Case, CaseFile, Catalogue},
    spec::{errata::Erratum, rules::Ledger},
    support::{
        files::{Folder, conflict_marker},
        project::Project,
        threads::{processors, side_by_side},
    },
};

const FORMAT: i128 = 1;
const MAX_CASES_IN_A_FILE: usize = 50_000;
/// Each reads the shared definitions for itself.
const MOST_THREADS: usize = 4;
const SHARED_FOLDER: &str = "_shared";

impl Catalogue {
    /// The project's catalogue, or the user's folder in its place.
    pub fn load(project: &Project, own_folder: Option<&Path>) -> Result<Self> {
        Self::load_only(project, own_folder, |_| true)
    }

    /// The file that a case's id names, which is much quicker to load than all of them.
    pub fn load_file_of(project: &Project, own_folder: Option<&Path>, id: &str) -> Result<Self> {
        let stem = id.split_once('/').map(|(stem, _)| stem.as_ref());
        Self::load_only(project, own_folder, |file| file.file_stem() == stem)
    }

    /// Reads only the case files whose relative paths are `wanted`.
    pub fn load_only(project: &Project, own_folder: Option<&Path>, wanted: impl Fn(&Path) -> bool) -> Result<Self> {
        let folder = own_folder.map_or(project.cases.clone(), |path| Folder::Disk(path.to_owned()));
        Self::declare_extensions(project, own_folder)?;
        let ledger = Ledger::load(&project.rules)?;
        let all = folder.files_ending("")?.into_iter().filter(|path| is_case_file(path));
        let (paths, unwanted): (Vec<_>, Vec<_>) = all.partition(|path| wanted(path));
        let load = |share: &mut dyn Iterator<Item = &PathBuf>| {
            let loader = Loader { diagnostics: Diagnostics::default(), ledger: &ledger, project, folder: &folder };
            loader.report_clashes(&paths);
            loader.load(share, own_folder.is_some())
        };
        let (next, threads) = (AtomicUsize::new(0), processors().min(MOST_THREADS).min(paths.len()).max(1));
        let take = || paths.get(next.fetch_add(1, Ordering::Relaxed));
        let shares = side_by_side(0..threads, |_| load(&mut iter::from_fn(take)));
        let mut files = match shares.into_iter().flatten_ok().try_collect() {
            // Each thread meets the mistakes in shared definitions, so one loader must list them all, once and in order.
            Err(_) if threads > 1 => load(&mut paths.iter())?,
            loaded => loaded?,
        };
        files.sort_by(|a, b| a.stem.cmp(&b.stem));
        Ok(Self { files, ledger, errata: Erratum::load_all(&project.errata)?, is_whole: unwanted.is_empty() })
    }

    /// Those of a checkout and of the user's folder. The built-in ones are declared from the start.
    pub fn declare_extensions(project: &Project, own_folder: Option<&Path>) -> Result<()> {
        let checkout = project.checkout.as_ref().map(|_| project.cases.clone());
        checkout
            .into_iter()
            .chain(own_folder.map(|path| Folder::Disk(path.to_owned())))
            .try_for_each(|it| extensions::declare(&it))
    }

    /// The folder of cases that a file or folder belongs to: the nearest with `_shared` or `_extensions`, if any.
    pub fn folder_of(path: &Path) -> &Path {
        let nearest = path.parent().filter(|_| path.is_file()).unwrap_or(path);
        let is_root =
            |folder: &&Path| [SHARED_FOLDER, extensions::FOLDER].iter().any(|name| folder.join(name).is_dir());
        nearest.ancestors().find(is_root).unwrap_or(nearest)
    }

    pub fn is_toml(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    }
}

fn is_shared(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str() == SHARED_FOLDER)
}

fn is_case_file(path: &Path) -> bool {
    // With the snapshots kept inside the folder of cases, a recording's own TOML files lie there too.
    let is_recordings = ["device.toml", "marks.toml", "crashes.toml"].iter().any(|name| path.ends_with(name))
        && path.components().any(|part| part.as_os_str() == "snapshots");
    Catalogue::is_toml(path) && !is_shared(path) && !extensions::is_declaration(path) && !is_recordings
}

fn stem_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

struct Loader<'a> {
    project: &'a Project,
    folder: &'a Folder,
    ledger: &'a Ledger,
    diagnostics: Diagnostics,
}

impl Loader<'_> {
    fn report_clashes(&self, paths: &[PathBuf]) {
        let mut paths_by_stem = HashMap::new();
        for path in paths {
            if let Some(earlier) = paths_by_stem.insert(stem_of(path), path) {
                let [earlier, later] = [earlier, path].map(|path| self.folder.show(path));
                let clash = anyhow!("{earlier} and {later} have the same stem, so their ids would clash");
                self.diagnostics.error_without_place(&clash);
            }
        }
    }

    fn load<'p>(self, paths: impl Iterator<Item = &'p PathBuf>, is_users_folder: bool) -> Result<Vec<CaseFile>> {
        let mut built_in = Definitions::new("built-in", None);
        self.add_shared(&self.project.cases, &mut built_in)?;
        let mut shared = Definitions::new(SHARED_FOLDER, Some(&built_in));
        if is_users_folder {
            self.add_shared(self.folder, &mut shared)?;
        }
        let file = |path: &PathBuf| {
            let stem = stem_of(path);
            CaseFile { cases: self.cases(path, &stem, &shared), stem }
        };
        let files = paths.map(file).collect();
        self.diagnostics.into_result()?;
        Ok(files)
    }

    fn parse(&self, folder: &Folder, path: &Path) -> Option<Node> {
        let diagnostics = &self.diagnostics;
        let text =
            folder.read_text_within(path, MAX_FILE_BYTES).map_err(|error| diagnostics.error_without_place(&error));
        let text: Rc<str> = text.ok()?.into();
        if let Some(conflict) = conflict_marker(&text) {
            diagnostics.error_without_place(&conflict.context(folder.show(path)));
            return None;
        }
        let file = Node::parse(&text, diagnostics.add_file(folder.show(path), text.clone()), diagnostics)?;
        if let Some(format) = file.get("format").filter(|format| !matches!(format.value, Value::Integer(FORMAT))) {
            diagnostics.error(format.span, format!("this version of cl-errata reads only `format = {FORMAT}`"));
            return None;
        }
        forms::FILE.admits(&file, diagnostics);
        Some(file)
    }

    fn add_shared(&self, folder: &Folder, definitions: &mut Definitions) -> Result<()> {
        for path in folder.files_ending("")?.iter().filter(|path| Catalogue::is_toml(path) && is_shared(path)) {
            let Some(file) = self.parse(folder, path) else { continue };
            for entry in ["case", "group"].into_iter().filter_map(|key| file.entry(key)) {
                self.diagnostics.error(entry.key_span, format!("a file in {SHARED_FOLDER} holds only definitions"));
            }
            definitions.add_from(&file, &self.diagnostics);
        }
        Ok(())
    }

    fn cases(&self, path: &Path, stem: &str, shared: &Definitions) -> Vec<Case> {
        let (folder, diagnostics) = (self.folder, &self.diagnostics);
        let Some(file) = self.parse(folder, path) else { return Vec::new() };
        let mut definitions = Definitions::new(format!("{stem}.toml"), Some(shared));
        definitions.add_from(&file, diagnostics);
        let kernels = KernelFiles::new(folder, path, &self.project.kernels);
        let around = Surroundings { definitions: &definitions, diagnostics, ledger: self.ledger, kernels: &kernels };

        // Fixtures that no case uses yet are checked as well. Their steps report their own mistakes.
        for name in definitions.own_names(Sort::Fixture) {
            let _ = Builder::new(around).value(name);
        }

        let mut cases = Vec::new();
        let mut places = HashMap::new();
        let mut take = |draft: Draft| {
            if cases.len() == MAX_CASES_IN_A_FILE {
                diagnostics.error(draft.name_span, format!("a file may make at most {MAX_CASES_IN_A_FILE} cases"));
                return ControlFlow::Break(());
            }
            let id = format!("{stem}/{}", draft.name);
            if let Some(first) = places.insert(draft.name.clone(), draft.name_span).filter(|_| !draft.name.is_empty()) {
                let first = diagnostics.describe(first);
                diagnostics.error(draft.name_span, format!("duplicate id `{id}`, first used at {first}"));
            }
            diagnostics.set_case(Some(&id));
            cases.push(compile(id, &draft, around));
            diagnostics.set_case(None);
            ControlFlow::Continue(())
        };
        let _ = Expander { definitions: &definitions, diagnostics, take: &mut take }.file(&file);
        cases
    }
}
