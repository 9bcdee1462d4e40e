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
    CaseResult, Exports, FileResults, RecordingResults, RunOptions, RunResults, Session, Status, basics,
    describe::describe, first_run, nearest::against_nearest, summary,
};
use crate::{
    case::{Case, CaseFile, Catalogue, Tag},
    cli::find_devices,
    flags,
    pool::Device,
    recording::Entry,
    spec::Version,
    support::text::counted,
    terminal, worker,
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

pub fn main() -> ExitCode {
    crate::built_in::declare_extensions();
    worker::serve_if_asked();
    crate::os::expect_many_allocations();
    let Flags { libtest, more_filters, mut options } = flags::parse();
    options.jobs = options.jobs.or(libtest.test_threads.and_then(|threads| threads.try_into().ok()));
    let mut exports = Exports::begin(&options, libtest.list);
    let result = exports.check().and_then(|()| run(libtest, &more_filters, options, &mut exports));
    terminal::conclude(exports.end(result))
}

fn run(
    mut libtest: Arguments,
    more_filters: &[String],
    mut options: RunOptions,
    exports: &mut Exports,
) -> Result<ExitCode> {
    ensure!(options.wrap.is_none(), "--wrap takes one case: use `cl-errata run CASE --wrap COMMAND`");
    let project = crate::built_in::project();
    let filters = libtest.filter.iter().chain(more_filters).cloned().collect_vec();
    // nextest starts a process for each trial, which need not check every file again.
    let is_named = |file: &Path| {
        filters.iter().any(|name| name.split_once('/').map(|(_, stem)| stem.as_ref()) == file.file_stem())
    };
    let is_narrow = libtest.exact && !filters.is_empty();
    let is_needed = |file: &Path| !is_narrow || is_named(file) || file.file_stem() == Some(basics::STEM.as_ref());
    let catalogue = Catalogue::load_only(&project, options.cases.as_deref(), is_needed)?;
    let survey = find_devices(options.timeout(), libtest.list || is_narrow)?;
    let devices = survey.select(&options.device.selectors)?;
    let store = options.open_store(&project, &devices)?;
    let session =
        Session { project: &project, catalogue: &catalogue, store: &store, options: &options, wanted: &|_, _| true };
    let absences = session.absences(&survey)?;

    let mut outcomes: BTreeMap<String, Outcome> = BTreeMap::new();
    for absence in absences.iter().filter(|absence| absence.is_missing && options.require_baseline) {
        outcomes.insert(format!("driver/{}", absence.name()), Err(absence.driver.message.as_str().into()));
    }
    let mut planned = outcomes.keys().map(|name| (name.clone(), false)).collect_vec();
    // nextest knows nothing of a trial that ignores itself as it runs, and would show it as passed.
    planned.extend(plan(&session, &devices, (libtest.list || libtest.ignored) && !options.require_baseline)?);
    if libtest.list && options.leaves_cases_out() {
        let left: BTreeSet<_> =
            session.planned(&devices)?.iter().map(|(id, case)| format!("{id}/{}", case.stem())).collect();
        planned.retain(|(name, _)| left.contains(name));
    }
    if !more_filters.is_empty() {
        libtest.filter = None;
        planned.retain(|(name, _)| {
            filters.iter().any(|filter| if libtest.exact { name == filter } else { name.contains(filter) })
        });
    }
    let is_run = |(name, is_ignored): &&(String, bool)| {
        let trial = Trial::test(name, || Ok(())).with_ignored_flag(*is_ignored);
        !libtest.list && !libtest.is_filtered_out(&trial) && !libtest.is_ignored(&trial)
    };
    let chosen: BTreeSet<_> = planned.iter().filter(is_run).filter_map(|(name, _)| name.split_once('/')).collect();

    // The cases run before the trials report, so that one warm worker serves many files.
    let wanted = |id: &str, case: &Case| chosen.contains(&(id, case.stem()));
    let session = Session { wanted: &wanted, ..session };
    let mut results = if chosen.is_empty() { RunResults::default() } else { session.run(&devices, |_| Ok(()))? };
    // One trial of many may well have nothing to compare.
    results.is_part_of_a_run = is_narrow || libtest.list;
    results.absences = if libtest.list { Vec::new() } else { absences };
    for recording in &results.recordings {
        for file in &recording.files {
            outcomes.insert(
                format!("{}/{}", recording.id, file.stem),
                complete(&session, recording, file, &mut results.save_error),
            );
        }
    }
    let exported = exports.write(&results, &options);

    let trial = |(name, is_ignored): &(String, bool)| {
        let outcome = outcomes.remove(name).unwrap_or(Ok(Completion::ignored_with("its cases were left out")));
        Trial::ignorable_test(name, move || outcome).with_ignored_flag(*is_ignored)
    };
    libtest.test_threads = Some(1);
    let conclusion = libtest_mimic::run(&libtest, planned.iter().map(trial).collect());
    for recording in &results.recordings {
        let marks = summary::marks(&recording.cases().collect_vec());
        against_nearest(&session, recording)?.into_iter().chain(marks).for_each(terminal::tell);
        terminal::tell(format_args!("{}\n  {}", summary::tally(recording), summary::standing(&options, recording)));
    }
    first_run::endings(&session, &results).into_iter().for_each(terminal::tell);
    summary::warn(&results, &options);
    let is_idle = results.idle_gate(&options).is_some();
    results.into_error().map_or(exported, Err)?;
    Ok(if is_idle { ExitCode::from(LIBTEST_FAILURE) } else { conclusion.exit_code() })
}

const LIBTEST_FAILURE: u8 = 101;

/// Each trial's name, and whether it is ignored for want of a baseline, which is looked for only if `check_baselines`.
fn plan(session: &Session, devices: &[&Device], check_baselines: bool) -> Result<Vec<(String, bool)>> {
    let own =
        devices.iter().map(|device| (session.options.recording_of(device).to_owned(), device.info.claims(), false));
    let mut planned = Vec::new();
    for (id, claimed, is_loader) in own.chain(devices.first().map(|device| (device.loader.id(), Version::NEWEST, true)))
    {
        let belongs = |file: &&CaseFile| file.cases.iter().any(|case| case.has(Tag::Loader) == is_loader);
        for file in session.catalogue.files.iter().filter(belongs) {
            let snapshot = check_baselines.then(|| session.store.baseline(&id, file, claimed)).transpose()?.flatten();
            let is_recorded =
                file.cases.iter().any(|case| !Entry::in_snapshot(snapshot.as_ref(), case).outcomes().is_empty());
            planned.push((format!("{id}/{}", file.stem), check_baselines && !is_recorded));
        }
    }
    Ok(planned)
}

fn complete(
    session: &Session,
    recording: &RecordingResults,
    file: &FileResults,
    save_error: &mut Option<anyhow::Error>,
) -> Outcome {
    let failure = |result| Some((result, recording.failure(result, session.options)?));
    let failures = file.cases.iter().filter_map(failure).sorted_by_key(|(result, _)| result.change()).collect_vec();
    let has_change = failures.iter().any(|(result, _)| result.change().is_some());
    match put_to_insta(session, &recording.id, file.stem, has_change && save_error.is_none()) {
        Ok(true) if has_change && save_error.is_none() && !file.cases.iter().any(CaseResult::fails_in_sequence) => {
            return Ok(Completion::Completed);
        }
        Ok(_) => {}
        Err(error) => drop(save_error.get_or_insert(error)),
    }
    if !failures.is_empty() {
        let mut text = failures.iter().map(|(result, why)| format!("{}\n  This {why}.", describe(result))).join("\n\n");
        if file.differs() {
            text +=
                &format!("\n\nTo accept: `{}`, or `cargo insta review`", session.options.accept_command(&recording.id));
        }
        Err(anstream::adapter::strip_str(&text).into())
    } else if !recording.has_baseline {
        Ok(Completion::ignored_with(format!("no baseline for {}; a pending snapshot is written", recording.id)))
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
