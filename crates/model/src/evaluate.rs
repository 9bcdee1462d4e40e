//! Evaluates a condition. A value is `None` where it is unknown, and so is whatever depends on it.

use std::{mem, slice};

use cl_errata_spec::operator::BinaryOp;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::{Fact, Fold, Form, MAX_LOOPS, Op},
    describe,
    facts::{self, Value},
    optimise::MOST_KEPT,
    packed::{Packed, Step},
    state::Found,
};

/// A loop over more is cut short, as its count is likely the mistake.
const MOST_ROUNDS: i128 = 4096;
/// For all the loops of a condition, which may nest.
const MOST_ROUNDS_IN_ALL: usize = 1 << 15;
const MOST_OPERANDS: usize = 9;
const LONGEST_TEXT: usize = 200;
/// Stands for `None` between steps: a plain number is returned in registers, which is twice as quick.
const UNKNOWN: i128 = i128::MIN;
const NOT_YET_KEPT: i128 = i128::MIN + 1;

/// A value that decided a condition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shown {
    pub label: String,
    pub number: i128,
    /// Of a handle or a string.
    pub text: Option<String>,
    /// It is a handle that the program has released.
    pub is_released: bool,
}

/// The places of the conditions that hold.
pub fn holding(call: &Call, packed: &Packed) -> Vec<usize> {
    if packed.conditions().is_empty() {
        return Vec::new();
    }
    let mut evaluator = Evaluator::<false>::new(call, packed);
    (0..packed.conditions().len()).filter(|at| evaluator.holds(*at)).collect()
}

/// With `TELLS`, it collects the values that decide the result.
pub struct Evaluator<'c, const TELLS: bool> {
    call: &'c Call<'c>,
    packed: &'c Packed,
    indices: [i128; MAX_LOOPS],
    kept: [i128; MOST_KEPT],
    rounds_left: usize,
    /// A query that counts as asked by the program.
    supposed_query: usize,
    pub values: Vec<Shown>,
}

impl<'c, const TELLS: bool> Evaluator<'c, TELLS> {
    pub fn new(call: &'c Call, packed: &'c Packed) -> Self {
        Self {
            call,
            packed,
            indices: [0; MAX_LOOPS],
            kept: [NOT_YET_KEPT; MOST_KEPT],
            rounds_left: 0,
            supposed_query: 0,
            values: Vec::new(),
        }
    }

    pub fn as_if_asked(call: &'c Call, packed: &'c Packed, query: usize) -> Self {
        Self { supposed_query: query, ..Self::new(call, packed) }
    }

