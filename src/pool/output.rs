//! Keeps the end of what a worker prints, however much that is, and a sanitizer's report from its start.

use std::{
    io::{self, PipeWriter, Read, Write},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use itertools::Itertools;

use crate::{support::threads::locked, terminal::plain_lines};

const BYTES_KEPT: usize = 4096;
const BYTES_OF_A_REPORT: usize = 256 << 10;
const LINES_SHOWN: usize = 10;
/// A program that the driver started may keep the pipe open after the worker has ended.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct DriverOutput {
    tail: Arc<Mutex<Tail>>,
    /// Disconnects when the pipe is at its end.
    is_drained: mpsc::Receiver<()>,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    /// How a report begins, if one may come.
    opening: Option<String>,
    /// All that has followed it.
    report: Option<Vec<u8>>,
}

impl Tail {
    fn add(&mut self, chunk: &[u8]) {
        if let Some(report) = &mut self.report {
            report.extend(chunk.iter().take(BYTES_OF_A_REPORT.saturating_sub(report.len())));
            return;
        }
        self.bytes.extend(chunk);
        if let Some(opening) = self.opening.as_ref().map(String::as_bytes)
            && let Some(start) = self.bytes.windows(opening.len()).position(|text| text == opening)
        {
            self.report = Some(self.bytes.drain(start..).skip(opening.len()).collect());
        }
        self.bytes.drain(..self.bytes.len().saturating_sub(BYTES_KEPT));
    }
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
                locked(&tail).add(&chunk[..count]);
            }
            drop(on_end);
        })?;
        Ok((output, writer))
    }

    pub fn clear(&self) {
        locked(&self.tail).bytes.clear();
    }

    pub fn watch_for_report(&self, opening: String) {
        locked(&self.tail).opening = Some(opening);
    }

    /// For a worker that has ended: what followed the opening.
    pub fn report(&self) -> Option<String> {
        locked(&self.tail).opening.as_ref()?;
        let _ = self.is_drained.recv_timeout(LONGEST_WAIT);
        locked(&self.tail).report.as_ref().map(|report| plain_lines(&String::from_utf8_lossy(report)))
    }

    /// For a worker that has ended.
    pub fn last_lines(&self) -> String {
        let _ = self.is_drained.recv_timeout(LONGEST_WAIT);
        let text = plain_lines(&String::from_utf8_lossy(&locked(&self.tail).bytes));
        // A sanitizer rules a line above its report.
        text.lines().filter(|line| !line.trim().trim_matches('=').is_empty()).tail(LINES_SHOWN).join("\n")
    }
}
