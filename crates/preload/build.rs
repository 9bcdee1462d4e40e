//! Writes the project's conditions as Rust. `conditions/` links to their files, so that a package gets copies of them.

use std::{env, fs, path::Path};

use anyhow::{Context, Result};
use cl_errata_model::{Check, Compiler, native};
use cl_errata_spec::{Effect, Extension, Family, Function, errata::Erratum, rules::Ledger};
use cl_errata_support::files::Folder;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=conditions");
    // A mistake in a file must not stop the build of the program that explains it.
    let warn = |error: &anyhow::Error| println!("cargo::warning=`watch` will interpret every condition: {error}");
    let source = native::source(&conditions().inspect_err(warn).unwrap_or_default());
    Ok(fs::write(Path::new(&env::var_os("OUT_DIR").context("Cargo sets OUT_DIR")?).join("native.rs"), source)?)
}

fn conditions() -> Result<Vec<Vec<Check>>> {
    let [extensions, rules, errata] =
        ["extensions", "rules", "errata"].map(|name| Folder::Disk(Path::new("conditions").join(name)));
    let texts = extensions.files_ending(".toml")?.into_iter().map(|file| extensions.read_text(&file));
    Extension::declare(&Vec::from_iter(texts.collect::<Result<Vec<_>>>()?.iter().map(String::as_str)));
    let (ledger, errata) = (Ledger::load(&rules)?, Erratum::load_all(&errata)?);
    let mut lists = Vec::new();
    // The others would nearly double the code, and a driver takes long over most of them.
    let is_frequent =
        |it: &Function| it.extension().is_none() && (it.family != Family::Image || it.does(Effect::Queries));
    for function in Function::all().filter(is_frequent) {
        lists.extend(Compiler::new(&ledger, function).all(&Vec::from_iter(&errata))?);
    }
    Ok(lists)
}
