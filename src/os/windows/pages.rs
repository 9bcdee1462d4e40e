//! Memory straight from the kernel.

use std::{io, mem, ptr};

use windows_sys::Win32::System::{
    Diagnostics::Debug::ReadProcessMemory,
    Memory::{
        MEM_COMMIT, MEM_IMAGE, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION, PAGE_NOACCESS, PAGE_READONLY,
        PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect, VirtualQuery,
    },
    Threading::GetCurrentProcess,
};

use super::checked;

/// Zeroed pages between two inaccessible stretches, so that a long overrun always ends the same way.
pub struct GuardedPages {
    reserved: usize,
    usable_bytes: usize,
}

impl GuardedPages {
    const GUARD: usize = 64 << 10;

    pub fn new(bytes: usize) -> io::Result<Self> {
        let usable_bytes = bytes.next_multiple_of(Self::GUARD);
        let allocate = |address: usize, bytes, kind, access| {
            // SAFETY: it reserves addresses of the kernel's choice, or commits some of those just reserved.
            match unsafe { VirtualAlloc(address as _, bytes, kind, access) } as usize {
                0 => Err(io::Error::last_os_error()),
                start => Ok(start),
            }
        };
        let pages =
            Self { reserved: allocate(0, usable_bytes + 2 * Self::GUARD, MEM_RESERVE, PAGE_NOACCESS)?, usable_bytes };
        if usable_bytes > 0 {
            allocate(pages.address(), usable_bytes, MEM_COMMIT, PAGE_READWRITE)?;
        }
        Ok(pages)
    }

    pub fn address(&self) -> usize {
        self.reserved + Self::GUARD
    }

    /// The first inaccessible address after the pages.
    pub fn end(&self) -> usize {
        self.address() + self.usable_bytes
    }

    pub fn forbid_writes(&self) -> io::Result<()> {
        if self.usable_bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is ours, and is known by address only.
        checked(unsafe { VirtualProtect(self.address() as _, self.usable_bytes, PAGE_READONLY, &mut 0) })
    }
}

impl Drop for GuardedPages {
    fn drop(&mut self) {
        // SAFETY: this is the whole of a reservation that we own.
        unsafe { VirtualFree(self.reserved as _, 0, MEM_RELEASE) };
    }
}

/// Whether these few bytes can be read, found without touching them: the kernel refuses where we would crash.
pub fn is_readable(address: usize, bytes: usize) -> bool {
    let mut copy = [0_u8; 256];
    // SAFETY: the kernel checks the address, and the copy has room.
    bytes <= copy.len()
        && unsafe {
            ReadProcessMemory(GetCurrentProcess(), address as _, copy.as_mut_ptr().cast(), bytes, ptr::null_mut())
        } != 0
}

/// Where the library that holds the address is loaded. It takes no lock that a dying process may hold.
pub fn library_base(address: usize) -> Option<usize> {
    // SAFETY: all zeros is a valid answer, the size is its own, and any address may be asked about.
    let region = unsafe {
        let mut region: MEMORY_BASIC_INFORMATION = mem::zeroed();
        VirtualQuery(address as _, &mut region, size_of_val(&region));
        region
    };
    (region.Type == MEM_IMAGE).then_some(region.AllocationBase as usize)
}

/// Windows's heap needs no warning.
pub fn expect_many_allocations() {}
