//! Applies a call's effects to the model.
//!
//! What ends something is noted before the driver is called, since another thread may be given the same address at
//! once. What begins something is noted after it.

use std::{
    iter,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use cl_errata_spec::{Code, Effect::*, Family, Handle, Kind, Returns, Type};
use itertools::Itertools;

use crate::{
    call::Call,
    create, declarations, describe,
    mistakes::Origin,
    objects::{Build, Event, Object, lock},
    order::CommandId,
    settings::Setting,
    shape::Name,
    state::Found,
    store::{Map, Mapping},
};

/// What the time before the driver's part leaves for the time after it.
#[derive(Clone, Copy, Default)]
pub struct Begun {
    place: Option<usize>,
    launch: Option<u64>,
    command: Option<CommandId>,
}

impl Begun {
    /// The command that the call enqueues, if the driver accepts it.
    pub fn command(&self) -> Option<CommandId> {
        self.command
    }
}

impl Call<'_> {
    /// Whether [`Call::begin`] has a use for a place.
    #[inline]
    pub fn takes_place(&self) -> bool {
        let does = |effect| self.function.does(effect);
        let makes = matches!(self.function.returns, Returns::Object(_)) || does(Allocates);
        makes
            || does(Enqueues)
            || does(Frees)
            || does(Lists) && self.function.family != Family::Platform
            || self.named(Name::InDevice).is_some()
    }

    /// `place` is the caller's own number for where the call was made. With one, a command is checked for
    /// [mistakes](Call::mistakes), a launch is kept among those in flight, and what is made can be a leak.
    pub fn begin(&self, place: Option<usize>) -> Begun {
        let (launches, does) = (&self.model.traces.launches, |effect| self.function.does(effect));
        let launch = place.filter(|_| does(Launches) && does(Enqueues));
        let launch = launch.map(|place| launches.begin(self.word(0), place, &describe::launch(self)));
        let origin = place.map(|place| Origin { function: self.function, place });
        let command = does(Enqueues).then(|| self.begin_command(origin, launch));
        if let Some(origin) = origin.filter(|_| does(Frees) && !does(Enqueues)) {
            self.check_free(origin);
        }
        before(self, command);
        Begun { place, launch, command }
    }

    /// `result` is what the function returned. Gives the status of a command, if the call showed it to have failed.
    pub fn end(&self, begun: Begun, result: usize, has_succeeded: bool) -> Option<Code> {
        match has_succeeded {
            true if self.function.does(Queries) => return after_query(self),
            true => after(self, begun, result),
            false => after_failure(self, begun, result),
        };
        None
    }

    /// The queue has been finished since this launch, but not by the program, which learns nothing from it.
    pub fn note_finish(&self, begun: Begun) {
        begun.launch.inspect(|launch| self.model.traces.launches.end_up_to(self.word(0), *launch));
    }

    /// The mappings of the memory that a map or an unmap names, and its handle, which is 0 for SVM.
    fn with_mappings<T>(&self, change: impl FnOnce(&mut Vec<Mapping>, usize) -> T) -> Option<T> {
        match self.named(Name::SvmPtr) {
            Some(address) => Some(change(&mut lock(&self.model.allocation_at(address)?.1.mappings), 0)),
            None => Some(change(&mut *self.object(1)?.mappings()?, self.word(1))),
        }
    }

    /// Those, and the index of the one that this unmap ends.
    pub(crate) fn with_mapping<T>(&self, change: impl FnOnce(&mut Vec<Mapping>, usize) -> T) -> Option<T> {
        let pointer = self.named(Name::SvmPtr).or_else(|| self.named(Name::MappedPtr))?;
        self.with_mappings(|mappings, handle| {
            // Of two maps at one address, ending the one for writing can never cause a finding.
            let same = mappings.iter().positions(|mapping| mapping.key == (handle, pointer));
            let at = same.max_by_key(|at| mappings[*at].map.as_ref().is_some_and(|map| map.touch.writes))?;
            Some(change(mappings, at))
        })?
    }

    /// The first argument's object, if it is of the kind that the function takes.
    fn subject(&self) -> Option<&Object> {
        let object = self.object(0)?;
        (self.function.parameters[0].kind == Kind::Value(Type::Handle(object.kind))).then_some(object)
    }
}

