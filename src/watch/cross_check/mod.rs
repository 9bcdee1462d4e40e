//! Holds the cases and the conditions against each other. A valid call must break no rule. A misuse must break a rule
//! that it covers, and none whose code it does not allow.

pub mod errata;
mod session;

use std::sync::Mutex;

use anyhow::Result;
use cl_errata_model::Table;
use cl_errata_watch_protocol::plan::{Options, Plan};
use itertools::Itertools;

use self::session::{Breach, Run, WatchedWorker};
use super::folder::SharedFolder;
use crate::{
    case::{Call, Case, Expected, Pass, Tag},
    judge::{Ending, Place},
    pool::Device,
    spec::{
        Effect, Version,
        errata::Erratum,
        rules::{Condition, Ledger, RuleId},
    },
    support::threads::side_by_side,
};

/// For a case whose misuse of a core function must fail on this device.
#[derive(Clone, Debug, PartialEq)]
pub enum Naming {
    BeforeCall,
    AfterRefusal,
    /// Only the driver can tell, and it did not; or nothing can.
    Undecided,
    /// No rule was broken, and the case covers none.
    Uncovered,
    Missed,
}

pub struct Checked<'a> {
    pub case: &'a Case,
    pub has_run: bool,
    pub naming: Option<Naming>,
    pub disagreements: Vec<String>,
    /// The errata whose triggers held in its valid calls.
    pub triggered: Vec<String>,
    /// Why it did not make all its calls.
    pub stop: Option<String>,
}

pub struct Checker<'l> {
    ledger: &'l Ledger,
    plan: Vec<u8>,
    jobs: usize,
}

impl<'l> Checker<'l> {
    pub fn new(ledger: &'l Ledger, errata: &[&Erratum], jobs: usize) -> Result<Self> {
        let options = Options { may_rebuild: true, tells_every_call: true, ..Options::default() };
        let plan = Plan { options, devices: Vec::new(), conditions: &Table::encode(ledger, errata)? }.encode()?;
        Ok(Self { ledger, plan, jobs })
    }

    pub fn run<'a>(&self, cases: &[&'a Case], device: &Device) -> Result<Vec<Checked<'a>>> {
        let Self { ledger, plan, jobs } = self;
        // After these calls a process's model no longer knows all SVM, so their cases come last.
        let clouds_model = |call: &Call| {
            call.function.extension().is_some()
                || call.function.does(Effect::Frees) && call.function.does(Effect::Enqueues)
        };
        let safe = cases.iter().filter(|case| !case.has(Tag::Fault) && !case.has(Tag::Hazard));
        let queue = Mutex::new(safe.sorted_by_key(|case| case.script.calls().any(clouds_model)));
        let lanes = side_by_side(0..cases.len().min(*jobs), |_| {
            let (folder, mut worker, mut checked) = (SharedFolder::new(plan)?, None::<WatchedWorker>, Vec::new());
            while let Some(case) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                let usable = worker.take().filter(|worker| worker.is_usable);
                let worker = worker.insert(usable.map_or_else(|| WatchedWorker::start(device, ledger, &folder), Ok)?);
                let run = worker.run(&case.script)?;
                worker.is_usable &= !may_have_done_harm(case, &run, device.info.claims());
                checked.push(judge(case, &run, device.info.claims(), ledger));
            }
            anyhow::Ok(checked)
        });
        Ok(lanes
            .into_iter()
            .flatten_ok()
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .sorted_by_key(|one| &one.case.id)
            .collect())
    }
}

/// Whether the driver got a call that may have spoilt its process.
fn may_have_done_harm(case: &Case, run: &Run, claimed: Version) -> bool {
    let is_risky = case.has(Tag::Isolate)
        || case
            .observed_calls()
            .filter(|call| call.function.touches_memory())
            .any(|call| call.misuse_endangers_memory() && *call.expected_on(claimed) == Expected::Anything);
    is_risky && run.breaches.is_empty() && !run.ending.as_ref().is_some_and(Ending::is_skip)
}

