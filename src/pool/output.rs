//! Keeps the end of what a worker prints, however much that is.

use std::{
    io::{self, PipeWriter, Read, Write},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use itertools::Itertools;

use crate::{support::threads::locked, terminal::plain_lines};

const BYTES_KEPT: usize = 4096;
const LINES_SHOWN: usize = 10;
/// A program that the driver started may keep the pipe open after the worker has ended.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct DriverOutput {
    tail: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when the pipe is at its end.
    is_drained: mpsc::Receiver<()>,
}

impl DriverOutput {
    /// Also returns the end for the worker to write to.
    pub fn capture() -> io::Result<(Self, PipeWriter)> {
        let ((mut reader, writer), (on_end, is_drained)) = (io::pipe()?, mpsc::channel());
        let output = Self { tail: Arc::default(), is_drained };
        let (tail, is_shown) = (output.tail.clone(), std::env::var_os("CL_ERRATA_DRIVER_OUTPUT").is_some());
        thread::Builder::new().name("driver output".into()).spawn(move || {
            let mut chunk = [0; BYTES_KEPT];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                if is_shown {
                    let _ = io::stderr().write_all(&chunk[..count]);
                }
                let mut tail = locked(&tail);
                tail.extend(&chunk[..count]);
                let surplus = tail.len().saturating_sub(BYTES_KEPT);
                tail.drain(..surplus);
            }
            drop(on_end);
        })?;
        Ok((output, writer))
    }

    pub fn clear(&self) {
        locked(&self.tail).clear();
    }

    /// For a worker that has ended.
    pub fn last_lines(&self) -> String {
        let _ = self.is_drained.recv_timeout(LONGEST_WAIT);
        let text = plain_lines(&String::from_utf8_lossy(&locked(&self.tail)));
        text.lines().filter(|line| !line.trim().is_empty()).tail(LINES_SHOWN).join("\n")
    }
}
