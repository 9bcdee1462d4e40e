//! `cl-errata devices`

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;

use crate::{
    api::Source,
    pool::{self, DEFAULT_TIMEOUT, Survey},
    recording::Store,
    run::DeviceChoice,
    support::{project::Project, text::printable},
    terminal::{self, BOLD},
};

#[derive(Args)]
pub struct Devices {
    #[command(flatten)]
    device: DeviceChoice,
    /// The folder of recordings to look for baselines in
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_SNAPSHOTS")]
    snapshots: Option<PathBuf>,
    /// Also show each driver's library, and where it is registered
    #[arg(long, short)]
    verbose: bool,
}

impl Devices {
    pub fn execute(self, project: &Project) -> Result<()> {
        let survey = find_devices(DEFAULT_TIMEOUT, false)?;
        let deviceless = survey.absent.iter().filter(|driver| !driver.is_broken && !survey.devices.is_empty());
        deviceless
            .map(|driver| &driver.message)
            .chain(&survey.notes)
            .for_each(|note| terminal::tell(format_args!("note: {}", printable(note))));
        let recorded = Store::open(project, self.snapshots.as_deref()).ids()?;
        let devices = survey.select(&self.device.selectors)?;
        let width = devices.iter().map(|device| device.id.len()).max().unwrap_or(0);
        for device in devices {
            let (id, info) = (&device.id, &device.info);
            let baseline = if recorded.contains(id) { "has a baseline" } else { "no baseline   " };
            let what = printable(&format!("{}: {} ({})", info.platform, info.name, info.kind));
            terminal::say(format_args!("{BOLD}{id:width$}{BOLD:#}  OpenCL {}  {baseline}  {what}", info.claims()))?;
            if self.verbose {
                let Source { library, registered_in } = &device.source;
                terminal::say(format_args!("  library: {}\n  from: {}", printable(library), printable(registered_in)))?;
            }
        }
        Ok(())
    }
}

/// Surveys the drivers, and warns of each that did not load.
pub fn find_devices(timeout: Duration, may_be_remembered: bool) -> Result<Survey> {
    let survey = if may_be_remembered { pool::remembered_survey(timeout)? } else { pool::survey(timeout)? };
    warn_of_broken_drivers(&survey);
    Ok(survey)
}

pub fn warn_of_broken_drivers(survey: &Survey) {
    let broken = survey.absent.iter().filter(|driver| driver.is_broken);
    broken.for_each(|driver| terminal::warn(printable(&driver.message)));
}
