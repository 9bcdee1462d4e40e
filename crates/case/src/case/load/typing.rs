//! Gives an expression's names their meaning, and checks its types.

use std::sync::Arc;

use super::{
    diagnostics::Diagnostics,
    functions,
    syntax::{Complaint, Shape, Syntax},
};
use crate::{
    case::{BinaryOp, Blob, Expr, Queried, UnaryOp, ValueType, operator::ArithmeticError},
    spec::{self, Handle, Type, Version},
    support::text::did_you_mean,
};

#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub value_type: ValueType,
}

impl Typed {
    /// Stands in for what has been reported, so that one mistake makes one message.
    pub fn reported() -> Self {
        Self { expr: Expr::Device, value_type: ValueType::Any }
    }

    fn is_reported(&self) -> bool {
        self.expr == Expr::Device && self.value_type == ValueType::Any
    }

    pub fn integer(expr: Expr) -> Self {
        Self { expr, value_type: ValueType::Integer }
    }

    pub fn pointer(expr: Expr) -> Self {
        Self { expr, value_type: ValueType::Pointer }
    }

    /// The expression, as a pointer-sized word of any type.
    pub fn word(self) -> Result<Expr, String> {
        match self.value_type {
            ValueType::Float => Err("a cl_float cannot stand for another type; use `array(cl_float, …)`".to_owned()),
            _ => Ok(self.expr),
        }
    }

    /// The expression, if it can be passed or stored as `wanted`.
    pub fn passed_as(self, wanted: Type) -> Result<Expr, String> {
        let (found, wanted_type) = (self.value_type, ValueType::from(wanted));
        let is_reported_float = wanted_type == ValueType::Float && self.is_reported();
        let fits = self.expr.passes_for(found, wanted_type) || is_reported_float;
        if !fits {
            let both_handles = matches!((found, wanted_type), (ValueType::Handle(_), ValueType::Handle(_)));
            let hint = if both_handles { "; `cast(…)` passes it on purpose" } else { "" };
            return Err(format!("expected {wanted_type}, found {found}{hint}"));
        }
        match self.expr.constant() {
            Some(value) if !wanted.holds(value) => Err(format!("overflow: {value} does not fit in a {wanted}")),
            _ => Ok(self.expr),
        }
    }
}

/// The names that a case defines.
pub trait Scope {
    fn value(&mut self, name: &str) -> Result<Option<Typed>, String>;
    fn callback(&self, name: &str) -> Option<u8>;
    fn file(&mut self, name: &str) -> Result<Arc<Blob>, String>;
    fn names(&self) -> Vec<String>;
    fn diagnostics(&self) -> &Diagnostics;
}

pub fn check(syntax: &Syntax, scope: &mut dyn Scope) -> Result<Typed, Complaint> {
    Ok(match &syntax.shape {
        Shape::Number(value) => Typed::integer(Expr::Number(*value)),
        Shape::Dotted(word) => {
            Typed::integer(Expr::Version(word.parse::<Version>().map_err(|error| syntax.complaint(error.to_string()))?))
        }
        Shape::Text(bytes) => {
            Typed::pointer(Expr::Bytes(Arc::new(Blob { file: None, is_shared: false, bytes: bytes.clone() })))
        }
        Shape::Name(name) => named(name, scope).map_err(|message| syntax.complaint(message))?,
        Shape::Query { owner, name, index } => query(syntax, owner, name, index.as_deref(), scope)?,
        Shape::Call(function, arguments) => functions::call(syntax, function, arguments, scope)?,
        Shape::Unary(op, operand) => {
            let operand =
                if *op == UnaryOp::Not { check(operand, scope)?.expr } else { check_as(operand, Type::Long, scope)? };
            if let Some(value) = operand.constant() {
                op.apply(value).map_err(|error| syntax.complaint(error.to_string()))?;
            }
            Typed::integer(Expr::Unary(*op, operand.into()))
        }
        Shape::Binary(op, left, right) => binary(syntax, *op, left, right, scope)?,
    })
}

pub fn check_as(syntax: &Syntax, wanted: Type, scope: &mut dyn Scope) -> Result<Expr, Complaint> {
    if let Some(value) = float_literal(syntax).filter(|_| wanted == Type::Float) {
        return Ok(Expr::Float(value.to_bits()));
    }
    check(syntax, scope)?.passed_as(wanted).map_err(|message| syntax.complaint(message))
}

fn float_literal(syntax: &Syntax) -> Option<f32> {
    match &syntax.shape {
        Shape::Number(value) => Some(*value as f32),
        Shape::Dotted(word) => word.parse().ok().filter(|value: &f32| value.is_finite()),
        Shape::Unary(UnaryOp::Negate, operand) => float_literal(operand).map(|value| -value),
        _ => None,
    }
}

pub fn type_named(syntax: &Syntax) -> Result<Type, Complaint> {
    let Shape::Name(name) = syntax.shape else { return Err(syntax.complaint("expected a type, such as cl_uint")) };
    let unknown = || format!("unknown type `{name}`{}", did_you_mean(name, Type::all().map(Type::name)));
    Type::named(name).ok_or_else(|| syntax.complaint(unknown()))
}

