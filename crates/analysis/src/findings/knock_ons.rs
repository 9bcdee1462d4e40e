//! Violations that only follow from the driver's making an object that it should have refused.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Deviation, deviation::spoiled_parameters, vocabulary::Vocabulary};
use crate::{
    case::{Argument, Call, Case, Expected, Expr, Pass},
    judge::Verdict,
    spec::Returns,
};

/// For each of the deviations that is a knock-on, the index of the one that it follows from.
pub fn origins(deviations: &[Deviation]) -> Vec<Option<usize>> {
    let accepted = deviations.iter().enumerate().filter(|(_, one)| one.outcome.verdict == Verdict::Accepted);
    let accepted: HashMap<_, _> = accepted.into_group_map_by(|(_, one)| (one.function, one.parameters()));
    // The deviations in which the call's function accepts a misuse of the same parameters.
    let accepting = |call: &Call| {
        let alike = accepted.get(&(call.function.name, BTreeSet::from_iter(spoiled_parameters(call))));
        alike.into_iter().flatten().filter_map(|(at, first)| Some((*at, *first, first.call?)))
    };
    let maker_of_its_object = |later: &Deviation| {
        let creation = doubtful_creation(later.case).filter(|_| later.harm.is_violation())?;
        let names = Vocabulary::of_misuse(creation);
        let makers =
            accepting(creation).filter(|(_, first, _)| first.function != later.function && first.expects_alike(later));
        makers.min_by_key(|(.., call)| Vocabulary::of_misuse(call).distance(&names))
    };
    // A NULL for `errcode_ret` is not to blame if the driver accepts the mistake without one too.
    let same_with_errcode = |later: &Deviation| {
        let has_errcode = |call: &Call| call.arguments_in(Pass::Misuse).contains(&Argument::Errcode);
        let bare = later.call.filter(|call| later.outcome.verdict == Verdict::Accepted && !has_errcode(call))?;
        let is_same_situation = |first: &Deviation| first.case.situation_or_sweep() == later.case.situation_or_sweep();
        let same = accepting(bare)
            .filter(|(_, first, call)| has_errcode(call) && (call.misuse == bare.misuse || is_same_situation(first)));
        same.min_by_key(|(.., call)| call.misuse != bare.misuse)
    };
    let origin = |later| maker_of_its_object(later).or_else(|| same_with_errcode(later)).map(|(at, ..)| at);
    let origins = deviations.iter().map(origin).collect_vec();
    // A knock-on heads no finding, so what followed from one would be listed nowhere.
    origins.iter().map(|origin| origin.filter(|origin| origins[*origin].is_none())).collect()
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
