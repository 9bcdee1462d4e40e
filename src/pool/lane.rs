//! One thread's share of a run: it makes single attempts at cases, in its warm worker or in a fresh one.

use std::time::Duration;

use anyhow::Result;

use super::{
    Costs, Device, Evidence, Job, Settings,
    job::{may_be_corrupt, spoils_worker},
    process::TimeLimit,
    replay::TIME_TO_SHORTEN,
    worker::{Worker, loading_limit},
};
use crate::{
    case::{Script, Step, Tag},
    device::DeviceKind,
    judge::{Answer, Ending, Observation, Outcome, Place, is_cleaned_up, judge, transcribe},
    spec::Version,
};

/// On a GPU, each context that a worker cannot release holds memory, and makes every new context slower.
const MOST_ABANDONED_GPU_CONTEXTS: usize = 4;

/// glibc fills no block that comes from a thread's cache.
const SCRAMBLED_HEAP: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.perturb=90:glibc.malloc.tcache_count=0");

/// How the keys of the built-in `context` fixture's steps begin.
const BUILT_IN_CONTEXT: &str = "built-in:context#";
/// One failure to reach the device may be chance, and is recorded like any other result.
const MOST_FAILURES_TO_REACH: usize = 3;

#[derive(Debug, thiserror::Error)]
#[error("{id} is gone or unusable ({reason}), so its run is stopped and none of it is kept")]
pub struct DeviceLost {
    id: String,
    pub reason: String,
}

#[derive(Clone)]
pub struct Attempt {
    pub outcome: Outcome,
    /// If the worker died.
    pub evidence: Option<Evidence>,
}

pub struct Lane<'a> {
    device: &'a Device,
    pub settings: &'a Settings,
    costs: &'a Costs,
    warm: Option<Worker<'a>>,
    /// The jobs that the warm worker has run, in order.
    history: Vec<Job<'a>>,
    /// Started for a case that turned out to be skipped, so still as good as new.
    unused: Option<Worker<'a>>,
    /// In a row.
    failures_to_reach: usize,
    pub time_to_shorten: Duration,
}

impl<'a> Lane<'a> {
    pub fn new(device: &'a Device, settings: &'a Settings, costs: &'a Costs) -> Self {
        Self {
            device,
            settings,
            costs,
            warm: None,
            history: Vec::new(),
            unused: None,
            failures_to_reach: 0,
            time_to_shorten: TIME_TO_SHORTEN,
        }
    }

    pub fn end_warm_worker(&mut self) {
        self.warm = None;
    }

    /// The last warm attempt's job, after those that ran before it in the same process.
    pub fn history(&self) -> &[Job<'a>] {
        &self.history
    }

    pub fn run_warm(&mut self, job: Job<'a>) -> Result<Attempt> {
        let kept = self.warm.take();
        if kept.as_ref().is_none_or(Worker::is_untouched) {
            self.history.clear();
        }
        self.history.push(job);
        let mut worker = kept.map_or_else(|| self.start(), Ok)?;
        let (_, outcome) = self.run_and_clean_up(&mut worker, job)?;
        let attempt = Attempt { outcome, evidence: worker.evidence() };
        let is_cluttered =
            self.device.info.kind != DeviceKind::Cpu && worker.abandoned_contexts() >= MOST_ABANDONED_GPU_CONTEXTS;
        self.warm = Some(worker)
            .filter(|worker| worker.is_usable() && !is_cluttered && !spoils_worker(job.case, &attempt.outcome));
        Ok(attempt)
    }

    pub fn run_fresh(&mut self, job: Job) -> Result<Attempt> {
        let mut worker = self.start()?;
        let (observation, outcome) = self.run_and_clean_up(&mut worker, job)?;
        let evidence = worker.evidence();
        // Drop a used worker before starting the next, so that only one is alive.
        self.unused = Some(worker).filter(|worker| worker.is_usable() && worker.is_untouched());
        let is_skipped = matches!(observation.ending, Ending::Skipped(_));
        let Some(script) = job.case.new_process.as_ref().filter(|_| !is_skipped) else {
            return Ok(Attempt { outcome, evidence });
        };
        let mut second = self.start()?;
        let outcome = self.judged(job, &[observation, second.run(script, None, self.limit(job))]);
        Ok(Attempt { outcome, evidence: evidence.or_else(|| second.evidence()) })
    }

