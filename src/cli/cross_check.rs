//! `cl-errata cross-check`

use std::{cmp::Reverse, path::PathBuf, process::ExitCode, thread};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;

use crate::{
    analysis::grid::Grid,
    case::{Case, Catalogue},
    pool::{self, DEFAULT_TIMEOUT, Device},
    recording::Store,
    run::DeviceChoice,
    spec::{
        errata::Erratum,
        rules::{Condition, Ledger},
    },
    support::{
        project::Project,
        text::{counted, did_you_mean, printable},
    },
    terminal::{self, BOLD},
    watch::cross_check::{
        Checked, Checker, Naming,
        errata::{Proof, Prover},
    },
};

#[derive(Args)]
pub struct CrossCheck {
    /// Only cases whose id contains one of these
    filter: Vec<String>,
    /// Prove these errata's triggers. With no id, prove all, and check the rules too, on the most capable device
    #[arg(long, value_name = "ID", num_args = 0..)]
    errata: Option<Vec<String>>,
    #[command(flatten)]
    device: DeviceChoice,
    /// Check this folder of cases instead of the catalogue
    #[arg(long, value_name = "DIR", env = "CL_ERRATA_CASES")]
    cases: Option<PathBuf>,
    /// Workers at a time [default: the number of processors, up to 4]
    #[arg(long, short, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Also list the rules that cannot be evaluated, and the misuses that were not named
    #[arg(long, short)]
    verbose: bool,
}

