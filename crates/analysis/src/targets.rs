//! The recorded devices that `watch` holds a program against, each with its limits and its errata.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    device::DeviceInfo, errata::affected, grid::Grid, spec::errata::Symptom, subject::Subject, support::text::printable,
};

/// Those that programs are shipped on.
const USUAL: [&str; 4] = ["nvidia", "intel", "pocl", "rusticl"];

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub id: String,
    pub name: String,
    pub device: DeviceInfo,
    pub is_superseded: bool,
    pub is_folded: bool,
    /// By the name of the query. A text counts as its length.
    pub limits: BTreeMap<String, Vec<u64>>,
    /// What each erratum that it has does on it.
    pub errata: BTreeMap<String, Vec<Symptom>>,
}

/// An emulator, a recording with a label, or the twin of another.
pub fn is_folded(subject: &Subject) -> bool {
    !subject.is_ranked || !subject.is_current && !subject.is_superseded
}

impl Target {
    pub fn all(grid: &Grid) -> Vec<Self> {
        let mut all = grid.subjects.iter().map_while(Self::new).collect_vec();
        for erratum in &grid.catalogue.errata {
            for (column, symptoms) in affected(grid, erratum) {
                all.get_mut(column).map(|target| target.errata.insert(erratum.id.clone(), symptoms));
            }
        }
        all
    }

    fn new(subject: &Subject) -> Option<Self> {
        let limits = subject.provenance.limits.iter().map(|(name, value)| {
            let elements = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
            let numbers = elements.filter_map(|one| one.as_integer().or(one.as_str().map(|text| text.len() as i64)));
            (name.clone(), numbers.map(i64::cast_unsigned).collect())
        });
        Some(Self {
            id: subject.id.to_owned(),
            name: subject.name.clone(),
            device: subject.provenance.device.clone()?,
            is_superseded: subject.is_superseded,
            is_folded: is_folded(subject),
            limits: limits.collect(),
            errata: BTreeMap::new(),
        })
    }

    /// The newest that each selector matches, or the usual ones if there is no selector.
    pub fn choose<'a>(all: &'a [Self], selectors: &[String]) -> Result<Vec<&'a Self>> {
        let newest = |selector: &str| {
            let is_match = |target: &&Self| {
                let short = format!("{}-{}", target.device.implementation(), target.device.release());
                target.device.matches(selector) || [&target.id, &short].iter().any(|id| id.starts_with(selector))
            };
            let standing = |target: &&Self| (target.id != selector, target.is_folded, target.is_superseded);
            let mut best = all.iter().filter(is_match).min_set_by_key(standing);
            // A product's releases ascend.
            if best.first().is_some_and(|target| target.is_superseded) {
                best.drain(..best.len() - 1);
            }
            best
        };
        for selector in selectors {
            let ids = all.iter().map(|target| format!("\n  {}", target.id)).join("");
            ensure!(!newest(selector).is_empty(), "no recording matches `{}`; there are:{ids}", printable(selector));
        }
        let usual = USUAL.into_iter().filter(|_| selectors.is_empty());
        Ok(selectors.iter().map(|it| &**it).chain(usual).flat_map(newest).unique_by(|target| &target.id).collect())
    }

    /// The recording of the device's release, or else of the latest release before it.
    pub fn nearest<'a>(all: &'a [Self], device: &DeviceInfo) -> Option<&'a Self> {
        let same = all.iter().filter(|it| it.device.is_same_driver(device) && it.device.platform == device.platform);
        let earlier = same.filter(|target| target.device.release() <= device.release());
        earlier.max_by_key(|target| (target.device.release(), !target.is_folded))
    }
}
