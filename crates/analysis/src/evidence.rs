//! Where something was seen: on which devices, in which functions and in which cases.

use std::{cmp::Reverse, collections::HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{grid::Grid, subject::Subject};
use crate::{
    case::Case,
    judge::Outcome,
    recording::Label,
    spec::rules::{Ledger, Rule},
};

/// One outcome of one case on one device or loader.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub column: usize,
    pub subject: &'a Subject<'a>,
    pub case: &'a Case,
    pub outcome: &'a Outcome,
}

#[derive(Serialize, Deserialize)]
pub struct Evidence<'a> {
    /// By product, the later releases first. Products whose newest release is not among them come last.
    #[serde(borrow)]
    pub devices: Vec<DeviceName<'a>>,
    pub functions: Vec<&'a str>,
    pub cases: Vec<CaseName<'a>>,
}

/// A device, or an ICD loader.
#[derive(Serialize, Deserialize)]
pub struct DeviceName<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub maker: &'a str,
    /// The name without the release.
    pub product: String,
    pub labels: Vec<Label>,
    /// A later release is recorded.
    pub superseded: bool,
    /// It is neither superseded, nor a twin, an emulator or a recording with a label.
    pub current: bool,
    /// Equal for the releases of one product on one model.
    series: usize,
}

#[derive(Serialize, Deserialize)]
pub struct CaseName<'a> {
    pub id: &'a str,
    pub about: &'a str,
}

/// In the order of the catalogue.
pub fn trials<'a>(grid: &'a Grid<'a>) -> impl Iterator<Item = Trial<'a>> {
    grid.cases().flat_map(move |(row, case)| {
        row.cells.iter().zip(&grid.subjects).enumerate().flat_map(move |(column, (cell, subject))| {
            cell.outcomes().iter().map(move |outcome| Trial { column, subject, case, outcome })
        })
    })
}

impl<'a> Trial<'a> {
    /// The rules of this function that the case tests.
    pub fn rules(self, function: &'a str, ledger: &'a Ledger) -> impl Iterator<Item = &'a Rule> {
        self.case.covers.iter().filter(move |id| id.function.name == function).filter_map(|id| ledger.get(*id))
    }
}

impl<'a> Evidence<'a> {
    /// From each trial, with the function that it was seen in.
    pub fn of(seen: impl IntoIterator<Item = (Trial<'a>, &'a str)>) -> Self {
        let (trials, functions): (Vec<_>, Vec<_>) = seen.into_iter().unzip();
        let columns: HashSet<_> = trials.iter().map(|trial| trial.column).collect();
        let devices =
            trials.iter().unique_by(|trial| trial.column).sorted_by_key(|Trial { subject, column, .. }| {
                (!columns.contains(&subject.newest), subject.newest, Reverse(*column))
            });
        let cases = trials.iter().map(|trial| trial.case).unique_by(|case| &case.id);
        Self {
            devices: devices.map(|trial| DeviceName::of(trial.subject)).collect(),
            functions: functions.into_iter().unique().collect(),
            cases: cases.map(|case| CaseName { id: &case.id, about: &case.about }).collect(),
        }
    }
}

impl<'a> DeviceName<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        Self {
            id: subject.id,
            name: &subject.name,
            maker: &subject.maker,
            product: subject.labelled(&subject.product),
            labels: subject.provenance.labels.clone(),
            superseded: subject.is_superseded,
            current: subject.is_current || subject.is_loader() && !subject.is_superseded,
            series: subject.newest,
        }
    }

    /// One name for each product of an [`Evidence`], such as "PoCL 7.1 (+2 older)". If any is current, only those.
    pub fn in_brief(devices: &[Self]) -> Vec<String> {
        let name = |releases: &[Self]| match releases.len() - 1 {
            0 => releases[0].name.to_owned(),
            older => format!("{} (+{older} older)", releases[0].name),
        };
        let has_current = devices.iter().any(|device| device.current);
        devices
            .chunk_by(|a, b| a.series == b.series)
            .filter(|releases| releases[0].current == has_current)
            .map(name)
            .collect()
    }
}

/// The groups are in the order of their first items.
pub fn grouped<K: Eq + std::hash::Hash, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups = indexmap::IndexMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups.into_iter().collect()
}
