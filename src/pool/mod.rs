//! The parent: it finds devices and runs cases on them, and never loads a driver itself.

mod batches;
mod confirm;
mod evidence;
mod job;
mod lane;
mod limits;
mod output;
mod probe;
mod process;
mod remembered;
mod replay;
mod samples;
mod schedule;
mod symbols;
mod worker;

use std::{sync::atomic::AtomicUsize, time::Duration};

pub use confirm::{Confirmed, WarmOnly};
pub use evidence::{Evidence, Frame};
pub use job::{Job, is_slow};
pub use limits::limits;
pub use probe::{AbsentDriver, Device, Survey, survey};
pub use remembered::remembered_survey;
pub use schedule::run_on;
pub use symbols::frames;

#[derive(Clone, Debug)]
pub struct Settings {
    pub jobs: usize,
    pub timeout: Duration,
    pub isolate: bool,
    pub allow_hazards: bool,
    /// How many more runs each case gets, to find outcomes that vary.
    pub repeat: usize,
    /// Records are to get the values that they lack.
    pub refresh: bool,
    /// A tool to run workers under, with its arguments.
    pub wrap: Option<Vec<String>>,
}

/// How often a run did the things that take its time.
#[derive(Default, serde::Serialize)]
pub struct Costs {
    processes: AtomicUsize,
    builds: AtomicUsize,
    /// Those of the builds that were a process's first, which also loads the compiler.
    first_builds: AtomicUsize,
}

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
