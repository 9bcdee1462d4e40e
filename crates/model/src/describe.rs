//! Objects and launches, in words.

use std::fmt::{self, Write};

use cl_errata_spec::Type;
use itoa::Buffer;

use crate::{
    call::Call,
    condition::Declared,
    objects::{Declaration, Kernel, Object},
    settings::Setting,
    shape::Name,
    state::Found,
};

/// `None` if nothing is known of it.
pub fn found(found: &Found) -> Option<String> {
    Some(match found {
        Found::Live(live) => object(live),
        Found::Released(kind) => format!("a released {}", Type::Handle(*kind)),
        Found::Invalid => "no object".to_owned(),
        Found::Unknown => return None,
    })
}

fn object(object: &Object) -> String {
    match (object.memory().map(|memory| (memory, memory.size, memory.extent)), object.kernel()) {
        (Some((memory, Some(size), _)), _) if memory.parent != 0 => format!("a sub-buffer of {size} bytes"),
        (Some((_, Some(size), _)), _) => format!("a buffer of {size} bytes"),
        (Some((memory, ..)), _) if memory.memory_type == cl!(CL_MEM_OBJECT_PIPE) => "a pipe".to_owned(),
        (Some((_, _, [x, y, z, _])), _) => format!("an image of {x} x {} x {}", y.max(1), z.max(1)),
        (_, Some(kernel)) => format!("the kernel {}", kernel.name),
        _ => format!("a {}", Type::Handle(object.kind)),
    }
}

/// `scale(float* data = a buffer of 64 bytes, int n = 100), global size 128, local size 16`
pub fn launch(call: &Call) -> String {
    let kernel = call.kernel();
    let mut text = kernel.map_or_else(|| "an unknown kernel".to_owned(), |kernel| arguments(call, kernel));
    let dimensions = call.named(Name::WorkDim).unwrap_or(0).min(8);
    for (label, list) in
        [("global size", Name::GlobalWorkSize), ("local size", Name::LocalWorkSize), ("offset", Name::GlobalWorkOffset)]
    {
        for (axis, size) in call.world.words(call.named(list).unwrap_or(0), dimensions).enumerate() {
            let _ = if axis == 0 { write!(text, ", {label} {size}") } else { write!(text, " x {size}") };
        }
    }
    text
}

fn arguments(call: &Call, kernel: &Kernel) -> String {
    let mut text = String::with_capacity(1000);
    text.extend([&kernel.name, "("]);
    for (index, setting) in kernel.settings.iter().enumerate() {
        let declared = kernel.declarations.get(index);
        text.push_str(if index > 0 { ", " } else { "" });
        if let Some(Declaration { type_name, name, .. }) = declared {
            [type_name, " ", name, " = "].into_iter().for_each(|part| text.push_str(part));
        }
        let is_buffer = declared.is_some_and(|declared| declared.kind == Some(Declared::Buffer));
        let _ = match setting {
            Setting::Unset => write!(text, "not set"),
            Setting::Unknown => write!(text, "unknown"),
            Setting::Pointer(0) => write!(text, "NULL"),
            Setting::Pointer(_) => write!(text, "a pointer"),
            Setting::Value(_, None) if is_buffer => write!(text, "NULL"),
            Setting::Value(size, None) => write!(text, "{size} local bytes"),
            Setting::Value(size, Some(bits)) => value(&mut text, call, declared, size, bits),
        };
    }
    text + ")"
}

fn value(text: &mut String, call: &Call, declared: Option<&Declaration>, size: usize, bits: usize) -> fmt::Result {
    let (kind, type_name) = declared.map_or((None, ""), |declared| (declared.kind, &*declared.type_name));
    let unused = 64 - 8 * size.clamp(1, 8);
    match type_name {
        "float" => write!(text, "{}", f32::from_bits(bits as u32)),
        "double" => write!(text, "{}", f64::from_bits(bits as u64)),
        "char" | "short" | "int" | "long" => text.write_str(Buffer::new().format((bits << unused) as isize >> unused)),
        _ if size > 8 => write!(text, "{size} bytes"),
        _ if size < 8 || kind == Some(Declared::Value) => text.write_str(Buffer::new().format(bits)),
        _ if bits == 0 => write!(text, "{}", if kind.is_some() { "NULL" } else { "0x0" }),
        _ => text.write_str(&found(&call.model.find(bits)).unwrap_or_else(|| format!("{bits:#x}"))),
    }
}
