//! What a worker and its parent say to each other. Both are the same program, so the format needs no version.

use std::{
    borrow::Cow,
    io::{self, Write},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    api::Description,
    case::Script,
    device::DeviceAddress,
    judge::{Ending, Place, Reading},
    os::{self, Socket},
};

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    Describe {
        library: String,
    },
    /// `clGetDeviceInfo`
    Query(DeviceAddress, u32),
    Run(Order<'a>),
    /// The next script's checks wait no longer than this for a callback. It gets no reply.
    Hurry(Duration),
    /// Finishes the last script's commands and releases its objects.
    CleanUp,
    /// The C string at an address that the last script has recorded.
    Text(usize),
}

#[derive(Serialize, Deserialize)]
pub struct Order<'a> {
    pub device: DeviceAddress,
    pub script: Cow<'a, Script>,
    pub allow_hazards: bool,
    /// The same control has passed in this worker.
    pub skips_control: bool,
    /// Places and readings may come late and together, up to the end of the clean-up, and a case that can have done no
    /// harm is cleaned up unasked.
    pub allows_delay: bool,
    /// The watcher sees only the calls that go through the loader.
    pub is_watched: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Reply<'a> {
    Described(Description),
    /// `None` if the driver refuses the query.
    Answer(Option<Vec<u8>>),
    /// Sent before the step is made, so that a crash or a hang has a place.
    Entering(Place),
    Read(usize, Reading),
    Finished {
        ending: Ending,
        /// The worker cannot take another case.
        is_spent: bool,
        needs_clean_up: bool,
    },
    CleanedUp,
    /// Frames follow, and then the process ends.
    Dying {
        in_harness: bool,
    },
    Frame {
        library: Cow<'a, str>,
        offset: usize,
    },
}

/// The message, after its length.
pub fn framed(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

/// Sends a short message without allocating, as a signal handler must.
pub fn send_from_handler(mut socket: &Socket, message: &Reply) {
    let mut frame = [0; 2048];
    if let Ok(length) = postcard::to_slice(message, &mut frame[4..]).map(|body| body.len()) {
        frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
        // If the parent is gone, there is nobody to tell.
        let _ = socket.write_all(&frame[..4 + length]);
    }
}

/// Messages, each after its length.
pub struct Channel {
    socket: Socket,
    patience: Duration,
    unread: Vec<u8>,
}

impl Channel {
    /// `receive` gives up after `patience` with `WouldBlock`, losing nothing.
    pub fn new(socket: Socket, patience: Duration) -> Self {
        Self { socket, patience, unread: Vec::new() }
    }

    /// Tells the other side that no more requests will come.
    pub fn close(&self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        (&self.socket).write_all(&framed(message)?)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some((length, rest)) = self.unread.split_first_chunk()
                && let Some(body) = rest.get(..u32::from_le_bytes(*length) as usize)
            {
                let (message, used) = (postcard::from_bytes(body).map_err(io::Error::other), 4 + body.len());
                self.unread.drain(..used);
                return message;
            }
            let mut chunk = [0; 8192];
            match os::read_within(&self.socket, &mut chunk, self.patience) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => self.unread.extend(&chunk[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
}
