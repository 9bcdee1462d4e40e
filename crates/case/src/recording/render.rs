//! Writes a snapshot: an insta header, and a short block for each case. docs/snapshots.md describes it.

use itertools::Itertools;

use super::{Snapshot, parse::TOML_FORMAT};
use crate::{
    judge::{Fact, Outcome, Outputs},
    support::text::quoted,
};

pub(super) const HEADER_RULE: &str = "---";
pub(super) const FORMAT_PREFIX: &str = "cl-errata snapshot, format ";
pub(super) const FORMAT: &str = "3";
pub(super) const NOTE_PREFIX: &str = "    # ";
pub(super) const UNCOMPARED: &str = "(these values are not compared)";
/// Shows that the file was not cut short.
pub(super) const END: &str = "(end)";

/// `header_line` goes into the header, which insta does not compare.
pub fn render(snapshot: &Snapshot, header_line: Option<&str>) -> String {
    let header = [HEADER_RULE, "source: tests/conformance.rs"].into_iter().chain(header_line).join("\n");
    format!("{header}\n{HEADER_RULE}\n{}\n", render_body(snapshot))
}

pub fn render_by_case(all: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(format!("format = {TOML_FORMAT}\n\n{}", toml::to_string_pretty(all)?))
}

/// What insta compares.
pub fn render_body(snapshot: &Snapshot) -> String {
    let mut text = format!("{FORMAT_PREFIX}{FORMAT}\n\n");
    for (name, record) in snapshot {
        let outcomes = describe_outcomes(&record.outcomes, "") + "\n";
        let (verdict, rest) = outcomes.split_once('\n').unwrap_or_default();
        let notes: String = record.notes.iter().map(|note| format!("{NOTE_PREFIX}{note}\n")).collect();
        text += &format!("{name} {} {verdict}\n{notes}{rest}", record.hash);
    }
    text + "\n" + END
}

/// A verdict, and its facts below it, for each outcome.
pub fn describe_outcomes(outcomes: &[Outcome], indent: &str) -> String {
    let describe = |outcome: &Outcome| {
        let lines = outcome.transcript.0.iter().flat_map(lines_of);
        match &outcome.transcript.0[..] {
            [Fact::Skip(_) | Fact::Hazard(_)] => format!("{} {}", outcome.verdict, lines.format("")),
            _ => lines.fold(outcome.verdict.to_string(), |text, line| format!("{text}\n{indent}    {line}")),
        }
    };
    outcomes.iter().sorted().map(describe).join(&format!("\n{indent}  or "))
}

pub(super) fn lines_of(fact: &Fact) -> impl Iterator<Item = String> + use<> {
    let first = match fact {
        Fact::Error(reason) => Some(format!("error {}", quoted(reason))),
        Fact::Unknown(unknown) => Some(unknown.to_string()),
        _ => fact.line().map(|line| line.to_string()),
    };
    let (detail, step) = match fact {
        Fact::Call { outputs, step, .. } => ((*outputs != Outputs::Usual).then(|| outputs.to_string()), *step),
        Fact::Value { mismatch, step, .. } => {
            let needs_saying = mismatch.as_ref().is_some_and(|it| !it.is_compared && !it.varies());
            (needs_saying.then(|| UNCOMPARED.to_owned()), *step)
        }
        _ => (None, None),
    };
    [first, detail.map(|detail| format!("    {detail}")), step.map(|step| format!("    at step {}", step + 1))]
        .into_iter()
        .flatten()
}
