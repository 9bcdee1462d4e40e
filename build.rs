//! Prepares what the program carries: the recordings, the answers to look-ups, and the library that `watch` injects.

use std::{env, fs, io, path::Path};

use cl_errata_analysis::look_up::Book;
use cl_errata_support::project::Project;

const COMPRESSION_LEVEL: u8 = 6;
const STACK_BYTES: usize = 8 << 20;

fn main() -> io::Result<()> {
    for folder in ["cases", "errata", "kernels", "rules", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // insta would otherwise run `cargo metadata`, and a machine with a GPU may have no Cargo.
    println!("cargo::rustc-env=INSTA_WORKSPACE_ROOT=.");
    widen_the_main_stack();
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("preload.so"), preload()?)?;
    fs::write(Path::new(&out).join("book"), book().unwrap_or_default())?;
    let target = Path::new(&out).join("snapshots");
    if target.exists() {
        fs::remove_dir_all(&target)?;
    }
    compress(Path::new("snapshots"), &target)
}

/// The library that `watch` injects, or nothing on a system that has none.
fn preload() -> io::Result<Vec<u8>> {
    println!("cargo::rerun-if-env-changed=CL_ERRATA_PRELOAD");
    if let Ok(built_for_target) = env::var("CL_ERRATA_PRELOAD") {
        println!("cargo::rerun-if-changed={built_for_target}");
        return fs::read(built_for_target);
    }
    // Cargo has built it for the host, just before this script, in a folder of the script's library path. Outside a
    // checkout its name has a hash, and other builds' may lie beside it.
    let date = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let (script, folders) = (date(&env::current_exe()?), env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
    let files = env::split_paths(&folders).flat_map(fs::read_dir).flatten().flatten();
    let is_library = |name: &str| name.starts_with("libcl_errata_preload") && name.ends_with(".so");
    let built = files.filter(|file| file.file_name().to_str().is_some_and(is_library)).map(|file| file.path());
    let own = built.filter(|path| date(path) <= script).max_by_key(|path| date(path));
    let library = own.filter(|_| env::var("TARGET") == env::var("HOST"));
    if library.is_none() && env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::warning=no `watch`: build cl-errata-preload for the target, and name it in CL_ERRATA_PRELOAD");
    }
    library.map_or(Ok(Vec::new()), fs::read)
}

/// Unoptimised, this would take longer than the rest of a build. And a mistake in a file is for the program to show.
fn book() -> Option<Vec<u8>> {
    env::var("PROFILE").ok().filter(|profile| profile == "release")?;
    Book::write(&Project::at(&env::current_dir().ok()?)).ok()
}

/// Windows gives a main thread 1 or 2 MiB. The case loader's limits on nesting count on Linux's 8.
fn widen_the_main_stack() {
    match ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_ENV"].map(|name| env::var(name).unwrap_or_default()) {
        [system, tools] if system == "windows" && tools == "msvc" => {
            println!("cargo::rustc-link-arg=/STACK:{STACK_BYTES}")
        }
        [system, _] if system == "windows" => println!("cargo::rustc-link-arg=-Wl,--stack,{STACK_BYTES}"),
        _ => {}
    }
}

fn compress(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let (path, target) = (entry.path(), target.join(entry.file_name()));
        if path.is_dir() {
            compress(&path, &target)?;
        } else if path.extension().is_some_and(|extension| extension == "snap" || extension == "toml") {
            fs::write(target, miniz_oxide::deflate::compress_to_vec(&fs::read(path)?, COMPRESSION_LEVEL))?;
        }
    }
    Ok(())
}
