//! Counts the calls of `free` for the addresses at which non-blocking transfers start.
//!
//! A checksum misses a free that changes no byte, and any free of memory that the transfer itself fills.

use std::{
    ffi::c_void,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::elf::Library;

const SLOT_BITS: u32 = 10;
/// An address needs no more than the other bits.
const COUNT_BITS: u32 = 7;
const MOST_COUNTED: usize = (1 << COUNT_BITS) - 1;

/// Each has an address and its count. A new address pushes out the old one, whose count then starts again.
static SLOTS: [AtomicUsize; 1 << SLOT_BITS] = [const { AtomicUsize::new(0) }; _];

fn slot(address: usize) -> &'static AtomicUsize {
    &SLOTS[address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (usize::BITS - SLOT_BITS)]
}

/// If it has grown since an earlier answer, the memory has been freed since then.
pub fn count(address: usize) -> usize {
    let held = slot(address).load(Relaxed);
    if held >> COUNT_BITS == address && held & MOST_COUNTED < MOST_COUNTED {
        return held & MOST_COUNTED;
    }
    slot(address).store(address << COUNT_BITS, Relaxed);
    0
}

unsafe extern "C" fn free(pointer: *mut c_void) {
    let counted = |held: usize| ((held ^ pointer.addr() << COUNT_BITS) < MOST_COUNTED).then(|| held + 1);
    let _ = slot(pointer.addr()).fetch_update(Relaxed, Relaxed, counted);
    // SAFETY: it is the caller's own call, to the function that the caller was bound to.
    unsafe { libc::free(pointer) }
}

/// Only calls are redirected, so pointers to `free` stay equal. `is_start` tells that no library has been opened yet.
pub fn hook(libraries: &[Library], is_start: bool) {
    let usual = (libc::free as *const ()).addr();
    // A program's own `free` may be a stub that jumps through the very binding that would be changed.
    if libraries.iter().any(|library| library.path.is_empty() && library.holds(usual)) {
        return;
    }
    for library in libraries.iter().filter(|library| !library.holds(usual) && !library.holds(own())) {
        for place in library.calls("free") {
            // SAFETY: the place is a binding, and ours passes each call on to the function that it holds or would hold.
            unsafe {
                let bound = place.read_unaligned();
                // A library that was opened later may look elsewhere first, when its first call comes.
                let will_be_usual = library.holds(bound) && (is_start || library.path.is_empty());
                if bound == usual || will_be_usual {
                    library.overwrite(place, own());
                }
            }
        }
    }
}

fn own() -> usize {
    (free as *const ()).addr()
}
