//! What `cl-errata findings` says of one recording.

use serde::{Deserialize, Serialize};
use serde_json::to_string;

use super::{Blockage, Findings, Harm, Particulars, Regression};
use crate::{grid::Grid, support::text::counted};

#[derive(Serialize, Deserialize)]
pub struct Overview {
    /// The [`Subject`](crate::subject::Subject) as JSON, for a template.
    pub subject: String,
    pub count: String,
    pub caveats: Vec<String>,
    /// The worst first.
    pub findings: Vec<Headline>,
    pub blockages: Vec<String>,
    /// Why other cases have no verdict.
    pub gaps: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Headline {
    pub name: String,
    pub harm: Harm,
    /// The leading one first.
    pub cases: Vec<String>,
    pub blocked_cases: Vec<String>,
    /// Its title, then its values and its marks.
    pub lines: Vec<String>,
    /// Who gave the leading case's result.
    pub driver: String,
    /// Its [`Particulars`] as JSON.
    pub particulars: String,
}

impl Overview {
    pub fn of(grid: &Grid, column: usize) -> serde_json::Result<Self> {
        let (subject, all) = (&grid.subjects[column], Findings::of(grid, column));
        let mut findings = Vec::new();
        for finding in &all.list {
            let mut lines = vec![finding.title.clone()];
            lines.extend(finding.lead().mismatch().map(ToString::to_string));
            lines
                .extend(Regression::of(finding, grid, column).map(|regression| format!("[{}]", regression.in_words())));
            let other = subject.recording.other_versions.get(&finding.lead().case.id);
            lines.extend(other.map(|version| format!("[given by driver version {version}]")));
            let marks = finding.marks(subject.recording).into_iter();
            lines.extend(marks.map(|(mark, cases)| format!("[{}] {}", counted(cases, "case"), mark.describe())));
            findings.push(Headline {
                name: finding.name.clone(),
                harm: finding.harm,
                cases: finding.deviations.iter().map(|deviation| deviation.case.id.clone()).collect(),
                blocked_cases: all.blocked_by(finding).into_iter().map(|row| grid.rows[row].link.id.clone()).collect(),
                lines,
                driver: subject.driver_in(finding.lead().case),
                particulars: to_string(&Particulars::of(grid, column, &all, finding))?,
            });
        }
        let blockage = |blockage: &Blockage| {
            let cause = all.behind(blockage.rows[0]).map(|finding| format!("; see {}", finding.name));
            format!("{} ({}){}", blockage.because, counted(blockage.rows.len(), "case"), cause.unwrap_or_default())
        };
        let not_run = grid
            .not_run(column)
            .into_iter()
            .map(|(reason, count)| format!("Not run, {}: {reason}", counted(count, "case")));
        let lacking = Some(grid.unrecorded(column)).filter(|count| *count > 0).map(|count| {
            format!("The recording lacks {} of the catalogue, or has an older form.", counted(count, "case"))
        });
        Ok(Self {
            subject: to_string(subject)?,
            count: all.counted_as("finding"),
            caveats: subject.caveats.iter().map(ToString::to_string).collect(),
            findings,
            blockages: all.blockages.iter().map(blockage).collect(),
            gaps: not_run.chain(lacking).collect(),
        })
    }
}
