//! Checks a call step: its function, what it expects, and the rules that it covers.

use itertools::Itertools;

use super::{
    build::{Builder, Guards},
    node::{Node, Value},
};
use crate::{
    case::{Action, Argument, Call, Expectation, Expected, Expr, Pass, UnaryOp, Validity, ValueType},
    spec::{
        Code, Function, Returns,
        rules::{Rule, RuleId},
    },
};

impl<'a> Builder<'a> {
    pub(super) fn call_step(&mut self, step: &Node, name: &Node, guards: Guards) {
        let diagnostics = self.around.diagnostics;
        let expect = step.get("expect").and_then(|node| Expectation::read(node, diagnostics));
        let function = name.text(diagnostics).and_then(|text| {
            let found = Function::callable(text);
            if found.is_none() {
                diagnostics.unknown(name.span, "function", text, Function::all().map(|function| function.name));
            }
            found
        });
        let Some(function) = function else { return self.bind_reported(step) };

        let reported = diagnostics.count();
        let (arguments, misuse) = self.arguments(function, step, &guards);
        let covered = expect.iter().cartesian_product(step.all("covers"));
        let rules: Vec<&Rule> = covered.filter_map(|(expect, node)| self.rule(node, function, expect)).collect();
        let covers: Vec<RuleId> = rules.iter().map(|rule| rule.id).collect();
        let is_by_version = step.get("expect").is_some_and(|node| matches!(node.value, Value::Table(_)));
        let expect = expect.map(|expect| if is_by_version { expect } else { expect.limited_to(&rules) });
        let mut call = Call {
            validity: validity(expect.as_ref(), !misuse.is_empty(), &covers),
            covers,
            function,
            arguments,
            misuse,
            expect,
            code: (!self.frame.in_fixture).then(|| self.bind("code", ValueType::Integer, &guards)),
            result: self.result(function, step, &guards),
            until: None,
            release: if let Returns::Object(kind) = function.returns { Function::releasing(kind) } else { None },
            label: self.text_under(step, "as"),
            despite_missing_extension: self.requires_absence_of(function),
        };
        call.until = step.get("until").map(|until| self.expression(until).expr);
        if diagnostics.count() == reported {
            self.check_sense(&call, step);
        }
        self.push(Action::Call(call), &guards);
        if let Some(conditions) = step.get("check") {
            self.checks(conditions, None, &Guards { shows: None, ..guards });
        }
    }

    fn result(&mut self, function: Function, step: &Node, guards: &Guards) -> Option<crate::case::Slot> {
        let value_type = match function.returns {
            Returns::Status | Returns::Integer => ValueType::Integer,
            Returns::Object(handle) => ValueType::Handle(handle),
            Returns::Address => ValueType::Pointer,
            Returns::Nothing => {
                self.around.diagnostics.error(step.get("let")?.span, format!("{function} returns nothing"));
                ValueType::Any
            }
        };
        self.bind_result(step, value_type, guards)
    }

    fn requires_absence_of(&self, function: Function) -> bool {
        let absent = function.extension().map(|name| Expr::Unary(UnaryOp::Not, Expr::Extension(name.into()).into()));
        self.script.requires.iter().any(|requirement| Some(&requirement.condition) == absent.as_ref())
    }

