//! Puts a report in its folder, where it replaces an earlier one and touches nothing else.
//!
//! Each file's first lines name the file itself as ours. Unlike a list of files kept beside them, that holds in a fresh
//! clone and after an interrupted run, and a copy that someone keeps under another name is theirs.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::paths;
use crate::support::{
    files::{Folder, show_path},
    saving::write_atomically,
    threads::in_parallel,
};

/// What makes each file's contents, by its path inside the report.
pub type Files<'a> = BTreeMap<String, Box<dyn Fn() -> Result<String> + Sync + 'a>>;

/// The signature lies within so many bytes of a file's start.
const HEAD_BYTES: u64 = 1024;

pub fn signature(path: &str) -> String {
    format!("Written by `cl-errata report` as {path}; edits will be lost.")
}

pub fn write_all(files: &Files, folder: &Path) -> Result<()> {
    ensure!(folder.is_dir() || !folder.exists(), "{} is not a folder", show_path(folder));
    let files_in_order = Vec::from_iter(files);
    let is_foreign = |path: &str| folder.join(path).exists() && !is_ours(folder, path);
    if let Some(path) =
        in_parallel(&files_in_order, |(path, _)| is_foreign(path).then_some(path)).iter().flatten().next()
    {
        let path = show_path(&folder.join(path));
        anyhow::bail!("{path} is in the way, and no report wrote it; move it, or choose another folder with --out");
    }
    let written = in_parallel(&files_in_order, |(path, make)| {
        let (path, contents) = (folder.join(path), make()?);
        if fs::read(&path).is_ok_and(|old| old == contents.as_bytes()) {
            Ok(())
        } else {
            write_atomically(&path, contents)
        }
    });
    written.into_iter().collect::<Result<()>>()?;
    for path in candidates(folder)?.iter().filter(|path| !files.contains_key(*path) && is_ours(folder, path)) {
        remove(folder, Path::new(path))?;
    }
    Ok(())
}

fn is_ours(folder: &Path, path: &str) -> bool {
    let (file, mut head) = (folder.join(path), Vec::new());
    file.is_file()
        && fs::File::open(file).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok()
        && String::from_utf8_lossy(&head).contains(&signature(path))
}

/// Whatever lies where a report puts its files.
fn candidates(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read the folder {}", show_path(folder)))?;
    let mut found: Vec<PathBuf> = entries.map_ok(|entry| entry.file_name().into()).try_collect()?;
    for name in paths::FOLDERS.into_iter().filter(|name| folder.join(name).is_dir()) {
        let inside = Folder::Disk(folder.join(name)).files_ending("")?;
        found.extend(inside.iter().map(|path| Path::new(name).join(path)));
    }
    Ok(found.iter().map(|path| path.iter().map(|part| part.to_string_lossy()).join("/")).collect())
}

/// Removes the file, and the folders that it leaves empty.
fn remove(folder: &Path, path: &Path) -> Result<()> {
    let file = folder.join(path);
    fs::remove_file(&file).with_context(|| format!("cannot remove {}", show_path(&file)))?;
    for parent in path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
        if fs::remove_dir(folder.join(parent)).is_err() {
            break;
        }
    }
    Ok(())
}
