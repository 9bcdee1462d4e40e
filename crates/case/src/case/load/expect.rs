//! Reads a step's `expect`.

use itertools::Itertools;

use super::{
    diagnostics::Diagnostics,
    node::{Node, Value},
};
use crate::{
    case::{Expectation, Expected},
    spec::{Code, Version, named_codes},
};

impl Expectation {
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
}

impl Expected {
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
        diagnostics.unknown(node.span, "code", &text, named_codes().map(|code| code.name).chain(["any", "error"]));
    }
    if let Some(Code(number @ 1..)) = code
        && !Code(-number).is_unregistered()
    {
        diagnostics.error(node.span, format!("error codes are negative; did you mean `-{number}`?"));
        return None;
    }
    code
}