    /// Rejects steps that are well-formed but could only mislead.
    fn check_sense(&self, call: &Call, step: &Node) {
        let error = |key, message: &str| self.around.diagnostics.error(step.get(key).unwrap_or(step).span, message);
        let is_spoilt = |call: &Call| call.misuse.iter().any(|(position, misuse)| *misuse != call.arguments[*position]);
        let Some(expect) = &call.expect else {
            if step.get("covers").is_some() && step.get("expect").is_none() {
                error("covers", "a step that covers a rule needs `expect`");
            }
            return;
        };
        if call.function.returns == Returns::Integer {
            return error("expect", "this is no OpenCL function; `let` its result, and `record` that");
        }
        self.check_expectation_in_block(expect, step.get("expect").unwrap_or(step));
        let differs_from_control = is_spoilt(call) || step.get("only").is_some() || self.script.has_control();
        if call.validity == Validity::Misuse && !differs_from_control {
            if step.get("misuse").is_some() {
                error("misuse", "this misuse changes nothing");
            } else if !self.requires_a_lack() {
                error(
                    "expect",
                    "an expected error needs a `misuse`, here or in an earlier step, so that a control can run",
                );
            }
        }
        let supplies_errcode =
            (0..call.arguments.len()).any(|at| *call.argument(at, Pass::Misuse) == Argument::Errcode);
        let gives_code = call.function.returns == Returns::Status || supplies_errcode;
        let gives_pointer = matches!(call.function.returns, Returns::Object(_) | Returns::Address);
        for expected in expect.alternatives() {
            match expected {
                Expected::Null | Expected::NonNull if !gives_pointer => error("expect", "this call returns no pointer"),
                Expected::Codes(_) | Expected::Error
                    if !gives_code && (gives_pointer || expected.requires_failure()) =>
                {
                    error("expect", "this call gives no code; expect `NULL`, `non-NULL` or `any`");
                }
                _ => {}
            }
        }
    }

    fn rule(&self, node: &Node, function: Function, expect: &Expectation) -> Option<&'a Rule> {
        let (diagnostics, ledger) = (self.around.diagnostics, self.around.ledger);
        let codes = expect.rule_codes();
        let Some(&first_code) = codes.first() else {
            diagnostics.error(node.span, "only a step that expects a named code can cover a rule");
            return None;
        };
        let id = match &node.value {
            Value::Integer(_) if first_code.is_some_and(|code| code.is_unregistered()) => {
                diagnostics.error(node.span, "the first expected code is unregistered, so it has no rules");
                return None;
            }
            Value::Integer(number) => {
                RuleId { function, code: first_code, number: u16::try_from(*number).unwrap_or(0) }.to_string()
            }
            Value::Text(name) if !name.contains('/') => {
                let Some(rule) = ledger.of(function).find(|rule| rule.name.as_deref() == Some(name)) else {
                    let known = ledger.of(function).filter_map(|rule| rule.name.as_ref());
                    diagnostics.unknown(node.span, &format!("rule of {function}"), name, known);
                    return None;
                };
                rule.id.to_string()
            }
            Value::Text(text) if text.matches('/').count() == 1 => format!("{function}/{text}"),
            Value::Text(text) => text.to_string(),
            _ => return node.mistyped("a rule's name, number or id", diagnostics),
        };
        let Some(rule) = id.parse().ok().and_then(|id| ledger.get(id)) else {
            let known = ledger.rules().chain(ledger.guarantees()).map(|rule| rule.id.to_string());
            diagnostics.unknown(node.span, "rule", &id, known);
            return None;
        };
        if rule.id.function != function {
            diagnostics.error(node.span, format!("{} is not a rule of {function}", rule.id));
        } else if !codes.contains(&rule.id.code) {
            diagnostics.error(node.span, format!("none of the expected codes is that of {}", rule.id));
        }
        Some(rule)
    }
}

fn validity(expect: Option<&Expectation>, spoils_an_argument: bool, covers: &[RuleId]) -> Validity {
    // A call that has no valid form spoils no argument, so only its rule shows the mistake.
    let has_invalid_object = covers.iter().filter_map(|id| id.code).any(|code| Code::INVALID_OBJECTS.contains(&code));
    match expect {
        Some(expect) if expect.ever_requires_failure() => Validity::Misuse,
        Some(expect) if expect.alternatives().any(Expected::requires_success) => Validity::Valid,
        Some(_) if spoils_an_argument || has_invalid_object => Validity::LeftOpen,
        _ => Validity::Valid,
    }
}
