//! Declares the extensions in a folder of cases.

use std::{path::Path, rc::Rc};

use anyhow::Result;
use itertools::Itertools;

use super::{
    diagnostics::{Diagnostics, Span},
    kernel_files::MAX_FILE_BYTES,
};
use crate::{case::Catalogue, spec::Extension, support::files::Folder};

pub const FOLDER: &str = "_extensions";

pub fn is_declaration(path: &Path) -> bool {
    Catalogue::is_toml(path) && path.components().any(|part| part.as_os_str() == FOLDER)
}

pub fn declare(cases: &Folder) -> Result<()> {
    let diagnostics = Diagnostics::default();
    let read = |path: &Path| {
        let text =
            cases.read_text_within(path, MAX_FILE_BYTES).map_err(|error| diagnostics.error_without_place(&error));
        let text: Rc<str> = text.ok()?.into();
        Some((diagnostics.add_file(cases.show(path), text.clone()), text))
    };
    let paths = cases.files_ending("")?;
    let files = paths.iter().filter(|path| is_declaration(path)).filter_map(|path| read(path)).collect_vec();
    for mistake in Extension::declare(&files.iter().map(|(_, text)| &**text).collect_vec()) {
        diagnostics.error(Span::new(files[mistake.file].0, mistake.place), mistake.message);
    }
    Ok(diagnostics.into_result()?)
}
