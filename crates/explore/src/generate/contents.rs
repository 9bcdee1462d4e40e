//! Every byte of every allocation, as it must be once the commands so far have ended.
//!
//! Commands that touch one allocation are always ordered, so their effects can be applied as they are enqueued.

use std::collections::BTreeMap;

use cl_errata_model::{Rows, Storage};

/// `None` where the specification leaves it undefined.
pub type Byte = Option<u8>;

/// By the storage and the first byte's place in it.
#[derive(Default)]
pub struct Contents(BTreeMap<(Storage, usize), Vec<Byte>>);

impl Contents {
    pub fn add(&mut self, storage: Storage, start: usize, bytes: Vec<Byte>) {
        self.0.insert((storage, start), bytes);
    }

    /// All of the allocation that these rows are in.
    pub fn whole(&self, storage: Storage, rows: Rows) -> Rows {
        let found = self.0.range(..=(storage, rows.start)).next_back().filter(|((own, _), _)| *own == storage);
        found.map_or(rows, |((_, start), bytes)| Rows::span(*start, bytes.len()))
    }

    pub fn read(&self, storage: Storage, rows: Rows) -> Vec<Byte> {
        let start = self.whole(storage, rows).start;
        let (all, mut read) = (&self.0[&(storage, start)], Vec::with_capacity(rows.bytes()));
        rows.ranges().for_each(|row| read.extend_from_slice(&all[row.start - start..row.end - start]));
        read
    }

    /// The bytes are repeated as often as they fit.
    pub fn write(&mut self, storage: Storage, rows: Rows, bytes: &[Byte]) {
        let start = self.whole(storage, rows).start;
        let (all, mut from) = (self.0.entry((storage, start)).or_default(), bytes.iter().cycle());
        for row in rows.ranges() {
            all[row.start - start..row.end - start].iter_mut().zip(&mut from).for_each(|(to, from)| *to = *from);
        }
    }
}

pub fn defined(bytes: impl IntoIterator<Item = u8>) -> Vec<Byte> {
    bytes.into_iter().map(Some).collect()
}
