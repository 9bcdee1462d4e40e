//! Makes a script's steps on one thread.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use anyhow::Context;

use super::{
    evaluate::Evaluator,
    execute::{Execution, Flow, Resources, impossible},
    explain::explain,
};
use crate::{
    api::{Arena, CountingCallback},
    case::{Action, Argument, Expr, Pass, Step},
    judge::{Answer, Ending, Place, Reading, Response},
    spec::Code,
};

/// A late callback must not become an accusation, so a check waits much longer than a record.
pub const CHECK_WAIT: Duration = Duration::from_secs(2);
pub const RECORD_WAIT: Duration = Duration::from_millis(200);
pub const POLL_INTERVAL: Duration = Duration::from_micros(500);
/// How often threads show that they are not hanging. A message for each step would keep them from racing.
const HEARTBEAT: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct SharedFixtures {
    made: HashMap<String, Made>,
    arena: Arena,
}

/// What one step of a shared fixture left behind, in the order of its arguments.
struct Made {
    values: Vec<i128>,
    callbacks: Vec<Option<CountingCallback>>,
    /// If it made a call, which later cases report as their own.
    response: Option<Response>,
}

/// The thread that steps run on.
pub enum Role {
    Main,
    /// Threads race, so they all give one place for a death.
    Parallel {
        place: Place,
        announced: Instant,
    },
    Callback,
}

/// Why steps ended early.
pub struct Halt {
    pub index: usize,
    /// `None` if an observed step of a block failed, which ends only the block.
    pub ending: Option<Ending>,
}

pub struct Runner<'e, 'a> {
    pub execution: &'e Execution<'a>,
    pub pass: Pass,
    pub role: Role,
    pub values: Vec<i128>,
    /// In a block: each observed step's latest reading, which is reported when the outermost block ends.
    pub held: Option<BTreeMap<usize, Reading>>,
    pub in_shared_fixture: bool,
}

impl<'e, 'a> Runner<'e, 'a> {
    pub fn new(execution: &'e Execution<'a>, pass: Pass) -> Self {
        let values = vec![0; execution.order.script.variables.len()];
        Self { execution, pass, role: Role::Main, values, held: None, in_shared_fixture: false }
    }

    pub fn run_script(mut self) -> Flow {
        let halt = self.run_steps(0..self.execution.order.script.steps.len()).err();
        halt.and_then(|halt| halt.ending).map_or(Ok(()), Err)
    }

    pub fn run_steps(&mut self, range: Range<usize>) -> Result<(), Halt> {
        let (script, pass) = (&self.execution.order.script, self.pass);
        for (index, step) in script.outer_steps(range).filter(|(_, step)| step.runs_in(pass)) {
            let halt = |ending| Halt { index, ending: Some(ending) };
            let reading = match self.kept_result(step) {
                Some(response) => response.map(Reading::Call),
                None => self.step_and_keep(step, index)?,
            };
            if let Some(reading) = reading
                && !self.report(step, index, reading).map_err(halt)?
            {
                return Err(Halt { index, ending: None });
            }
        }
        Ok(())
    }

    /// A shared fixture's step is made once in a process, and later cases get the same result.
    fn kept_result(&mut self, step: &Step) -> Option<Option<Response>> {
        let key = shared_key(step)?;
        let Resources { shared, callbacks, .. } = &mut *self.execution.resources();
        let made = shared.made.get(key)?;
        step.slots().iter().zip(&made.values).for_each(|(slot, value)| self.values[slot.0] = *value);
        callback_numbers(step).zip(&made.callbacks).for_each(|(number, callback)| callbacks[number] = *callback);
        Some(made.response.clone())
    }

    fn step_and_keep(&mut self, step: &Step, index: usize) -> Result<Option<Reading>, Halt> {
        let (key, halt) = (shared_key(step), |ending| Halt { index, ending: Some(ending) });
        self.in_shared_fixture = key.is_some();
        self.enter(index).map_err(halt)?;
        let applies = step.when.as_ref().map_or(Ok(true), |condition| self.holds(condition)).map_err(halt)?;
        let reading = match step.block() {
            _ if !applies => None,
            Some(block) => self.block(index, block).map(|()| None)?,
            None => self.act(index, &step.action).map_err(halt)?,
        };
        if let Some(key) = key {
            let response = if let Some(Reading::Call(response)) = &reading { Some(response.clone()) } else { None };
            if response.as_ref().is_none_or(Response::succeeded) {
                let mut resources = self.execution.resources();
                let values = step.slots().iter().map(|slot| self.values[slot.0]).collect();
                let callbacks = callback_numbers(step).map(|number| resources.callbacks[number]).collect();
                resources.shared.made.insert(key.clone(), Made { values, callbacks, response });
            }
        }
        Ok(reading)
    }

