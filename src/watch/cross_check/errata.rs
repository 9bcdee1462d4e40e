//! Proves the errata's triggers. One holds in each case that shows its defect and in no workaround, and `passes` lists
//! just the cases in which it holds though a newest release with the defect passes.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::{Checked, Checker};
use crate::{
    analysis::{
        cell::Cell,
        errata::affected,
        grid::{Grid, Row},
    },
    case::{Case, Tag},
    judge::{Outcome, Verdict},
    pool::Device,
    spec::{Effect, errata::Erratum},
};

/// What the runs of one case showed, on all the devices that were tried.
#[derive(Default)]
struct Sighting {
    triggered: BTreeSet<String>,
    /// A device made all its calls, so no other trigger holds.
    is_whole: bool,
    /// Each device that did not, and why.
    stops: Vec<(String, String)>,
}

pub struct Prover<'a> {
    checker: &'a Checker<'a>,
    grid: &'a Grid<'a>,
    /// A case goes to the next when one does not take it to its end.
    devices: &'a [&'a Device],
    rows: HashMap<&'a str, &'a Row<'a>>,
    sightings: HashMap<&'a str, Sighting>,
}

#[derive(Default)]
pub struct Proof {
    pub mistakes: Vec<String>,
    /// What no device here could decide.
    pub gaps: Vec<String>,
    /// What `passes` should be, if it is not.
    pub passes: Option<Vec<String>>,
}

