//! Decides, for one device, which of the chosen cases run and what is expected of each.

use anyhow::Result;
use itertools::Itertools;

use super::{Session, baseline::Baseline, basics::Inability, compare::Seen, faults::unproven, nearest::nearest};
use crate::{
    case::{Case, Tag},
    judge::Outcome,
    pool::{self, Confirmed, Device, Job},
};

/// The recordings that a device's run goes by.
pub struct Guides<'a, 'b> {
    own: &'b Baseline<'a>,
    loader: &'b Baseline<'a>,
    /// For the cases that its own recording lacks, as one made with `--quick` does.
    nearest: Option<Baseline<'a>>,
}

#[derive(Default)]
pub struct Plan<'a, 'b> {
    pub jobs: Vec<(&'a Case, Job<'b>)>,
    pub not_run: Vec<(&'a Case, Seen)>,
    /// By `--quick`.
    pub left_out: usize,
    /// For want of `--faults`.
    pub faults_left_out: usize,
}

impl<'a, 'b> Guides<'a, 'b> {
    pub fn new(
        session: &Session<'a>,
        device: &Device,
        own: &'b Baseline<'a>,
        loader: &'b Baseline<'a>,
    ) -> Result<Self> {
        let is_wanted = |case: &Case| is_new(case, own) && session.chooses(case, own);
        let nearest = match session.catalogue.cases().any(is_wanted) {
            true => nearest(session, &own.id, &device.info, &is_wanted)?,
            false => None,
        };
        Ok(Self { own, loader, nearest })
    }

    pub fn plan(&self, session: &Session<'a>, device: &Device, inability: Option<Inability>) -> Result<Plan<'a, '_>> {
        let (options, mut plan) = (session.options, Plan::default());
        let chosen =
            session.catalogue.cases().filter(|case| session.chooses(case, self.baseline_of(case))).collect_vec();
        let may_run = |case: &&Case| !options.quick && (options.allow_hazards || !case.has(Tag::Hazard));
        let faults = chosen.iter().copied().filter(|case| case.has(Tag::Fault)).filter(may_run).collect_vec();
        let unproven = unproven(session, &device.info, &faults)?;
        for case in chosen {
            let job = self.job(case);
            let marked_skip = [self.own, self.baseline_of(case)]
                .into_iter()
                .find_map(|baseline| baseline.marks.of(&case.id)?.skip.as_ref());
            if let Some(reason) = marked_skip.filter(|_| options.wrap.is_none()) {
                plan.not_run.push((case, Seen::not_run(format!("marked in marks.toml: {reason}"))));
            } else if let Some(inability) = inability.filter(|inability| inability.rules_out(case, self.own)) {
                let outcomes = vec![Outcome::skipped(inability.reason())];
                plan.not_run.push((case, Seen::of(case, Confirmed { outcomes, ..Confirmed::default() })));
            } else if options.quick && pool::is_slow(job, device) {
                plan.left_out += 1;
            } else if case.has(Tag::Hazard) && !options.allow_hazards {
                plan.not_run.push((case, Seen::not_run("a hazard, which needs --allow-hazards")));
            } else if unproven.contains(&*case.id) {
                plan.faults_left_out += 1;
            } else {
                plan.jobs.push((case, job));
            }
        }
        Ok(plan)
    }

    fn baseline_of(&self, case: &Case) -> &Baseline<'a> {
        if case.has(Tag::Loader) { self.loader } else { self.own }
    }

    fn job<'j>(&'j self, case: &'j Case) -> Job<'j> {
        let borrowed = self.nearest.as_ref().filter(|_| is_new(case, self.own));
        let guide = borrowed.unwrap_or(self.baseline_of(case));
        let is_flaky = guide.marks.of(&case.id).is_some_and(|mark| mark.flaky);
        Job { case, recorded: guide.recorded(case), is_borrowed: borrowed.is_some(), is_flaky }
    }
}

fn is_new(case: &Case, own: &Baseline) -> bool {
    !case.has(Tag::Loader) && !case.has(Tag::Hazard) && own.recorded(case).is_empty()
}