    fn enter(&mut self, index: usize) -> Flow {
        let (progress, here) = (&self.execution.progress, Place::Step(self.pass, index));
        match &mut self.role {
            Role::Main => progress.enter(here),
            Role::Callback => progress.enter_in_callback(here),
            Role::Parallel { announced, .. } if announced.elapsed() < HEARTBEAT => Ok(()),
            Role::Parallel { place, announced } => {
                *announced = Instant::now();
                progress.enter(*place)
            }
        }
    }

    fn act(&mut self, index: usize, action: &Action) -> Flow<Option<Reading>> {
        match action {
            Action::Call(call) => return Ok(Some(Reading::Call(self.repeated_call(call)?))),
            Action::Check { condition, label } => {
                let reading = self.awaited(condition, label, self.execution.check_wait)?;
                let explained =
                    || self.evaluate(|evaluator| explain(evaluator, &self.execution.order.script, index, condition));
                let mismatch = (reading == Reading::Value(0)).then(explained).flatten();
                return Ok(Some(mismatch.map_or(reading, Reading::FailedCheck)));
            }
            Action::Record { value, label } => return self.awaited(value, label, RECORD_WAIT).map(Some),
            Action::Let { slot, value } => {
                self.values[slot.0] = self.value(value, &self.execution.order.script.variables[slot.0].name)?;
            }
            Action::Require { condition, because } if !self.holds(condition)? => {
                return Err(Ending::Skipped(because.clone()));
            }
            Action::Write { to, from, bytes } => {
                impossible(self.evaluate(|evaluator| evaluator.write(to, from, bytes)).context("in `write`"))?;
            }
            Action::Pause { milliseconds } => thread::sleep(Duration::from_millis((*milliseconds).into())),
            Action::Require { .. } | Action::Block(_) => {}
        }
        Ok(None)
    }

    /// Reports an observed step, and says whether the steps go on. Any other call must have succeeded.
    fn report(&mut self, step: &Step, index: usize, reading: Reading) -> Flow<bool> {
        let is_observed = self.pass == Pass::Misuse && step.call().is_none_or(|call| call.expect.is_some());
        let succeeded = match &reading {
            Reading::Call(response) => response.succeeded(),
            Reading::Value(value) => *value != 0,
            Reading::FailedCheck(_) => false,
        };
        match (reading, &mut self.held) {
            (Reading::Call(_), _) if !is_observed && succeeded => Ok(true),
            (Reading::Call(Response { answer, .. }), _) if !is_observed => {
                // Success without an object is as much a failure as an error.
                let answer = if answer == Answer::Code(Code::SUCCESS) { Answer::Null } else { answer };
                Err(Ending::Stopped(Place::Step(self.pass, index), answer))
            }
            (reading, None) => self.execution.progress.read(index, reading).map(|()| true),
            (reading, Some(held)) => {
                held.insert(index, reading);
                Ok(succeeded)
            }
        }
    }

    pub fn awaited(&self, expr: &Expr, label: &str, longest_wait: Duration) -> Flow<Reading> {
        // In a callback, waiting would hold up the driver's thread, and with it the awaited call.
        let may_change = expr.reads_a_callback() && !matches!(self.role, Role::Callback);
        let started = Instant::now();
        loop {
            let is_last_try = !may_change || started.elapsed() > longest_wait;
            if may_change && is_last_try {
                self.execution.progress.wait_for_callbacks();
            }
            let value = self.value(expr, label)?;
            if value != 0 || is_last_try {
                return Ok(Reading::Value(value));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub fn value(&self, expr: &Expr, name: &str) -> Flow<i128> {
        impossible(self.evaluate(|evaluator| evaluator.value(expr)).with_context(|| format!("in `{name}`")))
    }

    pub fn holds(&self, condition: &Expr) -> Flow<bool> {
        let value = self.evaluate(|evaluator| {
            evaluator.refusal_is_zero = true;
            evaluator.value(condition)
        });
        Ok(impossible(value.context("in a condition"))? != 0)
    }

    pub fn evaluate<T>(&self, work: impl FnOnce(&mut Evaluator) -> T) -> T {
        let Resources { device, shared, arena, callbacks, .. } = &mut *self.execution.resources();
        let arena = if self.in_shared_fixture { &mut shared.arena } else { &mut **arena };
        work(&mut Evaluator { device, arena, values: &self.values, callbacks, refusal_is_zero: false })
    }
}

/// A shared fixture's checks and records are not kept: every case makes them, as it would in a process of its own.
fn shared_key(step: &Step) -> Option<&String> {
    step.shared_as.as_ref().filter(|_| !matches!(step.action, Action::Check { .. } | Action::Record { .. }))
}

fn callback_numbers(step: &Step) -> impl Iterator<Item = usize> {
    step.call().into_iter().flat_map(|call| &call.arguments).filter_map(|argument| match argument {
        Argument::Callback(number) => number.map(usize::from),
        _ => None,
    })
}
