//! `device.toml`: where a recording came from. It is never compared.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Label,
    parse::{TOML_FORMAT, without_format},
};
use crate::{
    device::{DeviceInfo, LoaderInfo},
    spec::Version,
};

pub const FILE: &str = "device.toml";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The day of the last change, as YYYY-MM-DD.
    pub recorded: String,
    /// The version of cl-errata.
    pub recorded_with: String,
    pub system: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    /// The file name of the driver's library, by which it is known when it no longer loads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    pub loader: LoaderInfo,
    /// `None` in a loader's own recording.
    pub device: Option<DeviceInfo>,
    #[serde(default, skip_serializing_if = "Limits::is_empty")]
    pub limits: Limits,
    /// Only while it is pending: the run left out cases that the recording may hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_a_partial_run: bool,
}

/// What the device answers to the queries for its limits, by their names.
pub type Limits = BTreeMap<String, toml::Value>;

impl Provenance {
    /// The version that the recording is judged by. A loader serves every version, so it is held to the newest.
    pub fn claims(&self) -> Version {
        self.device.as_ref().map_or(Version::NEWEST, DeviceInfo::claims)
    }

    /// Whether both are of one version of one driver, on one model.
    pub fn is_of_the_same_driver(&self, other: &Self) -> bool {
        let identity = |from: &Self| from.device.as_ref().map(|it| (it.id(), it.claims(), it.driver_version.clone()));
        identity(self) == identity(other)
    }

    pub(super) fn accepted(self) -> Self {
        Self { is_of_a_partial_run: false, ..self }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let table: toml::Table = text.parse()?;
        ensure!(table.get("format").is_some_and(toml::Value::is_integer), "it names no format");
        let table = without_format(table)?;
        let names_host = table.get("loader").is_some_and(|loader| loader.get("host").is_some());
        let mut provenance: Self = table.try_into()?;
        // The first release ran only on Linux, and named the processor only here.
        if let Some((_, processor)) = provenance.system.rsplit_once(", ").filter(|_| !names_host) {
            processor.clone_into(&mut provenance.loader.host.processor);
            provenance.device.iter_mut().for_each(|device| device.host = provenance.loader.host.clone());
        }
        Ok(provenance)
    }

    pub fn render(&self) -> Result<String> {
        Ok(format!("format = {TOML_FORMAT}\n{}", toml::to_string_pretty(self)?))
    }
}
