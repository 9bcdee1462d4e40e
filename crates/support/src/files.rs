//! Reading folders, on disk or built in.

use std::{
    borrow::Cow,
    fs,
    io::Read,
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use include_dir::{Dir, DirEntry, File};
use miniz_oxide::inflate::decompress_to_vec;

const MAX_FOLDER_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub enum Folder {
    Disk(PathBuf),
    BuiltIn(&'static str, &'static Dir<'static>),
    /// Built in, with each file deflated by the build script.
    Compressed(&'static str, &'static Dir<'static>),
}

impl Folder {
    /// Relative paths, sorted, at any depth. Hidden files and folders are left out.
    pub fn files_ending(&self, suffix: &str) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        match self {
            Self::Disk(root) => list_disk(root, Path::new(""), &mut found)?,
            Self::BuiltIn(_, dir) | Self::Compressed(_, dir) => list_built_in(dir, &mut found),
        }
        found.retain(|path| path.to_string_lossy().ends_with(suffix));
        found.sort();
        Ok(found)
    }

    pub fn exists(&self) -> bool {
        match self {
            Self::Disk(root) => root.is_dir(),
            Self::BuiltIn(..) | Self::Compressed(..) => true,
        }
    }

    pub fn has(&self, file: &Path) -> bool {
        match self {
            Self::Disk(root) => root.join(file).is_file(),
            Self::BuiltIn(_, dir) | Self::Compressed(_, dir) => built_in_file(dir, file).is_some(),
        }
    }

    /// Refuses a file of more than `limit` bytes without reading all of it.
    pub fn read(&self, file: &Path, limit: u64) -> Result<Cow<'static, [u8]>> {
        let cannot = || format!("cannot read {}", self.show(file));
        match self {
            Self::BuiltIn(_, dir) => Ok(built_in_file(dir, file).with_context(cannot)?.contents().into()),
            Self::Compressed(_, dir) => {
                let inflated = built_in_file(dir, file).and_then(|file| decompress_to_vec(file.contents()).ok());
                Ok(inflated.with_context(cannot)?.into())
            }
            Self::Disk(root) => {
                let mut bytes = Vec::new();
                let opened = fs::File::open(root.join(file)).with_context(cannot)?;
                opened.take(limit + 1).read_to_end(&mut bytes).with_context(cannot)?;
                ensure!(bytes.len() as u64 <= limit, "{} is over the limit of {} MiB", self.show(file), limit >> 20);
                Ok(bytes.into())
            }
        }
    }

    pub fn read_text(&self, file: &Path) -> Result<String> {
        self.read_text_within(file, 256 << 20)
    }

    pub fn read_text_within(&self, file: &Path, limit: u64) -> Result<String> {
        decode(&self.read(file, limit)?).with_context(|| format!("{} is not UTF-8 or UTF-16 text", self.show(file)))
    }

    /// The path to put in a message.
    pub fn show(&self, file: &Path) -> String {
        match self {
            Self::Disk(root) => show_path(&root.join(file)),
            Self::BuiltIn(name, _) | Self::Compressed(name, _) => format!("<built-in>/{name}/{}", file.display()),
        }
    }
}

/// Relative to the working directory, if it lies inside.
pub fn show_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = dunce::simplified(path);
    let inside = path.strip_prefix(&here).ok().filter(|inside| !inside.as_os_str().is_empty());
    inside.unwrap_or(path).display().to_string()
}

fn list_disk(root: &Path, inside: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let folder = root.join(inside);
    ensure!(!root.is_file(), "{} is a file, where a folder is needed", show_path(root));
    ensure!(inside.components().count() <= MAX_FOLDER_DEPTH, "folders nest too deeply at {}", folder.display());
    for entry in fs::read_dir(&folder).with_context(|| format!("cannot read the folder {}", show_path(&folder)))? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let relative = inside.join(entry.file_name());
        if entry.file_type()?.is_file() || entry.path().is_file() {
            found.push(relative);
        } else if entry.path().is_dir() {
            list_disk(root, &relative, found)?;
        }
    }
    Ok(())
}

/// `Dir::get_file` parses the path of every file in the tree, which took a third of the time of `explain`.
fn built_in_file(dir: &'static Dir<'static>, file: &Path) -> Option<&'static File<'static>> {
    // Built-in paths have `/` on every system.
    built_in_file_at(dir, file.to_str()?.replace(MAIN_SEPARATOR, "/").as_bytes())
}

fn built_in_file_at(dir: &'static Dir<'static>, wanted: &[u8]) -> Option<&'static File<'static>> {
    dir.entries().iter().find_map(|entry| {
        match (entry, wanted.strip_prefix(entry.path().as_os_str().as_encoded_bytes())?) {
            (DirEntry::File(found), []) => Some(found),
            (DirEntry::Dir(inner), [b'/', ..]) => built_in_file_at(inner, wanted),
            _ => None,
        }
    })
}

fn list_built_in(dir: &Dir, found: &mut Vec<PathBuf>) {
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => list_built_in(inner, found),
            DirEntry::File(file) => found.push(file.path().to_owned()),
        }
    }
}

/// An error that names the first marker of an unresolved merge, if the text has one.
pub fn conflict_marker(text: &str) -> Option<anyhow::Error> {
    let line = text.lines().position(|line| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> "))? + 1;
    Some(anyhow!("line {line} is a merge conflict marker; resolve the conflict"))
}

/// A text that was built in, perhaps from a checkout with CRLF line ends.
pub fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Text as editors save it, with `\n` for every line end.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (encoding, skip) = encoding_rs::Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..=255, 0, ..] => (encoding_rs::UTF_16LE, 0),
        [0, 1..=255, ..] => (encoding_rs::UTF_16BE, 0),
        _ => (encoding_rs::UTF_8, 0),
    });
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[skip..])?;
    Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}
