//! Reading folders, on disk or built in.

use std::{
    borrow::Cow,
    ffi::OsString,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use include_dir::{Dir, File};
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
        self.add_files(Path::new(""), &mut found)?;
        found.retain(|path| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()));
        Ok(found)
    }

    fn add_files(&self, inside: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
        ensure!(inside.components().count() <= MAX_FOLDER_DEPTH, "folders nest too deeply at {}", self.show(inside));
        for (name, is_folder) in self.entries(inside)? {
            if is_folder { self.add_files(&inside.join(name), found)? } else { found.push(inside.join(name)) }
        }
        Ok(())
    }

    /// The names in one folder, sorted, each with whether it is a folder.
    pub fn entries(&self, inside: &Path) -> Result<Vec<(OsString, bool)>> {
        let mut found = Vec::new();
        match self {
            Self::Disk(root) => {
                let folder = root.join(inside);
                ensure!(!root.is_file(), "{} is a file, where a folder is needed", show_path(root));
                for entry in
                    fs::read_dir(&folder).with_context(|| format!("cannot read the folder {}", show_path(&folder)))?
                {
                    let entry = entry?;
                    let is_file = entry.file_type()?.is_file() || entry.path().is_file();
                    found.extend((is_file || entry.path().is_dir()).then(|| (entry.file_name(), !is_file)));
                }
            }
            Self::BuiltIn(_, dir) | Self::Compressed(_, dir) => {
                let entries = built_in_folder(dir, inside).into_iter().flat_map(Dir::entries);
                found.extend(
                    entries.filter_map(|entry| Some((entry.path().file_name()?.to_owned(), entry.as_dir().is_some()))),
                );
            }
        }
        found.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
        found.sort();
        Ok(found)
    }

    pub fn has_folder(&self, inside: &Path) -> bool {
        match self {
            Self::Disk(root) => root.join(inside).is_dir(),
            Self::BuiltIn(_, dir) | Self::Compressed(_, dir) => built_in_folder(dir, inside).is_some(),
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

/// `Dir`'s own look-ups go through the whole tree.
fn built_in_folder(root: &'static Dir<'static>, inside: &Path) -> Option<&'static Dir<'static>> {
    inside.iter().try_fold(root, |dir, name| dir.dirs().find(|inner| inner.path().file_name() == Some(name)))
}

fn built_in_file(root: &'static Dir<'static>, file: &Path) -> Option<&'static File<'static>> {
    let name = file.file_name()?;
    let ends_so = |path: &Path| path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes());
    built_in_folder(root, file.parent()?)?.files().find(|it| ends_so(it.path()) && it.path().file_name() == Some(name))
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
