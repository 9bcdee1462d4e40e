//! Notices host memory that changes or goes away while a non-blocking command may still need it.

use std::{hash::Hasher, ops::Range};

use rustc_hash::{FxHashMap, FxHasher};

use crate::{
    mistakes::{Mistake, Party, Problem},
    order::{CommandId, Order},
    rows::Rows,
    world::World,
};

/// Later transfers go unwatched until some of these have been waited for.
const MOST_TRANSFERS: usize = 256;
/// A checksum costs about as much as the transfer. So a place gets this many bytes in full, and then a share.
const FIRST_CREDIT: usize = 4 << 20;
const SHARE: usize = 128;
/// Each copy may take a system call, so a transfer counts as at least this many bytes, and a row as a thousandth of it.
const LEAST_COST: usize = FIRST_CREDIT / 16;
/// Of the start, the middle and the end of the other transfers.
const SAMPLE: usize = 64;
const LONGEST_COPY: usize = 1 << 15;

pub const ANYWHERE: Range<usize> = 0..usize::MAX;

struct Transfer {
    command: CommandId,
    party: Party,
    rows: Rows,
    depth: Depth,
    checksum: u64,
    times_freed: usize,
}

/// How closely a transfer's memory is looked at.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Full,
    Sampled,
    /// It may rightly change, so all that counts is that it is there.
    Presence,
}

/// A command that may itself change host memory.
pub struct Writer {
    pub command: CommandId,
    pub range: Range<usize>,
    /// As an unmap does.
    pub may_free: bool,
}

