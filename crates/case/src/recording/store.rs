//! A folder of recordings: finding them, and reading them.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{
    CrashSites, Marks, Provenance, Recording, Snapshot, crash_sites, marks, parse, provenance, record::judge_again,
};
use crate::{
    case::{CaseFile, Catalogue},
    device::{DeviceInfo, Release},
    spec::Version,
    support::{
        files::{Folder, conflict_marker, show_path},
        project::Project,
        text::did_you_mean,
        threads::in_parallel,
    },
};

pub(super) const SNAPSHOT_SUFFIX: &str = ".snap";

#[derive(Clone)]
pub struct Store {
    /// Where changes go.
    pub root: PathBuf,
    /// The root, and perhaps the built-in recordings under it.
    pub(super) layers: Vec<Folder>,
    /// Read as if everything pending had been accepted.
    includes_pending: bool,
}

impl Store {
    /// The named folder alone. By default, the checkout's folder, or else `./snapshots` over the built-in recordings.
    pub fn open(project: &Project, named: Option<&Path>) -> Self {
        match (named, project.snapshots.clone()) {
            (Some(root), _) => Self::at(root.to_owned()),
            (None, Folder::Disk(root)) => Self::at(root),
            (None, built_in) => {
                let mut store = Self::at("snapshots".into());
                store.layers.push(built_in);
                store
            }
        }
    }

    fn at(root: PathBuf) -> Self {
        Self { layers: vec![Folder::Disk(root.clone())], root, includes_pending: false }
    }

    /// For cases of the user's own, which the built-in recordings know nothing of.
    pub fn without_built_in(self) -> Self {
        Self::at(self.root)
    }

    /// The recordings that come with the program or the checkout, whatever folder a run was given.
    pub fn of_project(project: &Project) -> Self {
        Self { layers: vec![project.snapshots.clone()], root: PathBuf::from("snapshots"), includes_pending: false }
    }

    pub fn has_built_in(&self) -> bool {
        self.layers.len() > 1
    }

    pub fn including_pending(self) -> Self {
        Self { includes_pending: true, ..self }
    }

    /// A recording's own folder holds no recordings, so a run would find nothing to compare with.
    fn ensure_is_not_a_recording(&self) -> Result<()> {
        let is_recording = self.root.join(provenance::FILE).is_file();
        ensure!(
            !is_recording,
            "{} is one recording's folder, and --snapshots needs the folder above it; --baseline chooses a recording there",
            show_path(&self.root)
        );
        Ok(())
    }

    /// The stems of the files with the suffix, by the id of their recording.
    pub(super) fn list(&self, layers: &[Folder], suffix: &str) -> Result<BTreeMap<String, Vec<String>>> {
        self.ensure_is_not_a_recording()?;
        let mut found: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for layer in layers.iter().filter(|layer| layer.exists()) {
            for (id, _) in layer.entries(Path::new(""))?.into_iter().filter(|(_, is_folder)| *is_folder) {
                let files = layer.entries(Path::new(&id))?.into_iter().filter(|(_, is_folder)| !is_folder);
                let stems =
                    files.filter_map(|(file, _)| Some(file.to_str()?.strip_suffix(suffix)?.to_owned())).collect_vec();
                if !stems.is_empty() {
                    found.entry(id.to_string_lossy().into_owned()).or_default().extend(stems);
                }
            }
        }
        Ok(found)
    }

    /// The devices and loaders that have a baseline.
    pub fn ids(&self) -> Result<Vec<String>> {
        Ok(self.all_stems()?.into_keys().collect())
    }

    fn all_stems(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut all = self.list(&self.layers, SNAPSHOT_SUFFIX)?;
        if self.includes_pending {
            self.pending_stems()?.into_iter().for_each(|(id, stems)| all.entry(id).or_default().extend(stems));
        }
        Ok(all)
    }

