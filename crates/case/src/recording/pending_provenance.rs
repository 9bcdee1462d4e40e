//! `device.toml.new`: where the pending results came from, and whether the recording may take that name.

use anyhow::Result;

use super::{
    Provenance, Store,
    pending::{pending_name, remove_if_present},
    provenance,
    store::SNAPSHOT_SUFFIX,
};
use crate::support::saving::write_atomically;

impl Store {
    /// That of the run whose results are pending, or else the baseline's.
    pub fn latest_provenance(&self, id: &str) -> Result<Provenance> {
        self.pending_provenance(id)?.map_or_else(|| self.provenance(id), Ok)
    }

    /// What the recording would say of itself if all that is pending were accepted. Records that another version of
    /// the driver gave must not pass for those of the run's.
    pub(super) fn proposed_provenance(&self, id: &str, leaves_some_pending: bool) -> Result<Provenance> {
        let own = self.read(id, provenance::FILE, Provenance::parse)?;
        let mut latest = self.latest_provenance(id)?;
        // A device that was lost could not be asked for them.
        if let Some(own) = own.as_ref().filter(|own| latest.limits.is_empty() && own.is_of_the_same_driver(&latest)) {
            latest.limits.clone_from(&own.limits);
        }
        let keeps_old_records =
            (latest.is_of_a_partial_run || leaves_some_pending) && !self.stems_with(id, SNAPSHOT_SUFFIX)?.is_empty();
        let kept = own.filter(|own| keeps_old_records && !own.is_of_the_same_driver(&latest));
        Ok(kept.unwrap_or(latest.accepted()))
    }

    pub(super) fn propose_provenance(&self, id: &str, mut from: Provenance) -> Result<()> {
        let path = self.root.join(id).join(provenance::FILE);
        if !path.exists() {
            // `cargo insta review` knows nothing of provenance, so it is put in place at once. Over a built-in
            // recording, that is the built-in one's.
            let first = self.provenance(id).unwrap_or_else(|_| from.clone().accepted());
            write_atomically(&path, first.render()?)?;
        }
        let earlier = self.pending_provenance(id).ok().flatten().filter(|it| it.is_of_the_same_driver(&from));
        from.is_of_a_partial_run &= earlier.is_none_or(|earlier| earlier.is_of_a_partial_run);
        if self.provenance(id).is_ok_and(|own| own == from.clone().accepted()) {
            return remove_if_present(&path.with_file_name(pending_name(provenance::FILE)));
        }
        write_atomically(&path.with_file_name(pending_name(provenance::FILE)), from.render()?)
    }

    fn pending_provenance(&self, id: &str) -> Result<Option<Provenance>> {
        self.read_own(id, &pending_name(provenance::FILE), Provenance::parse)
    }

    pub(super) fn remove_unused_provenance(&self, id: &str) -> Result<()> {
        let path = self.root.join(id).join(pending_name(provenance::FILE));
        if path.exists() && self.pending_stems(id)?.is_empty() { remove_if_present(&path) } else { Ok(()) }
    }

    /// Removes each pending `device.toml` that no pending snapshot goes with.
    pub fn remove_stranded_provenance(&self) -> Result<()> {
        for id in &self.ids_with(|id| self.stems_with(id, &pending_name(provenance::FILE)))? {
            let _turn = self.lock()?;
            self.remove_unused_provenance(id)?;
        }
        Ok(())
    }
}
