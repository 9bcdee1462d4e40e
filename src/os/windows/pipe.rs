//! The channel between a worker and its parent: a named pipe that behaves like a Unix socket.
//!
//! Its handles are overlapped. Otherwise a read could have no time limit, and while one thread waited in a read, a dying
//! thread could not write.

use std::{
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind, Write},
    net::Shutdown,
    os::windows::{
        fs::OpenOptionsExt,
        io::{AsRawHandle, OwnedHandle},
    },
    path::{Path, PathBuf},
    process, ptr,
    time::Duration,
};

use windows_sys::{
    Win32::{
        Foundation::{ERROR_IO_PENDING, ERROR_OPERATION_ABORTED, ERROR_PIPE_CONNECTED, HANDLE, WAIT_OBJECT_0},
        Storage::FileSystem::{
            FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, WriteFile,
        },
        System::{
            IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED},
            Pipes::{ConnectNamedPipe, CreateNamedPipeW, DisconnectNamedPipe, PIPE_REJECT_REMOTE_CLIENTS},
            Threading::{CreateEventW, INFINITE, WaitForSingleObject},
        },
    },
    core::BOOL,
};

use super::{checked, owned, wide};

/// More than a Unix socket holds, so that no write blocks here that would not there.
const BUFFER_BYTES: u32 = 1 << 20;

pub struct Socket(pub(super) OwnedHandle);

impl Socket {
    /// A new pipe for one client, and the path by which it connects.
    pub(super) fn listen() -> io::Result<(Self, PathBuf)> {
        let path = format!(r"\\.\pipe\cl-errata-{}-{:016x}", process::id(), RandomState::new().hash_one(()));
        let (name, mode) = (wide(&path), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE);
        // SAFETY: the name ends in a NUL, and the handle is new.
        let pipe = unsafe {
            let local = PIPE_REJECT_REMOTE_CLIENTS;
            owned(CreateNamedPipeW(name.as_ptr(), mode, local, 1, BUFFER_BYTES, BUFFER_BYTES, 0, ptr::null()))
        };
        Ok((Self(pipe?), path.into()))
    }

    pub(super) fn open_client(path: &Path) -> io::Result<OwnedHandle> {
        File::options().read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).open(path).map(Into::into)
    }

    /// Whether the client has connected, or does so within this time.
    pub(super) fn accept(&self, milliseconds: u32) -> io::Result<bool> {
        // SAFETY: `complete` gives an open pipe, and a request that outlives the operation.
        match self.complete(milliseconds, |pipe, request| unsafe { ConnectNamedPipe(pipe, request) }) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) if error.raw_os_error() != Some(ERROR_PIPE_CONNECTED as i32) => Err(error),
            _ => Ok(true),
        }
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// For the parent's end. It always shuts both directions.
    pub fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        // SAFETY: the handle is open.
        checked(unsafe { DisconnectNamedPipe(self.0.as_raw_handle()) })
    }

    /// Starts an operation, and returns only once it is over: with its count of bytes, or with `WouldBlock` if it had to
    /// be cancelled. It allocates nothing.
    fn complete(&self, milliseconds: u32, start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL) -> io::Result<usize> {
        // SAFETY: neither attributes nor a name are given, and the handle is new.
        let event = unsafe { owned(CreateEventW(ptr::null(), 1, 0, ptr::null())) }?;
        let mut request = OVERLAPPED { hEvent: event.as_raw_handle(), ..OVERLAPPED::default() };
        let (pipe, request, mut count) = (self.0.as_raw_handle(), &raw mut request, 0);
        match checked(start(pipe, request)) {
            Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => return Err(error),
            // SAFETY: the handles are open, and the request is this pipe's.
            Err(_) => unsafe {
                if WaitForSingleObject(event.as_raw_handle(), milliseconds) != WAIT_OBJECT_0 {
                    CancelIoEx(pipe, request);
                }
            },
            Ok(()) => {}
        }
        // SAFETY: as above. If the bytes came before the cancellation did, they are counted here.
        match checked(unsafe { GetOverlappedResult(pipe, request, &mut count, 1) }) {
            Err(error) if error.raw_os_error() == Some(ERROR_OPERATION_ABORTED as i32) => {
                Err(ErrorKind::WouldBlock.into())
            }
            result => result.map(|()| count as usize),
        }
    }
}

/// Fails with `WouldBlock` if nothing comes in time.
pub fn read_within(socket: &Socket, buffer: &mut [u8], patience: Duration) -> io::Result<usize> {
    let size = buffer.len().min(BUFFER_BYTES as usize) as u32;
    // SAFETY: the buffer has that many bytes, and `complete` outlasts the operation.
    let start = |pipe, request| unsafe { ReadFile(pipe, buffer.as_mut_ptr(), size, ptr::null_mut(), request) };
    socket.complete(patience.as_millis().try_into().unwrap_or(INFINITE), start)
}

impl Write for &Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = bytes.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: there are that many bytes, and `complete` outlasts the operation.
        self.complete(INFINITE, |pipe, request| unsafe {
            WriteFile(pipe, bytes.as_ptr(), size, ptr::null_mut(), request)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
