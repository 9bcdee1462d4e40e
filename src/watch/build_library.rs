//! Part of the build script: compiles the library that `watch` injects, so that the one binary can carry it.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
    process::Command,
};

const SOURCE_FOLDERS: [&str; 2] = ["src/watch/injected", "src/watch/shared"];
const CONSTANTS: &str = "crates/spec/src/constants.rs";
const SIGNATURES: &str = "crates/spec/src/signatures.rs";
/// Extensions' functions that loaders export, and that make or retain objects.
const EXPORTED_EXTENSIONS: &str = "clCreateEventFromEGLSyncKHR clCreateEventFromGLsyncKHR clCreateFromEGLImageKHR \
    clCreateFromGLBuffer clCreateFromGLRenderbuffer clCreateFromGLTexture clCreateFromGLTexture2D \
    clCreateFromGLTexture3D clCreateSubDevicesEXT clEnqueueAcquireEGLObjectsKHR clEnqueueAcquireGLObjects \
    clEnqueueReleaseEGLObjectsKHR clEnqueueReleaseGLObjects clRetainDeviceEXT clReleaseDeviceEXT";

/// Leaves an empty file on a system that the library does not support.
pub fn build(out: &Path) -> io::Result<()> {
    for source in SOURCE_FOLDERS.iter().chain(&[CONSTANTS, SIGNATURES]) {
        println!("cargo::rerun-if-changed={source}");
    }
    let (library, stamp, exports) = (out.join("libcl_errata_watch.so"), out.join("watch.stamp"), exports()?);
    let target = env::var("TARGET").unwrap_or_default();
    let exports_file = out.join("watch_exports.rs");
    if fs::read_to_string(&exports_file).ok().as_ref() != Some(&exports) {
        fs::write(exports_file, &exports)?;
    }
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&&*target) {
        return fs::write(library, []);
    }
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["src/watch/injected/lib.rs", "--crate-type=cdylib", "--crate-name=cl_errata_watch", "--edition=2024"]);
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=symbols", "--cap-lints=allow", "--target", &target]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    // A cross build may keep the target's standard library in a folder of its own.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(|flag| flag.starts_with("--sysroot=")));
    rustc.arg("-o").arg(&library).env("OUT_DIR", out);

    // The script runs again for every edit of a case, which must not cost a compilation.
    let mut hasher = DefaultHasher::new();
    (format!("{rustc:?}"), &exports).hash(&mut hasher);
    sources()?.iter().try_for_each(|path| fs::read(path).map(|bytes| bytes.hash(&mut hasher)))?;
    let hash = hasher.finish().to_string();
    if library.exists() && fs::read_to_string(&stamp).is_ok_and(|built| built == hash) {
        return Ok(());
    }

    if !rustc.status()?.success() {
        return Err(io::Error::other("the library that `watch` injects did not compile"));
    }
    fs::write(stamp, hash)
}

fn sources() -> io::Result<Vec<PathBuf>> {
    let mut paths = vec![CONSTANTS.into()];
    for folder in SOURCE_FOLDERS {
        fs::read_dir(folder)?.try_for_each(|entry| entry.map(|entry| paths.push(entry.path())))?;
    }
    paths.sort();
    Ok(paths)
}

/// The names come from the signature table, each of whose entries begins `clName [Family, core(`.
fn exports() -> io::Result<String> {
    let table = fs::read_to_string(SIGNATURES)?;
    let core = table.lines().filter(|line| line.contains(", core(")).filter_map(|line| line.split_whitespace().next());
    let names = core.chain(EXPORTED_EXTENSIONS.split_whitespace());
    let entries: String = names.enumerate().map(|(index, name)| format!("    {index} {name}\n")).collect();
    Ok(format!("exports! {{\n{entries}}}\n"))
}
