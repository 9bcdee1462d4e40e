//! Translates a call: its arguments, what is kept of its results, and how they are reported.

use itertools::Itertools;

use super::{
    arguments::Arguments,
    arithmetic,
    body::Body,
    helpers::Helper,
    notation::Notation,
    quote,
    value::{CType, Value, declarator, type_name},
};
use crate::{
    case::{Argument, Call, Expr, Pass, UnaryOp},
    spec::{Function, Kind, Origin, Returns, Type, Version},
};

/// The version of the headers and the loader that a reproducer counts on.
const LINKED: Version = Version::new(3, 0, 0);

impl Body<'_> {
    /// Declares a function that the headers or the loader may lack, as a local pointer under the function's own name.
    pub fn resolve(&mut self, function: Function) {
        let Some(address) = self.address_of(function) else { return };
        let parameters = function.parameters.iter().map(|parameter| self.parameter_type(parameter.kind)).join(", ");
        let name = format!("(CL_API_CALL *{function})");
        let pointer = match returned_type(function) {
            Some(returned) => declarator(self.needs.c_type(returned), &name),
            None if function.returns == Returns::Nothing => format!("void {name}"),
            None => format!("cl_int {name}"),
        };
        self.statement(&format!("{pointer}({parameters}) = {address};"));
    }

    /// Takes the way that a worker takes, so that the driver answers under any loader. `None` if it is linked.
    fn address_of(&mut self, function: Function) -> Option<String> {
        let script = self.script;
        let calls = || script.calls().filter(|call| call.function == function);
        let slot = function.dispatch_slot().filter(|_| !calls().any(Call::stops_at_loader));
        let in_table = |body: &mut Self, slot| format!("{}({slot})", body.needs.helper(Helper::DriverFunction));
        let by_name = |body: &mut Self, helper| format!("{}(\"{function}\")", body.needs.helper(helper));
        Some(match (function.origin, slot) {
            (_, Some(slot)) if calls().any(|call| call.some_loaders_refuse(Pass::Misuse)) => in_table(self, slot),
            (Origin::Core(since), _) if since <= LINKED => return None,
            (Origin::Core(_), None) => by_name(self, Helper::CoreFunction),
            (Origin::Core(_), Some(slot)) => {
                let (exported, own) = (by_name(self, Helper::CoreFunction), in_table(self, slot));
                format!("{}(\"{function}\") ? {exported} : {own}", self.needs.helper(Helper::LoaderFunction))
            }
            (Origin::Extension(..), slot) => {
                if let Some(slot) = slot {
                    let (require, own) = (self.needs.helper(Helper::Require), in_table(self, slot));
                    self.statement(&format!("{require}({own}, \"the driver does not give out {function}\");"));
                }
                by_name(self, Helper::ExtensionFunction)
            }
            (Origin::Cuda, _) => by_name(self, Helper::CudaFunction),
        })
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
        let arguments = self.arguments(call);
        let is_judged_apart = call.expect.is_some() && !self.must_only_succeed(call);
        if is_judged_apart {
            self.announce(call);
        }
        let start = self.function.text.len();
        let object = match &call.until {
            None => self.make(call, &arguments),
            Some(condition) => self.repeat(call, &arguments, condition),
        };
        if is_judged_apart {
            self.judge(call, object.as_deref(), arguments.event.as_deref());
        }
        let is_only_set =
            |name: &String| quote::words(&self.function.text[start..]).filter(|word| word == name).count() == 1;
        if let Some(name) =
            object.filter(|name| is_only_set(name) && call.result.is_none_or(|slot| !self.is_read_later(slot)))
        {
            self.line(&format!("(void){name};"));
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
        let is_integer = call.function.returns == Returns::Integer;
        let own = call.result.filter(|slot| is_integer || Some(self.variables.types[slot.0]) == returned);
        let mut object = None;
        match returned {
            Some(returned) => {
                let name = own.map(|slot| self.variables.names[slot.0].clone());
                let name = name.unwrap_or_else(|| self.variables.fresh("result"));
                let target = own.map(|slot| self.target(slot));
                let target = target.unwrap_or_else(|| declarator(self.needs.c_type(returned), &name));
                let created = if is_observed { String::new() } else { self.needs.helper(Helper::Created) + "(" };
                self.invoke(call, &format!("{target} = {created}"), arguments, if is_observed { ";" } else { ");" });
                object = Some(name);
            }
            None if !gives_code(call) => {
                let target = own.filter(|slot| self.is_read_later(*slot)).map(|slot| self.target(slot) + " = ");
                self.invoke(call, &target.unwrap_or_default(), arguments, ";");
            }
            None if is_observed && !self.must_only_succeed(call) => self.invoke(call, "answer = ", arguments, ";"),
            None => {
                let opening = self.needs.helper(if is_observed { Helper::Succeeds } else { Helper::SetUp }) + "(";
                self.invoke(call, &opening, arguments, ");");
            }
        }

        self.note_for_clean_up(call, arguments, object.as_deref());

        let code = match &object {
            _ if is_observed && gives_code(call) => Value::new("answer", CType::Int),
            Some(object) if is_observed => Value::new(format!("({object} ? 0 : -1)"), CType::Int),
            _ => Value::constant("CL_SUCCESS", 0),
        };
        let result = object.as_ref().zip(returned).map_or(code.clone(), |(name, returned)| Value::new(name, returned));
        let results =
            [call.result.filter(|_| own.is_none()).map(|slot| (slot, result)), call.code.map(|slot| (slot, code))];
        for (slot, value) in arguments.outputs.iter().cloned().chain(results.into_iter().flatten()) {
            if self.is_read_later(slot) {
                self.assign(slot, value);
            }
        }
        object
    }

    /// An argument under test follows a comment that gives the valid one.
    fn invoke(&mut self, call: &Call, before: &str, arguments: &Arguments, after: &str) {
        let notation = Notation { names: &self.variables.names };
        let marked = |(position, text): (usize, &String)| match notation.valid_argument(call, position) {
            Some(valid) => {
                let valid = quote::comment(&valid);
                format!("/* {}: MISUSE; valid: {valid} */ {text}", call.function.parameters[position].name)
            }
            None => text.clone(),
        };
        let texts = arguments.texts.iter().enumerate().map(marked).join(", ");
        self.statement(&format!("{before}{}({texts}){after}", call.function));
    }
}

/// The type of the handle or pointer that the function returns.
fn returned_type(function: Function) -> Option<Type> {
    match function.returns {
        Returns::Object(handle) => Some(Type::Handle(handle)),
        Returns::Address => Some(Type::Pointer),
        Returns::Status | Returns::Integer | Returns::Nothing => None,
    }
}

pub fn gives_code(call: &Call) -> bool {
    call.function.returns == Returns::Status
        || call.arguments_in(Pass::Misuse).any(|argument| *argument == Argument::Errcode)
}
