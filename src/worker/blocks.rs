//! Runs loops, steps on threads and steps in a callback.
//!
//! A block ends at its first failure. Then each of its observed steps up to there reports once, in the script's order,
//! so the report does not depend on timing.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{RwLock, atomic::Ordering},
    thread,
    time::Instant,
};

use anyhow::Context;

use super::{
    execute::{Execution, Flow, impossible},
    steps::{CHECK_WAIT, Halt, Role, Runner},
};
use crate::{
    api::{CountingCallback, in_harness},
    case::{Block, BlockKind, Expr, MAX_CASE_ROUNDS, MAX_ROUNDS, Pass},
    judge::{Ending, Place, Reading},
};

/// As much as a main thread has, since a driver's compiler may run here.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Results {
    readings: BTreeMap<usize, Reading>,
    halt: Option<Halt>,
}

#[derive(Default)]
pub struct CallbackBlocks {
    waiting: Vec<WaitingBlock>,
    /// By the index of the block.
    finished: HashMap<usize, Results>,
}

struct WaitingBlock {
    callback: CountingCallback,
    index: usize,
    /// The variables as they were when the callback was registered.
    values: Vec<i128>,
}

impl CallbackBlocks {
    pub fn expect(&mut self, callback: CountingCallback, index: usize, values: Vec<i128>) {
        self.waiting.push(WaitingBlock { callback, index, values });
    }
}

impl Execution<'_> {
    pub fn run_in_callback(&self, callback: CountingCallback, pass: Pass) {
        self.progress.during_callback(|| {
            let block = self.resources().callback_blocks.waiting.extract_if(.., |it| it.callback == callback).next();
            let Some(WaitingBlock { index, values, .. }) = block else { return };
            let mut runner = Runner { role: Role::Callback, values, ..Runner::new(self, pass) };
            let results = runner.collect(|runner| runner.run_steps(self.order.script.body_of(index)));
            self.resources().callback_blocks.finished.insert(index, results);
        });
    }
}

impl Runner<'_, '_> {
    pub fn block(&mut self, index: usize, block: &Block) -> Result<(), Halt> {
        let halt = |ending| Halt { index, ending: Some(ending) };
        let results = match &block.kind {
            BlockKind::Loop(rounds) if self.held.is_some() => return self.repeat(index, block, rounds),
            BlockKind::Loop(rounds) => self.collect(|runner| runner.repeat(index, block, rounds)),
            BlockKind::Threads(threads) => self.on_threads(index, block, *threads).map_err(halt)?,
            BlockKind::InCallback(callback) => self.results_of_callback(index, *callback).map_err(halt)?,
        };
        let last = results.halt.as_ref().map_or(usize::MAX, |halt| halt.index);
        for (step, reading) in results.readings.into_iter().filter(|(step, _)| *step <= last) {
            self.execution.progress.read(step, reading).map_err(halt)?;
        }
        results.halt.filter(|halt| halt.ending.is_some()).map_or(Ok(()), Err)
    }

    fn collect(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Halt>) -> Results {
        self.held = Some(BTreeMap::new());
        let halt = work(self).err();
        Results { readings: self.held.take().unwrap_or_default(), halt }
    }

    fn repeat(&mut self, index: usize, block: &Block, rounds: &Expr) -> Result<(), Halt> {
        let halt = |ending| Halt { index, ending: Some(ending) };
        match self.value(rounds, "count").map_err(halt)? {
            rounds @ 0..=MAX_ROUNDS => {
                let so_far = self.execution.rounds.fetch_add(rounds as usize, Ordering::Relaxed);
                // Two passes, and outer loops count here too.
                if so_far > 4 * MAX_CASE_ROUNDS && !self.execution.order.allow_hazards {
                    return Err(halt(Ending::Hazard("making this many rounds".into())));
                }
                (0..rounds).try_for_each(|round| self.run_body(index, block, round))
            }
            _ => Err(halt(Ending::Impossible(format!("a loop has between 0 and {MAX_ROUNDS} rounds")))),
        }
    }

    fn run_body(&mut self, index: usize, block: &Block, number: i128) -> Result<(), Halt> {
        block.counter.inspect(|slot| self.values[slot.0] = number);
        self.run_steps(self.execution.order.script.body_of(index))
    }

    fn on_threads(&self, index: usize, block: &Block, threads: u8) -> Flow<Results> {
        let script = &self.execution.order.script;
        let is_observed = |step: &usize| script.steps[*step].call().is_some_and(|call| call.expect.is_some());
        let place = Place::Step(self.pass, script.body_of(index).find(is_observed).unwrap_or(index));
        self.execution.progress.enter(place)?;
        // Unlike a barrier, this also opens if a thread cannot be started.
        let all_started = RwLock::new(false);
        let run = |number: u8| {
            let role = Role::Parallel { place, announced: Instant::now() };
            let mut runner = Runner { role, values: self.values.clone(), ..Runner::new(self.execution, self.pass) };
            match all_started.read().is_ok_and(|started| *started) {
                true => runner.collect(|runner| runner.run_body(index, block, number.into())),
                false => Results::default(),
            }
        };
        let each = thread::scope(|scope| {
            let mut gate = all_started.write().ok()?;
            let builder = || thread::Builder::new().stack_size(STACK_BYTES);
            let start = |number| builder().spawn_scoped(scope, move || in_harness(|| run(number))).ok();
            let started: Vec<_> = (0..threads).map(start).collect::<Option<_>>()?;
            *gate = true;
            drop(gate);
            started.into_iter().map(|thread| thread.join().ok()).collect::<Option<Vec<_>>>()
        });
        let mut each = impossible(each.context("a thread could not be run"))?;
        // The thread that failed earliest comes last, so that its readings are those kept.
        each.sort_by_key(|results| std::cmp::Reverse(results.halt.as_ref().map_or(usize::MAX, |halt| halt.index)));
        Ok(each.into_iter().fold(Results::default(), |mut all, results| {
            all.readings.extend(results.readings);
            Results { halt: results.halt, ..all }
        }))
    }

    fn results_of_callback(&self, index: usize, callback: u8) -> Flow<Results> {
        // In the misuse pass, the check before this block has waited already.
        if self.pass == Pass::Control {
            self.awaited(&Expr::Fired(callback), "in_callback", CHECK_WAIT)?;
        }
        self.execution.resources().callback_blocks.waiting.retain(|waiting| waiting.index != index);
        self.execution.progress.wait_for_callbacks();
        Ok(self.execution.resources().callback_blocks.finished.remove(&index).unwrap_or_default())
    }
}
