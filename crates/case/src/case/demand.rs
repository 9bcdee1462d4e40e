//! A check's condition taken apart into what was got and what was required. The worker and the C reproducers both
//! explain a failure by it.

use std::sync::Arc;

use super::{Action, Argument, BinaryOp, Blob, Expr, MemoryFunction, Pass, Script, Slot, UnaryOp, ValueType};
use crate::spec::{Returns, Type, ValueNames};

pub struct Demand {
    /// True if this part is met.
    pub condition: Expr,
    pub shape: Shape,
}

impl Demand {
    /// As an alternative, it only says where the rest of the check does not apply.
    pub fn is_an_exemption(&self) -> bool {
        matches!(self.shape, Shape::Value { got: Expr::ClaimedVersion | Expr::Extension(_), .. })
    }
}

pub enum Shape {
    /// The second may be evaluated only if the first is met.
    Both(Box<[Demand; 2]>),
    Either(Box<[Demand; 2]>),
    /// `relation` stands before the required value, as in "at least 8".
    Value {
        got: Expr,
        relation: &'static str,
        required: Expr,
        notation: Notation,
    },
    /// `None` requires zeros.
    Bytes {
        got: Expr,
        required: Option<Expr>,
        count: Expr,
    },
    Text {
        got: Expr,
        relation: &'static str,
        part: Arc<Blob>,
    },
    List {
        got: Expr,
        element: Type,
        count: Expr,
        relation: &'static str,
        member: Expr,
        notation: Notation,
    },
}

/// How values are written.
pub enum Notation {
    Number,
    Float,
    /// A handle or a pointer, which goes by the name of what it is.
    Address,
    Named(ValueNames),
}

impl Script {
    /// Of the check at this step.
    pub fn demand(&self, step: usize, condition: &Expr) -> Demand {
        Context { script: self, step }.demand(condition, true)
    }

    /// What an expression reads, in a word or two, to tell the parts of one check apart.
    pub fn subject(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Variable(slot) => Some(self.variables[slot.0].name.clone()),
            Expr::At { pointer, index, .. } => {
                let index = index.constant().filter(|index| *index != 0).map(|index| format!("[{index}]"));
                Some(self.subject(pointer)? + &index.unwrap_or_default())
            }
            Expr::Query { name, .. } | Expr::Extension(name) => Some(name.to_string()),
            Expr::Fired(_) if self.callbacks == 1 => Some("the callback's calls".to_owned()),
            Expr::Fired(number) => Some(format!("the calls of callback {}", number + 1)),
            Expr::Passed { position, .. } => Some(format!("the callback's argument {position}")),
            Expr::Length(text) => Some(format!("the length of {}", self.subject(text)?)),
            Expr::NonZero { pointer, .. } => Some(format!("the bytes of {} that are not 0", self.subject(pointer)?)),
            Expr::Memory(MemoryFunction::Differ, operands) => {
                Some(format!("the bytes of {} that differ", self.subject(&operands[0])?))
            }
            _ => expr.operands().into_iter().find_map(|operand| self.subject(operand)),
        }
    }
}

/// The steps before `step` say what a variable holds.
#[derive(Clone, Copy)]
struct Context<'a> {
    script: &'a Script,
    step: usize,
}

enum Origin<'a> {
    Value(&'a Expr, Context<'a>),
    /// With the query's name.
    Answer(&'a str),
    Code,
    Other,
}

fn binary(op: BinaryOp, left: &Expr, right: &Expr) -> Expr {
    Expr::Binary(op, left.clone().into(), right.clone().into())
}

