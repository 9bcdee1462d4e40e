//! Tells what the recorded drivers do with a mistake.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::analysis::{
    evidence::grouped,
    reactions::{DeviceReactions, Reaction},
};

pub fn json(devices: &[DeviceReactions]) -> Value {
    let one = |device: &DeviceReactions| {
        let answers = device.reactions.iter().map(Reaction::as_recorded).collect_vec();
        json!({
            "device": device.id,
            "name": device.name,
            "labels": device.labels,
            "superseded": device.is_superseded,
            "answer": answers[0],
            "answers": answers,
        })
    };
    devices.iter().map(one).collect()
}

/// Folded recordings are told only if there is no other.
fn shown(devices: &[DeviceReactions]) -> impl Iterator<Item = &DeviceReactions> {
    devices.iter().filter(|device| !device.is_folded || devices.iter().all(|any| any.is_folded))
}

/// How all the recorded drivers react, if they are alike. A few that happen to have been tried are no consensus.
pub fn unanimous(devices: &[DeviceReactions]) -> Option<&Reaction> {
    let shown = shown(devices).collect_vec();
    (shown.iter().filter(|device| !device.is_superseded).count() > 2)
        .then(|| shown.iter().flat_map(|device| &device.reactions).all_equal_value().ok())?
}

/// One line for each way to react, with the newest releases that do. Of older releases, only deaths are told.
pub fn in_words(devices: &[DeviceReactions]) -> Vec<String> {
    let (older, newest): (Vec<_>, Vec<_>) = shown(devices).partition(|device| device.is_superseded);
    let alike = grouped(newest.iter().map(|device| (&device.reactions, &*device.name)));
    let line = |(reactions, names): (&Vec<Reaction>, Vec<&str>)| {
        format!("{}: {}", names.join(", "), reactions.iter().map(Reaction::in_words).format(", or "))
    };
    let dying = older.iter().filter(|device| matches!(device.reactions[0], Reaction::Dies(_)));
    let dying = Some(dying.map(|device| &device.name).join(", ")).filter(|names| !names.is_empty());
    alike
        .into_iter()
        .map(line)
        .chain(dying.map(|names| format!("older releases that crash or hang: {names}")))
        .collect()
}
