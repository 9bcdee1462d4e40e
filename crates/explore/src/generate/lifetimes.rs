//! Retaining and releasing in any legal order, and a program's end.

use cl_errata_case::case::{Slot, ValueType};
use cl_errata_spec::{Function, Handle};
use itertools::Itertools;

use super::{
    Feature, Operation, Style,
    buffers::Memory,
    builder::Builder,
    objects::{Detail, Object},
};
use crate::{notation::Draft, recipe::Choice};

impl Object {
    fn counted(&self) -> Option<Slot> {
        (!self.is_fixture && self.allocation().is_none()).then_some(self.slot)
    }
}

impl Builder<'_> {
    fn releaser(&self, slot: Slot) -> Option<Function> {
        let ValueType::Handle(kind) = self.text.variables[slot.0].value_type else { return None };
        Function::releasing(kind)
    }

    pub fn retain(&mut self) -> Option<()> {
        let slot = self.some("object", Object::counted)?;
        self.call(Draft::of(&self.releaser(slot)?.name.replace("Release", "Retain")).at(0, slot))?;
        self.object_mut(slot).references += 1;
        Some(())
    }

    pub fn release_any(&mut self) -> Option<()> {
        let slot = self.some("object", Object::counted)?;
        self.release(slot)
    }

    /// For the memory objects of a command that has just been enqueued.
    pub fn perhaps_release_at_once(&mut self, operands: &[Memory]) -> Option<()> {
        let memory = operands.get(self.choose.detail("which released") % operands.len().max(1))?;
        self.choose.flag("released at once", 10).then_some(())?;
        if self.allows(Feature::Callbacks) && self.choose.flag("destructor", 2) {
            self.add_callback(memory.slot);
        }
        self.release(memory.slot)
    }

    pub fn release(&mut self, slot: Slot) -> Option<()> {
        let (releaser, detail) = (self.releaser(slot)?, self.object(slot).detail.clone());
        let (draft, is_last) = (Draft::of(releaser.name).at(0, slot), self.object(slot).references == 1);
        if is_last {
            self.prepare_to_lose(slot, &detail)?;
        }
        if Some(releaser) != Function::releasing(Handle::Event) {
            self.set_awaited_user_events()?;
        }
        self.call(draft)?;
        self.object_mut(slot).references -= 1;
        match detail {
            Detail::Queue(_) if is_last => self.note_flush(slot),
            Detail::Memory(_) if is_last => drop(self.check_not_destroyed(slot)),
            _ => {}
        }
        Some(())
    }

    fn prepare_to_lose(&mut self, slot: Slot, detail: &Detail) -> Option<()> {
        self.release_recordings_given(slot)?;
        match detail {
            Detail::Memory(_) => {
                self.end_mappings(|_, mapping| mapping.memory.is_some_and(|memory| memory.slot == slot))?;
                let users = self.pending().filter(|issued| issued.operands.iter().any(|memory| memory.slot == slot));
                for (command, function) in users.map(|issued| (issued.command, issued.function)).collect_vec() {
                    self.trusts(function, "memory-outlives-release").or_else(|| self.await_command(command))?;
                }
            }
            // Its commands can then be waited for only by an event.
            Detail::Queue(_) => {
                let has_event = |event: Option<Slot>| event.is_some_and(|event| self.holds(event));
                let lost = self
                    .pending()
                    .filter(|it| it.queue == slot && !has_event(it.event))
                    .map(|it| it.command)
                    .collect_vec();
                if !lost.is_empty() {
                    let marker = self.serving(|builder| builder.marker(slot))?;
                    self.state
                        .issued
                        .iter_mut()
                        .filter(|it| lost.contains(&it.command))
                        .for_each(|it| it.event = Some(marker));
                }
            }
            Detail::Event(_) => {
                self.serving(|builder| builder.set_user_event(slot))?;
                if self.pending().any(|issued| issued.event == Some(slot) && !self.holds(issued.queue)) {
                    self.serving(|builder| builder.wait_for_events(&[slot]))?;
                }
            }
            Detail::Context => self.free_all()?,
            _ => {}
        }
        Some(())
    }

    pub fn free_all(&mut self) -> Option<()> {
        let allocations = self.held().filter_map(Object::allocation).collect_vec();
        allocations.into_iter().try_for_each(|allocation| self.serving(|builder| builder.free(allocation)))
    }

    /// The moves that end a new program. Shrinking deletes them like any others.
    pub fn check_everything(&mut self) {
        let choice = |name, value| vec![Choice::given(name, value)];
        if !self.state.objects.first().is_some_and(|context| context.is_fixture) && self.allows(Feature::Callbacks) {
            self.play_next(
                Operation::NewCallback,
                choice("object", self.state.objects.first().map_or(0, |it| it.serial)),
            );
        }
        let asks = self.allows(Feature::Queries) && self.choose.dice.as_mut().is_some_and(|dice| dice.u8(..3) == 0);
        if let Some((serial, names)) = asks.then(|| self.names_to_ask()).flatten() {
            for value in names {
                self.play_next(Operation::Query, [choice("object", serial), choice("query", value)].concat());
            }
        }
        self.play_next(Operation::Replay, Vec::new());
        for serial in self.held().filter(|it| it.open_user_event().is_some()).map(|it| it.serial).collect_vec() {
            self.play_next(Operation::SetUserEvent, choice("event", serial));
        }
        let holding_bytes = self.held().filter(|it| it.memory().is_some() || it.allocation().is_some());
        for serial in holding_bytes.map(|object| object.serial).collect_vec() {
            self.play_next(Operation::Verify, choice("object", serial));
        }
        for serial in self.state.callbacks.iter().map(|callback| callback.serial).collect_vec() {
            self.play_next(Operation::AwaitCallback, choice("callback", serial));
        }
    }

    /// What the worker's own clean-up would not do.
    pub fn tidy_up(&mut self) -> Option<()> {
        (self.choose.dice, self.choose.given) = (None, Vec::new());
        self.state.objects.first()?;
        self.end_mappings(|_, _| true)?;
        self.free_all()?;
        let is_lost = self.pending().any(|issued| !self.holds(issued.queue));
        if is_lost || !self.state.loans.is_empty() || self.setting.style == Style::Reading {
            self.await_all()?;
            self.look_at_what_has_ended();
        }
        self.release_all(|object| object.kernel().is_some_and(|kernel| kernel.is_listed))
    }

    /// The latest first, and each as often as it is held.
    pub fn release_all(&mut self, is_meant: impl Fn(&Object) -> bool) -> Option<()> {
        let references =
            self.held().filter(|it| is_meant(it)).flat_map(|it| vec![it.slot; it.references]).collect_vec();
        references.into_iter().rev().try_for_each(|slot| {
            if self.holds(slot) { self.serving(|builder| builder.release(slot)) } else { Some(()) }
        })
    }
}
