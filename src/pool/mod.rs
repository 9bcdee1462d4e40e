//! The parent: it finds devices and runs cases on them, and never loads a driver itself.

mod batches;
mod confirm;
mod evidence;
mod job;
mod lane;
mod limits;
mod output;
mod policy;
mod process;
mod rig;
mod schedule;
mod settings;
mod survey;
mod survey_cache;
mod symbols;
mod worker;

use std::sync::atomic::AtomicUsize;

pub use evidence::{Evidence, Frame};
pub use job::Job;
pub use limits::{answers, limits};
pub use policy::{Confirmed, WarmOnly};
pub use rig::{Patience, Rig};
pub use schedule::run_on;
pub use settings::{DEFAULT_TIMEOUT, Settings, seconds};
pub use survey::{AbsentDriver, Device, Survey, survey};
pub use survey_cache::cached_survey;
pub use symbols::frames;

/// What all the workers of one device's run go by.
#[derive(Clone, Copy)]
pub struct Pool<'a> {
    pub device: &'a Device,
    pub settings: &'a Settings,
    pub costs: &'a Costs,
}

/// How often a run did the things that take its time.
#[derive(Default, serde::Serialize)]
pub struct Costs {
    processes: AtomicUsize,
    builds: AtomicUsize,
    /// Those of the builds that were a process's first, which also loads the compiler.
    first_builds: AtomicUsize,
}
