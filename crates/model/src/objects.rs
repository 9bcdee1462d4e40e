//! What the model knows of each kind of object.

use std::{
    collections::BTreeMap,
    iter,
    ops::Deref,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, AtomicI64, AtomicUsize},
    },
};

use cl_errata_spec::{Handle, Version};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    answers::Answers,
    commands::Front,
    condition::{Declared, MadeFrom},
    declarations::Declarations,
    order::CommandId,
    rows::Rows,
    settings::Settings,
    store::{Mapping, Store},
    touches::{Storage, Use},
};

#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Object {
    pub handle: usize,
    pub kind: Handle,
    /// What it keeps alive: a kernel's program, a sub-buffer's parent, a command's queue, or else the context.
    pub owner: Option<Arc<Object>>,
    pub detail: Detail,
    /// The program has dropped its last reference, and so may not use it, though another object keeps it alive.
    pub is_released: AtomicBool,
    /// Where it was made.
    pub place: Option<usize>,
    pub has_destructor: AtomicBool,
}

pub enum Detail {
    None,
    Device(Device),
    Context(Context),
    Queue(Queue),
    Memory(Box<Memory>),
    Program(Box<Program>),
    Kernel(Box<Kernel>),
    Event(Event),
    Recording(Recording),
}

pub struct Device {
    pub version: Option<Version>,
    pub answers: Box<Answers<64>>,
}

pub struct Context {
    pub devices: Vec<Arc<Object>>,
    /// What the driver lists. PoCL puts a root device in place of its sub-devices, and accepts both.
    pub listed: Vec<usize>,
    pub live_queues: AtomicI64,
    /// One was ever registered on any of its events.
    pub has_event_callback: AtomicBool,
}

#[derive(Default)]
pub struct Queue {
    pub device: Option<Arc<Object>>,
    pub first_properties: Option<usize>,
    pub has_changed_properties: AtomicBool,
    /// One was enqueued since the queue was last finished.
    pub has_barrier: AtomicBool,
    /// The same for any command.
    pub is_unfinished: AtomicBool,
    pub serial: u64,
    pub front: Mutex<Front>,
}

#[derive(Default)]
pub struct Memory {
    pub memory_type: usize,
    /// With those that it inherits.
    pub flags: Option<usize>,
    /// Of a buffer.
    pub size: Option<usize>,
    /// In its parent.
    pub origin: usize,
    pub parent: usize,
    pub host_pointer: usize,
    /// Width, height, depth and array size, as given.
    pub extent: [usize; 4],
    /// Of rows and of slices, as given.
    pub pitches: [usize; 2],
    pub format: [usize; 2],
    pub sub_buffers_made: AtomicUsize,
    /// Those that the program has released for good.
    pub sub_buffers_lost: AtomicUsize,
    pub has_had_image: AtomicBool,
    pub pixel_bytes: Option<usize>,
    /// Where all of it lies.
    pub bytes: Option<(Storage, Rows)>,
    pub store: Arc<Store>,
}

/// What a command buffer's commands use.
pub type Recording = Mutex<Vec<Use>>;

pub struct Program {
    pub made_from: MadeFrom,
    /// Empty if they are the context's.
    pub devices: Vec<Arc<Object>>,
    pub live_kernels: AtomicUsize,
    pub build: Mutex<Build>,
    /// Whether its source has each pattern that was looked for.
    pub source_has: Mutex<BTreeMap<String, bool>>,
}

#[derive(Clone, Default)]
pub struct Build {
    /// Of the calls of `clBuildProgram`.
    pub count: usize,
    /// The devices that may have an executable.
    pub devices: Vec<usize>,
    /// Of the one `clBuildProgram` that made all its executables.
    pub options: Option<String>,
    /// Of its latest build, compilation or link.
    pub latest_options: Option<String>,
    /// What a private copy told of each kernel.
    pub declarations: Declarations,
    /// Those that have been made, by name.
    pub kernels: FxHashMap<String, Arc<Description>>,
}

