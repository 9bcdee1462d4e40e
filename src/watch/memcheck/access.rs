//! A bad access, whichever checker found it, and its words.

use std::mem::{Discriminant, discriminant};

use cl_errata_model::{Form, Passed};
use cl_errata_watch_protocol::capture::Launch;
use itertools::Itertools;

use crate::support::text::counted;

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub fault: Fault,
    pub line: Option<Line>,
    /// Its global id.
    pub work_item: [usize; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    /// Among the lines of all the program's units, from 1.
    Captured(usize),
    /// In a header that the compiler found itself, as a macro names it.
    InHeader(String, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Reads,
    Writes,
    /// As an atomic function does.
    Updates,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Outside {
        verb: Verb,
        bytes: usize,
        target: Target,
    },
    Misaligned(Verb),
    /// With the memory's index, if the checker tells.
    WritesReadOnly(Option<usize>),
    ReadsWriteOnly,
    /// It leaves an array, and stays in the variable or buffer that holds the array.
    Index {
        index: i64,
        length: usize,
    },
    Pixel {
        verb: Verb,
        at: Vec<i64>,
        size: Vec<i64>,
    },
    Trap,
    StackOverflow,
    /// What it does with a value that nothing has written.
    Unwritten(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// The nearest of the launch's memories.
    Memory {
        index: usize,
        offset: i64,
    },
    /// None is near this address.
    Address(u64),
    /// A variable of the program.
    Constant,
    Local,
    Private,
}

/// Below this, an address is an offset from NULL.
pub const LOWEST_POINTER: u64 = 1 << 32;

impl Line {
    /// `source` is the checker's name for the text that it was given.
    pub fn new(number: usize, file: &str, source: &str) -> Self {
        if file.ends_with(source) { Self::Captured(number) } else { Self::InHeader(file.to_owned(), number) }
    }
}

impl Verb {
    pub fn of(word: &str) -> Self {
        match word {
            "read" | "load" => Self::Reads,
            "write" | "store" => Self::Writes,
            _ => Self::Updates,
        }
    }
}

impl Fault {
    /// The others are undefined too, but often meant and harmless.
    pub fn is_error(&self) -> bool {
        !matches!(self, Self::Index { .. } | Self::Unwritten(_))
    }

    pub fn kind(&self) -> &'static str {
        if matches!(self, Self::Unwritten(_)) { "uninitialised" } else { super::KIND }
    }

    /// Equal for faults that, on one line, are one mistake.
    pub fn topic(&self) -> (Discriminant<Self>, Option<usize>) {
        let memory =
            if let Self::Outside { target: Target::Memory { index, .. }, .. } = self { Some(*index) } else { None };
        (discriminant(self), memory)
    }

    /// Follows the kernel's name.
    pub fn in_words(&self, launch: &Launch) -> String {
        let flagged = |flag| {
            let has_it = launch.memories.iter().positions(|it| it.operand.flags & super::constant(flag) != 0);
            has_it.exactly_one().ok()
        };
        let flagged_memory = |index: Option<usize>, flag| match index.or_else(|| flagged(flag)) {
            Some(index) => format!("{}, which was made with {flag}", memory(launch, index)),
            None => format!("a buffer that was made with {flag}"),
        };
        match self {
            Self::Outside { verb, bytes, target } => {
                format!("{verb} {} {}", counted(*bytes, "byte"), target.in_words(launch))
            }
            Self::Misaligned(verb) => format!("{verb} memory at an address that is not aligned for its type"),
            Self::WritesReadOnly(index) => format!("writes to {}", flagged_memory(*index, "CL_MEM_READ_ONLY")),
            Self::ReadsWriteOnly => format!("reads {}", flagged_memory(None, "CL_MEM_WRITE_ONLY")),
            Self::Index { index, length } => format!("uses the index {index} in an array of {length}"),
            Self::Pixel { verb, at, size } => {
                format!("{verb} the pixel ({}) of an image of {}", at.iter().format(", "), size.iter().format(" x "))
            }
            Self::Trap => "reaches a trap".to_owned(),
            Self::StackOverflow => "overflows its stack".to_owned(),
            Self::Unwritten(usage) => format!("{usage} a value that nothing has written"),
        }
    }
}

impl Target {
    fn in_words(self, launch: &Launch) -> String {
        let dead = launch.arguments.iter().positions(|it| matches!(it.value, Passed::Null | Passed::Freed));
        match self {
            Self::Memory { index, offset } => {
                let past = offset - launch.memories[index].operand.bytes as i64;
                let place = match past {
                    _ if offset < 0 => format!("at offset {offset}, before the start of"),
                    ..0 => "across the end of".to_owned(),
                    0 => "just past the end of".to_owned(),
                    _ => format!("at offset {offset}, past the end of"),
                };
                format!("{place} {}", memory(launch, index))
            }
            Self::Address(LOWEST_POINTER..) => "far outside its buffers".to_owned(),
            Self::Address(_) => match dead.exactly_one() {
                Ok(index) if launch.arguments[index].value == Passed::Freed => {
                    format!("through {}, whose shared memory has been freed", argument(launch, index))
                }
                Ok(index) => format!("through {}, which is NULL", argument(launch, index)),
                Err(_) if launch.arguments.iter().any(|it| it.value == Passed::Freed) => {
                    "through a pointer that is NULL, or to freed memory".to_owned()
                }
                Err(_) => "through a NULL pointer".to_owned(),
            },
            Self::Constant => "outside a constant or global variable of its program".to_owned(),
            Self::Local => "outside its local memory".to_owned(),
            Self::Private => "outside its private memory".to_owned(),
        }
    }
}

fn name(launch: &Launch, index: usize) -> String {
    launch.arguments[index].name.clone().unwrap_or_else(|| index.to_string())
}

fn argument(launch: &Launch, index: usize) -> String {
    format!("its argument {}", name(launch, index))
}

/// `its argument a, a buffer of 4000 bytes`
fn memory(launch: &Launch, wanted: usize) -> String {
    let is_passed = |value: &Passed| matches!(value, Passed::Memory { index, .. } if *index == wanted);
    let names = launch.arguments.iter().positions(|it| is_passed(&it.value)).map(|index| name(launch, index));
    let operand = &launch.memories[wanted].operand;
    let form = match operand.form {
        Form::Buffer => "a buffer",
        Form::SubBuffer { .. } => "a sub-buffer",
        Form::Shared => "in shared memory",
        Form::Image { .. } => "an image",
    };
    format!("its argument {}, {form} of {}", names.format(" or "), counted(operand.bytes, "byte"))
}
