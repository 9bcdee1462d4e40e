//! Asks the one driver that the loader sees for its devices.

use std::{env, mem::ManuallyDrop};

use anyhow::Result;
use libloading::Library;
use opencl3::{
    device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device},
    platform::{Platform, get_platforms},
};
use serde::{Deserialize, Serialize};

use super::{
    blame::in_driver,
    loader::{Loader, text_of},
    sources::{file_name, requested_layers},
};
use crate::{
    device::{DeviceAddress, DeviceInfo, DeviceKind, Host, LoaderInfo},
    os,
    spec::Code,
};

#[derive(Serialize, Deserialize)]
pub enum Description {
    Devices(LoaderInfo, Vec<(DeviceAddress, DeviceInfo)>),
    /// The library loads, but lists no device.
    NoDevice {
        platform: Option<String>,
        reason: String,
    },
    Unusable(String),
    NoLoader,
}

pub fn describe(library: &str) -> Description {
    // Unloading the loader would run the driver's destructors.
    let described = in_driver(|| Some(find_devices(&ManuallyDrop::new(Loader::open()?), library)));
    described
        .unwrap_or(Ok(Description::NoLoader))
        .unwrap_or_else(|it| Description::Unusable(it.root_cause().to_string()))
}

fn find_devices(loader: &Loader, library: &str) -> Result<Description> {
    // ocl-icd cuts the variable up in place as it starts.
    let layers = requested_layers();
    let platforms = get_platforms().unwrap_or_default();
    if let Some(problem) = os::loader_problem() {
        return Ok(Description::Unusable(problem.to_owned()));
    }
    let mut found = Vec::new();
    for (platform_index, platform) in platforms.iter().enumerate() {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        for (device_index, device) in devices.into_iter().enumerate() {
            let address = DeviceAddress { platform: platform_index, device: device_index };
            found.push((address, info(*platform, Device::new(device))));
        }
    }
    if !found.is_empty() {
        let loader = loader.info().unwrap_or_else(|| LoaderInfo::of_file(&loader.file().unwrap_or_default()));
        let layers = layers.iter().filter(|layer| os::is_loaded(layer)).map(|layer| file_name(layer).into()).collect();
        return Ok(Description::Devices(LoaderInfo { layers, ..loader }, found));
    }
    let Some(platform) = platforms.first() else {
        // Loaders keep quiet about why, so try for ourselves.
        // SAFETY: this runs the initialisers that the loader has just run.
        let _ = ManuallyDrop::new(unsafe { Library::new(library) }?);
        return Ok(Description::NoDevice { platform: None, reason: answer_to(loader, "clGetPlatformIDs", &[]) });
    };
    let reason = answer_to(loader, "clGetDeviceIDs", &[platform.id() as usize, CL_DEVICE_TYPE_ALL as usize]);
    Ok(Description::NoDevice { platform: platform.name().ok().map(|name| text_of(name.as_bytes())), reason })
}

/// What a listing function says when asked only for its count. opencl3 would swallow the code for "none".
fn answer_to(loader: &Loader, function: &str, leading_arguments: &[usize]) -> String {
    let mut count = 0_u32;
    let arguments = [leading_arguments, &[0, 0, (&raw mut count) as usize]].concat();
    // SAFETY: the list is NULL with no entries, and `count` outlives the call.
    match loader.symbol(function).map(|entry| Code(unsafe { entry.call(&arguments) } as i32)) {
        Some(code) if code != Code::SUCCESS => format!("{function} answers {code}"),
        _ => format!("{function} lists none"),
    }
}

fn info(platform: Platform, device: Device) -> DeviceInfo {
    let text = |answer: opencl3::Result<String>| text_of(answer.unwrap_or_default().as_bytes());
    let types = device.dev_type().unwrap_or_default();
    let info = DeviceInfo {
        platform: text(platform.name()),
        platform_vendor: text(platform.vendor()),
        platform_version: text(platform.version()),
        name: text(device.name()),
        vendor: text(device.vendor()),
        // A simulator claims every type, and runs on the host.
        kind: match (types & CL_DEVICE_TYPE_CPU, types & CL_DEVICE_TYPE_GPU) {
            (0, 0) => DeviceKind::Other,
            (0, _) => DeviceKind::Gpu,
            _ => DeviceKind::Cpu,
        },
        version: text(device.version()),
        driver_version: text(device.driver_version()),
        host: Host::this(),
        is_simulated: false,
        extensions: text(device.extensions()).split_whitespace().map(str::to_owned).collect(),
    };
    DeviceInfo { is_simulated: is_simulated(&info), ..info }
}

/// With these settings Intel's GPU driver lists a device of any model, and sends its commands to no GPU.
fn is_simulated(device: &DeviceInfo) -> bool {
    let setting = |name| env::var(name).ok().and_then(|value| value.trim().parse::<i64>().ok()).unwrap_or(0);
    // Receiver 0 is the hardware, and 3 the hardware with a capture of its commands.
    device.implementation() == "intel"
        && device.kind == DeviceKind::Gpu
        && setting("NEOReadDebugKeys") != 0
        && !matches!(setting("SetCommandStreamReceiver"), i64::MIN..=0 | 3)
}
