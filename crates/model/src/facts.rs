//! Answers what conditions ask, from the model or from the driver.

use std::{borrow::Cow, fmt, sync::atomic::Ordering::Relaxed};

use cl_errata_spec::{Code, Effect, Handle, Version};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::{Declared, Fact, MadeFrom, NO_OBJECT, RELEASED_OBJECT, kind_number},
    formats::element_size,
    geometry,
    objects::{Detail, Event, Kernel, Memory, Object, Program, lock},
    settings::Setting,
    state::Found,
    store::Mapping,
    words,
    world::{self, World},
};

/// `None` where it is unknown.
pub type Value = Option<i128>;
/// Of a fact, and zeros after them.
pub type Operands = [i128; 9];

const LONGEST_LIST: usize = 4096;
const INVALID_VALUE: Code = Code(-30);

/// `known` is the first operand's object, if that is at hand.
#[inline(always)]
pub fn ask(call: &Call, fact: Fact, known: Option<&Object>, operands: &Operands) -> Value {
    let nth = |at: usize| operands[at] as usize;
    let (subject, first, second, third, fourth) = (nth(0), nth(1), nth(2), nth(3), nth(4));
    let object = || known.or_else(|| call.live(subject));
    let three = |from: usize| [operands[from], operands[from + 1], operands[from + 2]];
    let answer_size = || call.function.does(Effect::Queries).then(|| call.answer_length())?;
    let formats = || {
        call.with(subject, |object| object.context().map(|_| ()))?;
        call.world.listed("clGetSupportedImageFormats", &[subject, first, second])
    };
    let event_info = |name| {
        call.with(subject, |object| object.event().map(|_| ()))?;
        call.world.number("clGetEventInfo", &[subject, name])
    };
    let number = match fact {
        Fact::Kind => match object().filter(|object| !object.is_released.load(Relaxed)) {
            Some(held) => kind_number(held.kind),
            None => kind(call, subject)?,
        },
        Fact::HasFailedUserEvent => call.model.has_failed_user_event().into(),
        Fact::HasOpenUserEvent => call.model.has_open_user_event().into(),
        Fact::References => call.model.references(subject)?,
        Fact::AnswerSize => answer_size()?.ok()?,
        Fact::AnswersName => answer_size()?.map_or_else(|code| (code == INVALID_VALUE).then_some(0), |_| Some(1))?,
        Fact::RectanglesOverlap => geometry::rectangles_overlap(three(0), three(3), three(6))?.into(),
        Fact::ElementSize => element_size(subject, first)?,
        Fact::ListLength if subject == 0 => 0,
        Fact::ListLength => {
            (0..LONGEST_LIST).map_while(|at| call.world.word(subject, at * first)).position(|word| word == 0)?
        }
        Fact::IsSameText => (call.world.c_string(subject)? == call.world.c_string(first)?).into(),
        Fact::SvmBytesFrom => svm_bytes_from(call, subject)?,
        Fact::MappedOn if subject == 0 => mapped_on(&lock(&call.model.allocation_at(first)?.1.mappings), (0, first))?,
        Fact::IsMappedForWriting => {
            let object = call.model.live(subject)?;
            let rows = object.memory()?.part(three(1).map(|at| at as usize), three(4).map(|size| size as usize))?;
            let mappings = object.mappings()?;
            let mut maps = mappings.iter().filter_map(|mapping| mapping.map.as_ref());
            maps.any(|map| map.touch.writes && map.touch.rows.overlaps(&rows)).into()
        }
        Fact::OffersFormat => formats()?.contains(&(fourth << 32 | third)).into(),
        Fact::FormatCount => formats()?.len(),
        Fact::Status => return Some((event_info(cl!(CL_EVENT_COMMAND_EXECUTION_STATUS))? as i32).into()),
        Fact::CommandType => event_info(cl!(CL_EVENT_COMMAND_TYPE))?,
        _ => of_object(call, fact, object()?, [first, second, third])?,
    };
    Some(number as i128)
}

