//! `other-versions.toml`: the records that another version of the driver gave than the one that `device.toml` names.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Provenance, Store, parse};

pub const FILE: &str = "other-versions.toml";

/// The driver's version, by case id.
pub type OtherVersions = BTreeMap<String, String>;

impl Store {
    pub(super) fn other_versions(&self, id: &str) -> Result<OtherVersions> {
        Ok(self.read(id, FILE, parse::by_case)?.unwrap_or_default())
    }

    /// As they will be once these cases are taken from the latest run, and the recording has that provenance.
    pub(super) fn other_versions_after(
        &self,
        id: &str,
        provenance: &Provenance,
        taken: impl Iterator<Item = String>,
    ) -> Result<OtherVersions> {
        let (latest, mut all) = (self.latest_provenance(id)?, self.other_versions(id)?);
        if !provenance.is_of_the_same_driver(&self.provenance(id)?) {
            return Ok(OtherVersions::new());
        }
        let other = latest.device.as_ref().filter(|_| !latest.is_of_the_same_driver(provenance));
        for case in taken {
            all.remove(&case);
            all.extend(other.map(|device| (case, device.driver_version.clone())));
        }
        Ok(all)
    }
}
