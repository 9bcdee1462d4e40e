//! Checked expressions.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{BinaryOp, Slot, UnaryOp};
use crate::spec::{Handle, Layout, Type, Version};

pub const MAX_HOST_BYTES: i128 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Number(i128),
    /// A constant, with the name that it was written as.
    Named(Box<str>, i128),
    Null,
    Version(Version),
    SizeOf(Type),
    Platform,
    Device,
    /// The OpenCL version that the device claims.
    ClaimedVersion,
    /// The extension's revision, or 0.
    Extension(Box<str>),
    /// `element` is `None` for a query that answers with text.
    Query {
        of: Queried,
        name: Box<str>,
        number: u32,
        element: Option<u32>,
    },
    Variable(Slot),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Host(Box<Expr>),
    Array(Type, Vec<Expr>),
    /// A value for each of the layout's fields.
    Struct(Layout, Vec<Expr>),
    Bytes(Arc<Blob>),
    At {
        pointer: Box<Expr>,
        element: Type,
        index: Box<Expr>,
    },
    /// The length of a C string that is known only at run time.
    Length(Box<Expr>),
    Contains {
        text: Box<Expr>,
        part: Arc<Blob>,
    },
    NonZero {
        pointer: Box<Expr>,
        bytes: Box<Expr>,
    },
    /// Whether `value` is among the first `count` elements.
    Holds {
        pointer: Box<Expr>,
        element: Type,
        count: Box<Expr>,
        value: Box<Expr>,
    },
    Fired(u8),
    Status(u8),
    /// An argument of a callback's last call.
    Passed {
        callback: u8,
        position: u8,
    },
    /// A `cl_float`, by its bits.
    Float(u32),
    CompareFloats(BinaryOp, Box<Expr>, Box<Expr>),
    Memory(MemoryFunction, Vec<Expr>),
}

/// Makes or compares host memory. Each names its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MemoryFunction {
    /// Bytes, seed.
    Pattern,
    /// Pointer, pointer, bytes.
    Differ,
    /// Pointer, its bytes, copies.
    Repeat,
    /// Bytes, and a pointer to copy them from or NULL.
    Guarded,
    /// Bytes, pointer.
    ReadOnly,
    /// Any number of C strings.
    Text,
    /// An integer.
    Decimal,
}

/// Of `pattern(…)`. No byte is 0, so none passes for untouched memory, and no
/// short period hides a wrong offset or pitch.
pub fn pattern_bytes(seed: u32) -> impl Iterator<Item = u8> {
    let mut state = seed.wrapping_mul(0x9E37_79B9);
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        1 + ((state >> 16) % 255) as u8
    })
}

