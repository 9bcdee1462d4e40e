//! The temporary folder through which watched processes get the library and the plan, and report back.

use std::{
    cell::RefCell,
    env,
    ffi::OsStr,
    fs::{self, Permissions},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt, net::UnixStream},
    path::{self, Path, PathBuf},
    process::Command,
    rc::Rc,
    sync::Arc,
    thread,
};

use anyhow::{Context, Result, ensure};
use cl_errata_watch_protocol::{
    BOARD_VARIABLE,
    board::{Board, Gap, Slot},
    declaration_cache::DeclarationCache,
    message::Message,
};
use itertools::Itertools;
use tempfile::TempDir;

use crate::{os, spec::Code};

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const LIBRARY_FILE: &str = "libcl_errata_watch.so";

pub struct SharedFolder {
    folder: TempDir,
    pub board: Arc<Board>,
    /// It can be read when a message may be waiting.
    pub bell: UnixStream,
    /// Each process's slot, and the part of a message that has come from it.
    processes: RefCell<Vec<(Rc<Slot>, Vec<u8>)>>,
}

/// A process that waits in a call until this is dropped.
pub struct Sender {
    slot: Rc<Slot>,
    /// The code to give the program in place of passing the call on.
    pub refusal: Option<Code>,
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.slot.mailbox.answer(self.refusal);
    }
}

/// `None` if the user has no home.
pub fn declaration_cache() -> Option<DeclarationCache> {
    let folder = os::own_folder("XDG_CACHE_HOME", ".cache")?.join("declarations");
    // The program may change its working directory.
    Some(DeclarationCache { folder: path::absolute(folder).ok()?, version: crc32fast::hash(LIBRARY) })
}

impl SharedFolder {
    pub fn new(plan: &[u8]) -> Result<Self> {
        ensure!(!LIBRARY.is_empty(), "this build has no `watch`, which needs Linux with glibc, on x86-64 or AArch64");
        // `LD_PRELOAD` has no way to quote its separators.
        let suits = |folder: &PathBuf| {
            folder.is_absolute() && folder.to_str().is_some_and(|path| !path.contains([' ', ':', '$']))
        };
        let parent = Some(env::temp_dir()).filter(suits).unwrap_or("/tmp".into());
        let make = || {
            let folder = tempfile::Builder::new()
                .prefix("cl-errata-watch-")
                .permissions(Permissions::from_mode(0o711))
                .tempdir_in(&parent)?;
            // A child may run as another user. The board is open to whoever knows its name, which only children do.
            let secret = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
            let (library, board) = (folder.path().join(LIBRARY_FILE), folder.path().join(secret));
            // Again, as the umask has had its say.
            fs::set_permissions(folder.path(), Permissions::from_mode(0o711))?;
            fs::write(&library, LIBRARY)?;
            fs::set_permissions(library, Permissions::from_mode(0o755))?;
            let board = Arc::new(Board::create(&board, plan)?);
            fs::set_permissions(board.path(), Permissions::from_mode(0o666))?;
            let ((bell, mut ringer), listener) = (UnixStream::pair()?, board.clone());
            bell.set_nonblocking(true)?;
            ringer.set_nonblocking(true)?;
            thread::Builder::new().spawn(move || listener.listen(|| _ = ringer.write(&[0])))?;
            io::Result::Ok(Self { folder, board, bell, processes: RefCell::default() })
        };
        make().with_context(|| format!("cannot make a temporary folder in {}", parent.display()))
    }

    pub fn inject_into(&self, command: &mut Command) {
        let before = |first: &OsStr, variable| {
            let rest = env::var_os(variable).unwrap_or_default();
            // Under another `watch`, this one takes over.
            let rest =
                rest.as_bytes().split(|byte| *byte == b':').filter(|part| !part.ends_with(LIBRARY_FILE.as_bytes()));
            let parts = [first].into_iter().chain(rest.filter(|part| !part.is_empty()).map(OsStr::from_bytes));
            parts.collect_vec().join(OsStr::new(":"))
        };
        command.env("LD_PRELOAD", before(self.folder.path().join(LIBRARY_FILE).as_ref(), "LD_PRELOAD"));
        // AddressSanitizer otherwise insists on being the first library.
        command.env("ASAN_OPTIONS", before("verify_asan_link_order=0".as_ref(), "ASAN_OPTIONS"));
        command.env(BOARD_VARIABLE, self.board.path());
    }

    /// The board of a `watch` that watches this one.
    pub fn outer_board() -> Option<Board> {
        Board::open(Path::new(&env::var_os(BOARD_VARIABLE)?))
    }

    /// The messages of the next process that is waiting. It waits for the last.
    pub fn receive(&self) -> Option<(Vec<Message>, Sender)> {
        // One ring at a time, as each may stand for a message.
        let _ = (&self.bell).read(&mut [0]);
        let mut processes = self.processes.borrow_mut();
        let new = (processes.len()..self.board.admit()).map_while(|number| self.board.slot(number));
        processes.extend(new.map(|slot| (Rc::new(slot), Vec::new())));
        processes.iter_mut().find_map(|(slot, bytes)| {
            let sender = slot.mailbox.receive(bytes).then(|| Sender { slot: slot.clone(), refusal: None })?;
            let mut rest = &std::mem::take(bytes)[..];
            let messages = Message::decode_all(&mut rest);
            (!rest.is_empty()).then(|| self.board.note(Gap::LostMessage));
            Some((messages, sender))
        })
    }

    /// For the end: the messages that no urgent one has taken along.
    pub fn last_messages(&self) -> Vec<Message> {
        let of_process = |(slot, bytes): &mut (Rc<Slot>, Vec<u8>)| {
            bytes.extend(slot.mailbox.contents());
            Message::decode_all(&mut &std::mem::take(bytes)[..])
        };
        self.processes.borrow_mut().iter_mut().flat_map(of_process).collect()
    }

    pub fn tally(&self, process: usize) -> Option<Rc<Slot>> {
        Some(self.processes.borrow().get(process)?.0.clone())
    }

    /// Of every process that has made a call.
    pub fn tallies(&self) -> impl Iterator<Item = Rc<Slot>> {
        (0..).map_while(|process| self.tally(process))
    }

    /// For processes that outlive the command. The dynamic linker would complain in each program that they start.
    pub fn leave_library(&mut self) {
        let _ = fs::remove_file(self.board.path());
        self.folder.disable_cleanup(true);
    }
}

impl Drop for SharedFolder {
    fn drop(&mut self) {
        self.board.close();
    }
}
