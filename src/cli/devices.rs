//! `cl-errata devices`

use anyhow::Result;
use clap::Args;

use crate::{
    api::Source,
    flags::Snapshots,
    pool::{self, DEFAULT_TIMEOUT},
    run::DeviceChoice,
    support::{project::Project, text::printable},
    terminal::{self, BOLD},
};

#[derive(Args)]
pub struct Devices {
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    snapshots: Snapshots,
    /// Also show each driver's library, and where it is registered
    #[arg(long, short)]
    verbose: bool,
}

impl Devices {
    pub fn execute(self, project: &Project) -> Result<()> {
        let survey = pool::survey(DEFAULT_TIMEOUT)?;
        let devices = survey.select(&self.device.selectors)?;
        let deviceless = survey.absent.iter().filter(|driver| !driver.is_broken).map(|driver| &driver.message);
        deviceless.chain(&survey.notes).for_each(|note| terminal::tell(format_args!("note: {}", printable(note))));
        let recorded = self.snapshots.open(project).ids()?;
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
