//! Finds the installed drivers as the ICD loaders do, without loading any.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use itertools::Itertools;

use crate::{os, support::files::Folder};

/// A driver's library, and where it is registered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Source {
    pub library: String,
    /// An `.icd` file, a key of the registry or an environment variable.
    pub registered_in: String,
}

impl Source {
    /// The library without its folder.
    pub fn file_name(&self) -> &str {
        file_name(&self.library)
    }

    /// Makes the loader of a new process see this driver alone.
    pub fn select_in(&self, command: &mut Command) {
        // ocl-icd takes a library in the first variable and ignores the second. Khronos's loader adds the second to
        // what it finds in the first, which is nothing when that is no folder.
        command.env("OCL_ICD_VENDORS", &self.library).env("OCL_ICD_FILENAMES", &self.library);
        // ocl-icd would otherwise ask the driver for its devices while sorting a list of one.
        command.env("OCL_ICD_PLATFORM_SORT", "none");
        // opencl3 would load this instead, and so disagree with our raw calls.
        command.env_remove("OPENCL_DYLIB_PATH");
    }
}

/// Each driver, or the reason why a registration names none.
pub fn sources() -> Vec<Result<Source, String>> {
    let system_folders = match variable("OPENCL_VENDOR_PATH") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => os::VENDORS_FOLDERS.iter().map(PathBuf::from).collect(),
    };
    let named = |library: &Path, variable: &str| {
        Ok(Source { library: library.display().to_string(), registered_in: variable.into() })
    };
    let mut found = match variable("OCL_ICD_VENDORS").map(PathBuf::from) {
        None => {
            let files = system_folders.into_iter().chain(os::own_vendors_folder()).flat_map(|it| in_folder(&it, "icd"));
            files.chain(os::registered_drivers().iter().map(|(library, key)| named(library.as_ref(), key))).collect()
        }
        Some(folder) if folder.is_dir() => in_folder(&folder, "icd"),
        Some(file) if has_extension(&file, "icd") => {
            let registered =
                system_folders.iter().map(|folder| folder.join(&file)).find(|path| !file.exists() && path.exists());
            vec![in_file(&registered.unwrap_or(file))]
        }
        Some(library) => vec![named(&library, "OCL_ICD_VENDORS")],
    };
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|library| !library.as_os_str().is_empty());
    found.extend(listed.map(|library| named(&library, "OCL_ICD_FILENAMES")));
    found.into_iter().unique_by(|source| source.clone().map(|source| source.library)).collect()
}

/// The libraries of the layers that are asked for. Some loaders ignore them.
pub(super) fn requested_layers() -> Vec<String> {
    let folder = variable("OPENCL_LAYER_PATH").or(os::LAYERS_FOLDER.map(OsString::from));
    let installed = folder.iter().flat_map(|folder| in_folder(folder.as_ref(), "lay")).flatten();
    let listed = variable("OPENCL_LAYERS").unwrap_or_default();
    let listed = env::split_paths(&listed).map(|library| library.display().to_string());
    let installed = installed.map(|layer| layer.library).chain(os::registered_layers());
    installed.chain(listed).filter(|library| !library.is_empty()).unique().collect()
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(super) fn file_name(library: &str) -> &str {
    library.rsplit(std::path::is_separator).next().unwrap_or_default()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

fn in_folder(folder: &Path, extension: &str) -> Vec<Result<Source, String>> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| has_extension(file, extension)).sorted().map(|file| in_file(&file)).collect()
}

fn in_file(file: &Path) -> Result<Source, String> {
    let text = Folder::Disk(PathBuf::new()).read_text_within(file, 1 << 20).map_err(|error| format!("{error:#}"))?;
    let registered_in = file.display().to_string();
    match text.lines().map(str::trim).find(|line| !line.is_empty()) {
        Some(library) if !library.contains(char::is_control) => {
            Ok(Source { library: library.to_owned(), registered_in })
        }
        _ => Err(format!("{registered_in} names no library")),
    }
}