pub fn named(name: &str, scope: &mut dyn Scope) -> Result<Typed, String> {
    if let Some(found) = scope.value(name)? {
        return Ok(found);
    }
    let handle = |expr, handle| Typed { expr, value_type: ValueType::Handle(handle) };
    Ok(match name {
        "NULL" => Typed { expr: Expr::Null, value_type: ValueType::Null },
        "true" | "false" => Typed::integer(Expr::Number((name == "true").into())),
        "platform" => handle(Expr::Platform, Handle::Platform),
        "device" => handle(Expr::Device, Handle::Device),
        "opencl" => Typed::integer(Expr::ClaimedVersion),
        "out" | "callback" => {
            return Err(format!("`{name}` must be the whole argument, of a parameter that takes one"));
        }
        _ if name.starts_with("cl_") && spec::extension_names().any(|known| known == name) => {
            Typed::integer(Expr::Extension(name.into()))
        }
        _ => match spec::constant(name) {
            Some(value) => Typed::integer(Expr::Named(name.into(), value)),
            None => return Err(unknown_name(name, scope)),
        },
    })
}

fn unknown_name(name: &str, scope: &dyn Scope) -> String {
    let own = scope.names();
    let built_in = ["NULL", "true", "false", "platform", "device", "opencl", "out", "callback"];
    let registry = spec::constant_names().chain(spec::extension_names());
    let candidates = own.iter().map(String::as_str).chain(built_in).chain(registry.map(|name| name as &str));
    let what = if name.starts_with("CL_") { "constant" } else { "name" };
    scope.diagnostics().unknown_message(what, name, candidates)
}

fn query(
    at: &Syntax,
    owner: &str,
    name: &str,
    index: Option<&Syntax>,
    scope: &mut dyn Scope,
) -> Result<Typed, Complaint> {
    let (of, prefixes): (_, &[&str]) = match owner {
        "device" => (Queried::Device, &["CL_DEVICE_", "CL_DRIVER_"]),
        "platform" => (Queried::Platform, &["CL_PLATFORM_"]),
        _ => return Err(at.complaint(format!("only `device` and `platform` can be queried, not `{owner}`"))),
    };
    // Flags such as CL_DEVICE_TYPE_GPU share the prefixes, but queries are numbered from 0x900.
    let number_of = |name: &str| {
        let number = spec::constant(name).filter(|_| prefixes.iter().any(|prefix| name.starts_with(prefix)))?;
        u32::try_from(number).ok().filter(|number| (0x900..0x10000).contains(number))
    };
    let Some(number) = number_of(name) else {
        let known = spec::constant_names().filter(|name| number_of(name).is_some());
        return Err(at.complaint(scope.diagnostics().unknown_message(&format!("{owner} query"), name, known)));
    };
    if spec::is_text_query(name) && index.is_none() {
        return Ok(Typed::pointer(Expr::Query { of, name: name.into(), number, element: None }));
    }
    let element = match index {
        None => 0,
        Some(index) => {
            let value = check_as(index, Type::UInt, scope)?.constant().and_then(|value| u16::try_from(value).ok());
            value.ok_or_else(|| index.complaint("a query's index must be a small constant"))?
        }
    };
    Ok(Typed::integer(Expr::Query { of, name: name.into(), number, element: Some(element.into()) }))
}

pub fn binary(
    at: &Syntax,
    op: BinaryOp,
    left: &Syntax,
    right: &Syntax,
    scope: &mut dyn Scope,
) -> Result<Typed, Complaint> {
    // A literal is a float or a version according to the other operand, so that one is checked first.
    let is_swapped = float_literal(left).is_some();
    let (first, second) = if is_swapped { (right, left) } else { (left, right) };
    let first = check(first, scope)?;
    if first.value_type == ValueType::Float && op.is_comparison() {
        let (first, second) = (first.expr.into(), check_as(second, Type::Float, scope)?.into());
        let (left, right) = if is_swapped { (second, first) } else { (first, second) };
        return Ok(Typed::integer(Expr::CompareFloats(op, left, right)));
    }
    let second = check(second, scope)?;
    let (left, right) = if is_swapped { (second, first) } else { (first, second) };
    let value_type = match (left.value_type, right.value_type) {
        (ValueType::Float, _) | (_, ValueType::Float) => {
            return Err(at.complaint("a cl_float can only be compared, with another or with a literal"));
        }
        (a, b) => ValueType::of_binary(op, a, b)
            .ok_or_else(|| at.complaint(format!("`{}` cannot take {a} and {b}", op.symbol())))?,
    };
    let failure = match (left.expr.constant(), right.expr.constant()) {
        (Some(left), Some(right)) => op.apply(left, right).err(),
        (None, Some(right)) => op.apply(0, right).err().filter(|error| *error == ArithmeticError::DivisionByZero),
        _ => None,
    };
    match failure {
        Some(error) => Err(at.complaint(error.to_string())),
        None => Ok(Typed { expr: Expr::Binary(op, left.expr.into(), right.expr.into()), value_type }),
    }
}
