//! The commands that are not known to have ended, and what is ordered before what.
//!
//! Each command names those that it directly waits for. Whatever is before an ended command has ended too, so taking
//! ended commands out breaks no path between the others.

use std::{
    cell::Cell,
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use itertools::Itertools;

use crate::touches::{Storage, Touch};

/// A program may never wait in a way that the model can see. Beyond this, the oldest command counts as ended.
const MOST_COMMANDS: usize = 1 << 14;
/// Of one storage. Each command that uses it looks through them.
const MOST_ACCESSES: usize = 1 << 10;

/// A later command has a greater one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(u64);

/// A user event.
#[derive(Clone)]
pub struct Gate {
    pub handle: usize,
    pub is_set: Arc<AtomicBool>,
}

/// What a command, or a call that blocks, waits for.
#[derive(Default)]
pub struct Waits {
    pub commands: Vec<CommandId>,
    /// The user events that it waits for, through other commands too, and that were not set when it came.
    pub gates: Vec<Gate>,
    /// The serial number of its queue, if that is in order.
    pub in_order_queue: Option<u64>,
}

impl Waits {
    pub fn open_gates(&self) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(|gate| !gate.is_set.load(Relaxed))
    }
}

#[derive(Default)]
pub struct Command {
    pub waits: Waits,
    /// The handles of the objects that must live until it ends.
    pub kept: Vec<usize>,
    /// Its number among the launches in flight.
    pub launch: Option<u64>,
    storages: Vec<Storage>,
    /// The latest commands that were found to follow it, and not to. A search along a chain stops at them.
    follower: Cell<CommandId>,
    stranger: Cell<CommandId>,
    /// The latest search that came by.
    search: Cell<u64>,
}

impl Command {
    pub fn new(waits: Waits, kept: Vec<usize>, launch: Option<u64>) -> Self {
        Self { waits, kept, launch, ..Self::default() }
    }
}

pub struct Access {
    pub command: CommandId,
    pub touch: Touch,
}

#[derive(Default)]
pub struct Order {
    commands: BTreeMap<CommandId, Command>,
    /// The oldest first. One is left out once a later command's access stands for it.
    accesses: BTreeMap<Storage, VecDeque<Access>>,
    latest: CommandId,
    searches: Cell<u64>,
}

impl Order {
    pub fn get(&self, id: CommandId) -> Option<&Command> {
        self.commands.get(&id)
    }

    pub fn keeps(&self, handle: usize) -> bool {
        self.commands.values().any(|command| command.kept.contains(&handle))
    }

    pub fn keep(&mut self, id: CommandId, handle: usize) {
        if let Some(command) = self.commands.get_mut(&id) {
            command.kept.push(handle);
        }
    }

    /// Drops the commands that have ended, and takes over the others' open gates.
    pub fn complete(&self, waits: &mut Waits) {
        let Waits { commands, gates, .. } = waits;
        commands.retain(|id| self.get(*id).map(|earlier| gates.extend(earlier.waits.open_gates().cloned())).is_some());
        gates.sort_unstable_by_key(|gate| gate.handle);
        gates.dedup_by_key(|gate| gate.handle);
    }

    pub fn is_before(&self, id: CommandId, waits: &Waits) -> bool {
        let Some(earlier) = self.get(id) else { return true };
        let shares_queue =
            |waits: &Waits| waits.in_order_queue.is_some() && waits.in_order_queue == earlier.waits.in_order_queue;
        if shares_queue(waits) || waits.commands.contains(&id) {
            return true;
        }
        let (search, stranger) = (self.searches.get() + 1, earlier.stranger.get());
        self.searches.set(search);
        let mut stack = Vec::new();
        for root in waits.commands.iter().filter(|root| **root > id) {
            stack.push(*root);
            while let Some(next) = stack.pop() {
                let Some(command) = self.get(next).filter(|it| it.search.replace(search) != search) else { continue };
                if next == id || next == earlier.follower.get() || shares_queue(&command.waits) {
                    earlier.follower.set(*root);
                    return true;
                }
                if next != stranger {
                    stack.extend(command.waits.commands.iter().filter(|before| **before >= id));
                }
            }
            earlier.stranger.set(*root);
        }
        false
    }

    /// The accesses that conflict with this one, and that are not among what is waited for.
    pub fn unordered<'o>(&'o self, touch: &'o Touch, waits: &'o Waits) -> impl Iterator<Item = &'o Access> {
        let accesses = self.accesses.get(&touch.storage).into_iter().flatten();
        accesses.filter(|access| access.touch.conflicts_with(touch) && !self.is_before(access.command, waits))
    }

    pub fn add(&mut self, mut command: Command, touches: Vec<Touch>) -> CommandId {
        self.latest.0 += 1;
        for touch in touches {
            let mut accesses = self.accesses.remove(&touch.storage).unwrap_or_default();
            accesses.retain(|Access { command: id, touch: earlier }| {
                let is_as_strong = touch.writes >= earlier.writes && touch.is_certain >= earlier.is_certain;
                *id == self.latest
                    || !(is_as_strong && touch.rows.covers(&earlier.rows) && self.is_before(*id, &command.waits))
            });
            if accesses.len() == MOST_ACCESSES {
                accesses.pop_front();
            }
            command.storages.push(touch.storage);
            self.accesses.entry(touch.storage).or_insert(accesses).push_back(Access { command: self.latest, touch });
        }
        self.commands.insert(self.latest, command);
        if self.commands.len() > MOST_COMMANDS
            && let Some((oldest, command)) = self.commands.pop_first()
        {
            self.drop_accesses(oldest, &command.storages);
        }
        self.latest
    }

    /// For a command that the driver refused. It still passes on the order of its queue.
    pub fn cancel(&mut self, id: CommandId) {
        if let Some(mut command) = self.commands.remove(&id) {
            self.drop_accesses(id, &command.storages);
            command.kept.clear();
            self.commands.insert(id, command);
        }
    }

    /// The driver has taken what the command reads from host memory.
    pub fn free_host_memory(&mut self, id: CommandId) {
        self.drop_accesses(id, &[Storage::Addresses]);
    }

    /// Takes out this command and all before it, and gives them, the oldest first.
    pub fn end(&mut self, id: CommandId) -> Vec<(CommandId, Command)> {
        let (mut stack, mut ended) = (vec![id], Vec::new());
        while let Some(id) = stack.pop() {
            if let Some(command) = self.commands.remove(&id) {
                stack.extend(&command.waits.commands);
                ended.push((id, command));
            }
        }
        let ended = ended.into_iter().sorted_unstable_by_key(|(id, _)| *id).collect_vec();
        ended.iter().for_each(|(id, command)| self.drop_accesses(*id, &command.storages));
        ended
    }

    fn drop_accesses(&mut self, id: CommandId, storages: &[Storage]) {
        for storage in storages {
            let Some(accesses) = self.accesses.get_mut(storage) else { continue };
            let [from, to] = [id.0, id.0 + 1].map(|id| accesses.partition_point(|access| access.command.0 < id));
            accesses.drain(from..to);
            if accesses.is_empty() {
                self.accesses.remove(storage);
            }
        }
    }
}
