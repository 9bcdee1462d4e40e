//! Memory straight from the kernel.

use std::{io, ops::Range};

use super::system::memory::{allow, release, reserve};

/// A multiple of every page size in use.
const GUARD: usize = 64 << 10;

/// Zeroed pages between two inaccessible stretches, so that a long overrun always ends the same way.
pub struct GuardedPages {
    address: usize,
    bytes: usize,
}

impl GuardedPages {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let bytes = bytes.next_multiple_of(GUARD);
        let pages = Self { address: reserve(bytes + 2 * GUARD)? + GUARD, bytes };
        pages.set_writable(true).map(|()| pages)
    }

    pub fn range(&self) -> Range<usize> {
        self.address..self.address + self.bytes
    }

    pub fn set_writable(&self, is_writable: bool) -> io::Result<()> {
        // SAFETY: the range lies inside our reservation, which is known by address only.
        if self.bytes > 0 { unsafe { allow(self.address, self.bytes, is_writable) } } else { Ok(()) }
    }
}

impl Drop for GuardedPages {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a reservation that we own.
        unsafe { release(self.address - GUARD, self.bytes + 2 * GUARD) };
    }
}
