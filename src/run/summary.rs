//! A run's results in words.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::{
    CaseResult, RecordingResults, RunOptions, RunResults, Session, Status,
    describe::{describe, describe_change, describe_warm_only},
    first_run::is_first_run,
    opening_check::was_run,
    stale_marks::stale_marks,
};
use crate::{
    judge::{Change, Verdict},
    recording::Reason,
    support::text::{counted, printable, wrapped},
    terminal::{self, BOLD, GREEN, RED, YELLOW},
};

/// Beyond this many, results that do not fail the run are counted and not listed.
const MOST_LISTED: usize = 20;
const DIFFERENCES_SHOWN: usize = 8;

/// Verdicts by number, on two lines.
pub fn tally(recording: &RecordingResults) -> String {
    let verdicts = recording.cases().map(|result| result.outcome.verdict).sorted().dedup_with_count();
    let mut counts = verdicts.map(|(count, verdict)| format!("{count} {verdict}")).join(", ");
    let unregistered = recording.cases().flat_map(|result| result.outcome.unregistered_codes().unique());
    for (count, code) in unregistered.sorted().dedup_with_count() {
        counts += &format!("; unregistered code {} in {}", code.0, counted(count, "case"));
    }
    let mut heading = format!("{BOLD}{}{BOLD:#}: {}", recording.device_id, counted(recording.cases().count(), "case"));
    if !recording.is_loader() {
        heading += &format!(" in {:.1} s", recording.effort.duration.as_secs_f64());
    }
    if recording.effort.left_out > 0 {
        heading += &format!("; --quick left out {}", recording.effort.left_out);
    }
    if recording.effort.faults_left_out > 0 {
        let left_out = format!(
            "Left out {} whose kernels fault, since no recording shows that this driver survives them on this system. \
             A fault may reset the GPU, and repeated resets may stop the system. To run them anyway, add --faults.",
            counted(recording.effort.faults_left_out, "case")
        );
        heading += &format!("\n{YELLOW}{}{YELLOW:#}", wrapped(&left_out, 2));
    }
    for label in &recording.provenance.labels {
        heading += &format!("\n{YELLOW}{}{YELLOW:#}", wrapped(label.meaning(), 2));
    }
    if counts.is_empty() { heading } else { format!("{heading}\n  {counts}") }
}

/// What `run` says when a device has finished. Changes wait for the [`conclusion`].
pub fn report(session: &Session, recording: &RecordingResults, list_all: bool) -> String {
    let is_few = recording.cases().count() <= MOST_LISTED;
    let is_listed = |result: &&CaseResult| {
        let is_new_death =
            result.pending == Some(Reason::Refreshed) && result.outcome.has_death() && !session.options.workers.refresh;
        list_all || is_few || is_new_death || session.options.strict && result.outcome.verdict.is_violation()
    };
    let is_news = |result: &&CaseResult| {
        result.status == Status::Unrecorded && !matches!(result.outcome.verdict, Verdict::Conforms | Verdict::Skipped)
    };
    let (listed, rest): (Vec<_>, Vec<_>) = recording.cases().filter(|result| !has_changed(result)).partition(is_listed);
    let mut parts = listed.into_iter().map(describe).collect_vec();
    match against_nearest(recording) {
        Some(comparison) => parts.push(comparison),
        // The run ends with its worst defects, which say more than its first deviations.
        None if is_first_run(session, recording) => {}
        None => parts.extend(abridged(rest.iter().copied().filter(is_news).map(describe).collect(), MOST_LISTED)),
    }
    parts.extend(marks(&rest));
    let changes = recording.cases().filter(|result| has_changed(result)).count();
    let standing =
        if changes == 0 { standing(session.options, recording) } else { format!("{changes} changed, listed below") };
    parts.push(format!("{}\n  {standing}\n", tally(recording)));
    parts.join("\n\n")
}

fn has_changed(result: &CaseResult) -> bool {
    result.change().is_some() || result.fails_in_sequence()
}

/// A line for each mark on these results.
pub fn marks(results: &[&CaseResult]) -> Option<String> {
    let marked =
        results.iter().filter_map(|result| Some((result.mark.as_ref()?.describe(), printable(&result.case.id))));
    let line = |(mark, ids): (String, Vec<String>)| match ids.len() - 1 {
        0 => format!("  {}: {mark}", ids[0]),
        more => format!("  {} and {more} more: {mark}", ids[0]),
    };
    let lines = marked.into_group_map().into_iter().map(line).sorted().join("\n");
    (!lines.is_empty()).then(|| format!("{BOLD}Marked{BOLD:#}\n{lines}"))
}

/// How a device with no baseline differs from the nearest recording.
pub fn against_nearest(recording: &RecordingResults) -> Option<String> {
    let nearest = recording.baseline.nearest.as_ref().filter(|_| !recording.baseline.exists)?;
    let unrecorded = recording.cases().filter(|result| result.status == Status::Unrecorded);
    let mut pairs = unrecorded.map(|result| (result, nearest.recorded(result.case))).collect_vec();
    // What only one of the two can run is a difference in features, and not in behaviour.
    pairs.retain(|(result, recorded)| was_run(recorded) && was_run(&result.record.outcomes));
    let total = Some(pairs.len()).filter(|total| *total > 0)?;
    pairs.retain(|(result, recorded)| !result.record.outcomes.iter().all(|outcome| outcome.resembles_any(recorded)));
    let classed = pairs.iter().map(|(result, recorded)| {
        (Change::between(recorded, &result.record.outcomes).unwrap_or(Change::Other), describe_change(result, recorded))
    });
    let (classes, changes): (Vec<_>, Vec<_>) = classed.sorted_by_key(|(class, _)| *class).unzip();
    let (colon, classes) = (if pairs.is_empty() { "" } else { ": " }, by_class(classes));
    let heading =
        format!("{} of {total} results differ from {}, the nearest recording{colon}{classes}", pairs.len(), nearest.id);
    Some([heading].into_iter().chain(abridged(changes, DIFFERENCES_SHOWN)).join("\n\n"))
}

