//! Runs one script: its requirements, its control, and its misuse pass.

use std::{
    sync::{Mutex, MutexGuard, PoisonError, atomic::AtomicUsize},
    time::Duration,
};

use super::{
    blocks::CallbackBlocks,
    objects::Objects,
    outbox::Outbox,
    progress::Progress,
    protocol::Order,
    steps::{Runner, SharedFixtures},
};
use crate::{
    api::{Arena, CountingCallback, LoadedDevice, OverBudget, with_callback_handler},
    case::{Pass, Requirement},
    judge::{Ending, Place},
};

/// Stops the script early.
pub type Flow<T = ()> = Result<T, Ending>;

/// What the threads of a case have in common.
pub struct Execution<'a> {
    pub order: &'a Order<'a>,
    pub progress: Progress<'a>,
    /// Of all loops, in both passes.
    pub rounds: AtomicUsize,
    pub check_wait: Duration,
    resources: Mutex<Resources<'a>>,
}

pub struct Resources<'a> {
    pub device: &'a mut LoadedDevice,
    pub shared: &'a mut SharedFixtures,
    pub objects: &'a mut Objects,
    pub arena: &'a mut Arena,
    /// By their numbers in the script.
    pub callbacks: Vec<Option<CountingCallback>>,
    pub callback_blocks: CallbackBlocks,
}

impl<'a> Execution<'a> {
    pub fn new(
        order: &'a Order<'a>,
        device: &'a mut LoadedDevice,
        shared: &'a mut SharedFixtures,
        objects: &'a mut Objects,
        arena: &'a mut Arena,
        outbox: &'a Outbox,
    ) -> Self {
        let (callbacks, callback_blocks) = Default::default();
        let resources = Mutex::new(Resources { device, shared, objects, arena, callbacks, callback_blocks });
        Self {
            order,
            progress: Progress::new(outbox),
            rounds: AtomicUsize::new(0),
            check_wait: Duration::ZERO,
            resources,
        }
    }

    pub fn run(self, check_wait: Duration) -> Ending {
        Self { check_wait, ..self }.passes().err().unwrap_or(Ending::Completed)
    }

    /// Never held during a step's call, which may block or call back.
    pub fn resources(&self) -> MutexGuard<'_, Resources<'a>> {
        self.resources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn passes(&self) -> Flow {
        let (script, runner) = (&self.order.script, Runner::new(self, Pass::Control));
        self.progress.enter(Place::Requirements)?;
        let require = |requirement: &Requirement| match runner.holds(&requirement.condition)? {
            true => Ok(()),
            false => Err(Ending::Skipped(format!("needs {}", requirement.text))),
        };
        script.requires.iter().try_for_each(require)?;
        for call in script.unconditional_calls(0..script.steps.len()) {
            runner.entry(call)?;
        }
        script.implied.iter().try_for_each(require)?;
        if script.has_control() && !self.order.skips_control {
            self.pass(Pass::Control)?;
            self.progress.enter(Place::AfterControl)?;
            let Resources { objects, device, .. } = &mut *self.resources();
            objects.finish_commands(device, &mut |_| ());
        }
        self.pass(Pass::Misuse)
    }

    fn pass(&self, pass: Pass) -> Flow {
        let script = &self.order.script;
        self.resources().callbacks = vec![None; script.callbacks.into()];
        self.resources().callback_blocks = CallbackBlocks::default();
        let run = || Runner::new(self, pass).run_script();
        match (0..script.callbacks).any(|number| script.block_in(number).is_some()) {
            true => with_callback_handler(&|callback| self.run_in_callback(callback, pass), run),
            false => run(),
        }
    }
}

pub fn impossible<T>(result: anyhow::Result<T>) -> Flow<T> {
    result.map_err(|error| match error.is::<OverBudget>() {
        true => Ending::Hazard("taking this much host memory".into()),
        false => Ending::Impossible(format!("{error:#}")),
    })
}
