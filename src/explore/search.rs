//! Hands seeds to jobs until the time or the seeds run out.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use cl_errata_explore::{Avoidance, Device, Feature, Generator, Judgement, Known, Style};

use super::{
    Folder,
    triage::{Defects, Find, Triage},
};
use crate::{
    judge::Ending,
    pool::{self, Evidence, Patience, Pool, Rig},
    support::threads::{locked, side_by_side},
    terminal,
};

/// Enough for any call of a small program. What seems to hang is tried again with more.
const PATIENCE: Patience = Patience { for_step: Duration::from_secs(1), for_callback: Duration::from_millis(300) };
/// In a row, before the device is asked whether it is still there.
const MOST_UNDECIDED: usize = 20;

pub struct Extent {
    pub seeds: Range<u64>,
    pub time: Duration,
}

/// A failure that no fresh process showed again. An earlier program may have caused it.
#[derive(serde::Serialize)]
pub struct Unrepeated {
    pub seed: u64,
    pub symptom: String,
    pub evidence: Option<Evidence>,
}

#[derive(Default)]
pub struct Tally<'a> {
    pub programs: u64,
    /// The first that was not tried.
    pub next_seed: u64,
    pub errata: BTreeSet<&'a str>,
    pub unrepeated: Vec<Unrepeated>,
    /// How many programs ended for each reason that is not the driver's fault.
    pub undecided: BTreeMap<String, u64>,
}

pub struct Search<'a> {
    pub pool: Pool<'a>,
    pub device: &'a Device,
    pub known: &'a Known<'a>,
    pub skipped: &'a [Feature],
    pub folder: &'a Folder<'a>,
    pub on_find: &'a (dyn Fn(Find) -> Result<()> + Sync),
}

/// What the jobs share.
pub struct Shared<'a> {
    started: Instant,
    next_seed: AtomicU64,
    has_failed: AtomicBool,
    /// When progress is next told.
    next_line: Mutex<Duration>,
    pub tally: Mutex<Tally<'a>>,
    pub avoided: Mutex<Vec<Avoidance>>,
    /// Held for all of a triage, so that two jobs do not shrink one defect.
    pub defects: Mutex<Defects>,
}

pub fn describe_device(pool: Pool) -> Result<Device> {
    let answers = pool::answers(pool.device, pool.settings.timeout, Device::queries());
    let mut device = Device::new(pool.device.info.claims(), answers);
    let survey = Rig::new(pool).observe(&device.survey(), Patience::full(pool.settings))?;
    ensure!(!survey.readings.is_empty() || survey.ending == Ending::Completed, "{} gives no context", pool.device.id);
    device.learn(&survey);
    Ok(device)
}

impl<'a> Search<'a> {
    pub fn run(&self, extent: &Extent, jobs: usize) -> Result<Tally<'a>> {
        let (tally, avoided, defects, has_failed) = Default::default();
        let (next_seed, next_line) = (extent.seeds.start.into(), Duration::from_secs(10).into());
        let shared = Shared { started: Instant::now(), next_seed, has_failed, next_line, tally, avoided, defects };
        let job = |_| self.job(&shared, extent).inspect_err(|_| shared.has_failed.store(true, Relaxed));
        side_by_side(0..jobs, job).into_iter().collect::<Result<()>>()?;
        Ok(Tally { next_seed: shared.next_seed.load(Relaxed), ..std::mem::take(&mut locked(&shared.tally)) })
    }

    fn job(&self, shared: &Shared<'a>, extent: &Extent) -> Result<()> {
        let (mut generator, mut rig) = (Generator::new(self.device, self.known, self.skipped), Rig::new(self.pool));
        let mut undecided = 0;
        while shared.started.elapsed() < extent.time && !shared.has_failed.load(Relaxed) {
            let step = |seed| (seed < extent.seeds.end).then(|| seed + 1);
            let Ok(seed) = shared.next_seed.fetch_update(Relaxed, Relaxed, step) else { break };
            shared.catch_up(&mut generator);
            let Some(program) = generator.program(seed, Style::Searching) else { continue };
            let judgement = program.judge(self.device.claims, rig.observe(program.script(), PATIENCE)?);
            locked(&shared.tally).programs += 1;
            undecided = if matches!(judgement, Judgement::Undecided(_)) { undecided + 1 } else { 0 };
            match judgement {
                Judgement::Passed => {}
                Judgement::Undecided(why) => {
                    *locked(&shared.tally).undecided.entry(why).or_default() += 1;
                    rig.end_worker();
                    if undecided % MOST_UNDECIDED == 0 {
                        rig.ensure_device_survived()?;
                    }
                }
                Judgement::Failed(failure) => {
                    let triage = Triage { search: self, shared, generator: &mut generator, rig: &mut rig };
                    triage.run(&program.recipe, &failure).with_context(|| format!("at seed {seed}"))?;
                }
            }
            self.tell_progress(shared);
        }
        locked(&shared.tally).errata.append(&mut generator.stepped_round);
        Ok(())
    }

    fn tell_progress(&self, shared: &Shared) {
        let (mut next, elapsed) = (locked(&shared.next_line), shared.started.elapsed());
        if elapsed >= *next {
            *next = elapsed + elapsed.min(Duration::from_secs(60));
            let (id, programs) = (&self.pool.device.id, locked(&shared.tally).programs);
            terminal::tell(format_args!("{id}: {programs} programs in {} s", elapsed.as_secs()));
        }
    }
}

impl Shared<'_> {
    /// Gives whether other jobs had added to what is avoided.
    pub fn catch_up(&self, generator: &mut Generator) -> bool {
        let (avoided, own) = (locked(&self.avoided), generator.avoided.len());
        generator.avoided.extend_from_slice(&avoided[own..]);
        avoided.len() > own
    }
}
