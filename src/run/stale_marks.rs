//! Finds the marks that no longer apply.

use itertools::Itertools;

use super::{CaseResult, RecordingResults};
use crate::{case::Catalogue, judge::Verdict, support::text::printable};

/// A warning for each. A mark is judged only if the run tried all its cases.
pub fn stale_marks(catalogue: &Catalogue, results: &RecordingResults) -> Vec<String> {
    let is_sound =
        |result: &CaseResult| result.record.outcomes.iter().all(|outcome| outcome.verdict == Verdict::Conforms);
    let is_skipped = |result: &CaseResult| result.outcome.verdict == Verdict::Skipped;
    let warnings = results.baseline.marks.iter().filter_map(|(cases, mark)| {
        let marked = catalogue.cases().filter(|case| cases.matches(&case.id)).count();
        let tried =
            results.cases().filter(|result| result.was_compared() && cases.matches(&result.case.id)).collect_vec();
        let why = match () {
            () if marked == 0 && catalogue.is_whole => "no case has that id",
            () if tried.len() < marked.max(1) => return None,
            () if tried.iter().all(|result| is_skipped(result)) => "the device skips it now",
            () if mark.is_known_defect() && tried.iter().all(|result| is_sound(result) || is_skipped(result)) => {
                "it conforms now"
            }
            () => return None,
        };
        Some(printable(&format!("the mark on {cases} in {}/marks.toml no longer applies: {why}", results.baseline.id)))
    });
    warnings.collect()
}
