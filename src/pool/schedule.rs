//! Spreads one device's cases over threads, each of which drives one worker at a time.

use std::{
    fs,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use anyhow::Result;
use itertools::Itertools;

use super::{
    Confirmed, Costs, Device, Job, Settings,
    batches::batches,
    confirm::confirm,
    job::costs_a_process,
    lane::{DeviceLost, Lane},
    worker::Worker,
};
use crate::{
    case::Tag,
    device::DeviceKind,
    judge::{Outcome, Verdict},
    support::threads::{joined, side_by_side},
    worker::CHECK_WAIT,
};

/// Known hangs and long waits use no processor, so they do not count against `--jobs`. Each still holds a process's memory.
const MOST_WAITS_AT_ONCE: usize = 32;

pub struct Finished {
    /// For each job, in order. If the device was lost, the faults have none.
    pub results: Vec<Option<Confirmed>>,
    /// How a GPU showed that it did not survive the faults.
    pub loss: Option<String>,
    pub costs: Costs,
}

pub fn run_on(device: &Device, jobs: &[Job], settings: &Settings, on_done: &(dyn Fn() + Sync)) -> Result<Finished> {
    let run =
        Run { device, jobs, settings, on_done, results: vec![OnceLock::new(); jobs.len()], costs: Costs::default() };
    let (mut faults, mut waits, mut costly, mut warm) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        let may_upset_device = job.case.has(Tag::Fault) || job.case.has(Tag::Hazard);
        match () {
            () if may_upset_device && device.info.kind != DeviceKind::Cpu => faults.push(index),
            () if job.recorded.iter().any(Outcome::has_hang) || job.vain_wait() >= CHECK_WAIT => waits.push(index),
            () if settings.isolate || costs_a_process(*job) => costly.push(index),
            () => warm.push((index, job.case)),
        }
    }
    let starts_many = device.info.kind != DeviceKind::Cpu && faults.len() + costly.len() > 1;
    let idler = starts_many.then(|| keep_awake(device, settings, &run.costs)).transpose()?;
    let warm = batches(&warm, settings.jobs);
    let batches = warm.iter().map(Vec::as_slice).chain(costly.chunks(1)).collect_vec();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| run.spread(&waits.chunks(1).collect_vec(), MOST_WAITS_AT_ONCE));
        run.spread(&batches, settings.jobs).and(joined(waiting))
    })?;
    let loss = run.faults(&faults).err().map(anyhow::Error::downcast::<DeviceLost>).transpose()?;
    drop(idler);
    let mut results = run.results.into_iter().map(OnceLock::into_inner).collect_vec();
    // Which fault did it is not known, and a recorded one would be run again without being asked for.
    faults.iter().filter(|_| loss.is_some()).for_each(|index| results[*index] = None);
    Ok(Finished { results, loss: loss.map(|loss| loss.reason), costs: run.costs })
}

struct Run<'a> {
    device: &'a Device,
    jobs: &'a [Job<'a>],
    settings: &'a Settings,
    on_done: &'a (dyn Fn() + Sync),
    results: Vec<OnceLock<Confirmed>>,
    costs: Costs,
}

impl<'a> Run<'a> {
    fn faults(&'a self, faults: &[usize]) -> Result<()> {
        if faults.is_empty() {
            return Ok(());
        }
        let _turn = wait_for_gpu(self.device);
        let mut lane = Lane::new(self.device, self.settings, &self.costs);
        for index in faults {
            let outcomes = &self.run(&mut lane, *index)?.outcomes;
            // A case that cannot be set up may be the first sign of a loss, and after the last there is no other.
            let is_in_doubt = Some(index) == faults.last() || outcomes.iter().any(|it| it.verdict == Verdict::Blocked);
            if is_in_doubt && self.settings.wrap.is_none() {
                lane.ensure_device_survived()?;
            }
        }
        Ok(())
    }

    fn run(&self, lane: &mut Lane<'a>, index: usize) -> Result<&Confirmed> {
        let confirmed = confirm(lane, self.jobs[index])?;
        (self.on_done)();
        Ok(self.results[index].get_or_init(|| confirmed))
    }

    fn spread(&'a self, batches: &[&[usize]], lanes: usize) -> Result<()> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut lane = Lane::new(self.device, self.settings, &self.costs);
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                // These come after all the warm jobs, and an idle worker's contexts would slow theirs.
                if batch.iter().all(|index| costs_a_process(self.jobs[*index])) {
                    lane.end_warm_worker();
                }
                for index in *batch {
                    self.run(&mut lane, *index)?;
                }
            }
            Ok(())
        };
        side_by_side(0..lanes.min(batches.len()), |_| work()).into_iter().collect()
    }
}

/// A worker that only lists the devices, and then idles. Without one, a GPU's driver shuts down after each process and
/// wakes for the next, which takes an H100 0.13 s.
fn keep_awake<'a>(device: &'a Device, settings: &'a Settings, costs: &'a Costs) -> Result<Worker<'a>> {
    let mut worker = Worker::start(device, settings, costs)?;
    worker.load_driver();
    Ok(worker)
}

/// Other runs, such as nextest's, take the same lock, so that a GPU meets one fault at a time. Without a usable
/// temporary folder, that holds within this run only.
fn wait_for_gpu(device: &Device) -> Option<fs::File> {
    let path = std::env::temp_dir().join(format!("cl-errata-{}.lock", device.id));
    let file =
        fs::File::open(&path).or_else(|_| fs::File::create_new(&path)).or_else(|_| fs::File::open(&path)).ok()?;
    file.lock().ok().map(|()| file)
}
