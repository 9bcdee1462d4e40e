//! Records how OpenCL drivers answer API misuse and faulting kernels.
//!
//! The command line and the file formats are the public interface. This library only serves the binary and the tests.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "only `watch` needs some of it"))]

mod api;
mod built_in;
mod cli;
mod explore;
mod flags;
mod os;
mod pool;
mod report;
mod repro;
mod run;
mod terminal;
#[cfg(target_os = "linux")]
mod watch;
mod worker;

use cl_errata_analysis as analysis;
use cl_errata_case::{case, device, judge, recording};
use cl_errata_spec as spec;
use cl_errata_support as support;
#[doc(hidden)]
pub use {cli::main as cli_main, run::harness::main as conformance_main};

/// Comes first in both executables. It does not return in a worker.
fn start() {
    built_in::declare_extensions();
    worker::serve_if_asked();
    os::expect_many_allocations();
}
