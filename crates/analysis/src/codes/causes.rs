//! The calls that give a code, grouped by what was wrong with them, and the answers that drivers give in its place.

use std::{cmp::Reverse, collections::HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::sightings::Sighting;
use crate::{
    case::Expected,
    evidence::{Evidence, grouped, trials},
    grid::Grid,
    spec::{
        Code,
        rules::{Rule, RuleId},
    },
};

/// A condition for which the specification lists the code. The rules of one family are one.
#[derive(Serialize, Deserialize)]
pub struct Condition<'a> {
    pub says: &'a str,
    pub rules: Vec<String>,
    pub functions: Vec<&'a str>,
    /// Where a driver was seen to give the code for it.
    pub seen: Evidence<'a>,
}

/// Something else for which a driver gave the code.
#[derive(Serialize, Deserialize)]
pub struct OtherCause<'a> {
    pub what: &'a str,
    /// What the specification says of that, to follow "where".
    pub specified: String,
    pub seen: Evidence<'a>,
}

/// Another answer to calls that the code concerns.
#[derive(Serialize, Deserialize)]
pub struct Replacement<'a> {
    pub answer: String,
    pub standing: Standing,
    #[serde(borrow)]
    pub seen: Evidence<'a>,
}

/// How the code stands in the calls where a driver gave another answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// No other code is allowed.
    Required,
    OneOfSeveral,
    /// It is unregistered, and another driver gave it.
    GivenElsewhere,
}

/// What causes are grouped by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic<'a> {
    Family(&'a str),
    Rule(RuleId),
    /// With the row of its sweep.
    Situation(&'a str, Option<&'a str>),
    SetUp,
}

impl<'a> Topic<'a> {
    fn of(rule: &'a Rule) -> Self {
        rule.name.as_deref().map_or(Self::Rule(rule.id), Self::Family)
    }
}

/// Those that drivers do report come first: the ones that most functions have, and then those that most drivers report.
pub fn conditions<'a>(rules: &[&'a Rule], returned: &[Sighting<'a>], grid: &Grid) -> Vec<Condition<'a>> {
    let condition = |(_, rules): (_, Vec<&'a Rule>)| {
        let says = &rules[0].says;
        let seen = returned.iter().filter(|seen| rules.iter().any(|rule| meets(seen, rule))).collect_vec();
        // A loader answers for every device.
        let reach = match seen.iter().any(|seen| seen.trial.subject.is_loader()) {
            true => grid.device_count(),
            false => seen.iter().unique_by(|seen| seen.trial.column).count(),
        };
        let functions = rules.iter().map(|rule| rule.id.function.name).unique().collect_vec();
        let rank = Reverse((!seen.is_empty(), functions.len(), reach));
        let rules = rules.iter().map(|rule| rule.id.to_string()).collect();
        (rank, Condition { says, rules, functions, seen: Evidence::of(seen.into_iter().map(Sighting::seen)) })
    };
    let alike = grouped(rules.iter().map(|rule| (Topic::of(rule), *rule)));
    alike.into_iter().map(condition).sorted_by_key(|(rank, _)| *rank).map(|(_, condition)| condition).collect()
}

/// Whether the driver gave the rule's code for the rule's condition.
fn meets(seen: &Sighting, rule: &Rule) -> bool {
    seen.trial.case.covers.contains(&rule.id)
        && rule.id.function.name == seen.function
        && seen.expected.zip(rule.id.code).is_some_and(|(expected, code)| expected.codes().contains(&code))
}

/// Refusals of valid calls come first, as the caller cannot find those in the specification.
pub fn others<'a>(code: Code, returned: &[Sighting<'a>], grid: &Grid<'a>) -> Vec<OtherCause<'a>> {
    let keyed = returned.iter().filter(|seen| !seen.sets_the_scene()).filter_map(|seen| {
        let rules = seen.trial.rules(seen.function, &grid.catalogue.ledger).collect_vec();
        if rules.iter().any(|rule| rule.id.code == Some(code) && meets(seen, rule)) {
            return None;
        }
        let case = seen.trial.case;
        let about = (Topic::Situation(case.situation_or_sweep(), case.row()), &*case.about);
        let mistake =
            rules.iter().find(|rule| !rule.id.is_guarantee()).map_or(about, |rule| (Topic::of(rule), &rule.says));
        let (is_valid, (topic, what), specified) = match seen.expected {
            None => (false, (Topic::SetUp, "A valid call that other cases build on"), "success is required".to_owned()),
            Some(Expected::Anything) => (false, about, "the answer is left open".to_owned()),
            Some(Expected::Error) => (false, mistake, "any error will do".to_owned()),
            Some(expected) if expected.codes().contains(&code) => (false, about, "this code is allowed".to_owned()),
            Some(expected) if !expected.requires_failure() => (true, about, "success is required".to_owned()),
            Some(expected) => (false, mistake, format!("{expected} is due")),
        };
        Some(((is_valid, topic, specified), (what, seen.seen())))
    });
    let causes = grouped(keyed).into_iter().map(|((is_valid, _, specified), seen)| {
        let (what, seen) = (seen[0].0, Evidence::of(seen.into_iter().map(|(_, seen)| seen)));
        // A case is more exact than its rule.
        let what = seen.cases.iter().map(|case| case.about).all_equal_value().unwrap_or(what);
        (is_valid, OtherCause { what, specified, seen })
    });
    causes
        .sorted_by_key(|(is_valid, cause)| Reverse((*is_valid, breadth(&cause.seen))))
        .map(|(_, cause)| cause)
        .collect()
}

/// From the wrong answers to calls for which a registered code would have been right.
pub fn replacements<'a>(missed: &[Sighting<'a>]) -> Vec<Replacement<'a>> {
    let standing = |seen: &Sighting| match seen.expected.map(Expected::codes) {
        Some([_]) => Standing::Required,
        _ => Standing::OneOfSeveral,
    };
    by_answer(missed.iter().map(|seen| (standing(seen), *seen)))
}

/// What other drivers answer to the calls in which one gave an unregistered code.
pub fn answers_elsewhere<'a>(code: Code, returned: &[Sighting<'a>], grid: &'a Grid<'a>) -> Vec<Replacement<'a>> {
    let cases: HashSet<_> = returned.iter().map(|seen| &seen.trial.case.id).collect();
    let places: HashSet<_> = returned.iter().map(Sighting::place).collect();
    let trials = trials(grid).filter(|trial| cases.contains(&trial.case.id));
    let all = trials.flat_map(|trial| trial.outcome.lines.iter().filter_map(move |line| Sighting::of(trial, line)));
    let others = all.filter(|seen| seen.answer.code() != Some(code) && places.contains(&seen.place()));
    by_answer(others.map(|seen| (Standing::GivenElsewhere, seen)))
}

fn by_answer<'a>(all: impl Iterator<Item = (Standing, Sighting<'a>)>) -> Vec<Replacement<'a>> {
    let groups = grouped(all.map(|(standing, seen)| ((seen.answer, standing), seen.seen()))).into_iter();
    let replacements = groups.map(|((answer, standing), seen)| Replacement {
        answer: answer.to_string(),
        standing,
        seen: Evidence::of(seen),
    });
    replacements.sorted_by_key(|replacement| Reverse(breadth(&replacement.seen))).collect()
}

fn breadth(seen: &Evidence) -> (usize, usize) {
    (seen.devices.len(), seen.cases.len())
}
