//! Which faulting kernels a GPU gets without being asked. On some, one fault resets the GPU, and many take the system
//! down.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::{Session, baseline::Baseline, nearest::relatives};
use crate::{
    case::{Case, Catalogue, Tag},
    device::{DeviceInfo, DeviceKind},
    judge::{Outcome, Verdict},
    recording::Store,
};

/// The ids of those of `faults` that the device is not known to survive. A recording of its driver on its system
/// vouches for the faults that it ran, and for any other if it ran most of the catalogue's.
pub fn unproven<'a>(session: &Session<'a>, device: &DeviceInfo, faults: &[&'a Case]) -> Result<HashSet<&'a str>> {
    if device.kind == DeviceKind::Cpu || session.options.faults || faults.is_empty() {
        return Ok(HashSet::new());
    }
    let is_fault = |case: &Case| case.has(Tag::Fault);
    let is_alike = |other: &DeviceInfo| {
        (other.kind, &other.vendor, &other.host) == (device.kind, &device.vendor, &device.host) && !other.is_simulated
    };
    let (published, mut witnesses) = (Store::of_project(session.project), Vec::new());
    for store in [session.store, &published] {
        let alike = relatives(store, device)?.into_iter().filter(|(_, other)| is_alike(other));
        witnesses.extend(alike.map(|(id, other)| (store, id, other.claims())));
    }
    let mut left = faults.to_vec();
    for (store, id, claimed) in &witnesses {
        let recorded = Baseline::read(store, id, session.catalogue, *claimed, &is_fault)?;
        left.retain(|case| !was_survived(recorded.recorded(case)));
    }
    if !left.is_empty() && !witnesses.is_empty() {
        let catalogue = Catalogue::load(session.project, None)?;
        let all = catalogue.cases().filter(|case| is_fault(case)).collect_vec();
        for (store, id, claimed) in &witnesses {
            let recorded = Baseline::read(store, id, &catalogue, *claimed, &is_fault)?;
            if 2 * all.iter().filter(|case| was_survived(recorded.recorded(case))).count() > all.len() {
                return Ok(HashSet::new());
            }
        }
    }
    Ok(left.into_iter().map(|case| &*case.id).collect())
}

/// A run keeps no fault's result unless the device is still there after the last.
fn was_survived(outcomes: &[Outcome]) -> bool {
    let ran = |outcome: &Outcome| !matches!(outcome.verdict, Verdict::Skipped | Verdict::Blocked);
    !outcomes.is_empty() && outcomes.iter().all(ran)
}
