//! Decides, for one device, which of the chosen cases run and what is expected of each.

use anyhow::Result;
use itertools::Itertools;

use super::{
    Session, baseline::Baseline, compare::Seen, opening_check::reason_to_skip, results::Effort,
    unproven_faults::unproven,
};
use crate::{
    case::{Case, Tag},
    judge::Outcome,
    pool::{Confirmed, Device, Job},
    recording::Label,
};

#[derive(Default)]
pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    pub not_run: Vec<(&'a Case, Seen)>,
    /// So far, it only counts what is left out.
    pub effort: Effort,
}

pub fn plan<'a>(
    session: &Session<'a>,
    device: &Device,
    [own, loader]: [&'a Baseline; 2],
    inability: Option<Label>,
) -> Result<Plan<'a>> {
    let (options, mut plan) = (session.options, Plan::default());
    let baseline_of = |case: &Case| if case.has(Tag::Loader) { loader } else { own };
    let chosen = session.catalogue.cases().filter(|case| session.chooses(case, baseline_of(case))).collect_vec();
    let is_forbidden = |case: &Case| case.has(Tag::Hazard) && !options.workers.allow_hazards;
    let faults = chosen.iter().copied().filter(|case| case.has(Tag::Fault) && !options.quick && !is_forbidden(case));
    let unproven = unproven(session, &device.info, faults.collect())?;
    let skipped = |reason: &str| Confirmed { outcomes: vec![Outcome::skipped(reason)], ..Confirmed::default() };
    for case in chosen {
        let job = baseline_of(case).job(case);
        let mark = [own, baseline_of(case)].into_iter().find_map(|baseline| baseline.marks.of(&case.id)?.skip.as_ref());
        if let Some(reason) = mark.filter(|_| options.workers.wrap.is_none()) {
            plan.not_run.push((case, Seen::Withheld(skipped(&format!("marked in marks.toml: {reason}")))));
        } else if let Some(reason) = inability.and_then(|it| reason_to_skip(it, case, own.recorded(case))) {
            plan.not_run.push((case, Seen::of(case, skipped(reason))));
        } else if options.quick && job.is_slow(device.info.kind) {
            plan.effort.left_out += 1;
        } else if is_forbidden(case) {
            plan.not_run.push((case, Seen::Withheld(skipped("a hazard, which needs --allow-hazards"))));
        } else if unproven.iter().any(|fault| fault.id == case.id) {
            plan.effort.faults_left_out += 1;
        } else {
            plan.jobs.push(job);
        }
    }
    Ok(plan)
}
