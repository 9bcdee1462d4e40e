//! One thread's share of a run: it makes single attempts at cases, in its warm worker or in a fresh one.

use std::{mem, time::Duration};

use anyhow::Result;

use super::{
    Job, Pool,
    policy::{Attempt, Venue},
    process::TimeLimit,
    worker::Worker,
};
use crate::{
    case::{Script, Tag},
    judge::{Answer, Ending, Observation, Outcome, Place, is_cleaned_up, judge, transcribe},
    spec::{Handle, Returns, Version},
};

/// glibc fills no block that comes from a thread's cache.
const SCRAMBLED_HEAP: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.perturb=90:glibc.malloc.tcache_count=0");
/// One failure to reach the device may be chance, and is recorded like any other result.
const MOST_FAILURES_TO_REACH: usize = 3;
/// For all the sequences that one lane replays: a leak ends every worker, and its shortest sequence is long.
const TIME_TO_SHORTEN: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
#[error("{id} is gone or unusable ({reason}), so its run is stopped and none of it is kept")]
pub struct DeviceLost {
    id: String,
    pub reason: String,
}

pub struct Lane<'a> {
    pub pool: Pool<'a>,
    warm: Option<Worker<'a>>,
    /// The jobs that the last warm worker ran, in order.
    history: Vec<Job<'a>>,
    /// Started for a case that turned out to be skipped, so still as good as new.
    unused: Option<Worker<'a>>,
    /// In a row.
    failures_to_reach: usize,
    pub time_to_shorten: Duration,
}

impl<'a> Lane<'a> {
    pub fn new(pool: Pool<'a>) -> Self {
        let (warm, history, unused, failures_to_reach) = Default::default();
        Self { pool, warm, history, unused, failures_to_reach, time_to_shorten: TIME_TO_SHORTEN }
    }

