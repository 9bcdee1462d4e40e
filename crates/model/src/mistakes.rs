//! Mistakes of order and memory, which no driver refuses.

use std::ops::Range;

use cl_errata_spec::Function;
use serde::{Deserialize, Serialize};

use crate::{
    store::Sort,
    touches::{Manner, Storage, Use},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mistake {
    pub problem: Problem,
    /// False if it depends on a kernel's code, or on what the program does with the bytes.
    pub is_certain: bool,
    /// The call to blame.
    pub party: Party,
    /// The earlier one that it runs into.
    pub other: Option<Party>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Problem {
    Unordered {
        shares_queue: bool,
    },
    HostChanged,
    HostFreed,
    /// The process is exiting, and has not waited for a non-blocking read.
    NeverAwaited,
    FreedInUse,
    Mapped {
        overlaps: bool,
    },
    Unwritten {
        is_partial: bool,
    },
}

/// One command's use of one piece of memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Party {
    pub function: Function,
    /// As given to `begin`.
    pub place: usize,
    pub manner: Manner,
    pub writes: bool,
    /// A kernel's name, and that of its argument.
    pub argument: Option<(String, String)>,
    /// From the start of the memory, gaps included.
    pub bytes: Range<usize>,
    /// `None` for the program's own memory.
    pub memory: Option<Memory>,
}

/// A memory object that is made from no other, or an allocation.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub sort: Sort,
    pub size: usize,
    pub place: Option<usize>,
}

/// Where a command comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub function: Function,
    pub place: usize,
}

impl Mistake {
    /// The same for each repeat.
    pub fn key(&self) -> (Problem, bool, usize, Option<usize>) {
        (self.problem, self.is_certain, self.party.place, self.other.as_ref().map(|other| other.place))
    }
}

impl Party {
    pub fn is_of_object(&self) -> bool {
        self.memory.is_some_and(|memory| matches!(memory.sort, Sort::Buffer | Sort::Image))
    }
}

impl Use {
    pub(crate) fn party(&self, Origin { function, place }: Origin) -> Party {
        let (touch, store) = (&self.touch, self.store.as_deref());
        let base = match touch.storage {
            Storage::Object(_) => 0,
            Storage::Addresses => self.whole.start,
        };
        let Range { start, end } = touch.rows.hull();
        Party {
            function,
            place,
            manner: self.manner,
            writes: touch.writes,
            argument: self.kernel.as_ref().map(|it| (it.name.clone(), it.argument(touch.parameter))),
            bytes: start - base..end - base,
            memory: store.map(|store| Memory { sort: store.sort, size: store.size, place: store.place }),
        }
    }
}
