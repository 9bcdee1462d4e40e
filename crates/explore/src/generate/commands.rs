//! Queues, and enqueuing a command so that its result is defined: after what it conflicts with, and with no deadlock.

use cl_errata_case::case::{Expr, Slot, ValueType};
use cl_errata_model::{CommandId, Touch};
use cl_errata_spec::{Effect, Function, Handle, Kind, Role, Type};
use itertools::Itertools;

use super::{
    buffers::Memory,
    builder::Builder,
    events::Event,
    objects::{Detail, Object},
};
use crate::{
    finds::BLOCKING_WRITE,
    notation::{Draft, Term, flags},
    program::Part,
};

const OUT_OF_ORDER: &str = "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE";
const PROFILING: &str = "CL_QUEUE_PROFILING_ENABLE";

#[derive(Clone, Copy)]
pub struct Queue {
    pub slot: Slot,
    /// Its place in the context.
    pub device: usize,
    pub is_out_of_order: bool,
    pub profiles: bool,
}

impl Queue {
    pub fn properties(self) -> Expr {
        flags(&[if self.is_out_of_order { OUT_OF_ORDER } else { "" }, if self.profiles { PROFILING } else { "" }])
    }
}

#[derive(Clone)]
pub struct Issued {
    pub command: CommandId,
    pub function: Function,
    pub queue: Slot,
    /// Its own, or once its queue is released, that of a marker after it.
    pub event: Option<Slot>,
    pub is_flushed: bool,
    /// The memory objects that it names, or that its kernel is given.
    pub operands: Vec<Memory>,
    /// Its kernel may never reach them, and a driver that sees so need not keep them.
    pub may_ignore_operands: bool,
    /// The user events that it waits for, through other commands too.
    pub gates: Vec<usize>,
}

pub struct Enqueued {
    pub command: CommandId,
    pub touches: Vec<Touch>,
}

