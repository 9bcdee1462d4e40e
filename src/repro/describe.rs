//! A case's steps in short C, a line each, without the declarations and error handling of a reproducer.

use std::ops::Range;

use itertools::Itertools;

use super::{
    notation::{self, Notation, callback_name},
    quote::{self, INDENT},
};
use crate::case::{Action, Block, BlockKind, Call, Case, Pass, Script, Validity};

/// Plain text, which the caller must escape for its own format. An invalid argument follows `/* NAME: invalid */`.
pub fn describe_steps(case: &Case) -> Vec<String> {
    let afterwards =
        case.new_process.iter().flat_map(|later| [vec!["/* In a new process: */".to_owned()], script(later)]);
    script(&case.script).into_iter().chain(afterwards.flatten()).collect()
}

fn script(script: &Script) -> Vec<String> {
    let names = script.variables.iter().map(|variable| variable.name.clone()).collect_vec();
    let must_fail = script.calls().any(|call| call.validity == Validity::Misuse);
    Describer { script, notation: Notation { names: &names }, must_fail }.steps(0..script.steps.len())
}

struct Describer<'a> {
    script: &'a Script,
    notation: Notation<'a>,
    /// Otherwise the arguments under test may be valid, as a limit itself is.
    must_fail: bool,
}

impl Describer<'_> {
    fn steps(&self, range: Range<usize>) -> Vec<String> {
        let mut lines = Vec::new();
        for (index, step) in self.script.outer_steps(range).filter(|(_, step)| step.runs_in(Pass::Misuse)) {
            let when = step.when.as_ref().map(|condition| format!("if ({}) ", self.notation.expression(condition)));
            lines.push(when.unwrap_or_default() + &self.action(&step.action));
            if step.block().is_some() {
                lines.extend(self.steps(self.script.body_of(index)).iter().map(|line| format!("{INDENT}{line}")));
                lines.push("}".to_owned());
            }
        }
        lines
    }

    fn action(&self, action: &Action) -> String {
        let show = |expr| self.notation.expression(expr);
        let labelled = |verb, expr, label: &str| format!("{verb}({}); /* {} */", show(expr), quote::comment(label));
        match action {
            Action::Call(call) => self.call(call),
            Action::Let { slot, value } => format!("{} = {};", self.notation.names[slot.0], show(value)),
            Action::Require { condition, because } => labelled("skip_unless", condition, because),
            Action::Check { condition, label } => labelled("check", condition, label),
            Action::Record { value, label } => labelled("print", value, label),
            Action::Write { to, from, bytes } => format!("memmove({}, {}, {});", show(to), show(from), show(bytes)),
            Action::Pause { milliseconds } => format!("usleep({milliseconds} * 1000);"),
            Action::Block(Block { kind, counter, .. }) => {
                let name = counter.map_or("round", |slot| &self.notation.names[slot.0]);
                match kind {
                    BlockKind::Loop(rounds) => format!("for ({name} = 0; {name} < {}; {name}++) {{", show(rounds)),
                    BlockKind::Threads(threads) if counter.is_none() => {
                        format!("{{ /* on {threads} threads at once */")
                    }
                    BlockKind::Threads(threads) => {
                        format!("{{ /* on {threads} threads at once; {name} is the thread's number */")
                    }
                    BlockKind::InCallback(callback) => {
                        format!("{{ /* inside the first call of {} */", callback_name(*callback))
                    }
                }
            }
        }
    }

    fn call(&self, call: &Call) -> String {
        let arguments = call.function.parameters.iter().enumerate().map(|(position, parameter)| {
            let argument = self.notation.argument(call.argument(position, Pass::Misuse));
            match self.notation.valid_argument(call, position) {
                Some(_) => format!(
                    "/* {}: {} */ {argument}",
                    parameter.name,
                    if self.must_fail { "invalid" } else { "under test" }
                ),
                None => argument,
            }
        });
        let result = call.result.map(|slot| format!("{} = ", self.notation.names[slot.0])).unwrap_or_default();
        let mut line = format!("{result}{}({});", call.function, arguments.format(", "));
        if let Some(condition) = &call.until {
            line = format!("do {line} while (!({}));", self.notation.expression(condition));
        }
        let label = call.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default();
        let remark =
            notation::expectation(call).map(|expected| quote::comment(&format!("{label}expected: {expected}")));
        line.extend(remark.map(|remark| format!(" /* {remark} */")));
        line
    }
}
