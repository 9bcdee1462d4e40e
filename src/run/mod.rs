//! One run against its baselines: its results, their summary and exports, and the front end for `cargo test`.

mod baseline;
mod compare;
mod describe;
mod display_warning;
mod exports;
pub mod first_run;
pub mod harness;
mod json;
mod junit;
mod missing_drivers;
mod nearest;
mod opening_check;
mod options;
mod plan;
mod results;
pub mod selection;
mod session;
mod stale_marks;
pub mod summary;
mod unproven_faults;

pub use display_warning::warn_if_on_a_display;
pub use exports::{Export, with_exports};
pub use options::{DeviceChoice, FailOn, RunOptions, selector};
pub use results::{CaseResult, FileResults, RecordingResults, RunResults, Status};
pub use session::Session;
