//! Rules as the pages show them: by function, and those that no driver follows.

use itertools::Itertools;
use serde::Serialize;

use super::paths;
use crate::{
    analysis::{
        Analysis,
        coverage::{Coverage, RuleCoverage, Status, Witness},
        grid::{CaseLink, TableRow},
        pitfalls::{self, Pitfall},
        rule_link::RuleLink,
        unfollowed::Unfollowed,
    },
    judge::Verdict,
    spec::{Family, Function, Version},
};

#[derive(Serialize)]
pub struct UnfollowedView<'a> {
    implementations: usize,
    /// Those of the first row's case.
    rules: Vec<RuleLink<'a>>,
    rows: Vec<TableRow<'a>>,
}

pub fn unfollowed<'a>(analysis: &'a Analysis, mistakes: &[Unfollowed]) -> Vec<UnfollowedView<'a>> {
    let grid = &analysis.grid;
    let describe = |mistake: &Unfollowed| {
        let covered = grid.rows[mistake.rows[0]].case.into_iter().flat_map(|case| &case.covers);
        UnfollowedView {
            implementations: mistake.implementations,
            rules: covered.filter_map(|id| grid.catalogue.ledger.get(*id)).map(RuleLink::to).collect(),
            rows: mistake.rows.iter().map(|row| grid.table_row(&grid.rows[*row])).collect(),
        }
    };
    mistakes.iter().map(describe).collect()
}

#[derive(Serialize)]
pub struct FunctionRules<'a> {
    pub name: &'static str,
    family: Family,
    since: Version,
    extension: Option<&'static str>,
    has_cases: bool,
    pitfalls: Vec<Pitfall<'a>>,
    conditions: Vec<RuleRow<'a>>,
    guarantees: Vec<RuleRow<'a>>,
}

#[derive(Serialize)]
struct RuleRow<'a> {
    rule: RuleLink<'a>,
    status: Status,
    witness: Option<Witness>,
    reason: Option<&'a str>,
    cases: Vec<&'a CaseLink<'a>>,
    /// For each subject, its verdict and the page that shows why. Empty if none has one.
    verdicts: Vec<Option<(Verdict, String)>>,
}

/// Every function, in the order of the signature table.
pub fn by_function<'a>(analysis: &'a Analysis, coverage: &'a Coverage) -> Vec<FunctionRules<'a>> {
    let grid = &analysis.grid;
    let describe = |covered: &'a RuleCoverage| {
        let standing = &analysis.standings.rules[&covered.rule.id];
        let verdict = |(column, evidence): (usize, &Option<(Verdict, usize)>)| {
            let (verdict, row) = (*evidence)?;
            let finding = analysis.findings[column].behind(row).filter(|_| verdict.is_violation());
            let page = finding.map(|finding| paths::finding(grid.subjects[column].id, &finding.name));
            Some((verdict, page.unwrap_or_else(|| paths::case(&grid.rows[row].link.id))))
        };
        let is_decided = standing.evidence.iter().any(Option::is_some);
        RuleRow {
            rule: RuleLink::to(covered.rule),
            status: covered.status(),
            witness: covered.witness,
            reason: covered.reason(),
            cases: standing.rows.iter().map(|row| &grid.rows[*row].link).collect(),
            verdicts: standing.evidence.iter().enumerate().filter(|_| is_decided).map(verdict).collect(),
        }
    };
    let [mut conditions, mut guarantees] = [&coverage.conditions, &coverage.guarantees]
        .map(|rules| rules.iter().map(|covered| (covered.rule.id.function, describe(covered))).into_group_map());
    let (observed, mut pitfalls) = (grid.functions(), pitfalls::all(grid));
    let table = |function: Function| FunctionRules {
        name: function.name,
        family: function.family,
        since: function.since(),
        extension: function.extension(),
        has_cases: observed.contains(&function.name),
        pitfalls: pitfalls::by_newest_harm(pitfalls.remove(&function).unwrap_or_default()),
        conditions: conditions.remove(&function).unwrap_or_default(),
        guarantees: guarantees.remove(&function).unwrap_or_default(),
    };
    Function::all().map(table).collect()
}
