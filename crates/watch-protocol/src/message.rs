//! What a watched process tells the command.

use std::path::PathBuf;

use cl_errata_model::{Breach, Excess, Identity, Mistake};
use cl_errata_spec::{Code, Function};
use serde::{Deserialize, Serialize};

/// A return address.
#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub library: PathBuf,
    pub offset: u64,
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
    /// The first call of an extension's function. It has no number.
    ExtensionCall { function: String, frames: Vec<Frame>, has_asked_for_extensions: bool, is_checked: bool },
    /// What the driver then answered: a code, or `None` for a NULL from a function that has none.
    Answer(Option<Code>),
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
    /// It shows a mistake of order or memory, which may be an earlier call's.
    Memory(Box<Mistake>),
}

impl Message {
    pub fn encode(&self) -> Option<Vec<u8>> {
        postcard::to_stdvec(self).ok()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}
