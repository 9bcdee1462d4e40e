//! What a watched process tells the command.

use std::path::PathBuf;

use cl_errata_model::{Breach, Declarations, Excess, Identity, Mistake};
use cl_errata_spec::{Code, Function};
use serde::{Deserialize, Serialize};

use crate::{capture::Omission, declaration_cache::Key};

/// NVIDIA's, which any call may give once the context is lost.
pub const CATCH_ALL: Code = Code(-9999);

#[derive(Serialize, Deserialize)]
pub enum Frame {
    /// A return address.
    Native { library: PathBuf, offset: u64 },
    /// The program's own line, which comes after the return addresses.
    Python { file: String, line: u32, function: String },
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    /// The number of the sender's slot.
    pub process: usize,
    /// The sender's number for this kind of call from this place, and its counter in the tally.
    pub number: usize,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
pub enum Body {
    /// The first call of its kind from this place.
    Call { function: Function, frames: Vec<Frame>, device: Option<Identity>, event: Event },
    /// The first call of an extension's function, by a program that has not asked for the extensions. It has no number.
    ExtensionCall { function: String, frames: Vec<Frame> },
    /// It has no number either.
    Remark(Remark),
    /// What a private copy has told, for the cache. Nor has this a number.
    Declared(Key, Declarations),
    /// What the driver then answered: a code, or `None` for a NULL from a function that has none.
    Answer(Option<Code>),
}

/// What the report says of the run as a whole.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Remark {
    /// A queue was made for this device.
    Device(String),
    /// This kernel was launched, and the types of its arguments could not be learnt.
    UndescribedKernel(String),
    /// This function was called, and its parameters are not declared.
    UnknownFunction(String),
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Breach(Breach),
    /// It breaks no rule, and meets an erratum's trigger.
    Trigger(Breach),
    /// It breaks no rule here, and would break this one on some of the plan's devices.
    Excess(String, Vec<Excess>),
    /// Its kernels use this extension, and the program has not asked for the extensions.
    Assumes(String),
    /// It failed, and broke no rule. For a query of an event's status, the code is that status.
    Failure {
        code: Code,
        may_be_fault: bool,
    },
    /// Launches in the tally, leaks and mistakes refer to this message for their place.
    Place,
    /// It launches the kernel of this name, and `--memcheck` has not captured it.
    Omitted((String, Omission)),
    /// It shows a mistake of order or memory, which may be an earlier call's.
    Memory(Box<Mistake>),
}

impl Message {
    pub fn encode(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self).ok()
    }

    /// Takes those that are whole from the start of the bytes.
    pub fn decode_all(bytes: &mut &[u8]) -> Vec<Self> {
        let next = || postcard::take_from_bytes(bytes).ok().map(|(message, rest)| (message, *bytes = rest).0);
        std::iter::from_fn(next).collect()
    }
}
