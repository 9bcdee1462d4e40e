//! One call, with its arguments and the objects that they name.

use std::{
    cell::{OnceCell, RefCell},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use cl_errata_spec::{Code, Function, Kind, MAX_PARAMETERS, Role, Type};
use itertools::Itertools;

use crate::{
    condition::field,
    mistakes::Mistake,
    objects::{Kernel, Object},
    state::{Found, Model},
    world::World,
};

/// Enough for the handles of any call, its lists aside.
const HANDLES_KEPT: usize = 10;

/// A word for each parameter. Those beyond the function's, and the bits beyond a parameter's type, may hold anything.
pub type Words = [usize; MAX_PARAMETERS];

pub struct Call<'c> {
    pub function: Function,
    pub(crate) model: &'c Model<'c>,
    pub(crate) world: &'c dyn World,
    /// The words as numbers of their parameters' types.
    pub(crate) arguments: [i128; MAX_PARAMETERS],
    /// Conditions ask about the same few handles many times.
    handles: [OnceCell<(usize, Found)>; HANDLES_KEPT],
    answer_length: OnceCell<Option<Result<usize, Code>>>,
    pub(crate) mistakes: RefCell<Vec<Mistake>>,
}

impl<'c> Call<'c> {
    pub fn new(model: &'c Model, world: &'c dyn World, function: Function, words: &Words) -> Self {
        let mut arguments = [0; MAX_PARAMETERS];
        for ((argument, word), parameter) in arguments.iter_mut().zip(words).zip(function.parameters) {
            *argument = parameter.kind.passed_as().decode(*word as u64);
        }
        let (handles, answer_length, mistakes) = Default::default();
        let call = Self { function, model, world, arguments, handles, answer_length, mistakes };
        // Before a long list can take their places.
        call.handle_parameters().for_each(|position| _ = call.object(position));
        call
    }

    pub(crate) fn handle_parameters(&self) -> impl Iterator<Item = usize> {
        self.function.parameters.iter().positions(|parameter| matches!(parameter.kind, Kind::Value(Type::Handle(_))))
    }

    pub(crate) fn word(&self, position: usize) -> usize {
        self.arguments[position] as usize
    }

    /// `None` if the function has no such parameter.
    #[inline]
    pub fn named(&self, parameter: &str) -> Option<usize> {
        Some(self.word(self.function.position(parameter)?))
    }

    /// Of the struct that this parameter points to.
    pub(crate) fn field(&self, parameter: &str, name: &str) -> Option<usize> {
        let position = self.function.position(parameter)?;
        let Kind::Struct(layout) = self.function.parameters[position].kind else { return None };
        let (offset, field) = field(layout, name)?;
        self.world.read(self.word(position).checked_add(offset)?, field.size())
    }

    /// As much of a counted list as can be read.
    #[inline]
    pub fn list(&self, parameter: &'static str) -> Option<impl Iterator<Item = usize>> {
        let count = self
            .function
            .parameters
            .iter()
            .position(|count| matches!(count.kind, Kind::Count(of) if of == parameter))?;
        Some(self.world.words(self.named(parameter)?, self.word(count)))
    }

    #[inline]
    pub fn blocks(&self) -> bool {
        self.function.position_of(Role::Blocking).is_some_and(|position| self.arguments[position] != 0)
    }

    /// `None` if the call has looked at too many handles to keep this one.
    fn found(&self, handle: usize) -> Option<&Found> {
        let slot = self.handles.iter().find(|slot| slot.get().is_none_or(|(kept, _)| *kept == handle))?;
        Some(&slot.get_or_init(|| (handle, self.model.find(handle))).1)
    }

    /// The object that an argument names.
    pub(crate) fn object(&self, position: usize) -> Option<&Arc<Object>> {
        if let Found::Live(object) = self.found(self.word(position))? { Some(object) } else { None }
    }

    pub(crate) fn kernel(&self) -> Option<&Kernel> {
        self.object(self.function.position("kernel")?)?.kernel()
    }

    #[inline(always)]
    pub(crate) fn with<T>(&self, handle: usize, read: impl FnOnce(&Object) -> Option<T>) -> Option<T> {
        let unkept;
        read(match self.found(handle) {
            Some(Found::Live(object)) => object,
            Some(_) => return None,
            None => {
                unkept = self.model.live(handle)?;
                &unkept
            }
        })
    }

    /// Whether the program may pass it. This also looks at what an unknown handle points to.
    pub(crate) fn examine(&self, handle: usize) -> Found {
        match self.model.find(handle) {
            Found::Unknown if self.world.cannot_be_an_object(handle) => Found::Invalid,
            Found::Live(object) if object.is_released.load(Relaxed) && !self.model.is_blind() => {
                Found::Released(object.kind)
            }
            found => found,
        }
    }

    /// Repeats a call whose last three parameters are room, answer and length, for the length alone.
    pub(crate) fn answer_length(&self) -> Option<Result<usize, Code>> {
        *self.answer_length.get_or_init(|| {
            let words = self.arguments.map(|argument| argument as usize);
            self.world.ask(self.function.name, &words[..self.function.parameters.len().checked_sub(3)?], 0, &mut [])
        })
    }
}
