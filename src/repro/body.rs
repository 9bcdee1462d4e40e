//! Translates a script into the statements of one C function: its requirements, then its misuse pass.

use std::{collections::HashSet, ops};

use itertools::Itertools;

use super::{
    arithmetic::{self, Range},
    expression::Translator,
    fold::{at_least, version_floor},
    helpers::Helper,
    liveness::Liveness,
    needs::Needs,
    quote::{self, INDENT, WIDTH},
    value::{Value, declarator},
    variables::Variables,
};
use crate::{
    case::{Action, BinaryOp, Call, Expr, Pass, Script, Slot, Step, UnaryOp},
    spec::{Function, Origin, Type, Version},
    worker::{CHECK_WAIT, RECORD_WAIT},
};

pub struct Body<'a> {
    pub script: &'a Script,
    pub needs: &'a mut Needs,
    pub variables: Variables,
    pub liveness: Liveness,
    /// Whether objects are noted for the clean-up.
    pub keeps_objects: bool,
    /// The index of the step being translated.
    pub step: usize,
    pub function: FunctionText,
}

/// The C function being written.
#[derive(Default)]
pub struct FunctionText {
    pub declared: HashSet<Slot>,
    /// In a block: the statement that ends it after a failure.
    pub way_out: Option<String>,
    resolved: Vec<Function>,
    required: Vec<Expr>,
    /// Beyond the function's own indent.
    depth: usize,
    pub text: String,
}

/// The script must have been through `fold`.
pub fn statements(script: &Script, needs: &mut Needs, keeps_objects: bool) -> String {
    let (variables, liveness) = (Variables::of(script), Liveness::of(script));
    let mut body =
        Body { script, needs, variables, liveness, keeps_objects, step: 0, function: FunctionText::default() };
    for requirement in &script.requires {
        body.require_once(requirement.condition.clone(), &requirement.text);
    }
    body.require_functions(&script.unconditional_calls(0..script.steps.len()));
    for slot in body.liveness.unset.clone() {
        body.assign(slot, Value::number(0));
    }
    body.steps(0..script.steps.len());
    body.needs.earlier_callbacks += script.callbacks;
    body.function.text
}