    /// Gives the jobs that it ran.
    pub fn end_warm_worker(&mut self) -> Vec<Job<'a>> {
        self.warm = None;
        mem::take(&mut self.history)
    }

    pub fn attempt(&mut self, job: Job<'a>, venue: Venue) -> Result<Attempt> {
        match venue {
            Venue::Warm => self.run_warm(job),
            Venue::Fresh => self.run_fresh(job),
            Venue::ScrambledHeap => {
                let mut device = self.pool.device.clone();
                device.environment.push((SCRAMBLED_HEAP.0.to_owned(), SCRAMBLED_HEAP.1.to_owned()));
                Lane::new(Pool { device: &device, ..self.pool }).run_fresh(job)
            }
        }
    }

    fn run_warm(&mut self, job: Job<'a>) -> Result<Attempt> {
        let mut worker = self.warm.take().map_or_else(|| self.start(Venue::Warm), Ok)?;
        if worker.is_untouched() {
            self.history.clear();
        }
        self.history.push(job);
        let (attempt, _) = self.run_in(&mut worker, job)?;
        let is_fit = worker.is_usable() && !worker.is_cluttered() && !job.spoils_worker(&attempt.outcome);
        self.warm = is_fit.then_some(worker);
        Ok(attempt)
    }

    fn run_fresh(&mut self, job: Job) -> Result<Attempt> {
        let mut worker = self.start(Venue::Fresh)?;
        let (mut attempt, observation) = self.run_in(&mut worker, job)?;
        // Drop a used worker before starting the next, so that only one is alive.
        self.unused = Some(worker).filter(|worker| worker.is_usable() && worker.is_untouched());
        if let Some(script) = job.case.new_process.as_ref().filter(|_| !observation.ending.is_skip()) {
            let mut second = self.start(Venue::Fresh)?;
            attempt.outcome = self.judged(job, &[observation, second.run(script, false, self.limit(job))]);
            attempt.evidence = attempt.evidence.or_else(|| second.process.evidence());
        }
        Ok(attempt)
    }

    /// Runs the jobs in one fresh worker, for as long as it lasts.
    pub fn run_in_sequence(&mut self, jobs: &[Job]) -> Result<Vec<Attempt>> {
        let mut worker = self.start(Venue::Fresh)?;
        jobs.iter().map_while(|job| worker.is_usable().then(|| Ok(self.run_in(&mut worker, *job)?.0))).collect()
    }

    /// Fails if the device no longer gives a context.
    pub fn ensure_device_survived(&mut self) -> Result<()> {
        let (script, limit) = (Script::making_a_context(), TimeLimit::for_loading(self.pool.settings.timeout));
        self.failures_to_reach = 0;
        loop {
            let ending = self.start(Venue::Fresh)?.run(&script, false, limit).ending;
            self.note_reach(failure_to_reach(&ending))?;
            if self.failures_to_reach == 0 {
                return Ok(());
            }
        }
    }

    fn run_in(&mut self, worker: &mut Worker, job: Job) -> Result<(Attempt, Observation)> {
        let (script, is_loaders, is_first) = (&job.case.script, job.case.has(Tag::Loader), worker.is_untouched());
        // With no baseline to hold the answer against, only the control shows that the worker is still sound.
        let control = job.has_baseline().then(|| script.control()).flatten();
        // The control of a loader's case goes to the driver, whose answer to it is never compared.
        let skips_control = control.as_ref().is_some_and(|it| is_loaders || worker.passed_controls.contains(it));
        let mut seen = [worker.run(script, skips_control, self.limit(job))];
        worker.passed_controls.extend(control.filter(|_| !skips_control && seen[0].ending == Ending::Completed));
        self.ensure_device_is_there(script, &seen[0].ending)?;
        let mut outcome = self.judged(job, &seen);
        if is_cleaned_up(job.case) && !job.may_be_corrupt(&outcome) {
            seen[0].clean_up = worker.clean_up(script, self.limit(job));
        }
        if seen[0].clean_up != Ending::Completed {
            outcome = self.judged(job, &seen);
        }
        let [observation] = seen;
        Ok((Attempt { outcome, evidence: worker.process.evidence(), is_first }, observation))
    }

    /// Without this, every remaining case would be recorded as blocked, and offered for acceptance.
    fn ensure_device_is_there(&mut self, script: &Script, ending: &Ending) -> Result<()> {
        match ending {
            // A skip needs no context, so it shows nothing either way.
            _ if ending.is_skip() => Ok(()),
            Ending::NoDevice(_) | Ending::Stopped(Place::Starting, _) => self.note_reach(failure_to_reach(ending)),
            Ending::Stopped(Place::Step(_, step), Answer::Code(_)) if makes_usual_context(script, *step) => {
                self.note_reach(failure_to_reach(ending))
            }
            _ => self.note_reach(None),
        }
    }

    fn note_reach(&mut self, failure: Option<String>) -> Result<()> {
        self.failures_to_reach = if failure.is_some() { self.failures_to_reach + 1 } else { 0 };
        let lost = failure.filter(|_| self.failures_to_reach >= MOST_FAILURES_TO_REACH);
        lost.map_or(Ok(()), |reason| Err(DeviceLost { id: self.pool.device.id.clone(), reason }.into()))
    }

    fn judged(&self, job: Job, observations: &[Observation]) -> Outcome {
        let claimed = if job.case.has(Tag::Loader) { Version::NEWEST } else { self.pool.device.info.claims() };
        judge(job.case, claimed, transcribe(job.case, claimed, observations))
    }

    fn limit(&self, job: Job) -> TimeLimit {
        let expects_hang = !job.is_borrowed && job.recorded.iter().any(Outcome::has_hang);
        TimeLimit { per_step: self.pool.settings.timeout, expects_hang, builds: false }
    }

    /// What must be fresh always starts alike, as the layout of the heap decides what a use of freed memory does.
    fn start(&mut self, venue: Venue) -> Result<Worker<'a>> {
        let ready = || (venue == Venue::Warm).then(|| self.pool.device.take_finder()).flatten();
        self.unused.take().map_or_else(|| Worker::start(self.pool, ready()), Ok)
    }
}

/// In words, for a script that ended no later than its first context.
fn failure_to_reach(ending: &Ending) -> Option<String> {
    Some(match ending.clone() {
        Ending::Completed => return None,
        Ending::Stopped(Place::Step(..), answer) => format!("creating a context gives {answer}"),
        Ending::Stopped(_, answer) => format!("loading the driver: {answer}"),
        Ending::Skipped(why) | Ending::Hazard(why) | Ending::NoDevice(why) | Ending::Impossible(why) => why,
    })
}

/// Whether the step makes the script's first context, a shared one that asks for nothing but the device. Any other may
/// be refused for reasons of its own.
fn makes_usual_context(script: &Script, index: usize) -> bool {
    let (plain, context) = (Script::making_a_context(), Returns::Object(Handle::Context));
    let mut calls = script.steps.iter().enumerate().filter_map(|(at, step)| Some((at, step, step.call()?)));
    calls.find(|(.., call)| call.function.returns == context).is_some_and(|(at, step, call)| {
        at == index && step.shared_as.is_some() && plain.calls().any(|plain| plain.arguments == call.arguments)
    })
}
