//! Records how OpenCL drivers answer API misuse and faulting kernels.
//!
//! The command line and the file formats are the public interface. This library only serves the binary and the tests.

mod case;
mod cli;
mod codes;
mod coverage;
mod diff;
mod driver;
mod files;
mod flags;
mod harness;
mod observation;
mod outcome;
mod project;
mod report;
mod repro;
mod runner;
mod saving;
mod session;
mod snapshot;
mod spec;
mod terminal;
#[cfg(test)]
mod testing;
mod text;
mod threads;
mod verdict;
mod worker;

#[doc(hidden)]
pub use {cli::main as cli_main, harness::main as conformance_main};
