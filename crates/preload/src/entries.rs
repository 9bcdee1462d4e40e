//! The functions of ours that a program calls in place of a loader's or a driver's.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::*},
};

use cl_errata_watch_protocol::board::Gap;

use crate::{
    driver::{Driver, W, Widest},
    elf::Symbol,
    intercept, session,
};

/// A loader takes about 130.
const ROWS: usize = 32;

static ENTRIES: [OnceLock<Entry>; ROWS * ROWS] = [const { OnceLock::new() }; _];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

pub struct Entry {
    pub name: &'static str,
    pub driver: &'static Driver,
    pub source: Source,
    /// It moves when its library is loaded anew.
    target: AtomicUsize,
    /// Among the plan's functions.
    pub position: OnceLock<Option<usize>>,
    pub was_called: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The loader exports it, at this offset.
    Export(usize),
    /// The program has asked for an extension's function, whose parameters may be those of an older revision.
    LookUp { address: usize, is_outdated: bool },
}

impl Entry {
    pub fn target(&self) -> usize {
        self.target.load(Relaxed)
    }
}

/// The parameters that the caller did not pass are whatever its registers and frame hold.
#[rustfmt::skip]
unsafe extern "C-unwind" fn enter<const ROW: usize, const COLUMN: usize>(
    a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W, i: W, j: W, k: W, l: W, m: W, n: W, o: W, p: W,
) -> W {
    intercept::watch(&ENTRIES[ROW * ROWS + COLUMN], &[a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p])
}

macro_rules! square {
    ($($number:literal)*) => { square!([$($number)*] $($number)*) };
    ($columns:tt $($row:literal)*) => { [$(square!(in $row $columns)),*] };
    (in $row:literal [$($column:literal)*]) => { [$(enter::<$row, $column>),*] };
}
static FUNCTIONS: [[Widest; ROWS]; ROWS] =
    square!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

pub fn all() -> impl Iterator<Item = (usize, &'static Entry)> {
    ENTRIES.iter().enumerate().take(TAKEN.load(Relaxed)).filter_map(|(index, entry)| Some((index, entry.get()?)))
}

pub fn for_export(driver: &'static Driver, name: &str, symbol: &Symbol) -> usize {
    stand_in(driver, name, Source::Export(symbol.offset), symbol.address)
}

pub fn for_look_up(driver: &'static Driver, name: &str, address: usize, is_outdated: bool) -> usize {
    stand_in(driver, name, Source::LookUp { address, is_outdated }, address)
}

/// The address to give the program: the target's own, if no entry is left.
fn stand_in(driver: &'static Driver, name: &str, source: Source, target: usize) -> usize {
    let is_same = |entry: &Entry| entry.source == source && entry.name == name && std::ptr::eq(entry.driver, driver);
    let index = all().find(|(_, entry)| is_same(entry)).map_or_else(|| TAKEN.fetch_add(1, Relaxed), |(index, _)| index);
    let Some(entry) = ENTRIES.get(index) else {
        session::lose_sight(Gap::TooManyFunctions);
        return target;
    };
    let new = || {
        let (name, position, was_called) = (name.to_owned().leak(), OnceLock::new(), false.into());
        Entry { name, driver, source, target: target.into(), position, was_called }
    };
    entry.get_or_init(new).target.store(target, Relaxed);
    FUNCTIONS.as_flattened()[index] as usize
}