#[derive(Default)]
pub struct HostMemory {
    transfers: Vec<Transfer>,
    /// Some of them have ended.
    writers: Vec<Writer>,
    /// By place.
    credit: FxHashMap<usize, usize>,
    scratch: Vec<u8>,
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl HostMemory {
    /// The rows are a transfer's, or the start of the host memory that an object lies in.
    pub fn watch(
        &mut self,
        world: &dyn World,
        order: &Order,
        command: CommandId,
        party: Party,
        rows: Rows,
        must_stay: bool,
    ) {
        if party.is_of_object() {
            self.transfers.retain(|earlier| !earlier.party.is_of_object() || earlier.rows != rows);
        }
        let is_pending = |writer: &&Writer| {
            meet(&writer.range, &rows.hull()) && (writer.command == command || order.get(writer.command).is_some())
        };
        let may_free = self.writers.iter().filter(is_pending).map(|writer| writer.may_free).max();
        let depth = match may_free {
            _ if self.transfers.len() == MOST_TRANSFERS => return,
            Some(true) => return,
            None if must_stay => self.affordable(party.place, &rows),
            _ => Depth::Presence,
        };
        if let Some(checksum) = checksum(world, &mut self.scratch, &rows, depth) {
            self.transfers.push(Transfer {
                command,
                party,
                rows,
                depth,
                checksum,
                times_freed: world.times_freed(rows.start),
            });
        }
    }

    fn affordable(&mut self, place: usize, rows: &Rows) -> Depth {
        if rows.hull().len() <= 4 * SAMPLE {
            return Depth::Full;
        }
        let pieces = if rows.has_gaps() { rows.height * rows.depth } else { 1 };
        let cost = rows.bytes().max(LEAST_COST).max(pieces.saturating_mul(LEAST_COST / 1000));
        let credit = self.credit.entry(place).or_insert(FIRST_CREDIT);
        *credit = credit.saturating_add(cost / SHARE);
        let Some(left) = credit.checked_sub(cost) else { return Depth::Sampled };
        *credit = left;
        Depth::Full
    }

    /// Gives the mistakes of the transfers that it could change, as their contents can be watched no longer.
    pub fn add_writer(&mut self, world: &dyn World, order: &Order, writer: Writer) -> Vec<Mistake> {
        if self.writers.len() == self.writers.capacity() {
            self.writers.retain(|earlier| order.get(earlier.command).is_some());
        }
        let mut mistakes = Vec::new();
        self.transfers.retain_mut(|transfer| {
            if !meet(&writer.range, &transfer.rows.hull()) || transfer.depth == Depth::Presence && !writer.may_free {
                return true;
            }
            let is_open = order.is_open(transfer.command);
            let mistake = is_open.then(|| transfer.mistake(world, &mut self.scratch)).flatten();
            let goes_on = is_open && mistake.is_none() && !writer.may_free;
            mistakes.extend(mistake);
            transfer.depth = Depth::Presence;
            goes_on
        });
        self.writers.push(writer);
        mistakes
    }

    /// For memory that is being freed: the pending commands' uses of objects that lie in it.
    pub fn give_up_objects_in(&mut self, order: &Order, freed: &Rows) -> Vec<Party> {
        let inside = self.transfers.extract_if(.., |it| it.party.is_of_object() && it.rows.overlaps(freed));
        inside.filter(|transfer| order.is_open(transfer.command)).map(|transfer| transfer.party).collect()
    }

    /// For when the process exits, and so its stack no longer holds what it did.
    pub fn freed_sources(&self, order: &Order, times_freed: impl Fn(usize) -> usize) -> Vec<Mistake> {
        let sources = self.transfers.iter().filter(|it| it.party.memory.is_none() && !it.party.writes);
        let may_run = |id| order.is_open(id) && order.get(id).is_some_and(|command| !command.is_held());
        let freed = sources.filter(|it| may_run(it.command) && times_freed(it.rows.start) > it.times_freed);
        let mistake = |party| Mistake { problem: Problem::HostFreed, is_certain: false, party, other: None };
        freed.map(|transfer| mistake(transfer.party.clone())).collect()
    }

    /// Looks at the chosen transfers for the last time. The order stays locked, so no thread can learn meanwhile that
    /// their commands have ended.
    #[inline]
    pub fn settle(&mut self, world: &dyn World, order: &Order, is_chosen: impl Fn(CommandId) -> bool) -> Vec<Mistake> {
        if self.transfers.is_empty() {
            return Vec::new();
        }
        let is_over = |transfer: &mut Transfer| !order.is_open(transfer.command) || is_chosen(transfer.command);
        let over = self.transfers.extract_if(.., is_over).filter(|transfer| order.is_open(transfer.command));
        over.filter_map(|transfer| transfer.mistake(world, &mut self.scratch)).collect()
    }
}

impl Transfer {
    fn mistake(&self, world: &dyn World, scratch: &mut Vec<u8>) -> Option<Mistake> {
        let problem = match checksum(world, scratch, &self.rows, self.depth) {
            _ if world.times_freed(self.rows.start) > self.times_freed => Problem::HostFreed,
            Some(now) if now == self.checksum || self.depth == Depth::Presence => return None,
            Some(_) => Problem::HostChanged,
            None => Problem::HostFreed,
        };
        Some(Mistake { problem, is_certain: true, party: self.party.clone(), other: None })
    }
}

/// `None` if the memory cannot be read.
fn checksum(world: &dyn World, scratch: &mut Vec<u8>, rows: &Rows, depth: Depth) -> Option<u64> {
    let mut hasher = FxHasher::default();
    match depth {
        Depth::Presence => world.copy(rows.start, &mut [0]).then_some(())?,
        Depth::Sampled => {
            let rows = if rows.has_gaps() { *rows } else { Rows::span(rows.start, rows.bytes()) };
            let (length, mut samples) = (SAMPLE.min(rows.width), [0; 3 * SAMPLE]);
            let starts = [0, 1, 2].map(|halves| {
                let row = rows.row((rows.depth - 1) * halves / 2, (rows.height - 1) * halves / 2);
                row.start + (rows.width - length) / 2 * halves
            });
            world.sample(starts, &mut samples[..3 * length]).then(|| hasher.write(&samples))?;
        }
        Depth::Full => {
            for piece in rows.pieces(usize::MAX) {
                for start in piece.clone().step_by(LONGEST_COPY) {
                    let length = LONGEST_COPY.min(piece.end - start);
                    scratch.resize(scratch.len().max(length), 0);
                    world.copy(start, &mut scratch[..length]).then(|| hasher.write(&scratch[..length]))?;
                }
            }
        }
    }
    Some(hasher.finish())
}
