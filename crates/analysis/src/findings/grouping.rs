//! Which deviations of one device have one cause. docs/reports.md states the method.
//!
//! Joining two causes hides a defect, while splitting one only repeats it, so every join needs a clue that both share.
//! Clues come from what cases declare and what the driver did, and never from words.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::{Deviation, Harm, Symptom, deviation::spoiled_parameters};
use crate::{
    case::{Case, Expected, Pass, Step, Tag},
    cell::{failed_check, is_error},
    grid::Grid,
    judge::{Answer, Value, Verdict},
    partition::Partition,
    spec::{
        Code, Family,
        rules::{Rule, RuleId},
    },
};

/// A code that stands in for so many different required ones comes from one exit of the function.
const REQUIREMENTS_OF_A_CATCH_ALL: usize = 3;
/// The code for all that has none of its own, so two uses of it have nothing in common.
const INVALID_VALUE: Code = Code(-30);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue<'a> {
    /// The judge's name for an object or an event that a call should not have given, or should have.
    Outputs(&'a str),
    /// The kernel's own code is at fault, and all that the driver does is to let it end the process.
    FaultingKernel,
    CrashSite(&'a str),
    Function(&'a str),
    /// It gives this answer whatever is wrong: it is not implemented, or has one code for every failure.
    CatchAll,
    Blocks,
    Situation(&'a str),
    /// The rows of a sweep may each make another mistake, so they must not crash in different places.
    Sweep(&'a str, Option<&'a str>),
    Row(&'a str),
    /// No case of the rule gets another answer, so the whole check is missing or wrong.
    UncheckedRule(RuleId),
    RuleFamily(&'a str),
    /// No bad value of it ever gets an error.
    UncheckedParameter(&'static str),
    Parameters(BTreeSet<&'static str>),
    /// The functions' family and extension.
    Kin(Option<(Family, Option<&'static str>)>),
    /// An answer that would have been right.
    Due(Code),
    OtherDue(Option<&'a Expected>),
    IsValidCall(bool),
    /// Of a failed check.
    LastQuery(Option<i128>),
    WrongBytes,
    Required(Option<&'a Value>),
    Got(usize, Option<&'a Value>),
}

/// Deviations are joined if they have the same answer, and all the clues of one such list.
type Evidence<'a> = Vec<Clue<'a>>;

/// Groups of indices into `deviations`.
pub fn group<'a>(deviations: &[&Deviation<'a>], grid: &Grid<'a>, column: usize) -> Vec<Vec<usize>> {
    let answers = Answers::of(deviations, grid, column);
    let keyed = |at: usize, evidence: Vec<Evidence<'a>>| {
        // A crash in one place is one defect, whether or not each of its cases is scored.
        let is_scored =
            |clues: &Evidence| deviations[at].harm.is_violation() || matches!(clues[..], [Clue::CrashSite(_)]);
        evidence.into_iter().map(|clues| (deviations[at].answer(), is_scored(&clues), clues)).collect()
    };
    // Two findings of one function are two checks, and a function that handles a mistake has a check that the other lacks.
    let stand_apart = |one: &[usize], other: &[usize]| {
        let mut pairs = one.iter().map(|at| deviations[*at].function).unique().cartesian_product(other);
        pairs.any(|(function, at)| {
            function == deviations[*at].function || answers.handles(function, deviations[*at].case)
        })
    };
    Partition::new(deviations.len())
        .join(|at| keyed(at, of_one_place(deviations[at], &answers)), |_, _| true)
        .join(
            |at| keyed(at, across_functions(deviations[at], &answers)),
            |a, b| !stand_apart(a, b) && !stand_apart(b, a),
        )
        .groups()
}

/// That one piece of the driver's code is at fault.
fn of_one_place<'a>(one: &Deviation<'a>, answers: &Answers) -> Vec<Evidence<'a>> {
    use Clue::*;
    match (one.symptom, failed_check(one.case, one.outcome)) {
        (Symptom::Effect(_), Some(step)) => return of_a_check(one, step),
        (Symptom::Effect(name), None) => return vec![vec![Outputs(name)]],
        _ if one.case.has(Tag::Fault) => return vec![vec![FaultingKernel]],
        _ => {}
    }
    let (function, is_valid) = (Function(one.function), one.harm.is_on_valid_call());
    let mut checks = vec![situation(one)];
    checks.extend(answers.unchecked_rules(one).map(|rule| UncheckedRule(rule.id)));
    checks.extend((one.harm == Harm::WrongCode).then(|| Parameters(one.parameters())));
    checks.extend(one.case.row().filter(|_| is_valid).map(Row));
    // A crash at a known site is placed by that, unless its case says what it is like.
    checks.retain(|clue| one.crash_site.is_none() || matches!(clue, Situation(_)));
    let mut all =
        with_each_due(one, checks.into_iter().map(|clue| vec![function.clone(), IsValidCall(is_valid), clue]));

    let never_refused = one.parameters().into_iter().filter(|name| answers.never_refuses(one.function, name));
    let never_refused = never_refused.filter(|_| one.outcome.verdict == Verdict::Accepted).map(UncheckedParameter);
    let whole = [(answers.is_catch_all(one), CatchAll), (one.outcome.verdict == Verdict::Blocked, Blocks)];
    let whole = whole.into_iter().filter_map(|(holds, clue)| holds.then_some(clue));
    all.extend(never_refused.chain(whole).map(|clue| vec![function.clone(), clue]));
    all.extend(one.crash_site.map(|site| vec![CrashSite(site)]));
    all
}

/// For a check that failed at this step of its case.
fn of_a_check<'a>(one: &Deviation<'a>, step: usize) -> Vec<Evidence<'a>> {
    use Clue::*;
    let last_call = one.case.script.steps.iter().take(step).rev().find_map(Step::call);
    let query =
        last_call.and_then(|call| call.argument(call.function.position("param_name")?, Pass::Misuse).constant());
    let required = match one.mismatch() {
        Some(values) if values.wrong_bytes.is_some() => WrongBytes,
        values => Required(values.map(|values| &values.required)),
    };
    let got = Got(step, one.mismatch().map(|values| &values.got));
    let mut all =
        vec![vec![situation(one), required.clone()], vec![situation(one), Sweep(one.case.sweep(), None), got]];
    all.extend(query.map(|_| vec![situation(one), kin(one)]));
    // What a failed call leaves behind does not depend on why it failed.
    all.extend((one.harm == Harm::SideEffect).then(|| vec![Function(one.function), required.clone()]));
    let own = one.rules.iter().filter(|rule| rule.id.function.name == one.function);
    all.extend(
        own.filter_map(|rule| Some(vec![RuleFamily(rule.name.as_ref()?), Row(one.case.row()?), required.clone()])),
    );
    all.iter_mut().for_each(|clues| clues.push(LastQuery(query)));
    all
}

/// That several functions lack the same check.
fn across_functions<'a>(one: &Deviation<'a>, answers: &Answers) -> Vec<Evidence<'a>> {
    if one.answer().is_none() || one.call.is_none() || one.case.has(Tag::Fault) {
        return Vec::new();
    }
    let rules = answers.unchecked_rules(one).filter(|_| !one.harm.is_on_valid_call());
    let families = rules.filter_map(|rule| {
        Some(vec![Clue::RuleFamily(rule.name.as_ref()?), Clue::Parameters(one.parameters()), kin(one)])
    });
    let wrong_code = (one.harm == Harm::WrongCode).then(|| vec![kin(one)]);
    with_each_due(one, [vec![situation(one)]].into_iter().chain(families).chain(wrong_code))
}

fn situation<'a>(one: &Deviation<'a>) -> Clue<'a> {
    one.case.situation.as_deref().map_or(Clue::Sweep(one.case.sweep(), one.crash_site), Clue::Situation)
}

fn kin(one: &Deviation) -> Clue<'static> {
    Clue::Kin(one.call.map(|call| (call.function.family, call.function.extension())))
}

