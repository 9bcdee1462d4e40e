//! Adds what a call has made to the model, going by the call's arguments, which no driver can get wrong.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use cl_errata_spec::{Effect, Handle, Kind, Type, Version};
use itertools::Itertools;

use crate::{
    call::Call,
    condition::MadeFrom,
    declarations,
    formats::element_size,
    objects::{Build, Context, Detail, Device, Event, Kernel, Memory, Object, Program, Queue, lock},
    rows::Rows,
    settings::Setting,
    shape::Name,
    store::{Sort, Store},
    touches::Storage,
    world,
};

const ACCESS: usize = cl!(CL_MEM_READ_WRITE) | cl!(CL_MEM_READ_ONLY) | cl!(CL_MEM_WRITE_ONLY);
const HOST_ACCESS: usize = cl!(CL_MEM_HOST_READ_ONLY) | cl!(CL_MEM_HOST_WRITE_ONLY) | cl!(CL_MEM_HOST_NO_ACCESS);
const HOST_MEMORY: usize = cl!(CL_MEM_USE_HOST_PTR) | cl!(CL_MEM_ALLOC_HOST_PTR) | cl!(CL_MEM_COPY_HOST_PTR);

pub fn object(call: &Call, kind: Handle, handle: usize, place: Option<usize>) {
    if handle == 0 {
        return;
    }
    // A command buffer belongs to its queue, if it has just one.
    let queues = call.list(Name::Queues).map(|queues| queues.exactly_one().unwrap_or(0));
    let owner = queues.map_or_else(|| call.objects[0].clone(), |queue| call.model.live(queue));
    let mut owner = owner.filter(|_| kind != Handle::Context);
    let detail = match kind {
        Handle::Context => Some(Detail::Context(context(call, handle))),
        Handle::Queue => Some(Detail::Queue(queue(call))),
        Handle::Mem => memory_object(call, &mut owner, place).map(Detail::Memory),
        Handle::Program => program(call, owner.as_deref()).map(|program| Detail::Program(program.into())),
        Handle::Kernel => kernel(call, handle, &mut owner).map(|kernel| Detail::Kernel(kernel.into())),
        _ if call.function.does(Effect::OpensUserEvent) => {
            call.model.open_user_events.fetch_add(1, Relaxed);
            Some(Detail::Event(Event::User { is_set: Arc::default() }))
        }
        _ => queues.map(|_| Detail::Recording(Mutex::default())),
    };
    call.model.add(Object { place, ..Object::new(handle, kind, owner, detail.unwrap_or(Detail::None)) }, true);
    if kind == Handle::Program && call.named(Name::PfnNotify).is_some_and(|callback| callback != 0) {
        call.model.doubt(handle);
    }
}

/// The last three parameters are the array's length, the array, and where the count goes.
pub fn listed(call: &Call, place: Option<usize>) -> Option<()> {
    let parameters = call.function.parameters;
    let [room, list, count] = [3, 2, 1].map(|back| call.word(parameters.len() - back));
    let Kind::Out(Type::Handle(kind)) = parameters[parameters.len() - 2].kind else { return None };
    (list != 0).then_some(())?;
    // Past the count the array holds whatever it held before.
    let count = call.world.read(count, 4).or((room == 1).then_some(1)).or_else(|| call.answer_length()?.ok());
    let Some(count) = count else {
        call.model.forget_releases();
        return None;
    };
    for handle in call.world.words(list, count.min(room)).filter(|handle| *handle != 0) {
        match (kind, call.named(Name::InDevice)) {
            (Handle::Platform, _) => drop(call.model.add(Object::new(handle, kind, None, Detail::None), false)),
            (Handle::Device, None) => drop(device(call, handle)),
            (Handle::Device, parent) => drop(add_device(call, handle, parent, place)),
            _ => object(call, kind, handle, place),
        }
    }
    Some(())
}

fn known_device(call: &Call, handle: usize) -> Option<Arc<Object>> {
    call.model.live(handle).filter(|known| known.kind == Handle::Device)
}

