//! `run --junit`: a suite for each device, and a test for each case. A test fails exactly when it fails the run.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{
    CaseResult, RecordingResults, RunOptions, RunResults, Status,
    describe::{describe, describe_warm_only},
    missing::Absence,
};
use crate::{judge::Verdict, support::text::printable_lines};

/// The suite for what belongs to no device.
const OWN_SUITE: &str = "cl-errata";

pub fn render(results: &RunResults, options: &RunOptions) -> Result<String> {
    let mut report = Report::new(OWN_SUITE);
    for recording in &results.recordings {
        let mut suite = TestSuite::new(&*recording.device_id);
        suite.set_time(recording.duration);
        suite.add_test_cases(recording.cases().map(|result| test_case(recording, result, options)));
        report.add_test_suite(suite);
    }
    let mut own = TestSuite::new(OWN_SUITE);
    own.add_test_cases(
        results.absences.iter().filter(|absence| absence.is_missing).map(|absence| driver_case(absence, options)),
    );
    own.add_test_cases(
        results.idle_gate(options).map(|message| problem("comparison", NonSuccessKind::Failure, &message)),
    );
    own.add_test_cases(
        results
            .save_error
            .iter()
            .map(|error| problem("pending snapshots", NonSuccessKind::Error, &format!("{error:#}"))),
    );
    own.add_test_cases(results.loss().map(|message| problem("device", NonSuccessKind::Error, &message)));
    if !own.test_cases.is_empty() {
        report.add_test_suite(own);
    }
    Ok(report.to_string()?)
}

/// For a run that ended before it had results.
pub fn render_error(error: &anyhow::Error) -> Result<String> {
    let (mut report, mut suite) = (Report::new(OWN_SUITE), TestSuite::new(OWN_SUITE));
    suite.add_test_case(problem("run", NonSuccessKind::Error, &format!("{error:#}")));
    Ok(report.add_test_suite(suite).to_string()?)
}

fn problem(name: &str, kind: NonSuccessKind, message: &str) -> TestCase {
    own_case(name, TestCaseStatus::non_success(kind), message)
}

fn driver_case(absence: &Absence, options: &RunOptions) -> TestCase {
    let status = if options.require_baseline {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::skipped()
    };
    own_case(&format!("driver {}", absence.name()), status, &absence.driver.message)
}

fn own_case(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(xml_text(message));
    let mut test = TestCase::new(xml_text(name), status);
    test.set_classname(OWN_SUITE);
    test
}

fn test_case(recording: &RecordingResults, result: &CaseResult, options: &RunOptions) -> TestCase {
    let details = xml_text(&describe(result));
    let verdict = result.outcome.verdict;
    let mut status = TestCaseStatus::success();
    if let Some(failure) = recording.failure(result, options) {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(verdict.key()).set_message(failure).set_description(&*details);
    } else if verdict == Verdict::Skipped || !result.was_compared() {
        let is_unrecorded = result.status == Status::Unrecorded;
        status = TestCaseStatus::skipped();
        status.set_message(format!("{verdict}{}", if is_unrecorded { ", with no baseline" } else { "" }));
    }
    let mut test = TestCase::new(xml_text(&result.case.id), status);
    // Viewers take a dot in a class name for the end of a package.
    test.set_classname(recording.device_id.replace('.', "_")).set_time(result.duration).set_system_out(details);
    if let Some(warm) = result.warm_only.as_ref().filter(|_| !result.fails_in_sequence()) {
        test.set_system_err(xml_text(&describe_warm_only(result, warm)));
    }
    test
}

/// XML forbids a few characters outright, escaped or not.
fn xml_text(text: &str) -> String {
    printable_lines(&anstream::adapter::strip_str(text).to_string())
}
