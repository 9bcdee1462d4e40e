//! Has the driver copy a launch's memories into a mapped file, just before the launch runs. Nothing here waits: the
//! contents may depend on commands that are pending, or on a user event that the program has yet to set.

use std::{
    fs::File,
    io, mem,
    os::fd::AsRawFd,
    path::Path,
    ptr,
    sync::atomic::{AtomicU8, Ordering::Acquire},
};

use cl_errata_model::{Form, Operand};
use cl_errata_watch_protocol::capture::Omission;

use super::constant;
use crate::{context_callback::muted, driver::Driver};

/// So much of the disk is left to the program.
const SPARE_BYTES: u64 = 32 << 20;

/// It has no `Drop`, since the driver may write to it until it is filled.
pub struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    pub fn create(path: &Path, length: usize) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        let (descriptor, access) = (file.as_raw_fd(), libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: all zeros is a valid `statvfs`, the descriptor is open, and the mapping is a new one.
        unsafe {
            let (mut disk, mut limit) = (mem::zeroed::<libc::statvfs>(), mem::zeroed::<libc::rlimit>());
            if libc::fstatvfs(descriptor, &mut disk) == 0
                && disk.f_bavail * disk.f_frsize < 2 * length as u64 + SPARE_BYTES
            {
                return Err(io::ErrorKind::StorageFull.into());
            }
            // Growing a file past this limit would be a SIGXFSZ.
            if libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 && limit.rlim_cur < length as u64 + SPARE_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            // A hole in a full disk would be a SIGBUS.
            if let error @ 1.. = libc::posix_fallocate(descriptor, 0, length as libc::off_t) {
                return Err(io::Error::from_raw_os_error(error));
            }
            match libc::mmap(ptr::null_mut(), length, access, libc::MAP_SHARED, descriptor, 0) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                start => Ok(Self { start: start as usize, length }),
            }
        }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn is_filled(&self) -> bool {
        // SAFETY: the first byte is mapped until `close`.
        unsafe { AtomicU8::from_ptr(self.start as *mut u8) }.load(Acquire) != 0
    }

    pub fn close(self) {
        if self.is_filled() {
            // SAFETY: the mapping is this value's own, and the driver's last write to it has happened.
            unsafe { libc::munmap(self.start as *mut _, self.length) };
        }
    }
}

/// Enqueues reads that wait for what the launch waits for.
pub struct Reader<'r> {
    driver: &'r Driver,
    queue: usize,
    context: usize,
    waits: &'r [usize],
    /// The events of the reads.
    reads: Vec<usize>,
    own_buffers: Vec<usize>,
}

impl<'r> Reader<'r> {
    pub fn new(driver: &'r Driver, queue: usize, context: usize, waits: &'r [usize]) -> Self {
        Self { driver, queue, context, waits, reads: Vec::new(), own_buffers: Vec::new() }
    }

    /// `from` is a handle, or the address of shared memory. `to` is in a [`Mapping`], with room for the operand.
    pub fn read(&mut self, from: usize, operand: &Operand, to: usize) -> Result<(), Omission> {
        let (bytes, waits, origin) = (operand.bytes, self.waits, [0_usize; 3]);
        let is_hidden = operand.flags & (constant("CL_MEM_HOST_NO_ACCESS") | constant("CL_MEM_HOST_WRITE_ONLY")) != 0;
        let origin = origin.as_ptr() as usize;
        let region = if let Form::Image { region, .. } = &operand.form { Some(region.as_ptr() as usize) } else { None };
        match region {
            _ if is_hidden => {
                let copy = self.buffer(0, bytes, 0)?;
                let copied = match region {
                    Some(region) => self.enqueue("clEnqueueCopyImageToBuffer", &[from, copy, origin, region, 0], waits),
                    None => self.enqueue("clEnqueueCopyBuffer", &[from, copy, 0, 0, bytes], waits),
                }?;
                self.enqueue("clEnqueueReadBuffer", &[copy, 0, 0, bytes, to], &[copied])
            }
            Some(region) => self.enqueue("clEnqueueReadImage", &[from, 0, origin, region, 0, 0, to], waits),
            None if operand.form == Form::Shared => self.enqueue("clEnqueueSVMMemcpy", &[0, to, from, bytes], waits),
            None => self.enqueue("clEnqueueReadBuffer", &[from, 0, 0, bytes, to], waits),
        }
        .map(drop)
    }

    /// Sets the mapping's first byte after the reads, and gives that command's event. A callback could come too late.
    pub fn finish(mut self, mapping: usize) -> Result<usize, Omission> {
        static SET: u8 = 1;
        let flag = self.buffer(constant("CL_MEM_COPY_HOST_PTR"), 1, &raw const SET as usize)?;
        let event =
            self.enqueue("clEnqueueReadBuffer", &[flag, 0, 0, 1, mapping], &[self.waits, &self.reads].concat())?;
        self.reads.pop();
        Ok(event)
    }

    fn buffer(&mut self, flags: usize, bytes: usize, contents: usize) -> Result<usize, Omission> {
        let mut code = 0_i32;
        // SAFETY: the context is live, and `contents` is NULL or has that many bytes.
        let made = muted(|| unsafe {
            self.driver.call("clCreateBuffer", &[self.context, flags, bytes, contents, &raw mut code as usize])
        });
        let buffer = made.filter(|buffer| *buffer != 0).ok_or(Omission::Unreadable(code))?;
        self.own_buffers.push(buffer);
        Ok(buffer)
    }

    fn enqueue(&mut self, function: &str, operands: &[usize], waits: &[usize]) -> Result<usize, Omission> {
        let mut event = 0_usize;
        let ending = [waits.len(), if waits.is_empty() { 0 } else { waits.as_ptr() as usize }, &raw mut event as usize];
        // SAFETY: the objects are those of a valid launch, or ours, and the host memory stays mapped until it is filled.
        let code =
            muted(|| unsafe { self.driver.call(function, [&self.queue].into_iter().chain(operands).chain(&ending)) });
        match code.map_or(cl_errata_spec::constant("CL_INVALID_OPERATION").unwrap_or(-1) as i32, |code| code as i32) {
            0 => {
                self.reads.push(event);
                Ok(event)
            }
            code => Err(Omission::Unreadable(code)),
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        self.reads.iter().for_each(|event| release(self.driver, "clReleaseEvent", *event));
        self.own_buffers.iter().for_each(|buffer| release(self.driver, "clReleaseMemObject", *buffer));
    }
}

/// Only for what a [`Reader`] has made.
pub fn release(driver: &Driver, function: &str, object: usize) {
    // SAFETY: the reference is ours, and pending commands hold their own.
    unsafe { driver.call(function, &[object]) };
}
