//! Each erratum with what the recordings add to it: who has it, since when, and how much it hurts.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    errata::affected,
    findings::{Findings, Harm, Regression},
    grid::Grid,
    spec::errata::{Erratum, Symptom},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub id: &'a str,
    pub title: &'a str,
    /// In words.
    pub trigger: &'a str,
    pub workaround: &'a str,
    pub cause: Option<&'a str>,
    /// The worst that a current release does, or else any.
    pub severity: Harm,
    pub functions: Vec<&'a str>,
    pub cases: Vec<&'a str>,
    pub workaround_cases: Vec<&'a str>,
    /// The ids of `releases`.
    pub devices: Vec<&'a str>,
    /// The current ones first.
    pub releases: Vec<Affected<'a>>,
}

/// A recording that has the defect.
#[derive(Clone, Serialize, Deserialize)]
pub struct Affected<'a> {
    pub device: &'a str,
    pub name: &'a str,
    /// See [`Subject::is_current`](crate::subject::Subject::is_current).
    pub current: bool,
    pub symptoms: Vec<Symptom>,
    pub severity: Harm,
    #[serde(borrow)]
    pub regression: Option<Regression<'a>>,
}

/// Those that some recording has: the worst first, and then those of the most current releases.
pub fn entries<'a>(grid: &'a Grid<'a>, findings: &[Findings<'a>]) -> Vec<Entry<'a>> {
    let entries = grid.catalogue.errata.iter().filter_map(|erratum| Entry::of(erratum, grid, findings));
    entries
        .sorted_by_cached_key(|entry| {
            (entry.current().next().is_none(), entry.severity, Reverse(entry.current().count()))
        })
        .collect()
}

impl<'a> Entry<'a> {
    fn of(erratum: &'a Erratum, grid: &'a Grid<'a>, findings: &[Findings<'a>]) -> Option<Self> {
        let (mut functions, mut releases) = (erratum.trigger.keys().map(String::as_str).collect_vec(), Vec::new());
        for (column, symptoms) in affected(grid, erratum) {
            let Some(finding) = findings[column].list.iter().find(|finding| finding.name == erratum.id) else {
                continue;
            };
            let subject = &grid.subjects[column];
            let defining = finding.own().iter().filter(|one| erratum.cases.contains(&one.case.id));
            functions.extend(defining.map(|one| one.function));
            releases.push(Affected {
                device: subject.id,
                name: &subject.name,
                current: subject.is_current,
                symptoms,
                severity: finding.harm,
                regression: Regression::of(finding, grid, column),
            });
        }
        releases.sort_by_key(|release| !release.current);
        Some(Self {
            id: &erratum.id,
            title: &erratum.title,
            trigger: &erratum.when,
            workaround: &erratum.workaround,
            cause: erratum.cause.as_deref(),
            severity: releases.iter().map(|release| (!release.current, release.severity)).min()?.1,
            functions: functions.into_iter().sorted().dedup().collect(),
            cases: erratum.cases.iter().chain(&erratum.also_fails).map(String::as_str).collect(),
            workaround_cases: erratum.workaround_cases.iter().map(String::as_str).collect(),
            devices: releases.iter().map(|release| release.device).collect(),
            releases,
        })
    }

    pub fn current(&self) -> impl Iterator<Item = &Affected<'a>> {
        self.releases.iter().filter(|release| release.current)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::{
        Analysis, case::Catalogue, errata::shows, judge::Verdict, recording::Store, support::project::Project,
    };

    #[test]
    fn the_errata_are_true_of_the_recordings_and_leave_no_defect_out() {
        let project = Project::checkout().unwrap();
        let catalogue = Catalogue::load(&project, None).unwrap();
        let recordings = Store::of_project(&project).recordings(&catalogue).unwrap();
        let Analysis { grid, findings, .. } = Analysis::new(&catalogue, &recordings);
        let rows: HashMap<_, _> = grid.cases().map(|(row, case)| (&case.id, row)).collect();
        let current = || grid.subjects.iter().enumerate().filter(|(_, subject)| subject.is_current);
        let mut wrong = Vec::new();
        for (column, subject) in current() {
            let bare = findings[column].list.iter().filter(|it| it.harm.is_on_valid_call() && it.erratum().is_none());
            let cases = bare.flat_map(|finding| finding.own()).filter(|one| one.harm.is_on_valid_call());
            wrong.extend(cases.map(|one| format!("{} on {} has no erratum", one.case.id, subject.id)));
        }
        for erratum in &catalogue.errata {
            let mut complain = |case: &str, what: &str| wrong.push(format!("{}: {case} {what}", erratum.id));
            let named = [&erratum.cases, &erratum.also_fails, &erratum.workaround_cases, &erratum.passes];
            named.into_iter().flatten().filter(|id| !rows.contains_key(id)).for_each(|id| complain(id, "is no case"));
            for (id, row) in erratum.cases.iter().filter_map(|id| Some((id, rows.get(id)?))) {
                let mut seen = row.cells.iter().flat_map(|cell| cell.outcomes()).cartesian_product(&erratum.symptoms);
                if !seen.any(|(outcome, symptom)| shows(outcome, *symptom)) {
                    complain(id, "shows it in no recording");
                }
            }
            for (column, _) in affected(&grid, erratum).into_iter().filter(|(it, _)| grid.subjects[*it].is_current) {
                if findings[column].list.iter().all(|finding| finding.name != erratum.id) {
                    complain(grid.subjects[column].id, "has it, but other errata take all its cases");
                }
                for (id, row) in erratum.workaround_cases.iter().filter_map(|id| Some((id, rows.get(id)?))) {
                    if !matches!(row.cells[column].outcomes(), [only] if only.verdict == Verdict::Conforms) {
                        complain(id, &format!("does not pass on {}", grid.subjects[column].id));
                    }
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
