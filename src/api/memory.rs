//! Host memory that is handed to the driver. It is known by address only, since the driver writes to it at will.

use std::{ffi::CStr, io, ptr};

use crate::{os::GuardedPages, spec::Type};

/// Spare zeroed bytes after each `host(…)`, so that an accepted overrun is seen as accepted and not as a crash.
const HOST_SLACK: usize = 64 << 10;
/// Zeros after each list, so that a count that is too large, or a missing terminator, reads something defined.
const LIST_SLACK: usize = 256;
/// Enough for any OpenCL type.
const LIST_ALIGNMENT: usize = 128;
const CHUNK: usize = 64 << 10;
const MOST_SPARE: usize = 4;

#[derive(Default)]
pub struct Arena {
    pages: Vec<GuardedPages>,
    /// Those that hold up to a chunk. They are all alike, so a later arena can have them.
    small: Vec<GuardedPages>,
    spare: Vec<GuardedPages>,
    /// The unused part of the chunk that lists are cut from.
    free: std::ops::Range<usize>,
}

impl Arena {
    /// An empty arena that starts with some of this one's pages, since clearing them costs less than mapping new ones.
    pub fn recycled(self) -> Self {
        Self { spare: self.small.into_iter().chain(self.spare).take(MOST_SPARE).collect(), ..Self::default() }
    }

    pub fn host(&mut self, bytes: usize) -> io::Result<usize> {
        let is_small = (1..=CHUNK).contains(&bytes);
        let pages = match is_small.then(|| self.spare.pop()).flatten() {
            Some(pages) => {
                // SAFETY: the pages are ours and writable, and are known by address only.
                unsafe { ptr::write_bytes(pages.address() as *mut u8, 0, pages.end() - pages.address()) };
                pages
            }
            None => GuardedPages::new(bytes + HOST_SLACK)?,
        };
        let address = pages.address();
        if is_small { &mut self.small } else { &mut self.pages }.push(pages);
        Ok(address)
    }

    /// Like `host`, with these contents.
    pub fn host_with(&mut self, contents: &[u8]) -> io::Result<usize> {
        let address = self.host(contents.len())?;
        // SAFETY: `host` gave that many writable bytes.
        unsafe { write_bytes(address, contents) };
        Ok(address)
    }

    /// A copy whose last byte is the last before an inaccessible page.
    pub fn guarded(&mut self, contents: &[u8], is_writable: bool) -> io::Result<usize> {
        let pages = GuardedPages::new(contents.len())?;
        let address = pages.end() - contents.len();
        // SAFETY: the pages are writable, and hold at least that many bytes.
        unsafe { write_bytes(address, contents) };
        if !is_writable {
            pages.forbid_writes()?;
        }
        self.pages.push(pages);
        Ok(address)
    }

    pub fn zeroed(&mut self, bytes: usize) -> io::Result<usize> {
        let needed = (bytes + LIST_SLACK).next_multiple_of(LIST_ALIGNMENT);
        if self.free.len() < needed {
            let start = self.host(needed.max(CHUNK))?;
            self.free = start..start + needed.max(CHUNK);
        }
        self.free.start += needed;
        Ok(self.free.start - needed)
    }

    pub fn copy(&mut self, bytes: &[u8]) -> io::Result<usize> {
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
