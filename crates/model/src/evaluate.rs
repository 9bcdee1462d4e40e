//! What the parts of a condition mean, whether it is [interpreted](crate::interpret) or [native](crate::native).
//!
//! A value is `None` where it is unknown, and so is whatever depends on it.

use std::cell::Cell;

use crate::{
    call::Call,
    condition::{Fact, Fold},
    facts::{self, Operands, Value},
    limits::{self, Supposition},
    objects::Object,
};

/// A loop over more is cut short, as its count is likely the mistake.
const MOST_ROUNDS: i128 = 4096;
/// For all the loops of a condition, which may nest.
const MOST_ROUNDS_IN_ALL: usize = 1 << 15;

/// Some of a function's conditions, as a bit for each.
pub type Places = u64;

pub struct Evaluator<'c> {
    pub(crate) call: &'c Call<'c>,
    /// With one, another device answers in place of the call's own.
    supposition: Option<Supposition<'c>>,
    rounds_left: Cell<usize>,
    current: Cell<Places>,
    /// The conditions that came to a device's limit for which the program has not asked.
    pub(crate) met_limit: Cell<Places>,
}

impl<'c> Evaluator<'c> {
    #[inline]
    pub(crate) fn new(call: &'c Call, supposition: Option<Supposition<'c>>) -> Self {
        Self { call, supposition, rounds_left: 0.into(), current: 0.into(), met_limit: 0.into() }
    }

    /// The condition's bit, if it is wanted and holds.
    #[inline(always)]
    pub fn condition(&self, place: usize, wanted: Places, value: impl FnOnce() -> Value) -> Places {
        if wanted >> place & 1 == 0 {
            return 0;
        }
        self.rounds_left.set(MOST_ROUNDS_IN_ALL);
        self.current.set(1 << place);
        Places::from(value().is_some_and(|value| value != 0)) << place
    }

    #[inline(always)]
    pub fn word(&self, position: usize) -> u64 {
        self.call.words[position] as u64
    }

    #[inline(always)]
    pub fn object(&self, position: usize) -> Option<&Object> {
        self.call.object(position)
    }

    /// A copy for each fact lets the compiler leave out all the others.
    #[inline]
    pub fn known_fact<const FACT: u8, const N: usize>(&self, subject: Option<&Object>, given: [i128; N]) -> Value {
        let operands = std::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
        self.fact(const { Fact::from_repr(FACT).unwrap() }, subject, &operands)
    }

    /// `subject` is the first operand's object, if that is at hand.
    #[inline(always)]
    pub(crate) fn fact(&self, fact: Fact, subject: Option<&Object>, operands: &Operands) -> Value {
        if let Some((query, index)) = limits::query_of(fact, operands)
            && let Some(supposition) = self.supposing(query)
            && let Some(answer) = supposition.answer(self.call, fact, query, index)
        {
            return answer;
        }
        facts::ask(self.call, fact, subject, operands)
    }

    /// `None` if the call's own device is to answer this query.
    #[inline]
    fn supposing(&self, query: usize) -> Option<&Supposition<'c>> {
        if !self.call.model.asked.has(query) {
            self.met_limit.set(self.met_limit.get() | self.current.get());
        }
        self.supposition.as_ref().filter(|supposition| supposition.covers(self.call, query))
    }

    pub(crate) fn is_supposing(&self) -> bool {
        self.supposition.is_some()
    }

    pub fn has_extension(&self, device: i128, name: &str) -> Value {
        match self.supposing(cl!(CL_DEVICE_EXTENSIONS)) {
            Some(supposition) => Some(supposition.device.extensions.iter().any(|own| own == name).into()),
            None => facts::has_extension(self.call, device, name),
        }
    }

    pub fn has_option(&self, subject: i128, pattern: &str) -> Value {
        facts::has_option(self.call, subject, pattern)
    }

    pub fn source_has(&self, program: i128, pattern: &str) -> Value {
        facts::source_has(self.call, program, pattern)
    }

    #[inline]
    pub fn read(&self, bytes: usize, base: i128, offset: i128) -> Value {
        let base = usize::try_from(base).ok().filter(|base| *base != 0)?;
        Some(self.call.world.read(base.checked_add(offset.try_into().ok()?)?, bytes)? as i128)
    }

    #[inline(always)]
    pub fn each(&self, fold: Fold, count: i128, mut body: impl FnMut(i128) -> Value) -> Value {
        let mut values = (0..count.clamp(0, MOST_ROUNDS) as usize).map(|index| {
            self.rounds_left.set(self.rounds_left.get().checked_sub(1)?);
            body(index as i128)
        });
        let result = match fold {
            Fold::Any | Fold::All => decided_by(fold == Fold::Any, values),
            Fold::Sum => values.try_fold(0_i128, |sum, value| sum.checked_add(value?)),
            Fold::Product => values.try_fold(1_i128, |product, value| Some(product.saturating_mul(value?))),
        };
        result.filter(|result| count <= MOST_ROUNDS || Some(*result) == fold.early_result())
    }
}

/// A true side decides, even if the other is unknown.
#[inline(always)]
pub fn either(left: Value, right: impl FnOnce() -> Value) -> Value {
    match left {
        Some(0) => Some((right()? != 0).into()),
        Some(_) => Some(1),
        None => (right()? != 0).then_some(1),
    }
}

/// The first value that is `wanted` decides, even if others are unknown.
#[inline(always)]
pub fn decided_by(wanted: bool, values: impl Iterator<Item = Value>) -> Value {
    let mut is_known = true;
    for value in values {
        match value {
            Some(value) if (value != 0) == wanted => return Some(wanted.into()),
            value => is_known &= value.is_some(),
        }
    }
    is_known.then_some((!wanted).into())
}
