//! Each function with its pitfalls, and its rules by device.

use std::collections::BTreeMap;

use itertools::Itertools;
use minijinja::{Value, context};

use super::{paths, render::value};
use crate::{
    analysis::{
        Analysis,
        coverage::{Coverage, RuleCoverage},
        pitfalls,
        rule_link::RuleLink,
    },
    spec::{
        Function,
        rules::{Condition, Definition, Ledger, Rule},
        syntax::is_name_character,
    },
};

/// In the order of the signature table.
pub fn by_function(analysis: &Analysis, coverage: &Coverage) -> Vec<Value> {
    let [mut conditions, mut guarantees] = [&coverage.conditions, &coverage.guarantees]
        .map(|rules| rules.iter().map(|covered| (covered.rule.id.function, rule(analysis, covered))).into_group_map());
    let (observed, mut pitfalls) = (analysis.grid.functions(), pitfalls::all(&analysis.grid));
    let table = |function: Function| {
        context! {
            name => function.name,
            family => value(function.family),
            since => value(function.since()),
            extension => function.extension(),
            has_cases => observed.contains(&function.name),
            pitfalls => value(pitfalls.remove(&function).unwrap_or_default()),
            checks => value(checks(&analysis.grid.catalogue.ledger, function)),
            conditions => conditions.remove(&function).unwrap_or_default(),
            guarantees => guarantees.remove(&function).unwrap_or_default(),
        }
    };
    Function::all().map(table).collect()
}

fn rule(Analysis { grid, findings, standings }: &Analysis, covered: &RuleCoverage) -> Value {
    let standing = &standings.rules[&covered.rule.id];
    // With the page that shows why.
    let verdict = |column: usize| {
        let (verdict, row) = standing.evidence[column]?;
        let finding = findings[column].behind(row).filter(|_| verdict.is_violation());
        let page = finding.map(|finding| paths::finding(grid.subjects[column].id, &finding.name));
        Some(value((verdict, page.unwrap_or_else(|| paths::case(&grid.rows[row].link.id)))))
    };
    let is_decided = standing.evidence.iter().any(Option::is_some);
    context! {
        rule => value(RuleLink::to(covered.rule)),
        status => value(covered.status()),
        witness => value(covered.witness),
        reason => covered.reason(),
        rows => value(&standing.rows),
        verdicts => Value::from_iter((0..grid.subjects.len()).filter(|_| is_decided).map(verdict)),
    }
}

/// By the id of a rule: its condition, and the definitions that this names.
fn checks(ledger: &Ledger, function: Function) -> BTreeMap<String, Vec<String>> {
    let definitions = ledger.definitions_of(function);
    let check = |rule: &Rule| {
        let Some(Condition::Stated { when: Some(when), .. }) = &rule.condition else { return None };
        let named = when.split(|c| !is_name_character(c)).unique().filter_map(|name| definitions.get_key_value(name));
        let defined = named.map(|(name, Definition { parameters, body, .. })| match parameters.is_empty() {
            true => format!("where {name} = {body}"),
            false => format!("where {name}({}) = {body}", parameters.join(", ")),
        });
        Some((rule.id.to_string(), [when.clone()].into_iter().chain(defined).collect()))
    };
    ledger.of(function).filter_map(check).collect()
}