/// Narrows the evidence to deviations in which some answer would have been right for both.
fn with_each_due<'a>(one: &Deviation<'a>, all: impl Iterator<Item = Evidence<'a>>) -> Vec<Evidence<'a>> {
    let due = match one.expected {
        Some(Expected::Codes(codes)) => codes.iter().copied().map(Clue::Due).collect(),
        other => vec![Clue::OtherDue(other)],
    };
    all.cartesian_product(due).map(|(clues, due)| [clues, vec![due]].concat()).collect()
}

/// What the device answered in all its cases, the conforming ones too.
#[derive(Default)]
struct Answers<'a> {
    /// `None` where there are several answers.
    by_function: HashMap<&'a str, Option<&'a Answer>>,
    by_rule: HashMap<RuleId, Option<&'a Answer>>,
    /// By function: whether no bad value of a parameter got an error, and whether a row of a situation is handled.
    never_refused: HashMap<(&'a str, &'static str), bool>,
    handled: HashMap<(&'a str, &'a str, Option<&'a str>), bool>,
    /// The deviations of each function that have one answer.
    replaced: HashMap<(&'a str, Option<&'a Answer>), Replaced<'a>>,
}

#[derive(Default)]
struct Replaced<'a> {
    required: HashSet<Option<&'a Expected>>,
    has_valid_call: bool,
}

