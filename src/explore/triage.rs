//! What is done with one failure: it is repeated, shrunk, told from earlier ones, confirmed and written down.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use cl_errata_explore::{
    Census, Defect, Failure, Generator, Judgement, Program, Recipe, Style, Symptom, Writing, shrink,
};
use serde::Serialize;

use super::search::{Search, Shared, Unrepeated};
use crate::{
    case::{Case, Fingerprint, Script},
    device::DeviceKind,
    pool::{Evidence, Patience, Rig},
    support::threads::locked,
};

const MOST_RUNS_TO_REPEAT: usize = 200;
const TIME_TO_REPEAT: Duration = Duration::from_secs(2);
const TIME_TO_SHRINK: Duration = Duration::from_secs(20);
/// Tells what is slow from what never comes. A hang that spins takes three times as long to show.
const MORE_PATIENCE: Patience = Patience { for_step: Duration::from_secs(2), for_callback: Duration::from_secs(1) };
/// In fresh processes: what fails this often in a row is taken to fail always.
const STEADY_RUNS: usize = 3;
const RUNS_OF_A_RACE: usize = 10;

#[derive(Default)]
pub struct Defects {
    found: Vec<Defect>,
    census: Option<Census>,
}

#[derive(Clone, Serialize)]
pub struct Find {
    pub title: String,
    pub file: PathBuf,
    pub device: String,
    pub seed: u64,
    /// The fixtures' are left out.
    pub calls: usize,
    /// Of `runs`, each in a fresh process.
    pub failures: usize,
    pub runs: usize,
    pub evidence: Option<Evidence>,
}

pub struct Triage<'t, 'a> {
    pub search: &'t Search<'a>,
    pub shared: &'t Shared<'a>,
    pub generator: &'t mut Generator<'a>,
    pub rig: &'t mut Rig<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shrinking {
    InOneProcess,
    EachAfresh,
    Not,
}

/// How a case did in fresh processes.
struct Trial {
    case: Case,
    failures: usize,
    runs: usize,
    evidence: Option<Evidence>,
}

impl Triage<'_, '_> {
    pub fn run(mut self, recipe: &Recipe, first: &Failure) -> Result<()> {
        let (pool, evidence) = (self.search.pool, self.rig.evidence());
        // A hang that outlasts its process ends the search.
        if first.symptom == Symptom::Hang && pool.device.info.kind != DeviceKind::Cpu {
            self.rig.ensure_device_survived()?;
        }
        let mut defects = locked(&self.shared.defects);
        let may_be_cured = self.shared.catch_up(self.generator);
        self.rig.end_worker();
        let is_settled = match self.generator.replay(recipe, Style::Searching) {
            Some(program) if !may_be_cured || program.recipe == *recipe => self.settle(&mut defects, program, first)?,
            _ => true,
        };
        let unrepeated =
            (!is_settled).then(|| Unrepeated { seed: recipe.seed, symptom: first.symptom.to_string(), evidence });
        locked(&self.shared.tally).unrepeated.extend(unrepeated);
        self.rig.end_worker();
        Ok(())
    }

    /// Gives whether it became a case, or was found to be part of one, or was no failure.
    fn settle(&mut self, defects: &mut Defects, program: Program, first: &Failure) -> Result<bool> {
        let Some((failure, runs)) = self.repeat(&program, MORE_PATIENCE)? else {
            // With more patience, what was only slow passes.
            return Ok(first.may_be_slowness(&program));
        };
        let runs = if runs > 1 { 3 * runs } else { 1 };
        // One program may change what the next does in the same process, and so lead the shrinking astray.
        let ways = [Shrinking::InOneProcess, Shrinking::EachAfresh, Shrinking::Not];
        for way in ways.into_iter().filter(|way| *way != Shrinking::EachAfresh || runs == 1) {
            let (program, failure) = self.shrunk((program.clone(), failure.clone()), runs, way)?;
            let census = defects.census.get_or_insert_with(|| Census::take(self.generator));
            let defect = Defect::of(&program, &failure, self.search.known.ledger, census);
            let earlier = defects.found.iter_mut().find_map(|it| it.absorb(&defect, census).then_some(&*it));
            let is_settled = earlier.is_some() || self.write_down(&program.recipe, &failure, &defect)?;
            if is_settled || way == Shrinking::Not {
                locked(&self.shared.avoided).extend(earlier.unwrap_or(&defect).avoidance().cloned());
                let is_new = is_settled && earlier.is_none();
                defects.found.extend(is_new.then_some(defect));
                return Ok(is_settled);
            }
        }
        Ok(false)
    }

    fn failure_of(&mut self, program: &Program, patience: Patience) -> Result<Option<Failure>> {
        let judgement = program.judge(self.search.device.claims, self.rig.observe(program.script(), patience)?);
        let Judgement::Failed(mut failure) = judgement else { return Ok(None) };
        failure.crash_site = self.rig.evidence().and_then(|evidence| evidence.site()).map(|site| site.signature);
        Ok(Some(failure))
    }

