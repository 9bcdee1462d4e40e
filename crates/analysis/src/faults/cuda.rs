//! The same faults through OpenCL and through CUDA, side by side.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    case::Case,
    judge::{Answer, Line, Outcome, Verdict},
    spec::{Code, cuda::result_name},
};

pub const STEM: &str = "cuda-fault";
const OPENCL_STEM: &str = "kernel-fault";
/// The member of a kind whose first call waits as `cuCtxSynchronize` does.
const WAITING_MEMBER: &str = ".wait";
const HOW_TO_ASK: &str = "To learn which you have, fetch the program's PTX with CL_PROGRAM_BINARIES and launch it with the \
    same arguments through CUDA's driver API, in a new process. `cl-errata repro cuda-fault/global-write-far` prints a \
    program that does so.";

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

/// From one device's outcomes. Those that CUDA notices come first.
pub fn pairings<'a>(outcomes: impl Iterator<Item = (&'a Case, &'a Outcome)>) -> Vec<Pairing<'a>> {
    let by_stem =
        outcomes.filter(|(_, outcome)| outcome.verdict == Verdict::Observed).into_group_map_by(|(case, _)| case.stem());
    let of = |stem| by_stem.get(stem).into_iter().flatten();
    let mut alike: BTreeMap<(bool, i128, &Answer), Vec<_>> = BTreeMap::new();
    for (case, outcome) in of(STEM) {
        let Some(Line::Record { value, .. }) = outcome.lines.first() else { continue };
        let waits =
            of(OPENCL_STEM).filter(|(member, _)| member.name().strip_suffix(WAITING_MEMBER) == Some(case.name()));
        for call in waits.filter_map(|(_, outcome)| outcome.calls().next()) {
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
    let answers = pairings.iter().filter(|pairing| pairing.code == Some(code)).map(told).collect_vec();
    let advice = if answers.len() > 1 { format!(" {HOW_TO_ASK}") } else { String::new() };
    (!answers.is_empty()).then(|| {
        format!("Where OpenCL gives {}, the same PTX through CUDA gives {}.{advice}", code.0, answers.join("; "))
    })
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

    #[test]
    fn each_kind_is_paired_with_its_own_counterpart() {
        let is_wanted = |file: &Path| file.file_stem().is_some_and(|stem| stem == STEM || stem == OPENCL_STEM);
        let catalogue = Catalogue::load_only(&Project::checkout().unwrap(), None, is_wanted).unwrap();
        let outcome = |case: &Case| {
            let is = |word| case.name().contains(word);
            let (code, result) = [("local-read-far", -9999, 715), ("global-write-far", -9999, 700), ("trap", -5, 719)]
                .into_iter()
                .find_map(|(kind, code, result)| is(kind).then_some((code, result)))
                .unwrap_or_default();
            let answer = Answer::Code(Code(if is(WAITING_MEMBER) { code } else { -36 }));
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
        assert!(told.contains(both) && told.ends_with(HOW_TO_ASK), "{told}");
        assert_eq!(behind(Code(-36), &pairings), None);
    }
}
