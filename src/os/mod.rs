//! Processes, channels and libraries: all that differs from one operating system to the next.
#![allow(unsafe_code)]

#[cfg(not(any(
    all(target_os = "linux", target_pointer_width = "64", target_endian = "little"),
    all(windows, target_arch = "x86_64")
)))]
compile_error!("cl-errata runs on 64-bit little-endian Linux, and on Windows for x86-64; a port starts in src/os");

mod pages;
#[cfg_attr(windows, path = "windows/mod.rs")]
#[cfg_attr(not(windows), path = "linux/mod.rs")]
mod system;

use std::time::Duration;

pub use pages::GuardedPages;
pub use system::*;

/// What a worker has to say as it dies.
pub enum DeathEvent<'a> {
    /// Comes first, on the thread that is dying. It comes again if the frames so far were only the driver's own handler.
    Began,
    /// Innermost first. Code that is in no library, as a compiled kernel may be, has neither name nor offset.
    Frame { library: &'a str, offset: usize },
}

/// The variable that loads a sanitizer's runtime ahead of whatever the user preloads, and its value.
pub type Preload = (String, String);

#[derive(Default)]
pub struct Activity {
    pub processor_time: Duration,
    /// Some thread is running, or waiting for a processor or the disk.
    pub wants_to_run: bool,
}

/// After this long a worker dies of its first signal or exception, with or without a backtrace.
const MOST_SECONDS_DYING: u32 = 2;
const MOST_FRAMES: usize = 24;
