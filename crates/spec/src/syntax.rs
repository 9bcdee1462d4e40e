//! The grammar of expressions, in cases and in conditions. Names mean nothing yet.

use std::ops::Range;

use strum::IntoEnumIterator;

use crate::operator::{BinaryOp, UnaryOp, in_range};

pub const MAX_DEPTH: usize = 32;
const MAX_LENGTH: usize = 4096;
/// Chains such as `1 + 1 + …` deepen the tree without nesting.
const MAX_OPERATORS: usize = 256;

#[derive(Debug, PartialEq)]
pub struct Syntax<'a> {
    pub place: Range<usize>,
    pub shape: Shape<'a>,
}

#[derive(Debug, PartialEq)]
pub enum Shape<'a> {
    Number(i128),
    /// A version, or a fraction where a `cl_float` is wanted.
    Dotted(&'a str),
    Text(Vec<u8>),
    Name(&'a str),
    /// `owner.name` or `owner.name[index]`
    Query {
        owner: &'a str,
        name: &'a str,
        index: Option<Box<Syntax<'a>>>,
    },
    Call(&'a str, Vec<Syntax<'a>>),
    Unary(UnaryOp, Box<Syntax<'a>>),
    Binary(BinaryOp, Box<Syntax<'a>>, Box<Syntax<'a>>),
}

/// A message about part of an expression.
#[derive(Debug, PartialEq)]
pub struct Complaint {
    pub place: Range<usize>,
    pub message: String,
}

impl Syntax<'_> {
    pub fn complaint(&self, message: impl Into<String>) -> Complaint {
        Complaint { place: self.place.clone(), message: message.into() }
    }

    /// The most operators and functions that lie above one value.
    pub fn levels(&self) -> usize {
        match &self.shape {
            Shape::Query { index: Some(operand), .. } | Shape::Unary(_, operand) => 1 + operand.levels(),
            Shape::Call(_, arguments) => 1 + arguments.iter().map(Self::levels).max().unwrap_or(0),
            Shape::Binary(_, left, right) => 1 + left.levels().max(right.levels()),
            _ => 0,
        }
    }
}

pub fn parse(text: &str) -> Result<Syntax<'_>, Complaint> {
    let mut parser = Parser { text, at: 0, depth: 0, operators: 0 };
    if text.chars().count() > MAX_LENGTH {
        return Err(parser.complaint(format!("an expression may have at most {MAX_LENGTH} characters")));
    }
    let syntax = parser.binary(0)?;
    match parser.peek() {
        None => Ok(syntax),
        Some(_) => Err(parser.complaint("expected an operator or the end of the expression")),
    }
}

