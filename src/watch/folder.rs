//! The temporary folder through which watched processes get the library and the plan, and report back.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use cl_errata_watch_protocol::{
    FOLDER_VARIABLE,
    message::{self, Message, SOCKET_FILE},
    plan::PLAN_FILE,
    tally::TallyFile,
};
use itertools::Itertools;
use tempfile::TempDir;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const LIBRARY_FILE: &str = "libcl_errata_watch.so";
/// A socket's path has at most 107 bytes.
const LONGEST_FOLDER: usize = 70;
/// For a process that was stopped in the middle of a message.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct SharedFolder {
    folder: TempDir,
    pub listener: UnixListener,
}

impl SharedFolder {
    pub fn new(plan: &[u8]) -> Result<Self> {
        ensure!(!LIBRARY.is_empty(), "this build has no `watch`, which needs Linux with glibc, on x86-64 or AArch64");
        // `LD_PRELOAD` has no way to quote its separators.
        let suits = |folder: &PathBuf| {
            folder.is_absolute()
                && folder.to_str().is_some_and(|path| path.len() <= LONGEST_FOLDER && !path.contains([' ', ':', '$']))
        };
        let parent = Some(env::temp_dir()).filter(suits).unwrap_or("/tmp".into());
        let make = || {
            let folder = tempfile::Builder::new().prefix("cl-errata-watch-").tempdir_in(&parent)?;
            fs::write(folder.path().join(LIBRARY_FILE), LIBRARY)?;
            fs::write(folder.path().join(PLAN_FILE), plan)?;
            let listener = UnixListener::bind(folder.path().join(SOCKET_FILE))?;
            listener.set_nonblocking(true)?;
            std::io::Result::Ok(Self { folder, listener })
        };
        make().with_context(|| format!("cannot make a temporary folder in {}", parent.display()))
    }

    pub fn inject_into(&self, command: &mut Command) {
        let before = |first: &Path, variable| {
            let rest = env::var_os(variable).filter(|rest| !rest.is_empty());
            [Some(first.as_os_str()), rest.as_deref()].into_iter().flatten().collect_vec().join(&OsString::from(":"))
        };
        command.env("LD_PRELOAD", before(&self.folder.path().join(LIBRARY_FILE), "LD_PRELOAD"));
        // AddressSanitizer otherwise insists on being the first library.
        command.env("ASAN_OPTIONS", before(Path::new("verify_asan_link_order=0"), "ASAN_OPTIONS"));
        command.env(FOLDER_VARIABLE, self.folder.path());
    }

    /// The next message that is waiting. Its sender goes on when the stream is dropped.
    pub fn receive(&self) -> Option<(Message, UnixStream)> {
        loop {
            let (stream, _) = self.listener.accept().ok()?;
            if let Some(message) = stream.set_read_timeout(Some(PATIENCE)).ok().and_then(|()| message::read(&stream)) {
                return Some((message, stream));
            }
        }
    }

    pub fn tally(&self, process: String) -> Option<TallyFile> {
        TallyFile::open(self.folder.path(), process)
    }

    /// Of every process that has made a call.
    pub fn tallies(&self) -> impl Iterator<Item = TallyFile> {
        let entries = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).sorted().filter_map(|name| self.tally(name))
    }
}
