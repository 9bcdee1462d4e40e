//! Which deviations of one device have one cause. docs/reports.md states the method.
//!
//! Joining two causes hides a defect, while splitting one only repeats it, so every join needs evidence. Deviations are
//! first joined inside each function. Those groups are then joined across functions, but never two of one function.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::{
    Deviation, Harm, Symptom,
    mistake::{CLOSE, Vocabulary, Wording, last_label, spoiled_parameters, sweep_of},
};
use crate::{
    case::{Case, Tag},
    cell::is_error,
    grid::Grid,
    judge::{Answer, Verdict},
    partition::partition,
    spec::{Code, rules::RuleId},
};

/// A code that stands in for so many different required ones comes from one exit of the function.
const REQUIREMENTS_OF_A_CATCH_ALL: usize = 3;
/// The code for all that has none of its own, so two uses of it have nothing in common.
const INVALID_VALUE: Code = Code(-30);

/// The share of words that is enough where the function, the rule and the argument are the same too.
const LOOSE: usize = 25;

/// What the device answered in all its cases, the conforming ones too.
#[derive(Default)]
pub struct Answers<'a> {
    by_function: HashMap<&'a str, HashSet<&'a Answer>>,
    by_rule: HashMap<RuleId, HashSet<&'a Answer>>,
    by_parameter: HashMap<(&'a str, &'static str), HashSet<&'a Answer>>,
    /// For each function, its cases, and whether it answers each as required.
    cases: HashMap<&'a str, Vec<(&'a Case, bool)>>,
}

impl<'a> Answers<'a> {
    pub fn of(grid: &Grid<'a>, column: usize) -> Self {
        let mut answers = Self::default();
        for (row, case) in grid.cases() {
            for outcome in row.cells[column].outcomes().iter().filter(|outcome| outcome.verdict.is_decided()) {
                for call in outcome.calls() {
                    answers.by_function.entry(&call.function).or_default().insert(&call.answer);
                }
                let Some(call) = outcome.principal_call() else { continue };
                let function = &*call.function;
                for id in case.covers.iter().filter(|id| id.function.name == function) {
                    answers.by_rule.entry(*id).or_default().insert(&call.answer);
                }
                let steps = case.observed_calls().filter(|step| step.function.name == function);
                for parameter in steps.flat_map(spoiled_parameters) {
                    answers.by_parameter.entry((function, parameter)).or_default().insert(&call.answer);
                }
                answers.cases.entry(function).or_default().push((case, call.is_allowed()));
            }
        }
        answers
    }

    /// Whether the function gets right the mistake that `other` makes with another function.
    fn handles(&self, function: &str, other: &Clue) -> bool {
        let wanted = other.deviation.case;
        let is_same = |case: &Case| match last_label(case) {
            None => case.about == wanted.about,
            label => label == last_label(wanted) && Wording::of(&case.about) == other.wording,
        };
        let mut same = self.cases.get(function).into_iter().flatten().filter(|(case, _)| is_same(case)).peekable();
        same.peek().is_some() && same.all(|(_, is_right)| *is_right)
    }
}

/// A deviation, with what is known about the check behind it.
struct Clue<'d, 'a> {
    deviation: &'d Deviation<'a>,
    wording: Wording,
    parameters: BTreeSet<&'static str>,
    /// Its rules that no case answers in another way, so that the whole check is missing or wrong.
    unchecked_rules: Vec<(RuleId, Wording)>,
    /// Its parameters for which no bad value ever gets an error.
    unchecked_parameters: BTreeSet<&'static str>,
    /// The function gives this answer whatever is wrong: it is not implemented, or has one code for every failure.
    is_catch_all: bool,
}

/// Groups of indices into `deviations`.
pub fn group(deviations: &[&Deviation], answers: &Answers) -> Vec<Vec<usize>> {
    let by_symptom =
        (0..deviations.len()).into_group_map_by(|at| (deviations[*at].symptom, deviations[*at].harm.is_violation()));
    let mut groups = Vec::new();
    for members in by_symptom.into_values() {
        let alike = members.iter().map(|at| deviations[*at]).collect_vec();
        let clues = alike.iter().map(|deviation| Clue::new(deviation, &alike, answers)).collect_vec();
        let checks = partition(&clues, Clue::has_same_place);
        let joined = join_across_functions(&clues, checks, answers);
        groups.extend(joined.into_iter().map(|group| group.into_iter().map(|at| members[at]).sorted().collect_vec()));
    }
    groups.sort();
    groups
}

