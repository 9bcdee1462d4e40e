//! Compresses the recordings, compiles the library that `watch` injects, and tells Cargo what else the program is built from.

#[path = "src/watch/build_library.rs"]
mod watch_library;

use std::{env, fs, io, path::Path};

const COMPRESSION_LEVEL: u8 = 6;
const STACK_BYTES: usize = 8 << 20;

fn main() -> io::Result<()> {
    for folder in ["cases", "kernels", "rules", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // insta would otherwise run `cargo metadata`, and a machine with a GPU may have no Cargo.
    println!("cargo::rustc-env=INSTA_WORKSPACE_ROOT=.");
    widen_the_main_stack();
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    watch_library::build(Path::new(&out))?;
    let target = Path::new(&out).join("snapshots");
    if target.exists() {
        fs::remove_dir_all(&target)?;
    }
    compress(Path::new("snapshots"), &target)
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
