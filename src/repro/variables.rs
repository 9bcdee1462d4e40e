//! Gives a script's variables their C names and types, and finds which of their values are ever read.

use std::collections::HashSet;

use super::{arithmetic::Range, helpers::Helper, needs::BLOB_PREFIX};
use crate::{
    case::{Action, Argument, Expr, Pass, Script, Slot, Step, ValueType},
    spec::{Returns, Type},
};

/// Keywords, lower-case macros, and what the steps themselves name.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while \
    errno i386 linux mips pixel sparc stderr stdin stdout unix vector \
    answer device err ms platform printf puts usleep";
/// Of types, macros for struct members, and the program's own globals.
const RESERVED_PREFIXES: &[&str] = &["cl_", "sa_", "si_", "sigev_", "callback_", BLOB_PREFIX];

pub struct Variables {
    /// These three are indexed by slot.
    pub names: Vec<String>,
    pub types: Vec<Type>,
    pub ranges: Vec<Range>,
    /// By step: the variables whose values a later step may read.
    read_after: Vec<HashSet<Slot>>,
    /// Those that may be read before any step has set them.
    pub unset: HashSet<Slot>,
    taken: HashSet<String>,
}

impl Variables {
    pub fn of(script: &Script) -> Self {
        let (read_after, unset) = liveness(script);
        let (types, ranges) = types(script);
        let mut variables = Self { names: Vec::new(), types, ranges, read_after, unset, taken: HashSet::new() };
        variables.names = script.variables.iter().map(|variable| variables.fresh(&variable.name)).collect();
        variables
    }

    pub fn is_read_after(&self, step: usize, slot: Slot) -> bool {
        self.read_after[step].contains(&slot)
    }

    /// A name like `wanted` that means nothing else to C or to the program.
    pub fn fresh(&mut self, wanted: &str) -> String {
        // Constants, macros and OpenCL's functions all have capitals.
        let mut stem = wanted.to_ascii_lowercase();
        if stem.starts_with('_') || RESERVED_PREFIXES.iter().any(|prefix| stem.starts_with(prefix)) {
            stem.insert_str(0, "my_");
        }
        if stem.ends_with("_t") || RESERVED.split(' ').any(|word| word == stem) || Helper::is_named(&stem) {
            stem.push('_');
        }
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }
}

/// What the misuse pass of a step sets, and to what type if the step alone decides that.
fn outputs(step: &Step) -> Vec<(Slot, Option<Type>)> {
    let call = match &step.action {
        Action::Let { slot, .. } => return vec![(*slot, None)],
        Action::Call(call) => call,
        _ => return Vec::new(),
    };
    let returned = match call.function.returns {
        Returns::Object(handle) => Type::Handle(handle),
        Returns::Address => Type::Pointer,
        Returns::Status | Returns::Nothing => Type::Int,
    };
    let written = (0..call.arguments.len()).filter_map(|position| match call.argument(position, Pass::Misuse) {
        Argument::Out(output) => *output,
        _ => None,
    });
    let all = written.chain(call.result.map(|slot| (slot, returned))).chain(call.code.map(|slot| (slot, Type::Int)));
    all.map(|(slot, stored)| (slot, Some(stored))).collect()
}

fn types(script: &Script) -> (Vec<Type>, Vec<Range>) {
    let mut integers: Vec<Option<Type>> = vec![None; script.variables.len()];
    let mut ranges = vec![Range::Natural; script.variables.len()];
    for step in script.steps.iter().filter(|step| step.runs_in(Pass::Misuse)) {
        for (slot, stored) in outputs(step) {
            let range = match &step.action {
                Action::Let { value, .. } => Range::of(value, &ranges),
                _ => stored.map_or(Range::Natural, Range::of_type),
            };
            ranges[slot.0] = ranges[slot.0].max(range);
            let agreed = stored.filter(|stored| integers[slot.0].is_none_or(|earlier| earlier == *stored));
            integers[slot.0] = Some(agreed.unwrap_or(ranges[slot.0].stored_as()));
        }
    }
    let types = script.variables.iter().zip(integers).map(|(variable, integer)| match variable.value_type {
        ValueType::Handle(handle) => Type::Handle(handle),
        ValueType::Pointer | ValueType::Null => Type::Pointer,
        ValueType::Integer | ValueType::Any => integer.unwrap_or(Type::ULong),
    });
    (types.collect(), ranges)
}

fn liveness(script: &Script) -> (Vec<HashSet<Slot>>, HashSet<Slot>) {
    let mut read_after = vec![HashSet::new(); script.steps.len()];
    let mut live = HashSet::new();
    for (index, step) in script.steps.iter().enumerate().rev().filter(|(_, step)| step.runs_in(Pass::Misuse)) {
        let until = step.call().and_then(|call| call.until.as_ref());
        until.inspect(|condition| add_reads(condition, &mut live));
        read_after[index].clone_from(&live);
        if matches!(&step.action, Action::Let { slot, .. } if !live.contains(slot)) {
            continue;
        }
        // What is set inside a block must be declared outside it, and so may as well start as 0.
        if step.when.is_none() && until.is_none() {
            outputs(step).iter().for_each(|(slot, _)| _ = live.remove(slot));
        }
        step.when.iter().chain(inputs(step)).for_each(|expr| add_reads(expr, &mut live));
    }
    (read_after, live)
}

fn inputs(step: &Step) -> Vec<&Expr> {
    match &step.action {
        Action::Let { value, .. } | Action::Record { value, .. } => vec![value],
        Action::Require { condition, .. } | Action::Check { condition, .. } => vec![condition],
        Action::Call(call) => (0..call.arguments.len())
            .filter_map(|position| match call.argument(position, Pass::Misuse) {
                Argument::Value(value) => Some(value),
                _ => None,
            })
            .collect(),
    }
}

fn add_reads(expr: &Expr, read: &mut HashSet<Slot>) {
    if let Expr::Variable(slot) = expr {
        read.insert(*slot);
    }
    expr.operands().into_iter().for_each(|operand| add_reads(operand, read));
}

pub fn reads(expr: &Expr, slot: Slot) -> bool {
    *expr == Expr::Variable(slot) || expr.operands().into_iter().any(|operand| reads(operand, slot))
}