fn join_across_functions(clues: &[Clue], checks: Vec<Vec<usize>>, answers: &Answers) -> Vec<Vec<usize>> {
    let can_join = |group: &[usize], check: &[usize]| {
        let mut pairs = group.iter().cartesian_product(check).map(|(a, b)| (&clues[*a], &clues[*b]));
        let handles = |a: &Clue, b: &Clue| answers.handles(a.deviation.function, b);
        pairs.clone().any(|(a, b)| a.is_same_mistake(b))
            && pairs.all(|(a, b)| a.deviation.function != b.deviation.function && !handles(a, b) && !handles(b, a))
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for mut check in checks {
        // A check may be the link between groups that had nothing in common before it.
        while let Some(at) = groups.iter().position(|group| can_join(group, &check)) {
            check.extend(groups.remove(at));
        }
        groups.push(check);
    }
    groups
}

impl<'d, 'a> Clue<'d, 'a> {
    /// `alike` are the device's deviations with this symptom.
    fn new(deviation: &'d Deviation<'a>, alike: &[&Deviation], answers: &Answers) -> Self {
        let (function, answer) = (deviation.function, deviation.answer());
        let is_sole =
            |seen: Option<&HashSet<&Answer>>| seen.is_some_and(|seen| seen.iter().all(|own| Some(*own) == answer));
        let is_never_refused = |parameter: &&'static str| {
            answers.by_parameter.get(&(function, parameter)).is_some_and(|seen| !seen.iter().any(|own| is_error(own)))
        };
        let parameters = deviation.call.map(spoiled_parameters).unwrap_or_default();
        let siblings = || alike.iter().filter(|other| other.function == function);
        let is_unimplemented =
            is_sole(answers.by_function.get(function)) && siblings().any(|other| other.harm.is_on_valid_call());
        let replaces_many = || {
            let wrong_codes = siblings().filter(|other| other.harm == Harm::WrongCode);
            wrong_codes.map(|other| other.expected).unique().count() >= REQUIREMENTS_OF_A_CATCH_ALL
        };
        let is_specific = answer.and_then(Answer::code).is_some_and(|code| code != INVALID_VALUE);
        let unchecked_rules = deviation.rules.iter().filter(|rule| is_sole(answers.by_rule.get(&rule.id)));
        Self {
            deviation,
            wording: Wording::of(&deviation.case.about),
            unchecked_rules: unchecked_rules.map(|rule| (rule.id, Wording::of(&rule.says))).collect(),
            unchecked_parameters: parameters.iter().copied().filter(is_never_refused).collect(),
            parameters,
            is_catch_all: is_unimplemented || deviation.harm == Harm::WrongCode && is_specific && replaces_many(),
        }
    }

    /// Whether one piece of the driver's code explains both. They have the same symptom.
    fn has_same_place(&self, other: &Self) -> bool {
        let (a, b) = (self.deviation, other.deviation);
        if let Symptom::Effect(_) = a.symptom {
            return self.has_same_effect(other);
        }
        if a.case.has(Tag::Fault) || b.case.has(Tag::Fault) {
            // The kernel's own code is at fault, and all that the driver does is to let it end the process.
            return a.case.has(Tag::Fault) && b.case.has(Tag::Fault);
        }
        if a.crash_site.is_some() && a.crash_site == b.crash_site {
            return true;
        }
        if a.function != b.function {
            return false;
        }
        if self.is_catch_all && other.is_catch_all || [a, b].iter().all(|one| one.outcome.verdict == Verdict::Blocked) {
            return true;
        }
        if a.harm.is_on_valid_call() != b.harm.is_on_valid_call() {
            return false;
        }
        if self.dies_elsewhere(other) {
            return self.wording == other.wording;
        }
        let is_accepted = a.outcome.verdict == Verdict::Accepted;
        is_accepted && !self.unchecked_parameters.is_disjoint(&other.unchecked_parameters)
            || a.expects_alike(b) && self.is_same_check(other)
    }

    fn dies_elsewhere(&self, other: &Self) -> bool {
        self.deviation.crash_site.zip(other.deviation.crash_site).is_some_and(|(one, another)| one != another)
    }

    /// For two deviations of one function.
    fn is_same_check(&self, other: &Self) -> bool {
        let (a, b) = (self.deviation, other.deviation);
        let is_same_rule = a.rules.is_empty()
            || b.rules.is_empty()
            || a.rules.iter().any(|rule| b.rules.iter().any(|own| own.id == rule.id));
        let is_same_argument = self.parameters == other.parameters && !a.harm.is_on_valid_call();
        sweep_of(a.case) == sweep_of(b.case)
            || self.wording == other.wording
            || self.unchecked_rules.iter().any(|rule| other.unchecked_rules.contains(rule))
            || is_same_argument && a.harm == Harm::WrongCode
            || a.harm.is_on_valid_call() && last_label(a.case).is_some_and(|label| Some(label) == last_label(b.case))
            || is_same_rule && self.wording.shares(&other.wording, if is_same_argument { LOOSE } else { CLOSE })
    }

    /// The checks of valid calls have labels as general as "the data arrives", so the promise must be the same too.
    fn has_same_effect(&self, other: &Self) -> bool {
        let (a, b) = (self.deviation, other.deviation);
        match (a.rules.is_empty(), b.rules.is_empty()) {
            (true, true) => a.case.stem() == b.case.stem() || a.harm == Harm::SideEffect && b.harm == Harm::SideEffect,
            _ => self.breaks_same_guarantee(other),
        }
    }

    fn breaks_same_guarantee(&self, other: &Self) -> bool {
        let (a, b) = (self.deviation, other.deviation);
        let mut guarantees = a.rules.iter().filter(|rule| rule.id.is_guarantee());
        let label = |deviation: &Deviation<'a>| deviation.case.name().split('.').nth(1);
        guarantees.any(|rule| b.rules.iter().any(|own| own.says == rule.says))
            && (sweep_of(a.case) == sweep_of(b.case)
                || self.wording.shares(&other.wording, if label(a) == label(b) { LOOSE } else { CLOSE }))
    }

    /// Whether two functions lack the same check.
    fn is_same_mistake(&self, other: &Self) -> bool {
        let (a, b) = (self.deviation, other.deviation);
        if a.answer().is_none() || !a.expects_alike(b) || a.case.has(Tag::Fault) {
            return false;
        }
        let Some((one, another)) = a.call.zip(b.call) else { return false };
        // The rows of a sweep may each make another mistake.
        let differs_in_all = self.parameters.is_disjoint(&other.parameters) && self.dies_elsewhere(other);
        if self.wording == other.wording || sweep_of(a.case) == sweep_of(b.case) && !differs_in_all {
            return true;
        }
        if a.harm.is_on_valid_call() || b.harm.is_on_valid_call() {
            return self.breaks_same_guarantee(other) && !self.dies_elsewhere(other);
        }
        let are_kin =
            one.function.family == another.function.family && one.function.extension() == another.function.extension();
        let name = |deviation: &Deviation<'a>| deviation.case.name().split('.').next();
        if are_kin && a.harm == Harm::WrongCode {
            return true;
        }
        // A check that is absent and one that has a gap are different code, however alike their cases sound.
        if self.unchecked_rules.is_empty() != other.unchecked_rules.is_empty() {
            return false;
        }
        let mut unchecked = self.unchecked_rules.iter().cartesian_product(&other.unchecked_rules);
        let is_same_rule = unchecked.any(|((_, says), (_, also))| says.shares(also, CLOSE));
        let has_same_constants = || {
            let constants = Vocabulary::of_misuse(one);
            constants.has_only_opencl_names() && constants == Vocabulary::of_misuse(another)
        };
        are_kin && self.wording.shares(&other.wording, CLOSE)
            || self.parameters == other.parameters
                && (are_kin && name(a) == name(b)
                    || is_same_rule && self.wording.shares(&other.wording, LOOSE)
                    || has_same_constants())
    }
}
