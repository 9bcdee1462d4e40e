//! What each code means and what to check first, from `code-notes.toml`.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Code;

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
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservedRange {
    pub first: i32,
    pub last: i32,
    pub owner: String,
}

#[derive(Deserialize)]
pub struct CodeNotes {
    range: Vec<ReservedRange>,
    /// By number.
    unregistered: HashMap<String, CodeNote>,
    #[serde(flatten)]
    by_name: HashMap<String, CodeNote>,
}

impl CodeNotes {
    pub fn load() -> Result<Self> {
        toml::from_str(include_str!("code-notes.toml")).context("the built-in notes on codes are damaged")
    }

    pub fn on(&self, code: Code) -> Option<&CodeNote> {
        code.name().map_or_else(|| self.unregistered.get(&code.0.to_string()), |name| self.by_name.get(name))
    }

    pub fn range_of(&self, code: Code) -> Option<&ReservedRange> {
        self.range.iter().find(|range| (range.last..=range.first).contains(&code.0))
    }

    /// The unregistered code that goes by this name, in any letter case, with or without `CL_`.
    pub fn informally_named(&self, text: &str) -> Option<Code> {
        let is_it =
            |name: &String| [name, name.trim_start_matches("CL_")].iter().any(|name| name.eq_ignore_ascii_case(text));
        self.unregistered()
            .find(|(_, note)| note.informal_names.iter().chain(&note.proposed_names).any(is_it))
            .map(|(code, _)| code)
    }

    /// The unregistered codes that have notes.
    pub fn unregistered(&self) -> impl Iterator<Item = (Code, &CodeNote)> {
        self.unregistered.iter().filter_map(|(number, note)| Some((Code::parse(number)?, note)))
    }
}
