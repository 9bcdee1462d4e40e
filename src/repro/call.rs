//! Translates a call: its arguments, what is kept of its results, and how they are reported.

use itertools::Itertools;

use super::{
    arithmetic,
    body::Body,
    expression::Translator,
    helpers::Helper,
    notation::{self, Notation},
    quote::{self, INDENT},
    value::{CType, Value, declarator, type_name},
    variables::reads,
};
use crate::{
    case::{Argument, Call, Expr, OUT_BYTES, Pass, Slot, UnaryOp},
    spec::{Function, Kind, Parameter, Returns, Type, Version},
};

/// The version of the headers and the loader that a reproducer counts on.
const LINKED: Version = Version::new(3, 0, 0);
/// Labels line up, unless an argument is longer than this.
const LABEL_COLUMN: usize = 44;

/// A call's arguments in C, and what to read from them afterwards.
#[derive(Default)]
struct Arguments {
    texts: Vec<String>,
    outputs: Vec<(Slot, Value)>,
    /// Where an observed call puts its event.
    event: Option<String>,
}

impl Body<'_> {
    /// Declares a function that the headers or the loader may lack, as a local pointer under the function's own name.
    pub fn resolve(&mut self, function: Function) {
        let lookup = match function.extension() {
            Some(_) => Helper::ExtensionFunction,
            None if function.since() > LINKED => Helper::CoreFunction,
            None => return,
        };
        let parameters = function.parameters.iter().map(|parameter| self.parameter_type(parameter.kind)).join(", ");
        let name = format!("(CL_API_CALL *{function})");
        let pointer = match returned_type(function) {
            Some(returned) => declarator(self.needs.c_type(returned), &name),
            None if function.returns == Returns::Status => format!("cl_int {name}"),
            None => format!("void {name}"),
        };
        let lookup = self.needs.helper(lookup);
        self.statement(&format!("{pointer}({parameters}) = {lookup}(\"{function}\");"));
    }

    fn parameter_type(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Value(_) | Kind::Count(_) => type_name(self.needs.c_type(kind.passed_as())).to_owned(),
            Kind::List(Type::Pointer) | Kind::Memory | Kind::Callback => "void *".to_owned(),
            Kind::List(element) => format!("const {}", declarator(self.needs.c_type(element), "*")),
            Kind::Out(element) => declarator(self.needs.c_type(element), "*"),
            Kind::Properties => "const cl_properties *".to_owned(),
            Kind::Text => "const char *".to_owned(),
            Kind::Struct(layout) => format!("const {} *", layout.name()),
            Kind::Errcode => "cl_int *".to_owned(),
        }
    }

    pub fn call(&mut self, call: &Call) {
        if let Some(expected) = notation::expectation(call) {
            let label = call.label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
            let announcement = format!("calling {}{label}, expecting {expected}", call.function);
            self.line(&format!("puts({});", quote::message(&announcement)));
        }
        let arguments = self.arguments(call);
        let object = match &call.until {
            None => self.make(call, &arguments),
            Some(condition) => self.repeat(call, &arguments, condition),
        };
        if call.expect.is_some() {
            self.report(call, object.as_deref(), arguments.event.as_deref());
        }
    }

    fn repeat(&mut self, call: &Call, arguments: &Arguments, condition: &Expr) -> Option<String> {
        let object = returned_type(call.function).map(|returned| self.temporary("object", returned, "NULL"));
        self.block("do", |body| {
            if let Some((outer, inner)) = object.as_ref().zip(body.make(call, arguments)) {
                body.line(&format!("{outer} = {inner};"));
            }
        });
        // A set-up call that fails has ended the program by now.
        let answered = (call.expect.is_some() && gives_code(call)).then(|| "answer == CL_SUCCESS".to_owned());
        let unmet = arithmetic::unary(UnaryOp::Not, self.condition(condition)).text;
        let goes_on = answered.into_iter().chain(object.clone()).chain([unmet]).join(" && ");
        self.statement(&format!("}} while ({goes_on} && usleep(500) == 0);"));
        object
    }

    /// Makes the call once, and gives the name of the handle or pointer that it returns.
    fn make(&mut self, call: &Call, arguments: &Arguments) -> Option<String> {
        let (is_observed, returned) = (call.expect.is_some(), returned_type(call.function));
        let own = call.result.filter(|slot| Some(self.variables.types[slot.0]) == returned);
        let mut object = None;
        match returned {
            Some(returned) => {
                if is_observed && gives_code(call) {
                    let unwritten = self.needs.helper(Helper::Unwritten);
                    self.line(&format!("answer = {unwritten};"));
                }
                let name = own.map(|slot| self.variables.names[slot.0].clone());
                let name = name.unwrap_or_else(|| self.variables.fresh("result"));
                let target = own.map(|slot| self.target(slot));
                let target = target.unwrap_or_else(|| declarator(self.needs.c_type(returned), &name));
                self.invoke(call, &format!("{target} = "), arguments, ";");
                if !is_observed {
                    let created = self.needs.helper(Helper::Created);
                    self.line(&format!("{created}({name}, {});", if gives_code(call) { "err" } else { "CL_SUCCESS" }));
                }
                object = Some(name);
            }
            None if !gives_code(call) => self.invoke(call, "", arguments, ";"),
            None if is_observed => {
                self.codes.push("answer");
                self.invoke(call, "answer = ", arguments, ";");
            }
            None => {
                let opening = format!("{}(", self.needs.helper(Helper::SetUp));
                self.invoke(call, &opening, arguments, ");");
            }
        }

        let code = match &object {
            _ if is_observed && gives_code(call) => Value::new("answer", CType::Int),
            Some(object) if is_observed => Value::new(format!("({object} ? 0 : -1)"), CType::Int),
            _ => Value::constant("CL_SUCCESS", 0),
        };
        let result = object.as_ref().zip(returned).map_or(code.clone(), |(name, returned)| Value::new(name, returned));
        let results =
            [call.result.filter(|_| own.is_none()).map(|slot| (slot, result)), call.code.map(|slot| (slot, code))];
        for (slot, value) in arguments.outputs.iter().cloned().chain(results.into_iter().flatten()) {
            if self.variables.is_read_after(self.step, slot) {
                self.assign(slot, value);
            }
        }
        object
    }

    fn report(&mut self, call: &Call, object: Option<&str>, event: Option<&str>) {
        let function = call.function;
        let statement = match (gives_code(call), object) {
            (true, None) => format!("{}(\"{function}\", answer);", self.needs.helper(Helper::Report)),
            (true, Some(object)) => {
                format!("{}(\"{function}\", answer, {object});", self.needs.helper(Helper::ReportObject))
            }
            (false, Some(object)) => format!("puts({object} ? \"{function} -> non-NULL\" : \"{function} -> NULL\");"),
            (false, None) => format!("puts(\"{function} -> returned\");"),
        };
        self.statement(&statement);
        if let Some(event) = event.filter(|_| gives_code(call)) {
            self.line(&format!("if (answer != CL_SUCCESS && {event})"));
            self.line(&format!("{INDENT}puts(\"it gave an event all the same\");"));
        }
    }

    /// On one line if it is set-up and short. Otherwise each argument has a line, with its name.
    fn invoke(&mut self, call: &Call, before: &str, arguments: &Arguments, after: &str) {
        let notation = Notation { names: &self.variables.names };
        let valid = (0..arguments.texts.len()).map(|position| notation.valid_argument(call, position)).collect_vec();
        let line = format!("{before}{}({}){after}", call.function, arguments.texts.iter().format(", "));
        let is_plain = valid.iter().all(Option::is_none) && (call.expect.is_none() || valid.len() <= 2);
        if is_plain && line.len() <= self.width() || valid.is_empty() {
            return self.line(&line);
        }
        self.line(&format!("{before}{}(", call.function));
        let last = arguments.texts.len() - 1;
        let ended = |(position, text)| if position == last { format!("{text}){after}") } else { format!("{text},") };
        let texts = arguments.texts.iter().enumerate().map(ended).collect_vec();
        let column = texts.iter().map(String::len).filter(|length| *length <= LABEL_COLUMN).max().unwrap_or(0);
        for ((text, Parameter { name, .. }), valid) in texts.iter().zip(call.function.parameters).zip(valid) {
            let label = match valid {
                Some(valid) => format!("{name}: MISUSE; valid: {}", quote::comment(&valid)),
                None => (*name).to_owned(),
            };
            let labelled = format!("{INDENT}{text:column$} /* {label} */");
            if labelled.len() <= self.width() {
                self.line(&labelled);
            } else {
                self.indented(|body| {
                    body.comment(&label);
                    body.statement(text);
                });
            }
        }
    }

    fn arguments(&mut self, call: &Call) -> Arguments {
        let mut arguments = Arguments::default();
        for (position, parameter) in call.function.parameters.iter().enumerate() {
            let text = match call.argument(position, Pass::Misuse) {
                Argument::Value(value) => self.value_argument(call, parameter, value),
                Argument::Out(named) => self.output(call, position, *named, &mut arguments),
                // The table does not tell callback types apart, and C lets a `void *` stand for any of them.
                Argument::Callback(None) => format!("(void *){}", self.needs.helper(Helper::DoNothing)),
                Argument::Callback(Some(number)) => format!("(void *){}", self.translator().callback(*number)),
                Argument::Errcode => {
                    let name = if call.expect.is_some() { "answer" } else { "err" };
                    self.codes.push(name);
                    format!("&{name}")
                }
            };
            arguments.texts.push(text);
        }
        arguments
    }

    fn value_argument(&mut self, call: &Call, parameter: &Parameter, expr: &Expr) -> String {
        if let (Expr::Number(flag @ (0 | 1)), true) = (expr, parameter.name.starts_with("blocking_")) {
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
        let mut value = Translator { has_plain_texts, ..self.translator() }.stored(expr, passed);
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
                .any(|argument| matches!(argument, Argument::Value(value) if reads(value, slot)))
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
                let memory = format!("{}({OUT_BYTES})", self.needs.helper(Helper::Host));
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

/// The type of the handle or pointer that the function returns.
fn returned_type(function: Function) -> Option<Type> {
    match function.returns {
        Returns::Object(handle) => Some(Type::Handle(handle)),
        Returns::Address => Some(Type::Pointer),
        Returns::Status | Returns::Nothing => None,
    }
}

fn passed(call: &Call) -> impl Iterator<Item = (Kind, &Argument)> {
    let parameters = call.function.parameters.iter().enumerate();
    parameters.map(|(position, parameter)| (parameter.kind, call.argument(position, Pass::Misuse)))
}

fn gives_code(call: &Call) -> bool {
    call.function.returns == Returns::Status || passed(call).any(|(_, argument)| *argument == Argument::Errcode)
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
    let Parameter { name, kind } = call.function.parameters[position];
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
