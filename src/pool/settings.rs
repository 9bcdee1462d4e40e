//! The flags that say how cases are run.

use std::{num::NonZeroUsize, time::Duration};

use crate::{device::DeviceKind, support::threads::processors};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// More workers than this mostly wait for each other inside the driver.
const MOST_CPU_JOBS: usize = 8;
/// Process starts do not overlap on a GPU, and more of them at once only slow each other down.
const MOST_GPU_JOBS: usize = 2;

#[derive(Default, clap::Args)]
pub struct Settings {
    /// Give each case a process of its own
    #[arg(long)]
    pub isolate: bool,
    /// Also leave unchanged results pending where the baseline lacks their values or their crash site, or is from format 1
    #[arg(long)]
    pub refresh: bool,
    /// Run one case's worker under a tool, such as 'gdb --args' or valgrind, with no time limit
    #[arg(long, value_name = "COMMAND", value_parser = tool)]
    pub wrap: Option<Box<[String]>>,
    /// Run cases that may never end or may exhaust memory. Not for a shared machine
    #[arg(long)]
    pub allow_hazards: bool,
    /// Run each case N more times, to record outcomes that vary
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub repeat: usize,
    /// Workers at a time [default: the number of processors, up to 8, and up to 2 for a GPU]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How long a call may stay idle before it is a hang
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "5")]
    pub timeout: Duration,
}

impl Settings {
    pub fn lanes(&self, kind: DeviceKind) -> usize {
        let most = if kind == DeviceKind::Cpu { MOST_CPU_JOBS } else { MOST_GPU_JOBS };
        self.jobs.map_or_else(|| processors().min(most), usize::from)
    }
}

fn tool(text: &str) -> Result<Box<[String]>, &'static str> {
    // On Windows a backslash separates folders, and escapes nothing. No argument holds a NUL.
    let protected = if cfg!(windows) { text.replace('\\', "\0") } else { text.to_owned() };
    let words = shlex::split(&protected).ok_or("a quote is not closed")?;
    (!words.is_empty())
        .then(|| words.iter().map(|word| word.replace('\0', "\\")).collect())
        .ok_or("it names no program")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number between 0.1 and 86400")
}
