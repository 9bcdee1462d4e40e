//! Host memory that is handed to the driver. It is known by address only, since the driver writes to it at will.

use std::{ffi::CStr, ops::Range, ptr};

use anyhow::{Result, ensure};

use crate::{os::GuardedPages, spec::Type};

/// Spare zeroed bytes after each `host(…)`, so that an accepted overrun is seen as accepted and not as a crash.
const HOST_SLACK: usize = 64 << 10;
/// Zeros after each list, so that a count that is too large, or a missing terminator, reads something defined.
const LIST_SLACK: usize = 256;
/// Enough for any OpenCL type.
const LIST_ALIGNMENT: usize = 128;
const PAGE: usize = 4096;
const CHUNK: usize = 64 << 10;
const MOST_SPARE: usize = 4;
/// A process may have about 65,000 mappings, and a block with guards takes two or three. So a loop's later small blocks
/// are cut from slabs.
const MOST_SMALL_WITH_GUARDS: usize = 1024;
const MOST_WITH_GUARDS: usize = 20_000;
const SLAB: usize = 64 << 20;

/// The case has asked for more than its budget.
#[derive(Debug, thiserror::Error)]
#[error("the case takes too much host memory")]
pub struct OverBudget;

#[derive(Default)]
pub struct Arena {
    pages: Vec<GuardedPages>,
    /// Those that hold up to a chunk. They are all alike, so a later arena can have them.
    small: Vec<GuardedPages>,
    spare: Vec<GuardedPages>,
    /// The unused part of the chunk that lists are cut from.
    free: Range<usize>,
    /// And that of the last slab.
    free_in_slab: Range<usize>,
    bytes: usize,
    pub budget: Option<usize>,
}

impl Arena {
    /// An empty arena that starts with some of this one's pages, since clearing them costs less than mapping new ones.
    pub fn recycled(self) -> Self {
        Self { spare: self.small.into_iter().chain(self.spare).take(MOST_SPARE).collect(), ..Self::default() }
    }

    /// How much has been given out, in whole pages.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes.max(1).next_multiple_of(PAGE);
        ensure!(self.budget.is_none_or(|budget| self.bytes <= budget), OverBudget);
        Ok(())
    }

    fn map(&self, bytes: usize) -> Result<GuardedPages> {
        ensure!(self.pages.len() < MOST_WITH_GUARDS, "a case has at most {MOST_WITH_GUARDS} guarded or large blocks");
        Ok(GuardedPages::new(bytes)?)
    }

    fn cut_from_slab(&mut self, bytes: usize) -> Result<usize> {
        let needed = (bytes + LIST_SLACK).next_multiple_of(PAGE);
        if self.free_in_slab.len() < needed {
            let slab = self.map(SLAB + HOST_SLACK)?;
            self.free_in_slab = slab.range().start..slab.range().start + SLAB;
            self.pages.push(slab);
        }
        self.free_in_slab.start += needed;
        Ok(self.free_in_slab.start - needed)
    }

    pub fn host(&mut self, bytes: usize) -> Result<usize> {
        self.spend(bytes)?;
        if bytes <= SLAB / 64 && self.small.len() + self.pages.len() >= MOST_SMALL_WITH_GUARDS {
            return self.cut_from_slab(bytes);
        }
        let is_small = (1..=CHUNK).contains(&bytes);
        let pages = match is_small.then(|| self.spare.pop()).flatten() {
            Some(pages) => {
                // SAFETY: the pages are ours and writable, and are known by address only.
                unsafe { ptr::write_bytes(pages.range().start as *mut u8, 0, pages.range().len()) };
                pages
            }
            None => self.map(bytes + HOST_SLACK)?,
        };
        let address = pages.range().start;
        if is_small { &mut self.small } else { &mut self.pages }.push(pages);
        Ok(address)
    }

    /// Like `host`, with these contents.
    pub fn host_with(&mut self, contents: &[u8]) -> Result<usize> {
        let address = self.host(contents.len())?;
        // SAFETY: `host` gave that many writable bytes.
        unsafe { write_bytes(address, contents) };
        Ok(address)
    }

    /// A copy whose last byte is the last before an inaccessible page.
    pub fn guarded(&mut self, contents: &[u8], is_writable: bool) -> Result<usize> {
        self.spend(contents.len())?;
        let pages = self.map(contents.len())?;
        let address = pages.range().end - contents.len();
        // SAFETY: the pages are writable, and hold at least that many bytes.
        unsafe { write_bytes(address, contents) };
        if !is_writable {
            pages.set_writable(false)?;
        }
        self.pages.push(pages);
        Ok(address)
    }

    pub fn zeroed(&mut self, bytes: usize) -> Result<usize> {
        let needed = (bytes + LIST_SLACK).next_multiple_of(LIST_ALIGNMENT);
        if self.free.len() < needed {
            let start = self.host(needed.max(CHUNK))?;
            self.free = start..start + needed.max(CHUNK);
        }
        self.free.start += needed;
        Ok(self.free.start - needed)
    }

    pub fn copy(&mut self, bytes: &[u8]) -> Result<usize> {
        let address = self.zeroed(bytes.len())?;
        // SAFETY: `zeroed` gave that many writable bytes, which nothing else refers to yet.
        unsafe { write_bytes(address, bytes) };
        Ok(address)
    }
}

/// # Safety
///
/// Either that many bytes are writable at the address and no reference to them exists, or this process is a worker.
pub unsafe fn write_bytes(address: usize, bytes: &[u8]) {
    // SAFETY: the caller's promise.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) };
}

/// # Safety
///
/// Either the bytes stay readable while the iterator is used, or this process is a worker. There a wrong address ends
/// the process, which its parent reports as an error of the harness.
pub unsafe fn read_bytes(address: usize, count: usize) -> impl Iterator<Item = u8> {
    // SAFETY: the caller's promise. Volatile, since the driver's threads may be writing.
    (0..count).map(move |offset| unsafe { ptr::read_volatile(address.wrapping_add(offset) as *const u8) })
}

/// # Safety
///
/// As for [`read_bytes`], for the element's bytes.
pub unsafe fn read_element(address: usize, element: Type, index: usize) -> i128 {
    // SAFETY: the caller's promise.
    let bytes = unsafe { read_bytes(address.wrapping_add(index.wrapping_mul(element.size())), element.size()) };
    element.decode(bytes.enumerate().fold(0, |word, (place, byte)| word | u64::from(byte) << (8 * place)))
}

/// # Safety
///
/// As for [`read_bytes`], up to a NUL, which all unguarded memory of an [`Arena`] ends in. NULL reads as empty.
pub unsafe fn read_c_string(address: usize) -> Vec<u8> {
    if address == 0 {
        return Vec::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(address as *const _) }.to_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recycled_memory_is_zeroed_to_the_end_of_its_slack() {
        let mut arena = Arena::default();
        let address = arena.host(1).unwrap();
        // SAFETY: the smallest block is rounded up to a chunk, and the slack follows it.
        unsafe { write_bytes(address, &vec![7; CHUNK + HOST_SLACK]) };
        let mut arena = arena.recycled();
        assert_eq!(arena.host(CHUNK).unwrap(), address);
        // SAFETY: the arena holds that many bytes there.
        assert!(unsafe { read_bytes(address, CHUNK + HOST_SLACK) }.all(|byte| byte == 0));
    }
}
