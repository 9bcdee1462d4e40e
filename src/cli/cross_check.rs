//! `cl-errata cross-check`

use std::{path::PathBuf, process::ExitCode, thread};

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;

use crate::{
    case::Catalogue,
    pool::{self, DEFAULT_TIMEOUT},
    run::DeviceChoice,
    spec::rules::{Condition, Ledger},
    support::{
        project::Project,
        text::{counted, printable},
    },
    terminal::{self, BOLD},
    watch::cross_check::{self, Checked, Naming},
};

#[derive(Args)]
pub struct CrossCheck {
    /// Only cases whose id contains one of these
    filter: Vec<String>,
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
        let is_wanted = |id: &str| self.filter.is_empty() || self.filter.iter().any(|filter| id.contains(filter));
        let cases = catalogue.cases().filter(|case| is_wanted(&case.id)).collect_vec();
        ensure!(!cases.is_empty(), "no case's id contains any of the filters");
        self.tell_reach(&catalogue.ledger)?;
        let jobs = self.jobs.map_or_else(|| thread::available_parallelism().map_or(1, usize::from).min(4), usize::from);
        let mut agree = true;
        for device in pool::survey(DEFAULT_TIMEOUT)?.select(&self.device.selectors)? {
            terminal::say(format_args!("\n{BOLD}{}{BOLD:#}", device.id))?;
            let checked = cross_check::run(&cases, device, &catalogue.ledger, jobs)?;
            agree &= self.tell(&checked)?;
        }
        Ok(ExitCode::from(u8::from(!agree)))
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
