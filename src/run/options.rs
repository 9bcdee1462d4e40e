//! The flags that `cl-errata run` and `cargo test` share.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{
    Args, ValueEnum,
    builder::{FalseyValueParser, PossibleValuesParser, TypedValueParser},
};
use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::{
    flags::{self, Folders},
    judge::{Change, Verdict},
    pool::{Device, Settings},
    recording::Store,
    support::{saving::is_standard_output, text::shell_word},
    terminal,
};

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

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub folders: Folders,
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
    /// Only cases whose recorded verdict is one of these
    #[arg(long = "verdict", value_name = "VERDICT", value_parser = verdict_parser(), value_delimiter = ',')]
    pub verdicts: Vec<Verdict>,
    /// Which differences from the baseline fail the run [default: change]
    #[arg(long, value_enum, value_name = "WHAT", env = "CL_ERRATA_FAIL_ON")]
    pub fail_on: Option<FailOn>,
    /// Also fail on a violation of the specification that the baseline holds
    #[arg(long)]
    pub strict: bool,
    /// Compare with, and update, this recording instead of the device's own
    #[arg(long, value_name = "ID", env = "CL_ERRATA_BASELINE", value_parser = recording_id)]
    pub baseline: Option<String>,
    /// Fail on a device or a case that is not recorded, and on a driver that has lost its device
    #[arg(long, env = "CL_ERRATA_REQUIRE_BASELINE", value_parser = FalseyValueParser::new())]
    pub require_baseline: bool,
    #[command(flatten)]
    pub workers: Settings,
}

/// An empty one would match every device, and so send faults to a GPU that nobody chose.
pub fn selector(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("a selector cannot be empty")
}

fn recording_id(text: &str) -> Result<String, &'static str> {
    let is_plain =
        text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    is_plain.then(|| text.to_owned()).ok_or("it names a folder, so use letters, digits, `-`, `_` and `.`")
}

impl RunOptions {
    /// Whether a flag leaves out cases that the filters choose.
    pub fn leaves_cases_out(&self) -> bool {
        self.quick || self.no_faults || !self.verdicts.is_empty()
    }

    pub fn exports_to_standard_output(&self) -> bool {
        self.json.iter().chain(&self.junit).any(|path| is_standard_output(path))
    }

    /// Each device with the id of the recording that it is compared with.
    pub fn with_recordings<'a>(&self, devices: Vec<&'a Device>, store: &Store) -> Result<Vec<(&'a Device, String)>> {
        ensure!(
            self.baseline.is_none() || devices.len() == 1,
            "--baseline names one device's recording; choose one of {} with --device",
            devices.iter().map(|device| &device.id).join(", ")
        );
        let recording = |Device { id, .. }: &Device| match &self.baseline {
            Some(name) => named_recording(name, store),
            None => Ok(store.former_id(id)?.map_or(id.clone(), |former| {
                terminal::tell(format_args!("note: {id} is recorded under its former id; rename {former} to {id}"));
                former
            })),
        };
        devices.into_iter().map(|device| Ok((device, recording(device)?))).collect()
    }

    /// The command that makes the recording's pending snapshots its baseline.
    pub fn accept_command(&self, id: &str) -> String {
        self.command(&format!("accept --device {}", shell_word(id)))
    }

    /// A command of ours that reads the same folder of recordings as this run.
    pub fn command(&self, words: &str) -> String {
        let program = if std::env::var_os("CARGO_MANIFEST_DIR").is_some() { "cargo run --" } else { "cl-errata" };
        format!("{program} {words}{}", flags::with_path("--snapshots", &self.folders.snapshots.folder))
    }
}

/// A name that a team chose is never shortened: beside `main-lts`, `main` is a new recording.
fn named_recording(name: &str, store: &Store) -> Result<String> {
    let is_device_id = |id: &String| {
        let device = store.provenance(id).ok().and_then(|from| from.device);
        device.is_some_and(|device| id.starts_with(&format!("{}-{}-", device.implementation(), device.model())))
    };
    let like = if store.root.join(name).exists() { Vec::new() } else { store.ids_like(name)? };
    match &like.into_iter().filter(is_device_id).collect_vec()[..] {
        [only] if only != name => {
            terminal::tell(format_args!("note: --baseline {name} is taken to mean {only}"));
            Ok(only.clone())
        }
        [] | [_] => Ok(name.to_owned()),
        several => bail!("--baseline {name} could mean {}", several.join(" or ")),
    }
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    PossibleValuesParser::new(Verdict::iter().map(Verdict::key)).try_map(|key| key.parse())
}
