//! Locks, and paths that are no files.

use std::{fs::File, io, path::Path};

pub const NULL_DEVICE: &str = "/dev/null";

/// Whether the path stands for a file that is already open, as `/dev/stdout` does.
pub fn names_a_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|start| path.starts_with(start))
}

/// Waits until no other process has the folder locked. Dropping the result unlocks it.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    File::open(folder).and_then(|folder| folder.lock().map(|()| folder))
}

/// Makes others' `try_lock` fail until the file is closed. They can still read it.
pub fn mark_in_use(file: &File) -> io::Result<()> {
    file.lock()
}