impl<'a> Context<'a> {
    fn demand(self, expr: &Expr, wanted: bool) -> Demand {
        use BinaryOp::*;
        let with = |yes, no| if wanted { yes } else { no };
        let shape = match expr {
            Expr::Unary(UnaryOp::Not, inner) => return self.demand(inner, !wanted),
            Expr::Binary(op @ (And | Or), left, right) => {
                let parts = Box::new([self.demand(left, wanted), self.demand(right, wanted)]);
                if (*op == And) == wanted { Shape::Both(parts) } else { Shape::Either(parts) }
            }
            Expr::Binary(op, left, right) | Expr::CompareFloats(op, left, right) if op.is_comparison() => {
                let op = if wanted { *op } else { negated(*op) };
                let is_reversed = left.constant().is_some() && right.constant().is_none();
                let (op, got, required) = if is_reversed { (mirrored(op), right, left) } else { (op, left, right) };
                match expr {
                    Expr::CompareFloats(..) => value(got, relation(op), required, Notation::Float),
                    _ => self.comparison(got, op, required),
                }
            }
            Expr::Contains { text, part } => {
                Shape::Text { got: (**text).clone(), relation: with("text with ", "text without "), part: part.clone() }
            }
            Expr::Holds { pointer, element, count, value } => Shape::List {
                got: (**pointer).clone(),
                element: *element,
                count: (**count).clone(),
                relation: with("a list with ", "a list without "),
                member: (**value).clone(),
                notation: self.notation(&element_of(pointer, *element, 0), value),
            },
            _ => self.comparison(expr, if wanted { NotEqual } else { Equal }, &Expr::Number(0)),
        };
        Demand { condition: if wanted { expr.clone() } else { Expr::Unary(UnaryOp::Not, expr.clone().into()) }, shape }
    }

    fn comparison(self, got: &Expr, op: BinaryOp, required: &Expr) -> Shape {
        use BinaryOp::*;
        let compare = |got, relation, required| value(got, relation, required, self.notation(got, required));
        let is_count = |expr: &Expr| matches!(expr, Expr::Memory(MemoryFunction::Differ, _) | Expr::NonZero { .. });
        match (got, op, required.constant()) {
            (Expr::Memory(MemoryFunction::Differ, operands), Equal, Some(0)) => self.memory(operands),
            (Expr::NonZero { pointer, bytes }, Equal, Some(0)) => {
                Shape::Bytes { got: (**pointer).clone(), required: None, count: (**bytes).clone() }
            }
            (Expr::Binary(Add, left, right), Equal, Some(0)) if is_count(left) && is_count(right) => {
                Shape::Both(Box::new([left, right].map(|count| self.demand(count, false))))
            }
            (Expr::Binary(Remainder, got, unit), Equal, Some(0)) => compare(got, "a multiple of ", unit),
            (Expr::Binary(BitAnd, got, mask), _, number) if mask.constant().is_some() => match (op, number, &**mask) {
                (Equal, Some(0), Expr::Unary(UnaryOp::Complement, kept)) => compare(got, "no bit but ", kept),
                (Equal, Some(0), _) => compare(got, "no bit of ", mask),
                (NotEqual, Some(0), _) => compare(got, "a bit of ", mask),
                (Equal, ..) if number == mask.constant() => compare(got, "every bit of ", mask),
                _ => value(&binary(BitAnd, got, mask), relation(op), required, self.notation(got, required)),
            },
            _ => compare(got, relation(op), required),
        }
    }

    /// A query's answer, and a list of handles, say more by their elements than by their bytes.
    fn memory(self, operands: &[Expr]) -> Shape {
        let is_reversed = operands[0].bytes_made().is_some() && operands[1].bytes_made().is_none();
        let (got, required) = if is_reversed { (&operands[1], &operands[0]) } else { (&operands[0], &operands[1]) };
        let count = &operands[2];
        let by_element = || {
            let Expr::Array(element, items) = required else { return None };
            let is_whole = count.constant() == Some((element.size() * items.len()) as i128);
            let has_values = self.query(got).is_some() || items.iter().any(|item| self.is_address(item));
            let equal = |(index, item): (usize, &Expr)| {
                // The worker's arithmetic does not wrap, so a constant is compared as it is stored.
                let stored = item.constant().map(|value| element.decode(value as u64));
                let item = stored.filter(|stored| Some(*stored) != item.constant()).map_or(item.clone(), Expr::Number);
                binary(BinaryOp::Equal, &element_of(got, *element, index), &item)
            };
            let all = items.iter().enumerate().map(equal).reduce(|all, next| binary(BinaryOp::And, &all, &next));
            all.filter(|_| is_whole && has_values && *element != Type::Float).map(|all| self.demand(&all, true).shape)
        };
        let bytes = || Shape::Bytes { got: got.clone(), required: Some(required.clone()), count: count.clone() };
        by_element().unwrap_or_else(bytes)
    }

    fn notation(self, got: &Expr, required: &Expr) -> Notation {
        if self.is_address(got) || self.is_address(required) {
            return Notation::Address;
        }
        let of_answer = || self.query(got).and_then(ValueNames::of_answer);
        self.names(required).or_else(|| self.names(got)).or_else(of_answer).map_or(Notation::Number, Notation::Named)
    }

