//! What the specification allows a call to answer, by the version that the device claims.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::spec::{Code, Version, rules::Rule};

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

    pub fn requires_success(&self) -> bool {
        *self == Self::NonNull || self.codes() == [Code::SUCCESS]
    }

    pub fn requires_failure(&self) -> bool {
        match self {
            Self::Codes(codes) => !codes.contains(&Code::SUCCESS),
            Self::Error | Self::Null => true,
            Self::NonNull | Self::Anything => false,
        }
    }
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

    pub(super) fn ever_requires_failure(&self) -> bool {
        self.alternatives().any(Expected::requires_failure)
    }

    /// The codes under which rules for these answers are filed, errors first. `None` stands for a NULL result.
    pub(super) fn rule_codes(&self) -> Vec<Option<Code>> {
        let named = |expected: &Expected| match expected {
            Expected::Null => vec![None],
            Expected::NonNull => vec![Some(Code::SUCCESS)],
            _ => expected.codes().iter().copied().map(Some).collect(),
        };
        self.alternatives().flat_map(named).sorted_by_key(|code| *code == Some(Code::SUCCESS)).collect()
    }

    /// Leaves the answer open in the versions for which none of `rules` holds, if there are any.
    pub(super) fn limited_to(&self, rules: &[&Rule]) -> Self {
        if rules.is_empty() {
            return self.clone();
        }
        let changes = rules.iter().flat_map(|rule| [Some(rule.since), rule.until]).flatten().sorted();
        let expected = |version| match rules.iter().any(|rule| rule.holds_in(version)) {
            true => self.for_version(version).clone(),
            false => Expected::Anything,
        };
        Self(changes.map(|version| (version, expected(version))).dedup_by(|a, b| a.1 == b.1).collect())
    }
}
