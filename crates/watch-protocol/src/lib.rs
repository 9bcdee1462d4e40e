//! What `cl-errata watch` and the library that it injects tell each other, through files in a temporary folder. Both
//! come from one build, so these formats need no version.
#![cfg(target_os = "linux")]

pub mod message;
pub mod plan;
pub mod tally;

/// Names the folder.
pub const FOLDER_VARIABLE: &str = "CL_ERRATA_WATCH_FOLDER";
