//! Keeps a survey for a short while. nextest starts the test executable once for each trial, and loading every driver
//! would take longer than most trials do.

use std::{
    env, fs,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use itertools::Itertools;

use super::{Survey, survey};
use crate::{api, os, support::saving::write_atomically};

const SHELF_LIFE: Duration = Duration::from_secs(120);

pub fn cached_survey(timeout: Duration) -> Result<Survey> {
    // Beside the executable, where only the user who built it can write.
    let Ok(path) = env::current_exe().map(|program| program.with_extension("devices")) else { return survey(timeout) };
    let age = fs::metadata(&path).and_then(|file| file.modified()).ok().and_then(|written| written.elapsed().ok());
    let stored = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<(u64, Survey)>(&bytes).ok());
    if let Some((_, cached)) =
        stored.filter(|(key, _)| *key == circumstances() && age.is_some_and(|it| it < SHELF_LIFE))
    {
        return Ok(cached);
    }
    let found = survey(timeout)?;
    // Failing to keep it only costs time.
    let _ = write_atomically(&path, serde_json::to_vec(&(circumstances(), &found))?);
    Ok(found)
}

/// Changes when a driver is registered, rebuilt or upgraded, or when a variable that may steer one is set.
fn circumstances() -> u64 {
    let modified = |path: &str| fs::metadata(path).and_then(|file| file.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
    let drivers =
        api::sources().into_iter().map(|found| found.map(|source| (modified(&source.library), source.library)));
    let varies_by_trial = |name: &str| ["NEXTEST", "__NEXTEST", "CARGO"].iter().any(|prefix| name.starts_with(prefix));
    let variables = env::vars_os().filter(|(name, _)| !varies_by_trial(&name.to_string_lossy()));
    crate::support::hash((drivers.collect_vec(), os::LIBRARY_CACHE.map(modified), variables.sorted().collect_vec()))
}
