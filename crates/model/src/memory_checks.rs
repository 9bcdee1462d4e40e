//! Holds each command against the others, against mappings, and against what has been written.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use cl_errata_spec::Effect::*;
use itertools::Itertools;

use crate::{
    call::Call,
    host_memory::{ANYWHERE, Writer},
    mistakes::{Mistake, Origin, Problem},
    objects::lock,
    order::{Access, Command, CommandId, Order},
    rows::Rows,
    settings::Setting,
    shape::Name,
    state::Model,
    touches::{Manner, Storage, Use},
};

const MOST_DEFERRED: usize = 1 << 10;

/// A race, unless the program waits for one of the commands before it sets the user event that holds the other.
pub struct Deferred([CommandId; 2], Mistake);

impl Model<'_> {
    /// For when the process exits. `times_freed` is the [world's](crate::World::times_freed).
    pub fn mistakes_at_exit(&self, times_freed: impl Fn(usize) -> usize) -> Vec<Mistake> {
        // A signal's handler may exit while its thread is in the model.
        let Some(order) = self.order.try_lock().ok().filter(|_| !self.is_blind()) else { return Vec::new() };
        let never_awaited = |Access { command, used }: &Access| {
            let read = order.get(*command).filter(|it| order.is_open(*command) && !it.blocks && !it.is_held())?;
            (used.manner == Manner::Transfer && used.touch.writes && used.store.is_none()).then_some(())?;
            Some(Mistake {
                problem: Problem::NeverAwaited,
                is_certain: false,
                party: used.party(read.origin?),
                other: None,
            })
        };
        let freed = self.host_memory.try_lock().map(|host| host.freed_sources(&order, times_freed));
        let reads = order.accesses(Storage::Addresses).filter_map(never_awaited);
        reads.chain(freed.unwrap_or_default()).unique_by(Mistake::key).collect()
    }
}