#[cold]
fn kind(call: &Call, handle: usize) -> Option<usize> {
    match call.examine(handle) {
        Found::Live(object) => Some(kind_number(object.kind)),
        Found::Released(_) => Some(RELEASED_OBJECT),
        Found::Invalid => Some(NO_OBJECT),
        Found::Unknown => None,
    }
}

#[inline(always)]
fn of_object(call: &Call, fact: Fact, object: &Object, operands @ [first, second, _]: [usize; 3]) -> Option<usize> {
    Some(match (fact, &object.detail) {
        (Fact::Context, _) => object.within(Handle::Context)?.handle,
        (Fact::Queue, _) => current_handle(call, object.within(Handle::Queue)?)?,
        (Fact::Program, _) => current_handle(call, object.within(Handle::Program)?)?,
        (Fact::Opencl, _) => object.version()?.0 as usize,
        (Fact::DeviceCount, _) => object.devices()?.len(),
        (Fact::Device, _) => object.devices()?.get(first)?.handle,
        (Fact::HasDevice, _) => has_device(call, object, first)?.into(),
        (Fact::DeviceInfo, _) => world::element(&device_info(call.world, object, first)?, second)?,
        (Fact::Properties, Detail::Queue(queue)) => queue.properties()?,
        (Fact::IsFinished, Detail::Queue(queue)) => (!queue.is_unfinished.load(Relaxed)).into(),
        (Fact::HasBarrier, Detail::Queue(queue)) => queue.has_barrier.load(Relaxed).into(),
        (Fact::HasPending, Detail::Queue(queue)) => call.model.has_pending(queue).into(),
        (Fact::MayBeFlushed, Detail::Queue(_) | Detail::Event(Event::Command(_))) => {
            object.within(Handle::Queue)?.queue()?.may_have_flushed(object.command()).into()
        }
        (Fact::HasEventCallback, Detail::Context(context)) => context.has_event_callback.load(Relaxed).into(),
        (Fact::LiveQueues, Detail::Context(context)) => context.live_queues.load(Relaxed).try_into().ok()?,
        (Fact::IsUserEvent, Detail::Event(event)) => matches!(event, Event::User { .. }).into(),
        (Fact::StatusIsSet, Detail::Event(Event::User { is_set })) => is_set.load(Relaxed).into(),
        (Fact::MappingsAt, _) => mappings_at(object, first)?,
        (Fact::IsMappedAt, _) => (mappings_at(object, first)? > 0).into(),
        (Fact::HasEnded, Detail::Event(Event::User { is_set })) => is_set.load(Relaxed).into(),
        (Fact::HasEnded, Detail::Event(Event::Command(command))) => call.model.has_ended(*command).into(),
        (Fact::UnfinishedMappings, _) => unfinished_mappings(call, object, |_| ())?.len(),
        (Fact::UnfinishedMappingsAt, _) => {
            unfinished_mappings(call, object, |mapping| mapping.key.1)?.iter().filter(|at| **at == first).count()
        }
        (Fact::RepeatsMapping, Detail::Memory(memory)) => {
            let starts = unfinished_mappings(call, object, |mapping| Some(mapping.map.as_ref()?.touch.rows.start))?;
            (!starts.into_iter().flatten().chain([memory.part(operands, [1; 3])?.start]).all_unique()).into()
        }
        (Fact::MappedOn, _) => mapped_on(&object.mappings()?, (object.handle, first))?,
        (Fact::MapIsPending, _) => {
            let (order, mappings) = (lock(&call.model.order), object.mappings()?);
            let there = mappings.iter().filter(|mapping| mapping.key == (object.handle, first));
            there.filter_map(|mapping| mapping.map.as_ref()).any(|map| order.get(map.command).is_some()).into()
        }
        (Fact::HasPendingLaunch | Fact::HasPendingCommand, Detail::Memory(memory)) => {
            let order = lock(&call.model.order);
            // Most objects have no pending command, which is quick to tell.
            let is_in_use = memory.bytes.is_none_or(|(storage, _)| order.accesses(storage).next().is_some());
            let mut users = order.keepers(object.handle).filter_map(|id| order.get(id));
            (is_in_use && users.any(|command| command.launches || fact == Fact::HasPendingCommand)).into()
        }
        (_, Detail::Memory(memory)) => of_memory(fact, memory)?,
        (_, Detail::Program(program)) => of_program(call, fact, object, program, operands)?,
        (_, Detail::Kernel(kernel)) => of_kernel(call, fact, object, kernel, operands)?,
        _ => return None,
    })
}

