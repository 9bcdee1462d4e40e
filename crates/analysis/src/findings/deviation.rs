//! What went wrong in one case on one device.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Harm, harm::is_left_by_failure};
use crate::{
    case::{Call, Case, Expected},
    errata::shows,
    grid::Grid,
    judge::{Answer, Line, Mismatch, ObservedCall, Outcome},
    spec::{
        Effect, Function, Kind, Role,
        errata::{self, Erratum},
        rules::Rule,
    },
};

#[derive(Clone, Copy)]
pub enum Symptom<'a> {
    Answer(&'a Answer),
    /// The label of a check that failed, to be shown.
    Effect(&'a str),
}

/// A violation, or a death that is none.
#[derive(Clone)]
pub struct Deviation<'a> {
    /// In the grid.
    pub row: usize,
    pub case: &'a Case,
    pub outcome: &'a Outcome,
    /// The one at fault.
    pub function: &'a str,
    /// The one that gave the answer. It differs where a command dies while a later call waits for it.
    pub answering_function: &'a str,
    pub symptom: Symptom<'a>,
    /// `None` for an effect, and for a call that the case makes only to set up or clean up.
    pub expected: Option<&'a Expected>,
    /// The case's own step that calls `function`.
    pub call: Option<&'a Call>,
    /// The rules that the case covers for `function`, and the guarantees that a failed check breaks.
    pub rules: Vec<&'a Rule>,
    /// Equal for crashes in one place. Hangs have none, as different causes wait in the same place.
    pub crash_site: Option<&'a str>,
    pub harm: Harm,
    /// The case has another outcome in other runs.
    pub varies: bool,
    pub erratum: Option<&'a Erratum>,
}

/// The line that earned a violation its verdict.
pub fn offending_line(outcome: &Outcome) -> Option<&Line> {
    let offends = |line: &&Line| match line {
        Line::Call(call) => !call.is_allowed(),
        Line::Check { held, .. } => !held,
        Line::CleanUp { .. } => true,
        _ => false,
    };
    outcome.lines.iter().find(offends).filter(|_| outcome.verdict.is_violation())
}

fn fatal_line(outcome: &Outcome) -> Option<&Line> {
    outcome.lines.iter().find(|line| line.answer().is_some_and(Answer::is_death))
}

impl<'a> Deviation<'a> {
    /// In the order of the catalogue, and at most one for each case.
    pub fn all(grid: &Grid<'a>, column: usize) -> Vec<Self> {
        let mut all: Vec<_> = (0..grid.rows.len()).filter_map(|row| Self::at(grid, row, column)).collect();
        let places: HashMap<&str, usize> = all.iter().zip(0..).map(|(one, at)| (&*one.case.id, at)).collect();
        let mut present = Vec::new();
        for erratum in &grid.catalogue.errata {
            for at in erratum.cases.iter().filter_map(|id| places.get(&**id)) {
                let mut seen =
                    grid.rows[all[*at].row].cells[column].outcomes().iter().cartesian_product(&erratum.symptoms);
                if seen.any(|(outcome, symptom)| shows(outcome, *symptom)) {
                    all[*at].belongs_to(erratum);
                    present.push(erratum);
                }
            }
        }
        for erratum in present.into_iter().dedup_by(|a, b| a.id == b.id) {
            erratum.also_fails.iter().filter_map(|id| places.get(&**id)).for_each(|at| all[*at].belongs_to(erratum));
        }
        all
    }

    /// The first erratum to claim it keeps it, and knows better than a check's shape whether data is harmed.
    fn belongs_to(&mut self, erratum: &'a Erratum) {
        let symptoms = &self.erratum.get_or_insert(erratum).symptoms;
        if matches!(self.harm, Harm::WrongData | Harm::WrongAnswer) {
            match [errata::Symptom::WrongAnswer, errata::Symptom::WrongResult].map(|it| symptoms.contains(&it)) {
                [true, false] => self.harm = Harm::WrongAnswer,
                [false, _] => self.harm = Harm::WrongData,
                [true, true] => {}
            }
        }
    }

