//! The model's state: the objects that the program holds, by their handles, and the latest that it has released.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use cl_errata_spec::Handle;
use rustc_hash::FxHashMap;

use crate::{
    asked::Asked,
    host_memory::HostMemory,
    launches::Launches,
    memory_checks::Deferred,
    objects::{Object, lock},
    order::Order,
    store::Store,
};

const RELEASED_REMEMBERED: usize = 4096;
const PLACES: usize = 1 << 14;

/// What is worth knowing after a crash. It holds no pointer and starts as zeros, so it may lie in a shared file.
#[repr(C)]
pub struct Traces {
    /// Objects and allocations, by the place that made them.
    held_from: [AtomicI32; PLACES],
    pub launches: Launches,
}

impl Default for Traces {
    fn default() -> Self {
        Self { held_from: [const { AtomicI32::new(0) }; _], launches: Launches::default() }
    }
}

impl Traces {
    /// How many objects or allocations each place made that were not released.
    pub fn leaks(&self) -> impl Iterator<Item = (usize, u64)> {
        let counts = self.held_from.iter().map(|count| u64::try_from(count.load(Relaxed)).unwrap_or(0));
        counts.enumerate().filter(|(_, count)| *count > 0)
    }

    pub(crate) fn count(&self, place: Option<usize>, change: i32) {
        place.and_then(|place| self.held_from.get(place)).inspect(|count| _ = count.fetch_add(change, Relaxed));
    }
}

#[derive(Clone)]
pub enum Found {
    Live(Arc<Object>),
    Released(Handle),
    Invalid,
    /// Perhaps made by an extension's function.
    Unknown,
}

enum Entry {
    /// Platforms and root devices have no references.
    Held { object: Arc<Object>, references: Option<usize>, is_in_doubt: bool },
    /// It lives on while another object keeps it. The number tells it from later ones at the same address.
    Released(Weak<Object>, Handle, u64),
}

#[derive(Default)]
pub(crate) struct Table {
    entries: FxHashMap<usize, Entry>,
    released: VecDeque<(usize, u64)>,
    releases: u64,
}

impl Table {
    #[inline]
    pub(crate) fn live(&self, handle: usize) -> Option<Arc<Object>> {
        match self.entries.get(&handle)? {
            Entry::Held { object, .. } => Some(object.clone()),
            Entry::Released(object, ..) => object.upgrade(),
        }
    }

    fn forget_oldest_releases(&mut self, keep: usize) {
        while self.released.len() > keep
            && let Some((handle, number)) = self.released.pop_front()
        {
            if matches!(self.entries.get(&handle), Some(Entry::Released(_, _, held)) if *held == number) {
                self.entries.remove(&handle);
            }
        }
    }
}

/// One process's objects. Its threads share it.
pub struct Model<'t> {
    pub(crate) table: Mutex<Table>,
    is_blind: AtomicBool,
    pub(crate) traces: &'t Traces,
    pub(crate) asked: Asked,
    /// Taken before any other lock.
    pub(crate) order: Mutex<Order>,
    pub(crate) host_memory: Mutex<HostMemory>,
    pub(crate) deferred: Mutex<Vec<Deferred>>,
    serials: AtomicU64,
    /// Storage with a lower serial number may have been written unseen.
    pub(crate) first_followed: AtomicU64,
    /// By address.
    pub(crate) svm: Mutex<BTreeMap<usize, Arc<Store>>>,
    pub(crate) has_unseen_svm: AtomicBool,
    pub(crate) open_user_events: AtomicUsize,
    pub(crate) has_failed_user_event: AtomicBool,
    /// For a call that names no valid object.
    pub(crate) latest_device: Mutex<Option<Arc<Object>>>,
}

impl<'t> Model<'t> {
    /// One model after another may use the same traces, which then count for them all.
    pub fn new(traces: &'t Traces) -> Self {
        let (table, is_blind, svm, has_unseen_svm, open_user_events, has_failed_user_event, latest_device) =
            Default::default();
        Self {
            table,
            is_blind,
            traces,
            asked: Asked::default(),
            order: Mutex::default(),
            host_memory: Mutex::default(),
            deferred: Mutex::default(),
            serials: 0.into(),
            first_followed: 0.into(),
            svm,
            has_unseen_svm,
            open_user_events,
            has_failed_user_event,
            latest_device,
        }
    }

    /// From now on the program can make calls that the model does not even hear of.
    pub fn lose_sight(&self) {
        self.is_blind.store(true, Relaxed);
    }

