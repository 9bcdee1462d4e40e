//! Asks each installed driver for its devices, each in a process of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::process::Process;
use crate::{
    api::{self, Description, Source},
    device::{DeviceAddress, DeviceInfo, LoaderInfo},
    os::{self, HOW_TO_INSTALL_A_DRIVER, HOW_TO_INSTALL_A_LOADER, LOADER_LIBRARY},
    support::{
        text::printable,
        threads::{locked, side_by_side},
    },
    terminal,
};

/// rusticl shows its CPU device only when told to, and then hides the GPUs that Mesa enables by default.
const RUSTICL_SWITCH: (&str, &str) = ("RUSTICL_ENABLE", "llvmpipe");

type Environment = Vec<(String, String)>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub info: DeviceInfo,
    pub loader: LoaderInfo,
    pub source: Source,
    pub address: DeviceAddress,
    pub environment: Environment,
    /// The process that found it, which has the driver loaded, and so can save a warm worker's start.
    #[serde(skip)]
    finder: Arc<Mutex<Option<Process>>>,
}

impl Device {
    pub(super) fn take_finder(&self) -> Option<Process> {
        locked(&self.finder).take()
    }
}

/// A driver that is registered, and gave no device.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct AbsentDriver {
    /// `None` if the registration names no library.
    pub source: Option<Source>,
    /// It could not be asked. Some sound drivers have no device, as Clover without a GPU.
    pub is_broken: bool,
    pub platform: Option<String>,
    /// A sentence that names the driver and says why.
    pub message: String,
}

impl AbsentDriver {
    /// For a test's name.
    pub fn name(&self) -> &str {
        self.source.as_ref().map_or(&self.message, Source::file_name)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub devices: Vec<Device>,
    pub absent: Vec<AbsentDriver>,
    /// Things that are in order, but may surprise.
    pub notes: Vec<String>,
}

pub fn survey(timeout: Duration) -> Result<Survey> {
    os::forestall_leak_check();
    let (sources, unreadable): (Vec<_>, Vec<String>) = api::sources().into_iter().partition_result();
    let broken = |message| AbsentDriver { source: None, is_broken: true, platform: None, message };
    let mut survey = Survey { absent: unreadable.into_iter().map(broken).collect(), ..Survey::default() };
    let probe_in_each = |source| side_by_side(environments(source), |variables| probe(source, variables, timeout));
    for probed in side_by_side(&sources, probe_in_each) {
        let (found, absent): (Vec<_>, Vec<_>) = probed.into_iter().process_results(|all| all.unzip())?;
        let absent = absent.into_iter().flatten().filter(|driver| driver.is_broken || found.iter().all(Vec::is_empty));
        survey.absent.extend(absent.max_by_key(|driver| driver.is_broken));
        for (earlier, devices) in found.iter().enumerate() {
            for device in devices.iter().filter(|device| found[..earlier].iter().flatten().all(|it| it.id != device.id))
            {
                // Identical devices would give the same answers, and write the same files.
                let Device { id, source, .. } = device;
                match survey.devices.iter().any(|earlier| earlier.id == *id) {
                    true => survey.notes.push(format!("a further {id} (from {}) is left out", source.registered_in)),
                    false => survey.devices.push(device.clone()),
                }
            }
        }
    }
    survey.devices.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(survey)
}

/// The settings under which a driver is asked for its devices.
fn environments(source: &Source) -> Vec<Environment> {
    let (variable, value) = RUSTICL_SWITCH;
    let has_switch = source.file_name().to_lowercase().contains("rusticl") && std::env::var_os(variable).is_none();
    [Vec::new()].into_iter().chain(has_switch.then(|| vec![(variable.to_owned(), value.to_owned())])).collect()
}

/// The driver's devices, or why it has none. An error is one that no driver could get past.
fn probe(
    source: &Source,
    mut environment: Environment,
    timeout: Duration,
) -> Result<(Vec<Device>, Option<AbsentDriver>)> {
    let mut process = Process::start(source, &environment, None)?;
    let mut described = process.describe(source, timeout);
    let has_loaded = !matches!(described, Ok(Description::Unusable(_)));
    if let Some(settings) = process.settings_for_sanitizer(source, has_loaded) {
        environment.extend(settings);
        process = Process::start(source, &environment, None)?;
        described = process.describe(source, timeout);
    }
    let (is_broken, platform, reason) = match described {
        Ok(Description::Devices(loader, found)) => {
            let mut process = Some(process);
            let device = |(address, info): (_, DeviceInfo)| {
                let (loader, source, environment) = (loader.clone(), source.clone(), environment.clone());
                Device {
                    id: info.id(),
                    info,
                    loader,
                    source,
                    address,
                    environment,
                    finder: Arc::new(process.take().into()),
                }
            };
            return Ok((found.into_iter().map(device).collect(), None));
        }
        Ok(Description::NoLoader) => {
            bail!("no OpenCL ICD loader ({LOADER_LIBRARY}) could be loaded\n{HOW_TO_INSTALL_A_LOADER}")
        }
        Ok(Description::NoDevice { platform, reason }) => (false, platform, reason),
        Ok(Description::Unusable(reason)) => (true, None, reason),
        Err(death) => (true, None, death.to_string()),
    };
    let state = if is_broken { "did not load" } else { "has no device" };
    let printed = process.last_words().map(|line| format!("; it printed: {line}")).unwrap_or_default();
    let message = printable(&format!("{} (from {}) {state}: {reason}{printed}", source.library, source.registered_in));
    Ok((Vec::new(), Some(AbsentDriver { source: Some(source.clone()), is_broken, platform, message })))
}

impl Survey {
    /// The devices that any of the selectors matches, or all if there is none. An exact id selects only itself. Warns
    /// of each driver that did not load, whose devices are not known.
    pub fn select(&self, selectors: &[String]) -> Result<Vec<&Device>> {
        let (broken, deviceless): (Vec<_>, Vec<_>) = self.absent.iter().partition(|driver| driver.is_broken);
        broken.iter().for_each(|driver| terminal::warn(printable(&driver.message)));
        let deviceless: String = deviceless.iter().map(|driver| format!("\n{}", driver.message)).collect();
        if self.devices.is_empty() {
            bail!("no OpenCL device was found{deviceless}\n{HOW_TO_INSTALL_A_DRIVER}");
        }
        let selects = |selector: &String, device: &Device| match self.devices.iter().any(|any| any.id == *selector) {
            true => device.id == *selector,
            false => device.info.matches(selector),
        };
        if let Some(selector) = selectors.iter().find(|it| !self.devices.iter().any(|device| selects(it, device))) {
            let found =
                self.devices.iter().map(|device| format!("  {}  ({})", device.id, printable(&device.info.platform)));
            bail!("no device matches `{selector}`; these were found:\n{}{deviceless}", found.format("\n"));
        }
        let is_wanted =
            |device: &&Device| selectors.is_empty() || selectors.iter().any(|selector| selects(selector, device));
        let chosen = self.devices.iter().filter(is_wanted).collect_vec();
        // The others would wait through that one's cases, which may upset a driver.
        self.devices.iter().filter(|other| other.id != chosen[0].id).for_each(|other| drop(other.take_finder()));
        Ok(chosen)
    }
}
