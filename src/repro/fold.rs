//! Works out what a script leaves to no device: constants, steps that never run, and requirements that others imply.

use std::{collections::HashMap, mem};

use itertools::Itertools;

use crate::{
    case::{Action, Argument, BinaryOp, BlockKind, Expr, Pass, Requirement, Script, Slot, Step},
    spec::Version,
};

pub fn at_least(what: Expr, version: Version) -> Expr {
    Expr::Binary(BinaryOp::GreaterOrEqual, what.into(), Expr::Version(version).into())
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(BinaryOp::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

/// The oldest version that a device may claim and not skip the script.
pub fn version_floor(script: &Script) -> Version {
    let required = script.requires.iter().chain(&script.implied).flat_map(|it| conjuncts(&it.condition));
    let stated = required.filter_map(|part| match (part, &part.operands()[..]) {
        (Expr::Binary(BinaryOp::GreaterOrEqual, ..), [Expr::ClaimedVersion, Expr::Version(floor)]) => Some(*floor),
        _ => None,
    });
    let calls = script.unconditional_calls(0..script.steps.len());
    stated.chain(calls.iter().map(|call| call.function.since())).fold(Version::FIRST, Version::max)
}

/// Takes the step out of the misuse pass. Every step keeps its index.
pub fn leave_out(step: &mut Step) {
    step.only = Some(Pass::Control);
    match step.block() {
        Some(_) => step.when = Some(Expr::Number(0)),
        None => step.action = Action::Pause { milliseconds: 0 },
    }
}

pub fn fold(script: &mut Script) {
    let mut folder = Folder { floor: version_floor(script), known: HashMap::new() };
    let times_set = script.steps.iter().flat_map(super::variables::outputs).counts_by(|(slot, _)| slot);
    let outer = script.outer_steps(0..script.steps.len()).map(|(index, _)| index).collect_vec();
    for (index, step) in script.steps.iter_mut().enumerate() {
        step.when.iter_mut().for_each(|when| folder.fold(when));
        inputs(&mut step.action).into_iter().for_each(|input| folder.fold(input));
        let guard = step.when.as_ref().map_or(Some(1), |when| folder.value(when));
        step.when.take_if(|_| guard.is_some());
        match &step.action {
            _ if guard == Some(0) => leave_out(step),
            Action::Require { condition, .. } | Action::Check { condition, .. }
                if folder.value(condition).is_some_and(|it| it != 0) =>
            {
                leave_out(step)
            }
            Action::Let { slot, value } if guard.is_some() && step.only.is_none() && outer.contains(&index) => {
                folder.known.extend(folder.value(value).filter(|_| times_set[slot] == 1).map(|value| (*slot, value)));
            }
            _ => {}
        }
    }
    // A call that has lost its guard may have raised it.
    folder.floor = folder.floor.max(version_floor(script));
    folder.requirements(script);
}

fn inputs(action: &mut Action) -> Vec<&mut Expr> {
    match action {
        Action::Let { value, .. } | Action::Record { value, .. } => vec![value],
        Action::Require { condition, .. } | Action::Check { condition, .. } => vec![condition],
        Action::Write { to, from, bytes } => vec![to, from, bytes],
        Action::Pause { .. } => Vec::new(),
        Action::Block(block) => {
            if let BlockKind::Loop(count) = &mut block.kind {
                vec![count]
            } else {
                Vec::new()
            }
        }
        Action::Call(call) => {
            let arguments = call.arguments.iter_mut().chain(call.misuse.iter_mut().map(|(_, argument)| argument));
            arguments.filter_map(|it| if let Argument::Value(value) = it { Some(value) } else { None }).collect()
        }
    }
}

struct Folder {
    floor: Version,
    /// Variables that never change. They decide conditions, and otherwise keep their names.
    known: HashMap<Slot, i128>,
}

impl Folder {
    /// The version comes first, and no condition is stated twice.
    fn requirements(&self, script: &mut Script) {
        let version = Requirement {
            condition: at_least(Expr::ClaimedVersion, self.floor),
            text: format!("opencl >= {}", self.floor),
        };
        let all = [mem::take(&mut script.requires), mem::take(&mut script.implied)].concat();
        script.requires.extend((self.floor > Version::FIRST).then_some(version));
        for Requirement { mut condition, text } in all {
            self.fold(&mut condition);
            let stated = script.requires.iter().flat_map(|it| conjuncts(&it.condition)).collect_vec();
            let new = conjuncts(&condition)
                .into_iter()
                .filter(|it| !stated.contains(it) && it.constant().is_none_or(|it| it == 0));
            let condition = new.cloned().reduce(|all, next| Expr::Binary(BinaryOp::And, all.into(), next.into()));
            script.requires.extend(condition.map(|condition| Requirement { condition, text }));
        }
    }

    fn value(&self, expr: &Expr) -> Option<i128> {
        use BinaryOp::*;
        match expr {
            Expr::Variable(slot) => self.known.get(slot).copied(),
            Expr::Unary(op, operand) => op.apply(self.value(operand)?).ok(),
            Expr::Binary(op, left, right) => match (op, self.value(left), self.value(right)) {
                (_, Some(left), Some(right)) => op.apply(left, right).ok(),
                (GreaterOrEqual | Less, _, Some(version)) if **left == Expr::ClaimedVersion => {
                    (version <= self.floor.0.into()).then_some((*op == GreaterOrEqual).into())
                }
                (Multiply, Some(0), _) | (Multiply, _, Some(0)) => Some(0),
                (_, left, right) => op.short_circuit(left.or(right)?),
            },
            _ => expr.constant(),
        }
    }

    fn fold(&self, expr: &mut Expr) {
        use BinaryOp::*;
        operands(expr).into_iter().for_each(|operand| self.fold(operand));
        // `CL_A | CL_B` and `2 * sizeof(cl_mem)` say more than their values.
        let is_plain = expr.operands().iter().all(|operand| matches!(operand, Expr::Number(_)));
        let is_computed = matches!(expr, Expr::Unary(..) | Expr::Binary(..));
        if let Some(value) =
            self.value(expr).filter(|value| is_computed && (expr.is_boolean() || is_plain || *value == 0))
        {
            *expr = Expr::Number(value);
        }
        let Expr::Binary(op, left, right) = expr else { return };
        if matches!(op, And | Or) && left.constant().is_some() && !right.is_boolean() {
            **right = Expr::Binary(NotEqual, right.clone(), Expr::Number(0).into());
        }
        let is_neutral = |side: &Expr, other: &Expr, is_right| match (*op, side) {
            (Add | BitOr, Expr::Number(0)) | (Multiply, Expr::Number(1)) => true,
            (Subtract | ShiftLeft, Expr::Number(0)) | (Divide, Expr::Number(1)) => is_right,
            (And | Or, _) => self.value(side).is_some() && other.is_boolean(),
            _ => false,
        };
        if is_neutral(right, left, true) {
            *expr = (**left).clone();
        } else if is_neutral(left, right, false) {
            *expr = (**right).clone();
        }
    }
}

fn operands(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Unary(_, one) | Expr::Host(one) => vec![one],
        Expr::Binary(_, one, two)
        | Expr::At { pointer: one, index: two, .. }
        | Expr::NonZero { pointer: one, bytes: two } => vec![one, two],
        Expr::Array(_, items) | Expr::Struct(_, items) | Expr::Memory(_, items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}