    fn at(grid: &Grid<'a>, row: usize, column: usize) -> Option<Self> {
        let (case, cell) = (grid.rows[row].case?, grid.rows[row].cells[column]);
        let violation = cell.gravest().and_then(|outcome| Some((outcome, offending_line(outcome)?)));
        let death = || cell.outcomes().iter().find_map(|outcome| Some((outcome, fatal_line(outcome)?)));
        let (outcome, line) = violation.or_else(death)?;
        let (answering_function, symptom, expected) = match line {
            Line::Call(call) => (&*call.function, Symptom::Answer(&call.answer), Some(&call.expected)),
            Line::Check { label, .. } => (checked_function(case, outcome), Symptom::Effect(label), None),
            Line::Blocker { function, answer, .. } | Line::CleanUp { function, answer } => {
                (&**function, Symptom::Answer(answer), None)
            }
            Line::Record { .. } | Line::Because(_) => return None,
        };
        let awaited = guarantor(case, outcome).filter(|_| matches!(line, Line::Call(call) if dies_waiting(call)));
        let function = awaited.filter(|_| outcome.verdict.is_violation()).unwrap_or(answering_function);
        let candidates = || case.observed_calls().filter(|call| call.function.name == function);
        let allows_the_same =
            |call: &&Call| call.expect.iter().flat_map(|expect| expect.alternatives()).any(|own| Some(own) == expected);
        let call = candidates().find(allows_the_same).or(candidates().next());
        let claims = grid.subjects[column].claims;
        let rules = case.covers.iter().filter_map(|id| grid.catalogue.ledger.get(*id)).filter(|rule| {
            let is_concerned = match symptom {
                Symptom::Effect(_) => rule.id.is_guarantee() && !is_left_by_failure(case, outcome),
                Symptom::Answer(_) => {
                    rule.id.function.name == function && expected.is_some_and(|due| bears_on(due, rule))
                }
            };
            is_concerned && claims.is_none_or(|version| rule.holds_in(version))
        });
        let is_crash = matches!(symptom, Symptom::Answer(Answer::Crash(_)));
        let crash_site =
            grid.subjects[column].recording.crash_site(&case.id).filter(|site| is_crash && site.is_in_the_driver());
        Some(Self {
            row,
            case,
            outcome,
            function,
            answering_function,
            symptom,
            expected,
            call,
            rules: rules.collect(),
            crash_site: crash_site.map(|site| &*site.signature),
            harm: Harm::of(case, outcome, line, call),
            varies: cell.outcomes().len() > 1,
            erratum: None,
        })
    }

    pub fn answer(&self) -> Option<&'a Answer> {
        if let Symptom::Answer(answer) = self.symptom { Some(answer) } else { None }
    }

    /// What a failed check got and required, if its recording has that.
    pub fn mismatch(&self) -> Option<&'a Mismatch> {
        if let Line::Check { mismatch, .. } = offending_line(self.outcome)? { mismatch.as_ref() } else { None }
    }

    pub fn parameters(&self) -> BTreeSet<&'static str> {
        self.call.into_iter().flat_map(spoiled_parameters).collect()
    }

    /// Whether some answer would have been right in both.
    pub fn expects_alike(&self, other: &Self) -> bool {
        let shares_a_code = |(a, b): (&Expected, &Expected)| a.codes().iter().any(|code| b.codes().contains(code));
        self.expected == other.expected || self.expected.zip(other.expected).is_some_and(shares_a_code)
    }
}

/// The names of the parameters that the call spoils, with source and destination alike. A count goes by its list.
pub fn spoiled_parameters(call: &Call) -> impl Iterator<Item = &'static str> {
    call.misuse.iter().map(|(position, _)| &call.function.parameters[*position]).map(|parameter| match parameter.kind {
        Kind::Count(list) => list,
        _ => parameter.name.trim_start_matches("src_").trim_start_matches("dst_"),
    })
}

/// Whether a call with this expectation tests the rule: a valid call tests a guarantee, and misuse an error condition.
pub fn bears_on(expected: &Expected, rule: &Rule) -> bool {
    if rule.id.is_guarantee() { !expected.requires_failure() } else { !expected.requires_success() }
}

/// Whether the process died in a call that had to succeed, and whose work is to wait for earlier commands.
pub fn dies_waiting(call: &ObservedCall) -> bool {
    let reads_back = |it: Function| {
        let fills_host_memory =
            it.parameters.iter().any(|one| one.kind == Kind::Memory && one.role == Some(Role::Written));
        fills_host_memory && it.position_of(Role::Blocking).is_some()
    };
    let waits = |it: Function| it.does(Effect::Finishes) || it.does(Effect::Waits) || reads_back(it);
    call.answer.is_death() && call.expected.requires_success() && Function::named(&call.function).is_some_and(waits)
}

/// The function whose guarantee the case tests, if it has been called.
fn guarantor(case: &Case, outcome: &Outcome) -> Option<&'static str> {
    let was_called = |name: &&str| outcome.calls().any(|call| call.function == *name);
    case.covers.iter().filter(|id| id.is_guarantee()).map(|id| id.function.name).find(was_called)
}

/// A check names no function, so it is put down to the call that the case is about.
fn checked_function<'a>(case: &'a Case, outcome: &'a Outcome) -> &'a str {
    let principal = outcome.principal_call().map(|call| &*call.function);
    let last_call = || case.script.calls().last().map(|call| call.function.name);
    guarantor(case, outcome)
        .filter(|_| !is_left_by_failure(case, outcome))
        .or(principal)
        .or_else(last_call)
        .unwrap_or("The driver")
}
