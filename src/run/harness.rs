//! The conformance test executable: a libtest-mimic trial for each snapshot, named `recording/stem`.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic,
    path::Path,
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Parser;
use itertools::Itertools;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::{
    CaseResult, Export, FileResults, RecordingResults, RunOptions, Session, Status, baseline::Baseline,
    describe::describe, first_run, summary, with_exports,
};
use crate::{
    case::{Case, Catalogue, Tag},
    flags, pool,
    spec::Version,
    support::text::counted,
    terminal,
};

#[derive(Parser)]
#[command(about = "Runs the catalogue on the installed OpenCL devices, and compares the answers with snapshots/")]
struct Flags {
    #[command(flatten)]
    libtest: Arguments,
    /// Further filters; a trial runs if any matches
    more_filters: Vec<String>,
    #[command(flatten)]
    options: RunOptions,
}

type Outcome = Result<Completion, Failed>;

const LIBTEST_FAILURE: u8 = 101;

pub fn main() -> ExitCode {
    crate::start();
    let Flags { libtest, more_filters, mut options } = flags::parse_from(std::env::args_os().collect());
    options.workers.jobs = options.workers.jobs.or(libtest.test_threads.and_then(|threads| threads.try_into().ok()));
    terminal::conclude(with_exports(&options, libtest.list, |export| run(libtest, more_filters, &options, export)))
}

fn run(mut libtest: Arguments, mut filters: Vec<String>, options: &RunOptions, export: Export) -> Result<ExitCode> {
    ensure!(options.workers.wrap.is_none(), "--wrap takes one case: use `cl-errata run CASE --wrap COMMAND`");
    // libtest-mimic takes only one.
    let has_several = !filters.is_empty();
    filters.extend(if has_several { libtest.filter.take() } else { libtest.filter.clone() });
    // nextest starts a process for each trial, which need not check every file again.
    let (project, is_narrow) = (crate::built_in::project(), libtest.exact && !filters.is_empty());
    let stems = filters.iter().filter_map(|name| Some(name.split_once('/')?.1)).collect_vec();
    let is_needed = |file: &Path| !is_narrow || stems.iter().any(|stem| file.file_stem() == Some(stem.as_ref()));
    let catalogue = Catalogue::load_only(&project, options.folders.cases.as_deref(), is_needed)?;
    let survey = if libtest.list || is_narrow { pool::cached_survey } else { pool::survey }(options.workers.timeout)?;
    let session = Session::open(&project, &catalogue, options, &survey)?;

    let missing = session.missing.iter().filter(|_| options.require_baseline);
    let mut outcomes: BTreeMap<String, Outcome> =
        missing.map(|driver| (format!("driver/{}", driver.name()), Err(driver.message.as_str().into()))).collect();
    let mut planned = outcomes.keys().map(|name| (name.clone(), false)).collect_vec();
    // nextest knows nothing of a trial that ignores itself as it runs, and would show it as passed.
    planned.extend(trials(&session, (libtest.list || libtest.ignored) && !options.require_baseline)?);
    if libtest.list && options.leaves_cases_out() {
        let mut left = BTreeSet::new();
        session.for_each_planned(|id, case| _ = left.insert(format!("{id}/{}", case.stem())))?;
        planned.retain(|(name, _)| left.contains(name));
    }
    let matches = |name: &str, filter: &String| if libtest.exact { name == filter } else { name.contains(filter) };
    planned.retain(|(name, _)| !has_several || filters.iter().any(|filter| matches(name, filter)));
    let listed = |(name, is_ignored): &(String, bool)| Trial::test(name, || Ok(())).with_ignored_flag(*is_ignored);
    if libtest.list {
        return Ok(libtest_mimic::run(&libtest, planned.iter().map(listed).collect()).exit_code());
    }
    let chosen = planned.iter().filter(|it| !libtest.is_filtered_out(&listed(it)) && !libtest.is_ignored(&listed(it)));
    let chosen: BTreeSet<_> = chosen.filter_map(|(name, _)| name.split_once('/')).collect();

    // The cases run before the trials report, so that one warm worker serves many files.
    let session = Session { wanted: &|id, case| chosen.contains(&(id, case.stem())), ..session };
    let mut results = session.run(|_| Ok(()))?;
    // One trial of many may well have nothing to compare.
    results.is_part_of_a_run = is_narrow;
    for (recording, file) in results.recordings.iter().flat_map(|it| it.files.iter().map(move |file| (it, file))) {
        let outcome = complete(&session, recording, file, &mut results.save_error);
        outcomes.insert(format!("{}/{}", recording.baseline.id, file.stem), outcome);
    }
    let exported = export(&results);

    let trial = |(name, is_ignored): &(String, bool)| {
        let outcome = outcomes.remove(name).unwrap_or(Ok(Completion::ignored_with("its cases were left out")));
        Trial::ignorable_test(name, move || outcome).with_ignored_flag(*is_ignored)
    };
    libtest.test_threads = Some(1);
    let conclusion = libtest_mimic::run(&libtest, planned.iter().map(trial).collect());
    for recording in &results.recordings {
        let marks = summary::marks(&recording.cases().collect_vec());
        summary::against_nearest(recording).into_iter().chain(marks).for_each(terminal::tell);
        terminal::tell(format_args!("{}\n  {}", summary::tally(recording), summary::standing(options, recording)));
    }
    first_run::endings(&results).into_iter().for_each(terminal::tell);
    summary::warn(&results);
    results.take_error().map_or(exported, Err)?;
    Ok(if results.idle_gate().is_some() { ExitCode::from(LIBTEST_FAILURE) } else { conclusion.exit_code() })
}

