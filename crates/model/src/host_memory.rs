//! Notices host memory that changes while a non-blocking transfer may still have to read it.

use std::{collections::HashMap, ops::Range};

use crate::{
    mistakes::{Mistake, Party, Problem},
    order::{CommandId, Order},
    rows::Rows,
    world::World,
};

/// Later transfers go unwatched until some of these have been waited for.
const MOST_SOURCES: usize = 256;
/// A checksum costs about as much as the transfer. So a place gets this many bytes in full, and then a share.
const FIRST_CREDIT: usize = 4 << 20;
const SHARE: usize = 128;
/// Of the start, the middle and the end of the other transfers.
const SAMPLE: usize = 256;
const LONGEST_COPY: usize = 1 << 15;

pub const ANYWHERE: Range<usize> = 0..usize::MAX;

struct Source {
    command: CommandId,
    party: Party,
    rows: Rows,
    is_sampled: bool,
    checksum: u32,
}

#[derive(Default)]
pub struct HostMemory {
    sources: Vec<Source>,
    /// Where commands, some of which have ended, may themselves change host memory.
    writers: Vec<(CommandId, Range<usize>)>,
    /// By place.
    credit: HashMap<usize, usize>,
    scratch: Vec<u8>,
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

impl HostMemory {
    pub fn watch(&mut self, world: &dyn World, order: &Order, command: CommandId, party: Party, rows: Rows) {
        let may_change = |(writer, range): &(_, _)| meet(range, &rows.hull()) && order.get(*writer).is_some();
        if self.sources.len() == MOST_SOURCES || self.writers.iter().any(may_change) {
            return;
        }
        let credit = self.credit.entry(party.place).or_insert(FIRST_CREDIT);
        *credit = credit.saturating_add(rows.bytes() / SHARE);
        // Each row is copied by itself, which may take a system call.
        let cost = if rows.has_gaps() { rows.bytes().max(rows.height * rows.depth * SAMPLE) } else { rows.bytes() };
        let is_sampled = cost > (*credit).max(4 * SAMPLE);
        *credit -= if is_sampled { 0 } else { cost.min(*credit) };
        if let Some(checksum) = checksum(world, &mut self.scratch, &rows, is_sampled) {
            self.sources.push(Source { command, party, rows, is_sampled, checksum });
        }
    }

    /// Gives the mistakes of the sources that it could change, as they can be watched no longer.
    pub fn add_writer(&mut self, world: &dyn World, order: &Order, id: CommandId, range: Range<usize>) -> Vec<Mistake> {
        if self.writers.len() == self.writers.capacity() {
            self.writers.retain(|(writer, _)| order.get(*writer).is_some());
        }
        self.writers.push((id, range.clone()));
        self.settle(world, order, |_, rows| meet(&range, &rows.hull()))
    }

    /// Looks at the chosen sources for the last time. The order stays locked, so no thread can learn meanwhile that
    /// their commands have ended.
    pub fn settle(
        &mut self,
        world: &dyn World,
        order: &Order,
        is_chosen: impl Fn(CommandId, &Rows) -> bool,
    ) -> Vec<Mistake> {
        let is_over = |source: &mut Source| !order.is_open(source.command) || is_chosen(source.command, &source.rows);
        let over = self.sources.extract_if(.., is_over).filter(|source| order.is_open(source.command));
        let mistake = |source: Source| {
            let problem = match checksum(world, &mut self.scratch, &source.rows, source.is_sampled) {
                Some(now) if now == source.checksum => return None,
                Some(_) => Problem::SourceChanged,
                None => Problem::SourceFreed,
            };
            Some(Mistake { problem, is_certain: true, party: source.party, other: None })
        };
        over.filter_map(mistake).collect()
    }
}

/// `None` if the memory cannot be read.
fn checksum(world: &dyn World, scratch: &mut Vec<u8>, rows: &Rows, is_sampled: bool) -> Option<u32> {
    let mut hasher = crc32fast::Hasher::new();
    let mut add = |range: Range<usize>| {
        for start in range.clone().step_by(LONGEST_COPY) {
            scratch.resize(LONGEST_COPY.min(range.end - start), 0);
            world.copy(start, scratch).then_some(())?;
            hasher.update(scratch);
        }
        Some(())
    };
    if is_sampled {
        let rows = if rows.has_gaps() { *rows } else { Rows::span(rows.start, rows.bytes()) };
        let length = SAMPLE.min(rows.width);
        for halves in 0..=2 {
            let row = rows.row((rows.depth - 1) * halves / 2, (rows.height - 1) * halves / 2);
            let start = row.start + (rows.width - length) / 2 * halves;
            add(start..start + length)?;
        }
    } else {
        rows.pieces(usize::MAX).try_for_each(add)?;
    }
    Some(hasher.finalize())
}
