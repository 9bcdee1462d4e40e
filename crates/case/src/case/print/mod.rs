//! From a case back to TOML. Loading what is printed gives the same case.
//!
//! Groups, families, sweeps and sequences come out expanded. Fixtures keep their names, and the file's own are defined.

mod expression;
#[cfg(test)]
mod tests;

use std::{cell::Cell, ops::Range};

use itertools::Itertools;
use toml::{Table, Value};

use super::{
    Action, Argument, BlockKind, Call, Case, Expectation, Expected, Expr, Pass, Script, Slot, Step, ValueType,
};
use crate::spec::{Code, Kind, Type, Version, rules::Ledger};

type Keys = Vec<(&'static str, Value)>;

impl Case {
    pub fn to_toml(&self, ledger: &Ledger) -> String {
        let mut keys: Keys = vec![("name", self.name().into()), ("about", self.about.as_str().into())];
        keys.extend(self.situation.as_deref().map(|situation| ("situation", situation.into())));
        keys.extend(self.note.as_deref().map(|note| ("note", note.into())));
        keys.extend(listed("links", self.links.iter().map(String::as_str)));
        keys.extend(listed("tags", self.tags.iter().map(ToString::to_string)));
        keys.extend(listed("requires", self.script.requires.iter().map(|requirement| &*requirement.text)));
        let (mut text, mut definitions) = (table("[[case]]", keys), Vec::new());
        for (path, script) in
            [("case.step", &self.script)].into_iter().chain(self.new_process.iter().map(|it| ("case.new_process", it)))
        {
            let printer = Printer { script, ledger, next_fixture: Cell::new(0) };
            text += &printer.steps(path, 0..script.steps.len(), 0);
            definitions.extend(printer.definitions());
        }
        let capabilities = self.script.names.capabilities.iter().map(|(name, condition)| {
            let printer = Printer { script: &self.script, ledger, next_fixture: Cell::new(0) };
            (&**name, printer.value(condition, None))
        });
        definitions.extend(
            Some(capabilities.collect_vec()).filter(|all| !all.is_empty()).map(|all| table("[capability]", all)),
        );
        format!("format = 1\n{text}{}", definitions.iter().unique().format(""))
    }
}

fn table(header: &str, keys: Vec<(&str, Value)>) -> String {
    format!("\n{header}\n{}", keys.iter().map(|(key, value)| format!("{key} = {value}\n")).format(""))
}

/// Nothing for an empty list, and a single item as itself.
fn listed<T: Into<Value>>(key: &'static str, items: impl Iterator<Item = T>) -> Option<(&'static str, Value)> {
    let mut items = items.map(Into::into).collect_vec();
    Some((key, if items.len() > 1 { items.into() } else { items.pop()? }))
}

struct Printer<'a> {
    script: &'a Script,
    ledger: &'a Ledger,
    /// The first that is not mentioned yet. A fixture is made where it is first mentioned, so their order must hold.
    next_fixture: Cell<usize>,
}

