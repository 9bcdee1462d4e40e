//! Brings a record of format 1 up to date. That format hashed a case's expectations too, and stored judged lines.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;

use super::{CaseHash, Record};
use crate::{
    case::{Action, Case, Expectation, Expected, Fingerprint, Step, Tag},
    judge::{Answer, Fact, ObservedCall, Outcome, Outputs, StepCursor, Transcript, Unknown, Verdict, is_cleaned_up},
    spec::{Function, Returns, Version},
};

/// For each case of the catalogue that format 1 was released with, its hash then and that of the case that asks the same
/// now.
static RELEASED: LazyLock<HashMap<Fingerprint, Fingerprint>> = LazyLock::new(|| {
    let pair = |line: &str| line.split(' ').filter_map(|hash| hash.parse().ok()).collect_tuple();
    include_str!("format-1-hashes.txt").lines().filter_map(pair).collect()
});

/// Whether the record is of format 1, and was made with the calls that the case makes now.
pub fn is_for(record: &Record, case: &Case, claimed: Version) -> bool {
    let CaseHash::Format1(recorded) = record.hash else { return false };
    let is_same = |case: &Case| {
        Fingerprint::in_format_1(&case.script, case.new_process.as_ref(), case.has(Tag::Fault)) == recorded
    };
    // A user's own case may have been corrected since. The hash shows whether we guess its old expectations right.
    let was_corrected = |is_plain| is_same(&as_recorded(case, &record.outcomes[0].transcript, claimed, is_plain));
    RELEASED.get(&recorded) == Some(&case.fingerprint) || is_same(case) || was_corrected(false) || was_corrected(true)
}

/// The case with the expectations and labels that the record shows: for all versions, or else for the claimed one.
fn as_recorded(case: &Case, transcript: &Transcript, claimed: Version, is_plain: bool) -> Case {
    let (mut cursor, mut old) = (StepCursor::new(case), case.clone());
    let mut steps =
        [&mut old.script].into_iter().chain(&mut old.new_process).flat_map(|it| &mut it.steps).collect_vec();
    for fact in &transcript.0 {
        let Some((number, _)) = cursor.advance_to(fact) else { continue };
        match (&mut steps[number].action, fact) {
            (Action::Call(planned), Fact::Call { call, .. }) => {
                planned.label.clone_from(&call.label);
                let Some(Expectation(by_version)) = &mut planned.expect else { continue };
                match by_version.iter_mut().rfind(|(since, _)| *since <= claimed).filter(|_| !is_plain) {
                    Some((_, expected)) => expected.clone_from(&call.expected),
                    None => *by_version = vec![(Version::FIRST, call.expected.clone())],
                }
            }
            (
                Action::Check { label: planned, .. } | Action::Record { label: planned, .. },
                Fact::Value { label, .. },
            ) => {
                planned.clone_from(label);
            }
            _ => {}
        }
    }
    old
}

/// The facts behind the stored lines, with a note wherever format 1 lost some.
pub fn transcript(stored: Outcome, case: &Case, claimed: Version) -> Transcript {
    let (mut cursor, mut facts) = (StepCursor::new(case), Vec::new());
    let lacks_clean_up = is_cleaned_up(case) && stored.verdict != Verdict::Skipped && !stored.has_death();
    let mut lines = stored.transcript.0.into_iter().peekable();
    let (mut has_deviated, mut has_guessed) = (false, false);
    while let Some(mut fact) = lines.next() {
        let mut deviates = matches!(fact, Fact::Value { value: 0, is_check: true, .. });
        if let Fact::Call { call, outputs, .. } = &mut fact {
            let broken = lines.next_if(|next| outputs_shown_by(next).is_some()).as_ref().and_then(outputs_shown_by);
            *outputs = broken.unwrap_or_else(|| implied_outputs(call, stored.verdict, claimed));
            deviates = broken.is_some() || !call.is_allowed();
        }
        let steps = likeliest_steps(&cursor, &fact, claimed, has_deviated);
        has_guessed |= steps.len() > 1;
        facts.push(match steps.first() {
            Some(number) => cursor.assign(fact, *number),
            None => fact,
        });
        let stops = matches!(facts.last(), Some(Fact::Blocker { .. } | Fact::Error(_))) && case.new_process.is_some();
        if (deviates || stops) && !has_deviated && cursor.remaining().next().is_some() {
            facts.push(Fact::Unknown(Unknown::LaterAnswers));
        }
        has_deviated |= deviates || stops;
    }
    facts.extend(has_guessed.then_some(Fact::Unknown(Unknown::Steps)));
    facts.extend(lacks_clean_up.then_some(Fact::Unknown(Unknown::CleanUp)));
    Transcript(facts)
}

/// Format 1 showed a call's wrong outputs as a failed check after it.
fn outputs_shown_by(fact: &Fact) -> Option<Outputs> {
    let Fact::Value { label, value: 0, is_check: true, .. } = fact else { return None };
    [Outputs::Object, Outputs::NoObject, Outputs::Event]
        .into_iter()
        .find(|odd| odd.broken_effect().is_some_and(|it| it.0 == label))
}

/// With no such check, the outputs were right only where they were judged.
fn implied_outputs(call: &ObservedCall, verdict: Verdict, claimed: Version) -> Outputs {
    let Some(function) = Function::named(&call.function).filter(|_| !call.answer.is_death()) else {
        return Outputs::Usual;
    };
    let gives_object = matches!(function.returns, Returns::Object(_) | Returns::Address);
    let possible = [gives_object.then_some(Outputs::Object), function.event_output().map(|_| Outputs::Event)];
    let was_judged =
        |odd: Outputs| call.is_allowed() && call.expected != Expected::Anything && odd.is_forbidden(call, claimed);
    match call.answer {
        Answer::Unwritten if matches!(verdict, Verdict::Accepted | Verdict::WrongEffect) => Outputs::Object,
        _ if possible.into_iter().flatten().all(was_judged) => Outputs::Usual,
        _ => Outputs::Unknown,
    }
}

/// A line does not name its step, and those of steps that did not run, or that followed a deviation, are missing.
fn likeliest_steps(cursor: &StepCursor, fact: &Fact, claimed: Version, has_deviated: bool) -> Vec<usize> {
    let likeness = |step: &Step| match (&step.action, fact) {
        (Action::Call(planned), Fact::Call { call, .. }) => {
            [planned.label == call.label, *planned.expected_on(claimed) == call.expected, planned.expect.is_some()]
        }
        (Action::Check { label: planned, .. }, Fact::Value { label, is_check, .. }) => {
            [planned == label, *is_check, true]
        }
        (Action::Record { label: planned, .. }, Fact::Value { label, is_check, .. }) => {
            [planned == label, !is_check, true]
        }
        _ => [false; 3],
    };
    let may_be_missing = |step: &Step| has_deviated || step.when.is_some() || !likeness(step)[0] || !likeness(step)[2];
    let candidates = cursor.candidates(fact).take_while_inclusive(|(_, step)| may_be_missing(step));
    candidates.max_set_by_key(|(_, step)| likeness(step)).into_iter().map(|(number, _)| number).collect()
}
