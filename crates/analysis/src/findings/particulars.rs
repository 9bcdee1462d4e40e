//! All that a finding's page and its bug report say of it, but for the C program.

use itertools::Itertools;
use serde::Serialize;

use super::{Deviation, Finding, Findings, Regression, Symptom, offending_line};
use crate::{
    cell::{Summary, in_words, is_error},
    evidence::grouped,
    grid::{CaseLink, Grid},
    judge::{Answer, Line, Outcome, Verdict},
    recording::{Mark, Rate},
    rule_link::RuleLink,
    spec::{Version, errata::Erratum},
    subject::Subject,
    support::text::shell_word,
};

#[derive(Serialize)]
pub struct Particulars<'a> {
    title: &'a str,
    harm: &'static str,
    is_violation: bool,
    erratum: Option<&'a Erratum>,
    regression: Option<Regression<'a>>,
    /// The driver's version that gave this result, if it is not the recording's.
    other_version: Option<&'a String>,
    functions: Vec<&'a str>,
    /// The leading case, which the fields up to `note` are about.
    case: &'a CaseLink<'a>,
    function: &'a str,
    /// The label of the check that `expected` and `got` are the values of.
    check: Option<&'a str>,
    expected: String,
    got: String,
    varies: bool,
    /// Its mark says that it varies, and may say how often.
    is_flaky: bool,
    rate: Option<Rate>,
    is_on_windows: bool,
    rules: Vec<RuleLink<'a>>,
    note: Option<&'a str>,
    /// What this product's other releases, and the newest of the other products, do in the leading case.
    /// Each has its name, its id and the version that it claims.
    others: Vec<(&'a str, &'a str, Option<Version>, Summary)>,
    /// A few words, and the drivers that they fit. It leaves out those that nobody would develop for.
    others_in_brief: Vec<(String, Vec<String>)>,
    backtrace: &'a [String],
    assertion: Option<&'a str>,
    cases: Vec<(&'a CaseLink<'a>, Summary)>,
    knock_ons: Vec<(&'a CaseLink<'a>, Summary)>,
    blocked: Vec<&'a CaseLink<'a>>,
    /// What follows `cl-errata findings` in the command that prints the bug report.
    arguments: String,
}

impl<'a> Particulars<'a> {
    pub fn of(grid: &'a Grid, column: usize, findings: &Findings, finding: &'a Finding) -> Self {
        let lead = finding.lead();
        let (subject, row) = (&grid.subjects[column], &grid.rows[lead.row]);
        let answers = |deviations: &[Deviation]| {
            let rows = deviations.iter().map(|deviation| &grid.rows[deviation.row]);
            rows.map(|row| (&row.link, row.cells[column].summary())).collect()
        };
        let is_relevant = |other: &Subject| !other.is_superseded || other.newest == subject.newest;
        let others =
            grid.subjects.iter().zip(&row.cells).filter(|(other, cell)| {
                other.id != subject.id && is_relevant(other) && cell.answered().next().is_some()
            });
        let is_real = |other: &Subject| grid.subjects[other.newest].is_current;
        let in_brief = others.clone().filter(|(other, _)| is_real(other)).filter_map(|(other, cell)| {
            let name = other.name.trim_end_matches(&format!(" ({})", other.hardware)).to_owned();
            let caveat = match cell.outcomes() {
                [_, _, ..] => ", in some runs",
                _ if cell.is_flaky() => ", but marked flaky",
                _ => "",
            };
            Some((in_a_few_words(cell.gravest()?) + caveat, name))
        });
        let others_in_brief = grouped(in_brief);
        let mark = subject.recording.marks.of(&lead.case.id);
        let other_version = subject.recording.other_versions.get(&lead.case.id);
        let site = subject.recording.crash_site(&lead.case.id);
        let (check, expected, got) = match (lead.symptom, lead.mismatch()) {
            (Symptom::Answer(answer), _) => {
                (None, lead.expected.map_or("success".to_owned(), in_words), answer.to_string())
            }
            (Symptom::Effect(label), Some(values)) => {
                (Some(label), values.required.to_string(), values.got.to_string())
            }
            (Symptom::Effect(label), None) => {
                (None, label.to_owned(), "something else, whose value was not recorded".to_owned())
            }
        };
        Self {
            title: &finding.title,
            harm: finding.harm.heading(),
            erratum: finding.erratum(),
            regression: Regression::of(finding, grid, column),
            other_version,
            is_violation: finding.harm.is_violation(),
            functions: finding.functions(),
            case: &row.link,
            function: lead.answering_function,
            check,
            expected,
            got,
            varies: lead.varies,
            is_flaky: mark.is_some_and(Mark::varies),
            rate: mark.and_then(|mark| mark.rate),
            is_on_windows: subject.provenance.loader.host.system == "windows",
            others_in_brief,
            rules: lead.rules.iter().map(|rule| RuleLink::to(rule)).collect(),
            note: lead.case.note.as_deref(),
            others: others.map(|(other, cell)| (&*other.name, other.id, other.claims, cell.summary())).collect(),
            backtrace: site.map_or(&[], |site| &site.frames),
            assertion: site.and_then(|site| site.assertion.as_deref()),
            cases: answers(finding.own()),
            knock_ons: answers(finding.knock_ons()),
            blocked: findings.blocked_by(finding).into_iter().map(|row| &grid.rows[row].link).collect(),
            arguments: [subject.id, &finding.name].map(shell_word).iter().join(" "),
        }
    }
}

fn in_a_few_words(outcome: &Outcome) -> String {
    let name = |answer: &Answer| answer.code().and_then(|code| code.name()).map_or(answer.to_string(), str::to_owned);
    let error = outcome
        .principal_call()
        .into_iter()
        .chain(outcome.calls())
        .map(|call| &call.answer)
        .find(|answer| is_error(answer))
        .map(name);
    match (outcome.verdict, offending_line(outcome), error) {
        (Verdict::Conforms, _, Some(error)) => format!("Conforms, with {error}"),
        (Verdict::Conforms, ..) => "Conforms".to_owned(),
        (Verdict::Accepted, ..) => "Gives no error".to_owned(),
        (_, Some(Line::Check { mismatch: Some(values), .. }), _) => format!("Wrong result: {}", values.got),
        (Verdict::WrongEffect, ..) => "Wrong result".to_owned(),
        (Verdict::WrongCode, _, Some(error)) => format!("Wrong code: {error}"),
        _ if outcome.has_hang() => "Hangs".to_owned(),
        _ if outcome.has_death() => "Crashes".to_owned(),
        (.., error) => format!("Gives {}", error.as_deref().unwrap_or("no error")),
    }
}
