//! Which launches are worth capturing, and how much room they may take.

use std::{collections::HashMap, fs, path::PathBuf};

use cl_errata_model::{Argument, Passed, WorkSize};
use cl_errata_support::hash;
use cl_errata_watch_protocol::capture::{CONTENTS, MOST_BYTES_OF_A_LAUNCH, Memory, Omission};

use super::contents::Mapping;

/// A kernel's first few launches are captured whatever they are, as the data often differs.
const FIRST_LAUNCHES: usize = 2;
/// Up to so many if the values differ.
const MOST_BY_VALUES: usize = 4;
/// Up to so many if the sizes do.
const MOST_BY_SIZES: usize = 8;
/// Of named kernels, the oldest make room beyond this.
const LATEST_KEPT: usize = 128;
const MOST_CAPTURES: usize = 4096;
const MOST_BYTES: usize = 2 << 30;

/// Its name, and its program's hash.
pub type Kernel = (String, u64);

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    sizes: u64,
    values: u64,
}

pub struct Budget {
    takes_every_launch: bool,
    kernels: HashMap<Kernel, History>,
    kept: Vec<Kept>,
    bytes: usize,
}

#[derive(Default)]
struct History {
    launches: usize,
    captured: Vec<Shape>,
}

struct Kept {
    kernel: Kernel,
    is_first: bool,
    mapping: Mapping,
    description: PathBuf,
    bytes: usize,
}

impl Shape {
    pub fn of(size: &WorkSize, arguments: &[Argument], memories: &[Memory]) -> Self {
        let values = arguments.iter().map(|argument| &argument.value);
        let (values, others): (Vec<_>, Vec<_>) = values.partition(|value| matches!(value, Passed::Bytes(_)));
        let bytes: Vec<_> = memories.iter().map(|memory| memory.operand.bytes).collect();
        Self { sizes: hash((size, others, bytes)), values: hash(values) }
    }
}

impl Budget {
    pub fn new(takes_every_launch: bool) -> Self {
        Self { takes_every_launch, kernels: HashMap::new(), kept: Vec::new(), bytes: 0 }
    }

    /// Gives the launch's number among its kernel's, if it is to be captured.
    pub fn admit(
        &mut self,
        kernel: &Kernel,
        shape: Shape,
        bytes: usize,
        dropped: &mut Vec<(String, Omission)>,
    ) -> Result<usize, Omission> {
        let History { launches, captured } = self.kernels.entry(kernel.clone()).or_default();
        *launches += 1;
        let (number, count) = (*launches, captured.len());
        let is_wanted = count < FIRST_LAUNCHES
            || count < MOST_BY_VALUES && !captured.contains(&shape)
            || count < MOST_BY_SIZES && captured.iter().all(|earlier| earlier.sizes != shape.sizes);
        if !is_wanted && !self.takes_every_launch {
            return Err(Omission::Surplus);
        }
        if bytes > MOST_BYTES_OF_A_LAUNCH {
            return Err(Omission::TooLarge);
        }
        // Most of the room is saved for kernels that have had none.
        let room = if count == 0 || self.takes_every_launch { MOST_BYTES } else { MOST_BYTES / 4 };
        while self.takes_every_launch && (self.kept.len() >= LATEST_KEPT || self.bytes + bytes > room) {
            let Some(oldest) = self.drop_oldest() else { break };
            dropped.push((oldest, Omission::Surplus));
        }
        if self.kept.len() >= MOST_CAPTURES || self.bytes + bytes > room {
            return Err(Omission::NoRoom);
        }
        if count < MOST_BY_SIZES {
            self.kernels.entry(kernel.clone()).or_default().captured.push(shape);
        }
        Ok(number)
    }

    pub fn keep(&mut self, kernel: Kernel, mapping: Mapping, description: PathBuf, bytes: usize) {
        let is_first = self.kept.iter().all(|kept| kept.kernel != kernel);
        self.bytes += bytes;
        self.kept.push(Kept { kernel, is_first, mapping, description, bytes });
    }

    /// Never a kernel's first launch, nor the latest that was reached, which a crash would be in.
    fn drop_oldest(&mut self) -> Option<String> {
        let is_superseded = |(index, kept): &(usize, &Kept)| {
            let mut later = self.kept[index + 1..].iter().filter(|later| later.kernel == kept.kernel);
            !kept.is_first && kept.mapping.is_filled() && later.any(|later| later.mapping.is_filled())
        };
        let (index, _) = self.kept.iter().enumerate().find(is_superseded)?;
        let Kept { kernel: (name, _), mapping, description, bytes, .. } = self.kept.remove(index);
        mapping.close();
        let _ = fs::remove_file(description.with_extension(CONTENTS));
        self.bytes -= bytes;
        // A launch that the driver refused has none, and was never counted.
        fs::remove_file(description).ok().map(|()| name)
    }
}