/// A driver may free an owner that the program has released, and give its address to another object.
fn current_handle(call: &Call, owner: &Object) -> Option<usize> {
    call.with(owner.handle, |found| std::ptr::eq(found, owner).then_some(owner.handle))
}

fn mappings_at(object: &Object, pointer: usize) -> Option<usize> {
    Some(object.mappings()?.iter().filter(|mapping| mapping.key == (object.handle, pointer)).count())
}

fn mapped_on(mappings: &[Mapping], key: (usize, usize)) -> Option<usize> {
    mappings.iter().find(|mapping| mapping.key == key)?.map.as_ref()?.device
}

/// Those that are open, and those whose unmap is not known to have ended.
fn unfinished_mappings<T>(call: &Call, object: &Object, read: impl Fn(&Mapping) -> T) -> Option<Vec<T>> {
    let (order, store) = (lock(&call.model.order), &object.memory()?.store);
    let (open, unmaps) = (lock(&store.mappings), lock(&store.unmaps));
    let closing = unmaps.iter().filter(|(_, unmap)| order.get(*unmap).is_some()).map(|(mapping, _)| mapping);
    Some(open.iter().chain(closing).filter(|mapping| mapping.key.0 == object.handle).map(read).collect())
}

#[inline(always)]
fn of_memory(fact: Fact, memory: &Memory) -> Option<usize> {
    let is_image = memory.format != [0, 0];
    Some(match fact {
        Fact::Type => memory.memory_type,
        Fact::Flags => memory.flags?,
        Fact::Size => memory.size?,
        Fact::Origin => memory.origin,
        Fact::Parent => memory.parent,
        Fact::HostPtr => memory.host_pointer,
        Fact::HasHadSubBuffer => (memory.sub_buffers_made.load(Relaxed) > 0).into(),
        Fact::HasLostSubBuffer => (memory.sub_buffers_lost.load(Relaxed) > 0).into(),
        Fact::HasHadImage => memory.has_had_image.load(Relaxed).into(),
        Fact::HeldSubBuffers => {
            memory.sub_buffers_made.load(Relaxed).saturating_sub(memory.sub_buffers_lost.load(Relaxed))
        }
        Fact::RowPitch if is_image => memory.pitches[0],
        Fact::SlicePitch if is_image => memory.pitches[1],
        Fact::Width if is_image => memory.extent[0],
        Fact::Height if is_image => memory.extent[1],
        Fact::Depth if is_image => memory.extent[2],
        Fact::ArraySize if is_image => memory.extent[3],
        Fact::ChannelOrder if is_image => memory.format[0],
        Fact::ChannelType if is_image => memory.format[1],
        _ => return None,
    })
}

#[inline(always)]
fn of_program(
    call: &Call,
    fact: Fact,
    object: &Object,
    program: &Program,
    [first, second, _]: [usize; 3],
) -> Option<usize> {
    let of_kernels = |name| {
        let is_built = !lock(&program.build).devices.is_empty();
        (is_built && object.can_describe_kernels())
            .then(|| call.world.bytes("clGetProgramInfo", &[object.handle, name]))?
    };
    Some(match fact {
        Fact::MadeFrom => program.made_from as usize,
        Fact::BuildCount => lock(&program.build).count,
        Fact::LiveKernels => program.live_kernels.load(Relaxed),
        Fact::IsBuilt => {
            let devices = lock(&program.build).devices.clone();
            // What is built for a device serves its sub-devices, and on some drivers the reverse.
            let is_plain = first == 0 || devices.is_empty() || devices.contains(&first);
            let is_related = || devices.iter().any(|built| root_of(call, *built) == root_of(call, first));
            (is_plain || !is_related()).then_some(usize::from(is_plain && !devices.is_empty()))?
        }
        Fact::BuildInfo => {
            has_device(call, object, first).filter(|has| *has)?;
            call.world.number("clGetProgramBuildInfo", &[object.handle, first, second])?
        }
        Fact::KernelCount => world::element(&of_kernels(cl!(CL_PROGRAM_NUM_KERNELS))?, 0)?,
        Fact::HasKernel => {
            let wanted = call.world.c_string(first)?;
            let was_made = lock(&program.build).kernels.contains_key(&wanted);
            let names = || Some(world::text(&of_kernels(cl!(CL_PROGRAM_KERNEL_NAMES))?));
            (was_made || names()?.split(';').any(|name| name.trim() == wanted)).into()
        }
        Fact::IsCompiledForUniformGroups => {
            let options = lock(&program.build).options.clone().filter(|_| program.made_from == MadeFrom::Source)?;
            let is_later_language = options.contains("-cl-std=") && !options.contains("-cl-std=CL1");
            (!is_later_language || options.contains("-cl-uniform-work-group-size")).into()
        }
        _ => return None,
    })
}

