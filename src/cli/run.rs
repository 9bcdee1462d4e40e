//! `cl-errata run`

use std::{collections::HashSet, mem::ManuallyDrop, panic, process::ExitCode, thread};

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use super::devices::warn_of_broken_drivers;
use crate::{
    case::{Case, Catalogue, Tag},
    pool,
    run::{Exports, RunOptions, Session, first_run, selection::Selection, summary},
    support::{project::Project, text::printable},
    terminal,
};

const MATCHES_LISTED: usize = 10;

#[derive(Args)]
pub struct Run {
    /// Only cases whose id contains one of these, or that observe a function so named
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the cases that this filter matches; may be repeated
    #[arg(long, value_name = "FILTER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    skip: Vec<String>,
    /// Print the ids of the cases instead of running them
    #[arg(long)]
    list: bool,
    /// Show every result
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl Run {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let mut exports = Exports::begin(&self.options, self.list);
        let result = exports.check().and_then(|()| self.run(project, &mut exports));
        exports.end(result)
    }

    fn run(self, project: &Project, exports: &mut Exports) -> Result<ExitCode> {
        let mut options = self.options;
        // What these leave out depends on the device.
        let depends_on_device = options.quick || !options.verdicts.is_empty() || !options.device.selectors.is_empty();
        let (needs_devices, timeout) = (!self.list || depends_on_device, options.timeout());
        // Drivers load while the cases are read. A bad case file does not wait for them.
        let survey = needs_devices.then(|| thread::spawn(move || pool::survey(timeout)));
        // The process ends with the run, and freeing thousands of cases would only delay that.
        let catalogue = ManuallyDrop::new(Catalogue::load(project, options.cases.as_deref())?);
        ensure!(catalogue.cases().next().is_some(), "there are no cases to run");
        let selection = Selection { filters: &self.filters, skipped: &self.skip };
        selection.check(&catalogue)?;
        let only = options.wrap.is_some().then(|| the_one_case(&catalogue, &selection)).transpose()?;
        let wanted = |_: &str, case: &Case| only.map_or_else(|| selection.includes(case), |only| only.id == case.id);
        let Some(survey) = survey else {
            return list(
                catalogue.cases().filter(|case| wanted("", case) && !(options.no_faults && case.has(Tag::Fault))),
            );
        };

        let survey = survey.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        warn_of_broken_drivers(&survey);
        let devices = survey.select(&options.device.selectors)?;
        let store = options.open_store(project, &devices)?;
        let session = Session { project, catalogue: &catalogue, store: &store, options: &options, wanted: &wanted };
        if self.list {
            let planned: HashSet<_> = session.planned(&devices)?.into_iter().map(|(_, case)| &case.id).collect();
            return list(catalogue.cases().filter(|case| planned.contains(&case.id)));
        }
        let print = |text: String| {
            if options.exports_to_standard_output() {
                terminal::tell(text);
                return Ok(());
            }
            terminal::say(text)
        };
        let mut results =
            session.run(&devices, |recording| print(summary::report(&session, recording, self.verbose)?))?;
        results.absences = session.absences(&survey)?;
        if results.recordings.is_empty() {
            terminal::warn("the filters and flags left no case to run");
        }
        summary::warn(&results, &options);
        let printed = first_run::endings(&session, &results)
            .into_iter()
            .chain(summary::conclusion(&results, &options))
            .try_for_each(print);
        let exported = exports.write(&results, &options);
        let fails = results.fails(&options);
        results.into_error().map_or(exported.and(printed), Err)?;
        Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn list<'a>(cases: impl Iterator<Item = &'a Case>) -> Result<ExitCode> {
    terminal::say(cases.map(|case| printable(&case.id)).join("\n")).map(|()| ExitCode::SUCCESS)
}

/// For `--wrap`. A whole id means that case, even if other ids contain it.
fn the_one_case<'a>(catalogue: &'a Catalogue, selection: &Selection) -> Result<&'a Case> {
    let chosen = catalogue.cases().filter(|case| selection.includes(case)).collect_vec();
    match (&chosen[..], chosen.iter().find(|case| selection.filters == [&*case.id])) {
        ([only], _) | (_, Some(only)) => Ok(only),
        _ => bail!(
            "--wrap runs one case, and {} are chosen; name one:\n  {}",
            chosen.len(),
            chosen.iter().take(MATCHES_LISTED).map(|case| &case.id).join("\n  ")
        ),
    }
}