/// Such as "2 regressions, 1 fix".
fn by_class(changes: Vec<Change>) -> String {
    changes.into_iter().sorted().dedup_with_count().map(|(count, class)| class.counted(count)).join(", ")
}

fn abridged(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most {
        let more = items.split_off(most).len();
        items.push(format!("… and {more} more, which the pending snapshots hold"));
    }
    items
}

/// Every change, regressions first, and then what to do about them. `None` if there is no change.
pub fn conclusion(results: &RunResults) -> Option<String> {
    let changed = results.recordings.iter().filter(|recording| recording.cases().any(has_changed)).collect_vec();
    let section = |heading: &str, belongs: &dyn Fn(&CaseResult) -> bool| {
        let items = changed.iter().flat_map(|recording| {
            let is_named = results.recordings.len() > 2 || recording.is_loader();
            let device = if is_named { format!("{}: ", recording.device_id) } else { String::new() };
            recording.cases().filter(|result| belongs(result)).map(move |result| device.clone() + &describe(result))
        });
        let items = items.collect_vec();
        (!items.is_empty()).then(|| format!("{BOLD}{heading} ({}){BOLD:#}\n\n{}", items.len(), items.join("\n\n")))
    };
    let class_of = |result: &CaseResult| match result.fails_in_sequence() {
        true => Some(Change::Regression),
        false => result.change().filter(|_| !result.is_excused),
    };
    let classes = Change::iter().map(|class| section(class.heading(), &|result| class_of(result) == Some(class)));
    let flaky = section("Changed, but marked flaky", &|result| result.change().is_some() && result.is_excused);
    let standings = changed
        .iter()
        .map(|recording| {
            format!("{BOLD}{}{BOLD:#}: {}", recording.device_id, standing(results.session.options, recording))
        })
        .join("\n");
    (!changed.is_empty()).then(|| classes.chain([flaky, Some(standings)]).flatten().join("\n\n"))
}

/// Tells, on standard error, what is neither a result nor a change.
pub fn warn(results: &RunResults) {
    let Session { options, catalogue, missing, .. } = results.session;
    for recording in &results.recordings {
        let passing = recording.cases().filter(|result| !result.fails_in_sequence());
        for (result, warm) in passing.filter_map(|result| Some((result, result.seen.warm_only.as_ref()?))) {
            terminal::warn(format_args!("{}: {}", recording.device_id, describe_warm_only(result, warm)));
        }
        stale_marks(catalogue, recording).iter().for_each(terminal::warn);
    }
    for driver in missing {
        if options.require_baseline {
            terminal::tell(format_args!(
                "{RED}failed{RED:#}: {}, so it was not tested (--require-baseline)",
                printable(&driver.message)
            ));
        } else if !driver.is_broken {
            terminal::warn(format_args!("{}. A recording shows that this driver had one", driver.message));
        }
    }
    results.idle_gate().inspect(|message| terminal::tell(format_args!("{RED}failed{RED:#}: {message}")));
}

/// How the run stands against the baseline, and what to do about it.
pub fn standing(options: &RunOptions, recording: &RecordingResults) -> String {
    let accept = options.accept_command(&recording.baseline.id);
    let colour = if recording.fails() { RED } else { YELLOW };
    let has_pending = recording.files.iter().any(|file| file.differs());
    let mut text = match differences(recording) {
        _ if !recording.baseline.exists && has_pending => {
            format!("{colour}no baseline for {}{colour:#}; to record this run as one: {accept}", recording.baseline.id)
        }
        some if has_pending => format!("{colour}{some}{colour:#}; to accept: {accept}"),
        _ if options.workers.wrap.is_some() => {
            "it ran under a tool, so it is not compared with the baseline".to_owned()
        }
        _ if !recording.cases().any(CaseResult::was_compared) => {
            format!("{YELLOW}no case was run, so nothing was compared{YELLOW:#}")
        }
        none if none.is_empty() => format!("{GREEN}nothing differs from the baseline{GREEN:#}"),
        some => format!("{colour}{some}{colour:#}"),
    };
    if recording.pending_from_earlier > 0 {
        let count = counted(recording.pending_from_earlier, "more result");
        text += &format!(
            "\n  {YELLOW}{count} from earlier runs still pending{YELLOW:#}; to see all that it would take: {accept} --dry-run"
        );
    }
    text
}

/// Such as "3 changed (2 regressions, 1 fix), 4 unrecorded".
fn differences(recording: &RecordingResults) -> String {
    let count = |holds: fn(&CaseResult) -> bool| recording.cases().filter(|result| holds(result)).count();
    let changes = recording.cases().filter_map(|result| result.pending.and(result.change())).collect_vec();
    let counts = [
        (changes.len(), &*format!("changed ({})", by_class(changes))),
        (count(|result| result.change().is_some() && result.pending.is_none()), "differing but marked flaky"),
        (count(|result| result.fails_in_sequence()), "going wrong after other cases"),
        (count(|result| result.pending == Some(Reason::Unrecorded)), "unrecorded"),
        (
            count(|result| result.pending == Some(Reason::Refreshed)),
            "unchanged but with detail that the baseline lacks",
        ),
        (recording.files.iter().map(|file| file.obsolete.len()).sum(), "no longer in the catalogue"),
    ];
    counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).join(", ")
}
