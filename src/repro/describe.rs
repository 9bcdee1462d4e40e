//! A case's steps, a line each.

use itertools::Itertools;

use super::{
    notation::{self, Notation},
    quote::visible,
};
use crate::case::{Action, Argument, Call, Case, Pass, Script, Step};

/// Plain text, which the caller must escape for its own format.
pub fn describe_steps(case: &Case) -> Vec<String> {
    let afterwards = case.new_process.iter().flat_map(script).map(|line| format!("in a new process: {line}"));
    script(&case.script).into_iter().chain(afterwards).collect()
}

fn script(script: &Script) -> Vec<String> {
    let names = script.variables.iter().map(|variable| variable.name.clone()).collect_vec();
    script.steps.iter().map(|each| step(each, &Notation { names: &names })).collect()
}

fn step(step: &Step, notation: &Notation) -> String {
    let labelled = |verb, expr, label: &str| match notation.expression(expr) {
        shown if label.is_empty() || label == shown => format!("{verb} {shown}"),
        shown => format!("{verb} {shown}: {}", visible(label)),
    };
    let action = match &step.action {
        Action::Call(made) => call(made, notation),
        Action::Let { slot, value } => format!("{} = {}", notation.names[slot.0], notation.expression(value)),
        Action::Require { condition, because } => labelled("require", condition, because),
        Action::Check { condition, label } => labelled("check", condition, label),
        Action::Record { value, label } => labelled("record", value, label),
    };
    let pass = match step.only {
        Some(Pass::Control) => "control only: ",
        Some(Pass::Misuse) => "misuse only: ",
        None => "",
    };
    let when = step.when.as_ref().map(|condition| format!("if {}: ", notation.expression(condition)));
    format!("{pass}{}{action}", when.unwrap_or_default())
}

fn call(call: &Call, notation: &Notation) -> String {
    let arguments = call.function.parameters.iter().enumerate().filter_map(|(position, parameter)| {
        let (name, argument) = (parameter.name, call.argument(position, Pass::Misuse));
        match (notation.valid_argument(call, position), argument) {
            (Some(valid), _) => Some(format!("{name} = {} [misuse; valid: {valid}]", notation.argument(argument))),
            (None, Argument::Errcode) => None,
            (None, Argument::Value(value)) if notation::is_blank(value) => None,
            (None, _) => Some(format!("{name} = {}", notation.argument(argument))),
        }
    });
    let mut line = call.result.map(|slot| format!("{} = ", notation.names[slot.0])).unwrap_or_default();
    line += &format!("{}({})", call.function, arguments.format(", "));
    line.extend(call.until.iter().map(|condition| format!(" until {}", notation.expression(condition))));
    line.extend(call.label.iter().map(|label| format!(" \"{}\"", visible(label))));
    line.extend(notation::expectation(call).map(|expected| format!(" expects {expected}")));
    line
}
