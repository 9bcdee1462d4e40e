//! Translates expressions into C.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    arithmetic::{self, Operand, Range},
    helpers::Helper,
    needs::Needs,
    notation::{self, is_blank},
    quote,
    value::{CType, Value, declarator, type_name},
    variables::Variables,
};
use crate::{
    case::{BinaryOp, Blob, Expr, MemoryFunction, Queried},
    spec::{Handle, Layout, Type, Version},
};

const LONGEST_INLINE_TEXT: usize = 60;

pub struct Translator<'a> {
    pub needs: &'a mut Needs,
    pub variables: &'a Variables,
    /// In a condition, a refused query counts as 0. Elsewhere it stops the program.
    pub is_condition: bool,
    /// The call reads its texts only up to their NUL, so they need no zeros after them.
    pub has_plain_texts: bool,
}

impl Translator<'_> {
    pub fn value(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Number(value) => Value::number(*value),
            Expr::Named(name, value) => {
                self.needs.constant(name, *value);
                Value::constant(&**name, *value)
            }
            Expr::Null => Value::null(),
            Expr::Version(Version(packed)) => {
                let (major, minor, patch) = (packed >> 22, packed >> 12 & 0x3FF, packed & 0xFFF);
                match major {
                    ..512 => Value::constant(format!("CL_MAKE_VERSION({major}, {minor}, {patch})"), (*packed).into()),
                    // The macro would shift into the sign bit.
                    _ => Value::number((*packed).into()),
                }
            }
            Expr::SizeOf(measured) => {
                let text = format!("sizeof({})", type_name(self.needs.c_type(*measured)));
                Value { constant: expr.constant(), ..Value::new(text, CType::ULong) }
            }
            Expr::Platform => Value::new("platform", CType::Handle(Handle::Platform)),
            Expr::Device => Value::new("device", CType::Handle(Handle::Device)),
            Expr::ClaimedVersion => self.helper(Helper::OpenclVersion, "", CType::UInt),
            Expr::Extension(name) => self.helper(Helper::Revision, &quote::string(name.as_bytes()), CType::UInt),
            Expr::Query { of, name, number, element } => self.query(*of, name, *number, *element),
            Expr::Variable(slot) => Value::new(&self.variables.names[slot.0], self.variables.types[slot.0]),
            Expr::Unary(op, operand) => arithmetic::unary(*op, self.value(operand)),
            Expr::Binary(op, left, right) => {
                match op {
                    BinaryOp::Min => _ = self.needs.helper(Helper::Min),
                    BinaryOp::Max => _ = self.needs.helper(Helper::Max),
                    _ => {}
                }
                arithmetic::binary(*op, self.operand(left), self.operand(right), self.range(expr))
            }
            Expr::Host(bytes) if self.needs.has_plain_memory => {
                Value::new(format!("calloc({}, 1)", self.stored(bytes, Type::Size)), CType::Pointer)
            }
            Expr::Host(bytes) => {
                let bytes = self.stored(bytes, Type::Size);
                self.helper(Helper::Host, &bytes.text, CType::Pointer)
            }
            Expr::Array(element, items) => self.array(*element, items, None),
            Expr::Struct(layout, items) => {
                let fields = format!("{}, {}", layout.name(), self.fields(*layout, items));
                self.helper(Helper::List, &fields, CType::Pointer)
            }
            Expr::Bytes(blob) if self.has_plain_texts => Value::new(self.text(blob), CType::Chars),
            Expr::Bytes(blob) => {
                let text = self.text(blob);
                self.helper(Helper::Padded, &text, CType::Pointer)
            }
            Expr::At { pointer, element, index } => {
                let (pointer, index) = (self.stored(pointer, Type::Pointer).tight(), self.operand(index).exact());
                Value::new(format!("(({}){pointer})[{index}]", declarator(self.needs.c_type(*element), "*")), *element)
            }
            Expr::Length(text) => {
                let text = self.stored(text, Type::Pointer);
                self.helper(Helper::TextLength, &text.text, CType::ULong)
            }
            Expr::Contains { text, part } => {
                let mut arguments = format!("{}, ", self.stored(text, Type::Pointer));
                // No C string holds a NUL, but `strstr` would look for what comes before it.
                arguments += &if part.bytes.contains(&0) { "NULL".to_owned() } else { quote::string(&part.bytes) };
                self.helper(Helper::Contains, &arguments, CType::Int)
            }
            Expr::NonZero { pointer, bytes } => {
                let arguments = format!("{}, {}", self.stored(pointer, Type::Pointer), self.stored(bytes, Type::Size));
                self.helper(Helper::NonzeroBytes, &arguments, CType::ULong)
            }
            Expr::Holds { pointer, element, count, value } => {
                let (pointer, count) = (self.stored(pointer, Type::Pointer), self.stored(count, Type::UInt));
                let (size, value) = (self.value(&Expr::SizeOf(*element)), self.value(value).integer());
                self.helper(Helper::Holds, &format!("{pointer}, {size}, {count}, {value}"), CType::Int)
            }
            Expr::Fired(number) => Value::new(format!("{}_calls", self.needs.callback(*number).name), CType::UInt),
            Expr::Status(number) => self.callback_argument(*number, 1).cast(CType::Int),
            Expr::Passed { callback, position } => self.callback_argument(*callback, *position),
            Expr::Float(bits) => Value::new(notation::float(*bits), CType::Float),
            Expr::CompareFloats(op, left, right) => {
                let text = format!("{} {} {}", self.value(left), op.symbol(), self.value(right));
                Value { operator: Some(*op), ..Value::new(text, CType::Int) }
            }
            Expr::Memory(function, arguments) => self.memory(*function, arguments),
        }
    }

    fn callback_argument(&mut self, number: u8, position: u8) -> Value {
        let callback = self.needs.callback(number);
        callback.keeps_arguments = true;
        Value::new(format!("{}_arguments[{position}]", callback.name), CType::ULong)
    }

    fn memory(&mut self, function: MemoryFunction, arguments: &[Expr]) -> Value {
        use Type::{Pointer, Size, UInt};
        let (helper, types, more): (_, &[Type], _) = match function {
            MemoryFunction::Pattern => (Helper::Pattern, &[Size, UInt], ""),
            MemoryFunction::Differ => (Helper::DifferingBytes, &[Pointer, Pointer, Size], ""),
            MemoryFunction::Repeat => (Helper::Repeated, &[Pointer, Size, Size], ""),
            MemoryFunction::Guarded => (Helper::Guarded, &[Size, Pointer], ", 0"),
            MemoryFunction::ReadOnly => (Helper::Guarded, &[Size, Pointer], ", 1"),
            MemoryFunction::Decimal => {
                let number = self.operand(&arguments[0]).exact();
                return self.helper(Helper::Decimal, &number.text, CType::Pointer);
            }
            MemoryFunction::Text => {
                let plain = &mut Translator { has_plain_texts: true, needs: self.needs, ..*self };
                let mut pieces = arguments.iter().map(|piece| plain.stored(piece, Pointer)).collect_vec();
                pieces.resize(pieces.len().max(2), Value::null());
                let join = |text, piece| self.helper(Helper::Joined, &format!("{text}, {piece}"), CType::Pointer);
                return pieces.into_iter().reduce(join).unwrap_or_else(Value::null);
            }
        };
        let values = arguments.iter().zip(types).map(|(argument, wanted)| self.stored(argument, *wanted)).join(", ");
        let returns = if function == MemoryFunction::Differ { CType::ULong } else { CType::Pointer };
        self.helper(helper, &(values + more), returns)
    }

    pub fn stored(&mut self, expr: &Expr, wanted: Type) -> Value {
        self.value(expr).stored_as(self.needs.c_type(wanted))
    }

    pub fn operand(&mut self, expr: &Expr) -> Operand {
        Operand { value: self.value(expr), range: self.range(expr) }
    }

    fn range(&self, expr: &Expr) -> Range {
        Range::of(expr, &self.variables.ranges)
    }

    fn helper(&mut self, helper: Helper, arguments: &str, returns: CType) -> Value {
        Value::new(format!("{}({arguments})", self.needs.helper(helper)), returns)
    }

    fn query(&mut self, of: Queried, name: &str, number: u32, element: Option<u32>) -> Value {
        self.needs.constant(name, number.into());
        let helper = self.needs.helper(match of {
            Queried::Platform => Helper::PlatformInfo,
            Queried::Device if self.is_condition => Helper::DeviceInfo,
            Queried::Device => Helper::DeviceLimit,
        });
        match element {
            Some(index) => Value::new(format!("{helper}({name})[{index}]"), CType::ULong),
            None => Value::new(format!("(char *){helper}({name})"), CType::Chars),
        }
    }

    /// With `room`, it is a compound literal of at least so many elements, which lasts only as long as the call.
    pub fn array(&mut self, element: Type, items: &[Expr], room: Option<usize>) -> Value {
        if items.is_empty() {
            return self.helper(Helper::Host, "0", CType::Pointer);
        }
        let values = items.iter().map(|item| self.value(item)).collect_vec();
        // A list of words that are all handles or all pointers reads better under their own type.
        let element = match values.iter().map(|value| value.c_type).dedup().exactly_one() {
            Ok(CType::Handle(handle)) if element == Type::ULong => Type::Handle(handle),
            Ok(CType::Pointer) if element == Type::ULong => Type::Pointer,
            _ => element,
        };
        let values = values.into_iter().map(|value| value.stored_as(element)).join(", ");
        let name = type_name(self.needs.c_type(element));
        let Some(room) = room else { return self.helper(Helper::List, &format!("{name}, {values}"), CType::Pointer) };
        let length = if room > items.len() { room.to_string() } else { String::new() };
        Value::new(format!("({name}[{length}]){{{values}}}"), CType::Pointer)
    }

    pub fn fields(&mut self, layout: Layout, items: &[Expr]) -> String {
        let given = layout.fields().iter().zip(items).filter(|(_, item)| !is_blank(item));
        let fields = given.map(|((name, stored), item)| format!(".{name} = {}", self.stored(item, *stored))).join(", ");
        format!("{{{}}}", if fields.is_empty() { "0" } else { &fields })
    }

    /// An array of `char`: a literal, or the name of one that is defined before the steps.
    fn text(&mut self, blob: &Arc<Blob>) -> String {
        let is_short = blob.file.is_none() && blob.bytes.len() <= LONGEST_INLINE_TEXT;
        if is_short { quote::string(&blob.bytes) } else { self.needs.blob(blob) }
    }
}
