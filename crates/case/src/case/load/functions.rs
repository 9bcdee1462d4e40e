//! Checks the functions that expressions may call.

use std::sync::Arc;

use super::{
    syntax::{Complaint, Shape, Syntax},
    typing::{Scope, Typed, binary, check, check_as, named, type_named},
};
use crate::{
    case::{BinaryOp, Blob, CALLBACK_ARGUMENTS, Expr, MAX_HOST_BYTES, MemoryFunction, ValueType},
    spec::Type,
    support::text::did_you_mean,
};

const FUNCTIONS: &[(&str, &str)] = &[
    ("host", "BYTES"),
    ("pattern", "BYTES, SEED"),
    ("repeat", "ARRAY or 'TEXT', COUNT"),
    ("guarded", "BYTES[, FROM]"),
    ("read_only", "BYTES, FROM"),
    ("differ", "POINTER, POINTER, BYTES"),
    ("text", "TEXTS AND INTEGERS…"),
    ("array", "TYPE, VALUES…"),
    ("at", "POINTER, TYPE[, INDEX]"),
    ("sizeof", "TYPE"),
    ("file", "'NAME'"),
    ("length", "TEXT"),
    ("contains", "POINTER, 'TEXT'"),
    ("nonzero", "POINTER, BYTES"),
    ("holds", "POINTER, TYPE, COUNT, VALUE"),
    ("fired", "CALLBACK"),
    ("status", "CALLBACK"),
    ("argument", "CALLBACK, POSITION"),
    ("extension", "'NAME'"),
    ("cast", "VALUE"),
    ("min", "A, B"),
    ("max", "A, B"),
];

