//! Tells defects apart. One has many shrunk forms, so they are grouped by the narrowest avoidance that cures them all.

use cl_errata_spec::{Effect, Function, rules::Ledger};
use itertools::Itertools;

use super::{Avoidance, Census, Trait};
use crate::program::{Failure, Note, OF_ORDER, Part, Program, Symptom};

/// Two failures that share only a commoner kind of call than this may well have two causes.
const DISTINCTIVE: f64 = 0.015;

pub struct Defect {
    family: Family,
    /// The function that refuses or answers, or the place of a crash: exact enough to stand for one defect.
    sign: Option<String>,
    /// Kinds of call that every form has needed, the rarest first.
    suspects: Vec<Avoidance>,
}

/// Failures of different families are never one defect.
#[derive(PartialEq)]
enum Family {
    /// Wrong bytes, a wrong order, a crash and a hang may all come of one mistake.
    Damage,
    /// The rule's name or id, and what came in place of its code.
    Misuse(String, String),
    /// The code, or the check.
    Other(String),
}

impl Defect {
    /// The program is shrunk, so it needs each of its calls.
    pub fn of(program: &Program, failure: &Failure, ledger: &Ledger, census: &Census) -> Self {
        let answer = failure.answer.as_ref().map(ToString::to_string).unwrap_or_default();
        let family = match &failure.symptom {
            Symptom::WrongBytes | Symptom::Crash | Symptom::Hang => Family::Damage,
            Symptom::BrokenPromise(label) if label.starts_with(OF_ORDER) => Family::Damage,
            Symptom::Refusal(..) => Family::Other(answer),
            Symptom::BrokenPromise(label) => Family::Other(label.replace(char::is_numeric, "")),
            Symptom::Misuse(rule) => {
                let name = ledger.get(*rule).and_then(|rule| rule.name.clone()).unwrap_or(rule.to_string());
                return Self {
                    family: Family::Misuse(name, answer),
                    sign: None,
                    suspects: vec![Avoidance::of_misuse(*rule)],
                };
            }
        };
        let failing = program.script().steps.get(failure.step).and_then(|step| step.call()).map(|call| call.function);
        let sign = match (&failure.symptom, program.notes.get(failure.step)) {
            (Symptom::Refusal(..), _) => failing.map(|function| function.to_string()),
            (Symptom::Crash, _) => failure.crash_site.clone(),
            (_, Some(Note::Promise(promise))) if promise.function.does(Effect::Queries) => {
                Some(promise.function.to_string())
            }
            _ => None,
        };
        let calls = |parts: &[Part]| {
            let suspect = |(step, note): (usize, &Note)| match note {
                Note::Call(part, call) => {
                    (parts.contains(part) || step == failure.step && *part != Part::Creates).then(|| call.clone())
                }
                Note::Misuse(rule) => Some(Avoidance::of_misuse(*rule)),
                _ => None,
            };
            program.notes.iter().enumerate().take(failure.step + 1).filter_map(suspect).collect_vec()
        };
        let has_acted = program
            .notes
            .iter()
            .take(failure.step + 1)
            .any(|note| matches!(note, Note::Call(Part::Acts, _) | Note::Misuse(_)));
        let ranks: [&[Part]; 2] =
            [if has_acted { &[Part::Acts] } else { &[Part::Creates, Part::Observes] }, &[Part::Serves]];
        let mut suspects = ranks.into_iter().map(calls).find(|calls| !calls.is_empty()).unwrap_or_default();
        if let Some(Note::Call(Part::Creates, call)) =
            program.notes.get(failure.step).filter(|_| failure.symptom != Symptom::Hang)
        {
            suspects.push(call.clone());
        }
        let whole = suspects.iter().flat_map(|call| &call.traits).find(|it| it.spans_functions());
        suspects.extend(whole.map(|it| Avoidance { function: None, traits: vec![*it] }));
        Self { family, sign, suspects: rarest_first(suspects, census) }
    }

    /// What keeps it out of later programs.
    pub fn avoidance(&self) -> Option<&Avoidance> {
        self.suspects.first()
    }

    pub(crate) fn culprit(&self) -> Option<Function> {
        self.suspects.iter().find_map(|suspect| suspect.function)
    }

    /// What sets the culprit's call apart, in words.
    pub(crate) fn particulars(&self) -> String {
        let call = self.suspects.iter().find(|suspect| suspect.function.is_some());
        call.into_iter()
            .flat_map(|call| &call.traits)
            .filter_map(Trait::words)
            .filter(|_| !matches!(self.family, Family::Misuse(..)))
            .unique()
            .join(", ")
    }

    /// Whether the other is a form of this one. If so, the avoidance now covers it too.
    pub fn absorb(&mut self, other: &Self, census: &Census) -> bool {
        if self.family != other.family {
            return false;
        }
        let is_sole = self.suspects.len() == 1 && other.suspects.len() == 1;
        let shared = match self.family {
            Family::Misuse(..) => other.suspects.clone(),
            _ => {
                let pairs = self.suspects.iter().cartesian_product(&other.suspects);
                let shared = pairs.filter_map(|(own, other)| own.joined(other));
                shared.filter(|it| is_sole || it.function.is_none() || census.share(it) <= DISTINCTIVE).collect_vec()
            }
        };
        let is_twin = self.avoidance().zip(other.avoidance()).is_some_and(|(own, other)| own.is_twin_of(other));
        let is_same = !shared.is_empty() || is_twin || self.sign.is_some() && self.sign == other.sign;
        if is_same {
            self.suspects = rarest_first(if shared.is_empty() { other.suspects.clone() } else { shared }, census);
        }
        is_same
    }
}

/// Of two that are as rare, the later call comes first.
fn rarest_first(mut suspects: Vec<Avoidance>, census: &Census) -> Vec<Avoidance> {
    suspects.reverse();
    suspects.sort_by_cached_key(|suspect| census.share(suspect).to_bits());
    suspects.dedup();
    suspects
}
