//! One worker, as its parent sees it: scripts go in, and observations come out.

use std::{borrow::Cow, collections::HashSet, mem, sync::atomic::Ordering};

use anyhow::Result;

use super::{
    Device, Pool,
    process::{Death, Process, TimeLimit},
};
use crate::{
    case::{Control, Script, Step},
    device::DeviceKind,
    judge::{Answer, Ending, Observation, Place},
    worker::protocol::{Order, Reply, Request},
};

/// On a GPU, each context that a worker cannot release holds memory, and makes every new context slower.
const MOST_ABANDONED_GPU_CONTEXTS: usize = 4;

pub struct Worker<'a> {
    pub process: Process,
    pub passed_controls: HashSet<Control>,
    pool: Pool<'a>,
    past: Past,
}

#[derive(Default)]
struct Past {
    is_spent: bool,
    needs_clean_up: bool,
    has_made_a_step: bool,
    has_built: bool,
    may_report_late: bool,
    abandoned_contexts: usize,
}

impl<'a> Worker<'a> {
    /// `ready` is a process that has only listed the devices.
    pub fn start(pool: Pool<'a>, ready: Option<Process>) -> Result<Self> {
        pool.costs.processes.fetch_add(1, Ordering::Relaxed);
        let Device { source, environment, .. } = pool.device;
        let process = ready.map_or_else(|| Process::start(source, environment, pool.settings.wrap.as_deref()), Ok)?;
        Ok(Self { process, pool, passed_controls: HashSet::new(), past: Past::default() })
    }

    pub fn is_usable(&self) -> bool {
        self.process.is_alive() && !self.past.is_spent
    }

    pub fn is_cluttered(&self) -> bool {
        self.pool.device.info.kind != DeviceKind::Cpu && self.past.abandoned_contexts >= MOST_ABANDONED_GPU_CONTEXTS
    }

    /// It has only queried the device, so it is as good as a new one.
    pub fn is_untouched(&self) -> bool {
        !self.past.has_made_a_step
    }

    pub fn run(&mut self, script: &Script, skips_control: bool, mut limit: TimeLimit) -> Observation {
        // What a process does in its first case is recorded, so that must have its place however it dies.
        self.past.may_report_late = self.past.has_made_a_step;
        let order = Order {
            device: self.pool.device.address,
            script: Cow::Borrowed(script),
            allow_hazards: self.pool.settings.allow_hazards,
            skips_control,
            allows_delay: self.past.may_report_late,
            is_watched: false,
        };
        self.process.forget_output();
        self.process.send(&Request::Run(order));
        self.past.needs_clean_up = false;
        let (mut readings, mut place) = (Vec::new(), Place::Starting);
        let ending = loop {
            let loading = (place == Place::Starting).then(|| TimeLimit::for_loading(limit.per_step));
            match self.process.listen(loading.unwrap_or(limit)) {
                Ok(Reply::Entering(entered)) => {
                    place = entered;
                    limit.builds &= !matches!(place, Place::CleanUp(_));
                    if let Place::Step(_, index) = entered {
                        let call = script.steps.get(index).and_then(Step::call);
                        limit.builds = call.is_some_and(|call| call.function.builds());
                        self.count_step(limit.builds);
                    }
                }
                Ok(Reply::Read(step, reading)) => readings.push((step, reading)),
                Ok(Reply::Finished { ending, is_spent, needs_clean_up }) => {
                    (self.past.is_spent, self.past.needs_clean_up) = (is_spent, needs_clean_up);
                    break ending;
                }
                other => break self.died(place, other.err(), script),
            }
        };
        let was_set_up = matches!(place, Place::Step(..) | Place::AfterControl);
        self.past.abandoned_contexts += usize::from(was_set_up && script.may_fail_an_event());
        Observation { readings, ending, clean_up: Ending::Completed }
    }

    /// Finishes the commands of the script that has just run and releases its objects, unless the worker has done so.
    pub fn clean_up(&mut self, script: &Script, limit: TimeLimit) -> Ending {
        if !mem::take(&mut self.past.needs_clean_up) {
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
        if !in_harness && self.past.may_report_late && answer != Answer::Hang && !self.process.announced_its_death() {
            return Ending::Impossible(format!("{answer}, at a call that is not known"));
        }
        if !in_harness {
            return Ending::Stopped(place, answer);
        }
        let step = if let Place::Step(_, index) = place { script.steps.get(index) } else { None };
        let step = step.map_or(String::new(), |step| match step.call() {
            Some(call) => format!(", at the arguments of {}", call.function),
            None => ", in an expression of the case".to_owned(),
        });
        // A driver that has damaged the heap can cause this too, but nothing shows that it did.
        Ending::Impossible(format!("in cl-errata's own code, so not held against the driver: {answer}{step}"))
    }

    fn count_step(&mut self, builds: bool) {
        self.past.has_made_a_step = true;
        if builds {
            let is_first = !mem::replace(&mut self.past.has_built, true);
            self.pool.costs.builds.fetch_add(1, Ordering::Relaxed);
            self.pool.costs.first_builds.fetch_add(is_first.into(), Ordering::Relaxed);
        }
    }
}