/// For a handle that the driver has given out as a device.
fn device(call: &Call, handle: usize) -> Arc<Object> {
    known_device(call, handle).unwrap_or_else(|| add_device(call, handle, None, None))
}

fn add_device(call: &Call, handle: usize, parent: Option<usize>, place: Option<usize>) -> Arc<Object> {
    let claim = call.world.text("clGetDeviceInfo", &[handle, cl!(CL_DEVICE_VERSION)]).unwrap_or_default();
    let detail = Detail::Device(Device { version: Version::claimed_in(&claim), answers: Box::default() });
    let owner = parent.and_then(|parent| call.model.live(parent));
    let device =
        call.model.add(Object { place, ..Object::new(handle, Handle::Device, owner, detail) }, parent.is_some());
    lock(&call.model.latest_device).get_or_insert_with(|| device.clone());
    device
}

/// Without repeats. `None` unless all are known.
fn known_devices(call: &Call, handles: impl Iterator<Item = usize>) -> Option<Vec<Arc<Object>>> {
    handles.unique().map(|handle| known_device(call, handle)).collect()
}

fn context(call: &Call, handle: usize) -> Context {
    let answer = call.world.bytes("clGetContextInfo", &[handle, cl!(CL_CONTEXT_DEVICES)]).unwrap_or_default();
    let listed = world::elements(&answer).filter(|handle| *handle != 0).collect_vec();
    let devices = match call.list(Name::Devices) {
        Some(given) => known_devices(call, given).unwrap_or_default(),
        None => listed.iter().map(|handle| device(call, *handle)).collect(),
    };
    if let Some(first) = devices.first() {
        *lock(&call.model.latest_device) = Some(first.clone());
    }
    Context { devices, listed, live_queues: 0.into(), has_event_callback: false.into() }
}

fn queue(call: &Call) -> Queue {
    let given = call.word(2);
    let in_list = || {
        let at = call
            .world
            .words(given, usize::MAX)
            .step_by(2)
            .position(|name| [0, cl!(CL_QUEUE_PROPERTIES)].contains(&name))?;
        if call.world.word(given, 2 * at)? == 0 { Some(0) } else { call.world.word(given, 2 * at + 1) }
    };
    let is_list = given != 0 && call.function.parameters[2].kind == Kind::Properties;
    let first_properties = if is_list { in_list() } else { Some(given) };
    Queue {
        device: known_device(call, call.word(1)),
        first_properties,
        serial: call.model.serial(),
        ..Queue::default()
    }
}

