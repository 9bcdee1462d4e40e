//! How calls come in. This library exports no OpenCL name and leaves `dlsym` alone, so the dynamic linker binds each
//! name as it would without us: to the caller's own loader, to a variable, or to nothing. Only then are a loader's
//! functions replaced by entries of ours, in its table of symbols and wherever they are bound already.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use cl_errata_watch_protocol::board::Gap;

use crate::{
    callers,
    driver::Driver,
    elf::{self, Library, Symbol},
    entries, frees, memory, session,
};

macro_rules! names {
    ($($name:ident)*) => { [$(stringify!($name)),*] };
}
const CORE: &[&str] = &cl_errata_spec::with_core_names!(names);

/// The start-up code of every library calls this profiler's hook if there is one. That is after the dynamic linker has
/// bound the library, and before any constructor can call OpenCL or copy a function's address.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    hook_new_loaders();
}

/// A program that is built for the profiler has its own `__gmon_start__`.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        hook_new_loaders();
        session::prepare();
    }
    on_load
};

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        if elf::libraries().iter().any(|library| is_loader(library) && unhooked(library).next().is_some()) {
            session::note_gap(Gap::UnhookedLoader);
        }
    }
    on_exit
};

/// The dynamic linker lets one thread at a time run this.
fn hook_new_loaders() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let loads = elf::loads();
    let is_start = match LOADS.swap(loads, Relaxed) {
        earlier if earlier == loads => return,
        earlier => earlier == 0,
    };
    // What the program starts with may stand in for a loader under any name, as a tracer or a simulator does. What it
    // opens later may be a driver. And a loader that we did not see start may have been called already.
    let is_wanted = |library: &&Library| match is_start {
        true => !library.path.is_empty(),
        false => is_loader(library) && library.calls_at_start("__gmon_start__"),
    };
    let (libraries, mut replaced, mut is_complete) = (elf::libraries(), HashMap::new(), true);
    for library in libraries.iter().filter(is_wanted) {
        for (name, symbol) in unhooked(library) {
            let entry = entries::for_export(Driver::of(library.path, is_start), name, &symbol);
            is_complete &= library.redirect(&symbol, entry);
            replaced.insert((symbol.name, symbol.address), entry);
        }
    }
    for library in libraries.iter().filter(|_| !replaced.is_empty()) {
        for (name, place) in library.bindings("cl").filter(|(name, _)| replaced.keys().any(|key| key.0 == *name)) {
            // SAFETY: the place is a binding, and the entry passes each call on to the function that it held.
            unsafe {
                if let Some(entry) = replaced.get(&(name, place.read_unaligned())) {
                    is_complete &= library.overwrite(place, *entry);
                }
            }
        }
    }
    if !replaced.is_empty() {
        frees::hook(&libraries, is_start);
        // Before a driver adds its mappings, or the program gives up `/proc`.
        memory::stack();
    }
    if !is_complete {
        session::lose_sight(Gap::UnhookedLoader);
    }
}

/// A Python wheel adds a hash to the name.
fn is_loader(library: &Library) -> bool {
    library.file_name().starts_with(b"libOpenCL")
}

fn unhooked(library: &Library) -> impl Iterator<Item = (&'static str, Symbol)> {
    let functions = library.exports("cl").filter(|symbol| symbol.is_function && !callers::is_own_code(symbol.address));
    let named = functions.filter_map(|symbol| Some((symbol.name.to_str().ok()?, symbol)));
    named.filter(|(name, _)| match is_loader(library) {
        true => name[2..].starts_with(char::is_uppercase),
        false => CORE.contains(name),
    })
}