impl<'a> Answers<'a> {
    fn of(deviations: &[&Deviation<'a>], grid: &Grid<'a>, column: usize) -> Self {
        let mut answers = Self::default();
        for one in deviations {
            let Replaced { required, has_valid_call } =
                answers.replaced.entry((one.function, one.answer())).or_default();
            required.extend((one.harm == Harm::WrongCode).then_some(one.expected));
            *has_valid_call |= one.harm.is_on_valid_call();
        }
        for (row, case) in grid.cases() {
            for outcome in row.cells[column].outcomes().iter().filter(|outcome| outcome.verdict.is_decided()) {
                for call in outcome.calls() {
                    answers
                        .by_function
                        .entry(&call.function)
                        .or_insert(Some(&call.answer))
                        .take_if(|it| **it != call.answer);
                }
                let Some(call) = outcome.principal_call() else { continue };
                let function = &*call.function;
                for id in case.covers.iter().filter(|id| id.function.name == function) {
                    answers.by_rule.entry(*id).or_insert(Some(&call.answer)).take_if(|it| **it != call.answer);
                }
                let steps = case.observed_calls().filter(|step| step.function.name == function);
                for parameter in steps.flat_map(spoiled_parameters) {
                    *answers.never_refused.entry((function, parameter)).or_insert(true) &= !is_error(&call.answer);
                }
                *answers.handled.entry((function, case.situation_or_sweep(), case.row())).or_insert(true) &=
                    call.is_allowed();
            }
        }
        answers
    }

    fn handles(&self, function: &str, case: &Case) -> bool {
        self.handled.get(&(function, case.situation_or_sweep(), case.row())) == Some(&true)
    }

    fn never_refuses(&self, function: &str, parameter: &'static str) -> bool {
        self.never_refused.get(&(function, parameter)) == Some(&true)
    }

    fn unchecked_rules<'r>(&self, one: &Deviation<'r>) -> impl Iterator<Item = &'r Rule> {
        one.rules.iter().copied().filter(|rule| self.by_rule.get(&rule.id) == Some(&one.answer()))
    }

    fn is_catch_all(&self, one: &Deviation) -> bool {
        let Replaced { required, has_valid_call } = &self.replaced[&(one.function, one.answer())];
        let is_specific = one.answer().and_then(Answer::code).is_some_and(|code| code != INVALID_VALUE);
        *has_valid_call && self.by_function.get(one.function) == Some(&one.answer())
            || one.harm == Harm::WrongCode && is_specific && required.len() >= REQUIREMENTS_OF_A_CATCH_ALL
    }
}
