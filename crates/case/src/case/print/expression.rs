//! Checked expressions as text. Checking drops `cast`, so it is put back wherever the types need it.

use itertools::Itertools;
use toml::Value;

use super::Printer;
use crate::{
    case::{BinaryOp, Blob, Expr, MemoryFunction, Queried, UnaryOp, ValueType},
    spec::{self, Handle, syntax::precedence},
};

impl Printer<'_> {
    pub(super) fn value(&self, expr: &Expr, wanted: Option<ValueType>) -> Value {
        match (expr, wanted.filter(|wanted| self.needs_cast(expr, *wanted))) {
            (_, Some(_)) => format!("cast({})", self.expression(expr)).into(),
            (Expr::Number(number), _) => {
                i64::try_from(*number).map_or_else(|_| self.expression(expr).into(), Value::from)
            }
            _ => self.expression(expr).into(),
        }
    }

    pub(super) fn expression(&self, expr: &Expr) -> String {
        use {
            MemoryFunction::*,
            ValueType::{Integer, Pointer},
        };
        let of = |wanted, expr: &Expr| match self.needs_cast(expr, wanted) {
            true => format!("cast({})", self.expression(expr)),
            false => self.expression(expr),
        };
        let call = |function: &str, arguments: &[String]| format!("{function}({})", arguments.join(", "));
        match expr {
            Expr::Number(number @ 0x1_0000_0000..) => format!("{number:#X}"),
            Expr::Number(number) => number.to_string(),
            Expr::Named(name, _) => name.to_string(),
            Expr::Null => "NULL".to_owned(),
            Expr::Version(version) => version.to_string(),
            Expr::Float(bits) => match f32::from_bits(*bits).to_string() {
                whole if !whole.contains('.') => whole + ".0",
                fraction => fraction,
            },
            Expr::SizeOf(measured) => format!("sizeof({measured})"),
            Expr::Platform => "platform".to_owned(),
            Expr::Device => "device".to_owned(),
            Expr::ClaimedVersion => "opencl".to_owned(),
            Expr::Extension(name) if spec::extension_names().any(|known| known == &**name) => name.to_string(),
            Expr::Extension(name) => call("extension", &[quoted(name.as_bytes())]),
            Expr::Query { of, name, element, .. } => {
                let index =
                    element.filter(|index| *index > 0 || spec::is_text_query(name)).map(|index| format!("[{index}]"));
                format!(
                    "{}.{name}{}",
                    if *of == Queried::Device { "device" } else { "platform" },
                    index.unwrap_or_default()
                )
            }
            Expr::Variable(slot) => {
                let fixture = self.script.names.fixtures.iter().find(|fixture| fixture.slot == *slot);
                self.next_fixture.update(|next| fixture.map_or(next, |fixture| next.max(fixture.next)));
                self.name(*slot).to_owned()
            }
            Expr::Unary(op, operand) => {
                let text = if *op == UnaryOp::Not { self.expression(operand) } else { of(Integer, operand) };
                if binding(operand).is_some() { format!("{op}({text})") } else { format!("{op}{text}") }
            }
            Expr::Binary(op, left, right) | Expr::CompareFloats(op, left, right) => {
                let is_typed = matches!(expr, Expr::CompareFloats(..))
                    || ValueType::of_binary(*op, self.type_of(left), self.type_of(right)).is_some();
                let [left_text, right_text] =
                    [left, right].map(|side| if is_typed { self.expression(side) } else { of(Integer, side) });
                let Some(own) = precedence(*op) else { return call(op.symbol(), &[left_text, right_text]) };
                let within = |text, side, least| {
                    if binding(side).is_some_and(|it| it < least) { format!("({text})") } else { text }
                };
                format!("{} {} {}", within(left_text, left, own), op.symbol(), within(right_text, right, own + 1))
            }
            Expr::Host(bytes) => call("host", &[of(Integer, bytes)]),
            Expr::Array(element, items) => {
                format!(
                    "array({element}{})",
                    items.iter().map(|item| format!(", {}", of((*element).into(), item))).format("")
                )
            }
            Expr::Struct(..) => unreachable!("a struct is a whole argument"),
            Expr::Bytes(blob) => bytes(blob),
            Expr::At { pointer, element, index } if **index == Expr::Number(0) => {
                call("at", &[of(Pointer, pointer), element.to_string()])
            }
            Expr::At { pointer, element, index } => {
                call("at", &[of(Pointer, pointer), element.to_string(), of(Integer, index)])
            }
            Expr::Length(text) => call("length", &[of(Pointer, text)]),
            Expr::Contains { text, part } => call("contains", &[of(Pointer, text), bytes(part)]),
            Expr::NonZero { pointer, bytes } => call("nonzero", &[of(Pointer, pointer), of(Integer, bytes)]),
            Expr::Holds { pointer, element, count, value } => call(
                "holds",
                &[of(Pointer, pointer), element.to_string(), of(Integer, count), of((*element).into(), value)],
            ),
            Expr::Fired(number) => format!("fired({})", self.callback(*number)),
            Expr::Status(number) => format!("status({})", self.callback(*number)),
            Expr::Passed { callback, position } => format!("argument({}, {position})", self.callback(*callback)),
            Expr::Memory(function, given) => call(
                function.into(),
                &match (function, &given[..]) {
                    (Decimal, [number]) => return of(Integer, number),
                    (Repeat, [unit, _, copies]) => vec![of(Pointer, unit), of(Integer, copies)],
                    (Guarded, [size, Expr::Null]) => vec![of(Integer, size)],
                    (Guarded | ReadOnly, [size, from]) => vec![of(Integer, size), of(Pointer, from)],
                    (Differ, [a, b, size]) => vec![of(Pointer, a), of(Pointer, b), of(Integer, size)],
                    _ => given.iter().map(|one| self.expression(one)).collect(),
                },
            ),
        }
    }

    fn needs_cast(&self, expr: &Expr, wanted: ValueType) -> bool {
        let found = self.type_of(expr);
        if wanted == ValueType::Any { found != wanted } else { !expr.passes_for(found, wanted) }
    }

    fn type_of(&self, expr: &Expr) -> ValueType {
        match expr {
            Expr::Null => ValueType::Null,
            Expr::Float(_) => ValueType::Float,
            Expr::Platform => ValueType::Handle(Handle::Platform),
            Expr::Device => ValueType::Handle(Handle::Device),
            Expr::Variable(slot) => self.script.variables[slot.0].value_type,
            Expr::At { element, .. } => (*element).into(),
            Expr::Passed { .. } => ValueType::Any,
            Expr::Binary(op, left, right) => {
                let offset =
                    matches!(op, BinaryOp::Add | BinaryOp::Subtract) && self.type_of(left) != ValueType::Integer;
                let cast = if offset { ValueType::Any } else { ValueType::Integer };
                ValueType::of_binary(*op, self.type_of(left), self.type_of(right)).unwrap_or(cast)
            }
            Expr::Memory(MemoryFunction::Differ, _) => ValueType::Integer,
            Expr::Host(_) | Expr::Array(..) | Expr::Bytes(_) | Expr::Memory(..) | Expr::Query { element: None, .. } => {
                ValueType::Pointer
            }
            _ => ValueType::Integer,
        }
    }
}

/// How tightly its outermost operator binds, if it has one between two operands.
fn binding(expr: &Expr) -> Option<u8> {
    if let Expr::Binary(op, ..) | Expr::CompareFloats(op, ..) = expr { precedence(*op) } else { None }
}

fn bytes(blob: &Blob) -> String {
    blob.file.as_ref().map_or_else(|| quoted(&blob.bytes), |file| format!("file({})", quoted(file.as_bytes())))
}

fn quoted(text: &[u8]) -> String {
    let escaped = |byte: &u8| match byte {
        b'"' => "\"".to_owned(),
        b'\r' => r"\x0d".to_owned(),
        _ => byte.escape_ascii().to_string(),
    };
    format!("'{}'", text.iter().map(escaped).format(""))
}
