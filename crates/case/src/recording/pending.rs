//! What runs have proposed for one snapshot.
//!
//! `STEM.snap.new` is the whole snapshot as it would become, so that `cargo insta review` can show it. A comment in its
//! header says which records the runs touched and what each replaces, so that a baseline that has changed since, as by
//! a `git pull`, is never taken back.

use std::{collections::BTreeMap, fs, io, path::Path};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    CrashSite, Provenance, Record, Snapshot, Store, parse,
    render::{render, render_body},
    store::snapshot_name,
};
use crate::{
    judge::Change,
    support::{files::show_path, locks, saving::write_atomically, text::escape_controls},
};

/// insta's convention.
const PENDING_SUFFIX: &str = ".new";
const NOTES_PREFIX: &str = "# touched: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Changed(Change),
    Unrecorded,
    /// The same answers, with detail that the record lacks.
    Refreshed,
    /// The case has left its file.
    Removed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub reason: Reason,
    /// `None` to remove the record. It is stored in the snapshot's body.
    #[serde(skip)]
    pub record: Option<Record>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<CrashSite>,
    /// The digest of the record that the baseline had at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaces: Option<u32>,
}

impl Proposal {
    pub fn new(reason: Reason, record: Option<Record>, site: Option<CrashSite>) -> Self {
        Self { reason, record, site, replaces: None }
    }
}

pub(super) struct Pending {
    /// The root's own file as it is now; empty if there is none.
    pub baseline: Snapshot,
    /// By the case's name.
    pub proposals: BTreeMap<String, Proposal>,
    /// The names of those left out, since the baseline's record has changed to another after they were made.
    pub overtaken: Vec<String>,
}

impl Pending {
    fn new(baseline: Snapshot, mut proposals: BTreeMap<String, Proposal>) -> Self {
        let mut overtaken = Vec::new();
        proposals.retain(|name, Proposal { replaces, record, .. }| {
            let now = baseline.get(name).map(Record::digest);
            overtaken.extend((*replaces != now && record.as_ref().map(Record::digest) != now).then(|| name.clone()));
            *replaces == now
        });
        Self { baseline, proposals, overtaken }
    }

    /// The baseline with every proposal taken.
    pub fn proposed(&self) -> Snapshot {
        let mut snapshot = self.baseline.clone();
        self.proposals.iter().for_each(|(name, proposal)| apply(&mut snapshot, name, proposal));
        snapshot
    }
}

pub(super) fn apply(snapshot: &mut Snapshot, name: &str, proposal: &Proposal) {
    match &proposal.record {
        Some(record) => snapshot.insert(name.to_owned(), record.clone()),
        None => snapshot.remove(name),
    };
}

fn parse_proposals(text: &str, baseline: &Snapshot) -> Result<BTreeMap<String, Proposal>> {
    let mut body = parse::snapshot(text)?;
    let Some(notes) = text.lines().find_map(|line| line.strip_prefix(NOTES_PREFIX)) else {
        return Ok(differences(baseline, body));
    };
    let mut proposals: BTreeMap<String, Proposal> = serde_json::from_str(notes).context("cannot read its header")?;
    proposals.iter_mut().for_each(|(name, proposal)| proposal.record = body.remove(name));
    Ok(proposals)
}

/// For a pending file without notes, as format 1 and insta write them.
fn differences(baseline: &Snapshot, mut body: Snapshot) -> BTreeMap<String, Proposal> {
    let names = baseline.keys().chain(body.keys()).unique().cloned().collect_vec();
    let proposal = |name: String| {
        let (old, record) = (baseline.get(&name), body.remove(&name));
        let reason = match (old, &record) {
            (Some(old), Some(new)) if old.hash == new.hash => {
                Reason::Changed(Change::between(&old.outcomes, &new.outcomes)?)
            }
            (_, Some(_)) => Reason::Unrecorded,
            (_, None) => Reason::Removed,
        };
        Some((name, Proposal { reason, record, site: None, replaces: old.map(Record::digest) }))
    };
    names.into_iter().filter_map(proposal).collect()
}

