//! As much of a recording as a run needs.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::{
    case::{Case, CaseFile, Catalogue},
    judge::Outcome,
    recording::{Entry, Marks, Snapshot, Store},
    spec::Version,
    support::threads::in_parallel,
};

pub struct Baseline<'a> {
    pub id: String,
    /// By stem.
    pub(super) snapshots: BTreeMap<&'a str, Snapshot>,
    pub(super) marks: Marks,
}

impl<'a> Baseline<'a> {
    /// Reads only the files that have a wanted case.
    pub fn read(
        store: &Store,
        id: &str,
        catalogue: &'a Catalogue,
        claimed: Version,
        wanted: &dyn Fn(&Case) -> bool,
    ) -> Result<Self> {
        let files = catalogue.files.iter().filter(|file| file.cases.iter().any(wanted)).collect_vec();
        let read = |file: &&'a CaseFile| Ok(store.baseline(id, file, claimed)?.map(|snapshot| (&*file.stem, snapshot)));
        let snapshots = in_parallel(&files, read).into_iter().flatten_ok().collect::<Result<_>>()?;
        Ok(Self { id: id.to_owned(), snapshots, marks: store.marks(id)? })
    }

    pub fn recorded(&self, case: &Case) -> &[Outcome] {
        Entry::in_snapshot(self.snapshots.get(case.stem()), case).outcomes()
    }
}
