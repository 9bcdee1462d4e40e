//! One case's result on one device.

use std::{collections::BTreeMap, fmt, mem, num::ParseIntError, str::FromStr};

use itertools::Itertools;

use super::{format_1, render::lines_of};
use crate::{
    case::{Case, CaseFile, Fingerprint},
    judge::{Outcome, judge},
    spec::{Version, rules::RuleId},
    support::text::printable,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub hash: CaseHash,
    /// If it deviates: the case's description and its rules, for whoever reviews the file.
    pub notes: Vec<String>,
    /// Never empty. Several if the result varies from run to run; any of them then matches.
    pub outcomes: Vec<Outcome>,
}

/// One case file's records, by case name.
pub type Snapshot = BTreeMap<String, Record>;

/// Which definition of its case a record is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseHash {
    Current(Fingerprint),
    /// The record is as format 1 wrote it, and stays so until it meets its case.
    Format1(Fingerprint),
}

impl Record {
    /// Outcomes that agree count once.
    pub fn new(case: &Case, seen: impl IntoIterator<Item = Outcome>) -> Self {
        let mut outcomes = Vec::new();
        seen.into_iter().for_each(|outcome| outcome.add_to(&mut outcomes));
        if outcomes.len() > 1 {
            // A rare outcome is seen too seldom to tell its steady values from garbage.
            outcomes.iter_mut().for_each(Outcome::compare_no_values);
        }
        outcomes.sort();
        Self { hash: CaseHash::Current(case.fingerprint), notes: notes(case, &outcomes), outcomes }
    }

    pub fn is_for(&self, case: &Case) -> bool {
        self.hash == CaseHash::Current(case.fingerprint)
    }

    pub fn has_death(&self) -> bool {
        self.outcomes.iter().any(Outcome::has_death)
    }

    /// Changes when the driver's answers do, and not when they are judged again.
    pub(super) fn digest(&self) -> u32 {
        let digest = |outcome: &Outcome| {
            let lines = outcome.transcript.bare_facts().flat_map(|fact| lines_of(&fact)).join("\n");
            crc32fast::hash(format!("{}\n{lines}", self.hash).as_bytes())
        };
        self.outcomes.iter().map(digest).fold(0, u32::wrapping_add)
    }

    /// Does nothing if the case no longer makes the calls that were recorded.
    fn judge_again(&mut self, case: &Case, claimed: Version) {
        let is_format_1 = format_1::is_for(self, case, claimed);
        if is_format_1 || self.is_for(case) {
            let judged = mem::take(&mut self.outcomes).into_iter().map(|stored| {
                let transcript =
                    if is_format_1 { format_1::transcript(stored, case, claimed) } else { stored.transcript };
                judge(case, claimed, transcript)
            });
            *self = Self::new(case, judged);
        }
    }
}

fn notes(case: &Case, outcomes: &[Outcome]) -> Vec<String> {
    let Some(outcome) = outcomes.iter().find(|outcome| outcome.deviates()) else { return Vec::new() };
    let wrong_call = outcome.calls().find(|call| !call.is_allowed());
    // A case may cover several rules, of which a wrong answer breaks its function's and a failed check a guarantee.
    let is_broken = |id: &RuleId| wrong_call.map_or(id.is_guarantee(), |call| call.function == id.function.name);
    let rules = case.covers.iter().zip(&case.rule_words).max_set_by_key(|(id, _)| is_broken(id));
    let notes = [case.about.clone()].into_iter().chain(rules.iter().map(|(id, says)| format!("Rule {id}: {says}")));
    notes.map(|note| printable(&note.split_whitespace().join(" "))).filter(|note| !note.is_empty()).collect()
}

/// Gives each record whose case is in the file the verdict that the case's expectations give it today.
pub(super) fn judge_again(snapshot: &mut Snapshot, file: &CaseFile, claimed: Version) {
    for case in &file.cases {
        snapshot.get_mut(case.name()).into_iter().for_each(|record| record.judge_again(case, claimed));
    }
}

const FORMAT_1_PREFIX: &str = "1:";

impl fmt::Display for CaseHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Current(fingerprint) => write!(f, "{fingerprint}"),
            Self::Format1(fingerprint) => write!(f, "{FORMAT_1_PREFIX}{fingerprint}"),
        }
    }
}

impl FromStr for CaseHash {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.strip_prefix(FORMAT_1_PREFIX)
            .map_or_else(|| text.parse().map(Self::Current), |old| old.parse().map(Self::Format1))
    }
}

/// What a recording holds for a case.
pub enum Entry<'a> {
    Current(&'a [Outcome]),
    /// Recorded when the case made other calls, so it says nothing about this one.
    Outdated(&'a [Outcome]),
    Missing,
}

impl<'a> Entry<'a> {
    pub fn in_snapshot(snapshot: Option<&'a Snapshot>, case: &Case) -> Self {
        match snapshot.and_then(|snapshot| snapshot.get(case.name())) {
            Some(record) if record.is_for(case) => Self::Current(&record.outcomes),
            Some(record) => Self::Outdated(&record.outcomes),
            None => Self::Missing,
        }
    }

    /// Empty unless the entry is current.
    pub fn outcomes(&self) -> &'a [Outcome] {
        match self {
            Self::Current(outcomes) => outcomes,
            _ => &[],
        }
    }
}