impl Printer<'_> {
    fn definitions(&self) -> impl Iterator<Item = String> {
        let own = self.script.names.fixtures.iter().enumerate().filter(|(_, fixture)| !fixture.is_built_in);
        own.map(|(index, fixture)| {
            let path = format!("fixture.{}", self.name(fixture.slot));
            let is_shared = self.script.steps[fixture.steps.end - 1].shared_as.is_some();
            self.next_fixture.set(index + 1);
            table(&format!("[{path}]"), Vec::from_iter(is_shared.then(|| ("shared", true.into()))))
                + &self.steps(&format!("{path}.steps"), fixture.steps.clone(), index + 1)
        })
    }

    /// Without the steps of the fixtures from `first_fixture` on, which a mention brings back.
    fn steps(&self, path: &str, range: Range<usize>, first_fixture: usize) -> String {
        let (script, mut text) = (self.script, String::new());
        for (index, step) in script.outer_steps(range) {
            let next_block = script.steps.get(index + 1).and_then(Step::block);
            // The loader puts a check of its own before the steps in a callback.
            let is_implied =
                step.block().is_none() && next_block.is_some_and(|it| matches!(it.kind, BlockKind::InCallback(_)));
            if !is_implied && !script.names.fixtures[first_fixture..].iter().any(|it| it.steps.contains(&index)) {
                let when = step.when.as_ref().map(|when| ("when", self.value(when, None)));
                let only =
                    step.only.map(|pass| ("only", if pass == Pass::Control { "control" } else { "misuse" }.into()));
                let shows = step.shows.map(|shows| ("shows", shows.to_string().into()));
                text += &table(
                    &format!("[[{path}]]"),
                    self.action(&step.action).into_iter().chain(when).chain(only).chain(shows).collect(),
                );
                text += &self.steps(&format!("{path}.steps"), script.body_of(index), first_fixture);
            }
        }
        text
    }

    fn action(&self, action: &Action) -> Keys {
        let typed = |expr, wanted: Type| self.value(expr, Some(wanted.into()));
        match action {
            Action::Call(call) => self.call(call),
            Action::Let { slot, value } => {
                let is_cast = self.script.variables[slot.0].value_type == ValueType::Any;
                vec![("let", self.name(*slot).into()), ("value", self.value(value, is_cast.then_some(ValueType::Any)))]
            }
            Action::Require { condition, because } => {
                vec![("require", self.value(condition, None)), ("because", because.as_str().into())]
            }
            Action::Check { condition, label } => {
                let text = self.expression(condition);
                let label = (*label != text).then(|| ("as", label.as_str().into()));
                [("check", text.into())].into_iter().chain(label).collect()
            }
            Action::Record { value, label } => {
                vec![("record", typed(value, Type::Long)), ("as", label.as_str().into())]
            }
            Action::Write { to, from, bytes } => {
                vec![
                    ("write", typed(to, Type::Pointer)),
                    ("from", typed(from, Type::Pointer)),
                    ("bytes", typed(bytes, Type::Size)),
                ]
            }
            Action::Pause { milliseconds } => vec![("pause", i64::from(*milliseconds).into())],
            Action::Block(block) => {
                let kind = match &block.kind {
                    BlockKind::Loop(rounds) => ("count", typed(rounds, Type::Long)),
                    BlockKind::Threads(threads) => ("threads", (*threads).into()),
                    BlockKind::InCallback(callback) => ("in_callback", self.callback(*callback).into()),
                };
                block.counter.map(|slot| ("for", self.name(slot).into())).into_iter().chain([kind]).collect()
            }
        }
    }

    fn call(&self, call: &Call) -> Keys {
        let is_spoilt = |position| call.misuse.iter().any(|(spoilt, _)| *spoilt == position);
        let is_needed = |(position, argument): &(usize, &Argument)| {
            let kind = call.function.parameters[*position].kind;
            let list = if let Kind::Count(list) = kind { call.function.position(list) } else { None };
            // A count that is left out follows its list into the misuse.
            **argument != Argument::left_out(kind, list.map(|list| &call.arguments[list]))
                || list.is_some_and(is_spoilt) && !is_spoilt(*position)
        };
        let mut keys: Keys = vec![("call", call.function.name.into())];
        keys.extend(self.arguments("args", call, call.arguments.iter().enumerate().filter(is_needed).collect()));
        keys.extend(self.arguments("misuse", call, call.misuse.iter().map(|(at, argument)| (*at, argument)).collect()));
        keys.extend(call.expect.as_ref().map(|expect| ("expect", self.expectation(call, expect))));
        let rules = call.covers.iter().filter_map(|id| self.ledger.get(*id));
        keys.extend(listed(
            "covers",
            rules.map(|rule| rule.name.as_ref().map_or(rule.id.to_string(), ToString::to_string)),
        ));
        keys.extend(call.result.map(|slot| ("let", self.name(slot).into())));
        keys.extend(call.label.as_deref().map(|label| ("as", label.into())));
        keys.extend(call.until.as_ref().map(|until| ("until", self.expression(until).into())));
        keys
    }

    /// In the order of the parameters, but for one that would make a fixture too early.
    fn arguments(
        &self,
        key: &'static str,
        call: &Call,
        mut left: Vec<(usize, &Argument)>,
    ) -> Option<(&'static str, Value)> {
        let mut table = Table::new();
        while !left.is_empty() {
            let (next, fixtures) = (self.next_fixture.get(), &self.script.names.fixtures);
            let is_in_turn = |(_, argument): &(usize, &Argument)| {
                let mut slots = argument.value().map(Expr::variables).into_iter().flatten();
                slots.find_map(|slot| fixtures[next..].iter().position(|it| it.slot == slot)).unwrap_or(0) == 0
            };
            let (position, argument) = left.remove(left.iter().position(is_in_turn).unwrap_or(0));
            let parameter = &call.function.parameters[position];
            table.insert(parameter.name.to_owned(), self.argument(parameter.kind, argument));
        }
        (!table.is_empty()).then(|| (key, table.into()))
    }

    fn argument(&self, kind: Kind, argument: &Argument) -> Value {
        let list = |items: &[Expr], wanted| items.iter().map(|item| self.value(item, wanted)).collect_vec().into();
        match (argument, kind) {
            (Argument::Value(Expr::Array(of, items)), Kind::List(element))
                if *of == element && element != Type::Float =>
            {
                list(items, Some(element.into()))
            }
            (Argument::Value(Expr::Array(Type::ULong, items)), Kind::Properties | Kind::Memory) => list(items, None),
            (Argument::Value(Expr::Struct(layout, items)), _) => {
                let given = layout.fields().iter().zip(items).filter(|(_, item)| **item != Expr::Number(0));
                Value::Table(
                    given
                        .map(|((name, of), item)| ((*name).to_owned(), self.value(item, Some((*of).into()))))
                        .collect(),
                )
            }
            (Argument::Value(value), _) => self.value(value, Some(kind.passed_as().into())),
            (Argument::Out(Some((slot, of))), _) if kind == Kind::Out(*of) => {
                format!("out({})", self.name(*slot)).into()
            }
            (Argument::Out(Some((slot, of))), _) => format!("out({}, {of})", self.name(*slot)).into(),
            (Argument::Callback(Some(callback)), _) => format!("callback({})", self.callback(*callback)).into(),
            (Argument::Callback(None), _) => "callback".into(),
            (Argument::Out(None) | Argument::Errcode, _) => "out".into(),
        }
    }

    /// By version only where the rules' own versions do not give it.
    fn expectation(&self, call: &Call, expect: &Expectation) -> Value {
        let code = |code: &Code| code.name().map_or(code.0.into(), Value::from);
        let written = |expected: &Expected| {
            listed("", expected.codes().iter().map(code)).map_or(expected.to_string().into(), |(_, codes)| codes)
        };
        let rules = call.covers.iter().filter_map(|id| self.ledger.get(*id)).collect_vec();
        let gives_all =
            |one: &&Expected| Expectation(vec![(Version::FIRST, (*one).clone())]).limited_to(&rules) == *expect;
        let by_version =
            || Value::Table(expect.0.iter().map(|(since, one)| (since.to_string(), written(one))).collect());
        expect.alternatives().find(gives_all).map_or_else(by_version, written)
    }

    fn name(&self, slot: Slot) -> &str {
        &self.script.variables[slot.0].name
    }

    fn callback(&self, number: u8) -> &str {
        &self.script.names.callbacks[usize::from(number)]
    }
}
