//! `run --junit`: a suite for each device, and a test for each case. A test fails exactly when it fails the run.

use anyhow::Result;
use quick_junit::{
    NonSuccessKind::{Error, Failure},
    Report, TestCase, TestCaseStatus as Standing, TestSuite,
};

use super::{
    CaseResult, RecordingResults, RunResults, Status,
    describe::{describe, describe_warm_only},
};
use crate::{judge::Verdict, terminal::plain_lines};

/// The suite for what belongs to no device.
const OWN_SUITE: &str = "cl-errata";

pub fn render(results: &RunResults) -> Result<String> {
    let suites = results.recordings.iter().map(|recording| {
        let mut suite = TestSuite::new(&*recording.device_id);
        suite.set_time(recording.effort.duration);
        suite.add_test_cases(recording.cases().map(|result| test_case(recording, result)));
        suite
    });
    let missing = results.session.missing.iter().map(|driver| {
        let is_required = results.session.options.require_baseline;
        let standing = if is_required { Standing::non_success(Failure) } else { Standing::skipped() };
        own_case(&format!("driver {}", driver.name()), standing, &driver.message)
    });
    let problems = [
        ("comparison", Failure, results.idle_gate()),
        ("pending snapshots", Error, results.save_error.as_ref().map(|error| format!("{error:#}"))),
        ("device", Error, results.loss()),
    ];
    let problems = problems.map(|(name, kind, message)| Some(own_case(name, Standing::non_success(kind), &message?)));
    document(suites.collect(), missing.chain(problems.into_iter().flatten()))
}

/// For a run that ended before it had results.
pub fn render_error(error: &anyhow::Error) -> Result<String> {
    document(Vec::new(), [own_case("run", Standing::non_success(Error), &format!("{error:#}"))])
}

fn document(mut suites: Vec<TestSuite>, own_cases: impl IntoIterator<Item = TestCase>) -> Result<String> {
    let mut own = TestSuite::new(OWN_SUITE);
    own.add_test_cases(own_cases);
    suites.extend((!own.test_cases.is_empty()).then_some(own));
    Ok(Report::new(OWN_SUITE).add_test_suites(suites).to_string()?)
}

/// XML forbids a few characters outright, escaped or not, so all text is made plain.
fn own_case(name: &str, mut standing: Standing, message: &str) -> TestCase {
    standing.set_message(plain_lines(message));
    let mut test = TestCase::new(plain_lines(name), standing);
    test.set_classname(OWN_SUITE);
    test
}

fn test_case(recording: &RecordingResults, result: &CaseResult) -> TestCase {
    let (details, verdict, mut standing) =
        (plain_lines(&describe(result)), result.outcome.verdict, Standing::success());
    if let Some(failure) = result.failure {
        standing = Standing::non_success(Failure);
        standing.set_type(verdict.key()).set_message(failure).set_description(&*details);
    } else if verdict == Verdict::Skipped || !result.was_compared() {
        let is_unrecorded = result.status == Status::Unrecorded;
        standing = Standing::skipped();
        standing.set_message(format!("{verdict}{}", if is_unrecorded { ", with no baseline" } else { "" }));
    }
    let mut test = TestCase::new(plain_lines(&result.case.id), standing);
    // Viewers take a dot in a class name for the end of a package.
    test.set_classname(recording.device_id.replace('.', "_")).set_time(result.seen.duration).set_system_out(details);
    if let Some(warm) = result.seen.warm_only.as_ref().filter(|_| !result.fails_in_sequence()) {
        test.set_system_err(plain_lines(&describe_warm_only(result, warm)));
    }
    test
}
