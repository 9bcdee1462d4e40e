//! One call, with its arguments and the objects that they name.

use std::{
    cell::{Cell, OnceCell, RefCell},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use cl_errata_spec::{Code, Function, Kind, MAX_PARAMETERS};
use elsa::FrozenMap;
use rustc_hash::FxBuildHasher;

use crate::{
    condition::field,
    mistakes::Mistake,
    objects::{Kernel, Object, lock},
    order::CommandIds,
    shape::{Name, Positions, Shape},
    state::{Found, Model},
    world::World,
};

/// A word for each parameter. Those beyond the function's, and the bits beyond a parameter's type, may hold anything.
pub type Words = [usize; MAX_PARAMETERS];

pub struct Call<'c> {
    pub function: Function,
    pub(crate) shape: &'c Shape,
    pub(crate) model: &'c Model<'c>,
    pub(crate) world: &'c dyn World,
    pub words: &'c Words,
    /// What the first arguments name. Few functions take a handle after these.
    pub(crate) objects: [Option<Arc<Object>>; 3],
    /// Those that were found in other ways, as in a list, by their handles.
    others: FrozenMap<usize, Arc<Object>, FxBuildHasher>,
    answer_length: OnceCell<Option<Result<usize, Code>>>,
    /// What a wait or a `clFinish` has found pending.
    pub(crate) awaited: Cell<CommandIds>,
    pub(crate) mistakes: RefCell<Vec<Mistake>>,
}

impl<'c> Call<'c> {
    #[inline]
    pub fn new(model: &'c Model, world: &'c dyn World, shape: &'c Shape, words: &'c Words) -> Self {
        let table = lock(&model.table);
        let objects = [0, 1, 2].map(|at| shape.handles.has(at).then(|| table.live(words[at]))?);
        drop(table);
        let (function, (others, answer_length, awaited, mistakes)) = (shape.function, Default::default());
        Self { function, shape, model, world, words, objects, others, answer_length, awaited, mistakes }
    }

    /// Without the bits beyond its type.
    #[inline]
    pub(crate) fn word(&self, position: usize) -> usize {
        self.words[position] & usize::MAX >> self.shape.unused_bits[position]
    }

    #[inline]
    pub(crate) fn first(&self, positions: Positions) -> Option<usize> {
        Some(self.word(positions.first()?))
    }

    /// `None` if the function has no such parameter.
    #[inline]
    pub fn named(&self, parameter: Name) -> Option<usize> {
        Some(self.word(self.shape.position(parameter)?))
    }

    /// Of the struct that this parameter points to.
    pub(crate) fn field(&self, parameter: Name, name: &str) -> Option<usize> {
        let position = self.shape.position(parameter)?;
        let Kind::Struct(layout) = self.function.parameters[position].kind else { return None };
        let (offset, field) = field(layout, name)?;
        self.world.read(self.word(position).checked_add(offset)?, field.size())
    }

    /// As much of a counted list as can be read.
    #[inline]
    pub fn list(&self, parameter: Name) -> Option<impl Iterator<Item = usize>> {
        self.list_at(self.shape.position(parameter)?)
    }

    #[inline]
    pub(crate) fn list_at(&self, position: usize) -> Option<impl Iterator<Item = usize>> {
        Some(self.world.words(self.word(position), self.first(self.shape.counts[position])?))
    }

    #[inline]
    pub fn blocks(&self) -> bool {
        self.first(self.shape.blocking).is_some_and(|blocks| blocks != 0)
    }

    /// The object that an argument names.
    #[inline]
    pub(crate) fn object(&self, position: usize) -> Option<&Object> {
        match self.objects.get(position) {
            Some(object) => object.as_deref(),
            None => self.shape.handles.has(position).then(|| self.live(self.words[position]))?,
        }
    }

    #[inline]
    pub(crate) fn kernel(&self) -> Option<&Kernel> {
        self.object(self.shape.position(Name::Kernel)?)?.kernel()
    }

    /// What it gives stays alive as long as the call.
    pub(crate) fn live(&self, handle: usize) -> Option<&Object> {
        let named = self.objects.iter().flatten().find(|object| object.handle == handle).map(Arc::as_ref);
        (named.or_else(|| self.own_device(handle)).or_else(|| self.others.get(&handle)))
            .or_else(|| Some(self.others.insert(handle, self.model.live(handle)?)))
    }

    /// The first argument keeps its devices, which most conditions ask about.
    fn own_device(&self, handle: usize) -> Option<&Object> {
        self.object(0)?.devices()?.iter().map(Arc::as_ref).find(|device| device.handle == handle)
    }

    #[inline(always)]
    pub(crate) fn with<T>(&self, handle: usize, read: impl FnOnce(&Object) -> Option<T>) -> Option<T> {
        read(self.live(handle)?)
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
            self.world.ask(
                self.function.name,
                &self.words[..self.function.parameters.len().checked_sub(3)?],
                0,
                &mut [],
            )
        })
    }
}