pub fn call(at: &Syntax, function: &str, arguments: &[Syntax], scope: &mut dyn Scope) -> Result<Typed, Complaint> {
    Ok(match (function, arguments) {
        ("host", [bytes]) => Typed::pointer(Expr::Host(host_size(bytes, function, scope)?.into())),
        ("pattern", [bytes, seed]) => memory(
            MemoryFunction::Pattern,
            vec![host_size(bytes, function, scope)?, check_as(seed, Type::UInt, scope)?],
        ),
        ("guarded", [bytes]) => memory(MemoryFunction::Guarded, vec![host_size(bytes, function, scope)?, Expr::Null]),
        ("guarded" | "read_only", [bytes, from]) => memory(
            if function == "guarded" { MemoryFunction::Guarded } else { MemoryFunction::ReadOnly },
            vec![host_size(bytes, function, scope)?, check_as(from, Type::Pointer, scope)?],
        ),
        ("repeat", [unit, copies]) => {
            let from = check_as(unit, Type::Pointer, scope)?;
            let bytes = from.bytes_made().ok_or_else(|| unit.complaint("expected `array(…)` or text in quotes"))?;
            memory(MemoryFunction::Repeat, vec![from, bytes, host_size(copies, function, scope)?])
        }
        ("differ", [a, b, bytes]) => {
            let (a, b) = (check_as(a, Type::Pointer, scope)?, check_as(b, Type::Pointer, scope)?);
            memory(MemoryFunction::Differ, vec![a, b, check_as(bytes, Type::Size, scope)?])
        }
        ("text", [_, ..]) => {
            memory(MemoryFunction::Text, arguments.iter().map(|piece| as_text(piece, scope)).collect::<Result<_, _>>()?)
        }
        ("array", [element, items @ ..]) => {
            let element = type_named(element)?;
            let items = items.iter().map(|item| check_as(item, element, scope)).collect::<Result<_, _>>()?;
            Typed::pointer(Expr::Array(element, items))
        }
        ("at", [pointer, element, index @ ..]) if index.len() <= 1 => {
            let (pointer, element) = (check_as(pointer, Type::Pointer, scope)?.into(), type_named(element)?);
            let index = index.first().map_or(Ok(Expr::Number(0)), |index| check_as(index, Type::UInt, scope))?.into();
            Typed { expr: Expr::At { pointer, element, index }, value_type: element.into() }
        }
        ("sizeof", [measured]) => Typed::integer(Expr::SizeOf(type_named(measured)?)),
        ("file", [name @ Syntax { shape: Shape::Text(bytes), .. }]) => {
            let blob = scope.file(&String::from_utf8_lossy(bytes)).map_err(|message| name.complaint(message))?;
            Typed::pointer(Expr::Bytes(blob))
        }
        ("length", [text]) => Typed::integer(match check_as(text, Type::Pointer, scope)? {
            Expr::Bytes(blob) => Expr::Number(blob.bytes.len() as i128),
            pointer => Expr::Length(pointer.into()),
        }),
        ("contains", [text, Syntax { shape: Shape::Text(bytes), .. }]) => {
            let part = Arc::new(Blob { file: None, is_shared: false, bytes: bytes.clone() });
            Typed::integer(Expr::Contains { text: check_as(text, Type::Pointer, scope)?.into(), part })
        }
        ("nonzero", [pointer, bytes]) => Typed::integer(Expr::NonZero {
            pointer: check_as(pointer, Type::Pointer, scope)?.into(),
            bytes: check_as(bytes, Type::Size, scope)?.into(),
        }),
        ("holds", [pointer, element, count, value]) => {
            let (pointer, element) = (check_as(pointer, Type::Pointer, scope)?.into(), type_named(element)?);
            if element == Type::Float {
                return Err(at.complaint("`holds` compares bits, so it takes no cl_float"));
            }
            let (count, value) = (check_as(count, Type::UInt, scope)?.into(), check_as(value, element, scope)?.into());
            Typed::integer(Expr::Holds { pointer, element, count, value })
        }
        ("fired" | "status", [callback @ Syntax { shape: Shape::Name(name), .. }]) => {
            let number = callback_number(callback, name, scope)?;
            Typed::integer(if function == "fired" { Expr::Fired(number) } else { Expr::Status(number) })
        }
        ("argument", [callback @ Syntax { shape: Shape::Name(name), .. }, position]) => {
            let wanted = check_as(position, Type::UInt, scope)?.constant();
            let Some(position) = wanted.filter(|wanted| (0..CALLBACK_ARGUMENTS as i128).contains(wanted)) else {
                return Err(position.complaint(format!("expected a constant from 0 to {}", CALLBACK_ARGUMENTS - 1)));
            };
            let expr = Expr::Passed { callback: callback_number(callback, name, scope)?, position: position as u8 };
            Typed { expr, value_type: ValueType::Any }
        }
        ("extension", [Syntax { shape: Shape::Text(name), .. }]) => {
            Typed::integer(Expr::Extension(String::from_utf8_lossy(name).into()))
        }
        ("cast", [value]) => {
            let expr = check(value, scope)?.word().map_err(|message| value.complaint(message))?;
            Typed { expr, value_type: ValueType::Any }
        }
        ("min", [a, b]) => binary(at, BinaryOp::Min, a, b, scope)?,
        ("max", [a, b]) => binary(at, BinaryOp::Max, a, b, scope)?,
        ("out" | "callback", _) => return named(function, scope).map_err(|message| at.complaint(message)),
        _ => {
            return Err(at.complaint(match FUNCTIONS.iter().find(|(name, _)| *name == function) {
                Some((name, usage)) => format!("expected `{name}({usage})`"),
                None => {
                    format!("unknown function `{function}`{}", did_you_mean(function, FUNCTIONS.iter().map(|f| f.0)))
                }
            }));
        }
    })
}

fn memory(function: MemoryFunction, arguments: Vec<Expr>) -> Typed {
    let value_type = if function == MemoryFunction::Differ { ValueType::Integer } else { ValueType::Pointer };
    Typed { expr: Expr::Memory(function, arguments), value_type }
}

fn host_size(bytes: &Syntax, function: &str, scope: &mut dyn Scope) -> Result<Expr, Complaint> {
    let size = check_as(bytes, Type::Size, scope)?;
    if size.constant().is_some_and(|size| !(0..=MAX_HOST_BYTES).contains(&size)) {
        return Err(bytes.complaint(format!("`{function}` gives between 0 bytes and {} GiB", MAX_HOST_BYTES >> 30)));
    }
    Ok(size)
}

fn as_text(piece: &Syntax, scope: &mut dyn Scope) -> Result<Expr, Complaint> {
    let typed = check(piece, scope)?;
    match typed.value_type {
        ValueType::Pointer => Ok(typed.expr),
        ValueType::Integer | ValueType::Any => Ok(Expr::Memory(MemoryFunction::Decimal, vec![typed.expr])),
        other => Err(piece.complaint(format!("expected text or an integer, found {other}"))),
    }
}

fn callback_number(callback: &Syntax, name: &str, scope: &dyn Scope) -> Result<u8, Complaint> {
    scope.callback(name).ok_or_else(|| callback.complaint(format!("no earlier argument is `callback({name})`")))
}
