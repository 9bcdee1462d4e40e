//! Turns return addresses into the caller's place: a file and a line where there is debug information.

use std::{
    borrow::Cow,
    collections::HashMap,
    fmt, fs,
    hash::{Hash, Hasher},
    path::{Path, PathBuf},
    rc::Rc,
};

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use cl_errata_watch_protocol::message::Frame;
use object::{CompressionFormat, Object, ObjectSection};
use serde::Serialize;

use crate::{os, pool};

/// The program's mistake is not in the C++ bindings that pass it on.
const BINDINGS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Place {
    /// The file name of the library or program that made the call.
    pub library: String,
    pub offset: u64,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Place {
    /// A line may stand for several addresses, as when a loop is unrolled or the line is Python's.
    fn key(&self) -> (&str, Option<&str>, u64) {
        (&self.library, self.file.as_deref(), self.line.map_or(self.offset, u64::from))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key().hash(hasher);
    }
}

type Lines = addr2line::Context<EndianSlice<'static, LittleEndian>>;

#[derive(Default)]
pub struct Places {
    lines: HashMap<PathBuf, Option<Rc<Lines>>>,
}

impl Places {
    pub fn of(&mut self, frames: &[Frame]) -> Place {
        let Some(Frame::Native { library, offset }) = frames.first() else { return Place::default() };
        let named = pool::frames(&[(library.clone(), offset.saturating_sub(1) as usize)]).remove(0);
        let native = Place { library: named.library, offset: *offset, function: named.symbol, file: None, line: None };
        let is_binding = |file: &str| BINDINGS.iter().any(|name| Path::new(file).ends_with(name));
        let offsets = frames.iter().map_while(|frame| match frame {
            Frame::Native { library: own, offset } if own == library => Some(*offset),
            _ => None,
        });
        let lines = offsets.map_while(|at| Some(self.lines_at(library, at)).filter(|lines| !lines.is_empty()));
        // The C++ library's templates call the bindings too, as for a vector in SVM.
        let own = lines.flatten().filter(|(file, _)| !is_binding(file));
        match (own.min_by_key(|(file, _)| file.contains("/include/c++/")), frames.last()) {
            // A module that was built with `-g` is the user's own, unless it only binds OpenCL.
            (own, Some(Frame::Python { file, line, function })) if own.is_none() || is_python_binding(library) => {
                Place { function: Some(function.clone()), file: Some(file.clone()), line: Some(*line), ..native }
            }
            (Some((file, line)), _) => Place { file: Some(file), line: Some(line), ..native },
            (None, _) => native,
        }
    }

    /// The innermost first, where calls are inlined.
    fn lines_at(&mut self, library: &Path, offset: u64) -> Vec<(String, u32)> {
        let lines = self.lines.entry(library.to_owned()).or_insert_with(|| read_lines(library, true).map(Rc::new));
        // A return address may belong to the next line.
        let found = lines.as_ref().and_then(|lines| lines.find_frames(offset.saturating_sub(1)).skip_all_loads().ok());
        let Some(mut found) = found else { return Vec::new() };
        let locations = std::iter::from_fn(|| found.next().ok()?).filter_map(|inlined| inlined.location);
        locations.filter_map(|location| Some((location.file?.to_owned(), location.line?))).collect()
    }
}

/// pyopencl, or the library through which ctypes and cffi call.
fn is_python_binding(library: &Path) -> bool {
    library.iter().any(|part| part == "pyopencl" || part.as_encoded_bytes().starts_with(b"libffi"))
}

/// The sections are kept until the command ends.
fn read_lines(library: &Path, follow_build_id: bool) -> Option<Lines> {
    let cache = object::ReadCache::new(fs::File::open(library).ok()?);
    let file = object::File::parse(&cache).ok()?;
    if file.section_by_name(SectionId::DebugLine.name()).is_none() {
        return read_lines(&file.build_id().ok()?.filter(|_| follow_build_id).and_then(os::debug_file)?, false);
    }
    let bytes = |id: SectionId| {
        let stored = file.section_by_name(id.name())?.compressed_data().ok()?;
        match stored.format {
            CompressionFormat::None => Some(Cow::Borrowed(stored.data)),
            _ => miniz_oxide::inflate::decompress_to_vec_zlib(stored.data).ok().map(Cow::Owned),
        }
    };
    let section = |id| Ok::<_, ()>(EndianSlice::new(bytes(id).unwrap_or_default().into_owned().leak(), LittleEndian));
    Lines::from_dwarf(Dwarf::load(section).ok()?).ok()
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line, &self.function) {
            (Some(file), Some(line), _) => write!(f, "{}:{line}", crate::support::files::show_path(Path::new(file))),
            _ if self.library.is_empty() => f.write_str("an unknown place"),
            (.., Some(function)) => write!(f, "{function} ({}+{:#x})", self.library, self.offset),
            _ => write!(f, "{}+{:#x}", self.library, self.offset),
        }
    }
}
