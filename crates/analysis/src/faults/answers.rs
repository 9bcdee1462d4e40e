//! The questions that people ask about faults, answered in words from one device's recording.

use itertools::Itertools;

use super::{ATTEMPTS, CATCH_ALL, Effect, FaultSummary, Group, Measured, cuda, failures, with_effect};
use crate::{case::Tag, evidence::grouped, grid::Grid, judge::Answer, support::text::counted};

/// Recordings hold answers, so this is stated by hand, for the implementation whose whole purpose is to print.
const WHAT_OCLGRIND_PRINTS: &str = "Yes. Oclgrind describes an invalid access on standard error, with the line of the \
                                    kernel's source. Recordings hold only what calls return.";

pub(super) fn questions(summary: &FaultSummary, grid: &Grid, column: usize) -> Vec<(String, String)> {
    let (code, FaultSummary { groups, unmeasured, .. }) = (CATCH_ALL.0, summary);
    let giving = groups.iter().flat_map(|group| &group.kinds).filter(|kind| kind.gives_catch_all).collect_vec();
    let which = match &giving[..] {
        [] => "None.".to_owned(),
        some => format!("{}: {}.", counted(some.len(), "kind"), some.iter().map(|it| it.kind.name).join(", ")),
    };
    let prints = grid.subjects[column].implementation.as_deref() == Some("oclgrind");
    let not_run =
        format!("{}, about which nothing is known here: {}.", counted(unmeasured.len(), "kind"), unmeasured.join(", "));
    let answers = [
        ("What does a fault do?", Some(effects(summary))),
        ("Does it print anything?", prints.then(|| WHAT_OCLGRIND_PRINTS.to_owned())),
        ("Which faults were not run?", (!unmeasured.is_empty()).then_some(not_run)),
        (&format!("Which faults give {code}?"), Some(which)),
        ("At which call?", (!giving.is_empty()).then(|| calls(&giving))),
        (&format!("Does {code} mean that a kernel faulted?"), other_causes(grid, column)),
        ("Can the faults be told apart?", Some(distinctions(groups))),
        ("What does CUDA say of them?", cuda::behind(CATCH_ALL, &summary.cuda)),
        ("What survives?", Some(survivors(groups)).filter(|answer| !answer.is_empty())),
    ];
    answers.into_iter().filter_map(|(question, answer)| Some((question.to_owned(), answer?))).collect()
}

fn effects(summary: &FaultSummary) -> String {
    let effects = [
        (Effect::Reported, "an error"),
        (Effect::Fatal, "a crash or a hang"),
        (Effect::Refused, "a refused launch"),
        (Effect::Unnoticed, "success from every call"),
    ];
    let counts = effects.map(|(effect, words)| (with_effect(&summary.groups, effect).count(), words));
    let listed = counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{words} for {count}"));
    format!("Of {} measured: {}.", counted(summary.measured, "kind"), listed.format(", "))
}

fn calls(giving: &[&Measured]) -> String {
    let first = giving.iter().flat_map(|kind| &kind.symptoms.first_answers);
    let first = grouped(first.flat_map(|(call, answers)| answers.iter().map(move |answer| (call, answer))));
    let first =
        first.iter().map(|(call, answers)| format!("{call} gives {}", answers.iter().sorted().dedup().format(" or ")));
    let later = giving.iter().flat_map(|kind| &kind.trials).flat_map(|trial| trial.outcome.calls().skip(1));
    let later = later
        .filter(|call| call.answer == Answer::Code(CATCH_ALL))
        .map(|call| &call.function)
        .sorted()
        .dedup()
        .join(", ");
    let later = if later.is_empty() { later } else { format!(" Later calls that give {}: {later}.", CATCH_ALL.0) };
    format!("As the first call after such a fault, {}.{later}", first.format("; "))
}

fn other_causes(grid: &Grid, column: usize) -> Option<String> {
    let catch_all = Answer::Code(CATCH_ALL);
    let sightings = grid.cases().filter(|(_, case)| !case.has(Tag::Fault)).filter_map(|(row, _)| {
        let mut calls = row.cells[column].outcomes().iter().flat_map(|outcome| outcome.calls());
        calls.find(|call| call.answer == catch_all).map(|call| &*call.function)
    });
    let functions = sightings.sorted().collect_vec();
    (!functions.is_empty()).then(|| {
        let cases = counted(functions.len(), "case");
        format!("No. It also comes in {cases} with no faulting kernel, from {}.", functions.iter().dedup().join(", "))
    })
}

fn distinctions(groups: &[Group]) -> String {
    let noticed = groups.iter().filter(|group| matches!(group.effect, Effect::Reported | Effect::Fatal)).collect_vec();
    let total = noticed.iter().map(|group| group.kinds.len()).sum();
    let overall = match (total, noticed.len()) {
        (0, _) => return "No. None of them shows in a call's answer or in the event's status.".to_owned(),
        (1, _) => return "Only one kind shows at all.".to_owned(),
        (_, 1) => format!("No. All {total} kinds that show give the same answers."),
        (_, distinct) if distinct == total => format!("Yes. Each of the {total} kinds that show has its own answers."),
        (_, distinct) => {
            format!("Only in part. The {total} kinds that show fall into {distinct} groups with equal answers.")
        }
    };
    let giving = groups.iter().map(|group| group.kinds.iter().filter(|kind| kind.gives_catch_all).count());
    match giving.filter(|count| *count > 0).exactly_one() {
        Ok(count @ 2..) if noticed.len() > 1 => {
            format!("{overall} The {count} that give {} are all alike.", CATCH_ALL.0)
        }
        _ => overall,
    }
}

fn survivors(groups: &[Group]) -> String {
    let situations = [
        (Effect::Reported, "After an error"),
        (Effect::Fatal, "After a crash or a hang"),
        (Effect::Unnoticed, "After a fault that no call reported"),
    ];
    let sentence = |(effect, situation)| {
        let trials = with_effect(groups, effect).flat_map(|kind| kind.trials.clone()).collect_vec();
        let fates = ATTEMPTS.iter().filter_map(|(attempt, name)| match failures(&trials, *attempt)? {
            (true, _) => Some((name, "fails")),
            (_, true) => Some((name, "sometimes fails")),
            _ => Some((name, "works")),
        });
        match &fates.collect_vec()[..] {
            [] => None,
            all if all.len() == ATTEMPTS.len() && all.iter().all(|(_, fate)| *fate == "works") => {
                Some(format!("{situation}, everything that was tried works, the same queue included."))
            }
            some => {
                let fates = some.iter().map(|(attempt, fate)| format!("{attempt} {fate}"));
                Some(format!("{situation}: {}.", fates.format("; ")))
            }
        }
    };
    situations.into_iter().filter_map(sentence).join(" ")
}
