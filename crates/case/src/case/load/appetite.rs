//! Refuses a case that is sure to need more memory or rounds than one may without being tagged a hazard.

use std::ops::Range;

use crate::case::{BlockKind, Expr, MAX_CASE_BYTES, MAX_CASE_ROUNDS, Pass, Script};

/// What is known only on a device counts as nothing here; the worker counts it as it goes.
pub fn excess(script: &Script) -> Option<String> {
    let Appetite { bytes, rounds } = Appetite::of(script, 0..script.steps.len());
    let what = match () {
        () if bytes > MAX_CASE_BYTES as u128 => format!("more than {} GiB of host memory", MAX_CASE_BYTES >> 30),
        () if rounds > MAX_CASE_ROUNDS as u128 => format!("more than {MAX_CASE_ROUNDS} rounds"),
        () => return None,
    };
    Some(format!(
        "over all its steps, loops and threads, this case takes {what}; make memory before a loop, use fewer rounds, \
         or add the tag `hazard`"
    ))
}

#[derive(Default)]
struct Appetite {
    bytes: u128,
    rounds: u128,
}

impl Appetite {
    fn of(script: &Script, steps: Range<usize>) -> Self {
        let mut all = Self::default();
        for (index, step) in script.outer_steps(steps).filter(|(_, step)| step.when.is_none()) {
            let times = match step.block().map(|block| &block.kind) {
                Some(BlockKind::Loop(rounds)) => known(rounds),
                Some(BlockKind::Threads(threads)) => (*threads).into(),
                Some(BlockKind::InCallback(_)) => 1,
                None => 0,
            };
            let body = Self::of(script, script.body_of(index));
            let own: u128 = step.inputs(Pass::Misuse).into_iter().map(bytes_made).sum();
            all.bytes = all.bytes.saturating_add(own).saturating_add(times.saturating_mul(body.bytes));
            all.rounds = all.rounds.saturating_add(times.saturating_mul(body.rounds.max(1)));
        }
        all
    }
}

fn bytes_made(expr: &Expr) -> u128 {
    expr.bytes_made().map_or(0, |bytes| known(&bytes)) + expr.operands().into_iter().map(bytes_made).sum::<u128>()
}

fn known(expr: &Expr) -> u128 {
    expr.constant().and_then(|value| value.try_into().ok()).unwrap_or(0)
}