    /// The recording whose id is `name`, or else those with a word that starts with each of its words, in order.
    pub fn ids_like(&self, name: &str) -> Result<Vec<String>> {
        let mut ids = self.ids()?;
        let is_exact = ids.iter().any(|id| id == name);
        let is_like = |id: &str| {
            let mut words = id.split('-');
            name.to_lowercase().split(['-', ' ']).all(|start| words.any(|word| word.to_lowercase().starts_with(start)))
        };
        ids.retain(|id| if is_exact { id == name } else { is_like(id) });
        // `pocl-3.1` means `pocl-cpu-3.1`, although `pocl-cpu-3.1-aarch64` has those words too.
        let is_on_other_host = |id: &String| {
            let suffix = self.provenance(id).map(|from| from.loader.host.suffix()).unwrap_or_default();
            !suffix.is_empty() && id.strip_suffix(&suffix).is_some_and(|plain| ids.iter().any(|id| id == plain))
        };
        let ids = ids.iter().filter(|id| !is_on_other_host(id)).cloned().collect();
        Ok(ids)
    }

    /// Each device's recording: its id, the device and its driver's library. A damaged one is reported where it is used.
    pub fn devices(&self) -> Result<Vec<(String, DeviceInfo, Option<String>)>> {
        let described = |id: String| self.provenance(&id).ok().and_then(|from| Some((id, from.device?, from.library)));
        Ok(self.ids()?.into_iter().filter_map(described).collect())
    }

    /// The device's recording, if it lies under the id that an earlier version of cl-errata gave it.
    pub fn former_id(&self, id: &str) -> Result<Option<String>> {
        let all = if self.stems(id)?.is_empty() { self.devices()? } else { Vec::new() };
        Ok(all.into_iter().find(|(folder, device, _)| device.first_id() == *folder && device.id() == id).map(|it| it.0))
    }

    /// The one recording that `name` means. Of one implementation's, that is the first of its newest release.
    pub fn resolve(&self, name: &str) -> Result<String> {
        match &self.ids_like(name)?[..] {
            [only] => Ok(only.clone()),
            [] => {
                let ids = self.ids()?;
                bail!("nothing is recorded as `{name}`{}\nRecorded: {}", did_you_mean(name, &ids), ids.join(", "))
            }
            several => {
                let mut releases = Vec::new();
                for id in several {
                    let Provenance { device, loader, .. } = self.provenance(id)?;
                    let of_loader = || (loader.name, Release::new(&loader.version));
                    let (maker, release) = device.map_or_else(of_loader, |it| (it.implementation(), it.release()));
                    releases.push((maker, Reverse(release), id));
                }
                let newest = releases.iter().min().filter(|_| releases.iter().map(|(maker, ..)| maker).all_equal());
                newest
                    .map(|(.., id)| (*id).clone())
                    .with_context(|| format!("`{name}` could mean {}", several.join(" or ")))
            }
        }
    }

    /// From the first layer that has the file.
    pub(super) fn read<T>(&self, id: &str, file: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        self.layers.iter().map(|layer| read_in(layer, id, file, &parse)).flatten_ok().next().transpose()
    }

    /// The root's file, with the verdicts that it shows.
    pub(super) fn stored(&self, id: &str, stem: &str) -> Result<Option<Snapshot>> {
        read_in(&self.layers[0], id, &snapshot_name(stem), parse::snapshot)
    }

    /// The file's records, judged by its expectations for a device that claims this version.
    pub fn baseline(&self, id: &str, file: &CaseFile, claimed: Version) -> Result<Option<Snapshot>> {
        self.snapshot(id, &file.stem, Some(file), claimed)
    }

    fn snapshot(&self, id: &str, stem: &str, file: Option<&CaseFile>, claimed: Version) -> Result<Option<Snapshot>> {
        let own = if self.includes_pending { self.proposed(id, stem)? } else { self.stored(id, stem)? };
        let built_in = self.layers.get(1).map(|layer| read_in(layer, id, &snapshot_name(stem), parse::snapshot));
        let mut snapshots = [own, built_in.transpose()?.flatten()];
        if let Some(file) = file {
            snapshots.iter_mut().flatten().for_each(|snapshot| judge_again(snapshot, file, claimed));
        }
        Ok(snapshots.into_iter().flatten().reduce(|mut own, mut built_in| {
            // A user's own case may have the id of a built-in one. Its record must not hide the other's.
            for case in file.iter().flat_map(|file| &file.cases) {
                let is_current =
                    |snapshot: &Snapshot| snapshot.get(case.name()).is_some_and(|record| record.is_for(case));
                if is_current(&built_in) && !is_current(&own) {
                    own.remove(case.name());
                }
            }
            built_in.extend(own);
            built_in
        }))
    }

