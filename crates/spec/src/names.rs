//! Names that last as long as the process, so that what is declared in a file is as cheap to copy as what is built in.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Deserializer};

/// An alias, since serde would try to borrow a field that is written as `&str`.
pub type Name = &'static str;

pub fn intern(text: &str) -> Name {
    static KNOWN: Mutex<BTreeSet<Name>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let name = known.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    known.insert(name);
    name
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
    Ok(intern(&String::deserialize(deserializer)?))
}
