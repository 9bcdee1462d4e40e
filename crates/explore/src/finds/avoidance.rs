//! Kinds of call, for keeping a defect out of later programs.

use cl_errata_spec::{Function, rules::RuleId};
use itertools::Itertools;

use crate::{
    generate::{Generator, Style},
    program::Note,
    recipe::{Choice, Key, Sort},
};

const PROGRAM: &str = "program";
pub const BLOCKING_WRITE: &str = "blocking write";
const SAMPLE: u64 = 400;

/// A way in which a call, or one of its operands, is not the plainest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trait {
    key: Key,
    /// `None` stands for any but the plainest.
    value: Option<usize>,
}

impl Trait {
    pub fn of(choice: &Choice) -> Option<Self> {
        let value = (choice.sort == Sort::Way).then_some(choice.value);
        (choice.value != 0 && choice.sort != Sort::Detail)
            .then_some(Self { key: Key { operand: "", ..choice.key }, value })
    }

    pub fn of_program(name: &'static str) -> Self {
        Self { key: Key { operand: PROGRAM, name, index: 0 }, value: None }
    }

    pub fn is_of_program(&self) -> bool {
        self.key.operand == PROGRAM
    }

    /// One defect may lie behind this in every function.
    pub fn spans_functions(&self) -> bool {
        self.is_of_program() || self.key.name == BLOCKING_WRITE
    }

    /// `None` for what a function's name already says.
    pub fn words(&self) -> Option<&'static str> {
        Some(self.key.name).filter(|name| !["image", "query"].contains(name))
    }

    pub fn of_operand(self, operand: &'static str) -> Self {
        Self { key: Key { operand, ..self.key }, ..self }
    }
}

/// The calls that have all of these traits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Avoidance {
    /// `None` for any, if the traits span functions.
    pub(crate) function: Option<Function>,
    pub(crate) traits: Vec<Trait>,
}

impl Avoidance {
    pub(crate) fn of_misuse(rule: RuleId) -> Self {
        let key = Key { operand: "", name: "broken rule", index: rule.number.into() };
        Self {
            function: Some(rule.function),
            traits: vec![Trait { key, value: rule.code.map(|code| code.0.unsigned_abs() as usize) }],
        }
    }

    pub(crate) fn covers(&self, call: &Self) -> bool {
        let has = |wanted: &Trait| {
            call.traits.iter().any(|it| it.key == wanted.key && (wanted.value.is_none() || it.value == wanted.value))
        };
        self.function.is_none_or(|function| call.function == Some(function)) && self.traits.iter().all(has)
    }

    /// They differ only in their function, and are not the plainest calls.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        let marks =
            |it: &Self| it.traits.iter().map(|it| (it.key.name, it.key.index, it.value)).sorted().dedup().collect_vec();
        marks(self) == marks(other) && marks(self).iter().any(|(name, ..)| *name != "image")
    }

    /// The narrowest that covers both.
    pub(crate) fn joined(&self, other: &Self) -> Option<Self> {
        let shared = |own: &Trait| {
            let alike = other.traits.iter().find(|it| it.key == own.key)?;
            Some(Trait { key: own.key, value: own.value.filter(|_| alike.value == own.value) })
        };
        let joined = Self { function: self.function, traits: self.traits.iter().filter_map(shared).collect() };
        (self.function == other.function && (self.function.is_some() || !joined.traits.is_empty())).then_some(joined)
    }
}

/// The calls of some programs, to tell how much an avoidance would leave out.
pub struct Census(Vec<Avoidance>);

impl Census {
    pub fn take(generator: &mut Generator) -> Self {
        let notes =
            (0..SAMPLE).filter_map(|seed| generator.program(seed * 1009, Style::Searching)).flat_map(|it| it.notes);
        Self(notes.filter_map(|note| if let Note::Call(_, call) = note { Some(call) } else { None }).collect())
    }

    /// From 0 to 1.
    pub(crate) fn share(&self, avoidance: &Avoidance) -> f64 {
        self.0.iter().filter(|call| avoidance.covers(call)).count() as f64 / self.0.len().max(1) as f64
    }
}
