//! All that is known about one case.

use itertools::Itertools;
use minijinja::{Value, context};

use super::{paths, render::value};
use crate::{
    analysis::{
        Analysis,
        cell::{Cell, in_words},
        evidence::grouped,
        paraphrase,
    },
    judge::{Answer, Line, Outcome},
    repro::{self, Recorded},
    spec::Code,
    support::text::shell_word,
};

pub fn data(analysis: &Analysis, at: usize) -> Value {
    let (grid, row) = (&analysis.grid, &analysis.grid.rows[at]);
    let definition = row.case.map(|case| {
        let newest = grid.subjects.iter().zip(&row.cells).filter(|(subject, _)| !subject.is_superseded);
        let recorded = newest.map(|(subject, cell)| Recorded { device: &subject.name, outcomes: cell.outcomes() });
        context! {
            note => &case.note,
            links => value(&case.links),
            tags => value(&case.tags),
            steps => repro::describe_steps(case),
            reproducer => repro::c_source(case, &recorded.filter(|it| !it.outcomes.is_empty()).collect_vec()),
            reproducer_file => paths::reproducer(&case.id),
            argument => shell_word(&case.id),
        }
    });
    let result = |column: usize| {
        let (cell, findings, recording) =
            (row.cells[column], &analysis.findings[column], grid.subjects[column].recording);
        // Only the codes that the catalogue's current cases met are sure to have a page.
        let (outcomes, links_codes) = match cell {
            Cell::Outdated(outcomes) => (outcomes, false),
            _ => (cell.outcomes(), row.case.is_some()),
        };
        let outcomes = Value::from_iter(outcomes.iter().map(|one| outcome(one, links_codes)));
        let (finding, mark) = (findings.rank_behind(at), recording.marks.of(&row.link.id));
        let crash_site = recording.crash_site(&row.link.id).filter(|_| !cell.outcomes().is_empty());
        // Older releases that answer alike share an entry, but a finding, a mark or a backtrace is one recording's.
        let is_apart =
            !grid.subjects[column].is_superseded || finding.is_some() || mark.is_some() || crash_site.is_some();
        let key = if is_apart { Err(column) } else { Ok((cell.status(), outcomes.clone())) };
        let result = context! {
            status => value(cell.status()),
            is_flaky => cell.is_flaky(),
            outcomes,
            finding,
            is_knock_on => findings.is_knock_on(at),
            mark => value(mark),
            crash_site => value(crash_site),
            shown_by => findings.shown_by(at),
        };
        (key, (column, result))
    };
    let entries = |are_older: bool| {
        let applies = |column: &usize| !matches!(row.cells[*column], Cell::NotApplicable);
        let columns = grid.subjects.iter().positions(|subject| subject.is_superseded == are_older).filter(applies);
        Value::from_iter(grouped(columns.map(result)).into_iter().map(|(_, alike)| {
            Value::from_iter([alike.iter().map(|(column, _)| *column).collect(), alike[0].1.clone()])
        }))
    };
    context! { row => at, definition, results => entries(false), older => entries(true) }
}

fn outcome(outcome: &Outcome, links_codes: bool) -> Value {
    let line = |line: &Line| {
        let (label, words) = match line {
            Line::Call(call) => (call.label.as_deref(), call.answer.to_string()),
            Line::Check { label, held, mismatch } => {
                (Some(&**label), mismatch.as_ref().map_or(held.to_string(), ToString::to_string))
            }
            Line::Record { label, value } => (Some(&**label), value.to_string()),
            Line::Blocker { in_control: true, answer, .. } => {
                (Some("in a trial run without the mistake"), answer.to_string())
            }
            Line::Blocker { answer, .. } => (Some("while setting up"), answer.to_string()),
            Line::CleanUp { answer, .. } => (Some("while cleaning up"), answer.to_string()),
            Line::Because(reason) => (None, paraphrase::reason(reason)),
        };
        let instead_of = match line {
            Line::Call(call) if !call.is_allowed() => Some(in_words(&call.expected)),
            _ => None,
        };
        let error = line.answer().and_then(Answer::code).filter(|code| links_codes && *code != Code::SUCCESS);
        context! { function => line.function(), label, answer => words, page => error.map(paths::code), instead_of }
    };
    context! { verdict => outcome.verdict.key(), lines => Value::from_iter(outcome.lines.iter().map(line)) }
}
