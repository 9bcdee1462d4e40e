//! What a call waits for, the command that it starts, and what its return shows to have ended.

use std::{iter, sync::atomic::Ordering::Relaxed};

use cl_errata_spec::{Effect::*, Handle, Version};
use itertools::Itertools;
use smallvec::smallvec;

use crate::{
    call::Call,
    memory_checks::mapped_range,
    mistakes::Origin,
    objects::{Detail, Event, Object, Queue, lock},
    order::{Command, CommandId, CommandIds, Gate, Kept, Marks, Order, Waits},
    settings::Setting,
    shape::Name,
    state::Model,
    touches::{Manner, Touch, Use},
};

/// Of one command buffer.
const MOST_RECORDED: usize = 256;

/// What a queue's next command may have to wait for.
#[derive(Default)]
pub struct Front {
    /// All of its commands are among these or before them.
    latest: CommandIds,
    barrier: Option<CommandId>,
    /// The latest that the program has given the driver cause to submit.
    flushed: CommandId,
}

impl Front {
    fn flush(&mut self) {
        self.flushed = self.flushed.max(self.latest.last().copied().unwrap_or_default());
    }
}

impl Queue {
    pub fn note_flush(&self) {
        lock(&self.front).flush();
    }

    /// With `None`, of its latest command.
    pub fn may_have_flushed(&self, command: Option<CommandId>) -> bool {
        let front = lock(&self.front);
        command.or(front.latest.last().copied()).is_none_or(|command| command <= front.flushed)
    }

    #[inline]
    pub fn properties(&self) -> Option<usize> {
        self.first_properties.filter(|_| !self.has_changed_properties.load(Relaxed))
    }

    fn is_in_order(&self) -> bool {
        self.properties().is_none_or(|bits| bits & cl!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0)
    }
}

impl Model<'_> {
    /// Whether the host knows so: from `clFinish`, a wait, a blocking call or a status, of it or of a command after it.
    pub fn has_ended(&self, command: CommandId) -> bool {
        lock(&self.order).get(command).is_none()
    }

    /// The commands that the host must wait for before it does this. One that is before another may be left out.
    pub fn pending_on(&self, touch: &Touch) -> Vec<CommandId> {
        lock(&self.order).unordered(touch, &Waits::default()).map(|access| access.command).dedup().collect()
    }

    pub(crate) fn has_pending(&self, queue: &Queue) -> bool {
        let order = lock(&self.order);
        lock(&queue.front).latest.iter().any(|command| order.get(*command).is_some())
    }

    /// Whether the program holds it, or another object or a command that is not known to have ended keeps it.
    pub fn is_alive(&self, handle: usize) -> bool {
        self.live(handle).is_some() || lock(&self.order).keepers(handle).next().is_some()
    }
}

