//! The one file that the command and every watched process map: a header, the plan, and then a slot for each process.
//!
//! A process maps the header as the library is loaded. From then on it needs no path, descriptor or permission, all of
//! which a program may give up. No lock is shared, so a process that is killed holds up no other.
#![allow(unsafe_code, reason = "it views mapped bytes as atomics")]

use std::{
    fs::File,
    io::{self, Write},
    mem::ManuallyDrop,
    ops::Deref,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use strum::{EnumCount, EnumIter};

use crate::{
    shared::{self, ALIGNMENT, Mapping},
    tally::Tally,
};

const SLOT_BYTES: usize = size_of::<Tally>().next_multiple_of(ALIGNMENT);
/// Slots that are made before any process asks, since the program may fill the disk.
const SPARE_SLOTS: u32 = 4;
const PULSE: Duration = Duration::from_millis(100);
/// After so many missed pulses, a process goes on without the command.
const PATIENCE: u32 = 50;

/// Why some calls went unchecked.
#[derive(Clone, Copy, EnumCount, EnumIter)]
pub enum Gap {
    NoSlot,
    LostMessage,
    UnhookedLoader,
    TooManyFunctions,
    Panic,
}

/// Only atomic integers, so any bytes are a valid one.
#[repr(C)]
pub struct Header {
    plan_bytes: AtomicU64,
    /// How many slots were asked for, how many of those requests the command has seen, and how many slots there are.
    asked: AtomicU32,
    answered: AtomicU32,
    slots: AtomicU32,
    /// It changes when there is something for the command to do.
    bell: AtomicU32,
    /// It changes as long as the command lives.
    pulse: AtomicU32,
    is_closed: AtomicU32,
    gaps: [AtomicU32; Gap::COUNT],
    /// A `watch` under this one takes over its program, and adds its calls here, and whether `--strict` would fail.
    pub inner_calls: AtomicU64,
    pub inner_failures: AtomicU64,
}

pub struct Board {
    path: PathBuf,
    front: Mapping,
    plan_bytes: usize,
}

/// One process's part of the board.
pub struct Slot {
    pub number: usize,
    mapping: Mapping,
}

impl Board {
    pub fn create(path: &Path, plan: &[u8]) -> io::Result<Self> {
        let mut front = (plan.len() as u64).to_ne_bytes().to_vec();
        front.resize(size_of::<Header>(), 0);
        front.extend(plan);
        front.resize(first_slot(plan.len()), 0);
        File::create_new(path)?.write_all(&front)?;
        let board = Self::open(path).ok_or_else(io::Error::last_os_error)?;
        board.make_slots()?;
        Ok(board)
    }

    pub fn open(path: &Path) -> Option<Self> {
        let (file, mut length) = (open(path).ok()?, [0; 8]);
        file.read_exact_at(&mut length, 0).ok()?;
        let plan_bytes = u32::try_from(u64::from_ne_bytes(length)).ok()? as usize;
        (file.metadata().ok()?.len() >= first_slot(plan_bytes) as u64).then_some(())?;
        Some(Self { path: path.to_owned(), front: Mapping::of(&file, 0, first_slot(plan_bytes))?, plan_bytes })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn plan(&self) -> &[u8] {
        // SAFETY: the front holds these bytes, and nothing writes to them.
        unsafe { std::slice::from_raw_parts(self.front.start.add(size_of::<Header>()), self.plan_bytes) }
    }

    /// `None` if there is no such slot yet.
    pub fn slot(&self, number: usize) -> Option<Slot> {
        (number < self.slots.load(SeqCst) as usize).then_some(())?;
        let offset = first_slot(self.plan_bytes) + number * SLOT_BYTES;
        // Emulators lack the second way.
        let opened = open(&self.path).ok().and_then(|file| Mapping::of(&file, offset, SLOT_BYTES));
        Some(Slot { number, mapping: opened.or_else(|| self.front.further(offset, SLOT_BYTES))? })
    }

    pub fn note(&self, gap: Gap) {
        self.gaps[gap as usize].fetch_add(1, SeqCst);
    }

    pub fn count(&self, gap: Gap) -> u32 {
        self.gaps[gap as usize].load(SeqCst)
    }

    /// For a process, at its first call.
    pub fn join(&self) -> Option<Slot> {
        let number = self.asked.fetch_add(1, SeqCst);
        self.ring_until(&self.answered, |answered| answered > number || self.slots.load(SeqCst) > number);
        self.slot(number as usize).inspect(|slot| slot.process_id.store(std::process::id(), SeqCst))
    }

    /// Calls the command, and waits for it to change the word. Gives whether it did.
    pub(crate) fn ring_until(&self, word: &AtomicU32, is_done: impl Fn(u32) -> bool) -> bool {
        self.ring();
        let (mut pulse, mut missed) = (self.pulse.load(SeqCst), 0);
        loop {
            let value = word.load(SeqCst);
            if is_done(value) || missed == PATIENCE || self.is_closed.load(SeqCst) != 0 {
                return is_done(value);
            }
            missed += u32::from(shared::wait(word, value, PULSE));
            if pulse != self.pulse.load(SeqCst) {
                (pulse, missed) = (self.pulse.load(SeqCst), 0);
            }
        }
    }

    fn ring(&self) {
        self.bell.fetch_add(1, SeqCst);
        shared::wake(&self.bell);
    }

    /// For a thread of the command. Returns when the board is closed.
    pub fn listen(&self, mut on_ring: impl FnMut()) {
        let mut heard = 0;
        while self.is_closed.load(SeqCst) == 0 {
            shared::wait(&self.bell, heard, PULSE);
            self.pulse.fetch_add(1, SeqCst);
            let rung = self.bell.load(SeqCst);
            if std::mem::replace(&mut heard, rung) != rung {
                on_ring();
            }
        }
    }

    /// For the command. Gives how many processes have asked for a slot. If the disk is full, some get none.
    pub fn admit(&self) -> usize {
        let asked = self.asked.load(SeqCst);
        if self.answered.load(SeqCst) != asked {
            let _ = self.make_slots();
            self.answered.store(asked, SeqCst);
            shared::wake(&self.answered);
        }
        asked as usize
    }

    fn make_slots(&self) -> io::Result<()> {
        let file = open(&self.path)?;
        for number in self.slots.load(SeqCst)..self.asked.load(SeqCst) + SPARE_SLOTS {
            // Written out, since a hole in a full disk would be a SIGBUS later.
            let offset = first_slot(self.plan_bytes) + number as usize * SLOT_BYTES;
            file.write_all_at(&vec![0; SLOT_BYTES], offset as u64)?;
            self.slots.store(number + 1, SeqCst);
        }
        Ok(())
    }

    /// From now on no process waits for the command.
    pub fn close(&self) {
        self.is_closed.store(1, SeqCst);
        self.ring();
    }
}

impl Slot {
    /// Unlike a leaked box, this leaves nothing for the program's leak checker to find.
    pub fn keep_mapped(self) -> &'static Tally {
        // SAFETY: as for the header, and it is never dropped.
        unsafe { &*ManuallyDrop::new(self).mapping.start.cast() }
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

fn first_slot(plan_bytes: usize) -> usize {
    (size_of::<Header>() + plan_bytes).next_multiple_of(ALIGNMENT)
}

impl Deref for Board {
    type Target = Header;

    fn deref(&self) -> &Header {
        // SAFETY: it is mapped until this is dropped, and other processes change it only through its atomics.
        unsafe { &*self.front.start.cast() }
    }
}

impl Deref for Slot {
    type Target = Tally;

    fn deref(&self) -> &Tally {
        // SAFETY: as for the header.
        unsafe { &*self.mapping.start.cast() }
    }
}
