//! The two things that rewrite a baseline: accepting what is pending, and judging its records again.

use std::{collections::BTreeMap, iter, path::PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::{
    CrashSites, Proposal, Provenance, Reason, Store, crash_sites, other_versions, parse,
    pending::{Pending, apply, remove_if_present},
    provenance,
    record::judge_again,
    render::{render, render_by_case},
    store::snapshot_name,
};
use crate::{
    case::Catalogue,
    judge::Line,
    support::saving::{remove_abandoned_drafts, write_atomically},
};

pub struct PendingCase {
    pub id: String,
    pub reason: Reason,
    /// Those that its lines name.
    pub functions: Vec<String>,
}

/// What accepting does to one recording.
#[derive(Default)]
pub struct Review {
    pub taken: Vec<PendingCase>,
    /// How many files hold those.
    pub snapshots: usize,
    pub left: Vec<PendingCase>,
    /// The cases whose pending result is dropped, since the baseline's record has changed after the run.
    pub overtaken: Vec<String>,
    /// The device that the recording goes on naming, though another gave the results that are taken.
    pub still_named: Option<String>,
}

impl Store {
    /// What [`Self::accept`] would do.
    pub fn review(&self, id: &str, is_wanted: &dyn Fn(&PendingCase) -> bool) -> Result<Review> {
        Ok(self.sort_out(id, is_wanted)?.0)
    }

    /// Makes the wanted results the baseline, and leaves the others pending. Each step leaves the folder sound, so
    /// after a kill the same command finishes the work.
    pub fn accept(&self, id: &str, is_wanted: &dyn Fn(&PendingCase) -> bool) -> Result<Review> {
        let _turn = self.lock()?;
        // Every file is read first: a damaged one must not leave the recording half accepted.
        let (review, files, provenance) = self.sort_out(id, is_wanted)?;
        let folder = self.root.join(id);
        let other_versions =
            self.other_versions_after(id, &provenance, review.taken.iter().map(|case| case.id.clone()))?;
        self.update_crash_sites(id, &files)?;
        if !review.taken.is_empty() {
            self.save_by_case(id, other_versions::FILE, &other_versions)?;
            if self.provenance(id).ok().as_ref() != Some(&provenance) {
                write_atomically(&folder.join(provenance::FILE), provenance.render()?)?;
            }
        }
        for SortedFile { stem, taken, mut rest } in files {
            taken.iter().for_each(|(name, proposal)| apply(&mut rest.baseline, name, proposal));
            if !taken.is_empty() {
                write_atomically(&folder.join(snapshot_name(&stem)), render(&rest.baseline, None))?;
            }
            self.save_pending(id, &stem, &rest)?;
        }
        remove_abandoned_drafts(&folder);
        Ok(review)
    }

    /// Also gives the provenance that the recording then has.
    fn sort_out(
        &self,
        id: &str,
        is_wanted: &dyn Fn(&PendingCase) -> bool,
    ) -> Result<(Review, Vec<SortedFile>, Provenance)> {
        let (mut review, mut files) = (Review::default(), Vec::new());
        for stem in self.pending_stems(id)? {
            let mut rest = self.pending(id, &stem)?;
            review.overtaken.extend(rest.overtaken.iter().map(|name| format!("{stem}/{name}")));
            let mut taken = Vec::new();
            for (name, proposal) in std::mem::take(&mut rest.proposals) {
                let records = proposal.record.iter().chain(rest.baseline.get(&name));
                let lines = records.flat_map(|record| &record.outcomes).flat_map(|outcome| &outcome.lines);
                let functions = lines.filter_map(Line::function).unique().map(str::to_owned).collect();
                let case = PendingCase { id: format!("{stem}/{name}"), reason: proposal.reason, functions };
                if is_wanted(&case) {
                    review.taken.push(case);
                    taken.push((name, proposal));
                } else {
                    review.left.push(case);
                    rest.proposals.insert(name, proposal);
                }
            }
            review.snapshots += usize::from(!taken.is_empty());
            files.push(SortedFile { stem, taken, rest });
        }
        let proposed = self.proposed_provenance(id, !review.left.is_empty())?;
        if !review.taken.is_empty() && !proposed.is_of_the_same_driver(&self.latest_provenance(id)?) {
            review.still_named = proposed.device.as_ref().map(|device| device.id());
        }
        Ok((review, files, proposed))
    }

    fn update_crash_sites(&self, id: &str, files: &[SortedFile]) -> Result<()> {
        let before: CrashSites = self.read_own(id, crash_sites::FILE, parse::by_case)?.unwrap_or_default();
        let mut sites = before.clone();
        for (stem, (name, proposal)) in files.iter().flat_map(|file| iter::repeat(&file.stem).zip(&file.taken)) {
            // A result that varies may not have died in the run that proposed it.
            let may_die = proposal.record.as_ref().is_some_and(|it| it.has_death() && it.outcomes.len() > 1);
            let earlier = sites.remove(&format!("{stem}/{name}")).filter(|_| may_die);
            sites.extend(proposal.site.clone().or(earlier).map(|site| (format!("{stem}/{name}"), site)));
        }
        if sites == before { Ok(()) } else { self.save_by_case(id, crash_sites::FILE, &sites) }
    }

    fn save_by_case(&self, id: &str, file: &str, all: &BTreeMap<String, impl serde::Serialize>) -> Result<()> {
        let path = self.root.join(id).join(file);
        if all.is_empty() { remove_if_present(&path) } else { write_atomically(&path, render_by_case(all)?) }
    }

    /// The root's snapshots whose text is not what the current format and expectations give. Unless `is_dry_run`, they
    /// are rewritten.
    pub fn rejudge(&self, catalogue: &Catalogue, is_dry_run: bool) -> Result<Vec<PathBuf>> {
        let _turn = (!is_dry_run && self.root.is_dir()).then(|| self.lock()).transpose()?;
        let mut stale = Vec::new();
        for id in self.ids()? {
            let claimed = self.provenance(&id)?.claims();
            for stem in self.stems(&id)? {
                let mut snapshot = self.stored(&id, &stem)?.unwrap_or_default();
                catalogue.file(&stem).inspect(|file| judge_again(&mut snapshot, file, claimed));
                let (name, text) = (snapshot_name(&stem), render(&snapshot, None));
                if self.read_own(&id, &name, |written| Ok(written == text))? == Some(false) {
                    stale.push((self.root.join(&id).join(name), text));
                }
            }
        }
        stale.iter().filter(|_| !is_dry_run).try_for_each(|(path, text)| write_atomically(path, text))?;
        Ok(stale.into_iter().map(|(path, _)| path).collect())
    }
}

struct SortedFile {
    stem: String,
    taken: Vec<(String, Proposal)>,
    rest: Pending,
}
