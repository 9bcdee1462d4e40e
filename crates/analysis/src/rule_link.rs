//! A rule as pages, bug reports and JSON show it.

use serde::Serialize;

use crate::spec::{Version, rules::Rule};

#[derive(Serialize)]
pub struct RuleLink<'a> {
    pub id: String,
    name: Option<&'a str>,
    function: &'static str,
    code: &'static str,
    says: &'a str,
    reading: Option<&'a str>,
    since: Option<Version>,
    until: Option<Version>,
    extension: Option<&'a str>,
    specification: String,
}

impl<'a> RuleLink<'a> {
    pub fn to(rule: &'a Rule) -> Self {
        Self {
            id: rule.id.to_string(),
            name: rule.name.as_deref(),
            function: rule.id.function.name,
            code: rule.id.code.map_or("NULL", |code| code.name().unwrap_or("unregistered")),
            says: &rule.says,
            reading: rule.reading.as_deref(),
            since: Some(rule.since).filter(|since| *since > Version::FIRST),
            until: rule.until,
            extension: rule.extension.as_deref(),
            specification: rule.id.function.specification_url(),
        }
    }
}
