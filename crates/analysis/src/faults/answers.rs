//! The questions that people ask about faults, answered in words from one device's recording.

use itertools::Itertools;
use serde::Serialize;

use super::{AFTERMATH, CATCH_ALL, Effect, FIRST_CALLS, Group, Kind, KindLink, cuda};
use crate::{
    case::Tag,
    cell::is_error,
    grid::Grid,
    judge::{Answer, Line},
    support::text::counted,
};

#[derive(Serialize)]
pub struct Question {
    question: String,
    answer: String,
}

pub(super) fn questions(
    grid: &Grid,
    groups: &[Group],
    unmeasured: &[KindLink],
    pairings: &[cuda::Pairing],
    column: usize,
) -> Vec<Question> {
    let code = CATCH_ALL.0;
    let giving = kinds(groups, |_| true).into_iter().filter(|kind| kind.gives_catch_all(column)).collect_vec();
    let which = match &giving[..] {
        [] => "None.".to_owned(),
        some => format!("{}: {}.", counted(some.len(), "kind"), some.iter().map(|kind| kind.name).join(", ")),
    };
    [
        ("What does a fault do?".to_owned(), Some(effects(groups))),
        ("Does it print anything?".to_owned(), printed(grid, column)),
        ("Which faults were not run?".to_owned(), not_run(unmeasured)),
        (format!("Which faults give {code}?"), Some(which)),
        ("At which call?".to_owned(), (!giving.is_empty()).then(|| calls(groups, &giving, column))),
        (format!("Does {code} mean that a kernel faulted?"), other_causes(grid, column)),
        ("Can the faults be told apart?".to_owned(), Some(distinctions(groups, column))),
        ("What does CUDA say of them?".to_owned(), cuda::behind(CATCH_ALL, pairings)),
        ("What survives?".to_owned(), Some(survivors(groups, column)).filter(|answer| !answer.is_empty())),
    ]
    .into_iter()
    .filter_map(|(question, answer)| Some(Question { question, answer: answer? }))
    .collect()
}

fn kinds<'a>(groups: &[Group<'a>], wanted: impl Fn(Effect) -> bool) -> Vec<&'a Kind<'a>> {
    groups.iter().filter(|group| wanted(group.effect())).flat_map(|group| group.kinds.iter().copied()).collect()
}

fn effects(groups: &[Group]) -> String {
    let effects = [
        (Effect::Reported, "an error"),
        (Effect::Fatal, "a crash or a hang"),
        (Effect::Refused, "a refused launch"),
        (Effect::Unnoticed, "success from every call"),
    ];
    let counts = effects.map(|(effect, words)| (kinds(groups, |own| own == effect).len(), words));
    let listed = counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{words} for {count}"));
    format!("Of {} measured: {}.", counted(kinds(groups, |_| true).len(), "kind"), listed.format(", "))
}

/// Recordings hold answers, so this is stated by hand, for the implementations whose whole purpose is to print.
fn printed(grid: &Grid, column: usize) -> Option<String> {
    let said = "Yes. Oclgrind describes an invalid access on standard error, with the line of the kernel's source. \
                Recordings hold only what calls return.";
    (grid.subjects[column].implementation.as_deref() == Some("oclgrind")).then(|| said.to_owned())
}

fn not_run(unmeasured: &[KindLink]) -> Option<String> {
    let names = unmeasured.iter().map(|kind| kind.name).join(", ");
    (!unmeasured.is_empty())
        .then(|| format!("{}, about which nothing is known here: {names}.", counted(unmeasured.len(), "kind")))
}

fn calls(groups: &[Group], giving: &[&Kind], column: usize) -> String {
    let catch_all = Answer::Code(CATCH_ALL);
    let concerned = groups.iter().filter(|group| group.kinds.iter().any(|kind| kind.gives_catch_all(column)));
    let first = FIRST_CALLS.iter().enumerate().filter_map(|(place, (_, call))| {
        let answers = concerned.clone().flat_map(|group| &group.symptoms.first_answers[place]);
        let answers = answers.sorted().dedup().join(" or ");
        (!answers.is_empty()).then(|| format!("{call} gives {answers}"))
    });
    let later = giving.iter().flat_map(|kind| kind.lines(column)).filter_map(|(_, line)| match line {
        Line::Call(call) if call.answer == catch_all && call.label.is_some() => Some(&*call.function),
        _ => None,
    });
    let later = later.sorted().dedup().join(", ");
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

fn distinctions(groups: &[Group], column: usize) -> String {
    let noticed =
        groups.iter().filter(|group| matches!(group.effect(), Effect::Reported | Effect::Fatal)).collect_vec();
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
    let giving = groups.iter().map(|group| group.kinds.iter().filter(|kind| kind.gives_catch_all(column)).count());
    match giving.filter(|count| *count > 0).exactly_one() {
        Ok(count @ 2..) if noticed.len() > 1 => {
            format!("{overall} The {count} that give {} are all alike.", CATCH_ALL.0)
        }
        _ => overall,
    }
}

fn survivors(groups: &[Group], column: usize) -> String {
    let situations = [
        (Effect::Reported, "After an error"),
        (Effect::Fatal, "After a crash or a hang"),
        (Effect::Unnoticed, "After a fault that no call reported"),
    ];
    let sentence = |(effect, situation)| {
        let kinds = kinds(groups, |own| own == effect);
        let fates = AFTERMATH.iter().filter_map(|(label, attempt)| {
            let answers = kinds.iter().flat_map(|kind| kind.answers(column, label));
            let fate = match answers.map(|answer| is_error(answer) || answer.is_death()).minmax().into_option()? {
                (false, false) => "works",
                (true, true) => "fails",
                _ => "sometimes fails",
            };
            Some((attempt, fate))
        });
        match &fates.collect_vec()[..] {
            [] => None,
            all if all.len() == AFTERMATH.len() && all.iter().all(|(_, fate)| *fate == "works") => {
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
