//! For a device with no baseline, the nearest recording of its driver plans the run, and is what it is shown beside.

use anyhow::Result;
use itertools::Itertools;

use super::{RecordingResults, Session, Status, baseline::Baseline, describe::describe_change, summary::abridged};
use crate::{
    case::Case,
    device::DeviceInfo,
    judge::{Change, Outcome, Verdict},
    recording::Store,
};

const DIFFERENCES_SHOWN: usize = 8;

/// The recordings of the device's driver, by their ids.
pub fn relatives(store: &Store, device: &DeviceInfo) -> Result<Vec<(String, DeviceInfo)>> {
    let recorded = store.ids()?.into_iter().filter_map(|id| Some((id.clone(), store.provenance(&id).ok()?.device?)));
    Ok(recorded.filter(|(_, other)| other.is_same_driver(device)).collect())
}

/// The same driver on the same model if there is one, and the nearest version. `id` is the run's own recording.
pub fn nearest<'a>(
    session: &Session<'a>,
    id: &str,
    device: &DeviceInfo,
    wanted: &dyn Fn(&Case) -> bool,
) -> Result<Option<Baseline<'a>>> {
    // A team's own folder starts out empty.
    let published = session.options.cases.is_none().then(|| Store::of_project(session.project));
    for (store, own) in [(session.store, Some(id))].into_iter().chain(published.iter().map(|store| (store, None))) {
        let has_device_id = |(id, other): &(String, DeviceInfo)| Some(&**id) != own && *id == other.id();
        let relatives = relatives(store, device)?.into_iter().filter(has_device_id);
        let distance = |(_, other): &(_, DeviceInfo)| {
            (other.model() != device.model(), other.release().distance(&device.release()), other.host != device.host)
        };
        if let Some((nearest, _)) = relatives.min_by_key(distance) {
            return Baseline::read(store, &nearest, session.catalogue, device.claims(), wanted).map(Some);
        }
    }
    Ok(None)
}

pub fn against_nearest(session: &Session, recording: &RecordingResults) -> Result<Option<String>> {
    let Some(device) = recording.provenance.device.as_ref().filter(|_| !recording.has_baseline) else {
        return Ok(None);
    };
    let is_wanted = |case: &Case| (session.wanted)(&recording.id, case);
    let Some(baseline) = nearest(session, &recording.id, device, &is_wanted)? else { return Ok(None) };
    // What only one of the two can run is a difference in features, and not in behaviour.
    let was_run = |outcomes: &[Outcome]| outcomes.iter().any(|outcome| outcome.verdict != Verdict::Skipped);
    let unrecorded = recording.cases().filter(|result| result.status == Status::Unrecorded);
    let pairs = unrecorded
        .map(|result| (result, baseline.recorded(result.case)))
        .filter(|(result, recorded)| was_run(recorded) && was_run(&result.record.outcomes))
        .collect_vec();
    let changes = pairs
        .iter()
        .filter(|(result, recorded)| !result.record.outcomes.iter().all(|outcome| outcome.resembles_any(recorded)))
        .map(|(result, recorded)| {
            let class = Change::between(recorded, &result.record.outcomes).unwrap_or(Change::Other);
            (class, describe_change(result, recorded))
        });
    let (classes, changes): (Vec<_>, Vec<_>) = changes.sorted_by_key(|(class, _)| *class).unzip();
    let classes = classes.into_iter().dedup_with_count().map(|(count, class)| class.counted(count)).join(", ");
    let heading = format!(
        "{} of {} results differ from {}, the nearest recording{}{classes}",
        changes.len(),
        pairs.len(),
        baseline.id,
        if classes.is_empty() { "" } else { ": " }
    );
    Ok((!pairs.is_empty()).then(|| [heading].into_iter().chain(abridged(changes, DIFFERENCES_SHOWN)).join("\n\n")))
}
