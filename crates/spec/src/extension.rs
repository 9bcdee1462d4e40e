//! The extensions whose functions, handles, constants and codes are declared in files.
//!
//! A code or a function is named wherever it is printed or parsed, so the declarations belong to the whole process: the
//! built-in ones from the start, and a folder's from when it is loaded.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, OnceLock, PoisonError, RwLock},
};

use itertools::Itertools;

use super::{Function, Handle, Registered, extension_file, names::Name};

static BUILT_IN: OnceLock<fn() -> Vec<&'static str>> = OnceLock::new();

/// A mistake in a built-in file is reported when a checkout's catalogue is loaded.
static DECLARED: LazyLock<RwLock<&[&Extension]>> = LazyLock::new(|| {
    let texts = BUILT_IN.get().map(|texts| texts()).unwrap_or_default();
    RwLock::new(joined(&[], extension_file::read(&texts, &[]).0))
});

#[derive(PartialEq)]
pub struct Extension {
    pub name: Name,
    pub specification: Option<String>,
    pub handles: Vec<Handle>,
    pub functions: Vec<Function>,
    pub constants: BTreeMap<Name, i128>,
    pub codes: Vec<Registered>,
}

impl Extension {
    /// Gives the built-in files, which are read when an extension is first looked for.
    pub fn start_with(texts: fn() -> Vec<&'static str>) {
        BUILT_IN.get_or_init(|| texts);
    }

    /// By name.
    pub fn all() -> &'static [&'static Self] {
        *DECLARED.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|extension| extension.name == name).copied()
    }

    /// Declares the extensions of these files, unless one has a mistake. Each replaces any earlier one of its name.
    pub fn declare(texts: &[&str]) -> Vec<extension_file::Mistake> {
        let (added, mistakes) = extension_file::read(texts, Self::all());
        if mistakes.is_empty() {
            let mut declared = DECLARED.write().unwrap_or_else(PoisonError::into_inner);
            *declared = joined(*declared, added);
        }
        mistakes
    }
}

fn joined(earlier: &'static [&'static Extension], mut added: Vec<Extension>) -> &'static [&'static Extension] {
    added.retain(|extension| !earlier.contains(&extension));
    if added.is_empty() {
        return earlier;
    }
    let all = added.leak().iter().chain(earlier.iter().copied()).unique_by(|extension| extension.name);
    all.sorted_by_key(|extension| extension.name).collect_vec().leak()
}