fn before(call: &Call, command: Option<CommandId>) -> Option<()> {
    let (model, does) = (call.model, |effect| call.function.does(effect));
    if does(Flushes) {
        call.subject()?.queue()?.note_flush();
    }
    if does(Releases) {
        let object = model.release(call.word(0), call.subject()?.kind)?;
        if let Some(mut mappings) = object.mappings() {
            mappings.retain(|mapping| mapping.key.0 != object.handle);
        }
        if iter::successors(Some(&*object), |it| it.owner.as_deref()).any(|it| it.has_destructor.load(Relaxed)) {
            // The destructor will tell the program that the commands which use it have ended.
            let order = lock(&model.order);
            match object.memory().and_then(|memory| memory.bytes) {
                Some((storage, _)) => order.excuse(order.accesses(storage).map(|access| access.command)),
                None => order.excuse(order.keepers(object.handle)),
            }
        }
        let sub_buffer = object.memory().filter(|memory| memory.parent != 0 && memory.format == [0, 0]);
        if let Some(parent) = sub_buffer.and(object.owner.as_ref()).and_then(|owner| owner.memory()) {
            parent.sub_buffers_lost.fetch_add(1, Relaxed);
        }
        object.kernel().and(object.owner.as_ref())?.program()?.live_kernels.fetch_sub(1, Relaxed);
    } else if does(Links) && call.named(Name::PfnNotify)? != 0 {
        // A callback may be given the new object before the call returns, and after the program has released it.
        model.forget_releases();
    } else if does(SetsEventCallback) {
        let event = call.object(0)?;
        model.doubt(event.handle);
        match (event.command(), call.word(1)) {
            (_, status) if status == cl!(CL_SUBMITTED) => {}
            (Some(command), status) if status == cl!(CL_RUNNING) => call.note_status(command, status as i32),
            (command, _) => lock(&model.order).excuse(command),
        }
        event.within(Handle::Context)?.context()?.has_event_callback.store(true, Relaxed);
    } else if does(SetsDestructor) {
        call.object(0)?.has_destructor.store(true, Relaxed);
    } else if does(Waits) || does(Finishes) {
        call.begin_wait();
    } else if does(Builds) || does(Compiles) {
        begin_build(call, call.object(0)?)?;
    } else if does(Unmaps) {
        let mapping = call.with_mapping(Vec::swap_remove)?;
        let (order, mut unmaps) = (lock(&model.order), lock(&call.object(1)?.memory()?.store.unmaps));
        unmaps.retain(|(_, unmap)| order.get(*unmap).is_some());
        unmaps.push((mapping, command?));
    } else if does(Frees) && !does(Enqueues) {
        model.free(call.word(1));
    } else if does(Frees) && call.named(Name::PfnFreeFunc)? != 0 {
        // Freeing is then left to the callback, which is given the queue.
        model.doubt(call.word(0));
    } else if does(Frees) {
        // They stay valid for the commands before this one, which the model cannot follow.
        model.has_unseen_svm.store(true, Relaxed);
        call.list(Name::SvmPointers)?.for_each(|freed| model.free(freed));
    } else if does(SetsUserEvent) && (call.word(1) as i32) < 0 {
        model.has_failed_user_event.store(true, Relaxed);
        lock(&model.order).excuse_all();
    }
    Some(())
}

fn after(call: &Call, begun: Begun, result: usize) -> Option<()> {
    let (model, does) = (call.model, |effect| call.function.does(effect));
    begun.command.inspect(|command| call.end_command(*command, begun.place));
    let set = |setting| {
        let (kernel, index) = (call.object(0)?.kernel()?, call.word(1));
        kernel.cloned.as_ref().and_then(|cloned| cloned.get(index)).inspect(|cloned| cloned.store(false, Relaxed));
        kernel.settings.set(index, setting);
        Some(())
    };
    if let Returns::Object(kind) = call.function.returns {
        create::object(call, kind, result, begun.place);
    } else if does(Lists) {
        create::listed(call, begun.place)?;
    } else if does(Retains) {
        model.retain(call.subject()?.handle);
    } else if does(SetsArgument) {
        set(Setting::Value(call.word(2), call.world.read(call.word(3), call.word(2).min(8))))?;
    } else if does(SetsPointer) {
        // An extension may take other addresses than those of allocations.
        let is_known = call.function.extension().is_none() || model.allocation_at(call.word(2)).is_some();
        set(if is_known { Setting::Pointer(call.word(2)) } else { Setting::Unknown })?;
    } else if does(Builds) {
        declarations::learn_from_copy(call)?;
    } else if does(SetsExecInfo) {
        set_exec_info(call)?;
    } else if does(Records) {
        call.record()?;
    } else if does(Maps) {
        let (pointer, command) = (call.named(Name::SvmPtr).unwrap_or(result), begun.command?);
        let origin = begun.place.map(|place| Origin { function: call.function, place });
        let device = call.object(0).and_then(|queue| Some(queue.first_device()?.handle));
        let mut uses = call.uses();
        (!call.blocks()).then(|| call.note_mapped_range(command, pointer, &uses));
        let map = uses.pop().map(|used| Map { command, device, origin, touch: used.touch, whole: used.whole });
        call.with_mappings(|mappings, handle| mappings.push(Mapping { key: (handle, pointer), map }))?;
    } else if does(Allocates) {
        create::allocation(call, result, begun.place)?;
    } else if does(SetsUserEvent) {
        let Event::User { is_set } = call.object(0)?.event()? else { return None };
        model.open_user_events.fetch_sub(usize::from(!is_set.swap(true, Relaxed)), Relaxed);
        call.check_deferred();
    } else if does(ChangesQueue) {
        call.object(0)?.queue()?.has_changed_properties.store(true, Relaxed);
    } else if does(HoldsLaterCommands) {
        call.object(0)?.queue()?.has_barrier.store(true, Relaxed);
    } else if does(Finishes) {
        call.end_wait();
        call.object(0)?.queue()?.has_barrier.store(false, Relaxed);
    } else if does(Waits) {
        call.end_wait();
    }
    Some(())
}

