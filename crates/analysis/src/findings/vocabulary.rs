//! The functions, constants and queries that a case uses, by which the nearest of several cases is found.

use std::collections::BTreeSet;

use crate::case::{Action, Call, Case, Expr, Pass};

pub struct Vocabulary<'a>(BTreeSet<&'a str>);

impl<'a> Vocabulary<'a> {
    pub fn of(case: &'a Case) -> Self {
        let steps = case.script.steps.iter().filter(|step| matches!(step.action, Action::Call(_) | Action::Let { .. }));
        let values = steps.flat_map(|step| [Pass::Control, Pass::Misuse].map(|pass| step.inputs(pass))).flatten();
        Self(values.flat_map(names).chain(case.script.calls().map(|call| call.function.name)).collect())
    }

    /// Only what is in the call's spoiled arguments.
    pub fn of_misuse(call: &'a Call) -> Self {
        Self(call.misuse.iter().filter_map(|(_, argument)| argument.value()).flat_map(names).collect())
    }

    /// How many names only one of the two has.
    pub fn distance(&self, other: &Self) -> usize {
        self.0.symmetric_difference(&other.0).count()
    }
}

fn names(value: &Expr) -> Vec<&str> {
    match value {
        Expr::Named(name, _) | Expr::Query { name, .. } => vec![name],
        _ => value.operands().into_iter().flat_map(names).collect(),
    }
}
