//! What the caller of a function must know, because some recorded driver dies, goes wrong or lets a mistake through.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    evidence::{CaseName, DeviceName, Evidence, Trial, grouped},
    findings::{Deviation, Harm, Symptom},
    grid::Grid,
};
use crate::{
    case::Tag,
    judge::{Line, Verdict},
    spec::{
        Function,
        rules::{Ledger, RuleId},
    },
};

#[derive(Serialize, Deserialize)]
pub struct Pitfall<'a> {
    /// The worst that any device does.
    pub harm: Harm,
    /// The worst that a product's newest release does. `None` if only older releases go wrong.
    pub newest_harm: Option<Harm>,
    /// The mistake to check for, or the valid use that goes wrong.
    pub when: &'a str,
    pub rule: Option<String>,
    /// The worst first.
    pub behaviours: Vec<Behaviour<'a>>,
    pub cases: Vec<CaseName<'a>>,
}

#[derive(Serialize, Deserialize)]
pub struct Behaviour<'a> {
    pub harm: Harm,
    /// The call's answer, or the effect that was wrong.
    pub result: String,
    #[serde(borrow)]
    pub devices: Vec<DeviceName<'a>>,
}

/// A deviation, as the function's caller meets it.
struct Mishap<'a> {
    trial: Trial<'a>,
    function: &'a str,
    rule: Option<RuleId>,
    /// Where there is no rule, each case stands for itself.
    case: Option<&'a str>,
    when: &'a str,
    harm: Harm,
    result: String,
}

/// Of each function that has any: the worst of current releases first, and those of other releases last. Errata are left out.
pub fn all<'a>(grid: &'a Grid<'a>) -> BTreeMap<Function, Vec<Pitfall<'a>>> {
    let by_function = mishaps(grid).into_group_map_by(|mishap| mishap.function).into_iter();
    by_function.filter_map(|(name, mishaps)| Some((Function::named(name)?, ranked(mishaps.into_iter())))).collect()
}

/// A faulting kernel is no pitfall of the call that meets it, and a blocked case has another that names its cause.
fn mishaps<'a>(grid: &'a Grid<'a>) -> impl Iterator<Item = Mishap<'a>> {
    let of_column = |column| {
        let (subject, deviations) = (&grid.subjects[column], Deviation::all(grid, column));
        let own = deviations.iter().filter(|one| {
            one.erratum.is_none() && !one.case.has(Tag::Fault) && one.outcome.verdict != Verdict::Blocked
        });
        let trial = |one: &Deviation<'a>| Trial { column, subject, case: one.case, outcome: one.outcome };
        own.map(|one| Mishap::of(one, trial(one), &grid.catalogue.ledger)).collect_vec()
    };
    grid.for_each_column(of_column).into_iter().flatten()
}

fn ranked<'a>(mishaps: impl Iterator<Item = Mishap<'a>>) -> Vec<Pitfall<'a>> {
    let groups = grouped(mishaps.map(|mishap| ((mishap.rule, mishap.case), mishap)));
    let pitfalls = groups.into_iter().map(|((rule, _), mut mishaps)| {
        mishaps.sort_by_key(|mishap| (mishap.harm, !mishap.trial.subject.is_current));
        let alike = grouped(mishaps.iter().map(|mishap| ((mishap.harm, &mishap.result), mishap.seen()))).into_iter();
        let behaviours = alike.map(|((harm, result), seen)| Behaviour {
            harm,
            result: result.clone(),
            devices: Evidence::of(seen).devices,
        });
        Pitfall {
            harm: mishaps[0].harm,
            newest_harm: mishaps
                .iter()
                .find(|mishap| {
                    mishap.trial.subject.is_current
                        || mishap.trial.subject.is_loader() && !mishap.trial.subject.is_superseded
                })
                .map(|mishap| mishap.harm),
            when: mishaps[0].when,
            rule: rule.map(|id| id.to_string()),
            behaviours: behaviours.collect(),
            cases: Evidence::of(mishaps.iter().map(Mishap::seen)).cases,
        }
    });
    pitfalls
        .sorted_by_cached_key(|pitfall| {
            (
                pitfall.newest_harm.is_none(),
                pitfall.newest_harm.unwrap_or(pitfall.harm),
                Reverse(pitfall.devices_at_worst()),
            )
        })
        .collect()
}

impl Pitfall<'_> {
    /// How many newest releases do the worst, and how many older ones.
    fn devices_at_worst(&self) -> (usize, usize) {
        let worst = self.behaviours.iter().filter(|behaviour| behaviour.harm == self.harm);
        let devices = worst.flat_map(|behaviour| &behaviour.devices).unique_by(|device| device.id);
        let (older, newest): (Vec<&DeviceName>, Vec<_>) = devices.partition(|device| device.superseded);
        (newest.len(), older.len())
    }
}

impl<'a> Mishap<'a> {
    fn of(deviation: &Deviation<'a>, trial: Trial<'a>, ledger: &'a Ledger) -> Self {
        // To a caller it is all the same whether a death breaks a rule.
        let harm = if deviation.harm == Harm::UnscoredDeath { Harm::DeathOnMisuse } else { deviation.harm };
        // The mistake is the same on a device whose version the rule does not bind.
        let mut covered =
            trial.rules(deviation.function, ledger).filter(|rule| rule.id.is_guarantee() == harm.is_on_valid_call());
        let (rule, case, when) = match deviation.rules.first().copied().or_else(|| covered.next()) {
            // It would otherwise be listed once for every way to make the call fail.
            _ if harm == Harm::SideEffect => (None, None, "The call fails"),
            Some(rule) if harm.is_on_valid_call() => (Some(rule.id), None, &*deviation.case.about),
            Some(rule) => (Some(rule.id), None, &*rule.says),
            None => (None, Some(&*deviation.case.id), &*deviation.case.about),
        };
        let later_death = trial.outcome.lines.iter().find_map(|line| match line {
            Line::CleanUp { function, answer } => Some(format!("{answer} later, in {function}")),
            _ => None,
        });
        let (function, result) = match (later_death, trial.outcome.principal_call(), deviation.symptom) {
            (Some(death), Some(call), _) => (&*call.function, death),
            (_, _, Symptom::Answer(answer)) => (deviation.function, answer.to_string()),
            (_, _, Symptom::Effect(label)) => (deviation.function, format!("breaks \"{label}\"")),
        };
        Self { trial, function, rule, case, when, harm, result }
    }

    fn seen(&self) -> (Trial<'a>, &'a str) {
        (self.trial, self.function)
    }
}
