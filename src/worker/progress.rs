//! Tells the parent where a case is and what it has read, from any of the case's threads.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::Context;

use super::{
    execute::{Flow, impossible},
    outbox::Outbox,
    protocol::Reply,
};
use crate::judge::{Place, Reading};

pub struct Progress<'a> {
    state: Mutex<State<'a>>,
    callback_ended: Condvar,
}

struct State<'a> {
    outbox: &'a Outbox,
    /// Where the case is, callbacks aside.
    place: Place,
    callbacks_running: usize,
}

impl State<'_> {
    fn send(&mut self, reply: Reply) -> Flow {
        impossible(self.outbox.send(&reply).context("lost the parent"))
    }
}

impl<'a> Progress<'a> {
    pub fn new(outbox: &'a Outbox) -> Self {
        let state = State { outbox, place: Place::Starting, callbacks_running: 0 };
        Self { state: Mutex::new(state), callback_ended: Condvar::new() }
    }

    pub fn enter(&self, place: Place) -> Flow {
        let mut state = self.between_callbacks();
        state.place = place;
        state.send(Reply::Entering(place))
    }

    pub fn read(&self, index: usize, reading: Reading) -> Flow {
        self.between_callbacks().send(Reply::Read(index, reading))
    }

    /// While `work` runs, the case's other threads make no further step. So a death or a hang in a callback is recorded
    /// at the callback's own step, wherever they had got to.
    pub fn during_callback(&self, work: impl FnOnce()) {
        self.state().callbacks_running += 1;
        work();
        let mut state = self.state();
        state.callbacks_running -= 1;
        if state.callbacks_running == 0 {
            let place = state.place;
            // A lost channel shows at the next step.
            let _ = state.send(Reply::Entering(place));
            self.callback_ended.notify_all();
        }
    }

    pub fn enter_in_callback(&self, place: Place) -> Flow {
        self.state().send(Reply::Entering(place))
    }

    pub fn wait_for_callbacks(&self) {
        drop(self.between_callbacks());
    }

    fn between_callbacks(&self) -> MutexGuard<'_, State<'a>> {
        let waited = self.callback_ended.wait_while(self.state(), |state| state.callbacks_running > 0);
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
