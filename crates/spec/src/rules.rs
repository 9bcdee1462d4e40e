//! The ledger: the specification's error conditions and guarantees, read from `rules/`.

use std::{collections::BTreeMap, fmt, str::FromStr};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::{Code, Function, Version};
use cl_errata_support::files::Folder;

const FORMAT: i64 = 1;

/// `function/code/n`. A guarantee, which is what a valid call promises, has the code `CL_SUCCESS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId {
    pub function: Function,
    /// `None` where the function fails by returning NULL.
    pub code: Option<Code>,
    pub number: u16,
}

impl RuleId {
    pub fn is_guarantee(self) -> bool {
        self.code == Some(Code::SUCCESS)
    }
}

impl FromStr for RuleId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let [function, code, number] = text.split('/').collect::<Vec<_>>()[..] else {
            bail!("`{text}` is not of the form function/code/n");
        };
        Ok(Self {
            function: Function::named(function).with_context(|| format!("unknown function `{function}`"))?,
            code: match code {
                "NULL" => None,
                _ => Some(Code::parse(code).with_context(|| format!("unknown code `{code}`"))?),
            },
            number: number.parse().with_context(|| format!("`{number}` is not a rule's number"))?,
        })
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map_or("NULL", |code| code.name().unwrap_or("unregistered"));
        write!(f, "{}/{code}/{}", self.function, self.number)
    }
}

#[derive(Debug)]
pub struct Rule {
    pub id: RuleId,
    pub says: String,
    pub since: Version,
    pub until: Option<Version>,
    /// `None` for a core rule.
    pub extension: Option<String>,
    /// Why no recorded driver reaches a verdict on it.
    pub reason: Option<String>,
}

impl Rule {
    pub fn holds_in(&self, version: Version) -> bool {
        version >= self.since && self.until.is_none_or(|until| version < until)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    says: String,
    since: Option<Version>,
    until: Option<Version>,
    extension: Option<String>,
    reason: Option<String>,
}

#[derive(Debug, Default)]
pub struct Ledger(BTreeMap<RuleId, Rule>);

impl Ledger {
    pub fn load(folder: &Folder) -> Result<Self> {
        let mut ledger = Self::default();
        for file in folder.files_ending(".toml")? {
            let text = folder.read_text(&file)?;
            ledger.add(&text).with_context(|| format!("in {}", folder.show(&file)))?;
        }
        Ok(ledger)
    }

    fn add(&mut self, text: &str) -> Result<()> {
        let mut functions: toml::Table = text.parse()?;
        ensure!(functions.remove("format") == Some(FORMAT.into()), "expected `format = {FORMAT}`");
        for (function, entries) in functions {
            let entries: BTreeMap<String, Entry> = entries.try_into().with_context(|| format!("under {function}"))?;
            for (key, Entry { says, since, until, extension, reason }) in entries {
                let id: RuleId = format!("{function}/{key}").parse()?;
                let since = since.unwrap_or(Version::FIRST).max(id.function.since());
                let extension = extension.or(id.function.extension().map(str::to_owned));
                let earlier = self.0.insert(id, Rule { id, says, since, until, extension, reason });
                ensure!(earlier.is_none(), "{id} is stated twice");
            }
        }
        Ok(())
    }

    pub fn get(&self, id: RuleId) -> Option<&Rule> {
        self.0.get(&id)
    }

    /// The error conditions.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.0.values().filter(|rule| !rule.id.is_guarantee())
    }

    /// The codes of the function's error conditions.
    pub fn codes_of(&self, function: Function) -> Vec<Code> {
        let codes = self.rules().filter(|rule| rule.id.function == function).filter_map(|rule| rule.id.code);
        codes.dedup().sorted_by_key(|code| code.listing_order()).collect()
    }

    pub fn guarantees(&self) -> impl Iterator<Item = &Rule> {
        self.0.values().filter(|rule| rule.id.is_guarantee())
    }
}
