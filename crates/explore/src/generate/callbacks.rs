//! Callbacks of events, and destructors: each is called once, and no sooner than it may be.

use cl_errata_case::case::{Action, Argument, BinaryOp, Block, BlockKind, Expr, MAX_CALLBACKS, Slot, ValueType};
use cl_errata_spec::Function;
use itertools::Itertools;

use super::{
    builder::Builder,
    events::Event,
    objects::{Detail, Object},
};
use crate::{
    notation::{Draft, binary, equal, function},
    program::{Note, Part, Promise},
};

const DESTRUCTOR: &str = "destructor-called-once";

#[derive(Clone, Copy)]
pub struct Callback {
    number: u8,
    pub serial: usize,
    owner: Slot,
    function: Function,
}

impl Callback {
    fn promise(self, guarantee: &'static str, fault: &str) -> Promise {
        Promise { function: self.function, guarantee, fault: format!("a callback of {} {fault}", self.function) }
    }
}

impl Builder<'_> {
    pub fn new_callback(&mut self) -> Option<()> {
        let may_have =
            |it: &Object| matches!(it.detail, Detail::Event(_) | Detail::Memory(_) | Detail::Context) && !it.is_fixture;
        let owner = self.some("object", |it| may_have(it).then_some(it.slot))?;
        self.add_callback(owner)
    }

    pub fn add_callback(&mut self, owner: Slot) -> Option<()> {
        let number = self.text.names.callbacks.len() as u8;
        (number < MAX_CALLBACKS && self.state.threads == 0).then_some(())?;
        let (draft, name) = if self.object(owner).memory().is_some() {
            (Draft::of("clSetMemObjectDestructorCallback"), "destroyed")
        } else if owner == self.context() {
            (Draft::of("clSetContextDestructorCallback"), "ended")
        } else {
            let status = self.choose.pick("status", &["CL_COMPLETE", "CL_RUNNING", "CL_SUBMITTED", "CL_COMPLETE"]);
            (Draft::of("clSetEventCallback").with("command_exec_callback_type", status), "reached")
        };
        let function = draft.0.function;
        self.call(draft.at(0, owner).given("pfn_notify", Argument::Callback(Some(number))))?;
        self.text.names.callbacks.push(if number == 0 { name.to_owned() } else { format!("{name}{}", number + 1) });
        self.state.callbacks.push(Callback { number, serial: self.state.move_number + 1, owner, function });
        Some(())
    }

    /// Just after the program's last release of a memory object.
    pub fn check_not_destroyed(&mut self, slot: Slot) -> Option<()> {
        let Some(callback) = self.state.callbacks.iter().find(|it| it.owner == slot).copied() else { return Some(()) };
        let (calls, label) = (Expr::Fired(callback.number), "the object is not destroyed while it is in use");
        if self.held().any(|object| object.memory().is_some_and(|memory| memory.parent == Some(slot))) {
            self.promise(
                callback.promise(DESTRUCTOR, "is called while a part of its object lives"),
                label,
                equal(calls, 0),
            );
            return Some(());
        }
        let users =
            self.pending().filter(|it| !it.may_ignore_operands && it.operands.iter().any(|memory| memory.slot == slot));
        let own = users
            .filter_map(|it| it.event.filter(|event| self.holds(*event)).map(|event| (it.command, it.function, event)));
        let (_, function, event) =
            own.filter(|(command, _, event)| self.object(*event).command_event() == Some((*event, *command))).last()?;
        let early = self.bind("calls", ValueType::Integer, calls);
        let (draft, status) = self.status_query(event);
        self.playing(Part::Observes, |builder| builder.call(draft))?;
        let fault = format!("a released memory object is destroyed before its {function} is submitted");
        // A driver may be late to report that a submitted command has run.
        let has_begun = binary(status, BinaryOp::LessOrEqual, "CL_SUBMITTED");
        self.promise(
            Promise { function, guarantee: "memory-outlives-release", fault },
            label,
            binary(equal(early, 0), BinaryOp::Or, has_begun),
        );
        Some(())
    }

    /// Does what makes the callback due.
    pub fn await_callback(&mut self) -> Option<()> {
        let serials = self.state.callbacks.iter().map(|callback| callback.serial).collect_vec();
        let callback = self.state.callbacks.remove(self.choose.object("callback", &serials)?);
        let (owner, once) = (callback.owner, equal(Expr::Fired(callback.number), 1));
        if let Some(event) = self.object(owner).event() {
            match event {
                Event::Command { command, .. } => self.await_command(command)?,
                Event::User { .. } => self.serving(|builder| builder.set_user_event(owner))?,
            }
            self.promise(
                callback.promise("event-callback-once", "is not called once"),
                "the callback is called once",
                once,
            );
            return Some(());
        }
        let Some(memory) = self.object(owner).memory() else {
            self.end_mappings(|_, _| true)?;
            self.free_all()?;
            self.await_all()?;
            self.release_all(|_| true)?;
            let fault = "a context is not destroyed once all of it is released".to_owned();
            let promise =
                Promise { function: function("clReleaseContext"), guarantee: "context-outlives-release", fault };
            self.promise(promise, "the context's destructor is called once", once);
            return Some(());
        };
        self.end_mappings(|_, mapping| mapping.memory.is_some_and(|mapped| mapped.storage == memory.storage))?;
        self.await_all()?;
        // The text lets none of these keep it but its parts and a command buffer. A driver is given the doubt.
        let may_keep = |detail: &Detail| match detail {
            Detail::Memory(other) => other.storage == memory.storage,
            Detail::Event(_) | Detail::Kernel(_) | Detail::Other => true,
            _ => false,
        };
        self.release_all(|object| !object.is_fixture && may_keep(&object.detail))?;
        self.promise(callback.promise(DESTRUCTOR, "is not called once"), "the destructor is called once", once);
        // A destructor is where the program may take its memory back.
        if let Some(host) = memory.host.filter(|_| memory.parent.is_none() && self.choose.flag("host memory reused", 2))
        {
            let label = format!("the callback `{}` is called", self.text.names.callbacks[usize::from(callback.number)]);
            let note = Note::Promise(callback.promise(DESTRUCTOR, "is not called once"));
            self.push(Action::Check { condition: Expr::Fired(callback.number), label }, note);
            self.push(
                Action::Block(Block { kind: BlockKind::InCallback(callback.number), counter: None, length: 1 }),
                Note::None,
            );
            let whole = self.whole_block(host.block);
            self.overwrite(Expr::Variable(host.block), whole.storage, whole.rows);
        }
        Some(())
    }
}
