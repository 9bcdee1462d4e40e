//! Runs generated programs on one device, and turns their failures into cases.

mod folder;
mod search;
mod triage;

pub use folder::Folder;
pub use search::{Extent, Search, Tally, Unrepeated, describe_device};
pub use triage::Find;
