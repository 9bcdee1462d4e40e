//! For the cases that a device's baseline lacks, the nearest recording of its driver plans the run.

use anyhow::Result;

use super::{Session, baseline::Baseline};
use crate::{case::Case, device::DeviceInfo, recording::Store};

/// The same driver on the same model if there is one, and the nearest version. `own` is the run's own recording.
pub fn nearest(
    session: &Session,
    own: &str,
    device: &DeviceInfo,
    is_wanted: impl Fn(&Case) -> bool,
) -> Result<Option<Baseline>> {
    // A team's own folder starts out empty.
    let published = session.options.folders.cases.is_none().then(|| Store::of_project(session.project));
    for (store, own) in [(&session.store, own)].into_iter().chain(published.iter().map(|store| (store, ""))) {
        let mut relatives = store.devices()?;
        relatives.retain(|(id, other, _)| id != own && *id == other.id() && other.is_same_driver(device));
        let distance = |other: &DeviceInfo| {
            (other.model() != device.model(), other.release().distance(&device.release()), other.host != device.host)
        };
        if let Some((id, ..)) = relatives.iter().min_by_key(|(_, other, _)| distance(other)) {
            return Baseline::read(store, id, session.catalogue, device.claims(), is_wanted).map(Some);
        }
    }
    Ok(None)
}