#[inline(always)]
fn of_kernel(
    call: &Call,
    fact: Fact,
    object: &Object,
    kernel: &Kernel,
    [first, second, third]: [usize; 3],
) -> Option<usize> {
    let (declared, setting) = (kernel.declarations.get(first), || kernel.settings.get(first));
    Some(match fact {
        Fact::ArgCount => kernel.arg_count?,
        Fact::IsClone => kernel.cloned.is_some().into(),
        Fact::ArgIsCloned => match (setting()?, &kernel.cloned) {
            (Setting::Unknown, _) => return None,
            (_, Some(cloned)) => cloned.get(first)?.load(Relaxed).into(),
            (_, None) => 0,
        },
        Fact::LocalBytes => {
            let bytes = |(index, setting): (usize, Setting)| match (kernel.declarations.get(index), setting) {
                (Some(declared), _) if declared.kind != Some(Declared::Local) => 0,
                (_, Setting::Value(size, None)) => size,
                _ => 0,
            };
            kernel.settings.iter().enumerate().map(bytes).fold(kernel.local_bytes, usize::saturating_add)
        }
        Fact::ArgKind => declared?.kind? as usize,
        Fact::DeclaredSize => declared.filter(|declared| declared.kind == Some(Declared::Value))?.size?,
        Fact::ArgAccess => declared?.access,
        Fact::ArgImageType => declared?.image_type?,
        Fact::ArgIsSet => match setting()? {
            Setting::Unknown => return None,
            Setting::Unset if call.model.is_blind() => return None,
            setting => (!matches!(setting, Setting::Unset)).into(),
        },
        Fact::ArgObject if matches!(declared?.kind?, Declared::Value | Declared::Local) => return None,
        Fact::ArgObject => match (declared?.kind?, setting()?) {
            (Declared::Buffer, Setting::Value(_, None)) if !call.model.is_blind() => 0,
            (_, Setting::Value(_, start)) if !call.model.is_blind() => {
                // What another object keeps alive is still good as an argument.
                start.filter(|handle| {
                    call.with(*handle, |object| Some(object.is_released.load(Relaxed))) != Some(true)
                })?
            }
            _ => return None,
        },
        Fact::ArgPointer => match setting()? {
            Setting::Pointer(address) => address,
            _ => 0,
        },
        Fact::GroupInfo => {
            let ask = || {
                let program = object.within(Handle::Program)?;
                lock(&program.program()?.build).devices.contains(&first).then_some(())?;
                call.world.bytes("clGetKernelWorkGroupInfo", &[object.handle, first, second])
            };
            world::element(&kernel.answers.to((second, first), ask)?, third)?
        }
        _ => return None,
    })
}

fn has_device(call: &Call, object: &Object, device: usize) -> Option<bool> {
    if object.devices()?.iter().any(|own| own.handle == device) {
        return Some(true);
    }
    call.with(device, |device| device.device().map(|_| ()))?;
    let context = object.within(Handle::Context)?.context()?;
    let is_stand_in = context.listed.contains(&device) && context.devices.iter().all(|own| own.handle != device);
    (!is_stand_in).then_some(false)
}

