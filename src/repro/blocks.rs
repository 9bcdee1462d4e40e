//! Translates loops, steps on threads and steps in a callback. The last two become functions of their own.

use std::mem;

use itertools::Itertools;

use super::{
    body::Body,
    helpers::Helper,
    liveness::blocks_registered_at,
    quote::INDENT,
    value::{Value, declarator},
    variables::outputs,
};
use crate::{
    case::{Block, BlockKind, Expr, Pass, Slot},
    spec::Type,
    worker::CHECK_WAIT,
};

impl Body<'_> {
    pub fn step_block(&mut self, block: &Block) {
        let index = self.step;
        match &block.kind {
            BlockKind::Loop(rounds) => self.repeat_steps(block.counter, rounds),
            BlockKind::Threads(threads) => {
                let name = format!("threads_{}", self.needs.block_functions.len() + 1);
                self.capture(&name, index);
                self.define(&name, "cl_ulong number", |body| {
                    match block.counter.filter(|slot| body.is_read_later(*slot)) {
                        Some(slot) => body.assign(slot, Value::new("number", Type::ULong)),
                        None => body.line("(void)number;"),
                    }
                });
                let on_threads = self.needs.helper(Helper::OnThreads);
                self.line(&format!("{on_threads}({threads}, {name});"));
            }
            BlockKind::InCallback(callback) => {
                let name = self.steps_of(*callback);
                self.define(&name, "void", |_| ());
                // The check before the block has waited, unless this is the control.
                if !self.script.steps[index - 1].runs_in(Pass::Misuse) {
                    let fired = self.translator().value(&Expr::Fired(*callback));
                    self.wait_for(&Expr::Fired(*callback), &fired, CHECK_WAIT.as_millis());
                }
            }
        }
    }

    /// Gives a callback's steps their variables, if this step registers it.
    pub fn capture_for_callbacks(&mut self) {
        for (callback, block) in blocks_registered_at(self.script, self.step) {
            let name = self.steps_of(callback);
            self.capture(&name, block);
        }
    }

    fn repeat_steps(&mut self, counter: Option<Slot>, rounds: &Expr) {
        let (index, body) = (self.step, self.script.body_of(self.step));
        let mut limit = self.translator().stored(rounds, Type::ULong).tight();
        if rounds.constant().is_none() {
            limit = self.temporary("rounds", Type::ULong, &limit);
        }
        // The case's own name serves as the counter, unless something else uses it too.
        let is_set_inside =
            |slot| body.clone().flat_map(|step| outputs(&self.script.steps[step])).any(|(set, _)| set == slot);
        let is_free = |slot: &Slot| {
            !self.function.declared.contains(slot)
                && !is_set_inside(*slot)
                && self.variables.types[slot.0] == Type::ULong
        };
        let own = counter.filter(is_free);
        let round =
            own.map(|slot| self.variables.names[slot.0].clone()).unwrap_or_else(|| self.variables.fresh("round"));

        let label = self.function.way_out.is_none().then(|| format!("after_loop_{index}"));
        label.iter().for_each(|label| self.function.way_out = Some(format!("goto {label};")));
        self.block(&format!("for (cl_ulong {round} = 0; {round} != {limit}; {round}++)"), |inside| {
            match counter {
                Some(slot) if own.is_some() => _ = inside.function.declared.insert(slot),
                Some(slot) if inside.is_read_later(slot) => inside.assign(slot, Value::new(&round, Type::ULong)),
                _ => {}
            }
            inside.steps(body);
        });
        self.line("}");
        if let Some(label) = label
            && self.function.way_out.take().is_some_and(|jump| self.function.text.contains(&jump))
        {
            self.line(&format!("{label}:;"));
        }
    }

    fn steps_of(&mut self, callback: u8) -> String {
        let callback = self.needs.callback(callback);
        callback.has_steps = true;
        format!("{}_steps", callback.name)
    }

    fn capture(&mut self, function: &str, block: usize) {
        for slot in self.liveness.captured_by(block) {
            let name = &self.variables.names[slot.0];
            self.statement(&format!("{function}_with.{name} = {name};"));
        }
    }

    /// Writes the present step's block as a function, with a struct through which it gets its variables.
    fn define(&mut self, name: &str, parameters: &str, begin: impl FnOnce(&mut Self)) {
        let (index, outer) = (self.step, mem::take(&mut self.function));
        self.function.way_out = Some("return;".to_owned());
        let captured = self.liveness.captured_by(index);
        let mut member =
            |slot: &Slot| declarator(self.needs.c_type(self.variables.types[slot.0]), &self.variables.names[slot.0]);
        let members = captured.iter().map(|slot| format!("{INDENT}{};\n", member(slot))).join("");
        for slot in captured {
            let value = format!("{name}_with.{}", self.variables.names[slot.0]);
            self.assign(slot, Value::new(value, self.variables.types[slot.0]));
        }
        begin(self);
        self.steps(self.script.body_of(index));
        let statements = mem::replace(&mut self.function, outer).text;
        let variables =
            if members.is_empty() { members } else { format!("static struct {{\n{members}}} {name}_with;\n\n") };
        self.needs.block_functions.push(format!("{variables}static void {name}({parameters}) {{\n{statements}}}\n"));
    }
}
