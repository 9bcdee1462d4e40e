//! A code that tells of a kernel which faulted earlier, and not of the call that returns it.

use std::{cmp::Reverse, collections::HashSet, ptr};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::sightings::Sighting;
use crate::spec::Code;
use crate::{
    case::Aftermath,
    evidence::{CaseName, DeviceName, Trial, grouped},
    faults::{ATTEMPTS, cuda, failures},
};

const FINDING_THE_LINE: &str = "Run `cl-errata watch --memcheck -- ./app`. It replays the launches under compute-sanitizer \
                                or Oclgrind, and gives the kernel, the line and the work-item of a bad access.";
const OCLGRIND: &str = "https://github.com/jrprice/Oclgrind";

/// What one device was measured to do.
#[derive(Serialize, Deserialize)]
pub struct KernelFault<'a> {
    pub device: DeviceName<'a>,
    /// The functions that gave the code as the first call after the launch, the most frequent first.
    pub first_calls: Vec<&'a str>,
    /// Those of them that gave it for most of its kinds of fault.
    pub usual_calls: Vec<&'a str>,
    /// Those that gave it only once another call had met the fault.
    pub later_calls: Vec<&'a str>,
    /// One case for each kind of fault.
    pub faults: Vec<CaseName<'a>>,
    /// The attempts to go on that always failed afterwards, and those that always worked.
    pub lost: Vec<&'a str>,
    pub survives: Vec<&'a str>,
    /// Whether no new context could be made, so that only a new process helps.
    pub ends_the_process: bool,
    /// What CUDA answers to the same faults.
    pub through_cuda: Option<String>,
    pub finding_the_line: &'a str,
    pub tool: &'a str,
}

/// `fault_trials` are those of every faulting kernel.
pub fn by_device<'a>(code: Code, after_faults: &[Sighting<'a>], fault_trials: &[Trial<'a>]) -> Vec<KernelFault<'a>> {
    let devices = grouped(after_faults.iter().map(|seen| (seen.trial.column, *seen)));
    devices
        .into_iter()
        .sorted_by_key(|(column, seen)| (seen[0].trial.subject.is_superseded, *column))
        .map(|(_, seen)| KernelFault::of(code, &seen, fault_trials))
        .collect()
}

impl<'a> KernelFault<'a> {
    fn of(code: Code, seen: &[Sighting<'a>], fault_trials: &[Trial<'a>]) -> Self {
        let Trial { column, subject, .. } = seen[0].trial;
        let is_first =
            |seen: &&Sighting| seen.trial.outcome.calls().next().is_some_and(|it| ptr::eq(&it.answer, seen.answer));
        let first = seen.iter().filter(is_first);
        let uses = first.clone().counts_by(|seen| seen.function);
        let first = first.sorted_by_key(|seen| Reverse(uses[seen.function])).collect_vec();
        let first_calls = first.iter().map(|seen| seen.function).unique().collect_vec();
        let later_calls = seen.iter().map(|seen| seen.function).unique().filter(|name| !first_calls.contains(name));
        let kinds: HashSet<_> = seen.iter().map(|seen| seen.trial.case.sweep()).collect();
        let alike = fault_trials.iter().filter(|trial| trial.column == column && kinds.contains(trial.case.sweep()));
        let alike = alike.copied().collect_vec();
        let always = |attempt, fails| failures(&alike, attempt) == Some((fails, fails));
        let attempts = |fails| ATTEMPTS.iter().filter(|(it, _)| always(*it, fails)).map(|(_, words)| *words).collect();
        // A kind of fault is a sweep. The cases outside one repeat a kind.
        let faults =
            first.into_iter().chain(seen).map(|seen| seen.trial).filter(|trial| trial.case.sweep() != trial.case.id);
        let faults = faults.unique_by(|trial| trial.case.sweep()).map(|trial| trial.case);
        let own_trials = fault_trials.iter().filter(|trial| trial.column == column);
        Self {
            device: DeviceName::of(subject),
            later_calls: later_calls.collect(),
            usual_calls: first_calls.iter().filter(|name| 2 * uses[**name] > uses[first_calls[0]]).copied().collect(),
            first_calls,
            faults: faults.map(|case| CaseName { id: &case.id, about: &case.about }).collect(),
            lost: attempts(true),
            survives: attempts(false),
            ends_the_process: always(Aftermath::NewContext, true),
            through_cuda: cuda::behind(code, &cuda::pairings(own_trials.map(|trial| (trial.case, trial.outcome)))),
            finding_the_line: FINDING_THE_LINE,
            tool: OCLGRIND,
        }
    }
}