    fn names(self, expr: &Expr) -> Option<ValueNames> {
        match expr {
            Expr::Named(name, _) => ValueNames::like(name),
            Expr::Status(_) => ValueNames::like("CL_COMPLETE"),
            Expr::Query { name, .. } => ValueNames::of_answer(name),
            Expr::Variable(slot) => match self.origin(*slot)? {
                Origin::Value(value, earlier) => earlier.names(value),
                Origin::Code => ValueNames::like("CL_SUCCESS"),
                Origin::Answer(_) | Origin::Other => None,
            },
            Expr::Binary(BinaryOp::BitOr | BinaryOp::BitAnd, ..) | Expr::Unary(UnaryOp::Complement, _) => {
                expr.operands().into_iter().find_map(|operand| self.names(operand))
            }
            _ => None,
        }
    }

    /// The query whose answer this is, or points to.
    fn query(self, expr: &Expr) -> Option<&'a str> {
        match expr {
            Expr::At { pointer, .. } => self.query(pointer),
            Expr::Variable(slot) => match self.origin(*slot)? {
                Origin::Value(value, earlier) => earlier.query(value),
                Origin::Answer(query) => Some(query),
                Origin::Code | Origin::Other => None,
            },
            _ => None,
        }
    }

    fn origin(self, slot: Slot) -> Option<Origin<'a>> {
        let steps = self.script.steps[..self.step].iter().enumerate().rev();
        steps.filter(|(_, step)| step.runs_in(Pass::Misuse)).find_map(|(index, step)| match &step.action {
            Action::Let { slot: set, value } => {
                (*set == slot).then_some(Origin::Value(value, Self { step: index, ..self }))
            }
            Action::Call(call) => {
                let argument = |name| Some(call.argument(call.function.position(name)?, Pass::Misuse));
                let gives_code = call.function.returns == Returns::Status;
                if call.code == Some(slot) || gives_code && call.result == Some(slot) {
                    return Some(Origin::Code);
                }
                match (argument("param_value"), argument("param_name").and_then(Argument::value)) {
                    (
                        Some(Argument::Out(Some((into, _))) | Argument::Value(Expr::Variable(into))),
                        Some(Expr::Named(query, _)),
                    ) if *into == slot => Some(Origin::Answer(query)),
                    _ => step.slots().contains(&slot).then_some(Origin::Other),
                }
            }
            _ => None,
        })
    }

    fn is_address(self, expr: &Expr) -> bool {
        let is_address = |of| matches!(of, ValueType::Handle(_) | ValueType::Pointer | ValueType::Null);
        match expr {
            Expr::Null | Expr::Platform | Expr::Device => true,
            Expr::Variable(slot) => is_address(self.script.variables[slot.0].value_type),
            Expr::At { element, .. } => is_address((*element).into()),
            Expr::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => {
                self.is_address(left) && !self.is_address(right)
            }
            _ => false,
        }
    }
}

fn value(got: &Expr, relation: &'static str, required: &Expr, notation: Notation) -> Shape {
    Shape::Value { got: got.clone(), relation, required: required.clone(), notation }
}

pub fn element_of(pointer: &Expr, element: Type, index: usize) -> Expr {
    Expr::At { pointer: pointer.clone().into(), element, index: Expr::Number(index as i128).into() }
}

/// Each comparison with its opposite, what it becomes when its operands change places, and its words.
const COMPARISONS: [(BinaryOp, BinaryOp, BinaryOp, &str); 6] = {
    use BinaryOp::*;
    [
        (Equal, NotEqual, Equal, ""),
        (NotEqual, Equal, NotEqual, "anything but "),
        (Less, GreaterOrEqual, Greater, "less than "),
        (LessOrEqual, Greater, GreaterOrEqual, "at most "),
        (Greater, LessOrEqual, Less, "more than "),
        (GreaterOrEqual, Less, LessOrEqual, "at least "),
    ]
};

fn row(op: BinaryOp) -> (BinaryOp, BinaryOp, BinaryOp, &'static str) {
    COMPARISONS.into_iter().find(|row| row.0 == op).unwrap_or(COMPARISONS[0])
}

fn negated(op: BinaryOp) -> BinaryOp {
    row(op).1
}

fn mirrored(op: BinaryOp) -> BinaryOp {
    row(op).2
}

fn relation(op: BinaryOp) -> &'static str {
    row(op).3
}
