//! Violations that only follow from the driver's making an object that it should have refused.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    Deviation,
    mistake::{Vocabulary, Wording, spoiled_parameters},
};
use crate::{
    case::{Argument, Call, Case, Expected, Expr, Pass},
    judge::Verdict,
    spec::Returns,
};

/// For two descriptions to be of one mistake, where the function and the argument are the same.
const LEAST_WORDS_IN_COMMON: usize = 2;

/// For each knock-on, the deviation that it follows from. Both are indices into `deviations`.
pub fn find(deviations: &[Deviation]) -> BTreeMap<usize, usize> {
    let origin = |later| maker_of_its_object(later, deviations).or_else(|| same_with_errcode(later, deviations));
    let origins = deviations.iter().map(origin).collect::<Vec<_>>();
    // A knock-on heads no finding, so what followed from one would be listed nowhere.
    let has_finding = |origin: &usize| origins[*origin].is_none();
    origins.iter().enumerate().filter_map(|(at, origin)| Some((at, origin.filter(has_finding)?))).collect()
}

fn maker_of_its_object(later: &Deviation, deviations: &[Deviation]) -> Option<usize> {
    let creation = doubtful_creation(later.case).filter(|_| later.harm.is_violation())?;
    let words = Vocabulary::of_misuse(creation);
    accepting(creation, deviations)
        .filter(|(_, first)| first.function != later.function && first.expects_alike(later))
        .min_by_key(|(_, first)| first.call.map(|call| Vocabulary::of_misuse(call).distance(&words)))
        .map(|(at, _)| at)
}

/// A NULL for `errcode_ret` is not to blame if the driver accepts the mistake without one too.
fn same_with_errcode(later: &Deviation, deviations: &[Deviation]) -> Option<usize> {
    let has_errcode = |call: &Call| call.arguments_in(Pass::Misuse).any(|argument| *argument == Argument::Errcode);
    let call = later.call.filter(|call| later.outcome.verdict == Verdict::Accepted && !has_errcode(call))?;
    let wording = Wording::of(&later.case.about);
    accepting(call, deviations)
        .filter(|(_, first)| first.call.is_some_and(has_errcode))
        .map(|(at, first)| {
            (at, first.call.is_some_and(|own| own.misuse == call.misuse), Wording::of(&first.case.about))
        })
        .filter(|(_, is_same, words)| *is_same || words.in_common(&wording) >= LEAST_WORDS_IN_COMMON)
        .min_by_key(|(_, is_same, words)| Reverse((*is_same, words.in_common(&wording))))
        .map(|(at, ..)| at)
}

/// The deviations in which the call's function accepts a misuse of the same parameters.
fn accepting<'d, 'a>(call: &Call, deviations: &'d [Deviation<'a>]) -> impl Iterator<Item = (usize, &'d Deviation<'a>)> {
    deviations.iter().enumerate().filter(|(_, first)| {
        first.outcome.verdict == Verdict::Accepted
            && first.function == call.function.name
            && first.call.map(spoiled_parameters) == Some(spoiled_parameters(call))
    })
}

/// The call by which a case asks for an invalid object, to go on with it if the driver agrees.
fn doubtful_creation(case: &Case) -> Option<&Call> {
    // With several devices, an object that suits only one of them is valid.
    let lists_several_devices = |call: &Call| {
        let devices = call.function.position("devices").map(|position| call.argument(position, Pass::Misuse));
        matches!(devices, Some(Argument::Value(Expr::Array(_, devices))) if devices.len() > 1)
    };
    let is_doubtful = |call: &&Call| {
        matches!(call.function.returns, Returns::Object(_))
            && !call.misuse.is_empty()
            && call.expect.iter().flat_map(|expect| expect.alternatives()).all(|due| *due == Expected::Anything)
    };
    case.script.calls().find(is_doubtful).filter(|_| !case.script.calls().any(lists_several_devices))
}
