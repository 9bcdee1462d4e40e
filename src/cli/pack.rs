//! `cl-errata pack`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;

use crate::{
    case::{Catalogue, Tag},
    flags::Snapshots,
    recording::{Recording, Store, files_to_send},
    support::{
        files::show_path,
        project::Project,
        saving::write_atomically,
        text::{counted, printable},
    },
    terminal,
};

#[derive(Args)]
pub struct Pack {
    /// The recording: its id, or enough of it. Its pending results are included
    recording: String,
    /// The archive to write [default: ID.tar.gz]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    snapshots: Snapshots,
}

impl Pack {
    pub fn execute(self, project: &Project) -> Result<()> {
        let store = self.snapshots.open(project).including_pending();
        let own = store.clone().without_built_in().including_pending().resolve(&self.recording);
        let (id, catalogue) = (own.or_else(|_| store.resolve(&self.recording))?, Catalogue::load(project, None)?);
        let device = store.recording(&id, &catalogue)?;
        let own_cases = catalogue.cases().filter(|case| case.has(Tag::Loader) == device.provenance.device.is_none());
        let (missing, recorded): (Vec<_>, Vec<_>) = own_cases
            .partition(|case| device.entry(case).outcomes().is_empty() || device.other_versions.contains_key(&case.id));
        ensure!(!recorded.is_empty(), "{} holds no case of the catalogue", printable(&id));
        let missing = missing.iter().filter(|case| !case.has(Tag::Hazard)).count();
        if missing > 0 {
            let missing = counted(missing, "case");
            terminal::warn(format_args!(
                "the recording lacks {missing}; a run with no filter and no --quick adds them, on a GPU with --faults"
            ));
        }

        let loader = device.provenance.loader.id();
        let is_new =
            loader != id && store.ids()?.contains(&loader) && !Store::of_project(project).ids()?.contains(&loader);
        let mut recordings = vec![device];
        recordings.extend(is_new.then(|| store.recording(&loader, &catalogue)).transpose()?);
        let out = self.out.unwrap_or_else(|| format!("{id}.tar.gz").into());
        write_atomically(&out, pack(&recordings, &catalogue)?)?;
        terminal::tell(format_args!(
            "Packed {} in {}.\nIt holds {} results, where the driver crashed, the driver's own description and limits, the system's \
             name and the date. Marks, addresses and the folders of paths are left out.\nAttach it to an issue of cl-errata, or unpack it in a \
             checkout for a pull request.",
            recordings.iter().map(|recording| printable(&recording.id)).join(" and "),
            show_path(&out),
            recorded.len(),
        ));
        Ok(())
    }
}

/// A `.tar.gz` that unpacks into a checkout.
fn pack(recordings: &[Recording], catalogue: &Catalogue) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for recording in recordings {
        for (name, text) in files_to_send(recording, catalogue)? {
            // A new header has no owner and no time.
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("snapshots/{}/{name}", recording.id), text.as_bytes())?;
        }
    }
    Ok(archive.into_inner()?.finish()?)
}
