//! Facts from the OpenCL specification and its registry, each stated once.

mod code;
pub mod code_notes;
pub mod code_question;
pub mod cuda;
mod dispatch;
mod effect;
pub mod errata;
mod extension;
mod extension_file;
mod function;
mod names;
pub mod operator;
mod registry;
pub mod rules;
mod signatures;
pub mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value_names;
mod version;

pub use code::Code;
pub use dispatch::dispatch_slot;
pub use effect::{Effect, Effects, Role};
pub use extension::Extension;
pub use function::{Family, Function, Kind, MAX_PARAMETERS, Origin, Parameter, Returns};
pub use registry::{CONSTANTS, REGISTERED, Registered};
pub use types::{Handle, Layout, Type};
pub use value_names::ValueNames;
pub use version::Version;

/// Limits of C types, which cases use beside the registry's names.
const C_LIMITS: &[(&str, i128)] =
    &[("SIZE_MAX", u64::MAX as i128), ("UINT_MAX", u32::MAX as i128), ("INT_MAX", i32::MAX as i128)];

/// The value of a constant or an error code, by its exact name.
pub fn constant(name: &str) -> Option<i128> {
    built_in_constant(name).or_else(|| declared_constant(name))
}

/// A constant or an error code from an extension's file.
pub fn declared_constant(name: &str) -> Option<i128> {
    let constant = Extension::all().iter().find_map(|extension| extension.constants.get(name).copied());
    constant.or_else(|| declared_codes().find(|code| code.name == name).map(|code| code.value.into()))
}

fn declared_codes() -> impl Iterator<Item = &'static Registered> {
    std::iter::once_with(Extension::all).flatten().flat_map(|extension| &extension.codes)
}

/// The registry's codes, and then those that extensions' files declare.
pub fn named_codes() -> impl Iterator<Item = &'static Registered> {
    REGISTERED.iter().chain(declared_codes())
}

pub fn extension_names() -> impl Iterator<Item = &'static str> {
    registry::EXTENSIONS.iter().copied().chain(Extension::all().iter().map(|extension| extension.name))
}

fn built_in_constant(name: &str) -> Option<i128> {
    let found = CONSTANTS.binary_search_by_key(&name, |(known, _)| known).ok().map(|index| CONSTANTS[index].1);
    found
        .or_else(|| C_LIMITS.iter().find(|(known, _)| *known == name).map(|(_, value)| *value))
        .or_else(|| REGISTERED.iter().find(|code| code.name == name).map(|code| code.value.into()))
}

pub fn constant_names() -> impl Iterator<Item = &'static str> {
    let declared = Extension::all().iter().flat_map(|extension| extension.constants.keys().copied());
    CONSTANTS.iter().chain(C_LIMITS).map(|(name, _)| *name).chain(declared).chain(named_codes().map(|code| code.name))
}

/// Whether a device or platform query answers with a string.
pub fn is_text_query(name: &str) -> bool {
    let text = ["NAME", "VENDOR", "VERSION", "PROFILE", "EXTENSIONS", "IL_VERSION", "IL_VERSION_KHR"];
    let device_text = ["BUILT_IN_KERNELS", "OPENCL_C_VERSION", "LATEST_CONFORMANCE_VERSION_PASSED"];
    ["CL_DEVICE_", "CL_PLATFORM_", "CL_DRIVER_"]
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix))
        .any(|rest| text.contains(&rest) || device_text.contains(&rest))
}
