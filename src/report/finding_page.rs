//! A finding as a line of a list, as a page, and as a bug report.

use anyhow::Result;
use minijinja::{Value, context, value::merge_maps};

use super::{
    paths,
    render::{Renderer, value},
};
use crate::{
    analysis::{
        Analysis,
        findings::{Finding, Headline, Overview, Particulars},
    },
    case::Case,
    judge::Outcome,
    repro::{Options, Recorded, c_source_with},
};

/// One device's findings, as every page lists them, with its blocked cases and its marks.
pub fn list(analysis: &Analysis, column: usize) -> Value {
    let (findings, subject) = (&analysis.findings[column], &analysis.grid.subjects[column]);
    let line = |finding: &Finding| {
        let (lead, marks) = (finding.lead(), finding.marks(subject.recording).into_iter());
        context! {
            name => &finding.name,
            title => &finding.title,
            page => paths::finding(subject.id, &finding.name),
            is_erratum => finding.erratum().is_some(),
            harm => value(finding.harm),
            verdict => lead.outcome.verdict.key(),
            case => &lead.case.id,
            cases => finding.deviations.len(),
            values => lead.mismatch().map(ToString::to_string),
            varies => finding.deviations.iter().any(|deviation| deviation.varies),
            marks => Value::from_iter(marks.map(|(mark, cases)| context! { mark => value(mark), words => mark.describe(), cases })),
            // Equal where two devices have one defect.
            likeness => value((&finding.name, lead.answer(), finding.functions())),
        }
    };
    let all: Vec<_> = findings.list.iter().map(line).collect();
    let (violations, unscored_deaths) = all.split_at(findings.violations().count());
    let blockages = findings.blockages.iter().map(|one| {
        let finding = findings.rank_behind(one.rows[0]).map(|rank| &all[rank]);
        context! { words => &one.because, rows => value(&one.rows), finding }
    });
    let marks = subject.recording.marks.iter().map(|(cases, mark)| value((cases.to_string(), mark)));
    context! { all => &all[..], violations, unscored_deaths, blockages => Value::from_iter(blockages), marks => Value::from_iter(marks) }
}

/// For the finding's page, and for the bug report on it.
pub fn page_data(analysis: &Analysis, column: usize, rank: usize) -> Value {
    let (grid, finding) = (&analysis.grid, &analysis.findings[column].list[rank]);
    let (lead, subject) = (finding.lead(), &grid.subjects[column]);
    let particulars = value(Particulars::of(grid, column, &analysis.findings[column], finding));
    let program = reproducer(
        &particulars,
        lead.case,
        &subject.driver_in(lead.case),
        grid.rows[lead.row].cells[column].outcomes(),
    );
    context! { column, rank, subject => value(subject), ..merge_maps([particulars, program]) }
}

/// Markdown, ready for a tracker. `outcomes` are the recording's in the leading case.
pub fn bug_report(overview: &Overview, finding: &Headline, case: &Case, outcomes: &[Outcome]) -> Result<String> {
    let read = |json| serde_json::from_str::<serde_json::Value>(json).map(value);
    let particulars = read(&finding.particulars)?;
    let parts = [reproducer(&particulars, case, &finding.driver, outcomes), particulars];
    Renderer::new()?.text("bug-report.md", context! { subject => read(&overview.subject)?, ..merge_maps(parts) })
}

fn reproducer(particulars: &Value, case: &Case, device: &str, outcomes: &[Outcome]) -> Value {
    let has = |key: &str| particulars.get_attr(key).is_ok_and(|flag| flag.is_true());
    let options = Options {
        for_windows: has("is_on_windows"),
        is_flaky: has("is_flaky"),
        is_focused: true,
        ..Options::default()
    };
    context! { reproducer => c_source_with(case, &[Recorded { device, outcomes }], options), reproducer_file => paths::reproducer(&case.id) }
}
