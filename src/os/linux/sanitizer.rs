//! AddressSanitizer's runtime must be the first library of a process, so a driver that is built with it needs a worker
//! that is started for it.

use std::{
    env, fs,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use itertools::Itertools;
use libloading::os::unix::Library;

use super::own_executable;
use crate::os::Preload;

/// gcc's and clang's.
const RUNTIMES: [&str; 2] = ["libasan.so", "libclang_rt.asan"];
/// A system may have clang only as `clang-19`.
const CLANG_VERSIONS: std::ops::RangeInclusive<u32> = 11..=40;

fn is_runtime(path: &str) -> bool {
    RUNTIMES.iter().any(|name| path.rsplit('/').next().is_some_and(|file| file.starts_with(name)))
}

/// The runtime that a living worker has loaded, early or late.
pub fn sanitizer_in(worker: &Child) -> Option<Preload> {
    let maps = fs::read_to_string(format!("/proc/{}/maps", worker.id())).ok()?;
    maps.lines().filter_map(|line| Some(&line[line.find('/')?..])).find(|path| is_runtime(path)).map(preloading)
}

/// The runtime that this library, or one that it links, needs. None of its code is run.
pub fn sanitizer_for(library: &str) -> Option<Preload> {
    // As glibc's `ldd -r` does it, which would not search for a bare name.
    cfg!(target_env = "gnu").then_some(())?;
    let mut listing = own_executable();
    listing.envs(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"].map(|name| (name, "1")));
    match library.rsplit_once('/').filter(|(folder, _)| folder.contains(' ')) {
        // A space ends a name in LD_PRELOAD.
        Some((folder, file)) => {
            listing.env("LD_LIBRARY_PATH", before("LD_LIBRARY_PATH", folder)).env("LD_PRELOAD", file)
        }
        None => listing.env("LD_PRELOAD", library),
    };
    let listed = listing.stdin(Stdio::null()).output().ok()?;
    let listed = String::from_utf8_lossy(&[listed.stdout, listed.stderr].concat()).into_owned();
    let mut linked = listed.lines().filter_map(|line| line.trim().split_once(" => "));
    let runtime = match linked.find(|(name, _)| is_runtime(name)) {
        Some((name, place)) => {
            place.rsplit_once(" (").map(|(path, _)| path.into()).or_else(|| from_a_compiler(&[name]))
        }
        // clang links no runtime into a library unless it is told to.
        None if listed.contains("undefined symbol: __asan_") => from_a_compiler(&[
            &format!("libclang_rt.asan-{}.so", env::consts::ARCH),
            "libclang_rt.asan.so",
            "libasan.so",
        ]),
        None => None,
    };
    runtime.as_deref().map(preloading)
}

/// Newer runtimes serve the code of older compilers, so the newest comes first.
fn from_a_compiler(names: &[&str]) -> Option<String> {
    let compilers = CLANG_VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into(), "cc".into()]);
    compilers.cartesian_product(names).find_map(|(compiler, name)| {
        let answer = Command::new(compiler).arg(format!("-print-file-name={name}")).output().ok()?;
        let path = String::from_utf8(answer.stdout).ok()?.trim_end().to_owned();
        path.starts_with('/').then_some(path)
    })
}

fn preloading(runtime: &str) -> Preload {
    let users = env::var("LD_PRELOAD").unwrap_or_default();
    // Two runtimes refuse to share a process.
    let others = users.split([' ', ':']).filter(|library| !library.is_empty() && !is_runtime(library));
    ("LD_PRELOAD".to_owned(), [runtime].into_iter().chain(others).join(":"))
}

fn before(variable: &str, first: &str) -> String {
    [first.to_owned()].into_iter().chain(env::var(variable).ok().filter(|rest| !rest.is_empty())).join(":")
}

/// Has `handler` called after a report. The abort that follows may go to a handler of the driver's, and not to ours.
pub(super) fn after_report(handler: extern "C" fn()) {
    type Register = extern "C" fn(extern "C" fn());
    // SAFETY: that is the function's type in `sanitizer/common_interface_defs.h`, and a preloaded library is never unloaded.
    if let Ok(register) = unsafe { Library::this().get::<Register>(b"__sanitizer_set_death_callback") } {
        register(handler);
    }
}

/// Does not return once another thread has begun a report, which ends the process. That takes it milliseconds, in
/// which the case would pass.
pub fn yield_to_sanitizer() {
    type IsReporting = extern "C" fn() -> std::ffi::c_int;
    // SAFETY: that is the function's type in `sanitizer/asan_interface.h`, and a preloaded library is never unloaded.
    static IS_REPORTING: LazyLock<Option<IsReporting>> =
        LazyLock::new(|| unsafe { Library::this().get(b"__asan_report_present").ok().map(|symbol| *symbol) });
    while IS_REPORTING.is_some_and(|is_reporting| is_reporting() != 0) {
        std::thread::park();
    }
}

/// A user who preloads the runtime gives it to this process too, where what we never free would fail the run. The
/// runtime checks only once, so it is made to do that before there is any such memory.
pub fn forestall_leak_check() {
    // SAFETY: that is the function's type in `sanitizer/lsan_interface.h`, and a preloaded library is never unloaded.
    if let Ok(check) = unsafe { Library::this().get::<extern "C" fn()>(b"__lsan_do_leak_check") } {
        check();
    }
}
