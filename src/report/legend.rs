//! How each status is shown.

use serde::Serialize;

use crate::{analysis::cell::Status, judge::Verdict};

/// Each has a symbol of its own, so that none rests on colour.
#[derive(Serialize)]
pub struct LegendEntry {
    pub status: Status,
    pub symbol: &'static str,
    pub label: &'static str,
    pub meaning: &'static str,
}

pub fn legend() -> [LegendEntry; 13] {
    use {Status::*, Verdict::*};
    [
        (Judged(Conforms), "✓", "conforms", "An answer that the specification allows"),
        (Judged(WrongCode), "≠", "wrong code", "An error that the specification does not allow here"),
        (Judged(WrongEffect), "Δ", "wrong effect", "The code is right, but the data or some other effect is not"),
        (Judged(Accepted), "▲", "error missed", "The call succeeds, where it must return an error"),
        (Judged(Crash), "✕", "crash", "The process died, where an answer is required"),
        (Judged(Hang), "∞", "hang", "No answer came in time, where one is required"),
        (Judged(Observed), "○", "unspecified", "The specification leaves it open, so nothing here is a violation"),
        (Judged(Skipped), "–", "skipped", "The device lacks what the case requires"),
        (
            Judged(Blocked),
            "⊘",
            "blocked",
            "A valid call failed first, or resources ran out, so the case proved nothing",
        ),
        (Outdated, "↻", "outdated", "Recorded for an older definition of the case, so it says nothing about this one"),
        (Missing, "?", "not recorded", "The recording does not hold this case"),
        (
            NotRun,
            "◇",
            "not run",
            "It is a hazard, which runs only on request, or a note kept with the recording leaves it out",
        ),
        (NotApplicable, "·", "not applicable", "The ICD loader answers some cases, and the driver all the others"),
    ]
    .map(|(status, symbol, label, meaning)| LegendEntry { status, symbol, label, meaning })
}