impl Body<'_> {
    pub fn translator(&mut self) -> Translator<'_> {
        Translator { needs: self.needs, variables: &self.variables, is_condition: false, has_plain_texts: false }
    }

    pub fn condition(&mut self, condition: &Expr) -> Value {
        Translator { is_condition: true, ..self.translator() }.value(condition)
    }

    /// The columns left at the present depth.
    pub fn width(&self) -> usize {
        WIDTH.saturating_sub((self.function.depth + 1) * INDENT.len()).max(WIDTH / 2)
    }

    pub fn line(&mut self, line: &str) {
        self.function.text.extend(std::iter::repeat_n(INDENT, self.function.depth + 1).chain([line, "\n"]));
    }

    /// Code without comments, folded if it is long.
    pub fn statement(&mut self, code: &str) {
        let width = if code.len() <= self.width() { self.width() } else { self.width() - INDENT.len() };
        for (index, line) in quote::fold(code, width).iter().enumerate() {
            self.line(&format!("{}{line}", if index == 0 { "" } else { INDENT }));
        }
    }

    /// Leaves the closing brace to the caller. What is declared or required inside does not outlast it.
    pub fn block(&mut self, opening: &str, inside: impl FnOnce(&mut Self)) {
        self.statement(&format!("{opening} {{"));
        let outside = (self.function.declared.clone(), self.function.required.len(), self.function.resolved.len());
        self.indented(inside);
        self.function.declared = outside.0;
        self.function.required.truncate(outside.1);
        self.function.resolved.truncate(outside.2);
    }

    fn indented(&mut self, inside: impl FnOnce(&mut Self)) {
        self.function.depth += 1;
        inside(self);
        self.function.depth -= 1;
    }

    /// What stands before `=` to set the variable: the first time, its declaration.
    pub fn target(&mut self, slot: Slot) -> String {
        let (name, stored) = (&self.variables.names[slot.0], self.variables.types[slot.0]);
        if self.function.declared.insert(slot) { declarator(self.needs.c_type(stored), name) } else { name.clone() }
    }

    pub fn assign(&mut self, slot: Slot, value: Value) {
        let statement = format!("{} = {};", self.target(slot), value.stored_as(self.variables.types[slot.0]));
        self.statement(&statement);
    }

    /// Declares a variable that is not the case's own, and gives its name.
    pub fn temporary(&mut self, wanted: &str, stored: Type, value: &str) -> String {
        let name = self.variables.fresh(wanted);
        let declaration = declarator(self.needs.c_type(stored), &name);
        self.statement(&format!("{declaration} = {value};"));
        name
    }

    pub fn is_read_later(&self, slot: Slot) -> bool {
        self.liveness.is_read_after(self.step, slot)
    }

    pub fn steps(&mut self, range: ops::Range<usize>) {
        let steps = self.script.outer_steps(range).filter(|(_, step)| step.runs_in(Pass::Misuse)).collect_vec();
        let always_made = steps.iter().filter(|(_, step)| step.when.is_none()).filter_map(|(_, step)| step.call());
        always_made.for_each(|call| self.resolve_once(call.function));
        for (index, step) in steps {
            self.step = index;
            self.guarded(step);
        }
    }

    fn resolve_once(&mut self, function: Function) {
        if !self.function.resolved.contains(&function) {
            self.resolve(function);
            self.function.resolved.push(function);
        }
    }

    fn guarded(&mut self, step: &Step) {
        if matches!(step.action, Action::Let { slot, .. } if !self.is_read_later(slot)) {
            return;
        }
        self.capture_for_callbacks();
        match &step.when {
            None => self.action(&step.action),
            Some(condition) => {
                let opening = format!("if ({})", self.condition(condition));
                self.block(&opening, |body| {
                    body.function.required.push(condition.clone());
                    if let Some(call) = step.call() {
                        body.require_functions(&[call]);
                        body.resolve_once(call.function);
                    }
                    body.require_functions(&body.script.unconditional_calls(body.script.body_of(body.step)));
                    body.action(&step.action);
                });
                self.line("}");
            }
        }
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Call(call) => self.call(call),
            Action::Let { slot, value } => {
                let value = self.translator().value(value);
                self.assign(*slot, value);
            }
            Action::Require { condition, because } => self.require(condition, because),
            Action::Check { condition, label } => {
                let value = self.translator().value(condition);
                self.wait_for(condition, &value, CHECK_WAIT.as_millis());
                let demand = self.script.demand(self.step, condition);
                let fails = match condition.clone() {
                    Expr::Binary(BinaryOp::Equal, got, required) => {
                        self.translator().value(&Expr::Binary(BinaryOp::NotEqual, got, required))
                    }
                    _ => arithmetic::unary(UnaryOp::Not, value),
                };
                self.block(&format!("if ({fails})"), |body| {
                    body.statement(&format!("puts({});", quote::message(&format!("not true: {label}"))));
                    body.explain(&demand);
                    body.line("END(VIOLATION);");
                });
                self.line("}");
            }
            Action::Write { to, from, bytes } => {
                let [to, from] = [to, from].map(|pointer| self.translator().stored(pointer, Type::Pointer));
                let bytes = self.translator().stored(bytes, Type::Size);
                self.statement(&format!("memmove({to}, {from}, {bytes});"));
            }
            Action::Pause { milliseconds } => self.line(&format!("usleep({milliseconds} * 1000);")),
            Action::Block(block) => self.step_block(block),
            Action::Record { value: expr, label } => {
                let operand = self.translator().operand(expr);
                let (format, c_type) = match operand.range {
                    Range::Signed => ("lld", "long long"),
                    Range::Natural | Range::Huge => ("llu", "unsigned long long"),
                };
                self.wait_for(expr, &operand.value, RECORD_WAIT.as_millis());
                let (label, value) = (quote::message(label), operand.value.tight());
                self.statement(&format!("printf(\"record: %s: %{format}\\n\", {label}, ({c_type}){value});"));
            }
        }
    }

    pub fn wait_for(&mut self, expr: &Expr, value: &Value, milliseconds: u128) {
        if expr.reads_a_callback() && !self.script.is_in_a_callback(self.step) {
            let is_false = arithmetic::unary(UnaryOp::Not, value.clone());
            self.statement(&format!("for (int ms = 0; ms < {milliseconds} && {is_false}; ms++)"));
            self.line(&format!("{INDENT}usleep(1000); /* callbacks run on the driver's threads */"));
        }
    }

    fn require(&mut self, condition: &Expr, reason: &str) {
        let (require, condition) = (self.needs.helper(Helper::Require), self.condition(condition));
        self.statement(&format!("{require}({condition}, {});", quote::message(reason)));
    }

    fn require_once(&mut self, condition: Expr, text: &str) {
        if !self.function.required.contains(&condition) {
            self.require(&condition, &format!("needs {text}"));
            self.function.required.push(condition);
        }
    }

    /// A device need not have an entry for what it does not claim, and calling through an empty one crashes.
    fn require_functions(&mut self, calls: &[&Call]) {
        let floor = version_floor(self.script);
        let newest = calls.iter().map(|call| call.function.since()).max().filter(|since| *since > floor);
        if let Some(since) = newest {
            self.require_once(at_least(Expr::ClaimedVersion, since), &format!("opencl >= {since}"));
        }
        for call in calls.iter().filter(|call| !call.despite_missing_extension) {
            let Origin::Extension(name, since) = call.function.origin else { continue };
            match Expr::Extension(name.into()) {
                revision if since <= Version::new(0, 0, 1) => self.require_once(revision, name),
                revision => self.require_once(at_least(revision, since), &format!("{name} >= {since}")),
            }
        }
    }
}
