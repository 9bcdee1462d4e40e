//! The commands that are not known to have ended, and what is ordered before what.
//!
//! Each command names those that it directly waits for. Whatever is before an ended command has ended too, so taking
//! ended commands out breaks no path between the others.
//!
//! A program may also learn of an end unseen, as in a callback. Such a command is excused: it has not ended for the
//! model, but is part of no mistake. Whatever is before it is excused too.

use std::{
    cell::Cell,
    collections::{VecDeque, hash_map::Entry},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    mistakes::Origin,
    rows::Rows,
    touches::{Storage, Touch, Use},
};

/// A program may never wait in a way that the model can see. Beyond this, the oldest command counts as ended.
const MOST_COMMANDS: usize = 1 << 14;
/// Of one storage. Each command that uses it looks through them.
const MOST_ACCESSES: usize = 1 << 10;

const MOST_SPARES: usize = 32;

/// A later command has a greater one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(u64);

pub type CommandIds = SmallVec<[CommandId; 2]>;
pub type Kept = SmallVec<[usize; 8]>;

/// A user event.
#[derive(Clone)]
pub struct Gate {
    pub handle: usize,
    pub is_set: Arc<AtomicBool>,
}

/// What a command, or a call that blocks, waits for.
#[derive(Default)]
pub struct Waits {
    pub commands: CommandIds,
    /// The user events that it waits for, through other commands too, and that were not set when it came.
    pub gates: Vec<Gate>,
    /// The serial number of its queue, if that is in order.
    pub in_order_queue: Option<u64>,
    /// It also waits for something that the model cannot follow, such as a semaphore.
    pub follows_unseen: bool,
}

impl Waits {
    pub fn open_gates(&self) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(|gate| !gate.is_set.load(Relaxed))
    }
}

pub struct Command {
    pub waits: Waits,
    /// `None` if the caller gave no place.
    pub origin: Option<Origin>,
    pub queue: Option<u64>,
    pub blocks: bool,
    pub launches: bool,
    /// The handles of the objects that must live until it ends.
    pub kept: Kept,
    /// Its number among the launches in flight.
    pub launch: Option<u64>,
    pub marks: Marks,
}

/// What the order notes on a command.
#[derive(Default)]
pub struct Marks {
    storages: SmallVec<[Storage; 2]>,
    is_excused: Cell<bool>,
    is_refused: bool,
    /// The latest commands that were found to follow it, and not to. A search along a chain stops at them.
    follower: Cell<CommandId>,
    stranger: Cell<CommandId>,
    /// The latest search that came by.
    search: Cell<u64>,
}

impl Command {
    pub fn is_held(&self) -> bool {
        self.waits.open_gates().next().is_some()
    }
}

pub struct Access {
    pub command: CommandId,
    pub used: Use,
}

#[derive(Default)]
pub struct Order {
    commands: FxHashMap<CommandId, Box<Command>>,
    /// The oldest first. One is left out once a later command's access stands for it.
    accesses: FxHashMap<Storage, VecDeque<Access>>,
    /// Empty lists, whose room serves again.
    spares: Vec<VecDeque<Access>>,
    latest: CommandId,
    /// No command is older.
    oldest: CommandId,
    excused_up_to: CommandId,
    searches: Cell<u64>,
}

impl Order {
    pub fn get(&self, id: CommandId) -> Option<&Command> {
        self.commands.get(&id).map(Box::as_ref)
    }

    pub fn next_id(&self) -> CommandId {
        CommandId(self.latest.0 + 1)
    }

    /// Not ended, excused or refused.
    pub fn is_open(&self, id: CommandId) -> bool {
        id > self.excused_up_to && self.get(id).is_some_and(|it| !it.marks.is_excused.get() && !it.marks.is_refused)
    }

    pub fn excuse(&self, ids: impl IntoIterator<Item = CommandId>) {
        let mut stack = Vec::from_iter(ids);
        while let Some(id) = stack.pop() {
            if let Some(command) = self.get(id).filter(|command| !command.marks.is_excused.replace(true)) {
                stack.extend(&command.waits.commands);
            }
        }
    }

    pub fn excuse_all(&mut self) {
        self.excused_up_to = self.latest;
    }

    /// For addresses that may be given out again.
    pub fn excuse_users_of(&self, range: Range<usize>) {
        let rows = Rows::span(range.start, range.len());
        let users = self.accesses(Storage::Addresses).filter(|access| access.used.touch.rows.overlaps(&rows));
        self.excuse(users.map(|access| access.command));
    }

    pub fn keepers(&self, handle: usize) -> impl Iterator<Item = CommandId> {
        self.commands.iter().filter(move |(_, command)| command.kept.contains(&handle)).map(|(id, _)| *id)
    }

    pub fn accesses(&self, storage: Storage) -> impl Iterator<Item = &Access> {
        self.accesses.get(&storage).into_iter().flatten()
    }

    pub fn keep(&mut self, id: CommandId, handle: usize) {
        if let Some(command) = self.commands.get_mut(&id) {
            command.kept.push(handle);
        }
    }

