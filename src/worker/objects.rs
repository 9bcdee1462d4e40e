//! Keeps count of the objects that a case holds, so that a warm worker can give them back.

use crate::{
    api::{LoadedDevice, Route},
    case::{Call, Pass},
    spec::{Effect, Function, Handle, Returns},
};

const CL_QUEUE_PROPERTIES: usize = opencl3::command_queue::CL_QUEUE_PROPERTIES as usize;

struct Object {
    handle: usize,
    kind: Handle,
    release: Option<Function>,
    references: usize,
    is_open_user_event: bool,
}

#[derive(Default)]
pub struct Objects {
    held: Vec<Object>,
    has_enqueued: bool,
    /// The driver has accepted a misuse that may touch memory out of bounds.
    pub may_be_corrupt: bool,
}

impl Objects {
    /// Takes note of a call that succeeded.
    pub fn note(&mut self, call: &Call, pass: Pass, arguments: &[usize], result: usize, event: usize) {
        let function = call.function;
        let subject = self.held.iter_mut().rfind(|object| Some(&object.handle) == arguments.first());
        if let Some(object) = subject {
            object.is_open_user_event &= !function.does(Effect::SetsUserEvent);
            object.references += usize::from(function.does(Effect::Retains));
            object.references -= usize::from(function.does(Effect::Releases));
        }
        self.has_enqueued |= function.does(Effect::Enqueues);
        self.may_be_corrupt |= pass == Pass::Misuse && call.misuse_endangers_memory();
        self.held.retain(|object| object.references > 0);
        let is_open_user_event = function.does(Effect::OpensUserEvent);
        if let Returns::Object(kind) = function.returns {
            self.held.push(Object { handle: result, kind, release: call.release, references: 1, is_open_user_event });
        } else if event != 0 {
            let release = Function::releasing(Handle::Event);
            self.held.push(Object { handle: event, kind: Handle::Event, release, references: 1, is_open_user_event });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Lets every command run to its end. `before_call` is told of each function first.
    pub fn finish_commands(&mut self, device: &mut LoadedDevice, before_call: &mut dyn FnMut(Function)) {
        let mut call = |name, arguments: &[usize]| call(device, Function::named(name), arguments, before_call);
        for event in self.held.iter_mut().filter(|object| object.is_open_user_event) {
            event.is_open_user_event = false;
            call("clSetUserEventStatus", &[event.handle, 0]);
        }
        if std::mem::take(&mut self.has_enqueued) {
            for queue in self.held.iter().filter(|object| object.kind == Handle::Queue) {
                let mut properties = 0_u64;
                let query = [queue.handle, CL_QUEUE_PROPERTIES, size_of::<u64>(), (&raw mut properties) as usize];
                call("clGetCommandQueueInfo", &query);
                if properties & opencl3::command_queue::CL_QUEUE_ON_DEVICE == 0 {
                    call("clFinish", &[queue.handle]);
                }
            }
        }
    }

    pub fn release(mut self, device: &mut LoadedDevice, before_call: &mut dyn FnMut(Function)) {
        self.finish_commands(device, before_call);
        for object in self.held.iter().rev() {
            (0..object.references).for_each(|_| call(device, object.release, &[object.handle], before_call));
        }
    }
}

/// Only a death here is recorded, so the answer is dropped.
fn call(
    device: &mut LoadedDevice,
    function: Option<Function>,
    arguments: &[usize],
    before_call: &mut dyn FnMut(Function),
) {
    if let Some((function, entry)) =
        function.and_then(|function| Some((function, device.entry(function, Route::ToDriver)?)))
    {
        before_call(function);
        // SAFETY: the handles are ones that the driver gave out and the case still holds, and any output is the caller's.
        unsafe { entry.call(arguments) };
    }
}