/// Literal text, or a file's contents. A NUL follows it in memory.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub file: Option<String>,
    /// It is one of the project's own kernel files, which many cases share.
    pub is_shared: bool,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Queried {
    Platform,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueType {
    Integer,
    Float,
    Handle(Handle),
    Pointer,
    Null,
    /// From `cast`, or standing in for an expression that has been reported.
    Any,
}

impl From<Type> for ValueType {
    fn from(c_type: Type) -> Self {
        match c_type {
            Type::Pointer => Self::Pointer,
            Type::Float => Self::Float,
            Type::Handle(handle) => Self::Handle(handle),
            _ => Self::Integer,
        }
    }
}

impl ValueType {
    /// `None` if the operator cannot take such operands.
    pub fn of_binary(op: BinaryOp, left: Self, right: Self) -> Option<Self> {
        use {BinaryOp::*, ValueType::*};
        match (op, left, right) {
            (Add | Subtract, Pointer | Any, Integer | Any) => Some(left),
            (And | Or, ..) | (_, Integer | Any, Integer | Any) | (Subtract, Pointer, Pointer) => Some(Integer),
            (Equal | NotEqual, Null | Any, _) | (Equal | NotEqual, _, Null | Any) => Some(Integer),
            (Equal | NotEqual, ..) if left == right => Some(Integer),
            _ => None,
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer => f.write_str("an integer"),
            Self::Float => f.write_str("a cl_float"),
            Self::Handle(handle) => write!(f, "a {}", Type::Handle(*handle)),
            Self::Pointer => f.write_str("a pointer"),
            Self::Null => f.write_str("NULL"),
            Self::Any => f.write_str("any value"),
        }
    }
}

impl Expr {
    /// Whether it can be passed or stored as `wanted`, given its own type.
    pub fn passes_for(&self, own: ValueType, wanted: ValueType) -> bool {
        match wanted {
            // C would convert the number, where the worker would pass its bits.
            ValueType::Float => own == wanted,
            ValueType::Integer => own == wanted || own == ValueType::Any,
            _ => [wanted, ValueType::Any, ValueType::Null].contains(&own) || *self == Self::Number(0),
        }
    }

    /// The value, if it is known without a device.
    pub fn constant(&self) -> Option<i128> {
        match self {
            Self::Number(value) | Self::Named(_, value) => Some(*value),
            Self::Null => Some(0),
            Self::Float(bits) => Some((*bits).into()),
            Self::Version(version) => Some(version.0.into()),
            Self::SizeOf(measured) => Some(measured.size() as i128),
            Self::Unary(op, operand) => op.apply(operand.constant()?).ok(),
            Self::Binary(op, left, right) => op.apply(left.constant()?, right.constant()?).ok(),
            _ => None,
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Unary(_, one) | Self::Host(one) | Self::Length(one) | Self::Contains { text: one, .. } => vec![one],
            Self::Binary(_, one, two)
            | Self::CompareFloats(_, one, two)
            | Self::At { pointer: one, index: two, .. }
            | Self::NonZero { pointer: one, bytes: two } => vec![one, two],
            Self::Holds { pointer, count, value, .. } => vec![pointer, count, value],
            Self::Array(_, items) | Self::Struct(_, items) | Self::Memory(_, items) => items.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the value can only be 0 or 1.
    pub fn is_boolean(&self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Self::Unary(UnaryOp::Not, _)
                | Self::Binary(Or | And | Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, ..)
                | Self::Contains { .. }
                | Self::Holds { .. }
                | Self::CompareFloats(..)
        )
    }

    /// The size of the memory that the expression itself makes. A text's NUL does not count.
    pub fn bytes_made(&self) -> Option<Expr> {
        use MemoryFunction::*;
        Some(match self {
            Self::Array(element, items) => Self::Number((element.size() * items.len()) as i128),
            Self::Bytes(blob) => Self::Number(blob.bytes.len() as i128),
            Self::Host(bytes) => (**bytes).clone(),
            Self::Memory(Pattern | Guarded | ReadOnly, arguments) => arguments[0].clone(),
            Self::Memory(Repeat, arguments) => {
                Self::Binary(BinaryOp::Multiply, arguments[1].clone().into(), arguments[2].clone().into())
            }
            _ => return None,
        })
    }

    /// The variables that it reads.
    pub fn variables(&self) -> Vec<Slot> {
        match self {
            Self::Variable(slot) => vec![*slot],
            _ => self.operands().into_iter().flat_map(Self::variables).collect(),
        }
    }

    /// The callback whose last call gave this value, which means nothing before a first call.
    pub fn given_to(&self) -> Option<u8> {
        match self {
            Self::Status(callback) | Self::Passed { callback, .. } => Some(*callback),
            _ => self.operands().into_iter().find_map(Self::given_to),
        }
    }

    /// Such a value may still change, since callbacks run on the driver's threads.
    pub fn reads_a_callback(&self) -> bool {
        matches!(self, Self::Fired(_) | Self::Status(_) | Self::Passed { .. })
            || self.operands().into_iter().any(Self::reads_a_callback)
    }
}
