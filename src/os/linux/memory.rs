//! Linux's calls for memory.

use std::{io, os::fd::AsRawFd, ptr};

/// Inaccessible addresses.
pub fn reserve(bytes: usize) -> io::Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping, at an address of the kernel's choice, disturbs nothing.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

/// Safety: the range is reserved, and no reference leads into it.
pub unsafe fn allow(start: usize, bytes: usize, is_writable: bool) -> io::Result<()> {
    let access = libc::PROT_READ | if is_writable { libc::PROT_WRITE } else { 0 };
    // SAFETY: the caller's promise.
    if unsafe { libc::mprotect(start as _, bytes, access) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Safety: it is the whole of a reservation, and no reference leads into it.
pub unsafe fn release(start: usize, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start as _, bytes) };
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
