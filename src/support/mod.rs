//! Files, text, the terminal and threads: nothing here knows about OpenCL.

pub mod files;
pub mod flags;
pub mod privacy;
pub mod project;
pub mod saving;
pub mod terminal;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod threads;
