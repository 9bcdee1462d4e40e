//! What the specification allows a call to answer, by the version that the device claims.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    diagnostics::Diagnostics,
    node::{Node, Value},
};
use crate::spec::{Code, REGISTERED, Version, rules::Rule};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Expected {
    Codes(Vec<Code>),
    /// Any negative code.
    Error,
    Null,
    NonNull,
    /// The specification leaves it open.
    Anything,
}

impl Expected {
    pub fn keyword(word: &str) -> Option<Self> {
        let keywords = [Self::Error, Self::Null, Self::NonNull, Self::Anything];
        keywords.into_iter().find(|keyword| keyword.to_string().eq_ignore_ascii_case(word))
    }

    pub fn codes(&self) -> &[Code] {
        match self {
            Self::Codes(codes) => codes,
            _ => &[],
        }
    }

    pub fn requires_failure(&self) -> bool {
        match self {
            Self::Codes(codes) => !codes.contains(&Code::SUCCESS),
            Self::Error | Self::Null => true,
            Self::NonNull | Self::Anything => false,
        }
    }

    fn read(node: &Node, diagnostics: &Diagnostics) -> Option<Self> {
        if let Value::Text(word) = &node.value
            && let Some(keyword) = Self::keyword(word)
        {
            return Some(keyword);
        }
        let codes: Vec<Option<Code>> = node.flattened().into_iter().map(|item| read_code(item, diagnostics)).collect();
        if codes.is_empty() {
            diagnostics.error(node.span, "expected at least one code");
            return None;
        }
        codes.into_iter().unique().collect::<Option<_>>().map(Self::Codes)
    }
}

fn read_code(node: &Node, diagnostics: &Diagnostics) -> Option<Code> {
    let text = match &node.value {
        Value::Integer(value) => value.to_string(),
        Value::Text(text) => text.to_string(),
        _ => return node.mistyped("a code", diagnostics),
    };
    let code = Code::parse(&text);
    if code.is_none() {
        diagnostics.unknown(node.span, "code", &text, REGISTERED.iter().map(|code| code.name).chain(["any", "error"]));
    }
    if let Some(Code(number @ 1..)) = code
        && !Code(-number).is_unregistered()
    {
        diagnostics.error(node.span, format!("error codes are negative; did you mean `-{number}`?"));
        return None;
    }
    code
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Codes(codes) => write!(f, "{}", codes.iter().format(" or ")),
            Self::Error => f.write_str("error"),
            Self::Null => f.write_str("NULL"),
            Self::NonNull => f.write_str("non-NULL"),
            Self::Anything => f.write_str("any"),
        }
    }
}

/// Each entry holds from its version until the next. They ascend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation(pub Vec<(Version, Expected)>);

impl Expectation {
    pub fn for_version(&self, claimed: Version) -> &Expected {
        self.0.iter().rfind(|(since, _)| *since <= claimed).map_or(&Expected::Anything, |(_, expected)| expected)
    }

    pub fn alternatives(&self) -> impl Iterator<Item = &Expected> {
        self.0.iter().map(|(_, expected)| expected)
    }

    pub fn ever_requires_failure(&self) -> bool {
        self.alternatives().any(Expected::requires_failure)
    }

    /// The errors that are named, as rule ids name them: `None` stands for a NULL result.
    pub(super) fn errors(&self) -> Vec<Option<Code>> {
        let named = |expected: &Expected| match expected {
            Expected::Null => vec![None],
            _ => expected.codes().iter().copied().filter(|code| *code != Code::SUCCESS).map(Some).collect(),
        };
        self.alternatives().flat_map(named).collect()
    }

    pub(super) fn read(node: &Node, diagnostics: &Diagnostics) -> Option<Self> {
        let Value::Table(entries) = &node.value else {
            return Some(Self(vec![(Version::FIRST, Expected::read(node, diagnostics)?)]));
        };
        let rows = entries.iter().map(|entry| {
            let report = |error| diagnostics.error(entry.key_span, format!("{error}; as a key it needs quotes"));
            Some((entry.key.parse::<Version>().map_err(report).ok()?, Expected::read(&entry.node, diagnostics)?))
        });
        let mut rows: Vec<_> = rows.collect_vec().into_iter().collect::<Option<_>>()?;
        if rows.is_empty() {
            diagnostics.error(node.span, "expected at least one version");
            return None;
        }
        rows.sort();
        Some(Self(rows))
    }

    /// Leaves the answer open in the versions for which none of `rules` holds.
    pub(super) fn limited_to(&self, rules: &[&Rule]) -> Self {
        let changes = rules.iter().flat_map(|rule| [Some(rule.since), rule.until]).flatten().sorted();
        let expected = |version| match rules.iter().any(|rule| rule.holds_in(version)) {
            true => self.for_version(version).clone(),
            false => Expected::Anything,
        };
        Self(changes.map(|version| (version, expected(version))).dedup_by(|a, b| a.1 == b.1).collect())
    }
}
