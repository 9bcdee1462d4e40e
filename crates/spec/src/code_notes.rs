//! What each code means and what to check first (`code-notes.toml`), and its reported causes (`code-reports.toml`).

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Code, REGISTERED};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodeNote {
    pub meaning: String,
    pub check: String,
    /// Functions that return it by an extension's rules.
    #[serde(default)]
    pub functions: Vec<String>,
    /// Why no case expects it.
    pub unprovoked: Option<String>,
    /// The rest is for unregistered codes.
    pub owner: Option<String>,
    #[serde(default)]
    pub informal_names: Vec<String>,
    #[serde(default)]
    pub proposed_names: Vec<String>,
}

/// Numbers that the registry has set aside, from `first` down to `last`.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReservedRange {
    pub first: i32,
    pub last: i32,
    pub owner: String,
}

/// A cause outside the failing call, from someone's public report.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReportedCause {
    #[serde(skip_serializing)]
    codes: Vec<Code>,
    /// Empty if the cause is not particular to any.
    #[serde(default)]
    pub functions: Vec<String>,
    pub cause: String,
    pub link: String,
}

#[derive(Default, Deserialize)]
struct Reports {
    report: Vec<ReportedCause>,
}

#[derive(Deserialize)]
pub struct CodeNotes {
    #[serde(skip)]
    reports: Reports,
    range: Vec<ReservedRange>,
    /// By number.
    unregistered: HashMap<String, CodeNote>,
    #[serde(flatten)]
    by_name: HashMap<String, CodeNote>,
}

impl CodeNotes {
    pub fn load() -> Result<Self> {
        let damaged = "the built-in notes on codes are damaged";
        let notes = toml::from_str(include_str!("../registry/code-notes.toml")).context(damaged)?;
        Ok(Self { reports: toml::from_str(include_str!("../registry/code-reports.toml")).context(damaged)?, ..notes })
    }

    pub fn reported_causes(&self, code: Code) -> impl Iterator<Item = &ReportedCause> {
        self.reports.report.iter().filter(move |report| report.codes.contains(&code))
    }

    pub fn on(&self, code: Code) -> Option<&CodeNote> {
        code.name().map_or_else(|| self.unregistered.get(&code.0.to_string()), |name| self.by_name.get(name))
    }

    pub fn range_of(&self, code: Code) -> Option<&ReservedRange> {
        self.range.iter().find(|range| (range.last..=range.first).contains(&code.0))
    }

    /// Every name that a code goes by, registered or not.
    pub fn names(&self) -> impl Iterator<Item = (&str, Code)> {
        let informal = self.unregistered().flat_map(|(code, note)| {
            note.informal_names.iter().chain(&note.proposed_names).map(move |name| (name.as_str(), code))
        });
        REGISTERED.iter().map(|code| (code.name, Code(code.value))).chain(informal)
    }

    /// The unregistered codes that have notes.
    pub fn unregistered(&self) -> impl Iterator<Item = (Code, &CodeNote)> {
        self.unregistered.iter().filter_map(|(number, note)| Some((Code::parse(number)?, note)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Function;

    #[test]
    fn each_report_names_known_codes_and_functions_and_has_a_link() {
        let notes = CodeNotes::load().unwrap();
        for report in &notes.reports.report {
            assert!(
                !report.codes.is_empty() && report.codes.iter().all(|code| notes.on(*code).is_some()),
                "{report:?}"
            );
            assert!(report.functions.iter().all(|name| Function::named(name).is_some()), "{report:?}");
            assert!(report.link.starts_with("https://"), "{report:?}");
        }
    }
}
