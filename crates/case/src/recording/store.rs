//! A folder of recordings: finding them, and reading them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{
    CrashSite, CrashSites, Marks, Provenance, Recording, Snapshot, crash_sites, marks, parse, pending::pending_name,
    provenance, record::judge_again,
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
    layers: Vec<Folder>,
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

    /// The names of the folders, if `inside` is empty, or else of the files in that one.
    fn names(&self, inside: &str) -> Result<BTreeSet<String>> {
        // A recording's own folder holds no recordings, so a run would find nothing to compare with.
        ensure!(
            !self.root.join(provenance::FILE).is_file(),
            "{} is one recording's folder, and --snapshots needs the folder above it; --baseline chooses a recording there",
            show_path(&self.root)
        );
        let layers = self.layers.iter().filter(|layer| layer.has_folder(inside.as_ref()));
        let entries = layers.map(|layer| layer.entries(inside.as_ref())).flatten_ok();
        entries
            .filter_map_ok(|(name, is_folder)| name.into_string().ok().filter(|_| is_folder == inside.is_empty()))
            .collect()
    }

    /// The stems of the recording's files that end so.
    pub(super) fn stems_with(&self, id: &str, suffix: &str) -> Result<Vec<String>> {
        Ok(self.names(id)?.iter().filter_map(|file| file.strip_suffix(suffix).map(str::to_owned)).collect())
    }

    /// Those of the case files that the recording has a snapshot for.
    pub fn stems(&self, id: &str) -> Result<Vec<String>> {
        let pending = self.includes_pending.then(|| self.pending_stems(id)).transpose()?;
        Ok(self.stems_with(id, SNAPSHOT_SUFFIX)?.into_iter().chain(pending.into_iter().flatten()).unique().collect())
    }

    pub(super) fn pending_stems(&self, id: &str) -> Result<Vec<String>> {
        self.clone().without_built_in().stems_with(id, &pending_name(SNAPSHOT_SUFFIX))
    }

    /// The devices and loaders that have a baseline.
    pub fn ids(&self) -> Result<Vec<String>> {
        self.ids_with(|id| self.stems(id))
    }

    pub fn pending_ids(&self) -> Result<Vec<String>> {
        self.ids_with(|id| self.pending_stems(id))
    }

    pub(super) fn ids_with(&self, stems: impl Fn(&str) -> Result<Vec<String>>) -> Result<Vec<String>> {
        self.names("")?.into_iter().map(|id| Ok((!stems(&id)?.is_empty()).then_some(id))).flatten_ok().collect()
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
        Ok(ids.iter().filter(|id| !is_on_other_host(id)).cloned().collect())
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

    /// From the root alone.
    pub(super) fn read_own<T>(&self, id: &str, file: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        read_in(&self.layers[0], id, file, parse)
    }

    /// The root's file, with the verdicts that it shows.
    pub(super) fn stored(&self, id: &str, stem: &str) -> Result<Option<Snapshot>> {
        self.read_own(id, &snapshot_name(stem), parse::snapshot)
    }

    /// The file's records, judged by its expectations for a device that claims this version.
    pub fn baseline(&self, id: &str, file: &CaseFile, claimed: Version) -> Result<Option<Snapshot>> {
        self.snapshot(id, &file.stem, Some(file), claimed)
    }

    fn snapshot(&self, id: &str, stem: &str, file: Option<&CaseFile>, claimed: Version) -> Result<Option<Snapshot>> {
        let own = match self.includes_pending {
            true => Some(self.pending(id, stem)?.proposed()).filter(|snapshot| !snapshot.is_empty()),
            false => self.stored(id, stem)?,
        };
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

    /// Older recordings kept the paths that drivers print.
    pub fn crash_sites(&self, id: &str) -> Result<CrashSites> {
        let files = self.layers.iter().rev().map(|layer| read_in(layer, id, crash_sites::FILE, parse::by_case));
        files.flatten_ok().flatten_ok().map_ok(|(case, site)| (case, CrashSite::without_private_parts(site))).collect()
    }

    /// Sorted by id. With only a part of the catalogue, they hold only that part's files.
    pub fn recordings(&self, catalogue: &Catalogue) -> Result<Vec<Recording>> {
        let is_wanted = |stem: &String| catalogue.is_whole || catalogue.file(stem).is_some();
        in_parallel(&self.ids()?, |id| self.part_of(id, catalogue, is_wanted)).into_iter().collect()
    }

    /// A record whose case the catalogue lacks keeps the verdict that its file shows.
    pub fn recording(&self, id: &str, catalogue: &Catalogue) -> Result<Recording> {
        self.part_of(id, catalogue, |_| true)
    }

    fn part_of(&self, id: &str, catalogue: &Catalogue, is_wanted: impl Fn(&String) -> bool) -> Result<Recording> {
        let provenance =
            if self.includes_pending { self.proposed_provenance(id, false)? } else { self.provenance(id)? };
        let mut snapshots = BTreeMap::new();
        for stem in self.stems(id)?.into_iter().filter(is_wanted) {
            let snapshot = self.snapshot(id, &stem, catalogue.file(&stem), provenance.claims())?;
            snapshots.extend(snapshot.map(|snapshot| (stem, snapshot)));
        }
        let (mut crash_sites, mut other_versions) = (self.crash_sites(id)?, self.other_versions(id)?);
        if self.includes_pending {
            let mut cases = Vec::new();
            for stem in self.pending_stems(id)? {
                for (name, proposal) in self.pending(id, &stem)?.proposals {
                    cases.push(format!("{stem}/{name}"));
                    crash_sites.extend(cases.last().cloned().zip(proposal.site.map(CrashSite::without_private_parts)));
                }
            }
            other_versions = self.other_versions_after(id, &provenance, cases.into_iter())?;
        }
        Ok(Recording { id: id.to_owned(), provenance, snapshots, marks: self.marks(id)?, other_versions, crash_sites })
    }
}

pub(super) fn snapshot_name(stem: &str) -> String {
    format!("{stem}{SNAPSHOT_SUFFIX}")
}

/// `None` if there is no such file.
fn read_in<T>(layer: &Folder, id: &str, file: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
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
