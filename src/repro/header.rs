//! The comment at the top of a reproducer.

use itertools::Itertools;

use super::{Recorded, notation, quote};
use crate::{
    case::{Action, Case, Pass, Tag},
    judge::{Line, Outcome, Verdict},
};

const LABEL_WIDTH: usize = 10;
const TEXT_WIDTH: usize = quote::WIDTH - " * ".len() - LABEL_WIDTH;

const WARNINGS: &[(Tag, &str, &str)] = &[
    (
        Tag::Hazard,
        "HAZARD:",
        "If the driver accepts this, the program may never end or may exhaust memory. Do not run it on a shared machine.",
    ),
    (
        Tag::Fault,
        "WARNING:",
        "This runs a kernel that faults. It may crash the process, or disturb other users of a GPU.",
    ),
];

pub fn comment(case: &Case, recorded: &[Recorded]) -> String {
    let mut lines = Vec::new();
    let mut entry = |label: &str, text: &str| {
        let filled = quote::fill(&quote::comment(text), TEXT_WIDTH).into_iter().enumerate();
        lines.extend(
            filled.map(|(index, line)| format!(" * {:LABEL_WIDTH$}{line}", if index == 0 { label } else { "" })),
        );
    };
    WARNINGS.iter().filter(|(tag, ..)| case.has(*tag)).for_each(|(_, label, warning)| entry(label, warning));
    entry("Case:", &case.id);
    entry("", &case.about);
    for (index, expectation) in expectations(case).enumerate() {
        entry(if index == 0 { "Expected:" } else { "" }, &expectation);
    }
    for (index, line) in recorded.iter().filter_map(what_it_did).enumerate() {
        entry(if index == 0 { "Recorded:" } else { "" }, &line);
    }
    for (id, says) in case.covers.iter().zip(&case.rule_words) {
        entry("Rule:", &id.to_string());
        entry("", says);
    }
    let functions = case.covers.iter().map(|id| id.function).chain(case.principal_call().map(|call| call.function));
    functions.unique().for_each(|function| entry("Spec:", &function.specification_url()));
    case.note.iter().for_each(|note| entry("Note:", note));
    if case.has(Tag::Loader) {
        entry("Note:", "The ICD loader answers this call, not the driver.");
    }
    case.links.iter().for_each(|link| entry("See:", link));
    entry("Build:", "cc this-file.c -lOpenCL");
    entry("", "On Windows, with mingw-w64: gcc this-file.c -lOpenCL -pthread");
    entry("Run:", "./a.out [PLATFORM_INDEX [DEVICE_INDEX] | NAME]");
    format!("/*\n{}\n *\n * Written by cl-errata. The case is in run_case().\n */\n", lines.join("\n"))
}

/// `None` where the case does not apply.
fn what_it_did(Recorded { device, outcomes }: &Recorded) -> Option<String> {
    let outcomes = outcomes.iter().filter(|outcome| outcome.verdict != Verdict::Skipped);
    let told =
        outcomes.map(|outcome| format!("{} [{}]", facts(outcome), outcome.verdict)).join("; or, in other runs, ");
    (!told.is_empty()).then(|| format!("{device}: {told}"))
}

/// What went wrong, or else the answer to the call under test, and every recorded value.
fn facts(outcome: &Outcome) -> String {
    let fact = |line: &Line| match line {
        Line::Call(call) => {
            let is_principal = outcome.principal_call().is_some_and(|principal| std::ptr::eq(principal, call));
            let matters = is_principal || call.answer.is_death() || call.answer.code().is_some_and(|code| code.0 != 0);
            matters.then(|| format!("{} gave {}", call.function, call.answer))
        }
        Line::Check { label, held, mismatch } => {
            let values = mismatch.as_ref().map(|mismatch| format!(" ({mismatch})")).unwrap_or_default();
            (!held).then(|| format!("check failed: {label}{values}"))
        }
        Line::Record { label, value } => Some(format!("{label}: {value}")),
        Line::Blocker { in_control, function, answer } => {
            Some(format!("{function} gave {answer} in the {}", if *in_control { "control" } else { "set-up" }))
        }
        Line::CleanUp { function, answer } => Some(format!("{function} gave {answer} in the clean-up")),
        Line::Because(reason) => Some(reason.clone()),
    };
    let facts = outcome.lines.iter().filter_map(fact).join("; ");
    if facts.is_empty() { "every check held".to_owned() } else { facts }
}

fn expectations(case: &Case) -> impl Iterator<Item = String> {
    let steps = [&case.script].into_iter().chain(&case.new_process).flat_map(|script| &script.steps);
    let expected = steps.filter(|step| step.runs_in(Pass::Misuse)).filter_map(|step| match &step.action {
        Action::Call(call) => {
            let label = call.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
            Some(format!("{}{label} gives {}", call.function, notation::expectation(call)?))
        }
        Action::Check { label, .. } => Some(format!("check: {label}")),
        _ => None,
    });
    expected.dedup()
}