fn after_failure(call: &Call, begun: Begun, result: usize) -> Option<()> {
    let does = |effect| call.function.does(effect);
    begun.command.inspect(|command| lock(&call.model.order).cancel(*command));
    if does(Finishes) || does(Waits) || call.blocks() {
        // It may have waited all the same.
        lock(&call.model.order).excuse_all();
    }
    if let Some(launch) = begun.launch {
        call.model.traces.launches.end(launch);
    } else if call.function.returns == Returns::Object(Handle::Program) {
        // A failed link may still give a program, for its log.
        create::object(call, Handle::Program, result, begun.place);
    } else if does(Releases) {
        call.model.doubt(call.subject()?.handle);
    } else if does(Unmaps) {
        lock(&call.object(1)?.memory()?.store.unmaps).retain(|(_, unmap)| Some(*unmap) != begun.command);
        call.object(1)?.mappings()?.push(Mapping { key: (call.word(1), call.word(2)), map: None });
    } else if does(Builds) || does(Compiles) {
        lock(&call.object(0)?.program()?.build).options = None;
    } else if call.blocks() {
        // A command that failed while the call waited for it may have left an event.
        call.model.forget_releases();
    }
    Some(())
}

/// From here on a callback may make kernels, so the devices count as built until the driver says otherwise.
fn begin_build(call: &Call, object: &Object) -> Option<()> {
    if call.named(Name::PfnNotify)? != 0 {
        call.model.doubt(object.handle);
    }
    let mut devices = call.list(Name::DeviceList)?.collect_vec();
    if devices.is_empty() {
        devices = object.devices()?.iter().map(|device| device.handle).collect();
    }
    let options = match call.named(Name::Options)? {
        0 => Some(String::new()),
        address => call.world.c_string(address),
    };
    let mut build = lock(&object.program()?.build);
    let latest_options = options.clone();
    if call.function.does(Builds) {
        let others = build.devices.iter().copied().filter(|earlier| !devices.contains(earlier)).collect_vec();
        let options = options.filter(|options| others.is_empty() || build.options.as_ref() == Some(options));
        *build = Build {
            devices: [devices, others].concat(),
            options,
            latest_options,
            count: build.count + 1,
            ..Build::default()
        };
    } else {
        (build.options, build.latest_options) = (None, latest_options);
    }
    Some(())
}

fn set_exec_info(call: &Call) -> Option<()> {
    /// Each costs every launch a little.
    const MOST_POINTERS: usize = 64;
    const CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL: usize = 0x4203;
    let mut indirect = lock(&call.kernel()?.indirect);
    let pointees = indirect.get_or_insert_default();
    if [cl!(CL_KERNEL_EXEC_INFO_SVM_PTRS), CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL].contains(&call.named(Name::ParamName)?) {
        let addresses =
            call.world.words(call.named(Name::ParamValue)?, MOST_POINTERS.min(call.named(Name::ParamValueSize)? / 8));
        *pointees = addresses.filter_map(|at| Some((at, Arc::downgrade(&call.model.allocation_at(at)?.1)))).collect();
    }
    Some(())
}

fn after_query(call: &Call) -> Option<Code> {
    let answer = call.named(Name::ParamValue)?;
    let name = call.named(Name::ParamName)?;
    if answer != 0 {
        call.model.asked.note(name);
    }
    if name == cl!(CL_EVENT_COMMAND_EXECUTION_STATUS) {
        let command = call.object(0)?.command()?;
        let status = call.world.read(answer, 4)? as i32;
        call.note_status(command, status);
        return (status < 0).then_some(Code(status));
    } else if (cl!(CL_PROFILING_COMMAND_QUEUED)..=cl!(CL_PROFILING_COMMAND_COMPLETE)).contains(&name) {
        // Only a complete command has its times.
        lock(&call.model.order).excuse(call.object(0)?.command());
    } else if call.named(Name::ParamValueSize)? >= 8 {
        // The driver still has an object that it hands out, whatever keeps it.
        let handle = call.world.word(answer, 0)?;
        match call.model.find(handle) {
            Found::Released(_) => call.model.doubt(handle),
            Found::Live(object) => object.is_released.store(false, Relaxed),
            _ => {}
        }
    }
    None
}