fn root_of(call: &Call, device: usize) -> usize {
    let object = call.model.live(device);
    std::iter::successors(object.as_deref(), |device| device.owner.as_deref()).last().map_or(device, |root| root.handle)
}

/// 0 for a pointer into no SVM allocation.
fn svm_bytes_from(call: &Call, pointer: usize) -> Option<usize> {
    let has_seen_all = !call.model.has_unseen_svm.load(Relaxed) && !call.model.is_blind();
    call.model.allocation_at(pointer).map(|(whole, _)| whole.hull().end - pointer).or(has_seen_all.then_some(0))
}

/// A platform's query goes to the device's platform.
fn device_info<'d>(world: &dyn World, device: &'d Object, name: usize) -> Option<Cow<'d, [u8]>> {
    let platform = || world::element(&device_info(world, device, cl!(CL_DEVICE_PLATFORM))?, 0);
    device.device()?.answers.to((name, 0), || match name < cl!(CL_DEVICE_TYPE) {
        true => world.bytes("clGetPlatformInfo", &[platform()?, name]),
        false => world.bytes("clGetDeviceInfo", &[device.handle, name]),
    })
}

pub fn has_extension(call: &Call, device: i128, name: &str) -> Value {
    let listed = device_info(call.world, call.live(device as usize)?, cl!(CL_DEVICE_EXTENSIONS))?;
    Some(listed.split(|byte| *byte == b' ' || *byte == 0).any(|one| one == name.as_bytes()).into())
}

pub fn has_option(call: &Call, subject: i128, pattern: &str) -> Value {
    let subject = subject as usize;
    let options = match call.with(subject, |object| Some(lock(&object.program()?.build).latest_options.clone())) {
        Some(latest) => latest?,
        None if subject == 0 => String::new(),
        None => call.world.c_string(subject)?,
    };
    Some(words::options_have(&options, pattern).into())
}

pub fn source_has(call: &Call, program: i128, pattern: &str) -> Value {
    let has = |object: &Object| {
        let program = object.program()?;
        if program.made_from != MadeFrom::Source {
            return Some(false);
        }
        let known = lock(&program.source_has).get(pattern).copied();
        known.or_else(|| {
            let source = call.world.bytes("clGetProgramInfo", &[object.handle, cl!(CL_PROGRAM_SOURCE)])?;
            let has = words::source_has(&source, pattern);
            lock(&program.source_has).insert(pattern.to_owned(), has);
            Some(has)
        })
    };
    call.with(program as usize, has).map(i128::from)
}

/// What a device says of itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub claims: Version,
    pub platform: String,
    pub name: String,
    pub version: String,
    pub driver_version: String,
    /// A simulator, which claims every type, is none.
    pub is_gpu: bool,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (driver {})", self.name, self.driver_version)
    }
}

impl Call<'_> {
    pub fn device(&self) -> Option<Identity> {
        let latest = lock(&self.model.latest_device).clone();
        let objects = || self.shape.handles.filter_map(|at| self.object(at));
        let named = objects().find(|object| object.kind == Handle::Device);
        let device = named.or_else(|| objects().find_map(|object| object.first_device())).or(latest.as_deref())?;
        let answer = |name| device_info(self.world, device, name);
        let text = |name| Some(world::text(&answer(name)?).trim().to_owned());
        let types = answer(cl!(CL_DEVICE_TYPE)).and_then(|types| world::element(&types, 0)).unwrap_or(0);
        Some(Identity {
            claims: device.version()?,
            platform: text(cl!(CL_PLATFORM_NAME)).unwrap_or_default(),
            name: text(cl!(CL_DEVICE_NAME))?,
            version: text(cl!(CL_DEVICE_VERSION))?,
            driver_version: text(cl!(CL_DRIVER_VERSION))?,
            is_gpu: types & (cl!(CL_DEVICE_TYPE_CPU) | cl!(CL_DEVICE_TYPE_GPU)) == cl!(CL_DEVICE_TYPE_GPU),
        })
    }
}
