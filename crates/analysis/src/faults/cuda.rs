//! The same faults through OpenCL and through CUDA, side by side.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::first_call;
use crate::{
    case::Case,
    judge::{Answer, Line, Outcome, Verdict},
    spec::{Code, Effect, Origin, cuda::result_name},
};

const HOW_TO_ASK: &str = "To learn which you have, fetch the program's PTX with CL_PROGRAM_BINARIES and launch it with the \
    same arguments through CUDA's driver API, in a new process.";

/// The kinds of fault that have both of these answers on one device.
#[derive(Debug, PartialEq, Serialize)]
pub struct Pairing<'a> {
    /// From `clWaitForEvents`.
    opencl: String,
    /// The first `CUresult` that is not 0, if there is one.
    cuda: String,
    /// Each kind's name, and its case through CUDA.
    kinds: Vec<(&'a str, &'a str)>,
    #[serde(skip)]
    code: Option<Code>,
}

pub fn is_called_by(case: &Case) -> bool {
    case.script.calls().any(|call| call.function.origin == Origin::Cuda)
}

/// From one device's outcomes of faults. Those that CUDA notices come first.
pub fn pairings<'a>(outcomes: impl Iterator<Item = (&'a Case, &'a Outcome)>) -> Vec<Pairing<'a>> {
    let observed = outcomes.filter(|(_, outcome)| outcome.verdict == Verdict::Observed);
    let (cuda, opencl): (Vec<_>, Vec<_>) = observed.partition(|(case, _)| is_called_by(case));
    // A kind has one name on both sides. Its member that waits for the event does as `cuCtxSynchronize` does.
    let waiting = opencl.iter().filter(|(case, _)| first_call(case).is_some_and(|call| call.does(Effect::Waits)));
    let waiting =
        waiting.filter_map(|(case, outcome)| Some((case.name().rsplit_once('.')?.0, outcome.calls().next()?)));
    let (waiting, mut alike) = (waiting.into_group_map(), BTreeMap::<_, Vec<_>>::new());
    for (case, outcome) in cuda {
        let Some(Line::Record { value, .. }) = outcome.lines.first() else { continue };
        for call in waiting.get(case.name()).into_iter().flatten() {
            alike.entry((*value == 0, *value, &call.answer)).or_default().push((case.name(), &*case.id));
        }
    }
    let pairing = |((_, result, answer), kinds): ((_, i128, &Answer), Vec<_>)| Pairing {
        opencl: answer.to_string(),
        cuda: format!("{} ({result})", result_name(result).unwrap_or("CUresult")),
        kinds: kinds.into_iter().unique().collect(),
        code: answer.code(),
    };
    alike.into_iter().map(pairing).collect()
}

/// What CUDA says of the faults for which OpenCL gives this code. `None` if that was not measured.
pub fn behind(code: Code, pairings: &[Pairing]) -> Option<String> {
    let told =
        |pairing: &Pairing| format!("{} for {}", pairing.cuda, pairing.kinds.iter().map(|(name, _)| name).format(", "));
    let own = pairings.iter().filter(|pairing| pairing.code == Some(code)).collect_vec();
    let (_, example) = own.first()?.kinds[0];
    let advice = format!(" {HOW_TO_ASK} `cl-errata repro {example}` prints a program that does so.");
    let (answers, advice) = (own.iter().copied().map(told).join("; "), if own.len() > 1 { &advice } else { "" });
    Some(format!("Where OpenCL gives {}, the same PTX through CUDA gives {answers}.{advice}", code.0))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{
        case::{Catalogue, Expected},
        judge::ObservedCall,
        support::project::Project,
    };

    const STEM: &str = "cuda-fault";

    #[test]
    fn each_kind_is_paired_with_its_own_counterpart() {
        let is_wanted = |file: &Path| file.file_stem().is_some_and(|stem| stem == STEM || stem == "kernel-fault");
        let catalogue = Catalogue::load_only(&Project::checkout().unwrap(), None, is_wanted).unwrap();
        let outcome = |case: &Case| {
            let is = |word| case.name().contains(word);
            let (code, result) = [("local-read-far", -9999, 715), ("global-write-far", -9999, 700), ("trap", -5, 719)]
                .into_iter()
                .find_map(|(kind, code, result)| is(kind).then_some((code, result)))
                .unwrap_or_default();
            let answer = Answer::Code(Code(if is(".wait") { code } else { -36 }));
            let line = match case.stem() {
                STEM => Line::Record { label: "cuCtxSynchronize".to_owned(), value: result },
                _ => Line::Call(ObservedCall {
                    function: String::new(),
                    label: None,
                    answer,
                    expected: Expected::Anything,
                }),
            };
            Outcome { verdict: Verdict::Observed, lines: vec![line], ..Outcome::skipped("") }
        };
        let outcomes = catalogue.cases().map(outcome).collect_vec();
        let pairings = pairings(catalogue.cases().zip(&outcomes));
        let paired = pairings.iter().map(|pairing| pairing.kinds.len()).collect_vec();
        assert_eq!(paired, [1, 1, 1, catalogue.cases().filter(|case| case.stem() == STEM).count() - 3]);
        let told = behind(Code(-9999), &pairings).unwrap();
        let both = "CUDA_ERROR_ILLEGAL_ADDRESS (700) for global-write-far; CUDA_ERROR_ILLEGAL_INSTRUCTION (715) for local-read-far.";
        assert!(told.contains(both) && told.contains("`cl-errata repro cuda-fault/global-write-far`"), "{told}");
        assert_eq!(behind(Code(-36), &pairings), None);
    }
}
