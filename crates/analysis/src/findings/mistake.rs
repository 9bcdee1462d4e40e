//! What a case does wrong, in forms that can be compared between cases and between functions.

use std::collections::BTreeSet;

use crate::{
    case::{Action, Argument, Call, Case, Expr},
    spec::Kind,
};

/// The case's id without the labels of its sweeps.
pub fn sweep_of(case: &Case) -> &str {
    let name_starts = case.id.len() - case.name().len();
    case.name().find('.').map_or(&case.id, |dot| &case.id[..name_starts + dot])
}

pub fn last_label(case: &Case) -> Option<&str> {
    case.name().rsplit_once('.').map(|(_, label)| label)
}

/// An `about` without the label of its sweep, which it gives in brackets at its end.
pub fn without_label(about: &str) -> &str {
    let split = about.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    split.filter(|(_, label)| !label.contains(' ')).map_or(about, |(text, _)| text)
}

/// The words of a sentence that carry its meaning, with source and destination alike.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wording(BTreeSet<String>);

/// The share of their words, in percent, that makes two sentences say the same thing.
pub const CLOSE: usize = 60;

const FILLERS: [&str; 20] = [
    "a", "an", "and", "as", "by", "for", "from", "has", "in", "is", "it", "its", "of", "on", "that", "the", "to",
    "which", "whose", "with",
];

impl Wording {
    pub fn of(sentence: &str) -> Self {
        let words = without_label(sentence).split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = words.map(|word| without_side(word).to_lowercase());
        Self(words.filter(|word| !word.is_empty() && !FILLERS.contains(&&**word)).collect())
    }

    pub fn in_common(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    /// Whether they have at least `percent` of all their words in common.
    pub fn shares(&self, other: &Self, percent: usize) -> bool {
        let common = self.in_common(other);
        common > 0 && 100 * common >= percent * (self.0.len() + other.0.len() - common)
    }
}

fn without_side(name: &str) -> &str {
    name.strip_prefix("src_").or(name.strip_prefix("dst_")).unwrap_or(name)
}

/// The names of the parameters that the call spoils, with source and destination alike. A count goes by its list.
pub fn spoiled_parameters(call: &Call) -> BTreeSet<&'static str> {
    let parameters = call.misuse.iter().map(|(position, _)| &call.function.parameters[*position]);
    parameters
        .map(|parameter| if let Kind::Count(list) = parameter.kind { list } else { without_side(parameter.name) })
        .collect()
}

/// The functions, constants and queries that a case names.
#[derive(PartialEq)]
pub struct Vocabulary<'a>(BTreeSet<&'a str>);

impl<'a> Vocabulary<'a> {
    pub fn of(case: &'a Case) -> Self {
        let mut words = Self(BTreeSet::new());
        for step in &case.script.steps {
            if let Action::Let { value, .. } = &step.action {
                words.add(value);
            }
            let Some(call) = step.call() else { continue };
            words.0.insert(call.function.name);
            for argument in call.arguments.iter().chain(call.misuse.iter().map(|(_, argument)| argument)) {
                words.add_argument(argument);
            }
        }
        words
    }

    /// Only the constants and queries in the call's spoiled arguments.
    pub fn of_misuse(call: &'a Call) -> Self {
        let mut words = Self(BTreeSet::new());
        call.misuse.iter().for_each(|(_, argument)| words.add_argument(argument));
        words
    }

    /// Unlike `SIZE_MAX`, those tell which check is meant.
    pub fn has_only_opencl_names(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|name| name.starts_with("CL_"))
    }

    fn add_argument(&mut self, argument: &'a Argument) {
        if let Argument::Value(value) = argument {
            self.add(value);
        }
    }

    fn add(&mut self, value: &'a Expr) {
        if let Expr::Named(name, _) | Expr::Query { name, .. } = value {
            self.0.insert(name);
        }
        value.operands().into_iter().for_each(|operand| self.add(operand));
    }

    /// How many words only one of the two has.
    pub fn distance(&self, other: &Self) -> usize {
        self.0.symmetric_difference(&other.0).count()
    }
}
