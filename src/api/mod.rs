//! Finding drivers and calling them.
//!
//! Only a worker loads a driver. A case passes it bad arguments on purpose, so no call can be sound in Rust's sense:
//! what holds instead is that the worker is expendable, and that its parent believes nothing it has not confirmed.
#![allow(unsafe_code)]

mod blame;
mod callbacks;
mod discovery;
mod dispatch;
mod loaded;
mod loader;
mod memory;
mod sources;

pub use blame::{in_harness, is_in_harness};
pub use callbacks::{CountingCallback, with_callback_handler};
pub use discovery::{Description, describe};
pub use dispatch::Route;
pub use loaded::LoadedDevice;
pub use loader::{Entry, text_of};
pub use memory::{Arena, OverBudget, read_bytes, read_c_string, read_element, write_bytes};
pub use sources::{Source, sources};
