//! Windows's calls for memory.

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

/// Inaccessible addresses.
pub fn reserve(bytes: usize) -> io::Result<usize> {
    // SAFETY: it reserves addresses of the kernel's choice.
    let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_NOACCESS) } as usize;
    checked((start != 0).into()).map(|()| start)
}

/// Safety: the range is reserved, and no reference leads into it.
pub unsafe fn allow(start: usize, bytes: usize, is_writable: bool) -> io::Result<()> {
    // SAFETY: the caller's promise. Committing a page again keeps its contents.
    unsafe {
        checked((!VirtualAlloc(start as _, bytes, MEM_COMMIT, PAGE_READWRITE).is_null()).into())?;
        checked(VirtualProtect(start as _, bytes, if is_writable { PAGE_READWRITE } else { PAGE_READONLY }, &mut 0))
    }
}

/// Safety: it is the whole of a reservation, and no reference leads into it.
pub unsafe fn release(start: usize, _bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { VirtualFree(start as _, 0, MEM_RELEASE) };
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
