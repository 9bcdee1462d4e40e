//! Captures launches for `--memcheck`.

mod budget;
mod contents;
mod programs;

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    process, slice,
    sync::{Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use cl_errata_model::{Call, Launched, Name, Passed, Words, World};
use cl_errata_spec::{Effect, Handle, Returns};
use cl_errata_watch_protocol::{
    capture::{CONTENTS, DESCRIPTION, Device, FIRST_MEMORY, Launch, Memory, Omission, Wanted},
    message::Event,
};

use self::{
    budget::{Budget, Shape},
    contents::{Mapping, Reader},
    programs::Programs,
};
use crate::{
    callers::{Callers, callers, frames},
    driver::{Driver, constant},
    session::{Session, Topic},
};

const NVIDIA: usize = 0x10DE;

pub struct Capturer {
    wanted: Wanted,
    programs: Programs,
    budget: Mutex<Budget>,
    /// By kernel and index, what the model does not keep of an argument.
    remembered: Mutex<HashMap<usize, HashMap<usize, Passed>>>,
}

/// What a capture leaves to do once the driver has answered the launch.
#[derive(Default)]
pub struct Capture {
    description: Option<PathBuf>,
    /// In an out-of-order queue: the program's wait list, and last the event of our reads.
    wait_list: Vec<usize>,
    /// Older launches that made room for it, with their kernels' names.
    omitted: Vec<(String, Omission)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Capturer {
    pub fn new(wanted: Wanted) -> Self {
        let budget = Mutex::new(Budget::new(!wanted.kernels.is_empty()));
        Self { wanted, programs: Programs::default(), budget, remembered: Mutex::default() }
    }

    /// Call it before the model notes what the call writes.
    pub fn before(&self, session: &Session, call: &Call, driver: &Driver, is_breach: bool) -> Capture {
        let mut capture = Capture::default();
        (!is_breach).then(|| self.programs.note_build(call, driver));
        if !call.function.does(Effect::Launches) {
            return capture;
        }
        let kernel = call.kernel_name().unwrap_or("an unknown kernel").to_owned();
        let outcome = match call.launched() {
            _ if !self.wanted.kernels.is_empty() && !self.wanted.kernels.contains(&kernel) => {
                call.launched().map(|launched| self.programs.count_launch(&launched));
                Err(Omission::NotNamed)
            }
            _ if is_breach && !has_sound_wait_list(session, call) => Err(Omission::BreaksRule),
            _ if !call.function.does(Effect::Enqueues) => Err(Omission::InCommandBuffer),
            Some(launched) => self.capture(call, driver, &kernel, &launched, &mut capture),
            None => Err(Omission::UnknownObject),
        };
        for omitted in capture.omitted.drain(..).chain(outcome.err().map(|why| (kernel, why))) {
            session.tell(call, Callers::default(), Topic::Omitted(omitted.clone()), || Some(Event::Omitted(omitted)));
        }
        capture
    }

    /// For a call that has succeeded.
    pub fn after(&self, call: &Call, driver: &Driver, result: usize) {
        let argument = || Some((call.named(Name::Kernel)?, call.named(Name::ArgIndex)?));
        if call.function.returns == Returns::Object(Handle::Program) {
            self.programs.note_creation(call, driver, result);
        } else if let Some(original) = call.named(Name::SourceKernel) {
            let mut remembered = locked(&self.remembered);
            let copy = remembered.get(&original).cloned().unwrap_or_default();
            remembered.insert(result, copy);
        } else if let (true, Some((kernel, index))) = (call.function.does(Effect::SetsPointer), argument()) {
            let mut remembered = locked(&self.remembered);
            let of_kernel = remembered.entry(kernel).or_default();
            if call.sets_live_pointer() {
                of_kernel.insert(index, Passed::Freed)
            } else {
                of_kernel.remove(&index)
            };
        } else if let (Some((kernel, index)), Some(size @ 9..), Some(value @ 1..)) =
            (argument(), call.named(Name::ArgSize), call.named(Name::ArgValue))
        {
            // SAFETY: the driver has just copied these bytes.
            let bytes = unsafe { slice::from_raw_parts(value as *const u8, size) }.to_vec();
            locked(&self.remembered).entry(kernel).or_default().insert(index, Passed::Bytes(bytes));
        }
    }

    fn capture(
        &self,
        call: &Call,
        driver: &Driver,
        name: &str,
        launched: &Launched,
        capture: &mut Capture,
    ) -> Result<(), Omission> {
        let launches_of_program = self.programs.count_launch(launched);
        let Some(size) = call.work_size().filter(|size| !size.global.contains(&0)) else { return Ok(()) };
        let known = self.programs.of(launched).ok_or(Omission::NoSource)?;
        let handle = call.named(Name::Kernel).unwrap_or(0);
        let remembered = |index| locked(&self.remembered).get(&handle)?.get(&index).cloned();
        let (arguments, operands) = call.kernel_arguments(remembered).map_err(Omission::Argument)?;
        let mut length = FIRST_MEMORY;
        let memory = |(_, operand): &(usize, cl_errata_model::Operand)| {
            let start = length;
            length = length.saturating_add(operand.bytes);
            Memory { operand: operand.clone(), start, unwritten: Vec::new() }
        };
        let mut memories: Vec<_> = operands.iter().map(memory).collect();
        let (kernel, shape) = ((name.to_owned(), known.hash), Shape::of(&size, &arguments, &memories));
        let number = locked(&self.budget).admit(&kernel, shape, length, &mut capture.omitted)?;

        for (memory, (handle, _)) in memories.iter_mut().zip(&operands) {
            memory.unwritten = call.unwritten_bytes(*handle).unwrap_or_default();
        }
        let launch = Launch {
            kernel: name.to_owned(),
            number,
            frames: frames(callers(call.function.name, call.words)),
            program: known.program.clone(),
            has_stale_variables: launches_of_program > 1 && known.has_variables(driver, launched),
            arguments,
            memories,
            group: call.group_size(&size, launched.device),
            size,
            device: device(driver, launched.device),
        };
        // Names sort by time, across processes too.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = self.wanted.folder.join(format!("{now:020}-{}-{number}.{DESCRIPTION}", process::id()));
        let (description, no_file) = (launch.encode(), |error: std::io::Error| Omission::NoFile(error.to_string()));
        let mapping = Mapping::create(&path.with_extension(CONTENTS), length).map_err(no_file)?;
        let start = mapping.start();
        // From here on the driver may write to it, whatever fails.
        locked(&self.budget).keep(kernel, mapping, path.clone(), length + description.len());

        let waits: Vec<_> = call.list(Name::EventWaitList).into_iter().flatten().collect();
        let mut reader = Reader::new(driver, call.named(Name::CommandQueue).unwrap_or(0), launched.context, &waits);
        for (memory, (handle, _)) in launch.memories.iter().zip(&operands) {
            reader.read(*handle, &memory.operand, start + memory.start)?;
        }
        let event = reader.finish(start)?;
        if launched.is_in_order {
            contents::release(driver, "clReleaseEvent", event);
        } else {
            // A barrier would also hold up later commands, for which the program may wait before it sets a user event.
            capture.wait_list = [&waits[..], &[event]].concat();
        }
        fs::write(&path, description).map_err(no_file)?;
        capture.description = Some(path);
        Ok(())
    }
}

impl Capture {
    /// Makes the launch wait for our reads. The words then point into this value.
    pub fn order(&self, call: &Call, words: &mut Words) {
        if let Some(list) = call.function.position("event_wait_list").filter(|_| !self.wait_list.is_empty()) {
            (words[list - 1], words[list]) = (self.wait_list.len(), self.wait_list.as_ptr() as usize);
        }
    }

    pub fn end(self, driver: &Driver, has_succeeded: bool) {
        self.wait_list.last().inspect(|event| contents::release(driver, "clReleaseEvent", **event));
        if let (Some(description), false) = (self.description, has_succeeded) {
            let _ = fs::remove_file(description);
        }
    }
}

/// A launch that breaks a rule may run all the same, and fault. Our reads take its wait list, so that must be valid.
fn has_sound_wait_list(session: &Session, call: &Call) -> bool {
    let live =
        call.list(Name::EventWaitList).into_iter().flatten().filter(|it| session.model.references(*it).is_some());
    let count = call.named(Name::NumEventsInWaitList).unwrap_or(0);
    live.count() == count && (count > 0 || call.named(Name::EventWaitList) == Some(0))
}

fn device(world: &dyn World, device: usize) -> Device {
    let number = |name| world.number("clGetDeviceInfo", &[device, constant(name)]);
    // PoCL and Mesa give the same id for NVIDIA's hardware.
    let is_cuda = || {
        world.text("clGetDeviceInfo", &[device, constant("CL_DEVICE_VERSION")]).is_some_and(|it| it.ends_with(" CUDA"))
    };
    if number("CL_DEVICE_VENDOR_ID") != Some(NVIDIA) || !is_cuda() {
        return Device::Other;
    }
    let uuid = || {
        let all = world.listed("clGetDeviceIDs", &[number("CL_DEVICE_PLATFORM")?, constant("CL_DEVICE_TYPE_ALL")])?;
        (all.len() > 1)
            .then(|| world.bytes("clGetDeviceInfo", &[device, constant("CL_DEVICE_UUID_KHR")])?.try_into().ok())?
    };
    Device::Nvidia(uuid())
}