impl Call<'_> {
    /// What has been found since the last time. Ask after [`Call::begin`], if it was given a place, and [`Call::end`].
    pub fn mistakes(&self) -> Vec<Mistake> {
        self.mistakes.take()
    }

    #[inline]
    pub fn has_mistakes(&self) -> bool {
        !self.mistakes.borrow().is_empty()
    }

    #[inline]
    pub(crate) fn found_all(&self, mistakes: impl IntoIterator<Item = Mistake>) {
        mistakes.into_iter().for_each(|mistake| self.found(mistake));
    }

    #[cold]
    fn found(&self, mistake: Mistake) {
        let mut found = self.mistakes.borrow_mut();
        if !self.model.is_blind() && found.iter().all(|earlier| earlier.key() != mistake.key()) {
            found.push(mistake);
        }
    }

    /// Before the command joins the order, under this id.
    pub(crate) fn check_command(&self, order: &Order, id: CommandId, command: &Command, uses: &[Use]) -> Option<()> {
        let mut host = lock(&self.model.host_memory);
        if command.blocks {
            self.found_all(host.settle(self.world, order, |transfer| order.is_before(transfer, &command.waits)));
        }
        let origin = command.origin?;
        for used in uses.iter().filter(|_| !command.waits.follows_unseen) {
            self.check_order(order, id, command, origin, used);
            // The program may still unmap or write before it lets the command go.
            if !command.is_held() {
                self.found_all(while_mapped(order, command, origin, used, uses));
                self.found_all(self.unwritten_read(origin, used, uses));
            }
        }
        let is_transfer = !uses.is_empty() && uses.iter().all(|used| used.manner == Manner::Transfer);
        let may_free = !(is_transfer || self.kernel().is_some() || self.function.does(Maps));
        for range in self.host_writes(uses) {
            self.found_all(host.add_writer(self.world, order, Writer { command: id, range, may_free }));
        }
        Some(())
    }

    /// Likewise.
    pub(crate) fn watch_host(&self, order: &Order, id: CommandId, command: &Command, uses: &[Use]) -> Option<()> {
        let origin = command.origin.filter(|_| !command.blocks)?;
        for used in uses {
            // The program may still fill a source before it lets the command go.
            let (rows, must_stay) = match used.store.as_ref().and_then(|store| store.host_range.as_ref()) {
                None if used.is_on_host() => (used.touch.rows, !used.touch.writes && !command.is_held()),
                Some(storage) if matches!(used.manner, Manner::Transfer | Manner::Argument { .. }) => {
                    (Rows::span(storage.start, 1), false)
                }
                _ => continue,
            };
            lock(&self.model.host_memory).watch(self.world, order, id, used.party(origin), rows, must_stay);
        }
        Some(())
    }

    /// For a map that has not blocked, once its pointer is known.
    pub(crate) fn note_mapped_range(&self, command: CommandId, pointer: usize, uses: &[Use]) {
        let writer = Writer { command, range: mapped_range(pointer, uses), may_free: false };
        let order = lock(&self.model.order);
        self.found_all(lock(&self.model.host_memory).add_writer(self.world, &order, writer));
    }

    fn check_order(&self, order: &Order, id: CommandId, command: &Command, origin: Origin, used: &Use) {
        for access in order.unordered(&used.touch, &command.waits).filter(|access| order.is_open(access.command)) {
            let Some(earlier) = order.get(access.command).filter(|it| !it.waits.follows_unseen) else { continue };
            let Some((is_certain, other)) = certainty(used, &access.used).zip(earlier.origin) else { continue };
            let problem = match used.manner {
                Manner::Free => Problem::FreedInUse,
                _ => Problem::Unordered { shares_queue: earlier.queue == command.queue },
            };
            let mistake =
                Mistake { problem, is_certain, party: used.party(origin), other: Some(access.used.party(other)) };
            if command.is_held() || earlier.is_held() {
                let mut deferred = lock(&self.model.deferred);
                if deferred.len() < MOST_DEFERRED {
                    deferred.push(Deferred([access.command, id], mistake));
                }
            } else {
                self.found_all([mistake]);
            }
        }
    }

    /// After a user event has been set.
    pub(crate) fn check_deferred(&self) {
        let (order, mut deferred) = (lock(&self.model.order), lock(&self.model.deferred));
        deferred.retain(|Deferred(commands, _)| commands.iter().all(|id| order.is_open(*id)));
        let is_free = |id: &CommandId| order.get(*id).is_some_and(|command| !command.is_held());
        self.found_all(deferred.extract_if(.., |it| it.0.iter().all(is_free)).map(|Deferred(_, mistake)| mistake));
    }

    /// Of a free that is no command.
    pub(crate) fn check_free(&self, origin: Origin) {
        let (uses, mut order) = (self.uses(), lock(&self.model.order));
        if self.function.does(AwaitsUse) {
            return order.excuse_all();
        }
        for freed in &uses {
            let in_use = |Access { command, used }: &Access| {
                let other = order.get(*command).filter(|_| order.is_open(*command))?.origin?;
                let (party, other) = (freed.party(origin), Some(used.party(other)));
                Some(Mistake { problem: Problem::FreedInUse, is_certain: certainty(freed, used)?, party, other })
            };
            let users = order.accesses(Storage::Addresses).filter(|it| it.used.touch.conflicts_with(&freed.touch));
            self.found_all(users.filter_map(in_use));
            order.excuse_users_of(freed.touch.rows.hull());
            for other in lock(&self.model.host_memory).give_up_objects_in(&order, &freed.touch.rows) {
                let (party, other) = (freed.party(origin), Some(other));
                self.found_all([Mistake { problem: Problem::FreedInUse, is_certain: true, party, other }]);
            }
        }
    }

    fn unwritten_read(&self, origin: Origin, used: &Use, uses: &[Use]) -> Option<Mistake> {
        let (touch, store) = (&used.touch, used.store.as_deref()?);
        let reaches_host = match used.manner {
            _ if touch.writes || self.named(Name::CommandBuffer).is_some() => return None,
            Manner::Transfer => uses.iter().any(|other| other.touch.storage == Storage::Addresses),
            Manner::Map if !store.is_pinned => true,
            // Another argument may be the same buffer, written first.
            Manner::Argument { .. } if !uses.iter().any(|other| other.touch.conflicts_with(touch)) => false,
            _ => return None,
        };
        let unwritten = self.model.unwritten(store, touch.storage, &touch.rows);
        let is_partial = unwritten.iter().map(Range::len).sum::<usize>() < touch.rows.bytes();
        let mut party = used.party(unwritten.first().filter(|_| reaches_host || !is_partial).and(Some(origin))?);
        if is_partial {
            party.bytes = unwritten[0].clone();
        }
        Some(Mistake {
            problem: Problem::Unwritten { is_partial },
            is_certain: reaches_host && !is_partial && used.manner != Manner::Map && !store.was_argument.load(Relaxed),
            party,
            other: None,
        })
    }

    /// For a command that is enqueued or recorded. In doubt, bytes count as written.
    pub(crate) fn note_writes(&self, uses: &[Use]) {
        for used in uses {
            let may_write = match used.manner {
                Manner::Migration | Manner::Unmap => false,
                Manner::Argument { is_declared_read_only, .. } => {
                    used.store.as_ref().inspect(|store| store.was_argument.store(true, Relaxed));
                    is_declared_read_only != Some(true)
                }
                Manner::Map => used.touch.writes || used.store.as_ref().is_some_and(|store| store.is_pinned),
                _ => used.touch.writes,
            };
            used.store.as_ref().filter(|_| may_write).inspect(|store| store.note_written(&used.touch.rows));
        }
        let targets = if self.function.does(Maps) { self.shape.memory_objects } else { self.shape.written_objects };
        for position in targets.filter(|position| uses.iter().all(|used| used.touch.parameter != *position)) {
            self.object(position).and_then(|object| object.memory()).inspect(|it| it.store.note_all_written());
        }
    }

    /// The host memory that the command may change.
    fn host_writes<'u>(&self, uses: &'u [Use]) -> impl Iterator<Item = Range<usize>> + use<'u> {
        let mapped = self.named(Name::MappedPtr).filter(|_| self.function.does(Unmaps));
        let ranges = uses.iter().filter(|used| used.touch.writes || used.manner == Manner::Map).filter_map(|used| {
            match used.touch.storage {
                Storage::Addresses => Some(used.touch.rows.hull()),
                Storage::Object(_) => used.store.as_ref()?.host_range.clone(),
            }
        });
        ranges
            .chain(mapped.map(|pointer| mapped_range(pointer, uses)))
            .chain(self.may_write_anywhere(uses).then_some(ANYWHERE))
    }

    fn may_write_anywhere(&self, uses: &[Use]) -> bool {
        let does = |effect| self.function.does(effect);
        match self.kernel() {
            // Shared memory may hold pointers.
            Some(kernel) => {
                lock(&kernel.indirect).is_some()
                    || kernel.settings.iter().any(|it| matches!(it, Setting::Pointer(_) | Setting::Unknown))
            }
            // A map may renew the earlier ones.
            None if does(Maps) => {
                uses.first().and_then(|used| used.store.as_ref()).is_none_or(|store| !lock(&store.mappings).is_empty())
            }
            None if does(Orders) || does(Unmaps) || does(Migrates) => false,
            None => !uses.iter().any(|used| used.manner == Manner::Transfer && used.touch.writes),
        }
    }
}

