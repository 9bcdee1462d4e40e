//! `marks.toml`: notes that are kept with a recording. No command writes it.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::parse::without_format;
use crate::support::text::printable;

pub const FILE: &str = "marks.toml";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Mark {
    /// Where a known defect is tracked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Its result varies. A change is told, and fails a run only if the case has become worse than its record.
    pub flaky: bool,
    /// Why the case is not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip: Option<String>,
    /// Of a race, as a run of its reproducer printed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rate {
    pub violations: u32,
    pub rounds: u32,
}

impl Mark {
    pub fn varies(&self) -> bool {
        self.flaky || self.rate.is_some()
    }

    pub fn is_known_defect(&self) -> bool {
        !self.flaky && self.skip.is_none()
    }

    /// One line, such as "known defect: wraps at 64 bits, https://…".
    pub fn describe(&self) -> String {
        let kind = match self {
            Self { skip: Some(_), .. } => "skipped",
            Self { flaky: true, .. } => "flaky",
            _ => "known defect",
        };
        let rate = self.rate.map(|Rate { violations, rounds }| format!("in {violations} of {rounds} rounds"));
        let details = [&self.skip, &self.note, &rate, &self.link].into_iter().flatten().map(|text| text.trim());
        let details = details.filter(|text| !text.is_empty()).join(", ").replace('\n', " ");
        printable(&if details.is_empty() { kind.to_owned() } else { format!("{kind}: {details}") })
    }

    fn checked(self) -> Result<Self> {
        ensure!(self != Self::default(), "it needs `link`, `note`, `flaky = true` or `skip`");
        ensure!(self.skip.as_ref().is_none_or(|reason| !reason.trim().is_empty()), "`skip` needs a reason");
        let is_possible = |rate: Rate| rate.violations <= rate.rounds && rate.rounds > 0;
        ensure!(self.rate.is_none_or(is_possible), "`rate` needs some rounds, and no more violations than rounds");
        let is_web = |link: &String| {
            ["https://", "http://"].iter().any(|scheme| link.starts_with(scheme))
                && !link.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        ensure!(
            self.link.as_ref().is_none_or(is_web),
            "a link must start with https:// and have no spaces; other text goes in `note`"
        );
        Ok(self)
    }
}

/// In the order of the file, each under a case's id, in which `*` stands for any text.
#[derive(Clone, Default)]
pub struct Marks(Vec<(WildMatch, Mark)>);

impl Marks {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mark = |(cases, value): (String, toml::Value)| {
            ensure!(value.is_table(), "`{cases}` is not under the id of a case, such as [\"buffer-read/past-end\"]");
            let mark = value.try_into().map_err(anyhow::Error::new).and_then(Mark::checked);
            Ok((WildMatch::new(cases.trim()), mark.with_context(|| format!("in the mark for `{cases}`"))?))
        };
        without_format(text.parse()?)?.into_iter().map(mark).collect::<Result<_>>().map(Self)
    }

    /// The first that matches.
    pub fn of(&self, case_id: &str) -> Option<&Mark> {
        self.0.iter().find(|(cases, _)| cases.matches(case_id)).map(|(_, mark)| mark)
    }

    pub fn skips(&self, case_id: &str) -> bool {
        self.of(case_id).is_some_and(|mark| mark.skip.is_some())
    }

    pub fn iter(&self) -> impl Iterator<Item = &(WildMatch, Mark)> {
        self.0.iter()
    }
}
