//! Writing files whole or not at all.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Context, Result};

use crate::{files::show_path, locks};

const DRAFT_PREFIX: &str = ".cl-errata-draft-";

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// A reader sees the old file or the new one, even after a kill or on a full disk.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    let written = if is_standard_output(path) {
        io::stdout().write_all(contents).and_then(|()| io::stdout().flush())
    } else if locks::names_a_descriptor(path) || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        // Renaming would replace a pipe, and truncating would erase the log that a descriptor leads to.
        fs::File::options().append(true).open(path).and_then(|mut stream| stream.write_all(contents))
    } else {
        replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), contents)
    };
    match written {
        // The reader has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.with_context(|| format!("cannot write {}", show_path(path))),
    }
}

/// Gets rid of what an earlier run wrote there. A link is kept, so its target is emptied. Streams are left alone.
pub fn discard(path: &Path) -> Result<()> {
    let discarded = match () {
        () if is_standard_output(path) || locks::names_a_descriptor(path) || !path.is_file() => Ok(()),
        () if path.is_symlink() => fs::write(path, ""),
        () => fs::remove_file(path),
    };
    discarded.with_context(|| format!("cannot write {}", show_path(path)))
}

/// Whether writing to one would overwrite, or mix with, what is written to the other. Neither need exist yet.
pub fn is_same_destination(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let inside = |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
        path.ancestors().find_map(inside).unwrap_or_else(|| path.clone())
    };
    resolved(a) == resolved(b) && a != Path::new(locks::NULL_DEVICE)
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    if SWEPT.lock().is_ok_and(|mut swept| swept.insert(folder.to_owned())) {
        remove_abandoned_drafts(folder);
    }
    let mut draft = loop {
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |path| fs::File::create_new(path))?;
        // Where files cannot be locked, no draft is taken for abandoned either.
        let _ = locks::mark_in_use(draft.as_file());
        // Another process may have removed it in the moment before the lock.
        if draft.path().try_exists()? {
            break draft;
        }
    };
    draft.as_file_mut().write_all(contents)?;
    // On Windows, `persist` cannot replace a file that someone is reading, and this can.
    fs::rename(draft.path(), path)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// A writer locks its draft, so one without a lock is what a killed process left. It harms nothing if it must stay.
pub fn remove_abandoned_drafts(folder: &Path) {
    let is_draft = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
    };
    for draft in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_draft) {
        if let Ok(file) = fs::File::open(draft.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(draft.path());
        }
    }
}