impl Builder<'_> {
    pub fn new_queue(&mut self) -> Option<Slot> {
        (!self.state.takes_no_more_queues).then_some(())?;
        let device = self.setting.device;
        let is_out_of_order = self.choose.flag("out of order", 2) && {
            let requirement = format!("device.CL_DEVICE_QUEUE_PROPERTIES & {OUT_OF_ORDER} != 0");
            self.requires(device.has_flag("CL_DEVICE_QUEUE_PROPERTIES", OUT_OF_ORDER), requirement).is_some()
        };
        let place = usize::from(self.state.sub_devices.len() > 1 && self.choose.flag("second device", 2));
        let profiles = self.choose.flag("profiling", 3);
        let mut queue = Queue { slot: Slot(0), device: place, is_out_of_order, profiles };
        let draft = match (device.is_at_least(2, 0) && self.choose.flag("property list", 2), queue.properties()) {
            (false, properties) => Draft::of("clCreateCommandQueue").with("properties", properties),
            (true, Expr::Number(0)) => Draft::of("clCreateCommandQueueWithProperties"),
            (true, properties) => Draft::of("clCreateCommandQueueWithProperties")
                .listing("properties", ["CL_QUEUE_PROPERTIES".expr(), properties, 0.expr()]),
        };
        let draft = draft.with("context", self.held_context()?).with("device", self.device(place));
        queue.slot = self.create("own_queue", draft)?;
        self.add(queue.slot, Detail::Queue(queue));
        Some(queue.slot)
    }

    /// If there is none yet, it is the plain one that all threads share.
    pub fn some_queue(&mut self) -> Option<Queue> {
        let is_plain = |object: &Object| object.is_fixture && object.queue().is_some();
        let wants_plain =
            !self.held().any(is_plain) && !self.state.takes_no_more_queues && self.choose.detail_flag("plain queue", 6);
        let chosen = match (
            wants_plain,
            self.held().any(|it| it.queue().is_some()) || self.choose.detail_flag("queue of its own", 2),
        ) {
            (false, true) => self.some_or_new("queue", Object::queue, Self::new_queue),
            _ => None,
        };
        chosen.or_else(|| {
            (!self.state.takes_no_more_queues).then_some(())?;
            let draft = Draft::of("clCreateCommandQueue").with("context", self.held_context()?);
            let slot =
                self.hoisted(None, |builder| builder.create("queue", draft.with("device", builder.device(0))))?;
            let queue = Queue { slot, device: 0, is_out_of_order: false, profiles: false };
            self.about("plain", |builder| builder.add(slot, Detail::Queue(queue)));
            self.object_mut(slot).is_fixture = self.state.objects[0].is_fixture;
            if self.has_usual_context() {
                self.name_fixture(slot);
            }
            Some(queue)
        })
    }

    /// `operands` are the memory objects that the command uses.
    pub fn enqueue(&mut self, draft: Draft, operands: &[Memory]) -> Option<Enqueued> {
        self.enqueue_giving(draft, operands, 0)
    }

    pub fn enqueue_giving(&mut self, mut draft: Draft, operands: &[Memory], result: usize) -> Option<Enqueued> {
        let (queue, function) = (self.some_queue()?, draft.0.function);
        draft = draft.with("command_queue", queue.slot);
        // A write seldom has to block, so where a shrunk one does, that matters.
        let is_write = function.parameters.iter().any(|it| it.kind != Kind::Memory && it.role == Some(Role::Written));
        let blocks = function.position_of(Role::Blocking).filter(|_| match is_write {
            true => self.choose.flag(BLOCKING_WRITE, 2),
            false => !self.choose.flag("non-blocking", 2),
        });
        if let Some(position) = blocks {
            draft = draft.at(position, true);
        }
        let has_event = draft.has("event") && (self.choose.flag("event", 2) || !draft.has("event_wait_list"));
        let event = has_event.then(|| self.variable("event", ValueType::Handle(Handle::Event)));
        if let Some(event) = event {
            draft = draft.writing("event", event, Type::Handle(Handle::Event));
        }
        self.admit(&draft)?;
        let touches = self.probe(&draft, |call| call.touches());
        self.end_mappings_in_the_way(function, &touches)?;
        let mut awaited = Vec::new();
        if draft.has("event_wait_list") {
            for index in 0..self.choose.pick("events awaited", &[0, 0, 0, 1, 1, 2, 3]) {
                awaited.extend(self.some(("awaited event", index), |object| object.event().map(|_| object.slot)));
            }
            if blocks.is_none() && self.choose.flag("behind a user event", 10) {
                awaited.extend(self.some_gate());
            }
            let claims = touches.iter().map(|touch| self.claim(function, touch, operands)).collect_vec();
            loop {
                draft = draft.listing("event_wait_list", awaited.iter().copied());
                let Some(earlier) = self.probe(&draft, |call| call.unordered_with(&claims)).pop() else { break };
                awaited.extend(self.serving(|builder| builder.order_after(earlier, queue))?);
            }
        }
        self.prepare_to_await(&awaited, queue)?;
        if blocks.is_some() {
            self.set_awaited_user_events()?;
            self.requires(is_write && self.setting.device.is_at_least(3, 0), "opencl >= 3.0");
        }
        let command = self.issue(draft, queue, event, operands, result)?;
        if blocks.is_some() {
            self.note_flush(queue.slot);
            self.state.takes_no_more_queues |= is_write && self.setting.known.has_trigger(function);
        }
        Some(Enqueued { command, touches })
    }

    pub fn issue(
        &mut self,
        draft: Draft,
        queue: Queue,
        event: Option<Slot>,
        operands: &[Memory],
        result: usize,
    ) -> Option<CommandId> {
        let (function, gates) = (draft.0.function, self.probe(&draft, |call| call.open_user_events()));
        let command = self.call_giving(draft, result)?.command?;
        let operands = operands.to_vec();
        self.state.issued.push(Issued {
            command,
            function,
            queue: queue.slot,
            event,
            is_flushed: false,
            operands,
            may_ignore_operands: false,
            gates,
        });
        if let Some(event) = event {
            self.add(event, Detail::Event(Event::Command { command, function, queue }));
        }
        Some(command)
    }

    /// For calls that another needs. They make their own choices, and have none of its traits.
    pub fn serving<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.playing(Part::Serves, |builder| builder.about("served", work))
    }

    /// The bytes that no unordered command may use. Only sub-buffers that lie apart may be used side by side.
    pub fn claim(&self, function: Function, touch: &Touch, operands: &[Memory]) -> Touch {
        let is_here = |memory: &&Memory| memory.storage == touch.storage;
        let is_apart = |part: &Memory| {
            let pending = self.pending().flat_map(|issued| &issued.operands);
            pending.chain(operands).filter(is_here).all(|other| other.slot == part.slot || part.lies_apart_from(other))
        };
        let part = operands.iter().filter(is_here).exactly_one().ok().filter(|part| is_apart(part));
        let rows = part.map_or_else(|| self.contents.whole(touch.storage, touch.rows), |part| part.rows);
        // An unmap must follow its map, even if both only read.
        Touch { rows, writes: touch.writes || function.does(Effect::Unmaps), ..touch.clone() }
    }

    /// The commands that are not known to have ended.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = &Issued> {
        self.state.issued.iter().filter(|issued| !self.model.has_ended(issued.command))
    }

    fn issued(&self, command: CommandId) -> Option<(Slot, Option<Slot>)> {
        let issued = self.state.issued.iter().find(|issued| issued.command == command)?;
        Some((issued.queue, issued.event.filter(|event| self.holds(*event))))
    }

    /// Puts the queue's next command after an earlier one. Gives the event that it must wait for, if any.
    fn order_after(&mut self, earlier: CommandId, queue: Queue) -> Option<Option<Slot>> {
        let (own_queue, event) = self.issued(earlier)?;
        let on_device = match (self.choose.pick("ordering", &[0, 1, 2]), event) {
            (0, Some(event)) => Some(Some(event)),
            (1, Some(event)) => self.barrier(queue, &[event]).map(|_| None),
            (0 | 1, None) if own_queue == queue.slot => self.barrier(queue, &[]).map(|_| None),
            (1, None) => self.marker(own_queue).map(Some),
            _ => None,
        };
        on_device.or_else(|| self.await_command(earlier).map(|()| None))
    }

    fn barrier(&mut self, queue: Queue, awaited: &[Slot]) -> Option<CommandId> {
        self.prepare_to_await(awaited, queue)?;
        let draft = Draft::of("clEnqueueBarrierWithWaitList").with("command_queue", queue.slot);
        self.issue(draft.listing("event_wait_list", awaited.iter().copied()), queue, None, &[], 0)
    }

    /// An event that follows all of the queue's commands.
    pub fn marker(&mut self, queue: Slot) -> Option<Slot> {
        let event = self.variable("marker", ValueType::Handle(Handle::Event));
        let draft = Draft::of("clEnqueueMarkerWithWaitList").with("command_queue", queue);
        let draft = draft.writing("event", event, Type::Handle(Handle::Event));
        self.issue(draft, self.object(queue).queue()?, Some(event), &[], 0).map(|_| event)
    }

    /// Another queue's command must have been flushed before it is waited for.
    pub fn prepare_to_await(&mut self, events: &[Slot], waiting: Queue) -> Option<()> {
        for event in events {
            match &mut self.object_mut(*event).detail {
                Detail::Event(Event::User { is_awaited, .. }) => *is_awaited = true,
                &mut Detail::Event(Event::Command { command, queue, .. }) if queue.slot != waiting.slot => {
                    self.flush_up_to(command)?
                }
                _ => {}
            }
        }
        Some(())
    }

    pub fn flush_up_to(&mut self, command: CommandId) -> Option<()> {
        let unflushed = self.pending().find(|issued| issued.command == command && !issued.is_flushed);
        unflushed.map(|issued| issued.queue).map_or(Some(()), |queue| self.serving(|builder| builder.flush(queue)))
    }

    /// Nothing forbids a flush to wait for the queue's commands.
    pub fn flush(&mut self, queue: Slot) -> Option<()> {
        self.set_awaited_user_events()?;
        self.call(Draft::of("clFlush").with("command_queue", queue)).map(|_| self.note_flush(queue))
    }

    pub fn note_flush(&mut self, queue: Slot) {
        self.state.issued.iter_mut().filter(|issued| issued.queue == queue).for_each(|it| it.is_flushed = true);
    }

    pub fn finish_queue(&mut self, queue: Slot) -> Option<()> {
        self.set_awaited_user_events()?;
        let draft = Draft::of("clFinish").with("command_queue", queue);
        // Some drivers wait only for what the call itself submits.
        if self.admit(&draft).is_none() {
            self.serving(|builder| builder.marker(queue))?;
        }
        self.call(draft).map(drop)
    }

    pub fn wait_for_events(&mut self, events: &[Slot]) -> Option<()> {
        self.set_awaited_user_events()?;
        self.call(Draft::of("clWaitForEvents").listing("event_list", events.iter().copied())).map(drop)
    }

    /// Has the host wait until the command has ended.
    pub fn await_command(&mut self, command: CommandId) -> Option<()> {
        match self.issued(command)? {
            _ if self.model.has_ended(command) => Some(()),
            (_, Some(event)) => self.serving(|builder| builder.wait_for_events(&[event])),
            (queue, None) => self.serving(|builder| builder.finish_queue(queue)),
        }
    }

    pub fn await_users_of(&mut self, touch: &Touch) -> Option<()> {
        while let Some(command) = self.model.pending_on(touch).pop() {
            self.await_command(command)?;
        }
        Some(())
    }

    pub fn await_all(&mut self) -> Option<()> {
        let latest_first = self.pending().rev().map(|issued| issued.command).collect_vec();
        latest_first.into_iter().try_for_each(|command| self.await_command(command))
    }
}
