//! Names the functions in a backtrace. The parent does this, since a dying worker's heap cannot be trusted.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
    sync::Mutex,
};

use itertools::Itertools;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

use super::Frame;
use crate::{os, support::threads::locked};

/// A library's path, and an offset in it.
pub type Address = (PathBuf, usize);

/// Many cases die in the same few places.
static NAMES: Mutex<BTreeMap<Address, Option<String>>> = Mutex::new(BTreeMap::new());

pub fn frames(addresses: &[Address]) -> Vec<Frame> {
    // All but the first are return addresses, which may lie just past their function's end.
    let inside = |(depth, (library, offset)): (usize, &Address)| (library.clone(), offset.saturating_sub(depth.min(1)));
    let inside = addresses.iter().enumerate().map(inside).collect_vec();
    let mut names = locked(&NAMES);
    for (library, offsets) in inside.iter().filter(|address| !names.contains_key(address)).cloned().into_group_map() {
        let found = names_in(&library, &offsets, true).unwrap_or_default();
        names.extend(offsets.into_iter().map(|offset| ((library.clone(), offset), found.get(&offset).cloned())));
    }
    let frame = |((library, offset), inside): (&Address, &Address)| Frame {
        library: library.file_name().map_or(Frame::NO_LIBRARY.into(), |name| name.to_string_lossy().into_owned()),
        symbol: names.get(inside).cloned().flatten(),
        offset: *offset,
    };
    addresses.iter().zip(&inside).map(frame).collect()
}

/// A symbol counts only within its size: in a stripped library, the nearest exported name would mislead.
fn names_in(library: &Path, offsets: &[usize], follow_build_id: bool) -> Option<BTreeMap<usize, String>> {
    let cache = ReadCache::new(File::open(library).ok()?);
    let file = object::File::parse(&cache).ok()?;
    let debug_file = file.build_id().ok().flatten().filter(|_| follow_build_id).and_then(os::debug_file);
    let mut names = debug_file.and_then(|debug_file| names_in(&debug_file, offsets, false)).unwrap_or_default();
    for symbol in file.dynamic_symbols().chain(file.symbols()) {
        let range = symbol.address() as usize..symbol.address().saturating_add(symbol.size()) as usize;
        for offset in offsets.iter().filter(|offset| range.contains(offset) && symbol.kind() == SymbolKind::Text) {
            if let Ok(name) = symbol.name() {
                names.entry(*offset).or_insert_with(|| demangled(name));
            }
        }
    }
    Some(names)
}

fn demangled(name: &str) -> String {
    let short = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let as_cpp = || cpp_demangle::Symbol::new(name).ok()?.demangle_with_options(&short).ok();
    let as_rust = rustc_demangle::try_demangle(name).ok().map(|name| format!("{name:#}"));
    as_rust.or_else(as_cpp).unwrap_or_else(|| name.to_owned())
}
