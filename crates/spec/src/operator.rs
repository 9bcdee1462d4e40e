//! The operators of expressions, and their exact arithmetic.

use serde::{Deserialize, Serialize};

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum UnaryOp {
    #[strum(to_string = "-")]
    Negate,
    #[strum(to_string = "~")]
    Complement,
    #[strum(to_string = "!")]
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::EnumIter)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArithmeticError {
    #[error("overflow: the result does not fit in 64 bits")]
    Overflow,
    #[error("division by zero")]
    DivisionByZero,
}

pub fn in_range(value: Option<i128>) -> Result<i128, ArithmeticError> {
    value.filter(|value| Type::ULong.holds(*value)).ok_or(ArithmeticError::Overflow)
}

impl UnaryOp {
    pub fn apply(self, operand: i128) -> Result<i128, ArithmeticError> {
        match self {
            Self::Negate => in_range(operand.checked_neg()),
            // Above i64::MAX the signed complement is out of range, and the unsigned one has the same bits.
            Self::Complement => Ok(in_range(Some(!operand)).unwrap_or((!(operand as u64)).into())),
            Self::Not => Ok((operand == 0).into()),
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitAnd => "&",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// As in C, a NaN is unequal to everything, and neither less nor greater.
    pub fn compare_floats(self, left: f32, right: f32) -> bool {
        left.partial_cmp(&right).map_or(self == Self::NotEqual, |order| self.apply(order as i128, 0) == Ok(1))
    }

    /// The result, if the left operand decides it alone.
    pub fn short_circuit(self, left: i128) -> Option<i128> {
        match self {
            Self::Or if left != 0 => Some(1),
            Self::And if left == 0 => Some(0),
            _ => None,
        }
    }

    /// For cases, in which every number must fit 64 bits.
    pub fn apply(self, left: i128, right: i128) -> Result<i128, ArithmeticError> {
        match self {
            Self::Divide | Self::Remainder if right == 0 => Err(ArithmeticError::DivisionByZero),
            Self::ShiftLeft | Self::ShiftRight if right >= 64 => Err(ArithmeticError::Overflow),
            _ => in_range(self.apply_unbounded(left, right)),
        }
    }

    /// For conditions, in which an end that would overflow in C is simply too large.
    #[inline(always)]
    pub fn apply_unbounded(self, left: i128, right: i128) -> Option<i128> {
        let shift = || u32::try_from(right).ok().filter(|bits| *bits < 127);
        Some(match self {
            Self::Or => (left != 0 || right != 0).into(),
            Self::And => (left != 0 && right != 0).into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
            Self::BitOr => left | right,
            Self::BitXor => left ^ right,
            Self::BitAnd => left & right,
            Self::ShiftLeft => left.saturating_mul(1 << shift()?),
            Self::ShiftRight => left >> shift()?,
            Self::Add => left.saturating_add(right),
            Self::Subtract => left.saturating_sub(right),
            Self::Multiply => left.saturating_mul(right),
            Self::Divide => left.checked_div(right)?,
            Self::Remainder => left.checked_rem(right)?,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        })
    }
}
