//! Makes one call: finds the function, lays out the arguments, and takes the results.

use std::thread;

use anyhow::Context;

use super::{
    execute::{Flow, impossible},
    hazard::is_hazard,
    steps::{POLL_INTERVAL, Runner},
};
use crate::{
    api::{CountingCallback, Entry, Route, read_element},
    case::{Argument, Call, OUT_BYTES, Pass},
    judge::{Answer, Ending, Response},
    os,
    spec::{Code, Handle, Origin, Parameter, Returns, Type},
};

/// Put in `errcode_ret` before each call. No driver would return it.
const UNWRITTEN: i32 = 0x5EED_C0DE;

impl Runner<'_, '_> {
    pub fn repeated_call(&mut self, call: &Call) -> Flow<Response> {
        let entry = self.entry(call)?;
        let words = impossible(self.words(call))?;
        if !self.execution.order.allow_hazards && is_hazard(call.function, &words) {
            return Err(Ending::Hazard(format!("this {}", call.function)));
        }
        loop {
            let response = self.call(call, entry, &words);
            if !response.succeeded() || call.until.as_ref().map_or(Ok(true), |condition| self.holds(condition))? {
                return Ok(response);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn words(&self, call: &Call) -> anyhow::Result<Vec<usize>> {
        let word = |(position, parameter): (usize, &Parameter)| {
            let word = match call.argument(position, self.pass) {
                Argument::Value(value) => self
                    .evaluate(|evaluator| evaluator.word(value, parameter.kind.passed_as()))
                    .map(|word| word as usize),
                Argument::Out(_) => Ok(self.evaluate(|evaluator| evaluator.arena.zeroed(OUT_BYTES))?),
                Argument::Errcode => Ok(self.evaluate(|evaluator| evaluator.arena.copy(&UNWRITTEN.to_le_bytes()))?),
                Argument::Callback(None) => Ok(CountingCallback::inert()),
                Argument::Callback(Some(number)) => {
                    self.counting_callback(*number).context("no counting callback is left")
                }
            };
            word.with_context(|| format!("in `{}` of {}", parameter.name, call.function))
        };
        call.function.parameters.iter().enumerate().map(word).collect()
    }

    fn counting_callback(&self, number: u8) -> Option<usize> {
        let mut resources = self.execution.resources();
        let callback = match resources.callbacks[usize::from(number)] {
            Some(callback) => callback,
            None => {
                let callback = *resources.callbacks[usize::from(number)].insert(CountingCallback::take()?);
                if let Some(block) = self.execution.order.script.block_in(number) {
                    resources.callback_blocks.expect(callback, block, self.values.clone());
                }
                callback
            }
        };
        Some(callback.address())
    }

    fn call(&mut self, call: &Call, entry: Entry, words: &[usize]) -> Response {
        let function = call.function;
        // SAFETY: this is a worker. The case's arguments are wrong on purpose.
        let result = unsafe { entry.call(words) };
        if function.builds() || function.returns == Returns::Object(Handle::Context) {
            os::watch_for_abort_again();
        }
        // SAFETY: it is used only on outputs, which `words` took from the arena.
        let output = |address, element| unsafe { read_element(address, element, 0) };
        let mut answer = match function.returns {
            Returns::Status => Answer::Code(Code(result as i32)),
            Returns::Nothing | Returns::Integer => Answer::Returned,
            _ if result == 0 => Answer::Null,
            _ => Answer::NonNull,
        };
        let mut event = 0;
        for (position, word) in words.iter().enumerate() {
            let argument = call.argument(position, self.pass);
            if let Argument::Out(Some((slot, element))) = argument {
                self.values[slot.0] = output(*word, *element);
            }
            if matches!(argument, Argument::Out(_)) && function.event_output() == Some(position) {
                event = output(*word, Type::Pointer) as usize;
            } else if *argument == Argument::Errcode {
                let code = output(*word, Type::Int) as i32;
                answer = if code == UNWRITTEN { Answer::Unwritten } else { Answer::Code(Code(code)) };
            }
        }
        if let Some(slot) = call.result {
            let returned =
                if matches!(function.returns, Returns::Status | Returns::Integer) { Type::Int } else { Type::Pointer };
            self.values[slot.0] = returned.decode(result as u64);
        }
        let gave_object = matches!(function.returns, Returns::Object(_) | Returns::Address).then_some(result != 0);
        let response = Response { answer, gave_object, gave_event: event != 0 };
        if let Some(slot) = call.code {
            self.values[slot.0] =
                response.answer.code().map_or(i128::from(response.succeeded()) - 1, |code| code.0.into());
        }
        if response.succeeded() && !self.in_shared_fixture {
            self.execution.resources().objects.note(call, self.pass, words, result, event);
        }
        response
    }

    /// A device need not have an entry for what it does not claim, and calling through an empty one crashes.
    pub fn entry(&self, call: &Call) -> Flow<Entry> {
        let (route, device) = (self.route(call), &mut *self.execution.resources().device);
        let missing = match call.function.origin {
            Origin::Core(since) => (device.claims < since).then(|| format!("opencl >= {since}")),
            Origin::Cuda => {
                device.entry(call.function, route).is_none().then(|| format!("CUDA's driver, {}", os::CUDA_LIBRARY))
            }
            Origin::Extension(..) if call.despite_missing_extension => None,
            Origin::Extension(name, since) => match device.revision(name) {
                None => Some(name.to_owned()),
                Some(revision) => (revision < since).then(|| format!("{name} >= {since}")),
            },
        };
        let giver = if route == Route::ThroughLoader { "loader" } else { "driver" };
        match missing {
            Some(missing) => Err(Ending::Skipped(format!("needs {missing}"))),
            None => device
                .entry(call.function, route)
                .ok_or_else(|| Ending::Skipped(format!("the {giver} does not give out {}", call.function))),
        }
    }

    fn route(&self, call: &Call) -> Route {
        if self.execution.order.is_watched || self.pass == Pass::Misuse && call.stops_at_loader() {
            Route::ThroughLoader
        } else if call.some_loaders_refuse(self.pass) {
            Route::PastLoader
        } else {
            Route::ToDriver
        }
    }
}
