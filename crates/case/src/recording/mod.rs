//! What is stored about a device: its records, their pending changes, where it crashed, and its marks.

mod crash_sites;
mod format_1;
mod label;
mod marks;
mod other_versions;
mod pack;
mod parse;
mod pending;
mod pending_provenance;
mod provenance;
mod record;
mod render;
mod review;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use crash_sites::{CrashSite, CrashSites};
pub use label::Label;
pub use marks::{Mark, Marks, Rate};
pub use pack::files_to_send;
pub use pending::{Proposal, Reason};
pub use provenance::{Limits, Provenance};
pub use record::{CaseHash, Entry, Record, Snapshot};
pub use render::describe_outcomes;
pub use review::{PendingCase, Review};
pub use store::Store;

use crate::case::Case;

/// All that is recorded for one device, or for one ICD loader, judged by today's expectations.
pub struct Recording {
    pub id: String,
    pub provenance: Provenance,
    /// By the case file's stem.
    pub snapshots: BTreeMap<String, Snapshot>,
    pub marks: Marks,
    pub other_versions: other_versions::OtherVersions,
    crash_sites: CrashSites,
}

impl Recording {
    pub fn entry(&self, case: &Case) -> Entry<'_> {
        Entry::in_snapshot(self.snapshots.get(case.stem()), case)
    }

    /// Where the case died or hung when it was recorded.
    pub fn crash_site(&self, case_id: &str) -> Option<&CrashSite> {
        let (stem, name) = case_id.split_once('/')?;
        // `cargo insta review` accepts a fix without removing the site.
        self.crash_sites
            .get(case_id)
            .filter(|_| self.snapshots.get(stem).and_then(|file| file.get(name)).is_some_and(Record::has_death))
    }
}