/// Makes the parent the owner, if there is one.
fn memory_object(call: &Call, owner: &mut Option<Arc<Object>>, place: Option<usize>) -> Option<Box<Memory>> {
    let (flags, host_pointer) = (call.named(Name::Flags)?, call.named(Name::HostPtr).unwrap_or(0));
    let mut made = Box::<Memory>::default();
    (made.memory_type, made.flags, made.host_pointer) = (cl!(CL_MEM_OBJECT_BUFFER), Some(flags), host_pointer);
    if call.named(Name::ImageFormat).is_some() {
        let field = |name| call.field(Name::ImageFormat, name);
        made.format = [field("image_channel_order")?, field("image_channel_data_type")?];
        made.pixel_bytes = element_size(made.format[0], made.format[1]);
    }
    if call.named(Name::ImageDesc).is_some() {
        let field = |name| call.field(Name::ImageDesc, name);
        (made.memory_type, made.parent) = (field("image_type")?, field("buffer")?);
        made.extent =
            [field("image_width")?, field("image_height")?, field("image_depth")?, field("image_array_size")?];
        // With mipmaps, an origin also holds a level.
        (field("num_mip_levels")? <= 1).then_some(())?;
    } else if let Some(width) = call.named(Name::ImageWidth) {
        let depth = call.named(Name::ImageDepth);
        made.memory_type = if depth.is_some() { cl!(CL_MEM_OBJECT_IMAGE3D) } else { cl!(CL_MEM_OBJECT_IMAGE2D) };
        made.extent = [width, call.named(Name::ImageHeight)?, depth.unwrap_or(0), 0];
    } else if let Some(parent) = call.named(Name::Buffer) {
        let field = |name| call.field(Name::BufferCreateInfo, name);
        (made.parent, made.origin, made.size) = (parent, field("origin")?, field("size"));
    } else if call.named(Name::PipePacketSize).is_some() {
        made.memory_type = cl!(CL_MEM_OBJECT_PIPE);
    } else {
        // Imported memory may bring its own size.
        made.size = Some(call.named(Name::Size).filter(|size| *size != 0)?);
    }
    let pitch = |name: Name| call.field(Name::ImageDesc, name.into()).or_else(|| call.named(name)).unwrap_or(0);
    made.pitches = [Name::ImageRowPitch, Name::ImageSlicePitch].map(pitch);
    made.bytes = bytes(call, &made);
    if made.parent != 0 {
        let parent = call.model.live(made.parent);
        let memory = parent.as_ref().and_then(|parent| parent.memory());
        let inherited: usize = [ACCESS, HOST_ACCESS, HOST_MEMORY].into_iter().filter(|group| flags & group == 0).sum();
        made.flags = memory.and_then(|parent| Some(flags | parent.flags? & inherited));
        if made.size.is_none() && memory.is_none_or(|parent| parent.size.is_none()) {
            // A view of an image, such as a plane, may take its size from it.
            made.format = [0, 0];
        }
        memory.inspect(|parent| _ = parent.sub_buffers_made.fetch_add(made.size.is_some().into(), Relaxed));
        memory.inspect(|parent| _ = parent.has_had_image.fetch_or(made.size.is_none(), Relaxed));
        made.store = memory.map(|parent| parent.store.clone()).unwrap_or_default();
        if made.bytes.is_none() {
            made.store.note_all_written();
        }
        *owner = parent.or(owner.take());
    } else {
        *Arc::get_mut(&mut made.store)? = store(call, &made, flags, place);
    }
    // Intel's extension lifts the restrictions that a parent's flags impose.
    made.flags = made.flags.filter(|flags| flags & cl!(CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL) == 0);
    Some(made)
}

fn bytes(call: &Call, made: &Memory) -> Option<(Storage, Rows)> {
    let parent = if made.parent == 0 { None } else { Some(call.model.live(made.parent)?) };
    let (storage, start) = match &parent {
        None => (Storage::Object(call.model.serial()), 0),
        Some(parent) => match parent.memory()? {
            Memory { size: Some(_), bytes, .. } => bytes.map(|(storage, rows)| (storage, rows.start))?,
            image => return image.bytes.filter(|_| image.pixel_bytes == made.pixel_bytes),
        },
    };
    if let Some(size) = made.size {
        return Some((storage, Rows::new(start, [made.origin, 0, 0], [size, 1, 1], [0, 0])?));
    }
    let [width, height, depth, layers] = made.extent;
    let pixels = match made.memory_type {
        kind if kind == cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY) => [width, layers, 1],
        kind if kind == cl!(CL_MEM_OBJECT_IMAGE2D) => [width, height, 1],
        kind if kind == cl!(CL_MEM_OBJECT_IMAGE2D_ARRAY) => [width, height, layers],
        kind if kind == cl!(CL_MEM_OBJECT_IMAGE3D) => [width, height, depth],
        _ => [width, 1, 1],
    };
    // Without a parent, the pitches are only those of the host's data.
    let pitches = if parent.is_some() { made.pitches } else { [0, 0] };
    Some((storage, Rows::new(start, [0; 3], made.in_bytes(pixels, 1)?, pitches)?))
}

