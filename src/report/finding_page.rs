//! A finding as a line of a list, as a page, and as a bug report.

use anyhow::Result;
use minijinja::{Value, context, value::merge_maps};
use serde::Serialize;

use super::{
    paths,
    render::{Renderer, value},
};
use crate::{
    analysis::{
        Analysis,
        findings::{Blockage, Finding, Harm, Headline, Overview, Particulars},
        grid::CaseLink,
        subject::Subject,
    },
    case::Case,
    judge::{Outcome, Verdict},
    recording::Mark,
    repro::{Recorded, c_source},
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

/// For the finding's page, and for the bug report on it.
pub fn page_data(analysis: &Analysis, column: usize, finding: &Finding) -> Value {
    let (grid, lead, subject) = (&analysis.grid, finding.lead(), &analysis.grid.subjects[column]);
    let particulars = value(Particulars::of(grid, column, &analysis.findings[column], finding));
    let program = reproducer(lead.case, &subject.driver_in(lead.case), grid.rows[lead.row].cells[column].outcomes());
    context! { finding => value(FindingLink::to(finding, subject)), subject => value(subject), ..merge_maps([particulars, program]) }
}

/// Markdown, ready for a tracker. `outcomes` are the recording's in the leading case.
pub fn bug_report(overview: &Overview, finding: &Headline, case: &Case, outcomes: &[Outcome]) -> Result<String> {
    let read = |json| serde_json::from_str::<serde_json::Value>(json).map(value);
    let parts = [read(&finding.particulars)?, reproducer(case, &finding.driver, outcomes)];
    Renderer::new()?.text("bug-report.md", context! { subject => read(&overview.subject)?, ..merge_maps(parts) })
}

fn reproducer(case: &Case, device: &str, outcomes: &[Outcome]) -> Value {
    context! { reproducer => c_source(case, &[Recorded { device, outcomes }]), reproducer_file => paths::reproducer(&case.id) }
}
