//! Files, text and threads: nothing here knows about OpenCL.

pub mod files;
#[cfg_attr(windows, path = "locks/windows.rs")]
#[cfg_attr(not(windows), path = "locks/linux.rs")]
pub mod locks;
pub mod privacy;
pub mod project;
pub mod saving;
pub mod text;
pub mod threads;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// The same in every process of one build.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
