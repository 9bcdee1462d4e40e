//! A run from end to end: chooses cases, has them run, compares them with the baselines, and leaves what differs pending.

use std::{collections::BTreeMap, path::Path, time::Instant};

use anyhow::Result;
use itertools::Itertools;

use super::{
    CaseResult, FileResults, RecordingResults, RunOptions, RunResults, Status,
    baseline::Baseline,
    basics::Inability,
    compare::{Seen, compare},
    display::warn_before_faults,
    missing::{Absence, absences},
    plan::{Guides, Plan},
    stale_marks::stale_marks,
};
use crate::{
    case::{Case, CaseFile, Catalogue, Tag},
    device::{DeviceInfo, LoaderInfo},
    judge::Outcome,
    os,
    pool::{self, Device, Evidence, Survey},
    recording::{CrashSite, CrashSites, Label, Proposal, Provenance, Reason, Store},
    spec::Version,
    support::project::Project,
    terminal::Progress,
};

pub struct Session<'a> {
    pub project: &'a Project,
    pub catalogue: &'a Catalogue,
    pub store: &'a Store,
    pub options: &'a RunOptions,
    /// Whether a case is wanted for the recording with this id.
    pub wanted: &'a dyn Fn(&str, &Case) -> bool,
}

/// By the case's id.
type AllSeen<'a> = BTreeMap<&'a str, Seen>;

