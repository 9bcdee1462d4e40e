//! Which rules each subject keeps. docs/reports.md states the method.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::{
    cell::precedence,
    findings::{Finding, Findings, Symptom, bears_on, dies_waiting, is_left_by_failure, offending_line},
    grid::Grid,
};
use crate::{
    case::Case,
    judge::{Line, Outcome, Verdict},
    spec::{
        Family, Version,
        rules::{Rule, RuleId},
    },
    support::threads::in_parallel,
};

/// Every error condition and guarantee of the ledger.
pub struct Standings<'a> {
    pub rules: BTreeMap<RuleId, Standing<'a>>,
    /// For each subject, the family of each wrong effect that comes with a right code.
    wrong_effects: Vec<Vec<Family>>,
    /// For each subject. The others have no score.
    is_ranked: Vec<bool>,
}

pub struct Standing<'a> {
    pub rule: &'a Rule,
    /// Of the cases that cover it.
    pub rows: Vec<usize>,
    /// For each subject, the gravest verdict of the cases that decide the rule, and the row of one that gave it.
    pub evidence: Vec<Option<(Verdict, usize)>>,
}

#[derive(Serialize)]
pub struct Score {
    pub kept: usize,
    pub decided: usize,
    /// Rounded down, so that 100 means every rule.
    pub percent: Option<usize>,
    /// The decided rules by verdict.
    pub verdicts: BTreeMap<Verdict, usize>,
}

impl Standing<'_> {
    pub fn verdict(&self, column: usize) -> Option<Verdict> {
        self.evidence[column].map(|(verdict, _)| verdict)
    }
}

impl<'a> Standings<'a> {
    pub fn measure(grid: &Grid<'a>, findings: &[Findings]) -> Self {
        let covering = grid.numbered_cases().flat_map(|(row, case)| case.covers.iter().map(move |id| (*id, row)));
        let covering = covering.into_group_map();
        let standing = |&rule: &&'a Rule| {
            let rows = covering.get(&rule.id).cloned().unwrap_or_default();
            let evidence = grid.subjects.iter().enumerate().map(|(column, subject)| {
                let own = rows.iter().filter(|row| !findings[column].is_knock_on(**row));
                let outcomes =
                    own.flat_map(|row| grid.rows[*row].cells[column].decided().map(|outcome| (outcome, *row)));
                let verdicts = outcomes.filter_map(|(outcome, row)| {
                    Some((verdict_on(rule, grid.rows[row].case?, outcome, subject.claims)?, row))
                });
                verdicts.min_by_key(|(verdict, _)| precedence(*verdict))
            });
            (rule.id, Standing { rule, evidence: evidence.collect(), rows })
        };
        let ledger = &grid.catalogue.ledger;
        Self {
            rules: in_parallel(&ledger.rules().chain(ledger.guarantees()).collect_vec(), standing)
                .into_iter()
                .collect(),
            wrong_effects: findings.iter().map(|own| own.list.iter().filter_map(wrong_effect).collect()).collect(),
            is_ranked: grid.subjects.iter().map(|subject| subject.is_ranked).collect(),
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Standing<'a>> {
        self.rules.values().filter(|standing| !standing.rule.id.is_guarantee())
    }

    /// On error handling: the error conditions, and one broken rule for each wrong effect.
    pub fn score(&self, column: usize) -> Option<Score> {
        self.score_in(column, |_| true)
    }

    fn score_in(&self, column: usize, is_wanted: impl Fn(Family) -> bool) -> Option<Score> {
        let conditions = self.conditions().filter(|standing| is_wanted(standing.rule.id.function.family));
        let effects = self.wrong_effects[column].iter().filter(|family| is_wanted(**family));
        let verdicts = conditions.filter_map(|standing| standing.verdict(column));
        self.tally(column, verdicts.chain(effects.map(|_| Verdict::WrongEffect)))
    }

    fn tally(&self, column: usize, verdicts: impl Iterator<Item = Verdict>) -> Option<Score> {
        let verdicts = BTreeMap::from_iter(verdicts.counts());
        let (kept, decided) = (verdicts.get(&Verdict::Conforms).copied().unwrap_or(0), verdicts.values().sum());
        self.is_ranked[column].then(|| Score { kept, decided, percent: (100 * kept).checked_div(decided), verdicts })
    }

    pub fn guarantee_score(&self, column: usize) -> Option<Score> {
        let guarantees = self.rules.values().filter(|standing| standing.rule.id.is_guarantee());
        self.tally(column, guarantees.filter_map(|standing| standing.verdict(column)))
    }

    /// For each of the columns, its score on the error conditions that all the ranked ones decided.
    pub fn common_scores(&self, columns: &[usize]) -> Vec<Option<Score>> {
        let ranked = columns.iter().filter(|column| self.is_ranked[**column]);
        let is_common = |standing: &&Standing| ranked.clone().all(|column| standing.verdict(*column).is_some());
        let common = self.conditions().filter(is_common).collect_vec();
        let score =
            |column: &usize| self.tally(*column, common.iter().filter_map(|standing| standing.verdict(*column)));
        columns.iter().map(score).collect()
    }

    /// The families in which some of the first columns has a verdict, with the score of each.
    pub fn by_family(&self, columns: usize) -> Vec<(Family, Vec<Option<Score>>)> {
        let scores = |family| (0..columns).map(|column| self.score_in(column, |own| own == family)).collect_vec();
        let scored = Family::iter().map(|family| (family, scores(family)));
        scored.filter(|(_, scores)| scores.iter().flatten().any(|score| score.decided > 0)).collect()
    }
}

/// The family in which to charge the finding, if it is a wrong effect of an error condition's case.
fn wrong_effect(finding: &Finding) -> Option<Family> {
    let effects = finding.own().iter().filter(|one| matches!(one.symptom, Symptom::Effect(_)) && one.rules.is_empty());
    effects.flat_map(|one| &one.case.covers).find(|id| !id.is_guarantee()).map(|id| id.function.family)
}

/// What a decided outcome of a case that covers the rule says about it. A case may cover several rules, and a bad answer
/// from one call is not held against another's.
fn verdict_on(rule: &Rule, case: &Case, outcome: &Outcome, claims: Option<Version>) -> Option<Verdict> {
    if claims.is_some_and(|version| !rule.holds_in(version)) {
        return None;
    }
    let function = rule.id.function.name;
    let was_called = outcome.calls().any(|call| call.function == function);
    match offending_line(outcome) {
        None => Some(outcome.verdict),
        Some(Line::Call(call)) if rule.id.is_guarantee() && was_called && dies_waiting(call) => Some(outcome.verdict),
        Some(Line::Call(call)) => {
            (call.function == function && bears_on(&call.expected, rule)).then_some(outcome.verdict)
        }
        Some(Line::Check { .. }) if rule.id.is_guarantee() && is_left_by_failure(case, outcome) => None,
        Some(Line::Check { .. }) if was_called => {
            // An error condition asks only for its code, which came.
            Some(if rule.id.is_guarantee() { Verdict::WrongEffect } else { Verdict::Conforms })
        }
        Some(_) => None,
    }
}
