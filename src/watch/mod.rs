//! Checks an application's own calls against the rules.
//!
//! The library of `crates/preload` shows each call to the model, inside the program, and sends what it finds through a
//! `folder`. `program` runs it, `log` gathers it, `portability` holds it against the recorded devices, and `report` tells it.

pub mod cross_check;
pub mod folder;
pub mod log;
pub mod memcheck;
pub mod memory;
mod other_drivers;
mod place;
pub mod portability;
pub mod program;
pub mod report;
mod signals;
pub mod unchecked;
mod values;