/// The host memory that an unmap takes away. An image's pitches there are the driver's choice.
pub fn mapped_range(pointer: usize, uses: &[Use]) -> Range<usize> {
    let in_buffer = uses.first().filter(|used| used.whole.height == 1 && used.whole.depth == 1);
    pointer..in_buffer.map_or(usize::MAX, |used| pointer.saturating_add(used.touch.rows.bytes()))
}

/// Of two uses that overlap with nothing to order them. `None` if that does no harm.
fn certainty(later: &Use, earlier: &Use) -> Option<bool> {
    let either = |holds: fn(&Use, &Use) -> bool| holds(later, earlier) || holds(earlier, later);
    match (later.manner, earlier.manner) {
        // The address may have been given out again.
        (_, Manner::Free) => None,
        (Manner::Free, earlier) => Some(earlier != Manner::Indirect),
        // Runtimes tell each kernel of all their allocations.
        (Manner::Indirect, _) | (_, Manner::Indirect) => None,
        _ if either(|one, _| one.may_use_atomics()) => None,
        _ if either(|one, _| one.manner == Manner::Migration) => {
            // A migration changes no byte, and that of an allocation is only a hint.
            let is_overwritten = either(|one, _| one.manner != Manner::Migration && one.touch.writes);
            (is_overwritten && later.touch.storage != Storage::Addresses).then_some(false)
        }
        _ if either(|one, _| matches!(one.manner, Manner::Map | Manner::Unmap) && !one.needs_mapping()) => None,
        _ => Some(either(|one, other| {
            other.touch.is_certain
                && (one.touch.is_certain || one.is_settled() && other.touch.rows.covers(&one.touch.rows))
        })),
    }
}

/// The specification forbids any such use of an object while a part of it is mapped.
fn while_mapped(order: &Order, command: &Command, origin: Origin, used: &Use, uses: &[Use]) -> Option<Mistake> {
    let store = used.store.as_ref().filter(|_| used.needs_mapping())?;
    // Mapped SVM is the host's, and may be the host side of a memory object's transfer.
    let is_host_side =
        used.touch.storage == Storage::Addresses && uses.iter().any(|it| it.touch.storage != Storage::Addresses);
    (matches!(used.manner, Manner::Argument { .. }) || used.manner == Manner::Transfer && !is_host_side)
        .then_some(())?;
    let mappings = lock(&store.mappings);
    let maps = mappings.iter().filter_map(|mapping| mapping.map.as_ref()).filter(|map| {
        (map.touch.writes || used.touch.writes)
            && map.whole.overlaps(&used.whole)
            && order.is_before(map.command, &command.waits)
    });
    let map = maps.max_by_key(|map| (map.touch.rows.overlaps(&used.touch.rows), map.touch.writes))?;
    let overlaps = map.touch.rows.overlaps(&used.touch.rows);
    let mapped = Use { touch: map.touch.clone(), manner: Manner::Map, kernel: None, ..used.clone() };
    Some(Mistake {
        problem: Problem::Mapped { overlaps },
        is_certain: overlaps && (used.touch.is_certain || used.is_settled() && map.touch.rows.covers(&used.touch.rows)),
        party: used.party(origin),
        other: Some(mapped.party(map.origin?)),
    })
}