    #[inline(always)]
    pub fn holds(&mut self, place: usize) -> bool {
        let condition = &self.packed.conditions()[place];
        self.rounds_left = MOST_ROUNDS_IN_ALL;
        // Most conditions end at a guard that is known already, which then costs no call.
        let parts = if let Op::Binary(BinaryOp::And) = condition.op {
            self.packed.operands(condition)
        } else {
            slice::from_ref(condition)
        };
        for part in parts {
            if self.value(part).is_none_or(|value| value == 0) {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn value(&mut self, step: &Step) -> Value {
        let value = match step.op {
            Op::Number(value) => value.into(),
            Op::Argument(position) => self.call.arguments[usize::from(position)],
            Op::Index(depth) => self.indices[usize::from(depth)],
            Op::Kept(slot) if self.kept[usize::from(slot)] != NOT_YET_KEPT => self.kept[usize::from(slot)],
            Op::Kept(slot) => self.keep(slot.into(), &self.packed.operands(step)[0]),
            Op::Binary(BinaryOp::And) => self.and(self.packed.operands(step)),
            Op::Binary(BinaryOp::Or) => self.other(step),
            Op::Binary(operator) => self.binary(operator, self.packed.operands(step)),
            Op::Fact(fact) => self.fact(fact, self.packed.operands(step)),
            _ => self.other(step),
        };
        (value != UNKNOWN).then_some(value)
    }

    /// The commonest steps are apart from `other`, whose large frame would slow them.
    #[inline(never)]
    fn binary(&mut self, operator: BinaryOp, operands: &[Step]) -> i128 {
        let Some(left) = self.value(&operands[0]) else { return UNKNOWN };
        let Some(right) = self.value(&operands[1]) else { return UNKNOWN };
        operator.apply_unbounded(left, right).unwrap_or(UNKNOWN)
    }

    /// Each operand guards the next, which may be unsafe or slow to ask.
    #[inline(never)]
    fn and(&mut self, operands: &[Step]) -> i128 {
        for operand in operands {
            match self.value(operand) {
                None => return UNKNOWN,
                Some(0) => return 0,
                Some(_) => {}
            }
        }
        1
    }

    /// It has rounds of its own, so that its value does not depend on which condition asks first.
    #[inline(never)]
    fn keep(&mut self, slot: usize, step: &Step) -> i128 {
        let outer = mem::replace(&mut self.rounds_left, MOST_ROUNDS_IN_ALL);
        self.kept[slot] = self.value(step).unwrap_or(UNKNOWN);
        self.rounds_left = outer;
        self.kept[slot]
    }

    #[inline(never)]
    fn other(&mut self, step: &Step) -> i128 {
        self.compound(step).unwrap_or(UNKNOWN)
    }

    #[inline(always)]
    fn compound(&mut self, step: &Step) -> Value {
        let (packed, operands) = (self.packed, self.packed.operands(step));
        match step.op {
            Op::Binary(BinaryOp::Or) => self.decided_by(true, 2, |this, at| this.value(&operands[at])),
            Op::Number(_) | Op::Argument(_) | Op::Index(_) | Op::Kept(_) | Op::Binary(_) | Op::Fact(_) => {
                unreachable!("`value` takes these")
            }
            Op::Recorded(query) => {
                let is_asked = usize::from(query) == self.supposed_query || self.call.model.asked.has(query.into());
                self.value(&operands[usize::from(is_asked)])
            }
            Op::OrElse => self.value(&operands[0]).or_else(|| self.value(&operands[1])),
            Op::If => {
                let condition = self.quietly(&operands[0])?;
                self.value(&operands[if condition != 0 { 1 } else { 2 }])
            }
            Op::Among => {
                let value = self.value(&operands[0])?;
                self.decided_by(true, operands.len() - 1, |this, at| {
                    Some((this.value(&operands[at + 1])? == value).into())
                })
            }
            Op::Read(bytes) => {
                let base = usize::try_from(self.value(&operands[0])?).ok().filter(|base| *base != 0)?;
                let address = base.checked_add(self.value(&operands[1])?.try_into().ok()?)?;
                Some(self.call.world.read(address, bytes.into())? as i128)
            }
            Op::HasExtension(name) => facts::has_extension(self.call, self.quietly(&operands[0])?, packed.text(name)),
            Op::HasOption(pattern) => facts::has_option(self.call, self.value(&operands[0])?, packed.text(pattern)),
            Op::SourceHas(pattern) => facts::source_has(self.call, self.quietly(&operands[0])?, packed.text(pattern)),
            Op::Text(_) => None,
            Op::Each(fold, depth) => self.each(fold, depth.into(), &operands[0], &operands[1]),
            Op::Shown(label, form) => self.show(packed.text(label), form, &operands[0], operands.get(1)),
        }
    }

    #[inline(never)]
    fn fact(&mut self, fact: Fact, operands: &[Step]) -> i128 {
        let mut values = [0; MOST_OPERANDS];
        for (value, operand) in values.iter_mut().zip(operands) {
            let Some(known) = self.value(operand) else { return UNKNOWN };
            *value = known;
        }
        facts::ask(self.call, fact, &values).unwrap_or(UNKNOWN)
    }

    /// Any of the values being `wanted` decides the result, and only that one is told.
    #[inline(always)]
    fn decided_by(&mut self, wanted: bool, count: usize, mut nth: impl FnMut(&mut Self, usize) -> Value) -> Value {
        let (start, mut is_known) = (self.values.len(), true);
        for at in 0..count {
            let own = self.values.len();
            match nth(self, at) {
                Some(value) if (value != 0) == wanted => {
                    if TELLS {
                        self.values.drain(start..own);
                    }
                    return Some(wanted.into());
                }
                value => is_known &= value.is_some(),
            }
        }
        is_known.then_some((!wanted).into())
    }

    fn each(&mut self, fold: Fold, depth: usize, count: &Step, body: &Step) -> Value {
        let count = self.quietly(count)?;
        let rounds = count.clamp(0, MOST_ROUNDS) as usize;
        let nth = |this: &mut Self, index: usize| {
            this.rounds_left = this.rounds_left.checked_sub(1)?;
            // A definition that is given a loop of the same depth as an argument must find its own index again.
            let outer = mem::replace(&mut this.indices[depth], index as i128);
            let value = this.value(body);
            this.indices[depth] = outer;
            value
        };
        let is_whole = count <= MOST_ROUNDS;
        match fold {
            Fold::Any => self.decided_by(true, rounds, nth).filter(|value| is_whole || *value == 1),
            Fold::All => self.decided_by(false, rounds, nth).filter(|value| is_whole || *value == 0),
            Fold::Sum => (0..rounds).try_fold(0_i128, |sum, at| sum.checked_add(nth(self, at)?)).filter(|_| is_whole),
            Fold::Product => {
                (0..rounds).try_fold(1_i128, |all, at| Some(all.saturating_mul(nth(self, at)?))).filter(|_| is_whole)
            }
        }
    }

    fn quietly(&mut self, step: &Step) -> Value {
        let told = self.values.len();
        let value = self.value(step);
        if TELLS {
            self.values.truncate(told);
        }
        value
    }

    #[cold]
    fn show(&mut self, label: &str, form: Form, step: &Step, index: Option<&Step>) -> Value {
        let (call, number) = (self.call, self.quietly(step)?);
        let label = index.and_then(|index| self.quietly(index)).map_or(label.to_owned(), |at| format!("{label}[{at}]"));
        let indices = self.indices.iter().enumerate();
        let label =
            indices.fold(label, |label, (depth, index)| label.replace(&format!("${depth}"), &index.to_string()));
        // What the program passes must be its own. What the model gives need only be alive.
        let found = (form == Form::Handle).then(|| match step.op {
            Op::Fact(_) => call.model.find(number as usize),
            _ => call.examine(number as usize),
        });
        let text = match (form, found.as_ref().and_then(describe::found)) {
            (Form::Number, _) => None,
            _ if number == 0 => Some("NULL".to_owned()),
            (Form::Text, _) => (call.world.c_string(number as usize))
                .map(|text| format!("{:?}", text.chars().take(LONGEST_TEXT).collect::<String>())),
            // Any other handle is an address, which tells nothing and differs in each run.
            (_, Some(nothing)) if matches!(found, Some(Found::Invalid)) => Some(format!("{number:#x} ({nothing})")),
            (_, object) => Some(object.unwrap_or_else(|| "an unknown object".to_owned())),
        };
        self.values.push(Shown { label, number, text, is_released: matches!(found, Some(Found::Released(_))) });
        Some(number)
    }
}
