//! The objects that a program has made, and choosing among them.

use cl_errata_case::case::Slot;
use itertools::Itertools;

use super::{
    buffers::Memory, builder::Builder, builds::Executable, commands::Queue, events::Event, images::Sampler,
    kernels::Kernel, shared_memory::Allocation,
};
use crate::{finds::Trait, recipe::Name};

/// No move makes more.
const OBJECTS_IN_A_MOVE: usize = 64;

pub struct Object {
    pub slot: Slot,
    /// The same in every program that has the move which made it.
    pub serial: usize,
    /// How many the program holds.
    pub references: usize,
    /// Other programs use it too, so it is never released.
    pub is_fixture: bool,
    traits: Vec<Trait>,
    pub detail: Detail,
}

#[derive(Clone)]
pub enum Detail {
    Context,
    Queue(Queue),
    Memory(Memory),
    Sampler(Sampler),
    Allocation(Allocation),
    Program(Executable),
    Kernel(Kernel),
    Event(Event),
    /// It is only retained and released, or kept track of elsewhere.
    Other,
}

macro_rules! details {
    ($($method:ident: $variant:ident($detail:ty),)*) => {
        impl Object {
            $(pub fn $method(&self) -> Option<$detail> {
                if let Detail::$variant(detail) = &self.detail { Some(Clone::clone(detail)) } else { None }
            })*
        }
    };
}
details! {
    queue: Queue(Queue), memory: Memory(Memory), sampler: Sampler(Sampler), allocation: Allocation(Allocation),
    program: Program(Executable), kernel: Kernel(Kernel), event: Event(Event),
}

impl Builder<'_> {
    /// Its traits are the choices that went into it, and those of what it was made from.
    pub fn add(&mut self, slot: Slot, detail: Detail) {
        let first = self.state.move_number * OBJECTS_IN_A_MOVE;
        let serial = self.state.objects.last().map_or(0, |last| last.serial + 1).max(first);
        let mut traits = self.traits();
        traits.retain(|it| !it.is_of_program());
        self.state.objects.retain(|object| object.slot != slot);
        self.state.objects.push(Object { slot, serial, references: 1, is_fixture: false, traits, detail });
    }

    pub fn object(&self, slot: Slot) -> &Object {
        self.state.objects.iter().find(|object| object.slot == slot).expect("every object is added")
    }

    pub fn object_mut(&mut self, slot: Slot) -> &mut Object {
        self.state.objects.iter_mut().find(|object| object.slot == slot).expect("every object is added")
    }

    pub fn holds(&self, slot: Slot) -> bool {
        self.object(slot).references > 0
    }

    pub fn held(&self) -> impl Iterator<Item = &Object> {
        self.state.objects.iter().filter(|object| object.references > 0)
    }

    /// One of the held objects that `suits`, as this operand of the call.
    pub fn some<T>(&mut self, operand: impl Name, suits: impl Fn(&Object) -> Option<T>) -> Option<T> {
        let (serials, mut found): (Vec<_>, Vec<_>) =
            self.held().filter_map(|object| Some((object.serial, (object.slot, suits(object)?)))).unzip();
        let (slot, chosen) = found.swap_remove(self.choose.object(operand, &serials)?);
        self.uses(operand.key("").name, slot);
        Some(chosen)
    }

    /// The same, and if none suits, `make` makes one.
    pub fn some_or_new<T>(
        &mut self,
        operand: &'static str,
        suits: impl Fn(&Object) -> Option<T>,
        make: impl FnOnce(&mut Self) -> Option<Slot>,
    ) -> Option<T> {
        self.some(operand, &suits).or_else(|| {
            let outer = self.state.part.take();
            let slot = self.about(operand, make);
            self.state.part = outer;
            self.uses(operand, slot?);
            suits(self.object(slot?))
        })
    }

    /// The call that is being made has the object's traits.
    pub fn uses(&mut self, operand: &'static str, slot: Slot) {
        let traits = self.object(slot).traits.iter().map(|it| it.of_operand(operand)).collect_vec();
        self.state.traits.extend(traits);
    }
}
