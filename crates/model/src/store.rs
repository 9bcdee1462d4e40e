//! What a memory object shares with those made from it, and what is known of an allocation.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde::{Deserialize, Serialize};

use crate::{
    mistakes::Origin,
    objects::lock,
    order::CommandId,
    rows::Rows,
    state::Model,
    touches::{Storage, Touch},
};

/// Beyond this many pieces, everything counts as written.
const MOST_PIECES: usize = 1 << 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sort {
    #[default]
    Buffer,
    Image,
    CoarseSvm,
    FineSvm,
    AtomicSvm,
    HostUsm,
    OtherUsm,
}

#[derive(Default)]
pub struct Store {
    pub sort: Sort,
    pub size: usize,
    /// Where it was made.
    pub place: Option<usize>,
    /// The program's memory that it lies in.
    pub host_range: Option<Range<usize>>,
    /// It was made to be mapped, and its pointer may serve as any other host memory.
    pub is_pinned: bool,
    /// It is SVM, or lies in SVM, where the host and kernels may order their accesses with atomics.
    pub has_atomics: bool,
    pub mappings: Mutex<Vec<Mapping>>,
    /// Mappings that are gone, with their unmaps, some of which have ended.
    pub unmaps: Mutex<Vec<(Mapping, CommandId)>>,
    /// Ends by start. They stay apart. `None` stands for all of it.
    pub unwritten: Mutex<Option<BTreeMap<usize, usize>>>,
    /// Without this, all counts as written.
    pub has_unwritten: AtomicBool,
    /// A kernel has had it, and may have cast a `const` away.
    pub was_argument: AtomicBool,
}

pub struct Mapping {
    /// The handle that was mapped, or 0 for SVM, and the pointer that this gave.
    pub key: (usize, usize),
    /// `None` if its bytes are not known.
    pub map: Option<Map>,
}

pub struct Map {
    pub command: CommandId,
    /// The handle of its queue's device.
    pub device: Option<usize>,
    pub origin: Option<Origin>,
    pub touch: Touch,
    /// All of the object that was mapped.
    pub whole: Rows,
}

impl Store {
    pub fn start_unwritten(&mut self) {
        self.has_unwritten = true.into();
    }

    fn with_unwritten<T>(&self, read: impl FnOnce(&mut BTreeMap<usize, usize>) -> T) -> T {
        read(lock(&self.unwritten).get_or_insert_with(|| [(0, self.size)].into()))
    }

    #[inline]
    pub fn note_written(&self, rows: &Rows) {
        if self.has_unwritten.load(Relaxed) && !Rows::span(0, self.size).eq(rows) {
            self.with_unwritten(|unwritten| self.take_out(unwritten, rows));
        } else {
            self.note_all_written();
        }
    }

    fn take_out(&self, unwritten: &mut BTreeMap<usize, usize>, rows: &Rows) {
        for written in rows.pieces(MOST_PIECES) {
            while let Some((&start, &end)) =
                unwritten.range(..written.end).next_back().filter(|it| *it.1 > written.start)
            {
                unwritten.remove(&start);
                let rests = [(start, written.start), (written.end, end)];
                unwritten.extend(rests.into_iter().filter(|(start, end)| start < end));
            }
        }
        if unwritten.is_empty() || unwritten.len() > MOST_PIECES {
            unwritten.clear();
            self.note_all_written();
        }
    }

    pub fn note_all_written(&self) {
        self.has_unwritten.store(false, Relaxed);
    }
}

impl Model<'_> {
    /// Those of these bytes that certainly nothing has written.
    pub(crate) fn unwritten(&self, store: &Store, storage: Storage, rows: &Rows) -> Vec<Range<usize>> {
        let is_followed = storage >= Storage::Object(self.first_followed.load(Relaxed)) && !self.is_blind();
        let is_exact = || !rows.has_gaps() || rows.height * rows.depth <= MOST_PIECES;
        if !(store.has_unwritten.load(Relaxed) && is_followed && is_exact()) {
            return Vec::new();
        }
        let mut found = Vec::new();
        store.with_unwritten(|unwritten| {
            for piece in rows.pieces(MOST_PIECES) {
                let first = unwritten.range(..=piece.start).next_back().map_or(0, |(start, _)| *start);
                let within =
                    unwritten.range(first..piece.end).map(|(from, to)| piece.start.max(*from)..piece.end.min(*to));
                found.extend(within.filter(|range| !range.is_empty()));
            }
        });
        found
    }
}