    /// The first failure, with how many runs a failure takes, going by two.
    fn repeat(&mut self, program: &Program, patience: Patience) -> Result<Option<(Failure, usize)>> {
        let (mut started, mut first) = (None::<Instant>, None);
        for run in 1..=MOST_RUNS_TO_REPEAT {
            match (self.failure_of(program, patience)?, &first) {
                (Some(failure), _) if failure.may_be_slowness(program) => return Ok(Some((failure, run))),
                (Some(_), Some(_)) => return Ok(first.map(|failure| (failure, run.div_ceil(2)))),
                (failure, None) => first = failure,
                _ => {}
            }
            // The first run also loads the driver, and builds.
            if started.get_or_insert_with(Instant::now).elapsed() > TIME_TO_REPEAT {
                return Ok(first.map(|failure| (failure, run)));
            }
        }
        Ok(first.map(|failure| (failure, MOST_RUNS_TO_REPEAT)))
    }

    /// Each smaller program gets so many runs to fail in the same way.
    fn shrunk(&mut self, start: (Program, Failure), runs: usize, way: Shrinking) -> Result<(Program, Failure)> {
        let (started, recipe) = (Instant::now(), start.0.recipe.clone());
        let (mut best, mut error, mut passed) = (start, None, Vec::<Fingerprint>::new());
        shrink(recipe, |recipe| {
            (way != Shrinking::Not && started.elapsed() < TIME_TO_SHRINK && error.is_none()).then_some(())?;
            let program =
                self.generator.replay(recipe, Style::Searching).filter(|it| !passed.contains(&it.case.fingerprint))?;
            if program.case.fingerprint == best.0.case.fingerprint {
                best.0 = program;
                return Some(best.0.recipe.clone());
            }
            let patience = short_patience(program.script());
            if way == Shrinking::EachAfresh {
                self.rig.end_worker();
            }
            let run = |_| self.failure_of(&program, patience).map_err(|failed| error = Some(failed)).transpose();
            let failure =
                (0..runs).find_map(run).and_then(Result::ok).filter(|failure| failure.symptom == best.1.symptom);
            passed.extend(failure.is_none().then_some(program.case.fingerprint));
            best = (program, failure?);
            Some(best.0.recipe.clone())
        });
        error.map_or(Ok(best), Err)
    }

    /// Gives whether `run` convicts the driver by it.
    fn write_down(&mut self, recipe: &Recipe, shrunk: &Failure, defect: &Defect) -> Result<bool> {
        let Search { pool, known, folder, on_find, .. } = *self.search;
        let Some(program) = self.generator.replay(recipe, Style::Reading) else { return Ok(false) };
        self.rig.end_worker();
        let failure = self.repeat(&program, short_patience(program.script()))?.map(|(failure, _)| failure);
        let Some(failure) = failure.or_else(|| shrunk.placed_in(&program)) else { return Ok(false) };
        let (writing, mut best) = (Writing::new(&program, &failure, defect, known.ledger), None::<Trial>);
        for case in writing.cases() {
            let trial = self.try_afresh(case, failure.may_be_slowness(&program))?;
            let is_steady = trial.failures == trial.runs;
            best = best.filter(|best| best.failures >= trial.failures && !is_steady).or(Some(trial));
            if is_steady {
                break;
            }
        }
        let Some(Trial { case, failures, runs, evidence }) = best.filter(|best| best.failures > 0) else {
            return Ok(false);
        };
        let (device, seed) = (pool.device.id.clone(), recipe.seed);
        let rate = if failures < runs {
            format!(" It failed in {failures} of {runs} fresh processes.")
        } else {
            String::new()
        };
        let case = Case { note: Some(format!("Found by `cl-errata explore` on {device}, and shrunk.{rate}")), ..case };
        let calls = case.script.calls().count() - case.script.names.fixtures.len();
        let file = folder.keep(&writing.stem(), &case)?;
        on_find(Find { title: writing.title(), file, device, seed, calls, failures, runs, evidence }).map(|()| true)
    }

    /// The case is printed and loaded again, so that what is tried is what the user gets.
    fn try_afresh(&mut self, case: Case, is_slow: bool) -> Result<Trial> {
        let loaded = self.search.folder.reloaded(&case)?;
        let mut trial = Trial { case, failures: 0, runs: 0, evidence: None };
        let steady = if is_slow { 1 } else { STEADY_RUNS };
        while trial.runs < if trial.failures == trial.runs || trial.failures == 0 { steady } else { RUNS_OF_A_RACE } {
            let (outcome, evidence) = self.rig.judge_afresh(&loaded)?;
            trial.runs += 1;
            trial.failures += usize::from(outcome.verdict.is_violation());
            trial.evidence = trial.evidence.or(evidence);
        }
        Ok(trial)
    }
}

/// A find is confirmed with full patience. A driver may compile a kernel when it is launched.
fn short_patience(script: &Script) -> Patience {
    let compiles = script.calls().any(|call| call.function.builds());
    Patience {
        for_step: Duration::from_millis(if compiles { 1500 } else { 300 }),
        for_callback: Duration::from_millis(100),
    }
}
