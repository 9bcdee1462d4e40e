//! Short ways to write a case's expressions and calls.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cl_errata_case::case::{Argument, BinaryOp, Blob, Call, Expr, MemoryFunction, Slot};
use cl_errata_spec::{self as spec, Function, Kind, Returns, Type};

pub fn constant(name: &str) -> usize {
    static VALUES: LazyLock<HashMap<&str, i128>> = LazyLock::new(|| spec::CONSTANTS.iter().copied().collect());
    VALUES.get(name).copied().or_else(|| spec::constant(name)).unwrap_or_else(|| panic!("{name} is no constant"))
        as usize
}

pub fn function(name: &str) -> Function {
    Function::named(name).unwrap_or_else(|| panic!("{name} is no function"))
}

/// A number, a constant's name, a variable, or an expression already.
pub trait Term {
    fn expr(self) -> Expr;
}

impl Term for Expr {
    fn expr(self) -> Expr {
        self
    }
}

impl Term for usize {
    fn expr(self) -> Expr {
        Expr::Number(self as i128)
    }
}

impl Term for bool {
    fn expr(self) -> Expr {
        if self { "CL_TRUE".expr() } else { 0.expr() }
    }
}

impl Term for &str {
    fn expr(self) -> Expr {
        Expr::Named(self.into(), constant(self) as i128)
    }
}

impl Term for Slot {
    fn expr(self) -> Expr {
        Expr::Variable(self)
    }
}

impl<T: Term> Term for Option<T> {
    fn expr(self) -> Expr {
        self.map_or(Expr::Null, Term::expr)
    }
}

/// An origin or a region.
impl Term for [usize; 3] {
    fn expr(self) -> Expr {
        array(Type::Size, self)
    }
}

pub fn binary(left: impl Term, op: BinaryOp, right: impl Term) -> Expr {
    Expr::Binary(op, left.expr().into(), right.expr().into())
}

pub fn equal(left: impl Term, right: impl Term) -> Expr {
    binary(left, BinaryOp::Equal, right)
}

pub fn joined(op: BinaryOp, parts: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    parts.into_iter().reduce(|left, right| binary(left, op, right))
}

pub fn plus(pointer: impl Term, bytes: usize) -> Expr {
    if bytes == 0 { pointer.expr() } else { binary(pointer, BinaryOp::Add, bytes) }
}

/// Empty names are left out.
pub fn flags(names: &[&str]) -> Expr {
    joined(BinaryOp::BitOr, names.iter().filter(|name| !name.is_empty()).map(|name| name.expr())).unwrap_or(0.expr())
}

pub fn array(element: Type, items: impl IntoIterator<Item = impl Term>) -> Expr {
    Expr::Array(element, items.into_iter().map(Term::expr).collect())
}

pub fn bytes(bytes: &[u8]) -> Expr {
    array(Type::UChar, bytes.iter().map(|byte| usize::from(*byte)))
}

pub fn text(text: impl Into<Vec<u8>>) -> Expr {
    Expr::Bytes(Arc::new(Blob { file: None, is_shared: false, bytes: text.into() }))
}

pub fn host(bytes: impl Term) -> Expr {
    Expr::Host(bytes.expr().into())
}

pub fn pattern(bytes: usize, seed: u32) -> Expr {
    Expr::Memory(MemoryFunction::Pattern, vec![bytes.expr(), (seed as usize).expr()])
}

pub fn same_bytes(got: Expr, required: Expr, count: usize) -> Expr {
    equal(Expr::Memory(MemoryFunction::Differ, vec![got, required, count.expr()]), 0)
}

pub fn element(list: impl Term, element: Type, index: usize) -> Expr {
    Expr::At { pointer: list.expr().into(), element, index: index.expr().into() }
}

/// A call that is being put together. Its arguments start as a case leaves them out.
#[derive(Clone)]
pub struct Draft(pub Call);

impl Draft {
    pub fn of(name: &str) -> Self {
        let function = function(name);
        let arguments = function.parameters.iter().map(|parameter| Argument::left_out(parameter.kind, None)).collect();
        let release = if let Returns::Object(kind) = function.returns { Function::releasing(kind) } else { None };
        Self(Call { release, ..Call::valid(function, arguments) })
    }

    pub fn has(&self, parameter: &str) -> bool {
        self.0.function.position(parameter).is_some()
    }

    /// A list's count follows it.
    pub fn given(mut self, parameter: &str, argument: Argument) -> Self {
        let Call { function, arguments, .. } = &mut self.0;
        let position = function.position(parameter).unwrap_or_else(|| panic!("{function} has no {parameter}"));
        let counts = Kind::Count(function.parameters[position].name);
        if let Some(count) = function.parameters.iter().position(|it| it.kind == counts) {
            arguments[count] = Argument::left_out(counts, Some(&argument));
        }
        arguments[position] = argument;
        self
    }

    pub fn with(self, parameter: &str, value: impl Term) -> Self {
        self.given(parameter, Argument::Value(value.expr()))
    }

    /// For the parameter at this position, whose name differs between functions that are alike.
    pub fn at(self, position: usize, value: impl Term) -> Self {
        let name = self.0.function.parameters[position].name;
        self.with(name, value)
    }

    /// NULL if it is empty.
    pub fn listing(self, parameter: &str, items: impl IntoIterator<Item = impl Term>) -> Self {
        let element = match self.0.function.position(parameter).map(|at| self.0.function.parameters[at].kind) {
            Some(Kind::List(element)) => element,
            _ => Type::ULong,
        };
        let items: Vec<_> = items.into_iter().map(Term::expr).collect();
        self.with(parameter, (!items.is_empty()).then_some(Expr::Array(element, items)))
    }

    pub fn writing(self, parameter: &str, slot: Slot, element: Type) -> Self {
        self.given(parameter, Argument::Out(Some((slot, element))))
    }
}
