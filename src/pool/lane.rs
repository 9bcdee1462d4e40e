//! One thread's share of a run: it makes single attempts at cases, in its warm worker or in a fresh one.

use anyhow::{Result, bail};

use super::{
    Costs, Device, Evidence, Job, Settings,
    job::{may_be_corrupt, spoils_worker},
    process::TimeLimit,
    worker::Worker,
};
use crate::{
    api::DeviceKind,
    case::{Script, Step, Tag},
    judge::{Answer, Ending, Observation, Outcome, Place, is_cleaned_up, judge, transcribe},
    spec::Version,
};

/// On a GPU, each context that a worker cannot release holds memory, and makes every new context slower.
const MOST_ABANDONED_GPU_CONTEXTS: usize = 4;

/// How the keys of the built-in `context` fixture's steps begin.
const BUILT_IN_CONTEXT: &str = "built-in:context#";
/// One failure to reach the device may be chance, and is recorded like any other result.
const MOST_FAILURES_TO_REACH: usize = 3;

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
    /// The ids of the cases that have made calls in the warm worker, in order.
    history: Vec<&'a str>,
    /// Started for a case that turned out to be skipped, so still as good as new.
    unused: Option<Worker<'a>>,
    /// In a row.
    failures_to_reach: usize,
}

impl<'a> Lane<'a> {
    pub fn new(device: &'a Device, settings: &'a Settings, costs: &'a Costs) -> Self {
        Self { device, settings, costs, warm: None, history: Vec::new(), unused: None, failures_to_reach: 0 }
    }

    pub fn end_warm_worker(&mut self) {
        self.warm = None;
    }

    /// The cases that ran before the last warm attempt, in the same process.
    pub fn earlier_cases(&self) -> &[&'a str] {
        self.history.split_last().map_or(&[], |(_, earlier)| earlier)
    }

    pub fn run_warm(&mut self, job: Job<'a>) -> Result<Attempt> {
        let kept = self.warm.take();
        if kept.as_ref().is_none_or(Worker::is_untouched) {
            self.history.clear();
        }
        self.history.push(&job.case.id);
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
        // A context of a case's own may be refused for reasons of its own.
        let makes_shared_context =
            |step: &Step| step.shared_as.as_ref().is_some_and(|key| key.starts_with(BUILT_IN_CONTEXT));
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
            bail!("{} is gone or unusable ({reason}), so its run is stopped and none of it is kept", self.device.id);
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
