//! A worker for scripts that have no baseline, such as generated ones.

use std::time::Duration;

use anyhow::Result;

use super::{Evidence, Job, Pool, Settings, lane::Lane, policy::Venue, process::TimeLimit, worker::Worker};
use crate::{
    case::{Case, Script},
    device::DeviceKind,
    judge::{Ending, Observation, Outcome},
    worker::{CHECK_WAIT, protocol::Request},
};

const GPU_CONTEXT_TIME: Duration = Duration::from_secs(2);
/// A driver that leaks must not fill the machine.
const MOST_SCRIPTS: usize = 5000;

#[derive(Clone, Copy)]
pub struct Patience {
    /// While it is idle.
    pub for_step: Duration,
    pub for_callback: Duration,
}

impl Patience {
    /// That of `run`.
    pub fn full(settings: &Settings) -> Self {
        Self { for_step: settings.timeout, for_callback: CHECK_WAIT }
    }
}

pub struct Rig<'a> {
    pool: Pool<'a>,
    /// With how many scripts it has run.
    worker: Option<(Worker<'a>, usize)>,
}

impl<'a> Rig<'a> {
    pub fn new(pool: Pool<'a>) -> Self {
        Self { pool, worker: None }
    }

    pub fn end_worker(&mut self) {
        self.worker = None;
    }

    /// With no control.
    pub fn observe(&mut self, script: &Script, patience: Patience) -> Result<Observation> {
        let kept = self.worker.take().filter(|(worker, scripts)| worker.is_usable() && *scripts < MOST_SCRIPTS);
        let (worker, scripts) =
            self.worker.insert(kept.map_or_else(|| Worker::start(self.pool, None).map(|it| (it, 0)), Ok)?);
        *scripts += 1;
        worker.process.send(&Request::Hurry(patience.for_callback));
        let is_waking = self.pool.device.info.kind != DeviceKind::Cpu && (*scripts == 1 || script.makes_a_context());
        let per_step = patience.for_step.max(if is_waking { GPU_CONTEXT_TIME } else { Duration::ZERO });
        let limit = TimeLimit { per_step, expects_hang: false, builds: false };
        let mut observation = worker.run(script, true, limit);
        observation.clean_up = worker.clean_up(script, limit);
        // A warm worker may die with its reports unsent. A fresh one sends each at once.
        if *scripts > 1 && !worker.is_usable() && matches!(observation.ending, Ending::Impossible(_)) {
            return self.observe(script, patience);
        }
        Ok(observation)
    }

    /// Of the worker's death in the last script.
    pub fn evidence(&self) -> Option<Evidence> {
        self.worker.as_ref()?.0.process.evidence()
    }

    /// As `run` would, in a process of its own.
    pub fn judge_afresh(&mut self, case: &Case) -> Result<(Outcome, Option<Evidence>)> {
        self.end_worker();
        let job = Job { case, recorded: &[], is_borrowed: false, is_flaky: false };
        Lane::new(self.pool).attempt(job, Venue::Fresh).map(|attempt| (attempt.outcome, attempt.evidence))
    }

    pub fn ensure_device_survived(&mut self) -> Result<()> {
        self.end_worker();
        Lane::new(self.pool).ensure_device_survived()
    }
}
