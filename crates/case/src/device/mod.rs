//! What a device says about itself, and the name under which its results are kept.

mod host;
mod naming;

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};

pub use self::{
    host::Host,
    naming::{Release, slug},
};
use crate::spec::Version;

/// By a word in the platform's name. Any other platform goes by its own name.
const IMPLEMENTATIONS: &[(&str, &str)] = &[
    ("portable-computing-language", "pocl"),
    ("nvidia", "nvidia"),
    ("intel", "intel"),
    ("amd", "amd"),
    ("arm", "arm"),
    ("qualcomm", "qualcomm"),
    ("powervr", "powervr"),
];

/// A device's place among those of its driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceAddress {
    pub platform: usize,
    pub device: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    #[strum(to_string = "CPU")]
    Cpu,
    #[strum(to_string = "GPU")]
    Gpu,
    #[strum(to_string = "accelerator")]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub platform: String,
    pub platform_vendor: String,
    pub platform_version: String,
    /// For a CPU device, this and `vendor` describe the host.
    pub name: String,
    pub vendor: String,
    pub kind: DeviceKind,
    pub version: String,
    pub driver_version: String,
    #[serde(default)]
    pub host: Host,
    /// The driver was told to do without its hardware, so it checks calls but runs nothing.
    #[serde(default)]
    pub is_simulated: bool,
    pub extensions: Vec<String>,
}

impl DeviceInfo {
    /// The version that the device is judged by.
    pub fn claims(&self) -> Version {
        Version::claimed_in(&self.version).unwrap_or(Version::FIRST)
    }

    pub fn implementation(&self) -> String {
        let platform = slug(&self.platform);
        let known = IMPLEMENTATIONS.iter().find(|(word, _)| format!("-{platform}-").contains(&format!("-{word}-")));
        known.map_or(platform, |(_, name)| (*name).to_owned())
    }

    /// Whether they share their code. Intel's driver for GPUs has nothing in common with its others.
    pub fn is_same_driver(&self, other: &Self) -> bool {
        let driver = |device: &Self| {
            let implementation = device.implementation();
            (implementation == "intel" && device.kind == DeviceKind::Gpu, implementation)
        };
        driver(self) == driver(other)
    }

    /// Safe as a folder's name, whatever the driver calls itself.
    pub fn id(&self) -> String {
        format!("{}-{}-{}{}", self.implementation(), self.model(), self.release(), self.host.suffix())
    }

    /// A CPU device's name is the host's, so `intel` must not match it. Nor is a vendor's GPU under another driver
    /// that vendor's implementation.
    pub fn matches(&self, selector: &str) -> bool {
        let selector = selector.trim().to_lowercase();
        let names_implementation = IMPLEMENTATIONS.iter().any(|(_, name)| *name == selector);
        let own_name = if self.kind == DeviceKind::Cpu || names_implementation { "" } else { &self.name };
        self.id().starts_with(&selector)
            || [&self.platform, own_name].iter().any(|name| name.to_lowercase().contains(&selector))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoaderInfo {
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub host: Host,
    /// The file names of the layers that it had loaded.
    #[serde(default)]
    pub layers: Vec<String>,
}

impl LoaderInfo {
    pub fn new(name: &str, version: &str) -> Self {
        Self { name: name.to_owned(), version: version.to_owned(), host: Host::this(), layers: Vec::new() }
    }

    /// For a loader that does not describe itself. The CUDA toolkit's is known by its folder, any other by its checksum.
    pub fn of_file(path: &Path) -> Self {
        match path.iter().find_map(|folder| folder.to_str()?.strip_prefix("cuda-")) {
            Some(version) => Self::new("CUDA", version),
            None => Self::new("unidentified", &format!("{:08x}", crc32fast::hash(&fs::read(path).unwrap_or_default()))),
        }
    }

    pub fn id(&self) -> String {
        format!("loader-{}-{}{}", slug(&self.name), slug(&self.version), self.host.suffix())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silent_loaders_get_ids_of_their_own() {
        let id = |path: &Path| LoaderInfo { host: Host::default(), ..LoaderInfo::of_file(path) }.id();
        assert_eq!(id(Path::new("/usr/local/cuda-12.8/lib/libOpenCL.so.1.0.0")), "loader-cuda-12.8");
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("libOpenCL.so.1");
        fs::write(&path, "123456789").unwrap();
        assert_eq!(id(&path), "loader-unidentified-cbf43926");
    }
}
