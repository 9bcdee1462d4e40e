//! How a run on a device with no baseline ends: its worst defects, and what to do with the results.

use std::slice;

use itertools::Itertools;

use super::{RecordingResults, RunResults, Session};
use crate::{
    analysis::Analysis,
    flags,
    judge::Verdict,
    support::text::{counted, printable, shell_word, wrapped},
    terminal::BOLD,
};

const DEFECTS_SHOWN: usize = 5;

pub fn is_first_run(session: &Session, results: &RecordingResults) -> bool {
    // Under nextest, a process has one file's results.
    !results.baseline.exists && !results.is_loader() && session.catalogue.is_whole
}

/// A text for each device that has no baseline.
pub fn endings(RunResults { session, recordings, .. }: &RunResults) -> Vec<String> {
    let first_runs = recordings.iter().filter(|results| is_first_run(session, results));
    first_runs.filter_map(|results| ending(session, results)).collect()
}

fn ending(session: &Session, results: &RecordingResults) -> Option<String> {
    // If they could not be saved, the run says so.
    let recording =
        session.store.clone().including_pending().recording(&results.baseline.id, session.catalogue).ok()?;
    let analysis = Analysis::new(session.catalogue, slice::from_ref(&recording));
    let all = &analysis.findings[0].list;
    let mut lines =
        vec![format!("{BOLD}{}{BOLD:#}: {}", results.baseline.id, analysis.findings[0].counted_as("defect"))];
    let blocked = results.cases().filter(|result| result.outcome.verdict == Verdict::Blocked).count();
    if all.is_empty() && blocked > 0 {
        lines[0] += &format!(", and {} that proved nothing", counted(blocked, "blocked case"));
    }
    if !all.is_empty() {
        lines[0] += ", the worst first";
    }
    for (harm, alike) in &all.iter().take(DEFECTS_SHOWN).chunk_by(|defect| defect.harm) {
        lines.push(format!("  {}", harm.heading()));
        for defect in alike {
            let values = defect.lead().mismatch().map(|values| format!(" ({values})")).unwrap_or_default();
            let text = format!("{}{values} [{}]", defect.title, defect.lead().case.id);
            lines.push(wrapped(&printable(&text), 6).replacen("      ", "    - ", 1));
        }
    }

    let (options, id) = (session.options, shell_word(&results.baseline.id));
    let cases = flags::with_path("--cases", &options.folders.cases);
    if all.len() > DEFECTS_SHOWN {
        lines.push(format!("  To list them all:    {}", options.command(&format!("findings {id} --pending{cases}"))));
    }
    lines.push(format!("  To open its report:  {}", options.command(&format!("report --open {id} --pending{cases}"))));
    if options.folders.cases.is_none() {
        lines.push(format!("  To contribute it:    {}", options.command(&format!("pack {id}"))));
    }
    Some(lines.join("\n") + "\n")
}
