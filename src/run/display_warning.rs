//! The warning before a GPU that somebody is looking at may be made to fault.

use std::{
    io::{self, IsTerminal},
    thread,
    time::Duration,
};

use crate::{
    case::Tag,
    device::{DeviceKind, slug},
    os,
    pool::{Device, Job},
    support::text::counted,
    terminal,
};

const TIME_TO_STOP: Duration = Duration::from_secs(5);
/// By a word in the device's vendor.
const PCI_VENDORS: &[(&str, u16)] = &[("nvidia", 0x10de), ("amd", 0x1002), ("advanced", 0x1002), ("intel", 0x8086)];

pub fn warn_before_faults(device: &Device, jobs: &[Job]) {
    let faults = jobs.iter().filter(|job| job.case.has(Tag::Fault)).count();
    if faults > 0 {
        let risk = format!("this run ends with {} whose kernels fault", counted(faults, "case"));
        warn_if_on_a_display(device, &risk, "add --no-faults");
    }
}

pub fn warn_if_on_a_display(device: &Device, risk: &str, way_out: &str) {
    let words = slug(&device.info.vendor);
    let vendor = PCI_VENDORS.iter().find(|(name, _)| words.split('-').any(|word| word == *name)).map(|(_, id)| *id);
    if device.info.kind != DeviceKind::Gpu || !os::may_drive_a_display(vendor) {
        return;
    }
    terminal::warn(format_args!(
        "{} may be driving a display, and {risk}. The screen may freeze or the desktop restart, so save your work, or \
         press Ctrl-C and {way_out}",
        device.id,
    ));
    if io::stderr().is_terminal() {
        thread::sleep(TIME_TO_STOP);
    }
}
