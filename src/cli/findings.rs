//! `cl-errata findings`

use anyhow::{Result, bail};
use clap::Args;
use itertools::Itertools;

use super::report::{SourceChoice, Sources};
use crate::{
    analysis::{
        Analysis,
        cell::Summary,
        findings::{Finding, Findings},
    },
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
    #[command(flatten)]
    sources: SourceChoice,
}

impl ListFindings {
    pub fn execute(self, project: &Project) -> Result<()> {
        let Sources { store, catalogue, recordings } = self.sources.load(project)?;
        let id = store.resolve(&self.recording)?;
        let analysis = Analysis::new(&catalogue, &recordings);
        let Some(column) = analysis.grid.subjects.iter().position(|subject| subject.id == id) else {
            bail!("nothing is recorded as `{}`", printable(&id));
        };
        match &self.finding {
            None => terminal::say(list(&analysis, column, &self.sources.as_flags())),
            Some(wanted) => {
                let finding = choose(&analysis, column, wanted)?;
                let text = report::bug_report(&analysis, column, finding)?;
                terminal::say(text.lines().map(printable).join("\n"))
            }
        }
    }
}

fn list(analysis: &Analysis, column: usize, flags: &str) -> String {
    let (findings, id) = (&analysis.findings[column], analysis.grid.subjects[column].id);
    let mut lines = vec![format!("{}: {}, the worst first", printable(id), findings.counted_as("finding"))];
    lines.extend(analysis.grid.subjects[column].caveats.iter().map(|caveat| wrapped(caveat, 2)));
    for (harm, alike) in &findings.list.iter().zip(1..).chunk_by(|(finding, _)| finding.harm) {
        lines.push(format!("\n{BOLD}{}{BOLD:#}", harm.heading()));
        for (finding, number) in alike {
            lines.push(format!("{number:4}. {} ({})", finding.name, counted(finding.deviations.len(), "case")));
            lines.push(wrapped(&printable(&finding.title), 6));
            lines.extend(finding.lead().mismatch().map(|values| wrapped(&printable(&values.to_string()), 6)));
            let other = analysis.grid.subjects[column].recording.other_versions.get(&finding.lead().case.id);
            lines.extend(other.map(|version| wrapped(&printable(&format!("[given by driver version {version}]")), 6)));
            let marks = finding.marks(analysis.grid.subjects[column].recording).into_iter();
            lines.extend(
                marks.map(|(mark, cases)| wrapped(&format!("[{}] {}", counted(cases, "case"), mark.describe()), 6)),
            );
        }
    }
    lines.extend(blockages(findings));
    for (reason, count) in analysis.grid.not_run(column) {
        lines.push(format!("\n{}", wrapped(&printable(&format!("Not run, {}: {reason}", counted(count, "case"))), 0)));
    }
    let unjudged = analysis.grid.unrecorded(column);
    if unjudged > 0 {
        lines.push(format!(
            "\nThe recording lacks {} of the catalogue, or has an older form.",
            counted(unjudged, "case")
        ));
    }
    if let Some(first) = findings.list.first() {
        let command = format!("cl-errata findings {} {}{flags}", shell_word(id), first.name);
        lines.push(format!("\nFor a bug report: {}", printable(&command)));
    }
    lines.join("\n")
}

fn blockages(findings: &Findings) -> Vec<String> {
    let lines = findings.blockages.iter().map(|blockage| {
        let cause = findings.behind(blockage.rows[0]).map(|finding| format!("; see {}", finding.name));
        let line =
            format!("{} ({}){}", blockage.describe(), counted(blockage.rows.len(), "case"), cause.unwrap_or_default());
        wrapped(&printable(&line), 6)
    });
    let heading = (!findings.blockages.is_empty()).then(|| format!("\n{BOLD}Cases that proved nothing{BOLD:#}"));
    heading.into_iter().chain(lines).collect()
}

fn choose<'a>(analysis: &'a Analysis, column: usize, wanted: &str) -> Result<&'a Finding<'a>> {
    let (findings, id) = (&analysis.findings[column], analysis.grid.subjects[column].id);
    let wanted = wanted.trim();
    let by_name = findings.list.iter().find(|finding| finding.name == wanted || finding.id(id) == wanted);
    let by_number = || findings.list.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    let row = analysis.grid.rows.iter().position(|row| row.link.id == wanted);
    let [shown, id] = [wanted, id].map(printable);
    match (by_name.or_else(by_number).or_else(|| findings.behind(row?)), row) {
        (Some(finding), _) => Ok(finding),
        (None, Some(row)) => {
            let Summary { status, detail, .. } = analysis.grid.rows[row].cells[column].summary();
            let detail = if detail.is_empty() { detail } else { format!(": {}", printable(&detail)) };
            bail!("{shown} is in no finding of {id}: its status there is `{status}`{detail}")
        }
        (None, None) => {
            let hint = did_you_mean(wanted, findings.list.iter().map(|finding| &finding.name));
            bail!("{id} has no finding `{shown}`{hint}\n`cl-errata findings {}` lists them", shell_word(&id))
        }
    }
}
