//! The comment at the top of a reproducer.

use itertools::Itertools;

use super::{Options, Recorded, quote};
use crate::{
    case::{Case, Tag},
    judge::{Line, Outcome, Verdict},
};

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

/// A bug report gives the rule itself, so a program for one recording does not.
pub fn comment(case: &Case, recorded: &[Recorded], options: &Options) -> String {
    let warnings = WARNINGS.iter().filter(|(tag, ..)| case.has(*tag));
    let mut entries = warnings.map(|(_, label, warning)| format!("{label} {warning}")).collect_vec();
    entries.push(format!("cl-errata's case {}: {}", case.id, case.about));
    if !options.is_focused {
        entries.extend(case.covers.iter().zip(&case.rule_words).map(|(id, says)| format!("Rule {id}: {says}")));
        entries.extend(case.principal_call().map(|call| call.function.specification_url()));
        entries.extend(case.note.iter().chain(&case.links).cloned());
        let results = recorded.iter().filter_map(|one| Some((what_it_did(one)?, one.device))).into_group_map();
        let lines = results.iter().map(|(result, devices)| format!("Recorded on {}: {result}", devices.join(", ")));
        entries.extend(lines.sorted());
    }
    entries.extend(case.has(Tag::Loader).then(|| "The ICD loader answers this call, not the driver.".to_owned()));
    let build = if options.for_windows {
        "gcc this-file.c -lOpenCL -pthread && a"
    } else {
        "cc this-file.c -lOpenCL && ./a.out"
    };
    entries.push(format!("{build} [PLATFORM_INDEX [DEVICE_INDEX] | NAME]"));
    let lines = entries.iter().flat_map(|entry| quote::fill(&quote::comment(entry), quote::WIDTH - " * ".len()));
    format!("/* {} */\n", lines.format("\n * "))
}

/// `None` where the case does not apply.
fn what_it_did(Recorded { outcomes, .. }: &Recorded) -> Option<String> {
    let outcomes = outcomes.iter().filter(|outcome| outcome.verdict != Verdict::Skipped);
    let told =
        outcomes.map(|outcome| format!("{} [{}]", facts(outcome), outcome.verdict)).join("; or, in other runs, ");
    Some(told).filter(|told| !told.is_empty())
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