/// Each trial's name, and whether it is ignored for want of a baseline, which is looked for only if `checks_baselines`.
fn trials(session: &Session, checks_baselines: bool) -> Result<Vec<(String, bool)>> {
    let own = session.devices.iter().map(|(device, id)| (id.clone(), device.info.claims(), false));
    let mut trials = Vec::new();
    for (id, claimed, is_loader) in own.chain([(session.devices[0].0.loader.id(), Version::NEWEST, true)]) {
        let read = || Baseline::read(&session.store, &id, session.catalogue, claimed, |_| true);
        let baseline = checks_baselines.then(read).transpose()?;
        let belongs = |case: &Case| case.has(Tag::Loader) == is_loader;
        for file in session.catalogue.files.iter().filter(|file| file.cases.iter().any(belongs)) {
            let lacks_it = |baseline: &Baseline| file.cases.iter().all(|case| baseline.recorded(case).is_empty());
            trials.push((format!("{id}/{}", file.stem), baseline.as_ref().is_some_and(lacks_it)));
        }
    }
    Ok(trials)
}

fn complete(
    session: &Session,
    recording: &RecordingResults,
    file: &FileResults,
    save_error: &mut Option<anyhow::Error>,
) -> Outcome {
    let (id, failures) = (&recording.baseline.id, file.cases.iter().filter_map(|it| Some((it, it.failure?))));
    let failures = failures.sorted_by_key(|(result, _)| result.change()).collect_vec();
    let is_changed = failures.iter().any(|(result, _)| result.change().is_some()) && save_error.is_none();
    match put_to_insta(session, id, file.stem, is_changed) {
        Ok(true) if is_changed && !file.cases.iter().any(CaseResult::fails_in_sequence) => {
            return Ok(Completion::Completed);
        }
        Ok(_) => {}
        Err(error) => drop(save_error.get_or_insert(error)),
    }
    if !failures.is_empty() {
        let mut text = failures.iter().map(|(result, why)| format!("{}\n  This {why}.", describe(result))).join("\n\n");
        if file.differs() {
            text += &format!("\n\nTo accept: `{}`, or `cargo insta review`", session.options.accept_command(id));
        }
        Err(anstream::adapter::strip_str(&text).into())
    } else if !recording.baseline.exists {
        Ok(Completion::ignored_with(format!("no baseline for {id}; a pending snapshot is written")))
    } else if !file.cases.iter().any(CaseResult::was_compared) {
        let unrecorded = file.cases.iter().filter(|result| result.status == Status::Unrecorded).count();
        Ok(Completion::ignored_with(format!("nothing to compare; {} pending", counted(unrecorded, "unrecorded case"))))
    } else {
        Ok(Completion::Completed)
    }
}

/// Every snapshot passes through insta, which would otherwise take it for unreferenced. For a changed one it shows the
/// file's diff, and obeys `INSTA_UPDATE` and `cargo insta test`. Returns whether insta passed it.
fn put_to_insta(session: &Session, id: &str, stem: &str, is_changed: bool) -> Result<bool> {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(std::path::absolute(session.store.root.join(id))?);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let assert = |body: &str| {
        // insta fails by panicking, and the trial has the better message.
        let usual_hook = panic::take_hook();
        panic::set_hook(Box::new(|_| {}));
        let passed =
            panic::catch_unwind(panic::AssertUnwindSafe(|| settings.bind(|| insta::assert_snapshot!(stem, body))));
        panic::set_hook(usual_hook);
        passed.is_ok()
    };
    Ok(session.store.lend_to_insta(id, stem, is_changed, assert)? == Some(true))
}