#[derive(Default)]
pub struct Kernel {
    pub description: Arc<Description>,
    pub settings: Settings,
    /// `None` until it may reach memory that is none of its arguments; then the allocations that it was told of.
    pub indirect: Mutex<Option<Vec<Pointee>>>,
    /// Of a clone: whether each argument is still the one that it took over.
    pub cloned: Option<Vec<AtomicBool>>,
    pub answers: Answers<8>,
}

/// What all kernels of one name have in common, in one build of their program.
#[derive(Default)]
pub struct Description {
    pub name: String,
    pub arg_count: Option<usize>,
    /// Of its own variables, with no argument set.
    pub local_bytes: usize,
    /// Empty if they cannot be learnt.
    pub declarations: Arc<[Declaration]>,
}

impl Description {
    pub fn argument(&self, index: usize) -> String {
        let declared = self.declarations.get(index).map(|it| it.name.clone());
        declared.filter(|name| !name.is_empty()).unwrap_or_else(|| index.to_string())
    }
}

impl Deref for Kernel {
    type Target = Description;

    #[inline]
    fn deref(&self) -> &Description {
        &self.description
    }
}

/// An address, and the allocation that held it then.
pub type Pointee = (usize, Weak<Store>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub type_name: String,
    /// `None` for a struct or a typedef, which may hide a sampler.
    pub kind: Option<Declared>,
    pub size: Option<usize>,
    pub access: usize,
    /// It is `const`, `__constant` or `read_only`.
    pub is_read_only: bool,
    pub image_type: Option<usize>,
}

pub enum Event {
    User { is_set: Arc<AtomicBool> },
    Command(CommandId),
}

macro_rules! details {
    ($($method:ident: $variant:ident,)*) => {
        impl Object {
            $(#[inline] pub fn $method(&self) -> Option<&$variant> {
                if let Detail::$variant(detail) = &self.detail { Some(detail) } else { None }
            })*
        }
    };
}
details! {
    context: Context, device: Device, queue: Queue, memory: Memory, program: Program, kernel: Kernel, event: Event,
    recording: Recording,
}

impl Object {
    pub fn new(handle: usize, kind: Handle, owner: Option<Arc<Self>>, detail: Detail) -> Self {
        Self { handle, kind, owner, detail, is_released: false.into(), place: None, has_destructor: false.into() }
    }

    /// Of an event.
    #[inline]
    pub fn command(&self) -> Option<CommandId> {
        if let Event::Command(command) = self.event()? { Some(*command) } else { None }
    }

    /// Itself or its nearest owner of that kind.
    #[inline]
    pub fn within(&self, kind: Handle) -> Option<&Self> {
        iter::successors(Some(self), |object| object.owner.as_deref()).find(|object| object.kind == kind)
    }

    /// With those of all that share its storage.
    pub fn mappings(&self) -> Option<MutexGuard<'_, Vec<Mapping>>> {
        Some(lock(&self.memory()?.store.mappings))
    }

    /// Those that it can be used on. `None` for a device.
    #[inline]
    pub fn devices(&self) -> Option<&[Arc<Self>]> {
        iter::successors(Some(self), |object| object.owner.as_deref()).find_map(|object| match &object.detail {
            Detail::Context(context) => Some(Some(&context.devices[..]).filter(|devices| !devices.is_empty())),
            Detail::Queue(queue) => Some(queue.device.as_ref().map(std::slice::from_ref)),
            Detail::Program(program) if !program.devices.is_empty() => Some(Some(&program.devices[..])),
            _ => None,
        })?
    }

    pub fn first_device(&self) -> Option<&Self> {
        if self.kind == Handle::Device { Some(self) } else { self.devices()?.first().map(Arc::as_ref) }
    }

    pub fn version(&self) -> Option<Version> {
        self.first_device()?.device()?.version
    }

    /// Before OpenCL 1.2, a driver has no query for a program's kernels or a kernel's arguments.
    pub fn can_describe_kernels(&self) -> bool {
        self.version() >= Some(Version::new(1, 2, 0))
    }
}