fn judge<'a>(case: &'a Case, run: &Run, claimed: Version, ledger: &Ledger) -> Checked<'a> {
    let binds = |id| ledger.get(id).is_some_and(|rule| rule.holds_in(claimed));
    let expected_at = |place| match place {
        Place::Step(Pass::Misuse, index) => {
            case.script.steps[index].call().filter(|call| call.expect.is_some()).map(|call| call.expected_on(claimed))
        }
        _ => None,
    };
    let is_valid_call = |step: &&usize| {
        expected_at(Place::Step(Pass::Misuse, **step)).is_some_and(|expected| !expected.requires_failure())
    };
    let first_failure = run.failed.iter().map(|(step, _)| step).find(is_valid_call);
    let follows_failure_of_valid_call =
        |place| matches!(place, Place::Step(Pass::Misuse, step) if first_failure.is_some_and(|failed| *failed < step));
    let is_allowed = |breach: &Breach| match (expected_at(breach.place), breach.rule.code) {
        // A driver's refusal of a valid call is for `run` to judge.
        _ if breach.is_after_call || follows_failure_of_valid_call(breach.place) => true,
        (Some(expected), _) if expected.requires_failure() && !binds(breach.rule) => true,
        (Some(Expected::Anything | Expected::Error | Expected::Null), _) => true,
        (Some(Expected::Codes(codes)), Some(code)) => codes.contains(&code),
        // The worker releases what a case has made, whatever the case did to it.
        _ => breach.uses_released_handle && case.has(Tag::Isolate),
    };
    let disagreement = |breach: &Breach| {
        let call = match (breach.place, expected_at(breach.place)) {
            (_, Some(expected)) => format!("a call that expects {expected}"),
            (Place::Step(Pass::Control, _), _) => "the control".to_owned(),
            _ => "a valid call".to_owned(),
        };
        format!("{call} breaks {} ({})", breach.rule, breach.values)
    };
    let mut disagreements =
        run.breaches.iter().filter(|breach| !is_allowed(breach)).map(disagreement).unique().collect_vec();

    let is_core_misuse = |place: &&Place| match **place {
        Place::Step(_, index) if expected_at(**place).is_some_and(Expected::requires_failure) => {
            case.script.steps[index].call().is_some_and(|call| call.function.extension().is_none())
        }
        _ => false,
    };
    let is_skipped = matches!(run.ending, Some(Ending::Skipped(_) | Ending::Hazard(_) | Ending::Impossible(_)));
    let condition = |id| ledger.get(id).filter(|rule| rule.extension.is_none())?.condition.as_ref();
    let covered = case.covers.iter().filter(|id| binds(**id) && condition(**id).is_some()).collect_vec();
    let is_decidable = |id: &RuleId| match condition(*id) {
        Some(Condition::Stated { if_refused: None, .. }) => true,
        Some(Condition::Stated { when: Some(_), .. }) => run.failed.iter().any(|(_, code)| *code == id.code),
        _ => false,
    };
    let naming = run.entered.iter().find(is_core_misuse).filter(|_| !is_skipped).map(|_| {
        let mut at_misuse =
            run.breaches.iter().filter(|breach| expected_at(breach.place).is_some_and(Expected::requires_failure));
        match at_misuse.find(|breach| covered.is_empty() && is_allowed(breach) || covered.contains(&&breach.rule)) {
            Some(breach) if breach.is_after_call => Naming::AfterRefusal,
            Some(_) => Naming::BeforeCall,
            None if covered.is_empty() => Naming::Uncovered,
            None if covered.iter().all(|id| is_decidable(id)) => Naming::Missed,
            None => Naming::Undecided,
        }
    });
    if naming == Some(Naming::Missed) {
        let broken = run.breaches.iter().map(|breach| breach.rule).unique().join(", ");
        let instead = if broken.is_empty() { String::new() } else { format!(", but {broken}") };
        disagreements.push(format!("the misuse does not break {}{instead}", covered.iter().format(" or ")));
    }
    let at_valid_calls =
        run.triggered.iter().filter(|(place, _)| !expected_at(*place).is_some_and(Expected::requires_failure));
    let triggered = at_valid_calls.map(|(_, id)| id.clone()).unique().collect();
    let stop = match &run.ending {
        Some(Ending::Completed) => None,
        Some(Ending::Skipped(why) | Ending::Hazard(why) | Ending::Impossible(why) | Ending::NoDevice(why)) => {
            Some(why.clone())
        }
        Some(Ending::Stopped(_, answer)) => Some(format!("a call gives {answer}")),
        None => Some("the process dies or hangs".to_owned()),
    };
    Checked { case, has_run: !is_skipped, naming, disagreements, triggered, stop }
}