impl Call<'_> {
    /// The commands that conflict with one of these touches, and that nothing orders before this call's command. One
    /// that is before another may be left out. Ask before [`Call::begin`].
    pub fn unordered_with(&self, touches: &[Touch]) -> Vec<CommandId> {
        let order = lock(&self.model.order);
        let waits = if self.function.does(Enqueues) { self.waits(&order, self.queue()) } else { Waits::default() };
        let accesses = touches.iter().flat_map(|touch| order.unordered(touch, &waits));
        accesses.map(|access| access.command).sorted().dedup().collect()
    }

    /// The user events that are not set, and that this command or wait would wait for. Ask before [`Call::begin`].
    pub fn open_user_events(&self) -> Vec<usize> {
        self.waits(&lock(&self.model.order), self.queue()).open_gates().map(|gate| gate.handle).collect()
    }

    /// The queue that the call enqueues to or finishes. A command buffer has its own, unless it is given others.
    #[inline]
    fn queue_object(&self) -> Option<&Object> {
        (self.function.does(Enqueues) || self.function.does(Finishes)).then_some(())?;
        let object = match self.list(Name::Queues).map(Itertools::at_most_one) {
            Some(Ok(Some(given))) => self.live(given)?,
            Some(Err(_)) => return None,
            _ => self.object(self.shape.handles.first()?)?,
        };
        object.within(Handle::Queue)
    }

    #[inline]
    fn queue(&self) -> Option<&Queue> {
        self.queue_object()?.queue()
    }

    #[inline]
    fn awaited_events(&self) -> impl Iterator<Item = usize> {
        let list = self.shape.awaited_events.first();
        let (start, count) = list.and_then(|at| Some((self.word(at), self.first(self.shape.counts[at])?))).unzip();
        self.world.words(start.unwrap_or(0), count.unwrap_or(0))
    }

    fn waits_for_whole_queue(&self, queue: &Queue) -> bool {
        let does = |effect| self.function.does(effect);
        queue.is_in_order() || does(Finishes) || does(Orders) && self.awaited_events().next().is_none()
    }

    fn waits(&self, order: &Order, queue: Option<&Queue>) -> Waits {
        let mut waits = Waits::default();
        if let Some(queue) = queue {
            let front = lock(&queue.front);
            match self.waits_for_whole_queue(queue) {
                true => front.latest.iter().for_each(|latest| waits.commands.push(*latest)),
                false => waits.commands.extend(front.barrier),
            }
            waits.in_order_queue = queue.is_in_order().then_some(queue.serial);
        }
        for handle in self.awaited_events() {
            let followed = self.with(handle, |event| {
                match event.event()? {
                    Event::Command(command) => waits.commands.push(*command),
                    Event::User { is_set } if is_set.load(Relaxed) => {}
                    Event::User { is_set } => waits.gates.push(Gate { handle, is_set: is_set.clone() }),
                }
                Some(())
            });
            waits.follows_unseen |= followed.is_none();
        }
        waits.follows_unseen |= self.takes_semaphores();
        order.complete(&mut waits);
        waits
    }

    fn takes_semaphores(&self) -> bool {
        self.shape.semaphores.first().is_some()
    }

    /// Whether the program may learn from the command itself how far its queue has come.
    fn may_signal(&self, uses: &[Use]) -> bool {
        let is_system_svm = |it| matches!(it, Setting::Pointer(at @ 1..) if self.model.allocation_at(at).is_none());
        self.takes_semaphores()
            || self.kernel().is_some_and(|kernel| kernel.settings.iter().any(is_system_svm))
            || uses.iter().any(|used| used.manner == Manner::Other || used.may_use_atomics())
            || self.shape.callbacks.into_iter().any(|callback| self.word(callback) != 0)
    }

    /// Each object that the call names, the kernel's arguments, and their owners.
    fn kept(&self) -> Kept {
        let mut kept = Kept::new();
        let mut keep = |object: Option<&Object>| {
            iter::successors(object, |object| object.owner.as_deref()).for_each(|object| kept.push(object.handle));
        };
        self.shape.handles.for_each(|position| keep(self.object(position)));
        for list in self.shape.handle_lists.filter_map(|position| self.list_at(position)) {
            list.for_each(|handle| keep(self.live(handle)));
        }
        for kernel in self.shape.handles.filter_map(|position| self.object(position)?.kernel()) {
            for setting in kernel.settings.iter() {
                if let Setting::Value(8, Some(handle)) = setting {
                    keep(self.live(handle));
                }
            }
        }
        kept
    }

    #[inline(never)]
    pub(crate) fn begin_command(&self, origin: Option<Origin>, launch: Option<u64>) -> CommandId {
        let (mut uses, kept, own_queue) = (self.uses(), self.kept(), self.queue());
        let (blocks, queue) = (self.blocks(), own_queue.map(|queue| queue.serial));
        let (launches, may_signal) = (self.function.does(Launches), self.may_signal(&uses));
        let mut order = lock(&self.model.order);
        if queue.is_none() {
            order.excuse_all();
        }
        let (id, waits) = (order.next_id(), self.waits(&order, own_queue));
        let command =
            Box::new(Command { waits, origin, queue, blocks, launches, kept, launch, marks: Marks::default() });
        self.check_command(&order, id, &command, &uses);
        self.note_writes(&uses);
        if let Some(pointer) = self.named(Name::MappedPtr) {
            order.excuse_users_of(mapped_range(pointer, &uses));
        }
        if !may_signal && queue.is_some() {
            self.watch_host(&order, id, &command, &uses);
        }
        order.add(command, uses.drain(..));
        if may_signal || queue.is_none() {
            order.excuse([id]);
        }
        if let Some(queue) = own_queue {
            queue.is_unfinished.store(true, Relaxed);
            let mut front = lock(&queue.front);
            if self.waits_for_whole_queue(queue) {
                front.latest.clear();
            } else if front.latest.len() == front.latest.capacity() {
                front.latest.retain(|earlier| order.get(*earlier).is_some());
            }
            front.latest.push(id);
            if queue.is_in_order() || self.function.does(HoldsLaterCommands) {
                front.barrier = Some(id);
            }
            if blocks {
                front.flushed = id;
            }
        }
        self.flush_awaited_queues(queue);
        id
    }

    /// For a call that the driver accepted.
    pub(crate) fn end_command(&self, id: CommandId, place: Option<usize>) {
        let event = self.first(self.shape.event_output).and_then(|output| self.world.word(output, 0));
        if let Some(handle) = event.filter(|handle| *handle != 0) {
            let queue = self.queue_object().and_then(|queue| self.model.live(queue.handle));
            let detail = Detail::Event(Event::Command(id));
            self.model.add(Object { place, ..Object::new(handle, Handle::Event, queue, detail) }, true);
            lock(&self.model.order).keep(id, handle);
        }
        if self.blocks() && self.may_return_early() {
            let mut order = lock(&self.model.order);
            order.free_host_memory(id);
            // Today's text makes no exception for older versions.
            order.excuse([id]);
        } else if self.blocks() {
            self.note_end(smallvec![id]);
        }
    }

    /// Before OpenCL 3.0, a blocking write to a memory object promised only to have taken its data.
    fn may_return_early(&self) -> bool {
        self.shape.written_objects.first().is_some()
            && self.object(0).and_then(|queue| queue.version()).is_some_and(|version| version < Version::new(3, 0, 0))
    }

    /// What is waited for must have stayed as it was until now.
    fn settle_transfers(&self, order: &Order, waits: &Waits) {
        let mut host = lock(&self.model.host_memory);
        self.found_all(host.settle(self.world, order, |transfer| order.is_before(transfer, waits)));
    }

    /// A driver may flush the queue of an event that is waited for, by the host or by another queue.
    fn flush_awaited_queues(&self, own: Option<u64>) {
        for event in self.awaited_events() {
            self.with(event, |event| {
                event.owner.as_ref()?.queue().filter(|queue| Some(queue.serial) != own).map(Queue::note_flush)
            });
        }
    }

    /// For `clFinish` too.
    #[inline(never)]
    pub(crate) fn begin_wait(&self) {
        self.flush_awaited_queues(None);
        let (mut order, queue) = (lock(&self.model.order), self.queue());
        let waits = self.waits(&order, queue);
        if let Some(queue) = queue {
            queue.is_unfinished.store(false, Relaxed);
            let mut front = lock(&queue.front);
            front.flush();
            if front.latest.len() > waits.commands.len() {
                front.latest.clone_from(&waits.commands);
            }
        } else if self.function.does(Finishes) {
            order.excuse_all();
        }
        self.settle_transfers(&order, &waits);
        self.awaited.set(waits.commands);
    }

    /// A status query has shown this.
    pub(crate) fn note_status(&self, id: CommandId, status: i32) {
        if status == 0 {
            self.settle_transfers(&lock(&self.model.order), &Waits { commands: smallvec![id], ..Waits::default() });
            return self.note_end(smallvec![id]);
        }
        let mut order = lock(&self.model.order);
        if status < 0 {
            order.excuse_all();
        } else if let Some(running) = order.get(id).filter(|_| status == cl!(CL_RUNNING) as i32) {
            order.excuse(running.waits.commands.iter().copied());
        }
    }

    /// A command buffer's commands count as one, whenever it is enqueued.
    pub(crate) fn record(&self) -> Option<()> {
        let uses = self.uses();
        self.note_writes(&uses);
        if self.function.does(Launches) && self.named(Name::MutableHandle)? != 0 {
            // Any arguments may take the place of these.
            self.model.first_followed.store(u64::MAX, Relaxed);
            return None;
        }
        let mut recording = lock(self.object(0)?.recording()?);
        for used in uses {
            let is_alike = |earlier: &Use| earlier.touch.storage == used.touch.storage && earlier.stands_for(&used);
            if recording.len() < MOST_RECORDED && !recording.iter().any(is_alike) {
                recording.push(used);
            }
        }
        Some(())
    }

    pub(crate) fn end_wait(&self) {
        self.note_end(self.awaited.take());
    }

    fn note_end(&self, commands: CommandIds) {
        let launches = &self.model.traces.launches;
        if !commands.is_empty() {
            lock(&self.model.order).end(commands, |command| command.launch.into_iter().for_each(|it| launches.end(it)));
        }
    }
}
