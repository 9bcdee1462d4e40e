//! Builds loops, steps on threads and steps in a callback.

use std::collections::HashSet;

use super::{
    build::{Builder, Guards},
    node::{MAX_DEPTH, Node},
    typing::Scope,
};
use crate::{
    case::{Action, Block, BlockKind, Expectation, Expected, Expr, MAX_ROUNDS, Pass, Slot, Step, ValueType},
    spec::{Code, Type},
};

const MAX_THREADS: u8 = 16;

impl Builder<'_> {
    pub(super) fn loop_step(&mut self, node: &Node, count: &Node, guards: Guards) {
        let rounds = self.expression_as(count, Type::Long);
        if rounds.constant().is_some_and(|rounds| !(0..=MAX_ROUNDS).contains(&rounds)) {
            self.around.diagnostics.error(count.span, format!("a loop has between 0 and {MAX_ROUNDS} rounds"));
        }
        let (counter, body) = self.body(node);
        self.push_block(BlockKind::Loop(rounds), counter, body, &guards);
    }

    pub(super) fn threads_step(&mut self, node: &Node, count: &Node, guards: Guards) {
        self.forbid_in_block(count, "`threads`");
        let threads = self.constant_up_to(count, MAX_THREADS).unwrap_or(1);
        let (counter, body) = self.body_with_private_names(node);
        self.push_block(BlockKind::Threads(threads), counter, body, &guards);
    }

    pub(super) fn callback_step(&mut self, node: &Node, name: &Node, guards: Guards) {
        let diagnostics = self.around.diagnostics;
        self.forbid_in_block(name, "`in_callback`");
        let (_, body) = self.body_with_private_names(node);
        let Some(text) = name.text(diagnostics) else { return };
        let registered = self.callback(text).and_then(|number| Some((number, self.script.registration_of(number)?)));
        let Some((callback, registration)) = registered else {
            return diagnostics.error(name.span, format!("no earlier argument is `callback({text})`"));
        };
        let is_outer = self.script.outer_steps(0..self.script.steps.len()).any(|(index, _)| index == registration);
        if self.script.block_in(callback).is_some() {
            diagnostics.error(name.span, format!("`{text}` has steps already"));
        } else if !is_outer || self.script.steps[registration].shared_as.is_some() {
            diagnostics.error(
                name.span,
                format!("`{text}` is registered in a block or a shared fixture, so it can have no steps"),
            );
        } else if let Some(late) = unset_variable(&self.script.steps[..registration], &body) {
            let late = &self.script.variables[late.0].name;
            diagnostics
                .error(name.span, format!("these steps use `{late}`, which is made only after `{text}` is registered"));
        }
        // Steps that never ran must not pass for steps that succeeded.
        self.push(
            Action::Check { condition: Expr::Fired(callback), label: format!("the callback `{text}` is called") },
            &guards,
        );
        self.push_block(BlockKind::InCallback(callback), None, body, &guards);
    }

    pub(super) fn forbid_in_block(&self, node: &Node, what: &str) {
        if !self.frame.open_blocks.is_empty() {
            self.around
                .diagnostics
                .error(node.span, format!("{what} cannot stand in a loop, on threads or in a callback"));
        }
    }

    /// A block reports its first failure, which says nothing of a call that should fail every time.
    pub(super) fn check_expectation_in_block(&self, expect: &Expectation, node: &Node) {
        let allows_success = |expected: &Expected| {
            matches!(expected, Expected::Anything | Expected::NonNull) || expected.codes().contains(&Code::SUCCESS)
        };
        if !expect.alternatives().all(allows_success) {
            self.forbid_in_block(node, "a call that must fail");
        }
    }

    fn body(&mut self, node: &Node) -> (Option<Slot>, Vec<Step>) {
        let diagnostics = self.around.diagnostics;
        if self.frame.shared.is_some() {
            diagnostics.error(node.span, "a shared fixture can have no loop, threads or steps in a callback");
        }
        if self.depth >= MAX_DEPTH {
            diagnostics.error(node.span, format!("blocks and sequences may nest at most {MAX_DEPTH} deep"));
            return (None, Vec::new());
        }
        let counter = node.get("for").and_then(|name| self.name_in(name));
        let counter = counter.map(|name| self.bind(name, ValueType::Integer, &Guards::default()));
        self.frame.open_blocks.push(Vec::new());
        self.depth += 1;
        node.all("steps").into_iter().for_each(|step| self.step(step));
        self.depth -= 1;
        (counter, self.frame.open_blocks.pop().unwrap_or_default())
    }

    fn body_with_private_names(&mut self, node: &Node) -> (Option<Slot>, Vec<Step>) {
        let outside = self.frame.variables.clone();
        let body = self.body(node);
        self.frame.variables = outside;
        body
    }

    fn push_block(&mut self, kind: BlockKind, counter: Option<Slot>, body: Vec<Step>, guards: &Guards) {
        self.push(Action::Block(Block { kind, counter, length: body.len() }), guards);
        self.open_steps().extend(body);
    }
}

/// A variable that `body` reads, though neither `earlier` nor its own steps so far have set it.
fn unset_variable(earlier: &[Step], body: &[Step]) -> Option<Slot> {
    let outputs = |step: &Step| step.slots().into_iter().chain(step.call().and_then(|call| call.code));
    let mut set: HashSet<Slot> = earlier.iter().flat_map(outputs).collect();
    body.iter().find_map(|step| {
        let inputs = [step.inputs(Pass::Control), step.inputs(Pass::Misuse)].concat();
        let unset = inputs.into_iter().flat_map(Expr::variables).find(|slot| !set.contains(slot));
        set.extend(outputs(step));
        unset
    })
}
