//! A recording as files to send in, with nothing that names the sender or their machine.

use anyhow::Result;

use super::{
    CrashSites, Recording, Snapshot, crash_sites, provenance,
    render::{render, render_by_case},
    store::snapshot_name,
};
use crate::{case::Catalogue, judge::Fact, support::privacy::without_private_parts};

/// Names and texts. Marks are a team's own notes, and records of cases that the catalogue lacks are a user's own, so both
/// stay out. So do those of another version of the driver.
pub fn files_to_send(recording: &Recording, catalogue: &Catalogue) -> Result<Vec<(String, String)>> {
    let mut files = vec![(provenance::FILE.to_owned(), in_toml(&recording.provenance.render()?)?)];
    let mut sites = CrashSites::new();
    for file in &catalogue.files {
        let mut snapshot = Snapshot::new();
        for case in &file.cases {
            let record = recording.snapshots.get(&*file.stem).and_then(|all| all.get(case.name()));
            let record = record.filter(|_| !recording.other_versions.contains_key(&case.id));
            let Some(mut record) = record.filter(|record| record.is_for(case)).cloned() else { continue };
            for fact in record.outcomes.iter_mut().flat_map(|outcome| &mut outcome.transcript.0) {
                // Before format 3, this text was stored as it came.
                if let Fact::Error(reason) = fact {
                    *reason = without_private_parts(reason);
                }
            }
            snapshot.insert(case.name().to_owned(), record);
            sites.extend(recording.crash_site(&case.id).map(|site| (case.id.clone(), site.clone())));
        }
        files.extend((!snapshot.is_empty()).then(|| (snapshot_name(&file.stem), render(&snapshot, None))));
    }
    if !sites.is_empty() {
        files.push((crash_sites::FILE.to_owned(), render_by_case(&sites)?));
    }
    Ok(files)
}

fn in_toml(text: &str) -> Result<String> {
    fn redact(value: &mut toml::Value) {
        match value {
            toml::Value::String(text) => *text = without_private_parts(text),
            toml::Value::Array(items) => items.iter_mut().for_each(redact),
            toml::Value::Table(table) => table.iter_mut().for_each(|(_, item)| redact(item)),
            _ => {}
        }
    }
    let mut document = toml::Value::Table(text.parse()?);
    redact(&mut document);
    Ok(toml::to_string_pretty(&document)?)
}
