//! Notices host memory that changes or goes away while a non-blocking transfer may still need it.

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
    /// The command itself writes it, so all that counts is that it is there.
    Presence,
}

#[derive(Default)]
pub struct HostMemory {
    transfers: Vec<Transfer>,
    /// Where commands, some of which have ended, may themselves change host memory.
    writers: Vec<(CommandId, Range<usize>)>,
    /// By place.
    credit: FxHashMap<usize, usize>,
    scratch: Vec<u8>,
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl HostMemory {
    pub fn watch(&mut self, world: &dyn World, order: &Order, command: CommandId, party: Party, rows: Rows) {
        let may_change = |(writer, range): &(_, _)| {
            meet(range, &rows.hull()) && (*writer == command || order.get(*writer).is_some())
        };
        if self.transfers.len() == MOST_TRANSFERS || !party.writes && self.writers.iter().any(may_change) {
            return;
        }
        let depth = if party.writes { Depth::Presence } else { self.affordable(party.place, &rows) };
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

    /// Gives the mistakes of the transfers that it could change, as they can be watched no longer.
    pub fn add_writer(&mut self, world: &dyn World, order: &Order, id: CommandId, range: Range<usize>) -> Vec<Mistake> {
        if self.writers.len() == self.writers.capacity() {
            self.writers.retain(|(writer, _)| order.get(*writer).is_some());
        }
        self.writers.push((id, range.clone()));
        self.settle(world, order, |_, rows| meet(&range, &rows.hull()))
    }

    /// Looks at the chosen transfers for the last time. The order stays locked, so no thread can learn meanwhile that
    /// their commands have ended.
    #[inline]
    pub fn settle(
        &mut self,
        world: &dyn World,
        order: &Order,
        is_chosen: impl Fn(CommandId, &Rows) -> bool,
    ) -> Vec<Mistake> {
        if self.transfers.is_empty() {
            return Vec::new();
        }
        let is_over =
            |transfer: &mut Transfer| !order.is_open(transfer.command) || is_chosen(transfer.command, &transfer.rows);
        let over = self.transfers.extract_if(.., is_over).filter(|transfer| order.is_open(transfer.command));
        let mistake = |transfer: Transfer| {
            let problem = match checksum(world, &mut self.scratch, &transfer.rows, transfer.depth) {
                _ if world.times_freed(transfer.rows.start) > transfer.times_freed => Problem::HostFreed,
                Some(now) if now == transfer.checksum => return None,
                Some(_) => Problem::HostChanged,
                None => Problem::HostFreed,
            };
            Some(Mistake { problem, is_certain: true, party: transfer.party, other: None })
        };
        over.filter_map(mistake).collect()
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
