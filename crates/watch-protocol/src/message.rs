//! What a watched process tells the command. It opens a connection for each message, since a program may close any
//! descriptor, and waits for the command to hang up, so that a finding is out before the driver can die of it.

use std::{
    io::{Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
};

use cl_errata_model::{Breach, Excess, Identity};
use cl_errata_spec::{Code, Function};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub const SOCKET_FILE: &str = "socket";

/// A return address.
#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub library: PathBuf,
    pub offset: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    /// The name of the sender's tally file.
    pub process: String,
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
    /// It launches a kernel. Launches in the tally refer to this message for their place.
    Launch,
}

impl Message {
    /// Gives the code with which the command wants the call refused. If the command has ended, nothing happens.
    pub fn send(&self, folder: &Path) -> Option<Code> {
        let stream = UnixStream::connect(folder.join(SOCKET_FILE)).ok()?;
        write(&stream, self)?;
        read(&stream)
    }
}

/// Each end of a connection writes at most one value.
pub fn write(mut stream: &UnixStream, value: &impl Serialize) -> Option<()> {
    stream.write_all(&postcard::to_stdvec(value).ok()?).ok()?;
    stream.shutdown(Shutdown::Write).ok()
}

pub fn read<T: DeserializeOwned>(mut stream: &UnixStream) -> Option<T> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
