//! Steps that repeat, or that run on other threads.
//!
//! A script stays a flat list, so that an index names any step: a block is a step that owns the steps after it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Argument, Call, Expr, Pass, Script, Slot, Step};

pub const MAX_ROUNDS: i128 = 1 << 16;
/// Over all of a case's loops and threads. Beyond either, it is a hazard.
pub const MAX_CASE_ROUNDS: usize = 1 << 24;
pub const MAX_CASE_BYTES: usize = 4 << 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    /// Takes the number of the round or the thread, from 0.
    pub counter: Option<Slot>,
    /// How many of the following steps it owns, those of inner blocks included.
    pub length: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BlockKind {
    /// With the number of rounds.
    Loop(Expr),
    Threads(u8),
    /// Runs inside the first call of this callback. At its own place, the script only takes its results.
    InCallback(u8),
}

impl Script {
    /// The steps that the step at this index owns: none, unless it is a block.
    pub fn body_of(&self, index: usize) -> Range<usize> {
        index + 1..index + 1 + self.steps[index].block().map_or(0, |block| block.length)
    }

    /// The steps of the range, without those inside its blocks.
    pub fn outer_steps(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &Step)> {
        let within = move |index: usize| (index < range.end).then_some(index);
        let indices = std::iter::successors(within(range.start), move |index| within(self.body_of(*index).end));
        indices.map(|index| (index, &self.steps[index]))
    }

    /// The calls that no `when` guards, whose functions the device must therefore have.
    pub fn unconditional_calls(&self, range: Range<usize>) -> Vec<&Call> {
        let unguarded = self.outer_steps(range).filter(|(_, step)| step.when.is_none());
        unguarded
            .flat_map(|(at, step)| step.call().into_iter().chain(self.unconditional_calls(self.body_of(at))))
            .collect()
    }

    pub fn has_threads(&self) -> bool {
        self.steps.iter().filter_map(Step::block).any(|block| matches!(block.kind, BlockKind::Threads(_)))
    }

    /// The index of the block that runs in this callback.
    pub fn block_in(&self, callback: u8) -> Option<usize> {
        self.steps.iter().position(|step| step.block().is_some_and(|it| it.kind == BlockKind::InCallback(callback)))
    }

    pub fn is_in_a_callback(&self, step: usize) -> bool {
        (0..self.callbacks)
            .filter_map(|callback| self.block_in(callback))
            .any(|block| self.body_of(block).contains(&step))
    }

    /// The index of the first call that is given this callback.
    pub fn registration_of(&self, callback: u8) -> Option<usize> {
        let passes_it = |call: &Call| {
            let mut arguments = call.arguments_in(Pass::Control).chain(call.arguments_in(Pass::Misuse));
            arguments.any(|argument| *argument == Argument::Callback(Some(callback)))
        };
        self.steps.iter().position(|step| step.call().is_some_and(passes_it))
    }
}
