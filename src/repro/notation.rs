//! Writes checked values back in the notation of case files, for people only.

use itertools::Itertools;

use super::quote;
use crate::{
    case::{Argument, BinaryOp, Blob, Call, Expected, Expr, Queried},
    spec::{Layout, Type},
};

const LONGEST_TEXT: usize = 200;

pub struct Notation<'a> {
    /// By slot.
    pub names: &'a [String],
}

impl Notation<'_> {
    pub fn expression(&self, expr: &Expr) -> String {
        let show = |inner: &Expr| self.expression(inner);
        match expr {
            Expr::Number(value) => number(*value),
            Expr::Named(name, _) | Expr::Extension(name) => quote::visible(name),
            Expr::Null => "NULL".to_owned(),
            Expr::Version(version) => version.to_string(),
            Expr::SizeOf(measured) => format!("sizeof({measured})"),
            Expr::Platform => "platform".to_owned(),
            Expr::Device => "device".to_owned(),
            Expr::ClaimedVersion => "opencl".to_owned(),
            Expr::Query { of, name, element, .. } => {
                let owner = if *of == Queried::Device { "device" } else { "platform" };
                let index = element.filter(|index| *index > 0).map(|index| format!("[{index}]"));
                format!("{owner}.{name}{}", index.unwrap_or_default())
            }
            Expr::Variable(slot) => self.names[slot.0].clone(),
            Expr::Unary(op, operand) if infix(operand).is_some() => format!("{op}({})", show(operand)),
            Expr::Unary(op, operand) => format!("{op}{}", show(operand)),
            Expr::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
                format!("{}({}, {})", op.symbol(), show(left), show(right))
            }
            Expr::Binary(op, left, right) => {
                let operand = |inner: &Expr, side| match infix(inner) {
                    Some(inner_op) if needs_parentheses(inner_op, *op, side) => format!("({})", show(inner)),
                    _ => show(inner),
                };
                format!("{} {} {}", operand(left, Side::Left), op.symbol(), operand(right, Side::Right))
            }
            Expr::Host(bytes) => format!("host({})", show(bytes)),
            Expr::Array(_, items) => format!("[{}]", items.iter().map(show).format(", ")),
            Expr::Struct(layout, items) => self.fields(*layout, items, |index| !is_blank(&items[index])),
            Expr::Bytes(blob) => bytes(blob),
            Expr::At { pointer, element, index } if is_blank(index) => format!("at({}, {element})", show(pointer)),
            Expr::At { pointer, element, index } => format!("at({}, {element}, {})", show(pointer), show(index)),
            Expr::Length(text) => format!("length({})", show(text)),
            Expr::Contains { text, part } => format!("contains({}, {})", show(text), bytes(part)),
            Expr::NonZero { pointer, bytes } => format!("nonzero({}, {})", show(pointer), show(bytes)),
            Expr::Holds { pointer, element, count, value } => {
                format!("holds({}, {element}, {}, {})", show(pointer), show(count), show(value))
            }
            Expr::Fired(number) => format!("fired({})", callback_name(*number)),
            Expr::Status(number) => format!("status({})", callback_name(*number)),
        }
    }

    pub fn argument(&self, argument: &Argument) -> String {
        match argument {
            Argument::Value(value) => self.expression(value),
            Argument::Out(None) | Argument::Errcode => "out".to_owned(),
            Argument::Out(Some((slot, _))) => format!("out({})", self.names[slot.0]),
            Argument::Callback(None) => "callback".to_owned(),
            Argument::Callback(Some(number)) => callback_name(*number),
        }
    }

    /// What the control passes, if the misuse passes something else. Of a struct, only the fields that differ.
    pub fn valid_argument(&self, call: &Call, position: usize) -> Option<String> {
        let valid = &call.arguments[position];
        let (_, misuse) = call.misuse.iter().find(|(replaces, misuse)| *replaces == position && misuse != valid)?;
        Some(match (valid, misuse) {
            (Argument::Value(Expr::Struct(layout, valid)), Argument::Value(Expr::Struct(_, misuse))) => {
                let fields = self.fields(*layout, valid, |index| valid[index] != misuse[index]);
                fields[1..fields.len() - 1].to_owned()
            }
            _ => self.argument(valid),
        })
    }

    fn fields(&self, layout: Layout, items: &[Expr], is_shown: impl Fn(usize) -> bool) -> String {
        let shown = layout.fields().iter().zip(items).enumerate().filter(|(index, _)| is_shown(*index));
        let field = |(_, ((name, _), item)): (_, (&(&str, Type), _))| format!("{name} = {}", self.expression(item));
        format!("{{{}}}", shown.map(field).format(", "))
    }
}

/// Whether it is what a case gets by leaving the value out.
pub fn is_blank(expr: &Expr) -> bool {
    matches!(expr, Expr::Number(0) | Expr::Null)
}

pub fn callback_name(number: u8) -> String {
    format!("callback_{}", number + 1)
}

/// Decimal where that is easier to read, and never for a positive number that a C `int` cannot hold.
pub fn number(value: i128) -> String {
    let is_round = value % 1000 == 0 || value <= 1 << 20 && value % 1024 == 0;
    if value < 10_000 || is_round && value <= i32::MAX.into() { value.to_string() } else { format!("{value:#X}") }
}

fn bytes(blob: &Blob) -> String {
    if let Some(file) = &blob.file {
        return format!("file('{}')", quote::visible(file));
    }
    let shown = &blob.bytes[..blob.bytes.len().min(LONGEST_TEXT)];
    let rest = if shown.len() < blob.bytes.len() { "..." } else { "" };
    format!("'{}{rest}'", shown.escape_ascii().to_string().replace("\\\"", "\""))
}

/// `None` for set-up.
pub fn expectation(call: &Call) -> Option<String> {
    let phrase = |expected: &Expected| match expected {
        Expected::Error => "any error".to_owned(),
        Expected::Anything => "any outcome (not judged in this case)".to_owned(),
        _ => expected.to_string(),
    };
    Some(match &call.expect.as_ref()?.0[..] {
        [(since, expected)] if *since <= call.function.since() => phrase(expected),
        rows => rows.iter().map(|(since, expected)| format!("{} from OpenCL {since}", phrase(expected))).join("; "),
    })
}

fn infix(expr: &Expr) -> Option<BinaryOp> {
    match expr {
        Expr::Binary(op, ..) if !matches!(op, BinaryOp::Min | BinaryOp::Max) => Some(*op),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

pub fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}

/// Leaves them out only where C, case files, `-Wparentheses` and most readers agree on the order.
pub fn needs_parentheses(inner: BinaryOp, outer: BinaryOp, side: Side) -> bool {
    use BinaryOp::*;
    match (inner, outer) {
        (Multiply | Divide | Remainder, Add | Subtract) => false,
        (Add | Subtract, Add | Subtract) | (Multiply | Divide | Remainder, Multiply | Divide | Remainder) => {
            side == Side::Right
        }
        (Add | Subtract | Multiply | Divide | Remainder, _) => !is_comparison(outer),
        (And | Or | BitAnd | BitOr | BitXor, _) => inner != outer,
        _ => !(is_comparison(inner) && matches!(outer, And | Or)),
    }
}
