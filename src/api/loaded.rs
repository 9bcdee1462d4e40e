//! The one driver that a worker has loaded.
//!
//! opencl3 does the discovery. Observed calls go through raw pointers, since its wrappers preset, swallow and invent
//! codes, and cannot pass a bad count.

use std::collections::HashMap;

use anyhow::{Context, Result};
use opencl3::{
    device::{CL_DEVICE_TYPE_ALL, Device},
    platform::{Platform, get_platforms},
};

use super::{
    Entry, Route,
    blame::in_driver,
    dispatch::Dispatcher,
    loader::{Loader, cuda_function, text_of},
};
use crate::{
    case::Queried,
    device::DeviceAddress,
    spec::{Function, Origin, Version},
};

pub struct LoadedDevice {
    dispatcher: Dispatcher,
    platform: Platform,
    device: Device,
    pub claims: Version,
    extensions: HashMap<String, Version>,
    entries: HashMap<(Function, Route), Option<Entry>>,
    answers: HashMap<(Queried, u32), Option<Vec<u8>>>,
}

impl LoadedDevice {
    pub fn open(address: DeviceAddress) -> Result<Self> {
        in_driver(|| Self::find(address))
    }

    fn find(address: DeviceAddress) -> Result<Self> {
        let loader = Loader::open().context("the ICD loader is gone")?;
        let platform = *get_platforms().unwrap_or_default().get(address.platform).context("its platform is gone")?;
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        let device = Device::new(*devices.get(address.device).context("its device is gone")?);
        let claims = Version::claimed_in(&device.version().unwrap_or_default()).unwrap_or(Version::FIRST);
        let listed = [platform.extensions(), device.extensions()].map(Result::unwrap_or_default).join(" ");
        let mut extensions: HashMap<_, _> =
            listed.split_whitespace().map(|name| (name.to_owned(), Version::FIRST)).collect();
        // That extension gives the same queries, under the same numbers.
        if claims >= Version::new(3, 0, 0) || extensions.contains_key("cl_khr_extended_versioning") {
            let versioned = [platform.extensions_with_version(), device.extensions_with_version()];
            let versioned = versioned.into_iter().flatten().flatten().filter(|extension| extension.version != 0);
            extensions.extend(versioned.map(|extension| (text_of(&extension.name), Version(extension.version))));
        }
        let dispatcher = Dispatcher::new(loader, platform.id() as usize, extensions.contains_key("cl_khr_icd"));
        Ok(Self { dispatcher, platform, device, claims, extensions, entries: HashMap::new(), answers: HashMap::new() })
    }

    pub fn platform_handle(&self) -> usize {
        self.platform.id() as usize
    }

    pub fn device_handle(&self) -> usize {
        self.device.id() as usize
    }

    pub fn revision(&self, extension: &str) -> Option<Version> {
        self.extensions.get(extension).copied()
    }

    /// `None` if the driver refuses the query.
    pub fn query(&mut self, of: Queried, number: u32) -> Option<&[u8]> {
        let ask = || match of {
            Queried::Platform => self.platform.get_data(number).ok(),
            Queried::Device => self.device.get_data(number).ok(),
        };
        self.answers.entry((of, number)).or_insert_with(|| in_driver(ask)).as_deref()
    }

    pub fn entry(&mut self, function: Function, route: Route) -> Option<Entry> {
        *self.entries.entry((function, route)).or_insert_with(|| match function.origin {
            Origin::Cuda => cuda_function(function.name),
            _ => self.dispatcher.entry(function, route),
        })
    }
}