impl CrossCheck {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let catalogue = Catalogue::load(project, self.cases.as_deref())?;
        let cases = catalogue.cases().filter(|case| self.wants(&case.id)).collect_vec();
        ensure!(!cases.is_empty(), "no case's id contains any of the filters");
        let jobs = self.jobs.map_or_else(|| thread::available_parallelism().map_or(1, usize::from).min(4), usize::from);
        let errata = self.chosen_errata(&catalogue)?;
        let checker = Checker::new(&catalogue.ledger, &errata, jobs)?;
        let survey = pool::survey(DEFAULT_TIMEOUT)?;
        let mut devices = survey.select(&self.device.selectors)?;
        let mut agree = true;
        if let Some(ids) = &self.errata {
            // The one that skips the fewest cases comes first.
            devices.sort_by_key(|device| Reverse((device.info.claims(), device.info.extensions.len())));
            let recordings = Store::open(project, None).recordings(&catalogue)?;
            let grid = Grid::new(&catalogue, &recordings);
            let mut prover = Prover::new(&checker, &grid, &devices);
            if ids.is_empty() {
                self.tell_reach(&catalogue.ledger)?;
                prover.note(devices[0], &self.check_rules(&checker, &cases, devices[0], &mut agree)?);
            }
            agree &= self.prove(&mut prover, &errata)?;
        } else {
            self.tell_reach(&catalogue.ledger)?;
            for device in devices {
                self.check_rules(&checker, &cases, device, &mut agree)?;
            }
        }
        Ok(ExitCode::from(u8::from(!agree)))
    }

    fn wants(&self, case: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|filter| case.contains(filter))
    }

    /// Only those that have a trigger.
    fn chosen_errata<'a>(&self, catalogue: &'a Catalogue) -> Result<Vec<&'a Erratum>> {
        let named = |id: &String| {
            let nearest = || did_you_mean(id, catalogue.errata.iter().map(|erratum| &*erratum.id));
            let found = catalogue.errata.iter().find(|erratum| erratum.id == *id);
            found.with_context(|| format!("there is no erratum `{}`{}", printable(id), nearest()))
        };
        let chosen: Vec<_> = match self.errata.as_deref() {
            None => Vec::new(),
            Some([]) => catalogue.errata.iter().collect(),
            Some(ids) => ids.iter().unique().map(named).try_collect()?,
        };
        Ok(chosen.into_iter().filter(|erratum| !erratum.trigger.is_empty()).collect())
    }

    fn check_rules<'a>(
        &self,
        checker: &Checker,
        cases: &[&'a Case],
        device: &Device,
        agree: &mut bool,
    ) -> Result<Vec<Checked<'a>>> {
        terminal::say(format_args!("\n{BOLD}{}{BOLD:#}", device.id))?;
        let checked = checker.run(cases, device)?;
        *agree &= self.tell(&checked)?;
        Ok(checked)
    }

    /// An erratum's own cases are few, so they come first. Gives whether all hold.
    fn prove<'a>(&self, prover: &mut Prover<'a>, errata: &[&'a Erratum]) -> Result<bool> {
        let own = errata
            .iter()
            .flat_map(|erratum| erratum.cases.iter().chain(&erratum.workaround_cases).map(move |id| (*erratum, &**id)));
        prover.run(&own.collect_vec())?;
        let mut sound = Vec::new();
        for erratum in errata {
            if tell_proof(erratum, &prover.own_cases(erratum))? {
                sound.push((*erratum, prover.passed_cases(erratum)));
            }
        }
        let passed = sound.iter().flat_map(|(erratum, passed)| passed.iter().map(move |id| (*erratum, *id)));
        let passed = passed.filter(|(_, id)| self.wants(id)).collect_vec();
        terminal::say(format_args!(
            "Of {}, {} hold in their cases and not in their workarounds. Trying those in {} that a driver with the defect passes.",
            counted(errata.len(), "trigger"),
            sound.len(),
            counted(passed.iter().map(|(_, id)| id).unique().count(), "case"),
        ))?;
        prover.run(&passed)?;
        let mut proved = 0;
        for (erratum, passed) in &sound {
            proved += usize::from(tell_proof(erratum, &prover.passing_cases(erratum, passed, |id| self.wants(id)))?);
        }
        terminal::say(format_args!(
            "Of {}, {} disagree with the cases.",
            counted(errata.len(), "trigger"),
            errata.len() - proved
        ))?;
        Ok(proved == errata.len())
    }

    fn tell_reach(&self, ledger: &Ledger) -> Result<()> {
        let core = ledger.rules().filter(|rule| rule.extension.is_none());
        let (mut before, mut partly, mut after, mut never) = (0, 0, 0, Vec::new());
        for (id, condition) in core.filter_map(|rule| Some((rule.id, rule.condition.as_ref()?))) {
            match condition {
                Condition::Stated { if_refused: None, .. } => before += 1,
                Condition::Stated { when: Some(_), .. } => partly += 1,
                Condition::Stated { .. } => after += 1,
                Condition::Undecidable(why) => never.push(format!("  {id}: {}", printable(why))),
            }
        }
        terminal::say(format_args!(
            "Of {} core rules, {before} are evaluated before the call, {partly} partly so, \
             {after} only after the driver's refusal, and {} never.",
            before + partly + after + never.len(),
            never.len(),
        ))?;
        never.iter().filter(|_| self.verbose).try_for_each(terminal::say)
    }

    /// Gives whether all agree.
    fn tell(&self, checked: &[Checked]) -> Result<bool> {
        for Checked { case, naming, disagreements, .. } in checked {
            let remark = match naming {
                Some(Naming::Undecided) => Some("not named: only a driver can tell, and this one did not"),
                Some(Naming::Uncovered) => Some("not named: the ledger has no rule for it"),
                _ => None,
            };
            for line in disagreements.iter().map(String::as_str).chain(remark.filter(|_| self.verbose)) {
                terminal::say(format_args!("  {}: {}", case.id, printable(line)))?;
            }
        }
        let named = |wanted| checked.iter().filter(|one| one.naming.as_ref() == Some(&wanted)).count();
        let (before, after) = (named(Naming::BeforeCall), named(Naming::AfterRefusal));
        let disagreeing = checked.iter().filter(|one| !one.disagreements.is_empty()).count();
        terminal::say(format_args!(
            "{} ran, and {disagreeing} disagree with the conditions.\n\
             Of {} core misuses, {} were named: {before} before the call, and {after} after the driver's refusal.",
            counted(checked.iter().filter(|one| one.has_run).count(), "case"),
            checked.iter().filter(|one| one.naming.is_some()).count(),
            before + after,
        ))?;
        Ok(disagreeing == 0)
    }
}

/// Gives whether it has no mistake.
fn tell_proof(erratum: &Erratum, proof: &Proof) -> Result<bool> {
    let gaps = proof.gaps.iter().map(|gap| format!("not proved: {gap}"));
    for line in proof.mistakes.iter().cloned().chain(gaps) {
        terminal::say(format_args!("  {}: {}", erratum.id, printable(&line)))?;
    }
    if let Some(passes) = &proof.passes {
        let lines = passes.iter().map(|id| format!("    \"{id}\",\n")).join("");
        terminal::say(format_args!("# In {}, under [{}]:\npasses = [\n{lines}]", erratum.file, erratum.id))?;
    }
    Ok(proof.mistakes.is_empty())
}
