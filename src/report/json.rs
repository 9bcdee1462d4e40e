//! `report.json`. docs/reports.md describes the format.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{output::signature, paths};
use crate::{
    analysis::{
        Analysis,
        cell::Cell,
        coverage::{Coverage, RuleCoverage},
        errata_sheet::Entry,
        evidence::grouped,
        findings::Deviation,
        grid::{Grid, Row},
        profile::Profile,
        rule_link::RuleLink,
    },
    case::Expected,
    judge::{Answer, Line, Outcome},
};

pub const PATH: &str = "report.json";
const FORMAT: u32 = 1;

/// One line for each item, so that a change reads well in a diff.
pub fn document(analysis: &Analysis, profiles: &[Profile], coverage: &Coverage, errata: &[Entry]) -> String {
    let grid = &analysis.grid;
    let common = analysis.standings.common_scores(&(0..grid.device_count()).collect_vec());
    let mut devices = grid.subjects.iter().zip(profiles).enumerate().map(|(column, (subject, profile))| {
        let mut provenance = json!(subject.provenance);
        provenance["format"] = json!(1);
        json!({
            "id": subject.id,
            "name": subject.name,
            "vendor": subject.implementation,
            "labels": subject.provenance.labels,
            "ranked": subject.is_ranked,
            "superseded": subject.is_superseded,
            "provenance": provenance,
            "score": profile.score,
            "common_score": common.get(column),
            "guarantee_score": profile.guarantees,
            "cases": profile.statuses,
        })
    });
    let columns = || 0..grid.subjects.len();
    let rule = |covered: &RuleCoverage| {
        let standing = &analysis.standings.rules[&covered.rule.id];
        let verdicts = columns().filter(|_| !standing.rows.is_empty()).map(|column| standing.verdict(column));
        let mut rule = json!(RuleLink::to(covered.rule));
        rule["status"] = json!(covered.status());
        rule["reason"] = json!(covered.reason());
        rule["verdicts"] = json!(verdicts.collect_vec());
        rule
    };
    let list = |key, items: &mut dyn Iterator<Item = Value>| format!("\"{key}\": [\n{}\n]", items.join(",\n"));
    let lists = [
        list("devices", &mut devices),
        list("errata", &mut errata.iter().map(|erratum| json!(erratum))),
        list("findings", &mut columns().flat_map(|column| findings(analysis, column))),
        list("blocked", &mut columns().flat_map(|column| blockages(analysis, column))),
        list("rules", &mut coverage.conditions.iter().map(rule)),
        list("guarantees", &mut coverage.guarantees.iter().map(rule)),
        list("cases", &mut grid.rows.iter().map(|row| case(grid, row))),
    ];
    format!("{{\"format\": {FORMAT}, \"note\": {},\n{}}}\n", json!(signature(PATH)), lists.join(",\n"))
}

fn findings(analysis: &Analysis, column: usize) -> impl Iterator<Item = Value> {
    let (findings, device) = (&analysis.findings[column], analysis.grid.subjects[column].id);
    let ids = |deviations: &[Deviation]| json!(deviations.iter().map(|deviation| &deviation.case.id).collect_vec());
    findings.list.iter().map(move |finding| {
        let rules = finding.own().iter().flat_map(|deviation| &deviation.rules).map(|rule| rule.id);
        json!({
            "id": finding.id(device),
            "name": finding.name,
            "device": device,
            "title": finding.title,
            "erratum": finding.erratum().map(|erratum| &erratum.id),
            "severity": finding.harm,
            "violation": finding.harm.is_violation(),
            "cases": ids(&finding.deviations),
            "knock_ons": ids(finding.knock_ons()),
            "functions": finding.functions(),
            "rules": rules.sorted().dedup().map(|id| id.to_string()).collect_vec(),
            "marks": finding.marks(analysis.grid.subjects[column].recording).into_iter().map(|(mark, _)| mark).collect_vec(),
            "page": paths::finding(device, &finding.name),
        })
    })
}

fn blockages(analysis: &Analysis, column: usize) -> impl Iterator<Item = Value> {
    let (findings, device) = (&analysis.findings[column], analysis.grid.subjects[column].id);
    let id = |row: usize| &analysis.grid.rows[row].link.id;
    findings.blockages.iter().map(move |blockage| {
        json!({
            "device": device,
            "because": blockage.because,
            "cases": blockage.rows.iter().copied().map(id).collect_vec(),
            "shown_by": blockage.shown_by.map(id),
            "finding": findings.behind(blockage.rows[0]).map(|finding| finding.id(device)),
        })
    })
}

fn case(grid: &Grid, row: &Row) -> Value {
    // Devices mostly agree, so each distinct result is stated once, with the devices that have it.
    let applicable = row.cells.iter().zip(&grid.subjects).filter(|(cell, _)| !matches!(cell, Cell::NotApplicable));
    let keyed = applicable
        .map(|(cell, subject)| ((cell.status(), cell.outcomes(), cell.is_flaky(), cell.why_not_run()), subject.id));
    let results = grouped(keyed).into_iter().map(|((status, outcomes, is_flaky, reason), devices)| {
        let (outcomes, flaky) = (outcomes.iter().map(outcome).collect_vec(), is_flaky.then_some(true));
        without_blanks(
            json!({ "devices": devices, "status": status, "outcomes": outcomes, "flaky": flaky, "reason": reason }),
        )
    });
    let results = results.collect_vec();
    match row.case {
        None => json!({ "id": row.link.id, "in_catalogue": false, "results": results }),
        Some(case) => without_blanks(json!({
            "id": case.id,
            "about": case.about,
            "note": case.note,
            "links": case.links,
            "tags": case.tags,
            "covers": case.covers.iter().map(ToString::to_string).collect_vec(),
            "results": results,
        })),
    }
}

fn outcome(outcome: &Outcome) -> Value {
    json!({ "verdict": outcome.verdict, "lines": outcome.lines.iter().map(line).collect_vec() })
}

fn line(line: &Line) -> Value {
    let answer = |answer: &Answer| answer.code().map_or_else(|| json!(answer.to_string()), |code| json!(code));
    match line {
        Line::Call(call) => {
            let expected = match &call.expected {
                Expected::Codes(codes) => json!(codes),
                keyword => json!(keyword.to_string()),
            };
            let (function, label) = (&call.function, &call.label);
            without_blanks(
                json!({ "call": function, "label": label, "answer": answer(&call.answer), "expected": expected }),
            )
        }
        Line::Check { label, held, mismatch } => {
            let (got, required) = mismatch.as_ref().map(|it| (it.got.to_string(), it.required.to_string())).unzip();
            without_blanks(json!({ "check": label, "held": held, "got": got, "required": required }))
        }
        // A recorded value is at most 64 bits wide unless the snapshot was edited.
        Line::Record { label, value } => json!({ "record": label, "value": serde_json::Number::from_i128(*value) }),
        Line::Blocker { in_control, function, answer: given } => {
            json!({ "blocked_by": function, "in_control": in_control, "answer": answer(given) })
        }
        Line::CleanUp { function, answer: given } => json!({ "clean_up": function, "answer": answer(given) }),
        Line::Because(reason) => json!({ "because": reason }),
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| {
            key == "results"
                || key == "outcomes"
                || !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
        });
    }
    object
}
