//! A run from end to end: chooses cases, has them run, compares them with the baselines, and leaves what differs pending.

use std::{collections::HashMap, path::Path, time::Instant};

use anyhow::Result;
use itertools::Itertools;

use super::{
    CaseResult, FileResults, RecordingResults, RunOptions, RunResults, Status,
    baseline::Baseline,
    compare::{Seen, compare},
    display_warning::warn_before_faults,
    missing_drivers::missing,
    nearest::nearest,
    opening_check::inability,
    plan::{Plan, plan},
    results::Effort,
};
use crate::{
    case::{Case, CaseFile, Catalogue, Tag},
    os,
    pool::{self, AbsentDriver, Device, Pool, Survey},
    recording::{Label, Proposal, Provenance, Reason, Store},
    spec::Version,
    support::project::Project,
    terminal::Progress,
};

pub struct Session<'a> {
    pub project: &'a Project,
    pub catalogue: &'a Catalogue,
    pub options: &'a RunOptions,
    pub survey: &'a Survey,
    pub store: Store,
    /// Those chosen, each with the id of its recording. There is at least one.
    pub devices: Vec<(&'a Device, String)>,
    pub missing: Vec<&'a AbsentDriver>,
    /// Whether a case is wanted for the recording with this id.
    pub wanted: &'a dyn Fn(&str, &Case) -> bool,
}

/// By the case's id.
type AllSeen = HashMap<String, Seen>;

impl<'a> Session<'a> {
    /// It wants every case.
    pub fn open(
        project: &'a Project,
        catalogue: &'a Catalogue,
        options: &'a RunOptions,
        survey: &'a Survey,
    ) -> Result<Self> {
        let store = options.folders.store(project);
        let devices = options.with_recordings(survey.select(&options.device.selectors)?, &store)?;
        let missing = missing(survey, &options.device.selectors, [&store, &Store::of_project(project)])?;
        Ok(Self { project, catalogue, options, survey, store, devices, missing, wanted: &|_, _| true })
    }

    /// `on_finished` gets the results of each device as it finishes, and last those of the loader.
    pub fn run(&'a self, mut on_finished: impl FnMut(&RecordingResults) -> Result<()>) -> Result<RunResults<'a>> {
        let mut all = RunResults { session: self, recordings: Vec::new(), is_part_of_a_run: false, save_error: None };
        let mut finish = |mut results: RecordingResults<'a>| {
            // The results are worth telling even if they cannot be kept.
            all.save_error = all.save_error.take().or(self.leave_pending(&mut results).err());
            if !results.files.is_empty() || !results.effort.is_complete() {
                on_finished(&results)?;
                all.recordings.push(results);
            }
            anyhow::Ok(())
        };
        let (loader, mut loader_seen) = (self.loader_baseline()?, AllSeen::new());
        for (device, id) in &self.devices {
            finish(self.run_device(device, id, &loader, &mut loader_seen)?)?;
        }
        let (id, from) = (loader.id.clone(), provenance_now(self.devices[0].0));
        finish(self.compare(id, from, loader, loader_seen, Effort::default())?)?;
        Ok(all)
    }

    /// Tells each case that a run would give a result for, with the id of the recording that it belongs to.
    pub fn for_each_planned(&self, mut note: impl FnMut(&str, &Case)) -> Result<()> {
        let loader = self.loader_baseline()?;
        for (device, id) in &self.devices {
            let own = self.device_baseline(device, id)?;
            let Plan { jobs, not_run, .. } = plan(self, device, [&own, &loader], None)?;
            let cases = jobs.iter().map(|job| job.case).chain(not_run.iter().map(|(case, _)| *case));
            cases.for_each(|case| note(if case.has(Tag::Loader) { &loader.id } else { id }, case));
        }
        Ok(())
    }

    fn loader_baseline(&self) -> Result<Baseline> {
        let id = self.devices[0].0.loader.id();
        Baseline::read(&self.store, &id, self.catalogue, Version::NEWEST, |case| (self.wanted)(&id, case))
    }

    fn device_baseline(&self, device: &Device, id: &str) -> Result<Baseline> {
        let own = Baseline::read(&self.store, id, self.catalogue, device.info.claims(), |it| (self.wanted)(id, it))?;
        let may_run = |case: &Case| !case.has(Tag::Hazard) || self.options.workers.allow_hazards;
        let is_new =
            |it: &Case| !it.has(Tag::Loader) && may_run(it) && own.recorded(it).is_empty() && self.chooses(it, &own);
        let nearest = self.catalogue.cases().any(is_new).then(|| nearest(self, id, &device.info, is_new));
        Ok(Baseline { nearest: nearest.transpose()?.flatten().map(Box::new), ..own })
    }

    /// Whether the filters choose the case. `--quick` and marks may still leave it out.
    pub fn chooses(&self, case: &Case, baseline: &Baseline) -> bool {
        let verdicts = &self.options.verdicts;
        (self.wanted)(&baseline.id, case)
            && !(self.options.no_faults && case.has(Tag::Fault))
            && (verdicts.is_empty() || baseline.recorded(case).iter().any(|it| verdicts.contains(&it.verdict)))
    }