    pub fn provenance(&self, id: &str) -> Result<Provenance> {
        let missing = || format!("{} is missing", show_path(&self.root.join(id).join(provenance::FILE)));
        self.read(id, provenance::FILE, Provenance::parse)?.with_context(missing)
    }

    pub fn marks(&self, id: &str) -> Result<Marks> {
        Ok(self.read(id, marks::FILE, Marks::parse)?.unwrap_or_default())
    }

    pub fn crash_sites(&self, id: &str) -> Result<CrashSites> {
        self.layers
            .iter()
            .rev()
            .map(|layer| read_in(layer, id, crash_sites::FILE, parse::by_case))
            .flatten_ok()
            .flatten_ok()
            .collect()
    }

    /// Those of the case files that the recording has a snapshot for.
    pub fn stems(&self, id: &str) -> Result<Vec<String>> {
        Ok(self.all_stems()?.remove(id).unwrap_or_default())
    }

    /// A record whose case the catalogue lacks keeps the verdict that its file shows.
    pub fn recording(&self, id: &str, catalogue: &Catalogue) -> Result<Recording> {
        self.recording_of(id, &self.stems(id)?, catalogue)
    }

    /// Sorted by id.
    pub fn recordings(&self, catalogue: &Catalogue) -> Result<Vec<Recording>> {
        let listed = self.all_stems()?.into_iter().collect_vec();
        in_parallel(&listed, |(id, stems)| self.recording_of(id, stems, catalogue)).into_iter().collect()
    }

    fn recording_of(&self, id: &str, stems: &[String], catalogue: &Catalogue) -> Result<Recording> {
        let provenance =
            if self.includes_pending { self.proposed_provenance(id, false)? } else { self.provenance(id)? };
        let mut snapshots = BTreeMap::new();
        for stem in stems.iter().unique().filter(|stem| catalogue.is_whole || catalogue.file(stem).is_some()) {
            let snapshot = self.snapshot(id, stem, catalogue.file(stem), provenance.claims())?;
            snapshots.extend(snapshot.map(|snapshot| (stem.clone(), snapshot)));
        }
        let mut crash_sites = self.crash_sites(id)?;
        let other_versions = if self.includes_pending {
            let pending = self.pending_cases(id, stems)?;
            crash_sites
                .extend(pending.iter().filter_map(|(case, proposal)| Some((case.clone(), proposal.site.clone()?))));
            self.other_versions_after(id, &provenance, pending.into_keys())?
        } else {
            self.other_versions(id)?
        };
        let crash_sites = crash_sites.into_iter().map(|(case, site)| (case, site.without_private_parts())).collect();
        Ok(Recording { id: id.to_owned(), provenance, snapshots, marks: self.marks(id)?, other_versions, crash_sites })
    }
}

pub(super) fn snapshot_name(stem: &str) -> String {
    format!("{stem}{SNAPSHOT_SUFFIX}")
}

/// `None` if there is no such file.
pub(super) fn read_in<T>(layer: &Folder, id: &str, file: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let path = Path::new(id).join(file);
    if !layer.has(&path) {
        return Ok(None);
    }
    let text = layer.read_text(&path)?;
    let parsed = parse(&text).map_err(|error| conflict_marker(&text).unwrap_or(error));
    let state = match &parsed {
        Err(error) if error.is::<parse::OtherFormat>() => "needs a newer cl-errata",
        _ if file == marks::FILE => "has a mistake",
        _ => "is damaged",
    };
    parsed.with_context(|| format!("{} {state}", layer.show(&path))).map(Some)
}
