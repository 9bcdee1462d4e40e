//! The files that `--json` and `--junit` ask for. An earlier run's must never be taken for this one's.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{RunOptions, RunResults, json, junit};
use crate::support::saving::{discard, is_same_destination, is_standard_output, write_atomically};

pub struct Exports {
    json: Option<PathBuf>,
    junit: Option<PathBuf>,
    is_written: bool,
}

impl Exports {
    /// Removes the old files first, since this run may be killed. A listing has no results, and leaves them alone.
    pub fn begin(options: &RunOptions, only_lists: bool) -> Self {
        let [json, junit] = [&options.json, &options.junit].map(|path| path.clone().filter(|_| !only_lists));
        // A path that cannot be written shows again when the results go there.
        json.iter().chain(&junit).for_each(|path| drop(discard(path)));
        Self { json, junit, is_written: false }
    }

    pub fn check(&self) -> Result<()> {
        let clashes =
            self.json.as_ref().zip(self.junit.as_ref()).is_some_and(|(json, junit)| is_same_destination(json, junit));
        ensure!(!clashes, "--json and --junit name the same file, and one would be lost");
        Ok(())
    }

    /// Writes the second file even if the first fails.
    pub fn write(&mut self, results: &RunResults, options: &RunOptions) -> Result<()> {
        self.is_written = true;
        let json = self.json.as_ref().map_or(Ok(()), |path| write_atomically(path, json::render(results)?));
        json.and(self.junit.as_ref().map_or(Ok(()), |path| write_atomically(path, junit::render(results, options)?)))
    }

    /// If the run failed before it had results, the JUnit file says why.
    pub fn end<T>(self, result: Result<T>) -> Result<T> {
        let path = self.junit.filter(|path| !self.is_written && !is_standard_output(path));
        if let (Err(error), Some(path)) = (&result, path) {
            // The first error is the one to report.
            let _ = junit::render_error(error).and_then(|xml| write_atomically(&path, xml));
        }
        result
    }
}
