//! The flags that `cl-errata run` and `cargo test` share.

use std::{collections::HashMap, num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, builder::FalseyValueParser};
use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::{
    device::DeviceKind,
    flags,
    judge::{Change, Verdict},
    pool::{DEFAULT_TIMEOUT, Device, Settings},
    recording::Store,
    support::{project::Project, saving::is_standard_output, text::shell_word, threads::processors},
    terminal,
};

/// More workers than this mostly wait for each other inside the driver.
const MOST_CPU_JOBS: usize = 8;
/// Process starts do not overlap on a GPU, and more of them at once only slow each other down.
const MOST_GPU_JOBS: usize = 2;

#[derive(Args)]
pub struct DeviceChoice {
    /// Only devices whose implementation, platform or GPU name matches, such as nvidia or pocl-cpu-7
    #[arg(long = "device", value_name = "SEL", env = "CL_ERRATA_DEVICE", value_delimiter = ',', value_parser = selector)]
    pub selectors: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum FailOn {
    /// Any difference from the baseline, a fix too
    #[default]
    Change,
    /// Only a change for the worse
    Regression,
}

impl FailOn {
    pub fn fails_on(self, change: Change) -> bool {
        self == Self::Change || change == Change::Regression
    }
}

/// A program and its arguments.
#[derive(Clone)]
pub struct Tool(Vec<String>);

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub device: DeviceChoice,
    /// Run this folder of cases instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    pub cases: Option<PathBuf>,
    /// Compare with, and write to, this folder of recordings
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_SNAPSHOTS")]
    pub snapshots: Option<PathBuf>,
    /// Write the results as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write the results as JUnit XML; `-` is standard output
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Leave out faulting kernels
    #[arg(long)]
    pub no_faults: bool,
    /// Run faulting kernels on a GPU that no recording shows to survive them. They may reset it, or stop the system
    #[arg(long, conflicts_with = "no_faults")]
    pub faults: bool,
    /// Leave out the cases that would cost a process, a build, a wait or a GPU context of their own
    #[arg(long)]
    pub quick: bool,
    /// Give each case a process of its own
    #[arg(long)]
    pub isolate: bool,
    /// Only cases whose recorded verdict is one of these
    #[arg(long = "verdict", value_name = "VERDICT", value_parser = verdict_parser(), value_delimiter = ',')]
    pub verdicts: Vec<Verdict>,
    /// Which differences from the baseline fail the run [default: change]
    #[arg(long, value_enum, value_name = "WHAT", env = "CL_ERRATA_FAIL_ON")]
    pub fail_on: Option<FailOn>,
    /// Also leave unchanged results pending where the baseline lacks their values or their crash site, or is from format 1
    #[arg(long)]
    pub refresh: bool,
    /// Run one case's worker under a tool, such as 'gdb --args' or valgrind, with no time limit
    #[arg(long, value_name = "COMMAND", value_parser = tool)]
    pub wrap: Option<Tool>,
    /// Also fail on a violation of the specification that the baseline holds
    #[arg(long)]
    pub strict: bool,
    /// Compare with, and update, this recording instead of the device's own
    #[arg(long, value_name = "ID", env = "CL_ERRATA_BASELINE", value_parser = recording_id)]
    pub baseline: Option<String>,
    /// Fail on a device or a case that is not recorded, and on a driver that has lost its device
    #[arg(long, env = "CL_ERRATA_REQUIRE_BASELINE", value_parser = FalseyValueParser::new())]
    pub require_baseline: bool,
    /// Run cases that may never end or may exhaust memory. Not for a shared machine
    #[arg(long)]
    pub allow_hazards: bool,
    /// Run each case N more times, to record outcomes that vary
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub repeat: usize,
    /// Workers at a time [default: the number of processors, up to 8, and up to 2 for a GPU]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How long a call may stay idle before it is a hang [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// By a device's id, the folder that an earlier version of cl-errata recorded it in.
    #[arg(skip)]
    former_ids: HashMap<String, String>,
}

/// An empty one would match every device, and so send faults to a GPU that nobody chose.
fn selector(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("a selector cannot be empty")
}

