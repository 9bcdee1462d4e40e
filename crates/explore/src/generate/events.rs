//! User events, markers and barriers, waits, and the order in which commands may end.

use cl_errata_case::case::{BinaryOp, Slot, ValueType};
use cl_errata_model::CommandId;
use cl_errata_spec::{Function, Type};
use itertools::Itertools;

use super::{
    Feature, Style,
    builder::Builder,
    commands::Queue,
    objects::{Detail, Object},
};
use crate::{
    notation::{Draft, binary, bytes},
    program::{OF_ORDER, Part, Promise},
};

/// A fill of this many bytes keeps a queue busy while the next few calls are made.
const DELAY_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub enum Event {
    User { is_set: bool, is_awaited: bool },
    Command { command: CommandId, function: Function, queue: Queue },
}

impl Object {
    pub fn open_user_event(&self) -> Option<Slot> {
        matches!(self.event()?, Event::User { is_set: false, .. }).then_some(self.slot)
    }

    pub fn command_event(&self) -> Option<(Slot, CommandId)> {
        if let Event::Command { command, .. } = self.event()? { Some((self.slot, command)) } else { None }
    }
}

impl Builder<'_> {
    pub fn new_user_event(&mut self) -> Option<Slot> {
        // Another thread might release something while a command waits for it.
        (self.state.threads == 0 && self.allows(Feature::UserEvents)).then_some(())?;
        let slot = self.create("gate", Draft::of("clCreateUserEvent").with("context", self.held_context()?))?;
        self.add(slot, Detail::Event(Event::User { is_set: false, is_awaited: false }));
        Some(slot)
    }

    pub fn some_gate(&mut self) -> Option<Slot> {
        self.some_or_new("gate", Object::open_user_event, Self::new_user_event)
    }

    pub fn set_any_user_event(&mut self) -> Option<()> {
        let event = self.some("event", Object::open_user_event)?;
        self.set_user_event(event)
    }

    /// Does nothing for any other object.
    pub fn set_user_event(&mut self, event: Slot) -> Option<()> {
        if self.object(event).open_user_event().is_some() {
            self.check_held_up(event);
            self.call(Draft::of("clSetUserEventStatus").with("event", event).with("execution_status", "CL_COMPLETE"))?;
            self.object_mut(event).detail = Detail::Event(Event::User { is_set: true, is_awaited: false });
        }
        Some(())
    }

    /// No wait is sure to return while a command waits for one, and no release is defined.
    pub fn set_awaited_user_events(&mut self) -> Option<()> {
        let awaited = self.held().filter(|it| matches!(it.detail, Detail::Event(Event::User { is_awaited: true, .. })));
        let awaited = awaited.map(|object| object.slot).collect_vec();
        awaited.into_iter().try_for_each(|event| self.serving(|builder| builder.set_user_event(event)))
    }

    pub fn mark(&mut self) -> Option<()> {
        let [marker, barrier] = ["clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList"];
        let name = self.choose.function(&[marker, barrier, "clEnqueueMarker", "clEnqueueBarrier", marker, barrier]);
        self.enqueue(Draft::of(name), &[]).map(drop)
    }

    pub fn delay(&mut self) -> Option<()> {
        let draft = Draft::of("clCreateBuffer").with("context", self.held_context()?).with("size", DELAY_BYTES);
        let ballast = self.playing(Part::Serves, |builder| builder.create("ballast", draft))?;
        self.add(ballast, Detail::Other);
        let draft = Draft::of("clEnqueueFillBuffer").with("buffer", ballast).with("size", DELAY_BYTES);
        self.playing(Part::Serves, |builder| {
            builder.enqueue(draft.with("pattern", bytes(&[1, 2])).with("pattern_size", 2), &[])
        })
        .map(drop)
    }

    pub fn wait(&mut self) -> Option<()> {
        match self.choose.function(&[0, 1, 2, 3]) {
            0 => self.some_queue().and_then(|queue| self.finish_queue(queue.slot)),
            1 => self.some_queue().and_then(|queue| self.flush(queue.slot)),
            2 => {
                let count = self.choose.pick("events awaited", &[1, 2, 3]);
                let events = (0..count)
                    .filter_map(|at| self.some(("event", at), |it| it.event().map(|_| it.slot)))
                    .collect_vec();
                events.iter().try_for_each(|event| self.serving(|builder| builder.set_user_event(*event)))?;
                self.wait_for_events(&events)
            }
            // A status is no synchronisation point, so this shows only that a flushed command does end.
            _ => {
                let (event, command) = self.some("event", Object::command_event)?;
                self.flush_up_to(command)?;
                self.set_awaited_user_events()?;
                let (mut draft, status) = self.status_query(event);
                draft.0.until = Some(binary(status, BinaryOp::LessOrEqual, "CL_COMPLETE"));
                self.call(draft).map(drop)
            }
        }
    }

    pub fn status_query(&mut self, event: Slot) -> (Draft, Slot) {
        let status = self.variable("state", ValueType::Integer);
        let draft =
            Draft::of("clGetEventInfo").with("event", event).with("param_name", "CL_EVENT_COMMAND_EXECUTION_STATUS");
        (draft.with("param_value_size", 4).writing("param_value", status, Type::Int), status)
    }

    fn check_status(
        &mut self,
        event: Slot,
        guarantee: &'static str,
        op: BinaryOp,
        [claim, fault]: [&str; 2],
    ) -> Option<()> {
        let Event::Command { function, .. } = self.object(event).event()? else { return None };
        let (draft, status) = self.status_query(event);
        self.playing(Part::Serves, |builder| builder.call(draft))?;
        let promise = Promise { function, guarantee, fault: format!("{function} {fault}") };
        self.promise(promise, format!("{OF_ORDER} {claim}"), binary(status, op, "CL_COMPLETE"));
        Some(())
    }

    pub fn check_ended(&mut self) -> Option<()> {
        let ended = self.state.issued.iter().map(|it| it.command).filter(|it| self.model.has_ended(*it)).collect_vec();
        let (event, _) = self.some("event", |it| it.command_event().filter(|(_, command)| ended.contains(command)))?;
        let words = ["complete once it has been waited for", "is not complete after a wait"];
        self.check_status(event, "event-describes-command", BinaryOp::Equal, words)
    }

    /// Just before a user event is set, nothing that waits for it has ended. No flush comes first, as one may block.
    fn check_held_up(&mut self, gate: Slot) {
        let held_up =
            self.pending().filter(|it| it.gates.contains(&self.stage.get(gate))).map(|it| it.command).collect_vec();
        let events = self
            .held()
            .filter_map(Object::command_event)
            .filter(|(_, command)| held_up.contains(command))
            .collect_vec();
        if events.is_empty() || !self.allows(Feature::Queries) {
            return;
        }
        if self.choose.detail_flag("pause", 4) || self.setting.style == Style::Reading {
            self.pause();
        }
        let words = ["not complete before the user event is", "completes before a user event that it must wait for"];
        events
            .into_iter()
            .for_each(|(event, _)| _ = self.check_status(event, "waits-for-events", BinaryOp::Greater, words));
    }
}
