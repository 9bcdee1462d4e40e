//! `cl-errata findings`

use anyhow::{Context, Result, bail};
use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{explain::Format, sources::Sources};
use crate::{
    analysis::{
        findings::{Headline, Overview},
        look_up::Topic,
    },
    case::Catalogue,
    recording::Entry,
    report,
    support::{
        project::Project,
        text::{counted, did_you_mean, printable, shell_word, wrapped},
    },
    terminal::{self, BOLD},
};

#[derive(Args)]
pub struct ListFindings {
    /// The recording: its id, or enough of it, such as pocl-7.1
    recording: String,
    /// Print this one as a bug report in Markdown: its name, its number in the list, or the id of one of its cases
    finding: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    sources: Sources,
}

impl ListFindings {
    pub fn execute(self, project: &Project) -> Result<()> {
        let (store, answers) = (self.sources.store(project)?, self.sources.answers(project)?);
        let id = store.resolve(&self.recording)?;
        let overview: Overview = answers.to(Topic::Findings(id.clone()))?;
        let Some(wanted) = self.finding.as_deref().map(str::trim) else {
            return match self.format {
                Format::Text => terminal::say(list(&id, &overview, &self.sources.as_flags())),
                Format::Json => terminal::say(json(&id, &overview.findings)?),
            };
        };
        let Some(finding) = choose(&id, &overview.findings, wanted) else {
            let status: Option<String> =
                answers.to(Topic::Status { recording: id.clone(), case: wanted.to_owned() })?;
            let hint = did_you_mean(wanted, overview.findings.iter().map(|finding| &finding.name));
            match status {
                Some(status) => bail!("{wanted} is in no finding of {id}: its status there is {status}"),
                None => {
                    bail!("{id} has no finding `{wanted}`{hint}\n`cl-errata findings {}` lists them", shell_word(&id))
                }
            }
        };
        if let Format::Json = self.format {
            return terminal::say(json(&id, [finding])?);
        }
        let catalogue = Catalogue::load_file_of(project, self.sources.folders.cases.as_deref(), &finding.cases[0])?;
        let case = catalogue.cases().find(|case| case.id == finding.cases[0]).context("its case is gone")?;
        let snapshot = store.baseline(&id, &catalogue.files[0], store.provenance(&id)?.claims())?;
        let text =
            report::bug_report(&overview, finding, case, Entry::in_snapshot(snapshot.as_ref(), case).outcomes())?;
        terminal::say(text.lines().map(printable).join("\n"))
    }
}

fn list(id: &str, overview: &Overview, flags: &str) -> String {
    let indented = |indent| move |text: &String| wrapped(&printable(text), indent);
    let mut lines = vec![format!("{}: {}, the worst first", printable(id), overview.count)];
    lines.extend(overview.caveats.iter().map(indented(2)));
    for (harm, alike) in &overview.findings.iter().zip(1..).chunk_by(|(finding, _)| finding.harm) {
        lines.push(format!("\n{BOLD}{}{BOLD:#}", harm.heading()));
        for (finding, number) in alike {
            lines.push(format!("{number:4}. {} ({})", finding.name, counted(finding.cases.len(), "case")));
            lines.extend(finding.lines.iter().map(indented(6)));
        }
    }
    lines.extend((!overview.blockages.is_empty()).then(|| format!("\n{BOLD}Cases that proved nothing{BOLD:#}")));
    lines.extend(overview.blockages.iter().map(indented(6)));
    lines.extend(overview.gaps.iter().map(|gap| format!("\n{}", indented(0)(gap))));
    if let Some(first) = overview.findings.first() {
        let command = format!("cl-errata findings {} {}{flags}", shell_word(id), first.name);
        lines.push(format!("\nFor a bug report: {}", printable(&command)));
    }
    lines.join("\n")
}

fn choose<'a>(id: &str, findings: &'a [Headline], wanted: &str) -> Option<&'a Headline> {
    let by_name = findings.iter().find(|finding| finding.name == wanted || format!("{id}/{}", finding.name) == wanted);
    let by_number = || findings.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    let by_case = || findings.iter().find(|finding| finding.cases.iter().any(|case| case == wanted));
    let by_blocked_case = || findings.iter().find(|finding| finding.blocked_cases.iter().any(|case| case == wanted));
    by_name.or_else(by_number).or_else(by_case).or_else(by_blocked_case)
}

fn json<'a>(id: &str, findings: impl IntoIterator<Item = &'a Headline>) -> Result<String> {
    let entry = |finding: &Headline| {
        let all: Value = serde_json::from_str(&finding.particulars)?;
        let rules = all["rules"].as_array().into_iter().flatten().map(|rule| &rule["id"]).collect_vec();
        anyhow::Ok(json!({
            "id": format!("{id}/{}", finding.name), "name": finding.name, "device": id, "title": all["title"],
            "severity": finding.harm, "violation": finding.harm.is_violation(), "erratum": all["erratum"]["id"],
            "got": all["got"], "required": all["expected"], "regression": all["regression"],
            "functions": all["functions"], "rules": rules, "cases": finding.cases,
        }))
    };
    let findings: Vec<_> = findings.into_iter().map(entry).try_collect()?;
    Ok(format!("{:#}", json!({ "format": 1, "findings": findings })))
}