/// `None` for an operator that is written as a function.
pub fn precedence(op: BinaryOp) -> Option<u8> {
    use BinaryOp::*;
    Some(match op {
        Or => 1,
        And => 2,
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual => 3,
        BitOr => 4,
        BitXor => 5,
        BitAnd => 6,
        ShiftLeft | ShiftRight => 7,
        Add | Subtract => 8,
        Multiply | Divide | Remainder => 9,
        Min | Max => return None,
    })
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    operators: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&mut self) -> Option<char> {
        self.at = self.text.len() - self.rest().trim_start().len();
        self.rest().chars().next()
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.peek() == Some(symbol);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: char) -> Result<(), Complaint> {
        if self.eat(symbol) { Ok(()) } else { Err(self.complaint(format!("expected `{symbol}`"))) }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    fn complaint(&self, message: impl Into<String>) -> Complaint {
        let width = self.rest().chars().next().map_or(0, char::len_utf8);
        Complaint { place: self.at..self.at + width, message: message.into() }
    }

    fn operator(&mut self) -> Option<(BinaryOp, u8)> {
        self.peek()?;
        let candidates = BinaryOp::iter().filter(|op| self.rest().starts_with(op.symbol()));
        let longest = candidates.max_by_key(|op| op.symbol().len())?;
        Some((longest, precedence(longest)?))
    }

    fn binary(&mut self, above: u8) -> Result<Syntax<'a>, Complaint> {
        let mut left = self.nested_operand()?;
        while let Some((op, binds)) = self.operator().filter(|(_, binds)| *binds > above) {
            self.operators += 1;
            if self.operators > MAX_OPERATORS {
                return Err(self.complaint(format!("an expression may have at most {MAX_OPERATORS} operators")));
            }
            self.at += op.symbol().len();
            let right = self.binary(binds)?;
            let place = left.place.start..right.place.end;
            left = Syntax { place, shape: Shape::Binary(op, left.into(), right.into()) };
        }
        Ok(left)
    }

    fn nested_operand(&mut self) -> Result<Syntax<'a>, Complaint> {
        let first = self.peek();
        if self.depth > MAX_DEPTH {
            return Err(self.complaint(format!("an expression may nest at most {MAX_DEPTH} deep")));
        }
        let start = self.at;
        self.depth += 1;
        let shape = self.operand(first)?;
        self.depth -= 1;
        Ok(Syntax { place: start..self.text[..self.at].trim_end().len(), shape })
    }

    fn operand(&mut self, first: Option<char>) -> Result<Shape<'a>, Complaint> {
        for (symbol, op) in [('-', UnaryOp::Negate), ('~', UnaryOp::Complement), ('!', UnaryOp::Not)] {
            if self.eat(symbol) {
                return Ok(Shape::Unary(op, self.nested_operand()?.into()));
            }
        }
        if self.eat('(') {
            let inner = self.binary(0)?;
            self.expect(')')?;
            return Ok(inner.shape);
        }
        match first {
            Some('\'') => self.text_literal(),
            Some('0'..='9') => self.number(),
            Some(c) if is_name_character(c) => self.named(),
            Some('{') => Err(self.complaint("no sweep, family or sequence fills in this parameter")),
            _ => Err(self.complaint("expected a value")),
        }
    }

    fn number(&mut self) -> Result<Shape<'a>, Complaint> {
        let start = self.at;
        let word = self.take_while(|c| is_name_character(c) || c == '.');
        let complaint = |message: String| Complaint { place: start..start + word.len(), message };
        if word.contains('.') {
            return Ok(Shape::Dotted(word));
        }
        let digits = word.replace('_', "").to_ascii_lowercase();
        let (digits, radix) = digits.strip_prefix("0x").map_or((digits.as_str(), 10), |hex| (hex, 16));
        if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
            return Err(complaint(format!("`{word}` is not a number")));
        }
        let value = in_range(i128::from_str_radix(digits, radix).ok());
        value.map(Shape::Number).map_err(|error| complaint(error.to_string()))
    }

    fn named(&mut self) -> Result<Shape<'a>, Complaint> {
        let word = self.take_while(is_name_character);
        if self.eat('.') {
            let name = self.take_while(is_name_character);
            let mut index = None;
            if self.eat('[') {
                index = Some(self.binary(0)?.into());
                self.expect(']')?;
            }
            return Ok(Shape::Query { owner: word, name, index });
        }
        if !self.eat('(') {
            return Ok(Shape::Name(word));
        }
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return Err(self.complaint("expected `,` or `)`"));
            }
            arguments.push(self.binary(0)?);
        }
        Ok(Shape::Call(word, arguments))
    }

    fn text_literal(&mut self) -> Result<Shape<'a>, Complaint> {
        let unclosed = self.complaint("this text has no closing quote");
        self.at += 1;
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|c| c != '\'' && c != '\\').bytes());
            let (byte, length) = match self.rest().as_bytes() {
                [] => return Err(unclosed),
                [b'\'', ..] => break,
                [_, b'n', ..] => (Some(b'\n'), 2),
                [_, b't', ..] => (Some(b'\t'), 2),
                [_, escaped @ (b'\'' | b'\\'), ..] => (Some(*escaped), 2),
                [_, b'x', ..] => (self.rest().get(2..4).and_then(|hex| u8::from_str_radix(hex, 16).ok()), 4),
                _ => (None, 0),
            };
            bytes.push(byte.ok_or_else(|| self.complaint(r"the escapes are \n, \t, \', \\ and \xNN"))?);
            self.at += length;
        }
        self.at += 1;
        Ok(Shape::Text(bytes))
    }
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