impl<'a> Prover<'a> {
    pub fn new(checker: &'a Checker<'a>, grid: &'a Grid<'a>, devices: &'a [&'a Device]) -> Self {
        let rows = grid.cases().map(|(row, _)| (&*row.link.id, row)).collect();
        Self { checker, grid, devices, rows, sightings: HashMap::new() }
    }

    pub fn note(&mut self, device: &Device, checked: &[Checked<'a>]) {
        for Checked { case, triggered, stop, .. } in checked {
            let sighting = self.sightings.entry(&case.id).or_default();
            sighting.triggered.extend(triggered.iter().cloned());
            sighting.is_whole |= stop.is_none();
            sighting.stops.extend(stop.clone().map(|why| (device.id.clone(), why)));
        }
    }

    /// Runs each case until it is known whether its erratum's trigger holds in it, or no device is left.
    pub fn run(&mut self, questions: &[(&Erratum, &'a str)]) -> Result<()> {
        self.ask(questions)?;
        // What earlier cases left in a process can make a trigger hold, so a surprise is asked again in a fresh one.
        for (erratum, id) in questions {
            let is_listed = erratum.cases.iter().chain(&erratum.passes).any(|listed| listed == id);
            if !is_listed && self.holds(erratum, id) == Some(true) {
                let of_case = questions.iter().filter(|(_, other)| other == id).copied().collect_vec();
                self.sightings.remove(id);
                self.ask(&of_case)?;
            }
        }
        Ok(())
    }

    fn ask(&mut self, questions: &[(&Erratum, &'a str)]) -> Result<()> {
        // Where a recording shows a death, the case may still get as far as the trigger.
        for (wants_whole, device) in [true, false].into_iter().cartesian_product(self.devices) {
            let column = self.grid.subjects.iter().position(|subject| subject.id == device.id);
            let suits = |row: &Row| {
                let outcomes = column.map_or(&[][..], |column| row.cells[column].outcomes());
                let is_whole = |outcome: &Outcome| outcome.was_tried() && !outcome.has_death();
                let mut stops = self.sightings.get(&*row.link.id).into_iter().flat_map(|seen| &seen.stops);
                (!wants_whole || outcomes.iter().all(is_whole)) && stops.all(|(tried, _)| *tried != device.id)
            };
            let open = questions.iter().filter(|(erratum, id)| self.holds(erratum, id).is_none()).map(|(_, id)| id);
            let rows = open.unique().filter_map(|id| self.rows.get(id)).filter(|row| suits(row));
            let checked = self.checker.run(&rows.filter_map(|row| row.case).collect_vec(), device)?;
            self.note(device, &checked);
        }
        Ok(())
    }

    fn holds(&self, erratum: &Erratum, case: &str) -> Option<bool> {
        let sighting = self.sightings.get(case)?;
        let holds = sighting.triggered.contains(&erratum.id);
        (holds || sighting.is_whole).then_some(holds)
    }

    fn why_undecided(&self, id: &str) -> String {
        let Some(Sighting { stops, .. }) = self.sightings.get(id) else {
            return "faults and hazards are not run".to_owned();
        };
        let by_reason = stops.iter().map(|(device, why)| (why, device)).into_group_map().into_iter().sorted();
        by_reason.map(|(why, devices)| format!("{why} ({})", devices.iter().format(", "))).join("; ")
    }

    /// Of `cases` and `workaround_cases`.
    pub fn own_cases(&self, erratum: &Erratum) -> Proof {
        let mut proof = Proof::default();
        for (ids, should_hold) in [(&erratum.cases, true), (&erratum.workaround_cases, false)] {
            for id in ids {
                match self.holds(erratum, id) {
                    _ if !self.rows.contains_key(&**id) => proof.mistakes.push(format!("there is no case {id}")),
                    None => proof.gaps.push(format!("{id} stops short: {}", self.why_undecided(id))),
                    Some(false) if should_hold => proof.mistakes.push(format!("the trigger does not hold in {id}")),
                    Some(true) if !should_hold => {
                        proof.mistakes.push(format!("the trigger holds in the workaround {id}"))
                    }
                    Some(_) => {}
                }
            }
        }
        proof
    }

    /// The cases that a newest release with the defect passes, and that call a function of the trigger.
    pub fn passed_cases(&self, erratum: &Erratum) -> Vec<&'a str> {
        let columns = affected(self.grid, erratum).into_iter().map(|(column, _)| column);
        let newest = columns.filter(|column| self.grid.lineup.leading.contains(column)).collect_vec();
        let passes =
            |cell: Cell| !cell.is_flaky() && matches!(cell.outcomes(), [only] if only.verdict == Verdict::Conforms);
        let may_meet = |case: &Case| {
            // The worker finishes and releases whatever a case leaves.
            erratum.triggers().any(|(function, _)| {
                function.does(Effect::Releases)
                    || function.does(Effect::Finishes)
                    || case.script.calls().any(|call| call.function == function)
            })
        };
        let is_own = |case: &Case| erratum.cases.contains(&case.id) || erratum.workaround_cases.contains(&case.id);
        let passed = self.grid.cases().filter(|(row, _)| newest.iter().any(|column| passes(row.cells[*column])));
        let cases = passed.map(|(_, case)| case).filter(|case| !case.has(Tag::Hazard) && !is_own(case));
        // Among threads, a trigger may hold in one run and not in the next.
        cases.filter(|case| may_meet(case) && !case.script.has_threads()).map(|case| &*case.id).collect()
    }

    /// `passed` are those of [`Self::passed_cases`], and only the `wanted` among them were run.
    pub fn passing_cases(&self, erratum: &Erratum, passed: &[&str], wanted: impl Fn(&str) -> bool) -> Proof {
        let (mut proof, listed) = (Proof::default(), |id: &str| erratum.passes.iter().any(|listed| listed == id));
        let holds = |id: &str| self.holds(erratum, id).filter(|_| wanted(id));
        let due = passed.iter().copied().filter(|id| holds(id).unwrap_or(listed(id))).sorted().collect_vec();
        let unlisted = due.iter().filter(|id| !listed(id)).count();
        if unlisted > 0 {
            proof.mistakes.push(format!("`passes` lacks {unlisted} of the passing cases in which the trigger holds"));
        }
        for id in erratum.passes.iter().filter(|id| !due.contains(&id.as_str())) {
            proof.mistakes.push(match passed.contains(&&**id) {
                true => format!("`passes` lists {id}, in which the trigger does not hold"),
                false => format!("`passes` lists {id}, which is no other case that meets the trigger and passes"),
            });
        }
        let undecided = passed.iter().filter(|id| wanted(id) && holds(id).is_none()).collect_vec();
        if let [first, ..] = undecided[..] {
            proof.gaps.push(format!("no device here runs {} of the passing cases, such as {first}", undecided.len()));
        }
        proof.passes = (!proof.mistakes.is_empty()).then(|| due.iter().map(|id| (*id).to_owned()).collect());
        proof
    }
}
