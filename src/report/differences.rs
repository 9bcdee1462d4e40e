//! What `diff` prints. docs/snapshots.md describes the JSON.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    analysis::comparison::{Comparison, Difference},
    judge::{Change, Outcome},
    support::text::{markdown_text, printable},
    terminal::{BOLD, GREEN, RED},
};

const FORMAT: u32 = 1;
const ONE_SIDED: &str = "Newly run";

fn heading(difference: &Difference) -> &'static str {
    if difference.is_one_sided && difference.change == Change::Other { ONE_SIDED } else { difference.change.heading() }
}

fn sections<'c, 'a>(comparison: &'c Comparison<'a>) -> impl Iterator<Item = (String, &'c [Difference<'a>])> {
    let sections = comparison.differences.chunk_by(|a, b| heading(a) == heading(b));
    sections.map(|section| (format!("{} ({})", heading(&section[0]), section.len()), section))
}

fn summary(comparison: &Comparison) -> String {
    let headings = [Change::Regression.heading(), Change::Fix.heading(), Change::Other.heading(), ONE_SIDED];
    let count = |wanted| comparison.differences.iter().filter(|difference| heading(difference) == wanted).count();
    let counts = headings.map(|heading| format!("{heading}: {}.", count(heading))).join(" ");
    format!("{counts} The same: {}. Not recorded alike on both: {}.", comparison.same, comparison.incomparable)
}

/// Each side's id, with its labels.
fn names(comparison: &Comparison) -> [String; 2] {
    comparison.sides.map(|side| match &side.provenance.labels[..] {
        [] => side.id.clone(),
        labels => format!("{} ({})", side.id, labels.iter().format(", ")),
    })
}

pub fn text(comparison: &Comparison) -> String {
    let [a, b] = names(comparison).map(|name| printable(&name));
    let mut text = format!("{RED}- {a}{RED:#}\n{GREEN}+ {b}{GREEN:#}\n");
    for (heading, differences) in sections(comparison) {
        text += &format!("\n{BOLD}{heading}{BOLD:#}\n");
        for difference in differences {
            let [before, after] = difference.in_brief().map(|text| printable(&text));
            text += &format!(
                "  {}\n    {RED}- {before}{RED:#}\n    {GREEN}+ {after}{GREEN:#}\n",
                printable(&difference.case)
            );
        }
    }
    format!("{text}\n{}", summary(comparison))
}

pub fn markdown(comparison: &Comparison) -> String {
    let [a, b] = names(comparison).map(|name| markdown_text(&name));
    let mut text = format!("## {a} → {b}\n\n{}\n", summary(comparison));
    for (heading, differences) in sections(comparison) {
        text += &format!("\n### {heading}\n\n| Case | {a} | {b} |\n| --- | --- | --- |\n");
        for difference in differences {
            let [before, after] = difference.in_brief();
            text +=
                &format!("| {} |\n", [&difference.case, &before, &after].map(|text| markdown_text(text)).join(" | "));
        }
    }
    text.trim_end().to_owned()
}

pub fn json(comparison: &Comparison) -> String {
    let side = |outcomes: &[Outcome]| -> Vec<Value> {
        outcomes.iter().map(|outcome| json!({ "verdict": outcome.verdict, "details": outcome.details() })).collect()
    };
    let changes = comparison.differences.iter().map(|difference| {
        json!({
            "case": difference.case,
            "change": difference.change,
            "one_sided": difference.is_one_sided,
            "before": side(difference.before),
            "after": side(difference.after),
        })
    });
    let document = json!({
        "format": FORMAT,
        "from": comparison.sides[0].id,
        "to": comparison.sides[1].id,
        "from_labels": comparison.sides[0].provenance.labels,
        "to_labels": comparison.sides[1].provenance.labels,
        "changes": changes.collect_vec(),
        "same": comparison.same,
        "incomparable": comparison.incomparable,
    });
    format!("{document:#}")
}
