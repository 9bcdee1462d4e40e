//! All that is known about one case.

use serde::Serialize;

use super::{finding_page::FindingLink, paths};
use crate::{
    analysis::{
        Analysis,
        cell::{Cell, Status, in_words},
        grid::CaseLink,
        paraphrase,
        rule_link::RuleLink,
    },
    case::Tag,
    judge::{Answer, Line, Outcome, Verdict},
    recording::{CrashSite, Mark},
    repro,
    spec::Code,
    support::text::shell_word,
};

#[derive(Serialize)]
pub struct CasePage<'a> {
    case: &'a CaseLink<'a>,
    /// `None` for a stray.
    definition: Option<Definition<'a>>,
    /// Of each product's newest release.
    results: Vec<SubjectResult<'a>>,
    /// Older releases that answer alike share an entry.
    older: Vec<SubjectResult<'a>>,
}

#[derive(Serialize)]
struct Definition<'a> {
    note: Option<&'a str>,
    links: &'a [String],
    tags: &'a [Tag],
    rules: Vec<RuleLink<'a>>,
    steps: Vec<String>,
    reproducer: String,
    reproducer_file: String,
    /// The case's id in a command.
    argument: String,
}

#[derive(Serialize)]
struct SubjectResult<'a> {
    columns: Vec<usize>,
    status: Status,
    is_flaky: bool,
    /// With the status `outdated`, those of the older definition.
    outcomes: Vec<OutcomeView<'a>>,
    /// The finding that the case shows, or that blocks it.
    finding: Option<FindingLink<'a>>,
    is_knock_on: bool,
    mark: Option<&'a Mark>,
    crash_site: Option<&'a CrashSite>,
    /// For a blocked case, the one that requires the call which failed.
    shown_by: Option<&'a CaseLink<'a>>,
}

#[derive(PartialEq, Serialize)]
struct OutcomeView<'a> {
    verdict: Verdict,
    lines: Vec<LineView<'a>>,
}

#[derive(PartialEq, Serialize)]
struct LineView<'a> {
    function: Option<&'a str>,
    label: Option<&'a str>,
    answer: String,
    /// The page of the code that was answered.
    page: Option<String>,
    /// What the specification requires, where the answer is not that.
    instead_of: Option<String>,
}

impl<'a> CasePage<'a> {
    pub fn of(analysis: &'a Analysis<'a>, at: usize) -> Self {
        let (grid, row) = (&analysis.grid, &analysis.grid.rows[at]);
        let recorded = grid
            .subjects
            .iter()
            .zip(&row.cells)
            .filter(|(subject, cell)| !subject.is_superseded && !cell.outcomes().is_empty());
        let recorded: Vec<_> = recorded
            .map(|(subject, cell)| repro::Recorded { device: &subject.name, outcomes: cell.outcomes() })
            .collect();
        let definition = row.case.map(|case| Definition {
            note: case.note.as_deref(),
            links: &case.links,
            tags: &case.tags,
            rules: case.covers.iter().filter_map(|id| grid.catalogue.ledger.get(*id)).map(RuleLink::to).collect(),
            steps: repro::describe_steps(case),
            reproducer: repro::c_source(case, &recorded),
            reproducer_file: paths::reproducer(&case.id),
            argument: shell_word(&case.id),
        });
        let result = |(column, cell): (usize, &Cell<'a>)| {
            // Only the codes that the catalogue's current cases met are sure to have a page.
            let (outcomes, links_codes) = match *cell {
                Cell::NotApplicable => return None,
                Cell::Outdated(outcomes) => (outcomes, false),
                cell => (cell.outcomes(), row.case.is_some()),
            };
            let outcomes = outcomes.iter().map(|outcome| outcome_view(outcome, links_codes)).collect();
            let (findings, recording) = (&analysis.findings[column], grid.subjects[column].recording);
            Some(SubjectResult {
                columns: vec![column],
                status: cell.status(),
                is_flaky: cell.is_flaky(),
                outcomes,
                finding: findings.behind(at).map(|finding| FindingLink::to(finding, &grid.subjects[column])),
                mark: recording.marks.of(&row.link.id),
                crash_site: recording.crash_site(&row.link.id).filter(|_| !cell.outcomes().is_empty()),
                is_knock_on: findings.is_knock_on(at),
                shown_by: findings.shown_by(at).map(|row| &grid.rows[row].link),
            })
        };
        let results = row.cells.iter().enumerate().filter_map(result);
        let (older, results): (Vec<_>, _) = results.partition(|result| grid.subjects[result.columns[0]].is_superseded);
        Self { case: &row.link, definition, results, older: joined(older) }
    }
}

/// A result with a finding, a mark or a backtrace stays apart, as those are one recording's.
fn joined(results: Vec<SubjectResult>) -> Vec<SubjectResult> {
    let is_plain =
        |result: &SubjectResult| result.finding.is_none() && result.mark.is_none() && result.crash_site.is_none();
    let mut joined: Vec<SubjectResult> = Vec::new();
    for result in results {
        let is_alike = |other: &&mut SubjectResult| {
            is_plain(other) && other.status == result.status && other.outcomes == result.outcomes
        };
        match joined.iter_mut().find(is_alike).filter(|_| is_plain(&result)) {
            Some(other) => other.columns.extend(result.columns),
            None => joined.push(result),
        }
    }
    joined
}

fn outcome_view(outcome: &Outcome, links_codes: bool) -> OutcomeView<'_> {
    let lines = outcome.lines.iter().map(|line| {
        let error = line.answer().and_then(Answer::code).filter(|code| links_codes && *code != Code::SUCCESS);
        LineView { page: error.map(paths::code), ..line_view(line) }
    });
    OutcomeView { verdict: outcome.verdict, lines: lines.collect() }
}

fn line_view(line: &Line) -> LineView<'_> {
    let (function, label, answer) = match line {
        Line::Call(call) => (Some(&*call.function), call.label.as_deref(), call.answer.to_string()),
        Line::Check { label, held, mismatch } => {
            (None, Some(&**label), mismatch.as_ref().map_or(held.to_string(), ToString::to_string))
        }
        Line::Record { label, value } => (None, Some(paraphrase::label(label)), value.to_string()),
        Line::Blocker { in_control, function, answer } => (
            Some(&**function),
            Some(if *in_control { "in a trial run without the mistake" } else { "while setting up" }),
            answer.to_string(),
        ),
        Line::CleanUp { function, answer } => (Some(&**function), Some("while cleaning up"), answer.to_string()),
        Line::Because(reason) => (None, None, paraphrase::reason(reason)),
    };
    let instead_of = match line {
        Line::Call(call) if !call.is_allowed() => Some(in_words(&call.expected)),
        _ => None,
    };
    LineView { function, label, answer, page: None, instead_of }
}