impl Store {
    /// Runs that write to one folder take turns, so that neither loses the other's records.
    pub(super) fn lock(&self) -> Result<fs::File> {
        let locked = fs::create_dir_all(&self.root).and_then(|()| locks::lock_folder(&self.root));
        locked.with_context(|| format!("cannot write to {}", show_path(&self.root)))
    }

    pub fn has_pending(&self, id: &str, stem: &str) -> bool {
        self.root.join(id).join(pending_name(&snapshot_name(stem))).exists()
    }

    pub(super) fn pending(&self, id: &str, stem: &str) -> Result<Pending> {
        let (baseline, file) = (self.stored(id, stem)?.unwrap_or_default(), pending_name(&snapshot_name(stem)));
        let proposals = self.read_own(id, &file, |text| parse_proposals(text, &baseline))?;
        Ok(Pending::new(baseline, proposals.unwrap_or_default()))
    }

    /// What is pending can be made again, so to a run a damaged file holds nothing.
    fn pending_for_run(&self, id: &str, stem: &str) -> Result<Pending> {
        self.pending(id, stem)
            .or_else(|_| Ok(Pending::new(self.stored(id, stem)?.unwrap_or_default(), BTreeMap::new())))
    }

    /// For each name, sets what is pending. `None` withdraws it, since the baseline's answer has come back.
    pub fn propose(
        &self,
        id: &str,
        stem: &str,
        from: &Provenance,
        updates: Vec<(&str, Option<Proposal>)>,
    ) -> Result<()> {
        let _turn = self.lock()?;
        let mut pending = self.pending_for_run(id, stem)?;
        if updates.iter().any(|(_, proposal)| proposal.is_some()) {
            self.propose_provenance(id, from.clone())?;
        }
        for (name, proposal) in updates {
            let replaces = pending.baseline.get(name).map(Record::digest);
            pending.proposals.remove(name);
            pending.proposals.extend(proposal.map(|proposal| (name.to_owned(), Proposal { replaces, ..proposal })));
        }
        self.save_pending(id, stem, &pending)
    }

    pub(super) fn save_pending(&self, id: &str, stem: &str, pending: &Pending) -> Result<()> {
        let path = self.root.join(id).join(pending_name(&snapshot_name(stem)));
        if pending.proposals.is_empty() {
            remove_if_present(&path)?;
            return self.remove_unused_provenance(id);
        }
        let notes = escape_controls(&serde_json::to_string(&pending.proposals)?);
        write_atomically(&path, render(&pending.proposed(), Some(&format!("{NOTES_PREFIX}{notes}"))))
    }

    /// Gives `assert` the snapshot's body, as proposed or else as it is, for insta to compare with the file. insta may
    /// replace or delete either file, so afterwards what is still pending is put back. `None` if there is no file.
    pub fn lend_to_insta<T>(
        &self,
        id: &str,
        stem: &str,
        as_proposed: bool,
        assert: impl FnOnce(&str) -> T,
    ) -> Result<Option<T>> {
        let as_it_is = || self.read_own(id, &snapshot_name(stem), |text| Ok(parse::body(text)?.to_owned()));
        if !self.has_pending(id, stem) {
            return Ok(as_it_is()?.filter(|_| !as_proposed).map(|body| assert(&body)));
        }
        let _turn = self.lock()?;
        let pending = self.pending_for_run(id, stem)?;
        let body = if as_proposed { Some(render_body(&pending.proposed())) } else { as_it_is()? };
        let result = body.map(|body| assert(&body));
        self.save_pending(id, stem, &Pending::new(self.stored(id, stem)?.unwrap_or_default(), pending.proposals))?;
        Ok(result)
    }
}

pub(super) fn pending_name(file: &str) -> String {
    format!("{file}{PENDING_SUFFIX}")
}

pub(super) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", show_path(path)))
        }
        _ => Ok(()),
    }
}
