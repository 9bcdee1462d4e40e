//! What the steps use that must be defined outside them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{constants, helpers::Helper, notation::callback_name, value::type_name};
use crate::{
    case::Blob,
    spec::{Handle, Type},
};

pub const BLOB_PREFIX: &str = "data_";

#[derive(Default)]
pub struct Needs {
    /// What the program is about is a crash or a hang, so that counts even where the specification allows it.
    pub any_death_counts: bool,
    /// Nothing depends on the alignment of host memory, or on what follows it.
    pub has_plain_memory: bool,
    pub helpers: BTreeSet<Helper>,
    pub constants: BTreeMap<Box<str>, i128>,
    /// Handle types of extensions.
    pub typedefs: BTreeSet<&'static str>,
    /// Files and long texts, by their names in C.
    pub blobs: Vec<(String, Arc<Blob>)>,
    pub callbacks: BTreeMap<u8, Callback>,
    /// How many callbacks the scripts before this one have. Each script gets its own, as each pass does in a worker.
    pub earlier_callbacks: u8,
    /// The definitions of the functions that run on threads and in callbacks.
    pub block_functions: Vec<String>,
}

#[derive(Default)]
pub struct Callback {
    pub name: String,
    pub keeps_arguments: bool,
    pub has_steps: bool,
}

impl Needs {
    /// Its name, for the caller to use.
    pub fn helper(&mut self, helper: Helper) -> String {
        if self.helpers.insert(helper) {
            helper.code(false).uses.iter().for_each(|used| _ = self.helper(*used));
        }
        helper.name()
    }

    pub fn callback(&mut self, number: u8) -> &mut Callback {
        let number = self.earlier_callbacks + number;
        self.callbacks.entry(number).or_insert_with(|| Callback { name: callback_name(number), ..Callback::default() })
    }

    pub fn constant(&mut self, name: &str, value: i128) {
        if constants::may_be_missing(name) {
            self.constants.insert(name.into(), value);
        }
    }

    pub fn c_type(&mut self, used: Type) -> Type {
        if let Type::Handle(Handle::Declared(_)) = used {
            self.typedefs.insert(type_name(used));
        }
        used
    }

    pub fn blob(&mut self, blob: &Arc<Blob>) -> String {
        if let Some((name, _)) = self.blobs.iter().find(|(_, known)| known == blob) {
            return name.clone();
        }
        let plain = |file: &String| file.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut name = format!("{BLOB_PREFIX}{}", blob.file.as_ref().map_or("text".to_owned(), plain));
        while self.blobs.iter().any(|(taken, _)| *taken == name) {
            name += &format!("_{}", self.blobs.len() + 1);
        }
        self.blobs.push((name.clone(), blob.clone()));
        name
    }
}
