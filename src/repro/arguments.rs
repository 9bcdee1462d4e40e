//! Translates a call's arguments.

use super::{
    body::Body,
    expression::Translator,
    helpers::Helper,
    value::{CType, Value, declarator},
};
use crate::{
    case::{Argument, Call, Expr, OUT_BYTES, Pass, Slot},
    spec::{Effect, Kind, Parameter, Role, Type},
};

/// A call's arguments in C, and what to read from them afterwards.
#[derive(Default)]
pub struct Arguments {
    pub texts: Vec<String>,
    pub outputs: Vec<(Slot, Value)>,
    /// Where the call puts its event.
    pub event: Option<String>,
}

impl Body<'_> {
    pub fn arguments(&mut self, call: &Call) -> Arguments {
        let mut arguments = Arguments::default();
        for (position, parameter) in call.function.parameters.iter().enumerate() {
            let text = match call.argument(position, Pass::Misuse) {
                Argument::Value(value) => self.value_argument(call, parameter, value),
                Argument::Out(named) => self.output(call, position, *named, &mut arguments),
                // The table does not tell callback types apart, and C lets a `void *` stand for any of them.
                Argument::Callback(None) => format!("(void *){}", self.needs.helper(Helper::DoNothing)),
                Argument::Callback(Some(number)) => format!("(void *){}", self.needs.callback(*number).name),
                Argument::Errcode => if call.expect.is_some() { "&answer" } else { "&err" }.to_owned(),
            };
            arguments.texts.push(text);
        }
        arguments
    }

    fn value_argument(&mut self, call: &Call, parameter: &Parameter, expr: &Expr) -> String {
        if let (Expr::Number(flag @ (0 | 1)), true) = (expr, parameter.role == Some(Role::Blocking)) {
            return if *flag == 1 { "CL_TRUE" } else { "CL_FALSE" }.to_owned();
        }
        let has_plain_texts = match (parameter.kind, expr) {
            (Kind::Text, Expr::Bytes(_)) => true,
            (Kind::List(Type::Pointer), Expr::Array(_, items)) => {
                items.iter().all(|item| matches!(item, Expr::Bytes(_))) && !gives_lengths(call)
            }
            _ => false,
        };
        let passed = parameter.kind.passed_as();
        let mut translator = Translator { has_plain_texts, ..self.translator() };
        let mut value = match (expr, room_for(call, parameter, expr)) {
            (Expr::Struct(layout, items), Some(_)) => {
                Value::new(format!("&({}){}", layout.name(), translator.fields(*layout, items)), CType::Pointer)
            }
            (Expr::Array(element, items), room @ Some(_)) => {
                let list = translator.array(*element, items, room);
                // The table does not tell these apart as C does.
                let is_typed = matches!(parameter.kind, Kind::Memory | Kind::List(Type::Size | Type::Handle(_)));
                if is_typed { list } else { Value::new(format!("(void *){list}"), CType::Pointer) }
            }
            _ => translator.stored(expr, passed),
        };
        let is_taken_as_is =
            parameter.kind == Kind::Memory || parameter.kind == Kind::Text && value.c_type == CType::Chars;
        if passed == Type::Pointer && !is_taken_as_is {
            value = value.cast(CType::Pointer);
        }
        // A repeated call gets the same arguments each time.
        let is_fixed = expr.constant().is_some() || matches!(expr, Expr::Platform | Expr::Device);
        let is_kept = matches!(expr, Expr::Variable(slot) if !sets(call, *slot));
        if call.until.is_some() && !is_fixed && !is_kept {
            return self.temporary(parameter.name, passed, &value.text);
        }
        value.text
    }

    fn output(&mut self, call: &Call, position: usize, named: Option<(Slot, Type)>, all: &mut Arguments) -> String {
        let parameter = &call.function.parameters[position];
        let is_event = call.function.event_output() == Some(position);
        let single = single_output(call, position, named.map(|(_, element)| element));
        // Arguments are evaluated before the variable is set, and may use its earlier value.
        let is_free = |slot| {
            !call
                .arguments
                .iter()
                .chain(call.misuse.iter().map(|(_, misuse)| misuse))
                .any(|argument| matches!(argument, Argument::Value(value) if value.variables().contains(&slot)))
        };
        let (argument, first) = match (named, single) {
            (Some((slot, _)), Some(element)) if self.variables.types[slot.0] == element && is_free(slot) => {
                self.assign(slot, Value::number(0));
                let name = self.variables.names[slot.0].clone();
                all.event = all.event.take().or(is_event.then(|| name.clone()));
                return format!("&{name}");
            }
            (_, Some(element)) => {
                let name = self.temporary(parameter.name, element, &Value::number(0).stored_as(element).text);
                (format!("&{name}"), Value::new(name, element))
            }
            (_, None) => {
                let memory = self.translator().value(&Expr::Host(Expr::Number(OUT_BYTES as i128).into())).text;
                let Some((slot, element)) = named else { return memory };
                let name = self.temporary(&format!("{}_out", self.variables.names[slot.0]), Type::Pointer, &memory);
                let first = format!("*({}){name}", declarator(self.needs.c_type(element), "*"));
                (name, Value::new(first, element))
            }
        };
        all.event = all.event.take().or(is_event.then(|| first.text.clone()));
        all.outputs.extend(named.map(|(slot, _)| (slot, first)));
        argument
    }
}

/// How many elements a list needs, zeros included. `None` if it must outlast the call.
fn room_for(call: &Call, parameter: &Parameter, list: &Expr) -> Option<usize> {
    let is_read_later = parameter.kind == Kind::Memory && !call.function.does(Effect::SetsArgument);
    let length = list.operands().len();
    (call.until.is_none() && !is_read_later).then_some(match parameter.kind {
        _ if !call.misuse.is_empty() => length + 32,
        Kind::Properties => length + 1,
        Kind::List(Type::Size) => 3,
        _ => length,
    })
}

fn passed(call: &Call) -> impl Iterator<Item = (Kind, &Argument)> {
    call.function.parameters.iter().map(|parameter| parameter.kind).zip(call.arguments_in(Pass::Misuse))
}

fn gives_lengths(call: &Call) -> bool {
    passed(call).any(|(kind, argument)| kind == Kind::List(Type::Size) && argument.constant() != Some(0))
}

fn sets(call: &Call, slot: Slot) -> bool {
    [call.result, call.code].contains(&Some(slot))
        || passed(call).any(|(_, argument)| matches!(argument, Argument::Out(Some((set, _))) if *set == slot))
}

/// The type of an output that surely takes one element at most, so that a plain variable can receive it.
fn single_output(call: &Call, position: usize, named: Option<Type>) -> Option<Type> {
    let Parameter { name, kind, .. } = call.function.parameters[position];
    match kind {
        Kind::Out(element) if named.is_none_or(|named| named == element) => {
            let is_count = name.starts_with("num_") || name.ends_with("_ret");
            (is_count || call.function.event_output() == Some(position)).then_some(element)
        }
        Kind::Memory if call.misuse.is_empty() => {
            let size = call.arguments[call.function.position(&format!("{name}_size"))?].constant()?;
            named.filter(|element| element.size() as i128 == size)
        }
        _ => None,
    }
}
