//! A launch that `--memcheck` has captured. It is two files in the folder: its description, and its memories' contents,
//! which the driver writes into a mapping, so that they outlast a crash.

mod source;

use std::{
    fs,
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use cl_errata_model::{Argument, Operand, WorkSize};
use serde::{Deserialize, Serialize};
pub use source::{Line, Unit};

use crate::message::Frame;

pub const DESCRIPTION: &str = "launch";
pub const CONTENTS: &str = "bytes";
/// The contents begin with a byte that is set once the rest is there, and so just before the launch runs.
pub const FIRST_MEMORY: usize = 1;
pub const MOST_BYTES_OF_A_LAUNCH: usize = 512 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub folder: PathBuf,
    /// If there are any, each of their launches is captured, and no other kernel's.
    pub kernels: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    /// Counts the kernel's launches in its process, from 1.
    pub number: usize,
    pub frames: Vec<Frame>,
    pub program: Arc<Program>,
    /// Earlier launches may have changed variables of the program. Some drivers count its constants too.
    pub has_stale_variables: bool,
    pub arguments: Vec<Argument>,
    pub memories: Vec<Memory>,
    pub size: WorkSize,
    /// The local size, or one that the driver might have chosen.
    pub group: Vec<usize>,
    pub device: Device,
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub operand: Operand,
    /// Where it starts in the file of contents.
    pub start: usize,
    pub unwritten: Vec<Range<usize>>,
}

#[derive(Clone, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    Built(Unit),
    Linked(Vec<Unit>),
    /// A binary of NVIDIA's, which is text.
    Ptx(String),
}

#[derive(Clone, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub enum Device {
    /// With its UUID, if there are several.
    Nvidia(Option<[u8; 16]>),
    Other,
}

/// Why a launch was not captured.
#[derive(Clone, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub enum Omission {
    NotNamed,
    /// Enough of the kernel's launches were.
    Surplus,
    NoSource,
    /// The argument's name or index.
    Argument(String),
    BreaksRule,
    UnknownObject,
    InCommandBuffer,
    TooLarge,
    NoRoom,
    /// The system's words.
    NoFile(String),
    /// The driver refused to read a memory, with this code.
    Unreadable(i32),
}

impl Program {
    pub fn units(&self) -> &[Unit] {
        match self {
            Self::Built(unit) => std::slice::from_ref(unit),
            Self::Linked(units) => units,
            Self::Ptx(_) => &[],
        }
    }
}

impl Launch {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    /// The captures in a folder, the oldest first, each with its file of contents if the launch was reached.
    pub fn all_in(folder: &Path) -> impl Iterator<Item = (Self, Option<PathBuf>)> {
        let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == DESCRIPTION));
        files.sort();
        files.into_iter().filter_map(|file| {
            let (launch, contents) =
                (postcard::from_bytes(&fs::read(&file).ok()?).ok()?, file.with_extension(CONTENTS));
            let first = fs::File::open(&contents).ok().and_then(|mut file| {
                let mut first = [0];
                file.read_exact(&mut first).ok().map(|()| first)
            });
            Some((launch, (first == Some([1])).then_some(contents)))
        })
    }
}
