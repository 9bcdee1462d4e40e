//! A finding as a line of a list, as a page, and as a bug report.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::{
    paths,
    render::{Renderer, value},
    rules::RuleLink,
};
use crate::{
    analysis::{
        Analysis,
        cell::{Summary, in_words},
        findings::{Blockage, Deviation, Finding, Harm, Symptom},
        grid::CaseLink,
        subject::Subject,
    },
    judge::Verdict,
    recording::Mark,
    repro,
    spec::Version,
    support::text::shell_word,
};

#[derive(Serialize)]
pub struct FindingLink<'a> {
    name: &'a str,
    title: &'a str,
    pub page: String,
    harm: Harm,
    verdict: Verdict,
    /// The id of the leading case.
    case: &'a str,
    cases: usize,
    /// What its failed check got and required.
    values: Option<String>,
    varies: bool,
    marks: Vec<MarkView<'a>>,
}

#[derive(Serialize)]
struct MarkView<'a> {
    mark: &'a Mark,
    words: String,
    /// How many of the finding's cases have it.
    cases: usize,
}

impl<'a> FindingLink<'a> {
    pub fn to(finding: &'a Finding, subject: &Subject<'a>) -> Self {
        let marks = finding.marks(subject.recording).into_iter();
        Self {
            name: &finding.name,
            title: &finding.title,
            page: paths::finding(subject.id, &finding.name),
            harm: finding.harm,
            verdict: finding.lead().outcome.verdict,
            case: &finding.lead().case.id,
            cases: finding.deviations.len(),
            values: finding.lead().mismatch().map(ToString::to_string),
            varies: finding.deviations.iter().any(|deviation| deviation.varies),
            marks: marks.map(|(mark, cases)| MarkView { mark, words: mark.describe(), cases }).collect(),
        }
    }
}

/// What the pages of a device and of its vendor list.
#[derive(Serialize)]
pub struct FindingList<'a> {
    /// The worst first.
    violations: Vec<FindingLink<'a>>,
    unscored_deaths: Vec<FindingLink<'a>>,
    blockages: Vec<BlockageView<'a>>,
    /// Each of the recording's marks, after the cases that it is for.
    marks: Vec<(String, &'a Mark)>,
}

#[derive(Serialize)]
struct BlockageView<'a> {
    words: String,
    cases: Vec<&'a CaseLink<'a>>,
    finding: Option<FindingLink<'a>>,
}

impl<'a> FindingList<'a> {
    pub fn of(analysis: &'a Analysis, column: usize) -> Self {
        let (findings, grid) = (&analysis.findings[column], &analysis.grid);
        let link = |finding| FindingLink::to(finding, &grid.subjects[column]);
        let blockage = |blockage: &Blockage| BlockageView {
            words: blockage.describe(),
            cases: blockage.rows.iter().map(|row| &grid.rows[*row].link).collect(),
            finding: findings.behind(blockage.rows[0]).map(link),
        };
        let (violations, unscored_deaths) = findings.list.iter().map(link).partition(|link| link.harm.is_violation());
        let marks =
            grid.subjects[column].recording.marks.iter().map(|(cases, mark)| (cases.to_string(), mark)).collect();
        Self { violations, unscored_deaths, blockages: findings.blockages.iter().map(blockage).collect(), marks }
    }
}

#[derive(Serialize)]
pub struct FindingPage<'a> {
    finding: FindingLink<'a>,
    subject: &'a Subject<'a>,
    harm: &'static str,
    is_violation: bool,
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
    rules: Vec<RuleLink<'a>>,
    note: Option<&'a str>,
    /// What this product's other releases, and the newest of the other products, do in the leading case.
    others: Vec<OtherAnswer<'a>>,
    backtrace: &'a [String],
    assertion: Option<&'a str>,
    cases: Vec<CaseAnswer<'a>>,
    knock_ons: Vec<CaseAnswer<'a>>,
    blocked: Vec<&'a CaseLink<'a>>,
    /// What follows `cl-errata findings` in the command that prints the bug report.
    arguments: String,
    reproducer: String,
    reproducer_file: String,
}

#[derive(Serialize)]
struct OtherAnswer<'a> {
    subject: &'a str,
    id: &'a str,
    claims: Option<Version>,
    summary: Summary,
}

#[derive(Serialize)]
struct CaseAnswer<'a> {
    case: &'a CaseLink<'a>,
    summary: Summary,
}

impl<'a> FindingPage<'a> {
    pub fn of(analysis: &'a Analysis, column: usize, finding: &'a Finding) -> Self {
        let (grid, lead) = (&analysis.grid, finding.lead());
        let (subject, row) = (&grid.subjects[column], &grid.rows[lead.row]);
        let answers = |deviations: &[Deviation]| {
            let rows = deviations.iter().map(|deviation| &grid.rows[deviation.row]);
            rows.map(|row| CaseAnswer { case: &row.link, summary: row.cells[column].summary() }).collect()
        };
        let is_relevant = |other: &Subject| !other.is_superseded || other.newest == subject.newest;
        let others =
            grid.subjects.iter().zip(&row.cells).filter(|(other, cell)| {
                other.id != subject.id && is_relevant(other) && cell.answered().next().is_some()
            });
        let other_version = subject.recording.other_versions.get(&lead.case.id);
        let driver = other_version.map_or(subject.name.clone(), |version| format!("driver version {version}"));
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
            finding: FindingLink::to(finding, subject),
            subject,
            harm: finding.harm.heading(),
            other_version,
            is_violation: finding.harm.is_violation(),
            functions: finding.functions(),
            case: &row.link,
            function: lead.answering_function,
            check,
            expected,
            got,
            varies: lead.varies,
            rules: lead.rules.iter().map(|rule| RuleLink::to(rule)).collect(),
            note: lead.case.note.as_deref(),
            others: others
                .map(|(other, cell)| OtherAnswer {
                    subject: &other.name,
                    id: other.id,
                    claims: other.claims,
                    summary: cell.summary(),
                })
                .collect(),
            backtrace: site.map_or(&[], |site| &site.frames),
            assertion: site.and_then(|site| site.assertion.as_deref()),
            cases: answers(finding.own()),
            knock_ons: answers(finding.knock_ons()),
            blocked: analysis.findings[column]
                .blocked_by(finding)
                .into_iter()
                .map(|row| &grid.rows[row].link)
                .collect(),
            arguments: [subject.id, &finding.name].map(shell_word).iter().join(" "),
            reproducer: repro::c_source(
                lead.case,
                &[repro::Recorded { device: &driver, outcomes: row.cells[column].outcomes() }],
            ),
            reproducer_file: paths::reproducer(&lead.case.id),
        }
    }
}

/// Markdown, ready for a tracker.
pub fn bug_report(analysis: &Analysis, column: usize, finding: &Finding) -> Result<String> {
    Renderer::new()?.text("bug-report.md", value(FindingPage::of(analysis, column, finding)))
}
