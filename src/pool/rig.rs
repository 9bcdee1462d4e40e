//! A worker for scripts that have no baseline, such as generated ones.

use std::time::Duration;

use anyhow::Result;

use super::{Evidence, Job, Pool, lane::Lane, policy::Venue, process::TimeLimit, worker::Worker};
use crate::{
    case::{Case, Script},
    judge::{Observation, Outcome},
    worker::protocol::Request,
};

/// A driver that leaks must not fill the machine.
const MOST_SCRIPTS: usize = 5000;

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

    /// With no control. A step may be idle, and a callback late, for as long as `patience`.
    pub fn observe(&mut self, script: &Script, patience: Duration) -> Result<Observation> {
        let kept = self.worker.take().filter(|(worker, scripts)| worker.is_usable() && *scripts < MOST_SCRIPTS);
        let (worker, scripts) =
            self.worker.insert(kept.map_or_else(|| Worker::start(self.pool, None).map(|it| (it, 0)), Ok)?);
        *scripts += 1;
        if patience < crate::worker::CHECK_WAIT {
            worker.process.send(&Request::Hurry(patience));
        }
        let limit = TimeLimit { per_step: patience, expects_hang: false, builds: false };
        let mut observation = worker.run(script, true, limit);
        observation.clean_up = worker.clean_up(script, limit);
        Ok(observation)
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
