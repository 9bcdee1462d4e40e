//! One worker, as its parent sees it: scripts go in, and observations come out.

use std::{borrow::Cow, collections::HashSet, mem, sync::atomic::Ordering, time::Duration};

use anyhow::Result;

use super::{
    Costs, DEFAULT_TIMEOUT, Device, Evidence, Settings,
    process::{Death, Process, TimeLimit},
};
use crate::{
    api::{Description, Source},
    case::{Control, Script, Step},
    judge::{Answer, Ending, Observation, Place},
    worker::protocol::{Order, Reply, Request},
};

pub struct Worker<'a> {
    process: Process,
    device: &'a Device,
    settings: &'a Settings,
    costs: &'a Costs,
    is_spent: bool,
    needs_clean_up: bool,
    has_made_a_step: bool,
    has_built: bool,
    may_report_late: bool,
    abandoned_contexts: usize,
    passed_controls: HashSet<Control>,
}

impl<'a> Worker<'a> {
    pub fn start(device: &'a Device, settings: &'a Settings, costs: &'a Costs) -> Result<Self> {
        costs.processes.fetch_add(1, Ordering::Relaxed);
        let process = match &settings.wrap {
            Some(tool) => Process::start_under(tool, &device.source, &device.environment)?,
            None => Process::start(&device.source, &device.environment)?,
        };
        let (is_spent, needs_clean_up, has_made_a_step, has_built, abandoned_contexts) = Default::default();
        Ok(Self {
            process,
            device,
            settings,
            costs,
            is_spent,
            needs_clean_up,
            has_made_a_step,
            has_built,
            may_report_late: false,
            abandoned_contexts,
            passed_controls: HashSet::new(),
        })
    }

    pub fn abandoned_contexts(&self) -> usize {
        self.abandoned_contexts
    }

    pub fn is_usable(&self) -> bool {
        self.process.is_alive() && !self.is_spent
    }

    /// It has only queried the device, so it is as good as a new one.
    pub fn is_untouched(&self) -> bool {
        !self.has_made_a_step
    }

    pub fn evidence(&self) -> Option<Evidence> {
        self.process.evidence()
    }

    /// If the driver fails to load, the cases will say so.
    pub fn load_driver(&mut self) {
        let _ = describe(&mut self.process, &self.device.source, self.settings.timeout);
    }

    /// With `control`, the script's control is left out if it has passed here before.
    pub fn run(&mut self, script: &Script, control: Option<Control>, mut limit: TimeLimit) -> Observation {
        // What a process does in its first case is recorded, so that must have its place however it dies.
        self.may_report_late = self.has_made_a_step;
        let order = Order {
            device: self.device.address,
            script: Cow::Borrowed(script),
            allow_hazards: self.settings.allow_hazards,
            skips_control: control.as_ref().is_some_and(|control| self.passed_controls.contains(control)),
            allows_delay: self.may_report_late,
            is_watched: false,
        };
        self.process.forget_output();
        self.process.send(&Request::Run(order));
        self.needs_clean_up = false;
        let (mut readings, mut place) = (Vec::new(), Place::Starting);
        let ending = loop {
            match self.process.listen(if place == Place::Starting { loading_limit(limit.per_step) } else { limit }) {
                Ok(Reply::Entering(entered)) => {
                    place = entered;
                    if let Place::Step(_, index) = entered {
                        let call = script.steps.get(index).and_then(Step::call);
                        limit.builds = call.is_some_and(|call| call.function.builds());
                        self.count_step(limit.builds);
                    }
                }
                Ok(Reply::Read(step, reading)) => readings.push((step, reading)),
                Ok(Reply::Finished { ending, is_spent, needs_clean_up }) => {
                    (self.is_spent, self.needs_clean_up) = (is_spent, needs_clean_up);
                    break ending;
                }
                other => break self.died(place, other.err(), script),
            }
        };
        let was_set_up = matches!(place, Place::Step(..) | Place::AfterControl);
        self.abandoned_contexts += usize::from(was_set_up && script.may_fail_an_event());
        self.passed_controls.extend(control.filter(|_| ending == Ending::Completed));
        Observation { readings, ending, clean_up: Ending::Completed }
    }

    /// Finishes the commands of the script that has just run, and releases its objects.
    pub fn clean_up(&mut self, script: &Script, limit: TimeLimit) -> Ending {
        if !mem::take(&mut self.needs_clean_up) {
            return Ending::Completed;
        }
        self.process.send(&Request::CleanUp);
        let mut place = Place::BeforeCleanUp;
        loop {
            match self.process.listen(limit) {
                Ok(Reply::Entering(entered)) => place = entered,
                Ok(Reply::CleanedUp) => return Ending::Completed,
                other => return self.died(place, other.err(), script),
            }
        }
    }

    /// With no `death`, the worker has said something out of turn, and is ended.
    fn died(&mut self, place: Place, death: Option<Death>, script: &Script) -> Ending {
        let Death { answer, in_harness } = death.unwrap_or_else(|| Death { in_harness: true, ..self.process.end() });
        if !in_harness && self.may_report_late && answer != Answer::Hang && !self.process.announced_its_death() {
            return Ending::Impossible(format!("{answer}, at a call that is not known"));
        }
        if !in_harness {
            return Ending::Stopped(place, answer);
        }
        let step = match place {
            Place::Step(_, index) => script.steps.get(index).map(|step| match step.call() {
                Some(call) => format!(", at the arguments of {}", call.function),
                None => ", in an expression of the case".to_owned(),
            }),
            _ => None,
        };
        // A driver that has damaged the heap can cause this too, but nothing shows that it did.
        let step = step.unwrap_or_default();
        Ending::Impossible(format!("in cl-errata's own code, so not held against the driver: {answer}{step}"))
    }

    fn count_step(&mut self, builds: bool) {
        self.has_made_a_step = true;
        if builds {
            let is_first = !mem::replace(&mut self.has_built, true);
            self.costs.builds.fetch_add(1, Ordering::Relaxed);
            self.costs.first_builds.fetch_add(is_first.into(), Ordering::Relaxed);
        }
    }
}

/// The error is how the process died.
pub fn describe(process: &mut Process, source: &Source, timeout: Duration) -> Result<Description, Answer> {
    process.send(&Request::Describe { library: source.library.clone() });
    match process.listen(loading_limit(timeout)) {
        Ok(Reply::Described(description)) => Ok(description),
        _ => Err(process.end().answer),
    }
}

/// A short limit is meant for calls; a GPU may take seconds to wake.
pub fn loading_limit(timeout: Duration) -> TimeLimit {
    TimeLimit { per_step: timeout.max(DEFAULT_TIMEOUT), expects_hang: false, builds: false }
}
