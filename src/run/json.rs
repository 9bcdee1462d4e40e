//! `run --json`. docs/running.md describes the format.

use anyhow::Result;
use serde::Serialize;

use super::{CaseResult, RecordingResults, RunResults};
use crate::{
    judge::{Change, Verdict},
    pool::{Costs, Evidence},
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
    after: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<&'a [String]>,
    #[serde(flatten)]
    evidence: Option<&'a Evidence>,
}

#[derive(Serialize)]
struct DeviceEntry<'a> {
    id: &'a str,
    recording: &'a str,
    has_baseline: bool,
    left_out: usize,
    faults_left_out: usize,
    #[serde(flatten)]
    costs: &'a Costs,
    seconds: f64,
}

pub fn render(run: &RunResults) -> Result<String> {
    let recordings = &run.recordings;
    let failed = run.absences.iter().filter(|absence| absence.is_missing || absence.driver.is_broken);
    let results = recordings.iter().flat_map(|recording| recording.cases().map(move |result| entry(recording, result)));
    let devices = recordings.iter().map(|recording| DeviceEntry {
        id: &recording.device_id,
        recording: &recording.id,
        has_baseline: recording.has_baseline,
        left_out: recording.left_out,
        faults_left_out: recording.faults_left_out,
        costs: &recording.costs,
        seconds: recording.duration.as_secs_f64(),
    });
    let document = Document {
        format: FORMAT,
        results: results.collect(),
        devices: devices.collect(),
        failed_drivers: failed.map(|absence| &*absence.driver.message).collect(),
    };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

fn entry<'a>(recording: &'a RecordingResults, result: &'a CaseResult) -> Entry<'a> {
    let CaseResult { case, outcome, status, .. } = result;
    let (call, code, expected) = match (outcome.principal_call(), case.principal_call()) {
        (Some(seen), _) => (Some(&*seen.function), seen.answer.code(), seen.expected.codes()),
        (None, Some(planned)) => {
            let claimed = recording.provenance.claims();
            (Some(planned.function.name), None, planned.expected_on(claimed).codes())
        }
        (None, None) => (None, None, &[][..]),
    };
    Entry {
        device: &recording.device_id,
        case: &case.id,
        verdict: outcome.verdict,
        call,
        code,
        expected,
        unregistered: outcome.unregistered_codes().next().is_some(),
        baseline: status.into(),
        details: outcome.details(),
        change: result.change(),
        evidence: result.evidence.as_ref(),
        mark: result.mark.as_ref(),
        warm_only: result.warm_only.as_ref().map(|warm| WarmOnlyEntry {
            verdict: warm.outcome.verdict,
            details: warm.outcome.details(),
            after: &warm.after,
            sequence: warm.sequence.as_deref(),
            evidence: warm.evidence.as_ref(),
        }),
    }
}
