//! Gives a script's variables their C names and types.

use std::collections::HashSet;

use super::{arithmetic::Range, helpers::Helper, needs::BLOB_PREFIX};
use crate::{
    case::{Action, Argument, Pass, Script, Slot, Step, ValueType},
    spec::{Returns, Type},
};

/// Keywords, lower-case macros, and what the steps themselves name.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while \
    errno i386 linux mips pixel sparc stderr stdin stdout unix vector \
    alarm answer call calloc device err ms memcpy memmove number platform printf puts state usleep";
/// Of types, macros for struct members, and the program's own globals.
const RESERVED_PREFIXES: &[&str] = &[
    "cl_",
    "sa_",
    "si_",
    "sigev_",
    "callback_",
    "threads_",
    "atomic_",
    "sched_",
    "memory_order",
    "kill_dep",
    BLOB_PREFIX,
];

pub struct Variables {
    /// These three are indexed by slot.
    pub names: Vec<String>,
    pub types: Vec<Type>,
    pub ranges: Vec<Range>,
    taken: HashSet<String>,
}

impl Variables {
    pub fn of(script: &Script) -> Self {
        let (types, ranges) = types(script);
        let mut variables = Self { names: Vec::new(), types, ranges, taken: HashSet::new() };
        variables.names = script.variables.iter().map(|variable| variables.fresh(&variable.name)).collect();
        variables
    }

    /// A name like `wanted` that means nothing else to C or to the program.
    pub fn fresh(&mut self, wanted: &str) -> String {
        // Constants, macros and OpenCL's functions all have capitals.
        let mut stem = wanted.to_ascii_lowercase();
        if stem.starts_with('_') || RESERVED_PREFIXES.iter().any(|prefix| stem.starts_with(prefix)) {
            stem.insert_str(0, "my_");
        }
        if stem.ends_with('_')
            || stem.ends_with("_t")
            || RESERVED.split(' ').any(|word| word == stem)
            || Helper::named(&stem).is_some()
        {
            stem.push_str(if stem.ends_with('_') { "1" } else { "_" });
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
pub fn outputs(step: &Step) -> Vec<(Slot, Option<Type>)> {
    let call = match &step.action {
        Action::Let { slot, .. } => return vec![(*slot, None)],
        Action::Block(block) => return Vec::from_iter(block.counter.map(|slot| (slot, Some(Type::ULong)))),
        Action::Call(call) => call,
        _ => return Vec::new(),
    };
    let returned = match call.function.returns {
        Returns::Object(handle) => Type::Handle(handle),
        Returns::Address => Type::Pointer,
        Returns::Status | Returns::Integer | Returns::Nothing => Type::Int,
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
    // In a loop, a later step may set what an earlier one reads.
    let readings = if script.steps.iter().any(|step| step.block().is_some()) { 3 } else { 1 };
    for step in (0..readings).flat_map(|_| &script.steps).filter(|step| step.runs_in(Pass::Misuse)) {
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
        ValueType::Float => Type::Float,
        ValueType::Pointer | ValueType::Null => Type::Pointer,
        ValueType::Integer | ValueType::Any => integer.unwrap_or(Type::ULong),
    });
    (types.collect(), ranges)
}