fn store(call: &Call, made: &Memory, flags: usize, place: Option<usize>) -> Store {
    let size = made.bytes.map_or(0, |(_, rows)| rows.bytes());
    // An image's pitches may spread it over more.
    let host_end = made.size.map_or(usize::MAX, |size| made.host_pointer.saturating_add(size));
    let mut store = Store {
        sort: if made.size.is_some() { Sort::Buffer } else { Sort::Image },
        size,
        place,
        host_range: (flags & cl!(CL_MEM_USE_HOST_PTR) != 0).then_some(made.host_pointer..host_end),
        is_pinned: flags & cl!(CL_MEM_ALLOC_HOST_PTR) != 0 || call.function.extension().is_some(),
        ..Store::default()
    };
    let around = store.host_range.as_ref().and_then(|range| call.model.allocation_at(range.start));
    store.has_atomics = around.is_some_and(|(_, allocation)| allocation.has_atomics);
    // Properties and a vendor's flags may bring contents, or another way to write.
    let has_properties =
        call.named(Name::Properties).and_then(|list| call.world.word(list, 0)).is_some_and(|it| it != 0);
    if size > 0 && made.host_pointer == 0 && !has_properties && flags & !(ACCESS | HOST_ACCESS | HOST_MEMORY) == 0 {
        store.start_unwritten();
    }
    store
}

pub fn allocation(call: &Call, address: usize, place: Option<usize>) -> Option<()> {
    let sort = match call.named(Name::Flags) {
        Some(flags) if flags & cl!(CL_MEM_SVM_ATOMICS) != 0 => Sort::AtomicSvm,
        Some(flags) if flags & cl!(CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0 => Sort::FineSvm,
        Some(_) => Sort::CoarseSvm,
        None if call.named(Name::Device).is_none() => Sort::HostUsm,
        None => Sort::OtherUsm,
    };
    let store =
        Store { sort, size: call.named(Name::Size)?, place, has_atomics: sort == Sort::AtomicSvm, ..Store::default() };
    call.model.free(address);
    call.model.traces.count(place, 1);
    lock(&call.model.svm).insert(address, store.into());
    Some(())
}

fn program(call: &Call, context: Option<&Object>) -> Option<Program> {
    let ways = [
        (Effect::LoadsSource, MadeFrom::Source),
        (Effect::LoadsIl, MadeFrom::Il),
        (Effect::LoadsBinary, MadeFrom::Binary),
        (Effect::LoadsBuiltIn, MadeFrom::BuiltIn),
        (Effect::Links, MadeFrom::Link),
    ];
    let (_, made_from) = ways.into_iter().find(|(effect, _)| call.function.does(*effect))?;
    let devices = known_devices(call, call.list(Name::DeviceList).into_iter().flatten())?;
    let all = if devices.is_empty() { context?.devices()? } else { &devices };
    let options = call.named(Name::Options).and_then(|options| call.world.c_string(options)).unwrap_or_default();
    let is_built =
        made_from == MadeFrom::BuiltIn || made_from == MadeFrom::Link && !options.contains("-create-library");
    let built = all.iter().map(|device| device.handle).filter(|_| is_built).collect();
    let build = Mutex::new(Build { devices: built, latest_options: Some(options), ..Build::default() });
    Some(Program { made_from, devices, live_kernels: 0.into(), build, source_has: Mutex::default() })
}

/// A clone's owner is its original's program.
fn kernel(call: &Call, handle: usize, owner: &mut Option<Arc<Object>>) -> Option<Kernel> {
    let kernel = if call.named(Name::SourceKernel).is_some() {
        let original = owner.take()?;
        *owner = original.owner.clone();
        let Kernel { description, settings, indirect, .. } = original.kernel()?;
        Kernel {
            description: description.clone(),
            settings: settings.clone(),
            indirect: lock(indirect).clone().into(),
            cloned: Some(settings.iter().map(|setting| (setting != Setting::Unset).into()).collect()),
            ..Kernel::default()
        }
    } else {
        declarations::new_kernel(call.world, handle, owner.as_deref())
    };
    if let Some(program) = owner.as_deref().and_then(Object::program) {
        program.live_kernels.fetch_add(1, Relaxed);
    }
    Some(kernel)
}
