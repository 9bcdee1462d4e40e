//! One run against its baselines: its results, their summary and exports, and the front end for `cargo test`.

mod baseline;
mod basics;
mod compare;
mod describe;
mod display;
mod exports;
mod faults;
pub mod first_run;
pub mod harness;
mod json;
mod junit;
mod missing;
mod nearest;
mod options;
mod plan;
mod results;
pub mod selection;
mod session;
mod stale_marks;
pub mod summary;

pub use exports::Exports;
pub use options::{DeviceChoice, FailOn, RunOptions};
pub use results::{CaseResult, FileResults, RecordingResults, RunResults, Status};
pub use session::Session;
