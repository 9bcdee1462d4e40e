//! Finds the files that `file('…')` names.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use crate::{
    case::Blob,
    support::{
        files::{self, Folder},
        text::did_you_mean,
    },
};

pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// The file, or why it cannot be had.
type Found = Result<Arc<Blob>, String>;

/// The places that one case file takes kernels from, nearest first.
pub struct KernelFiles<'a> {
    nearby: Vec<Folder>,
    built_in: &'a Folder,
    read: RefCell<HashMap<(String, bool), Found>>,
}

impl<'a> KernelFiles<'a> {
    pub fn new(cases: &Folder, case_file: &Path, built_in: &'a Folder) -> Self {
        let mut nearby: Vec<PathBuf> = Vec::new();
        if let Folder::Disk(root) = cases {
            let folders = || case_file.ancestors().skip(1).map(|inside| root.join(inside));
            nearby.extend(folders().take(1).chain(folders().map(|folder| folder.join("kernels"))));
            nearby.push(root.join("../kernels"));
        }
        Self { nearby: nearby.into_iter().map(Folder::Disk).collect(), built_in, read: RefCell::default() }
    }

    pub fn find(&self, name: &str, built_in_only: bool) -> Found {
        let mut read = self.read.borrow_mut();
        read.entry((name.to_owned(), built_in_only)).or_insert_with(|| self.load(name, built_in_only)).clone()
    }

    fn load(&self, name: &str, built_in_only: bool) -> Found {
        let path = Path::new(name);
        // A case's files end up in published reproducers.
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(format!("`{name}` must be a path inside a kernels folder"));
        }
        let nearby = if built_in_only { &[] } else { &self.nearby[..] };
        let folders = || nearby.iter().chain([self.built_in]);
        let Some(folder) = folders().find(|folder| folder.has(path)) else {
            let known = folders().flat_map(|folder| folder.files_ending("").unwrap_or_default());
            let known = known.map(|file| file.display().to_string()).filter(|file| !file.ends_with(".toml"));
            return Err(format!("there is no kernel file `{name}`{}", did_you_mean(name, known)));
        };
        let bytes = folder.read(path, MAX_FILE_BYTES).map_err(|error| format!("{error:#}"))?;
        let is_source = path.extension().is_some_and(|extension| extension == "cl" || extension == "h");
        let text = is_source.then(|| files::decode(&bytes)).flatten();
        let is_shared = std::ptr::eq(folder, self.built_in)
            || self.built_in.read(path, MAX_FILE_BYTES).is_ok_and(|shared| shared == bytes);
        Ok(Arc::new(Blob {
            file: Some(name.to_owned()),
            is_shared,
            bytes: text.map_or(bytes.into_owned(), String::into_bytes),
        }))
    }
}