    fn run_device(
        &self,
        device: &Device,
        id: &str,
        loader: &Baseline,
        loader_seen: &mut AllSeen,
    ) -> Result<RecordingResults<'a>> {
        let (settings, started) = (&self.options.workers, Instant::now());
        let (own, inability) = (self.device_baseline(device, id)?, inability(self, device, id)?);
        let Plan { jobs, not_run: mut seen, mut effort } = plan(self, device, [&own, loader], inability)?;
        if !jobs.is_empty() {
            warn_before_faults(device, &jobs);
            // A tool needs the terminal to itself, changes what a driver does, and hides how it died.
            let progress = settings.wrap.is_none().then(|| Progress::start(&device.id, jobs.len()));
            let seen_of = |case, ran| if settings.wrap.is_some() { Seen::Withheld(ran) } else { Seen::of(case, ran) };
            let (pool, advance) =
                (Pool { device, settings, costs: &effort.costs }, || progress.iter().for_each(Progress::advance));
            let (results, loss) = pool::run_on(pool, &jobs, &advance)?;
            seen.extend(jobs.iter().zip(results).filter_map(|(job, ran)| Some((job.case, seen_of(job.case, ran?)))));
            effort.loss = loss;
        }
        let mut own_seen = AllSeen::new();
        for (case, seen) in seen {
            let all = if case.has(Tag::Loader) { &mut *loader_seen } else { &mut own_seen };
            let seen = all.remove(&case.id).into_iter().fold(seen, |later, earlier| earlier.and(later));
            all.insert(case.id.clone(), seen);
        }
        let mut from = provenance_now(device);
        from.labels.extend(inability.or(device.info.is_simulated.then_some(Label::NoHardware)));
        from.labels.sort();
        (from.device, from.library) = (Some(device.info.clone()), Some(device.source.file_name().to_owned()));
        let mut results = self.compare(device.id.clone(), from, own, own_seen, effort)?;
        results.effort.duration = started.elapsed();
        if results.files.iter().any(FileResults::differs) {
            results.provenance.limits = pool::limits(device, settings.timeout);
            results.provenance.is_of_a_partial_run = self.options.leaves_cases_out()
                || !results.effort.is_complete()
                || self.catalogue.cases().any(|case| !case.has(Tag::Loader) && !(self.wanted)(id, case))
                || self.store.stems(id)?.iter().any(|stem| self.catalogue.file(stem).is_none());
        }
        Ok(results)
    }

    fn compare(
        &self,
        device_id: String,
        provenance: Provenance,
        baseline: Baseline,
        mut seen: AllSeen,
        effort: Effort,
    ) -> Result<RecordingResults<'a>> {
        let sites = self.options.workers.refresh.then(|| self.store.crash_sites(&baseline.id)).transpose()?;
        let mut files = Vec::new();
        for file in &self.catalogue.files {
            let result =
                |case: &'a Case| Some(compare(case, seen.remove(&case.id)?, &baseline, sites.as_ref(), self.options));
            let cases = file.cases.iter().filter_map(result).collect_vec();
            if !cases.is_empty() {
                let obsolete = self.obsolete(file, &baseline, provenance.device.is_none())?;
                files.push(FileResults { stem: &file.stem, cases, obsolete });
            }
        }
        Ok(RecordingResults { device_id, provenance, baseline, files, effort, pending_from_earlier: 0 })
    }

    /// The names of the recorded cases that have left the file. Only a run of the whole file may drop them.
    fn obsolete(&self, file: &CaseFile, baseline: &Baseline, is_loader: bool) -> Result<Vec<String>> {
        let options = self.options;
        let is_whole = !options.leaves_cases_out()
            && options.workers.wrap.is_none()
            && file.cases.iter().all(|case| (self.wanted)(&baseline.id, case));
        // Over the built-in recordings, an unknown record is that of a user's own case with the same stem.
        let snapshot = baseline.snapshots.get(&file.stem).filter(|_| is_whole && !self.store.has_built_in());
        let lacks = |file: &CaseFile, name: &str| {
            !file.cases.iter().any(|case| case.name() == name && case.has(Tag::Loader) == is_loader)
        };
        let mut names =
            snapshot.iter().flat_map(|it| it.keys()).filter(|name| lacks(file, name)).cloned().collect_vec();
        if !names.is_empty() && options.folders.cases.is_some() && options.folders.snapshots.folder.is_none() {
            // And the reverse: the default folder also holds the catalogue's records.
            let has_stem = |path: &Path| path.file_stem().is_some_and(|stem| *stem == *file.stem);
            let built_in = Catalogue::load_only(self.project, None, has_stem)?;
            names.retain(|name| built_in.files.iter().all(|file| lacks(file, name)));
        }
        Ok(names)
    }

    fn leave_pending(&self, results: &mut RecordingResults) -> Result<()> {
        let (id, mut own) = (&results.baseline.id, 0);
        for file in results.files.iter().filter(|file| file.differs() || self.store.has_pending(id, file.stem)) {
            let proposal = |it: &CaseResult| Some(Proposal::new(it.pending?, Some(it.record.clone()), it.site()));
            let compared = file.cases.iter().filter(|result| result.status != Status::NotCompared);
            let removed = file.obsolete.iter().map(|name| (&**name, Some(Proposal::new(Reason::Removed, None, None))));
            let updates = compared.map(|result| (result.case.name(), proposal(result))).chain(removed).collect_vec();
            own += updates.iter().filter(|(_, proposal)| proposal.is_some()).count();
            self.store.propose(id, file.stem, &results.provenance, updates)?;
        }
        // nextest's trials each have a process, and would take each other's results for an earlier run's.
        if self.catalogue.is_whole && !results.files.is_empty() {
            // A damaged pending file is for `accept` to report.
            let all = self.store.review(id, &|_| true).map_or(0, |review| review.taken.len());
            results.pending_from_earlier = all.saturating_sub(own);
        }
        Ok(())
    }
}

/// Of a recording of the device's loader that is made here and today.
fn provenance_now(device: &Device) -> Provenance {
    Provenance {
        recorded: chrono::Utc::now().date_naive().to_string(),
        recorded_with: env!("CARGO_PKG_VERSION").to_owned(),
        system: os::system_name(),
        labels: Vec::from_iter(os::wine_version().map(|_| Label::Wine)),
        loader: device.loader.clone(),
        ..Provenance::default()
    }
}
