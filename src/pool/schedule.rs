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
    Confirmed, Device, Job, Pool,
    batches::batches,
    confirm::confirm,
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

/// Gives each job's result, in order, and how a GPU showed that it did not survive the faults, which then have none.
pub fn run_on(
    pool: Pool,
    jobs: &[Job],
    on_done: &(dyn Fn() + Sync),
) -> Result<(Vec<Option<Confirmed>>, Option<String>)> {
    let (Pool { device, settings, .. }, results) = (pool, vec![OnceLock::new(); jobs.len()]);
    let (is_cpu, lanes) = (device.info.kind == DeviceKind::Cpu, settings.lanes(device.info.kind));
    let (mut faults, mut waits, mut costly, mut warm) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        match () {
            () if !is_cpu && (job.case.has(Tag::Fault) || job.case.has(Tag::Hazard)) => faults.push(index),
            () if job.recorded.iter().any(Outcome::has_hang) || job.vain_wait() >= CHECK_WAIT => waits.push(index),
            () if settings.isolate || job.costs_a_process() => costly.push(index),
            () => warm.push((index, job.case)),
        }
    }
    // Without a worker that only lists the devices and then idles, a GPU's driver shuts down after each process and
    // wakes for the next, which takes an H100 0.13 s. If the driver fails to load, the cases will say so.
    let mut idler = (!is_cpu && faults.len() + costly.len() > 1).then(|| Worker::start(pool, None)).transpose()?;
    idler.iter_mut().for_each(|idler| drop(idler.process.describe(&device.source, settings.timeout)));

    let (warm, run) = (batches(&warm, lanes), Run { pool, jobs, on_done, results });
    let batches = warm.iter().map(Vec::as_slice).chain(costly.chunks(1)).collect_vec();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| run.spread(&waits.chunks(1).collect_vec(), MOST_WAITS_AT_ONCE));
        run.spread(&batches, lanes).and(joined(waiting))
    })?;
    let loss = run.faults(&faults).err().map(anyhow::Error::downcast::<DeviceLost>).transpose()?;
    let mut results = run.results.into_iter().map(OnceLock::into_inner).collect_vec();
    // Which fault did it is not known, and a recorded one would be run again without being asked for.
    faults.iter().filter(|_| loss.is_some()).for_each(|index| results[*index] = None);
    Ok((results, loss.map(|loss| loss.reason)))
}

struct Run<'a> {
    pool: Pool<'a>,
    jobs: &'a [Job<'a>],
    on_done: &'a (dyn Fn() + Sync),
    results: Vec<OnceLock<Confirmed>>,
}

impl<'a> Run<'a> {
    fn faults(&self, faults: &[usize]) -> Result<()> {
        let _turn = faults.first().and_then(|_| wait_for_gpu(self.pool.device));
        let mut lane = Lane::new(self.pool);
        for index in faults {
            let outcomes = &self.run(&mut lane, *index)?.outcomes;
            // A case that cannot be set up may be the first sign of a loss, and after the last there is no other.
            let is_in_doubt = Some(index) == faults.last() || outcomes.iter().any(|it| it.verdict == Verdict::Blocked);
            if is_in_doubt && self.pool.settings.wrap.is_none() {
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

    fn spread(&self, batches: &[&[usize]], lanes: usize) -> Result<()> {
        let next = AtomicUsize::new(0);
        let work = |_| {
            let mut lane = Lane::new(self.pool);
            while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                // These come after all the warm jobs, and an idle worker's contexts would slow theirs.
                if batch.iter().all(|index| self.jobs[*index].costs_a_process()) {
                    lane.end_warm_worker();
                }
                batch.iter().try_for_each(|index| self.run(&mut lane, *index).map(drop))?;
            }
            Ok(())
        };
        side_by_side(0..lanes.min(batches.len()), work).into_iter().collect()
    }
}

/// Other runs, such as nextest's, take the same lock, so that a GPU meets one fault at a time. Without a usable
/// temporary folder, that holds within this run only.
fn wait_for_gpu(device: &Device) -> Option<fs::File> {
    let path = std::env::temp_dir().join(format!("cl-errata-{}.lock", device.id));
    let file =
        fs::File::open(&path).or_else(|_| fs::File::create_new(&path)).or_else(|_| fs::File::open(&path)).ok()?;
    file.lock().ok().map(|()| file)
}
