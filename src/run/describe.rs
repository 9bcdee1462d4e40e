//! One case's result in words.

use itertools::Itertools;

use super::{CaseResult, Status};
use crate::{
    judge::Outcome,
    pool::{Evidence, WarmOnly},
    recording::describe_outcomes,
    support::text::{counted, printable},
    terminal::{BOLD, GREEN, RED},
};

const FRAMES_SHOWN: usize = 10;
const EARLIER_CASES_SHOWN: usize = 8;

/// The case and its answers; for a change, the old above the new.
pub fn describe(result: &CaseResult) -> String {
    match (&result.status, result.seen.warm_only.as_ref().filter(|_| result.fails_in_sequence())) {
        (Status::Changed(_, recorded), None) => describe_change(result, recorded),
        (Status::Changed(_, recorded), Some(warm)) => {
            describe_change(result, recorded) + "\n" + &describe_warm_only(result, warm)
        }
        (_, Some(warm)) => describe_warm_only(result, warm),
        _ => format!("{}\n  {}{}", title(result), describe_outcomes(&as_seen(result), ""), notes(result)),
    }
}

pub fn describe_change(result: &CaseResult, recorded: &[Outcome]) -> String {
    let (old, new) = (describe_outcomes(recorded, "- "), describe_outcomes(&as_seen(result), "+ "));
    format!("{}\n{RED}- {old}{RED:#}\n{GREEN}+ {new}{GREEN:#}{}", title(result), notes(result))
}

pub fn describe_warm_only(result: &CaseResult, warm: &WarmOnly) -> String {
    let (cause, lead, cases) = match &warm.sequence {
        Some(sequence) => (
            "and a fresh process that ran them again went wrong too. Alone it does not",
            format!("The shortest sequence found, of {}", counted(sequence.len(), "case")),
            sequence,
        ),
        None => ("so one of them may have caused it. It is not recorded", "It ran after".to_owned(), &warm.after),
    };
    let named = cases.iter().tail(EARLIER_CASES_SHOWN).map(|id| printable(id)).join(", ");
    let unnamed = match cases.len().saturating_sub(EARLIER_CASES_SHOWN) {
        0 => String::new(),
        more => format!(" (and {} before those, which --json lists)", counted(more, "case")),
    };
    format!(
        "{} gave this only in a process that had run other cases, {cause}.\n  {}{}\n  {lead}: {named}{unnamed}",
        printable(&result.case.id),
        describe_outcomes(std::slice::from_ref(&warm.outcome), ""),
        warm.evidence.as_ref().map(|evidence| describe_evidence(evidence, warm.outcome.has_hang())).unwrap_or_default(),
    )
}

/// A record keeps the values that are not compared as they were first stored, and a reader wants this run's.
fn as_seen(result: &CaseResult) -> Vec<Outcome> {
    let is_seen = |recorded: &Outcome| recorded.transcript.agrees_with(&result.outcome.transcript);
    result.record.outcomes.iter().map(|it| if is_seen(it) { &result.outcome } else { it }).cloned().collect()
}

fn title(result: &CaseResult) -> String {
    format!("{BOLD}{}{BOLD:#}: {}", printable(&result.case.id), printable(&result.case.about))
}

fn notes(result: &CaseResult) -> String {
    let evidence = result.seen.evidence.as_ref().map(|evidence| describe_evidence(evidence, result.outcome.has_hang()));
    let mark = result.mark.as_ref().filter(|mark| mark.skip.is_none()).map(|mark| format!("\n  {}", mark.describe()));
    evidence.into_iter().chain(mark).collect()
}

fn describe_evidence(evidence: &Evidence, is_hang: bool) -> String {
    let section = |heading: &str, lines: Vec<String>| match lines.is_empty() {
        true => String::new(),
        false => format!("\n  {heading}:\n    {}", lines.join("\n    ")),
    };
    let frames = evidence.telling_frames().iter().take(FRAMES_SHOWN).map(ToString::to_string).collect();
    section(if is_hang { "It waits in" } else { "It died in" }, frames)
        + &section("The driver printed", evidence.driver_output.lines().map(str::to_owned).collect())
}
