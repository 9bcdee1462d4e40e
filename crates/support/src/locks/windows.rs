//! Locks, and paths that are no files.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io,
    os::windows::{fs::OpenOptionsExt, io::AsRawHandle},
    path::Path,
    thread,
    time::Duration,
};

use windows_sys::Win32::{
    Foundation::ERROR_SHARING_VIOLATION,
    Storage::FileSystem::{FILE_FLAG_DELETE_ON_CLOSE, LockFile},
};

pub const NULL_DEVICE: &str = "NUL";
const LOCK_FILE: &str = ".cl-errata-lock";
const RETRY_INTERVAL: Duration = Duration::from_millis(10);
/// A file that is being deleted is refused in the same words as one that we may not write.
const MOST_REFUSALS: usize = 50;

/// Whether the path stands for a device or a pipe.
pub fn names_a_descriptor(path: &Path) -> bool {
    // `NUL` and `CON` resolve to this form too.
    std::path::absolute(path).is_ok_and(|path| path.as_os_str().as_encoded_bytes().starts_with(br"\\.\"))
}

/// Waits until no other process has the folder locked. Dropping the result unlocks it.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    // A folder cannot be locked. This file can be open only once, and is gone when it closes, however that happens.
    let mut options = File::options();
    options.write(true).create(true).share_mode(0).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut refusals = 0;
    loop {
        match options.open(folder.join(LOCK_FILE)) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => refusals = 0,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && refusals < MOST_REFUSALS => refusals += 1,
            opened => return opened,
        }
        thread::sleep(RETRY_INTERVAL);
    }
}

/// Makes others' `try_lock` fail until the file is closed. They can still read it.
pub fn mark_in_use(file: &File) -> io::Result<()> {
    // A lock keeps readers out of its range, so this is one byte far beyond the end.
    // SAFETY: the handle is open, and the call takes no pointer.
    let is_locked = unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) } != 0;
    if is_locked { Ok(()) } else { Err(io::Error::last_os_error()) }
}
