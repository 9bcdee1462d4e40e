//! What `cl-errata watch` and the library that it injects tell each other, through a file that all of them map. Both
//! come from one build, so these formats need no version.
#![cfg(target_os = "linux")]

pub mod board;
pub mod capture;
pub mod declaration_cache;
pub mod mailbox;
pub mod message;
pub mod plan;
mod shared;
pub mod tally;

/// Names the board's file.
pub const BOARD_VARIABLE: &str = "CL_ERRATA_WATCH_BOARD";