    /// A function with no known effects was called. It may have made objects, written or waited for anything, and
    /// changed its first argument.
    pub fn note_unknown_call(&self, first_argument: usize) {
        self.has_unseen_svm.store(true, Relaxed);
        self.forget_releases();
        self.first_followed.fetch_max(self.serial(), Relaxed);
        lock(&self.order).excuse_all();
        if let Some(object) = self.live(first_argument) {
            self.doubt(object.handle);
            object.kernel().inspect(|kernel| kernel.settings.forget());
        }
    }

    /// While one is open, a command may be waiting for what the program does next.
    pub fn has_open_user_event(&self) -> bool {
        self.open_user_events.load(Relaxed) != 0
    }

    pub fn has_failed_user_event(&self) -> bool {
        self.has_failed_user_event.load(Relaxed)
    }

    pub(crate) fn free(&self, address: usize) {
        let freed = lock(&self.svm).remove(&address);
        self.traces.count(freed.and_then(|store| store.place), -1);
    }

    /// A number that, unlike a handle, is never given again.
    pub(crate) fn serial(&self) -> u64 {
        self.serials.fetch_add(1, Relaxed)
    }

    #[inline]
    pub(crate) fn is_blind(&self) -> bool {
        self.is_blind.load(Relaxed)
    }

    pub(crate) fn find(&self, handle: usize) -> Found {
        match lock(&self.table).entries.get(&handle) {
            Some(Entry::Held { object, .. }) => Found::Live(object.clone()),
            Some(Entry::Released(object, kind, _)) => match object.upgrade() {
                Some(object) => Found::Live(object),
                None if self.is_blind() => Found::Unknown,
                None => Found::Released(*kind),
            },
            None if handle == 0 => Found::Invalid,
            None => Found::Unknown,
        }
    }

    pub(crate) fn live(&self, handle: usize) -> Option<Arc<Object>> {
        lock(&self.table).live(handle)
    }

    /// How many the program holds.
    pub fn references(&self, handle: usize) -> Option<usize> {
        if let Entry::Held { references, .. } = lock(&self.table).entries.get(&handle)? { *references } else { None }
    }

    pub(crate) fn add(&self, object: Object, is_counted: bool) -> Arc<Object> {
        let object = Arc::new(object);
        self.count(&object, is_counted.into());
        let entry = Entry::Held { object: object.clone(), references: is_counted.then_some(1), is_in_doubt: false };
        let earlier = lock(&self.table).entries.insert(object.handle, entry);
        // Asking for the default on-device queue again gives the same one.
        if let Some(Entry::Held { object: earlier, references: Some(_), .. }) = earlier {
            self.count(&earlier, -1);
            self.doubt(object.handle);
        }
        object
    }

    pub(crate) fn retain(&self, handle: usize) {
        let mut table = lock(&self.table);
        let Some(entry) = table.entries.get_mut(&handle) else { return };
        match entry {
            Entry::Held { references, .. } => *references = references.map(|count| count + 1),
            Entry::Released(object, ..) => {
                if let Some(object) = object.upgrade() {
                    self.count(&object, 1);
                    object.is_released.store(false, Relaxed);
                    *entry = Entry::Held { object, references: Some(1), is_in_doubt: false };
                }
            }
        }
    }

    /// Gives the object if that was the program's last reference.
    pub(crate) fn release(&self, handle: usize, kind: Handle) -> Option<Arc<Object>> {
        let table = &mut *lock(&self.table);
        let Entry::Held { object, references: Some(references), is_in_doubt } = table.entries.get_mut(&handle)? else {
            return None;
        };
        *references -= usize::from(object.kind == kind);
        let object = (*references == 0).then(|| object.clone())?;
        self.count(&object, -1);
        if *is_in_doubt {
            table.entries.remove(&handle);
        } else {
            // Queries hand out whole lists of devices, of which the model sees only the first.
            object.is_released.store(kind != Handle::Device, Relaxed);
            table.releases += 1;
            table.entries.insert(handle, Entry::Released(Arc::downgrade(&object), kind, table.releases));
            table.released.push_back((handle, table.releases));
            table.forget_oldest_releases(RELEASED_REMEMBERED);
        }
        Some(object)
    }

    /// The program may rightly use it after the last release that we see, as in a callback.
    pub(crate) fn doubt(&self, handle: usize) {
        let mut table = lock(&self.table);
        match table.entries.get_mut(&handle) {
            Some(Entry::Held { is_in_doubt, .. }) => *is_in_doubt = true,
            _ => drop(table.entries.remove(&handle)),
        }
    }

    /// Objects may have been made unseen, at the addresses of released ones.
    pub(crate) fn forget_releases(&self) {
        lock(&self.table).forget_oldest_releases(0);
    }

    fn count(&self, object: &Object, change: i32) {
        self.traces.count(object.place, change);
        if let Some(context) = object.queue().and(object.owner.as_deref()).and_then(Object::context) {
            context.live_queues.fetch_add(change.into(), Relaxed);
        }
    }
}
