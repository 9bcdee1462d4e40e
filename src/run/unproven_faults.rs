//! Which faulting kernels a GPU gets without being asked. On some, one fault resets the GPU, and many take the system
//! down.

use anyhow::Result;
use itertools::Itertools;

use super::{Session, baseline::Baseline};
use crate::{
    case::{Case, Catalogue, Tag},
    device::{DeviceInfo, DeviceKind},
    judge::Outcome,
    recording::Store,
};

/// Those of `faults` that the device is not known to survive. A recording of its driver on its system vouches for the
/// faults that it ran, and for any other if it ran most of the catalogue's.
pub fn unproven<'a>(session: &Session, device: &DeviceInfo, mut faults: Vec<&'a Case>) -> Result<Vec<&'a Case>> {
    if device.kind == DeviceKind::Cpu || session.options.faults || faults.is_empty() {
        return Ok(Vec::new());
    }
    let is_alike = |other: &DeviceInfo| {
        let is_same_system = (other.kind, &other.vendor, &other.host) == (device.kind, &device.vendor, &device.host);
        is_same_system && other.is_same_driver(device) && !other.is_simulated
    };
    let is_fault = |case: &Case| case.has(Tag::Fault);
    let witnesses = |catalogue: &Catalogue| {
        let mut all = Vec::new();
        for store in [&session.store, &Store::of_project(session.project)] {
            for (id, other, _) in store.devices()?.iter().filter(|(_, other, _)| is_alike(other)) {
                all.push(Baseline::read(store, id, catalogue, other.claims(), is_fault)?);
            }
        }
        anyhow::Ok(all)
    };
    let of_these = witnesses(session.catalogue)?;
    faults.retain(|case| !of_these.iter().any(|witness| survived(witness, case)));
    if !faults.is_empty() && !of_these.is_empty() {
        let catalogue = Catalogue::load(session.project, None)?;
        let all = catalogue.cases().filter(|case| is_fault(case)).collect_vec();
        let ran_most = |witness: &Baseline| 2 * all.iter().filter(|case| survived(witness, case)).count() > all.len();
        if witnesses(&catalogue)?.iter().any(ran_most) {
            faults.clear();
        }
    }
    Ok(faults)
}

/// A run keeps no fault's result unless the device is still there after the last.
fn survived(witness: &Baseline, case: &Case) -> bool {
    let outcomes = witness.recorded(case);
    !outcomes.is_empty() && outcomes.iter().all(Outcome::was_tried)
}