impl<'a> Session<'a> {
    /// `on_finished` gets the results of each device as it finishes, and last those of the loader.
    pub fn run(
        &self,
        devices: &[&Device],
        mut on_finished: impl FnMut(&RecordingResults) -> Result<()>,
    ) -> Result<RunResults<'a>> {
        let mut all = RunResults::default();
        let Some(first) = devices.first() else { return Ok(all) };
        let mut finish = |mut results: RecordingResults<'a>| {
            // The results are worth telling even if they cannot be kept.
            all.save_error = all.save_error.take().or(self.leave_pending(&mut results).err());
            if !results.files.is_empty() || results.left_out + results.faults_left_out > 0 || results.loss.is_some() {
                on_finished(&results)?;
                all.recordings.push(results);
            }
            anyhow::Ok(())
        };
        let (loader, mut loader_seen) = (self.baseline(&first.loader.id(), Version::NEWEST)?, AllSeen::new());
        for device in devices {
            finish(self.run_device(device, &loader, &mut loader_seen)?)?;
        }
        let mut results = RecordingResults::new(&loader.id, &loader.id, provenance_now(first.loader.clone(), None));
        self.compare(&mut results, &loader, loader_seen)?;
        finish(results)?;
        Ok(all)
    }

    /// The cases that a run would give a result for, each with the id of the recording that it belongs to.
    pub fn planned(&self, devices: &[&Device]) -> Result<Vec<(String, &'a Case)>> {
        let Some(first) = devices.first() else { return Ok(Vec::new()) };
        let (loader, mut planned) = (self.baseline(&first.loader.id(), Version::NEWEST)?, Vec::new());
        for device in devices {
            let own = self.baseline(self.options.recording_of(device), device.info.claims())?;
            let guides = Guides::new(self, device, &own, &loader)?;
            let Plan { jobs, not_run, .. } = guides.plan(self, device, None)?;
            let cases = jobs.into_iter().map(|(case, _)| case).chain(not_run.into_iter().map(|(case, _)| case));
            planned.extend(cases.map(|case| (if case.has(Tag::Loader) { &loader.id } else { &own.id }.clone(), case)));
        }
        Ok(planned)
    }

    pub fn absences<'s>(&self, survey: &'s Survey) -> Result<Vec<Absence<'s>>> {
        absences(survey, &self.options.device.selectors, &[self.store, &Store::of_project(self.project)])
    }

    pub fn baseline(&self, id: &str, claimed: Version) -> Result<Baseline<'a>> {
        self.baseline_for(id, claimed, &|case| (self.wanted)(id, case))
    }

    pub fn baseline_for(&self, id: &str, claimed: Version, wanted: &dyn Fn(&Case) -> bool) -> Result<Baseline<'a>> {
        Baseline::read(self.store, id, self.catalogue, claimed, wanted)
    }

    /// Whether the filters choose the case. `--quick` and marks may still leave it out.
    pub fn chooses(&self, case: &Case, baseline: &Baseline) -> bool {
        let verdicts = &self.options.verdicts;
        (self.wanted)(&baseline.id, case)
            && !(self.options.no_faults && case.has(Tag::Fault))
            && (verdicts.is_empty()
                || baseline.recorded(case).iter().any(|outcome| verdicts.contains(&outcome.verdict)))
    }

    fn run_device(
        &self,
        device: &Device,
        loader: &Baseline<'a>,
        loader_seen: &mut AllSeen<'a>,
    ) -> Result<RecordingResults<'a>> {
        let (options, started) = (self.options, Instant::now());
        let own = self.baseline(options.recording_of(device), device.info.claims())?;
        let provenance =
            provenance_now(device.loader.clone(), Some(device.info.clone())).with_library(device.source.file_name());
        let mut results = RecordingResults::new(&own.id, &device.id, provenance);
        let inability = Inability::of(self, device, &own.id)?;
        results.provenance.labels.extend(inability.and_then(Inability::label));
        let guides = Guides::new(self, device, &own, loader)?;
        let Plan { jobs, not_run: mut seen, left_out, faults_left_out } = guides.plan(self, device, inability)?;
        let (cases, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        (results.left_out, results.faults_left_out) = (left_out, faults_left_out);
        if !jobs.is_empty() {
            warn_before_faults(device, &jobs);
            // A tool needs the terminal to itself.
            let progress = options.wrap.is_none().then(|| Progress::start(&device.id, jobs.len()));
            let advance = || progress.iter().for_each(Progress::advance);
            let finished = pool::run_on(device, &jobs, &options.settings(device.info.kind), &advance)?;
            (results.costs, results.loss) = (finished.costs, finished.loss);
            // A tool changes what a driver does, and hides how it died.
            let seen_of = |(case, confirmed): (_, Option<_>)| {
                Some((
                    case,
                    if options.wrap.is_some() { Seen::Withheld(confirmed?) } else { Seen::of(case, confirmed?) },
                ))
            };
            seen.extend(cases.into_iter().zip(finished.results).filter_map(seen_of));
        }
        let mut own_seen = AllSeen::new();
        for (case, seen) in seen {
            let all = if case.has(Tag::Loader) { &mut *loader_seen } else { &mut own_seen };
            let seen = all.remove(&*case.id).into_iter().fold(seen, |later, earlier| earlier.and(later));
            all.insert(&case.id, seen);
        }
        self.compare(&mut results, &own, own_seen)?;
        results.duration = started.elapsed();
        if results.files.iter().any(FileResults::differs) {
            results.provenance.limits = pool::limits(device, options.timeout());
            results.provenance.is_of_a_partial_run = !self.ran_all_that_is_recorded(&results)?;
        }
        Ok(results)
    }

    fn ran_all_that_is_recorded(&self, results: &RecordingResults) -> Result<bool> {
        let is_known = |stem: &String| self.catalogue.file(stem).is_some();
        Ok(!self.options.leaves_cases_out()
            && results.faults_left_out == 0
            && results.loss.is_none()
            && self.catalogue.cases().all(|case| case.has(Tag::Loader) || (self.wanted)(&results.id, case))
            && self.store.stems(&results.id)?.iter().all(is_known))
    }

    fn compare(&self, results: &mut RecordingResults<'a>, baseline: &Baseline, mut seen: AllSeen) -> Result<()> {
        results.has_baseline = !baseline.snapshots.is_empty() || self.store.ids()?.contains(&results.id);
        let sites = self.options.refresh.then(|| self.store.crash_sites(&results.id)).transpose()?;
        for file in &self.catalogue.files {
            let result = |case: &'a Case| {
                let recorded = baseline.recorded(case);
                let mut result =
                    compare(case, seen.remove(&*case.id)?, recorded, baseline.marks.of(&case.id), self.options.refresh);
                // These flags are for finding what a record lacks.
                if self.options.repeat > 0 || self.options.refresh {
                    result.pending = result.pending.or(result.change().map(Reason::Changed));
                }
                if sites.as_ref().is_some_and(|sites| can_refresh(&result, recorded, sites)) {
                    result.pending = Some(Reason::Refreshed);
                }
                Some(result)
            };
            let cases = file.cases.iter().filter_map(result).collect_vec();
            if !cases.is_empty() {
                let obsolete = self.obsolete(file, baseline, results.is_loader())?;
                results.files.push(FileResults { stem: &file.stem, cases, obsolete });
            }
        }
        results.warnings = stale_marks(&baseline.marks, self.catalogue, results);
        Ok(())
    }

    /// The names of the recorded cases that have left the file. Only a run of the whole file may drop them.
    fn obsolete(&self, file: &CaseFile, baseline: &Baseline, is_loader: bool) -> Result<Vec<String>> {
        let options = self.options;
        let is_whole = !options.leaves_cases_out()
            && options.wrap.is_none()
            && file.cases.iter().all(|case| (self.wanted)(&baseline.id, case));
        // Over the built-in recordings, an unknown record is that of a user's own case with the same stem.
        let Some(snapshot) = baseline.snapshots.get(&*file.stem).filter(|_| is_whole && !self.store.has_built_in())
        else {
            return Ok(Vec::new());
        };
        let lacks = |file: &CaseFile, name: &str| {
            !file.cases.iter().any(|case| case.name() == name && case.has(Tag::Loader) == is_loader)
        };
        let mut names = snapshot.keys().filter(|name| lacks(file, name)).cloned().collect_vec();
        if !names.is_empty() && options.cases.is_some() && options.snapshots.is_none() {
            // And the reverse: the default folder also holds the catalogue's records.
            let has_stem = |path: &Path| path.file_stem().is_some_and(|stem| *stem == *file.stem);
            let built_in = Catalogue::load_only(self.project, None, has_stem)?;
            names.retain(|name| built_in.files.iter().all(|file| lacks(file, name)));
        }
        Ok(names)
    }

    fn leave_pending(&self, results: &mut RecordingResults) -> Result<()> {
        let id = &results.id;
        for file in results.files.iter().filter(|file| file.differs() || self.store.has_pending(id, file.stem)) {
            let proposal = |result: &CaseResult| {
                let site = result.evidence.as_ref().filter(|_| result.record.has_death()).and_then(Evidence::site);
                Some(Proposal::new(result.pending?, Some(result.record.clone()), site))
            };
            let compared = file.cases.iter().filter(|result| result.status != Status::NotCompared);
            let removed = file.obsolete.iter().map(|name| (&**name, Some(Proposal::new(Reason::Removed, None, None))));
            let updates = compared.map(|result| (result.case.name(), proposal(result))).chain(removed).collect();
            self.store.propose(id, file.stem, &results.provenance, updates)?;
        }
        // nextest's trials each have a process, and would take each other's results for an earlier run's.
        if self.catalogue.is_whole && !results.files.is_empty() {
            let own: usize = results.files.iter().map(|file| file.obsolete.len()).sum::<usize>()
                + results.cases().filter(|result| result.pending.is_some()).count();
            // A damaged pending file is for `accept` to report.
            let all = self.store.review(id, &|_| true).map_or(0, |review| review.taken.len());
            results.pending_from_earlier = all.saturating_sub(own);
        }
        Ok(())
    }
}

/// Whether an unchanged result has something that its record lacks: all that today's format keeps, or its crash site.
fn can_refresh(result: &CaseResult, recorded: &[Outcome], sites: &CrashSites) -> bool {
    let site = result.evidence.as_ref().filter(|_| result.record.has_death()).and_then(Evidence::site);
    result.status == Status::Unchanged
        && (result.record.outcomes != recorded
            || site.is_some_and(|site| {
                sites.get(&result.case.id).cloned().map(CrashSite::without_private_parts) != Some(site)
            }))
}

/// Of a recording that is made here and today, of the device or else of its loader.
fn provenance_now(loader: LoaderInfo, device: Option<DeviceInfo>) -> Provenance {
    let no_hardware = device.as_ref().is_some_and(|device| device.is_simulated).then_some(Label::NoHardware);
    let labels = no_hardware.into_iter().chain(os::wine_version().map(|_| Label::Wine)).collect();
    Provenance::new(chrono::Utc::now().date_naive().to_string(), os::system_name(), labels, loader, device)
}
