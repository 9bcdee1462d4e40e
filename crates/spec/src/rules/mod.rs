//! The ledger: the specification's error conditions and guarantees, read from `rules/`.

mod file;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fmt, str::FromStr};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Code, Function, Version};
use cl_errata_support::text::did_you_mean;

/// `function/code/n`. A guarantee, which is what a valid call promises, has the code `CL_SUCCESS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId {
    pub function: Function,
    /// `None` where the function fails by returning NULL.
    pub code: Option<Code>,
    pub number: u16,
}

impl RuleId {
    /// `key` is `code/n`.
    pub fn of(function: Function, key: &str) -> Result<Self> {
        let (code, number) = key.split_once('/').with_context(|| format!("`{key}` is not of the form code/n"))?;
        let code = match code {
            "NULL" => None,
            _ => Some(Code::parse(code).with_context(|| format!("unknown code `{code}`"))?),
        };
        Ok(Self {
            function,
            code,
            number: number.parse().with_context(|| format!("`{number}` is not a rule's number"))?,
        })
    }

    pub fn is_guarantee(self) -> bool {
        self.code == Some(Code::SUCCESS)
    }
}

impl FromStr for RuleId {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('/').filter(|(_, key)| key.contains('/'));
        let (function, key) = parts.with_context(|| format!("`{text}` is not of the form function/code/n"))?;
        Self::of(function_named(function)?, key)
    }
}

pub(crate) fn function_named(name: &str) -> Result<Function> {
    let hint = || did_you_mean(name, Function::all().map(|function| function.name));
    Function::named(name).with_context(|| format!("unknown function `{name}`{}", hint()))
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
    /// The name of its family, which is the same rule in each function that has it, or else a name of its own.
    /// Every guarantee has one, and no two rules of a function have the same.
    pub name: Option<String>,
    pub says: String,
    pub since: Version,
    pub until: Option<Version>,
    /// `None` for a core rule.
    pub extension: Option<String>,
    /// Why no recorded driver reaches a verdict on it.
    pub reason: Option<String>,
    /// How the specification is read, where that is not plain.
    pub reading: Option<String>,
    pub condition: Option<Condition>,
}

impl Rule {
    pub fn holds_in(&self, version: Version) -> bool {
        version >= self.since && self.until.is_none_or(|until| version < until)
    }
}

/// Its id, with its name if it has one.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))
    }
}

/// When a call breaks a rule. The expressions stay text until a program is watched.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Stated {
        /// The rule is broken if this holds before the call.
        when: Option<String>,
        /// It is also broken if this holds and the driver answers with the rule's code.
        if_refused: Option<String>,
        /// Such a refusal answers a fair question, such as whether there is a GPU.
        is_probe: bool,
    },
    /// Why no expression can tell.
    Undecidable(String),
}

/// A named expression that conditions may use.
#[derive(Clone, Debug)]
pub struct Definition {
    pub parameters: Vec<String>,
    pub body: String,
    /// A finding tells its value, and not what that was computed from.
    pub is_shown: bool,
}

pub type Definitions = BTreeMap<String, Definition>;

#[derive(Debug, Default)]
pub struct Ledger {
    rules: BTreeMap<RuleId, Rule>,
    /// Those that any function's conditions may use.
    pub definitions: Definitions,
    locals: BTreeMap<Function, Definitions>,
    like: BTreeMap<Function, Function>,
}

impl Ledger {
    /// The function's own definitions, over those of the function that it is `like`.
    pub fn definitions_of(&self, function: Function) -> Definitions {
        let owners = self.like.get(&function).into_iter().chain([&function]);
        owners.filter_map(|owner| self.locals.get(owner)).flat_map(Definitions::clone).collect()
    }

    /// The function's error conditions and guarantees.
    pub fn of(&self, function: Function) -> impl Iterator<Item = &Rule> {
        let from = self.rules.range(RuleId { function, code: None, number: 0 }..);
        from.map(|(_, rule)| rule).take_while(move |rule| rule.id.function == function)
    }

    pub fn get(&self, id: RuleId) -> Option<&Rule> {
        self.rules.get(&id)
    }

    /// The error conditions.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().filter(|rule| !rule.id.is_guarantee())
    }

    /// The codes of the function's error conditions.
    pub fn codes_of(&self, function: Function) -> Vec<Code> {
        let codes = self.of(function).filter(|rule| !rule.id.is_guarantee()).filter_map(|rule| rule.id.code);
        codes.dedup().sorted_by_key(|code| code.listing_order()).collect()
    }

    pub fn guarantees(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().filter(|rule| rule.id.is_guarantee())
    }
}
