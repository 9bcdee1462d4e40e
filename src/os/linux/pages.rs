//! Memory straight from the kernel.

use std::{io, os::fd::AsRawFd, ptr};

/// Zeroed pages between two inaccessible stretches, so that a long overrun always ends the same way.
pub struct GuardedPages {
    start: usize,
    length: usize,
}

impl GuardedPages {
    /// A multiple of every page size in use.
    const GUARD: usize = 64 << 10;

    pub fn new(bytes: usize) -> io::Result<Self> {
        let usable = bytes.next_multiple_of(Self::GUARD);
        let length = usable + 2 * Self::GUARD;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping, at an address of the kernel's choice, disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Self { start: start as usize, length };
        // SAFETY: the range lies inside the mapping just made.
        match unsafe { libc::mprotect(start.byte_add(Self::GUARD), usable, libc::PROT_READ | libc::PROT_WRITE) } {
            0 => Ok(pages),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn address(&self) -> usize {
        self.start + Self::GUARD
    }

    /// The first inaccessible address after the pages.
    pub fn end(&self) -> usize {
        self.start + self.length - Self::GUARD
    }

    pub fn forbid_writes(&self) -> io::Result<()> {
        // SAFETY: the range lies inside our mapping, which is known by address only.
        match unsafe { libc::mprotect(self.address() as *mut _, self.end() - self.address(), libc::PROT_READ) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for GuardedPages {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a mapping that we own.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}

/// Whether these few bytes can be read, found without touching them: the kernel answers EFAULT where we would crash.
pub fn is_readable(address: usize, bytes: usize) -> bool {
    io::pipe().is_ok_and(|(_reader, writer)| {
        // SAFETY: the kernel checks the address, and only reads from it.
        let written = unsafe { libc::write(writer.as_raw_fd(), address as *const _, bytes.min(libc::PIPE_BUF)) };
        usize::try_from(written) == Ok(bytes)
    })
}

/// glibc otherwise grows each thread's heap by a system call for every page.
pub fn expect_many_allocations() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 16 << 20)
    };
}