fn tool(text: &str) -> Result<Tool, &'static str> {
    // On Windows a backslash separates folders, and escapes nothing. No argument holds a NUL.
    let protected = if cfg!(windows) { text.replace('\\', "\0") } else { text.to_owned() };
    let words = shlex::split(&protected).ok_or("a quote is not closed")?;
    let words = words.iter().map(|word| word.replace('\0', "\\")).collect();
    Some(Tool(words)).filter(|tool| !tool.0.is_empty()).ok_or("it names no program")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number between 0.1 and 86400")
}

fn recording_id(text: &str) -> Result<String, &'static str> {
    let is_plain =
        text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("it names a folder, so use letters, digits, `-`, `_` and `.`")
}

impl RunOptions {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether a flag leaves out cases that the filters choose.
    pub fn leaves_cases_out(&self) -> bool {
        self.quick || self.no_faults || !self.verdicts.is_empty()
    }

    pub fn exports_to_standard_output(&self) -> bool {
        self.json.iter().chain(&self.junit).any(|path| is_standard_output(path))
    }

    pub fn settings(&self, kind: DeviceKind) -> Settings {
        let most = if kind == DeviceKind::Cpu { MOST_CPU_JOBS } else { MOST_GPU_JOBS };
        let Self { isolate, allow_hazards, repeat, refresh, .. } = *self;
        Settings {
            jobs: self.jobs.map_or_else(|| processors().min(most), usize::from),
            timeout: self.timeout(),
            isolate,
            allow_hazards,
            repeat,
            refresh,
            wrap: self.wrap.clone().map(|tool| tool.0),
        }
    }

    /// Also turns a short name after `--baseline` into the id that it means.
    pub fn open_store(&mut self, project: &Project, devices: &[&Device]) -> Result<Store> {
        let store = Store::open(project, self.snapshots.as_deref());
        let store = if self.cases.is_some() { store.without_built_in() } else { store };
        store.ensure_is_not_a_recording()?;
        for Device { id, .. } in devices.iter().filter(|_| self.baseline.is_none()) {
            if let Some(former) = store.former_id(id)? {
                terminal::tell(format_args!("note: {id} is recorded under its former id; rename {former} to {id}"));
                self.former_ids.insert(id.clone(), former);
            }
        }
        let Some(name) = &mut self.baseline else { return Ok(store) };
        ensure!(
            devices.len() == 1,
            "--baseline names one device's recording; choose one of {} with --device",
            devices.iter().map(|device| &device.id).join(", ")
        );
        // A name that a team chose is never shortened: beside `main-lts`, `main` is a new recording.
        let is_device_id = |id: &String| {
            let device = store.provenance(id).ok().and_then(|from| from.device);
            device.is_some_and(|device| id.starts_with(&format!("{}-{}-", device.implementation(), device.model())))
        };
        let like = if store.root.join(&*name).exists() { Vec::new() } else { store.ids_like(name)? };
        match &like.into_iter().filter(is_device_id).collect_vec()[..] {
            [only] if only != name => {
                terminal::tell(format_args!("note: --baseline {name} is taken to mean {only}"));
                name.clone_from(only);
            }
            [] | [_] => {}
            several => bail!("--baseline {name} could mean {}", several.join(" or ")),
        }
        Ok(store)
    }

    pub fn recording_of<'a>(&'a self, device: &'a Device) -> &'a str {
        self.baseline.as_ref().or(self.former_ids.get(&device.id)).unwrap_or(&device.id)
    }

    /// The command that makes the recording's pending snapshots its baseline.
    pub fn accept_command(&self, id: &str) -> String {
        self.command(&format!("accept --device {}", shell_word(id)))
    }

    /// A command of ours that reads the same folder of recordings as this run.
    pub fn command(&self, words: &str) -> String {
        let program = if std::env::var_os("CARGO_MANIFEST_DIR").is_some() { "cargo run --" } else { "cl-errata" };
        format!("{program} {words}{}", flags::with_path("--snapshots", &self.snapshots))
    }
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    PossibleValuesParser::new(Verdict::iter().map(Verdict::key)).try_map(|key| key.parse())
}
