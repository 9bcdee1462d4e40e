//! Kinds of fault that look alike to a program.

use std::collections::BTreeSet;

use itertools::{Either, Itertools};
use serde::Serialize;

use super::{AFTERMATH, CALLBACKS, EVENT_STATUS, FIRST_CALLS, GUARD_CHANGED, Kind, KindLink};
use crate::{cell::is_error, judge::Answer, paraphrase, spec::Code};

/// Kinds of fault that a program cannot tell apart by its first call or by the event's status.
pub(super) struct Group<'a> {
    pub symptoms: Symptoms<'a>,
    pub kinds: Vec<&'a Kind<'a>>,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symptoms<'a> {
    /// The call that refused the launch or its arguments, so that the kernel never ran, and its answer.
    pub refusals: BTreeSet<(&'a str, &'a Answer)>,
    pub first_answers: [BTreeSet<&'a Answer>; 4],
    pub event_statuses: BTreeSet<i128>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Effect {
    Reported,
    Fatal,
    Refused,
    Unnoticed,
}

#[derive(Serialize)]
pub(super) struct GroupView<'a> {
    effect: Effect,
    kinds: Vec<KindLink<'a>>,
    /// What each first call answers, and then what was seen afterwards.
    first: Vec<Reading<'a>>,
    later: Vec<Reading<'a>>,
}

#[derive(Serialize)]
struct Reading<'a> {
    label: &'a str,
    value: String,
}

impl<'a> Group<'a> {
    pub fn effect(&self) -> Effect {
        let Symptoms { refusals, first_answers, event_statuses } = &self.symptoms;
        if first_answers.iter().flatten().any(|answer| answer.is_death()) {
            Effect::Fatal
        } else if first_answers.iter().flatten().any(|answer| is_error(answer))
            || event_statuses.iter().any(|status| *status < 0)
        {
            Effect::Reported
        } else if !refusals.is_empty() {
            Effect::Refused
        } else {
            Effect::Unnoticed
        }
    }

    pub fn view(&self, column: usize) -> GroupView<'a> {
        let first = FIRST_CALLS.iter().zip(&self.symptoms.first_answers);
        let first = first.map(|((_, call), answers)| (*call, answers.iter().join(" or ")));
        let status =
            (EVENT_STATUS, self.symptoms.event_statuses.iter().map(|status| status_in_words(*status)).join(" or "));
        let callbacks = CALLBACKS.map(|label| (label, self.callback(column, label)));
        let aftermath = AFTERMATH.map(|(label, _)| {
            (label, self.kinds.iter().flat_map(|kind| kind.answers(column, label)).sorted().dedup().join(" or "))
        });
        GroupView {
            effect: self.effect(),
            kinds: self.kinds.iter().map(|kind| kind.link()).collect(),
            first: readings(
                self.symptoms.refusals.iter().map(|(call, answer)| (*call, answer.to_string())).chain(first),
            ),
            later: readings(
                [status, (paraphrase::label(GUARD_CHANGED), self.guard(column))]
                    .into_iter()
                    .chain(callbacks)
                    .chain(aftermath),
            ),
        }
    }

    /// Whether a callback fires can depend on which call meets the fault.
    fn callback(&self, column: usize, label: &str) -> String {
        let records = self.kinds.iter().flat_map(|kind| kind.records(column, label));
        let (fired, silent): (BTreeSet<_>, BTreeSet<_>) =
            records.partition_map(
                |(first_call, value)| {
                    if value != 0 { Either::Left(first_call) } else { Either::Right(first_call) }
                },
            );
        match (fired.is_empty(), silent.is_empty()) {
            (true, true) => String::new(),
            (true, false) => "no".to_owned(),
            (false, true) => "yes".to_owned(),
            _ if fired.is_disjoint(&silent) => format!("only if the first call is {}", fired.iter().join(" or ")),
            _ => "sometimes".to_owned(),
        }
    }

    fn guard(&self, column: usize) -> String {
        let having = |changed: bool| {
            let kinds = self.kinds.iter();
            let kinds =
                kinds.filter(|kind| kind.records(column, GUARD_CHANGED).any(|(_, value)| (value != 0) == changed));
            Some(kinds.map(|kind| kind.name).join(", ")).filter(|names| !names.is_empty())
        };
        let (changed, intact) = (having(true), having(false));
        changed
            .map(|names| format!("yes for {names}"))
            .into_iter()
            .chain(intact.map(|names| format!("no for {names}")))
            .join("; ")
    }
}

fn readings<'a>(all: impl Iterator<Item = (&'a str, String)>) -> Vec<Reading<'a>> {
    all.filter(|(_, value)| !value.is_empty()).map(|(label, value)| Reading { label, value }).collect()
}

fn status_in_words(status: i128) -> String {
    match i32::try_from(status) {
        Ok(0) => "CL_COMPLETE (0)".to_owned(),
        Ok(error @ ..0) => Code(error).to_string(),
        _ => status.to_string(),
    }
}
