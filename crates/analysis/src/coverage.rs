//! Which of the specification's rules have a case, and who has reached a verdict on them.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::{Analysis, grid::Grid, score::Standing};
use crate::{
    case::{Case, Tag},
    device::DeviceKind,
    judge::{Outcome, Verdict},
    spec::{Code, Function, rules::Rule},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Tested,
    Untestable,
    Missing,
}

/// Who has kept or broken a rule, as the scores count that. The later counts for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Witness {
    /// Nobody: its cases were reached only as knock-ons of another defect.
    KnockOn,
    Loader,
    Driver,
}

pub struct RuleCoverage<'a> {
    pub rule: &'a Rule,
    pub cases: Vec<&'a Case>,
    pub witness: Option<Witness>,
}

impl<'a> RuleCoverage<'a> {
    pub fn status(&self) -> Status {
        if self.reason().is_some() {
            Status::Untestable
        } else if self.cases.is_empty() {
            Status::Missing
        } else {
            Status::Tested
        }
    }

    pub fn verdict_from(&self) -> Option<Witness> {
        self.witness.filter(|witness| *witness != Witness::KnockOn)
    }

    /// Why it cannot be tested, unless it has been.
    pub fn reason(&self) -> Option<&'a str> {
        self.rule.reason.as_deref().filter(|_| self.witness.is_none())
    }
}

/// The counts for the core, or for one extension.
#[derive(Default, Serialize)]
pub struct Scope<'a> {
    pub extension: Option<&'a str>,
    pub rules: usize,
    pub tested: usize,
    pub by_driver: usize,
    pub by_loader_only: usize,
    pub by_knock_on_only: usize,
    pub untestable: usize,
    pub missing: usize,
    /// They have a case, but neither a witness nor a reason.
    pub unreached: usize,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub cases: usize,
    pub fault_cases: usize,
    /// Those that cover a guarantee.
    pub guarantee_cases: usize,
    /// Of ranked drivers and of loaders, without the skipped ones.
    pub results: usize,
    pub blocked_results: usize,
}

pub struct Coverage<'a> {
    /// The error conditions, in the order of the signature table.
    pub conditions: Vec<RuleCoverage<'a>>,
    pub guarantees: Vec<RuleCoverage<'a>>,
    /// The (function, code) pairs of the core error conditions.
    pub pairs: BTreeSet<(Function, Code)>,
    /// Those of them that a CPU driver, or a loader, has returned.
    pub pairs_provoked_on_cpus: BTreeSet<(Function, Code)>,
    /// The extensions that no case calls or requires, each with the ids of the recorded devices that offer it.
    pub untouched_extensions: BTreeMap<&'a str, Vec<&'a str>>,
    pub totals: Totals,
}

impl<'a> Coverage<'a> {
    pub fn measure(analysis: &Analysis<'a>) -> Self {
        let grid = &analysis.grid;
        let ledger = &grid.catalogue.ledger;
        let core = ledger.rules().filter(|rule| rule.extension.is_none());
        let pairs: BTreeSet<_> = core.filter_map(|rule| Some((rule.id.function, rule.id.code?))).collect();
        let (mut totals, mut pairs_provoked_on_cpus) = (Totals::default(), BTreeSet::new());
        for (row, case) in grid.cases() {
            totals.cases += 1;
            totals.fault_cases += usize::from(case.has(Tag::Fault));
            totals.guarantee_cases += usize::from(case.covers.iter().any(|id| id.is_guarantee()));
            let counted = row.cells.iter().zip(&grid.subjects);
            for (cell, subject) in counted.filter(|(_, subject)| subject.is_ranked || subject.is_loader()) {
                let outcomes = cell.outcomes();
                totals.results += usize::from(outcomes.iter().any(|outcome| outcome.verdict != Verdict::Skipped));
                totals.blocked_results +=
                    usize::from(outcomes.iter().any(|outcome| outcome.verdict == Verdict::Blocked));
                if subject.provenance.device.as_ref().is_none_or(|device| device.kind == DeviceKind::Cpu) {
                    let calls = outcomes.iter().flat_map(Outcome::calls);
                    let returned =
                        calls.filter_map(|call| Some((Function::named(&call.function)?, call.answer.code()?)));
                    pairs_provoked_on_cpus.extend(returned.filter(|pair| pairs.contains(pair)));
                }
            }
        }
        let describe = |rule: &'a Rule| {
            let standing = &analysis.standings.rules[&rule.id];
            let cases = standing.rows.iter().filter_map(|row| grid.rows[*row].case).collect();
            RuleCoverage { rule, cases, witness: witness(analysis, standing) }
        };
        Self {
            conditions: ledger.rules().map(describe).collect(),
            guarantees: ledger.guarantees().map(describe).collect(),
            pairs,
            pairs_provoked_on_cpus,
            untouched_extensions: untouched_extensions(grid),
            totals,
        }
    }

    pub fn all_rules(&self) -> impl Iterator<Item = &RuleCoverage<'a>> {
        self.conditions.iter().chain(&self.guarantees)
    }
}

fn witness(analysis: &Analysis, standing: &Standing) -> Option<Witness> {
    let witnesses =
        analysis.grid.subjects.iter().enumerate().filter_map(|(column, subject)| match standing.verdict(column) {
            Some(_) if subject.is_loader() => Some(Witness::Loader),
            _ if !subject.is_ranked => None,
            Some(_) => Some(Witness::Driver),
            None => {
                standing.rows.iter().any(|row| analysis.findings[column].is_knock_on(*row)).then_some(Witness::KnockOn)
            }
        });
    witnesses.max()
}

fn untouched_extensions<'a>(grid: &Grid<'a>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let (touched, mut untouched) = (grid.catalogue.extensions_touched(), BTreeMap::<_, Vec<_>>::new());
    for subject in &grid.subjects {
        let offered = subject.provenance.device.iter().flat_map(|device| &device.extensions).map(String::as_str);
        for extension in offered.unique().filter(|extension| !touched.contains(extension)) {
            untouched.entry(extension).or_default().push(subject.id);
        }
    }
    untouched
}

/// The core first, and then each extension that has rules.
pub fn scopes<'a>(rules: &[RuleCoverage<'a>]) -> Vec<Scope<'a>> {
    let mut scopes = BTreeMap::new();
    for covered in rules {
        let extension = covered.rule.extension.as_deref();
        let scope = scopes.entry(extension).or_insert(Scope { extension, ..Scope::default() });
        scope.rules += 1;
        match covered.status() {
            Status::Tested => scope.tested += 1,
            Status::Untestable => scope.untestable += 1,
            Status::Missing => scope.missing += 1,
        }
        match covered.witness {
            Some(Witness::Driver) => scope.by_driver += 1,
            Some(Witness::Loader) => scope.by_loader_only += 1,
            Some(Witness::KnockOn) => scope.by_knock_on_only += 1,
            None => scope.unreached += usize::from(covered.status() == Status::Tested),
        }
    }
    scopes.into_values().collect()
}
