//! Runs the program as a user would, in a folder of its own.
#![allow(dead_code, reason = "the benchmarks use only a part of this")]

pub mod mock;

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_cl-errata");

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The catalogue's files, but for its shared definitions, in the order of their names.
pub fn case_files() -> Vec<PathBuf> {
    let mut files = files_under(&checkout().join("cases"));
    files.retain(|path| !path.iter().any(|part| part == "_shared" || part == "_extensions" || part == "README.md"));
    files.sort_by_key(|path| path.file_stem().map(OsStr::to_owned));
    files
}

/// An empty working folder, outside the checkout.
pub struct Sandbox {
    folder: TempDir,
    /// Runs take turns on a GPU by a lock in the temporary folder, and tests must not wait for each other.
    temporary: TempDir,
    environment: Vec<(String, PathBuf)>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), temporary: TempDir::new().unwrap(), environment: Vec::new() }
    }

    pub fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(inside)
    }

    pub fn set(&mut self, variable: &str, value: impl Into<PathBuf>) {
        self.environment.push((variable.to_owned(), value.into()));
    }

    pub fn write(&self, inside: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(inside);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, inside: &str) -> String {
        fs::read_to_string(self.path(inside)).unwrap_or_else(|error| panic!("{inside}: {error}"))
    }

    pub fn json(&self, inside: &str) -> Value {
        serde_json::from_str(&self.read(inside)).unwrap()
    }

    /// A command that the caller's own settings cannot steer.
    pub fn command_for(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let steers =
            |name: &str| name.starts_with("CL_ERRATA_") || name.starts_with("INSTA_") || name == "CARGO_MANIFEST_DIR";
        for (name, _) in std::env::vars_os().filter(|(name, _)| steers(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env_remove("CLICOLOR_FORCE").env("TMPDIR", self.temporary.path());
        command.envs(self.environment.iter().cloned()).current_dir(self.folder.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command_for(PROGRAM).args(arguments))
    }

    pub fn first_cpu(&self) -> String {
        let devices = self.run(&["devices"]).exits(0).stdout;
        let mut cpus = devices.lines().filter(|line| line.ends_with("(CPU)")).filter_map(|line| line.split(' ').next());
        cpus.next().expect("this test needs a CPU driver; scripts/install-drivers installs some").to_owned()
    }
}

pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}
