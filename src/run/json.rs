//! `run --json`. docs/running.md describes the format.

use anyhow::Result;
use serde::Serialize;

use super::{CaseResult, RecordingResults, RunResults, results::Effort};
use crate::{
    judge::{Change, Verdict},
    pool::{Evidence, WarmOnly},
    recording::Mark,
    spec::Code,
};

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    format: u32,
    results: Vec<Entry<'a>>,
    devices: Vec<DeviceEntry<'a>>,
    failed_drivers: Vec<&'a str>,
}

#[derive(Serialize)]
struct Entry<'a> {
    device: &'a str,
    case: &'a str,
    verdict: Verdict,
    call: Option<&'a str>,
    code: Option<Code>,
    expected: &'a [Code],
    unregistered: bool,
    baseline: &'static str,
    details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(flatten)]
    evidence: Option<&'a Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mark: Option<&'a Mark>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warm_only: Option<WarmOnlyEntry<'a>>,
}

#[derive(Serialize)]
struct WarmOnlyEntry<'a> {
    verdict: Verdict,
    details: Vec<String>,
    #[serde(flatten)]
    circumstances: &'a WarmOnly,
}

#[derive(Serialize)]
struct DeviceEntry<'a> {
    id: &'a str,
    recording: &'a str,
    has_baseline: bool,
    #[serde(flatten)]
    effort: &'a Effort,
    seconds: f64,
}

pub fn render(RunResults { session, recordings, .. }: &RunResults) -> Result<String> {
    let failed = session.survey.absent.iter().filter(|driver| driver.is_broken || session.missing.contains(driver));
    let results = recordings.iter().flat_map(|recording| recording.cases().map(move |result| entry(recording, result)));
    let devices = recordings.iter().map(|RecordingResults { device_id: id, baseline, effort, .. }| {
        let seconds = effort.duration.as_secs_f64();
        DeviceEntry { id, recording: &baseline.id, has_baseline: baseline.exists, effort, seconds }
    });
    let failed_drivers = failed.map(|driver| &*driver.message).collect();
    let document = Document { format: FORMAT, results: results.collect(), devices: devices.collect(), failed_drivers };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

fn entry<'a>(recording: &'a RecordingResults, result: &'a CaseResult) -> Entry<'a> {
    let CaseResult { case, outcome, status, .. } = result;
    let seen = outcome.principal_call();
    let planned = || case.principal_call().map(|it| (it.function.name, it.expected_on(recording.provenance.claims())));
    let (call, expected) = seen.map(|seen| (&*seen.function, &seen.expected)).or_else(planned).unzip();
    Entry {
        device: &recording.device_id,
        case: &case.id,
        verdict: outcome.verdict,
        call,
        code: seen.and_then(|seen| seen.answer.code()),
        expected: expected.map_or(&[], |expected| expected.codes()),
        unregistered: outcome.unregistered_codes().next().is_some(),
        baseline: status.into(),
        details: outcome.details(),
        change: result.change(),
        evidence: result.seen.evidence.as_ref(),
        mark: result.mark.as_ref(),
        warm_only: result.seen.warm_only.as_ref().map(|warm| WarmOnlyEntry {
            verdict: warm.outcome.verdict,
            details: warm.outcome.details(),
            circumstances: warm,
        }),
    }
}
