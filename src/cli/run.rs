//! `cl-errata run`

use std::{collections::HashSet, mem::ManuallyDrop, panic, process::ExitCode, thread};

use anyhow::{Context, Result};
use clap::Args;
use itertools::Itertools;

use super::sources::listings;
use crate::{
    case::{Case, Listing},
    pool,
    run::{Export, RunOptions, Session, first_run, selection::Selection, summary, with_exports},
    support::{project::Project, text::printable},
    terminal,
};

const MATCHES_LISTED: usize = 10;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    selection: Selection,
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
        with_exports(&self.options, self.list, |export| self.run(project, export))
    }

    fn run(&self, project: &Project, export: Export) -> Result<ExitCode> {
        let Self { selection, options, .. } = self;
        // What these leave out depends on the device.
        let depends_on_device = options.quick || !options.verdicts.is_empty() || !options.device.selectors.is_empty();
        let timeout = options.workers.timeout;
        if self.list && !depends_on_device && options.workers.wrap.is_none() {
            let cases = listings(project, options.folders.cases.as_deref())?;
            selection.check(&cases)?;
            let chosen = cases.iter().filter(|case| selection.includes(case) && !(options.no_faults && case.is_fault));
            return list(chosen.map(|case| case.id));
        }
        // Drivers load while the cases are read. A bad case file does not wait for them.
        let survey = thread::spawn(move || pool::survey(timeout));
        // The process ends with the run, and freeing thousands of cases would only delay that.
        let catalogue = ManuallyDrop::new(options.folders.catalogue(project)?);
        let cases = catalogue.cases().map(Listing::of).collect_vec();
        selection.check(&cases)?;
        let chosen = cases.iter().filter(|case| selection.includes(case)).map(|case| case.id);
        let chosen: HashSet<_> = match options.workers.wrap {
            Some(_) => [the_one_case(&chosen.collect_vec(), &selection.filters)?].into(),
            None => chosen.collect(),
        };
        let wanted = |_: &str, case: &Case| chosen.contains(&*case.id);

        let survey = survey.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        let session = Session { wanted: &wanted, ..Session::open(project, &catalogue, options, &survey)? };
        if self.list {
            let mut planned = HashSet::new();
            session.for_each_planned(|_, case| _ = planned.insert(case.id.clone()))?;
            return list(catalogue.cases().filter(|case| planned.contains(&case.id)).map(|case| &*case.id));
        }
        let print = |text: String| {
            if options.exports_to_standard_output() {
                terminal::tell(text);
                return Ok(());
            }
            terminal::say(text)
        };
        let mut results = ManuallyDrop::new(session.run(|it| print(summary::report(&session, it, self.verbose)))?);
        if results.recordings.is_empty() {
            terminal::warn("the filters and flags left no case to run");
        }
        summary::warn(&results);
        let printed = first_run::endings(&results).into_iter().chain(summary::conclusion(&results)).try_for_each(print);
        let exported = export(&results);
        results.take_error().map_or(exported.and(printed), Err)?;
        Ok(if results.fails() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn list<'a>(ids: impl Iterator<Item = &'a str>) -> Result<ExitCode> {
    terminal::say(ids.map(printable).join("\n")).map(|()| ExitCode::SUCCESS)
}

/// For `--wrap`. A whole id means that case, even if other ids contain it.
fn the_one_case<'a>(ids: &[&'a str], filters: &[String]) -> Result<&'a str> {
    let listed = || ids.iter().take(MATCHES_LISTED).join("\n  ");
    let only = ids.iter().find(|id| ids.len() == 1 || filters == [**id]).copied();
    only.with_context(|| format!("--wrap runs one case, and {} are chosen; name one:\n  {}", ids.len(), listed()))
}
