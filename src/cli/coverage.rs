//! `cl-errata coverage`

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde_json::json;

use crate::{
    analysis::{
        Analysis,
        coverage::{self, RuleCoverage, Status, Totals, Witness},
    },
    case::Catalogue,
    flags::Snapshots,
    support::{
        project::Project,
        saving::{is_standard_output, write_atomically},
        text::printable,
    },
    terminal::{self, BOLD},
};

const FORMAT: u32 = 1;

#[derive(Args)]
pub struct Coverage {
    /// Write each rule's status as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    snapshots: Snapshots,
    /// Also list the untestable rules with their reasons, those that only knock-ons reach, and the pairs that no CPU driver returned
    #[arg(long, short)]
    verbose: bool,
}

impl Coverage {
    /// Fails if a core rule has neither a case nor a reason.
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let catalogue = Catalogue::load(project, None)?;
        let recordings = self.snapshots.open(project).recordings(&catalogue)?;
        let coverage = coverage::Coverage::measure(&Analysis::new(&catalogue, &recordings));
        if let Some(path) = &self.json {
            let [rules, guarantees] =
                [&coverage.conditions, &coverage.guarantees].map(|list| list.iter().map(rule_json).collect_vec());
            let untouched = &coverage.untouched_extensions;
            let document = json!({ "format": FORMAT, "rules": rules, "guarantees": guarantees, "untouched_extensions": untouched });
            write_atomically(path, format!("{document:#}\n"))?;
        }
        if !self.json.as_deref().is_some_and(is_standard_output) {
            terminal::say(totals(&coverage))?;
            self.list_gaps(&coverage)?;
        }
        let has_gap =
            coverage.all_rules().any(|covered| covered.rule.extension.is_none() && covered.status() == Status::Missing);
        Ok(if has_gap { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn list_gaps(&self, coverage: &coverage::Coverage) -> Result<()> {
        let listed = |wanted: &dyn Fn(&RuleCoverage) -> bool| {
            let describe = |RuleCoverage { rule, .. }: &RuleCoverage| {
                format!("{rule}: {}", rule.reason.as_ref().unwrap_or(&rule.says))
            };
            coverage.all_rules().filter(|covered| wanted(covered)).map(describe).collect_vec()
        };
        list("With neither a case nor a reason", listed(&|covered| covered.status() == Status::Missing))?;
        list(
            "With a case, but no recorded verdict",
            listed(&|covered| covered.status() == Status::Tested && covered.witness.is_none()),
        )?;
        let offered = |(name, devices): (&&str, &Vec<&str>)| printable(&format!("{name}: {}", devices.join(", ")));
        list(
            "Extensions that a recorded device offers and no case calls or requires",
            coverage.untouched_extensions.iter().map(offered).collect(),
        )?;
        if self.verbose {
            list("Reached only after another defect", listed(&|covered| covered.witness == Some(Witness::KnockOn)))?;
            list("Untestable on the recorded drivers", listed(&|covered| covered.status() == Status::Untestable))?;
            let unprovoked = coverage.pairs.difference(&coverage.pairs_provoked_on_cpus);
            list(
                "Returned by no CPU driver",
                unprovoked.map(|(function, code)| format!("{function} {code}")).collect(),
            )?;
        }
        Ok(())
    }
}

fn rule_json(covered: &RuleCoverage) -> serde_json::Value {
    let rule = covered.rule;
    json!({
        "id": rule.id.to_string(),
        "name": rule.name,
        "status": covered.status(),
        "cases": covered.cases.iter().map(|case| &case.id).collect_vec(),
        "reason": covered.reason(),
        "has_verdict": covered.verdict_from().is_some(),
        "verdict_from": covered.verdict_from(),
        "knock_on_only": covered.witness == Some(Witness::KnockOn),
        "says": rule.says,
        "reading": rule.reading,
        "since": rule.since,
        "until": rule.until,
        "extension": rule.extension,
        "link": rule.id.function.specification_url(),
    })
}

fn table(heading: &str, rules: &[RuleCoverage]) -> String {
    const COLUMNS: [&str; 7] = [
        "rules",
        "with a case",
        "verdict from a driver",
        "from a loader only",
        "knock-on only",
        "untestable",
        "missing",
    ];
    let scopes = coverage::scopes(rules);
    let width = scopes.iter().filter_map(|scope| scope.extension).chain([heading]).map(str::len).max().unwrap_or(0);
    let row = |it: &coverage::Scope| {
        let counts =
            [it.rules, it.tested, it.by_driver, it.by_loader_only, it.by_knock_on_only, it.untestable, it.missing];
        let mut cells = counts.iter().zip(COLUMNS).map(|(count, column)| format!("{count:0$}", column.len()));
        format!("{:width$}  {}\n", it.extension.unwrap_or("core"), cells.join("  "))
    };
    format!("{BOLD}{heading:width$}  {}{BOLD:#}\n{}", COLUMNS.join("  "), scopes.iter().map(row).join(""))
}

fn totals(coverage: &coverage::Coverage) -> String {
    let errors = table("Error conditions", &coverage.conditions);
    let guarantees = table("Guarantees of valid calls", &coverage.guarantees);
    let Totals { cases, fault_cases, guarantee_cases, results, blocked_results: blocked } = coverage.totals;
    let (provoked, pairs) = (coverage.pairs_provoked_on_cpus.len(), coverage.pairs.len());
    let (api_cases, share) = (cases - fault_cases, 100.0 * blocked as f64 / results.max(1) as f64);
    format!(
        "{errors}\n{guarantees}\n\
         {api_cases} API cases and {fault_cases} with faulting kernels; {guarantee_cases} cover a guarantee\n\
         {provoked} of {pairs} core (function, code) pairs returned by a CPU driver or a loader\n\
         {blocked} of {results} results blocked ({share:.1}%), of the cases that scored drivers and loaders did not skip"
    )
}

fn list(heading: &str, items: Vec<String>) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    terminal::say(format_args!("\n{BOLD}{heading}: {}{BOLD:#}\n  {}", items.len(), items.join("\n  ")))
}