    /// Drops the commands that have ended, and takes over the others' open gates.
    pub fn complete(&self, waits: &mut Waits) {
        let Waits { commands, gates, follows_unseen, .. } = waits;
        commands.retain(|id| {
            let Some(earlier) = self.get(*id) else { return false };
            gates.extend(earlier.waits.open_gates().cloned());
            *follows_unseen |= earlier.waits.follows_unseen;
            true
        });
        if gates.len() > 1 {
            gates.sort_unstable_by_key(|gate| gate.handle);
            gates.dedup_by_key(|gate| gate.handle);
        }
    }

    pub fn is_before(&self, id: CommandId, waits: &Waits) -> bool {
        let Some(earlier) = self.get(id) else { return true };
        let shares_queue =
            |waits: &Waits| waits.in_order_queue.is_some() && waits.in_order_queue == earlier.waits.in_order_queue;
        if shares_queue(waits) || waits.commands.contains(&id) {
            return true;
        }
        let (search, stranger) = (self.searches.get() + 1, earlier.marks.stranger.get());
        self.searches.set(search);
        let mut stack = Vec::new();
        for root in waits.commands.iter().filter(|root| **root > id) {
            stack.push(*root);
            while let Some(next) = stack.pop() {
                let Some(command) = self.get(next).filter(|it| it.marks.search.replace(search) != search) else {
                    continue;
                };
                if next == id || next == earlier.marks.follower.get() || shares_queue(&command.waits) {
                    earlier.marks.follower.set(*root);
                    return true;
                }
                if next != stranger {
                    stack.extend(command.waits.commands.iter().filter(|before| **before >= id));
                }
            }
            earlier.marks.stranger.set(*root);
        }
        false
    }

    /// The accesses that conflict with this one, and that are not among what is waited for.
    pub fn unordered<'o>(&'o self, touch: &'o Touch, waits: &'o Waits) -> impl Iterator<Item = &'o Access> {
        let conflicts = self.accesses(touch.storage).filter(|access| access.used.touch.conflicts_with(touch));
        let unordered = conflicts.filter(|access| !self.is_before(access.command, waits));
        unordered.filter(|access| self.get(access.command).is_some_and(|command| !command.marks.is_refused))
    }

    pub fn add(&mut self, mut command: Box<Command>, uses: impl Iterator<Item = Use>) {
        self.latest = self.next_id();
        for used in uses {
            let storage = used.touch.storage;
            let mut accesses = self.accesses.remove(&storage).or_else(|| self.spares.pop()).unwrap_or_default();
            accesses.retain(|Access { command: id, used: earlier }| {
                *id == self.latest || !(used.stands_for(earlier) && self.is_before(*id, &command.waits))
            });
            if accesses.len() == MOST_ACCESSES {
                self.excuse(accesses.pop_front().map(|forgotten| forgotten.command));
            }
            accesses.push_back(Access { command: self.latest, used });
            self.accesses.insert(storage, accesses);
            command.marks.storages.push(storage);
        }
        self.commands.insert(self.latest, command);
        while self.commands.len() > MOST_COMMANDS {
            if let Some(command) = self.commands.remove(&self.oldest) {
                self.drop_accesses(self.oldest, &command.marks.storages);
            }
            self.oldest.0 += 1;
        }
    }

    /// For a command that the driver refused. It still passes on the order of its queue, and its accesses lead to the
    /// commands that they stand for.
    pub fn cancel(&mut self, id: CommandId) {
        if let Some(command) = self.commands.get_mut(&id) {
            command.kept.clear();
            command.marks.is_refused = true;
        }
    }

    /// The driver has taken what the command reads from host memory.
    pub fn free_host_memory(&mut self, id: CommandId) {
        self.drop_accesses(id, &[Storage::Addresses]);
    }

    /// Takes out these commands and all before them.
    pub fn end(&mut self, mut stack: CommandIds, mut on_end: impl FnMut(&Command)) {
        while let Some(id) = stack.pop() {
            if let Some(command) = self.commands.remove(&id) {
                command.waits.commands.iter().for_each(|earlier| stack.push(*earlier));
                self.drop_accesses(id, &command.marks.storages);
                on_end(&command);
            }
        }
    }

    fn drop_accesses(&mut self, id: CommandId, storages: &[Storage]) {
        for storage in storages {
            let Entry::Occupied(mut entry) = self.accesses.entry(*storage) else { continue };
            let accesses = entry.get_mut();
            while accesses.back().is_some_and(|access| access.command == id) {
                accesses.pop_back();
            }
            if accesses.back().is_some_and(|access| access.command > id) {
                let [from, to] = [id.0, id.0 + 1].map(|id| accesses.partition_point(|access| access.command.0 < id));
                accesses.drain(from..to);
            }
            if accesses.is_empty() {
                let spare = entry.remove();
                self.spares.extend((self.spares.len() < MOST_SPARES).then_some(spare));
            }
        }
    }
}
