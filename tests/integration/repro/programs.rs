//! Writes, builds and runs reproducers.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use crate::support::{Ran, Sandbox};

pub const STRICT: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];
pub const CANNOT_TELL: i32 = 125;

/// Every reproducer's file, by the id of its case.
pub fn write_all(sandbox: &Sandbox, flags: &[&str]) -> BTreeMap<String, PathBuf> {
    sandbox.run(&[&["repro", "--all", "--out", "c"], flags].concat()).exits(0);
    let entries = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let id = |file: &Path| file.strip_prefix(sandbox.path("c")).unwrap().with_extension("").display().to_string();
    entries(sandbox.path("c")).flat_map(entries).map(|file| (id(&file), file)).collect()
}

/// The compiler must have nothing to say.
#[track_caller]
pub fn compile(command: &mut Command) {
    let compiled = Ran::of(command).exits(0);
    assert_eq!(compiled.stderr, "");
}

#[track_caller]
pub fn build(source: &Path, flags: &[&str]) -> PathBuf {
    let program = source.with_extension("out");
    compile(Command::new("cc").args(flags).arg(source).arg("-lOpenCL").arg("-o").arg(&program));
    program
}

/// Edits the program's own: how long a call may take, and how many rounds a race has.
pub fn set_limits(source: &Path, seconds: u32, rounds: u32) {
    let text = fs::read_to_string(source).unwrap().replace("SECONDS = 30", &format!("SECONDS = {seconds}"));
    fs::write(source, text.replace("ROUNDS = 50", &format!("ROUNDS = {rounds}"))).unwrap();
}

/// With no core dump.
pub fn run(sandbox: &Sandbox, program: &Path, arguments: &[&str]) -> Ran {
    Ran::of(sandbox.command_for("sh").args(["-c", "ulimit -c 0; exec \"$@\"", "sh"]).arg(program).args(arguments))
}

/// The results that are `Some`, in any order.
pub fn on_every_core<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Option<R> + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let share = || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).filter_map(&work).collect();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<thread::ScopedJoinHandle<Vec<R>>> = (0..cores).map(|_| scope.spawn(share)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}