    /// Runs the job where `malloc` gives other garbage than usual, which else may be the same in every process.
    pub fn run_on_scrambled_heap(&mut self, job: Job) -> Result<Outcome> {
        let mut device = self.device.clone();
        device.environment.push((SCRAMBLED_HEAP.0.to_owned(), SCRAMBLED_HEAP.1.to_owned()));
        Ok(Lane::new(&device, self.settings, self.costs).run_fresh(job)?.outcome)
    }

    /// Runs the jobs in one fresh worker, for as long as it lasts. Gives how many ran, and the last one's attempt.
    pub fn run_in_sequence(&mut self, jobs: &[Job]) -> Result<(usize, Option<Attempt>)> {
        let (mut worker, mut ran, mut last) = (self.start()?, 0, None);
        while ran < jobs.len() && worker.is_usable() {
            let (_, outcome) = self.run_and_clean_up(&mut worker, jobs[ran])?;
            (ran, last) = (ran + 1, Some(Attempt { outcome, evidence: worker.evidence() }));
        }
        Ok((ran, last))
    }

    /// Fails if the device no longer gives a context.
    pub fn ensure_device_survived(&mut self) -> Result<()> {
        let limit = loading_limit(self.settings.timeout);
        let mut reason = String::new();
        for _ in 0..MOST_FAILURES_TO_REACH {
            reason = match self.start()?.run(&Script::making_a_context(), None, limit).ending {
                Ending::Completed => return Ok(()),
                Ending::Stopped(Place::Step(..), answer) => format!("creating a context gives {answer}"),
                Ending::Stopped(_, answer) => format!("loading the driver: {answer}"),
                Ending::Skipped(reason) | Ending::NoDevice(reason) | Ending::Impossible(reason) => reason,
            };
        }
        Err(DeviceLost { id: self.device.id.clone(), reason }.into())
    }

    fn run_and_clean_up(&mut self, worker: &mut Worker, job: Job) -> Result<(Observation, Outcome)> {
        // With no baseline to hold the answer against, only the control shows that the worker is still sound.
        let control = job.has_baseline().then(|| job.case.script.control()).flatten();
        let mut observation = [worker.run(&job.case.script, control, self.limit(job))];
        self.ensure_device_is_there(&job.case.script, &observation[0].ending)?;
        let mut outcome = self.judged(job, &observation);
        if is_cleaned_up(job.case) && !may_be_corrupt(job.case, &outcome) {
            observation[0].clean_up = worker.clean_up(&job.case.script, self.limit(job));
        }
        if observation[0].clean_up != Ending::Completed {
            outcome = self.judged(job, &observation);
        }
        let [observation] = observation;
        Ok((observation, outcome))
    }

    /// Without this, every remaining case would be recorded as blocked, and offered for acceptance.
    fn ensure_device_is_there(&mut self, script: &Script, ending: &Ending) -> Result<()> {
        let reason = match ending {
            Ending::NoDevice(reason) => reason.clone(),
            Ending::Stopped(Place::Starting, answer) => format!("loading the driver: {answer}"),
            Ending::Stopped(Place::Step(_, index), answer @ Answer::Code(_))
                if script.steps.get(*index).is_some_and(makes_shared_context) =>
            {
                format!("creating a context gives {answer}")
            }
            // A skip needs no context, so it shows nothing either way.
            Ending::Skipped(_) => return Ok(()),
            _ => {
                self.failures_to_reach = 0;
                return Ok(());
            }
        };
        self.failures_to_reach += 1;
        if self.failures_to_reach >= MOST_FAILURES_TO_REACH {
            return Err(DeviceLost { id: self.device.id.clone(), reason }.into());
        }
        Ok(())
    }

    fn judged(&self, job: Job, observations: &[Observation]) -> Outcome {
        let claimed = if job.case.has(Tag::Loader) { Version::NEWEST } else { self.device.info.claims() };
        judge(job.case, claimed, transcribe(job.case, claimed, observations))
    }

    fn limit(&self, job: Job) -> TimeLimit {
        TimeLimit {
            per_step: self.settings.timeout,
            expects_hang: !job.is_borrowed && job.recorded.iter().any(Outcome::has_hang),
            builds: false,
        }
    }

    fn start(&mut self) -> Result<Worker<'a>> {
        self.unused.take().map_or_else(|| Worker::start(self.device, self.settings, self.costs), Ok)
    }
}

/// A context of a case's own may be refused for reasons of its own.
fn makes_shared_context(step: &Step) -> bool {
    step.shared_as.as_ref().is_some_and(|key| key.starts_with(BUILT_IN_CONTEXT))
}
