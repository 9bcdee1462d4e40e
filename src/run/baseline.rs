//! As much of a recording as a run needs.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use crate::{
    case::{Case, CaseFile, Catalogue, Tag},
    judge::Outcome,
    pool::Job,
    recording::{Entry, Marks, Snapshot, Store},
    spec::Version,
    support::threads::in_parallel,
};

pub struct Baseline {
    pub id: String,
    /// The recording has a snapshot, if not of a wanted case.
    pub exists: bool,
    /// By stem.
    pub snapshots: HashMap<String, Snapshot>,
    pub marks: Marks,
    /// Another recording of the driver, for the cases that this one lacks.
    pub nearest: Option<Box<Baseline>>,
}

impl Baseline {
    /// Reads only the files that have a wanted case.
    pub fn read(
        store: &Store,
        id: &str,
        catalogue: &Catalogue,
        claimed: Version,
        is_wanted: impl Fn(&Case) -> bool,
    ) -> Result<Self> {
        let files = catalogue.files.iter().filter(|file| file.cases.iter().any(&is_wanted)).collect_vec();
        let read = |file: &&CaseFile| Ok(store.baseline(id, file, claimed)?.map(|read| (file.stem.clone(), read)));
        let snapshots: HashMap<_, _> = in_parallel(&files, read).into_iter().flatten_ok().collect::<Result<_>>()?;
        let exists = !snapshots.is_empty() || !store.stems(id)?.is_empty();
        Ok(Self { id: id.to_owned(), exists, snapshots, marks: store.marks(id)?, nearest: None })
    }

    pub fn recorded(&self, case: &Case) -> &[Outcome] {
        Entry::in_snapshot(self.snapshots.get(case.stem()), case).outcomes()
    }

    pub fn job<'a>(&'a self, case: &'a Case) -> Job<'a> {
        let borrowed = self.nearest.as_deref().filter(|_| !case.has(Tag::Hazard) && self.recorded(case).is_empty());
        let guide = borrowed.unwrap_or(self);
        let is_flaky = guide.marks.of(&case.id).is_some_and(|mark| mark.flaky);
        Job { case, recorded: guide.recorded(case), is_borrowed: borrowed.is_some(), is_flaky }
    }
}
