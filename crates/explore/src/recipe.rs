//! What a program is made from: operations, and the choices made in each.
//!
//! A choice has a name, so it keeps its meaning when others go. One that is left out is 0, always the simplest.

use fastrand::Rng;

use crate::{generate::Operation, notation::constant};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub seed: u64,
    /// The first sets the program up.
    pub(crate) moves: Vec<Move>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    /// It stays when other moves are deleted, so later ones can name what this one made.
    pub number: usize,
    pub operation: Operation,
    pub choices: Vec<Choice>,
    /// It makes the operands that it lacks, and leaves out what it would do with them.
    pub only_creates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub key: Key,
    pub sort: Sort,
    pub value: usize,
}

impl Choice {
    /// For a new move, whose operation says what sort it is.
    pub fn given(name: &'static str, value: usize) -> Self {
        Self { key: name.key(""), sort: Sort::Detail, value }
    }
}

/// The fields are compared in this order. The last is mostly empty, and an empty text is slow to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// Such as an axis.
    pub index: usize,
    pub name: &'static str,
    /// The operand that the choice is about, if any.
    pub operand: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// One of a few ways.
    Way,
    /// A size, or one of many alike.
    Amount,
    /// Which object, or anything else that says nothing of a call.
    Detail,
}

/// A name, perhaps with an index.
pub trait Name: Copy {
    fn key(self, operand: &'static str) -> Key;
}

impl Name for &'static str {
    fn key(self, operand: &'static str) -> Key {
        Key { operand, name: self, index: 0 }
    }
}

impl Name for (&'static str, usize) {
    fn key(self, operand: &'static str) -> Key {
        Key { operand, name: self.0, index: self.1 }
    }
}

/// Makes one move's choices: by dice the first time, and from the recipe afterwards.
#[derive(Default)]
pub struct Chooser {
    pub dice: Option<Rng>,
    /// Each program turns some choices off and some on, since an even mix hides what needs a run of one kind.
    pub bias: u64,
    pub operand: &'static str,
    pub given: Vec<Choice>,
    pub made: Vec<Choice>,
}

impl Chooser {
    fn choose(&mut self, name: impl Name, sort: Sort, roll: impl FnOnce(&mut Rng) -> usize) -> usize {
        let key = name.key(self.operand);
        if let Some(earlier) = self.made.iter().find(|choice| choice.key == key) {
            return earlier.value;
        }
        let given = self.given.iter().find(|choice| choice.key == key).map(|choice| choice.value);
        let value = given.or_else(|| self.dice.as_mut().map(roll)).unwrap_or(0);
        self.made.push(Choice { key, sort, value });
        value
    }

    /// From 0 to 7.
    fn leaning(&self, name: impl Name) -> u64 {
        Rng::with_seed(name.key("").name.bytes().fold(self.bias, |sum, byte| sum.rotate_left(7) ^ u64::from(byte)))
            .u64(..8)
    }

    pub fn flag(&mut self, name: impl Name, one_in: usize) -> bool {
        let one_in = match self.leaning(name) {
            0 | 1 => usize::MAX,
            2 => one_in.div_ceil(3),
            _ => one_in,
        };
        self.choose(name, Sort::Way, |dice| (dice.usize(..one_in) == 0).into()) != 0
    }

    pub fn pick<T: Copy + PartialEq>(&mut self, name: impl Name, ways: &[T]) -> T {
        self.pick_as(name, if ways.len() > 8 { Sort::Amount } else { Sort::Way }, ways)
    }

    /// Which function is called is no trait of the call.
    pub fn function<T: Copy + PartialEq>(&mut self, ways: &[T]) -> T {
        self.pick_as("function called", Sort::Detail, ways)
    }

    fn pick_as<T: Copy + PartialEq>(&mut self, name: impl Name, sort: Sort, ways: &[T]) -> T {
        let (leaning, bias) = (self.leaning(name), self.bias as usize);
        // A way that is listed twice comes twice as often, under one number.
        let roll = |dice: &mut Rng| {
            let place = [0, bias % ways.len(), dice.usize(..ways.len())][leaning.min(2) as usize];
            ways.iter().position(|way| *way == ways[place]).unwrap_or(0)
        };
        ways[self.choose(name, sort, roll) % ways.len()]
    }

    /// Up to `most`, and mostly small.
    pub fn amount(&mut self, name: impl Name, most: usize) -> usize {
        let is_off = self.leaning(name) == 0;
        let roll = |dice: &mut Rng| match dice.u8(..8) {
            _ if is_off || most == 0 => 0,
            0 | 1 => 0,
            2 => most,
            3 => 1 << dice.u32(..=most.ilog2()),
            4 => dice.usize(..=most),
            _ => {
                let bits = dice.u32(..=most.ilog2());
                dice.usize(1..2 << bits).min(most)
            }
        };
        self.choose(name, Sort::Amount, roll).min(most)
    }

    /// Any number, for data.
    pub fn detail(&mut self, name: impl Name) -> usize {
        self.choose(name, Sort::Detail, |dice| dice.usize(..1 << 16))
    }

    pub fn detail_flag(&mut self, name: impl Name, one_in: usize) -> bool {
        self.choose(name, Sort::Detail, |dice| (dice.usize(..one_in) == 0).into()) != 0
    }

    /// A trait that follows from the operation, as if it had been chosen.
    pub fn implied(&mut self, name: &'static str, value: usize) {
        self.choose(name, Sort::Way, |_| value);
        self.settle(name, value);
    }

    /// Keeps what a choice came to in the end.
    pub fn settle(&mut self, name: impl Name, value: usize) {
        let key = name.key(self.operand);
        self.made.iter_mut().filter(|choice| choice.key == key).for_each(|choice| choice.value = value);
    }

    /// The place of one of these constants. It is kept by its value, as the others may come and go.
    pub fn constant(&mut self, name: impl Name, constants: &[&str]) -> usize {
        let wanted = self.choose(name, Sort::Way, |dice| constant(constants[dice.usize(..constants.len())]));
        constants.iter().position(|own| constant(own) == wanted).unwrap_or(0)
    }

    /// The place of one of these objects, which are given by their serial numbers. The last is the simplest.
    pub fn object(&mut self, name: impl Name, serials: &[usize]) -> Option<usize> {
        let last = serials.len().checked_sub(1)?;
        let roll = |dice: &mut Rng| serials[if dice.u8(..3) == 0 { last } else { dice.usize(..=last) }];
        let wanted = self.choose(name, Sort::Detail, roll);
        Some(serials.iter().position(|serial| *serial == wanted).unwrap_or(last))
    }
}
