//! Where a call was made.

use std::{
    cell::RefCell,
    ffi::{OsStr, c_int},
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    ptr,
    sync::OnceLock,
};

use cl_errata_model::Words;
use cl_errata_support::hash;
use cl_errata_watch_protocol::message::Frame;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{elf, python};

/// Enough to get past bindings that pass the call on.
const DEPTH: usize = 4;
/// For each thread.
const STARTS_KEPT: usize = 512;
/// For each start.
const WALKS_KEPT: usize = 256;

// glibc's `backtrace` cannot stop at the first few frames that are not ours, and each costs about a microsecond.
#[allow(improper_ctypes, reason = "the unwinder only hands the walk back")]
unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(usize, &mut Walk) -> c_int, walk: &mut Walk) -> c_int;
    fn _Unwind_GetIP(context: usize) -> usize;
    fn _Unwind_GetCFA(context: usize) -> usize;
    /// The linker puts these around this library's code.
    static __ehdr_start: u8;
    static etext: u8;
}

pub fn is_own_code(address: usize) -> bool {
    ((&raw const __ehdr_start).addr()..(&raw const etext).addr()).contains(&address)
}

/// Equal for calls from one place.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Callers {
    /// The innermost return addresses outside this library, and zeros after them.
    addresses: [usize; DEPTH],
    /// A hash of the line, if the call comes from Python.
    python: Option<u64>,
}

/// Where a call's entry keeps its words on the stack, and the address of the function's name.
type Start = (usize, usize);

/// What unwinding the stack has found.
#[derive(Clone, Copy, Default)]
struct Walk {
    addresses: [usize; DEPTH],
    /// Where each of them should lie.
    places: [usize; DEPTH],
    /// The session's number for this place in the program.
    number: Option<usize>,
}

thread_local! {
    static WALKS: RefCell<FxHashMap<Start, Vec<Walk>>> = const { RefCell::new(FxHashMap::with_hasher(FxBuildHasher)) };
}

impl Walk {
    /// A return address fixes the size of its frame, and so the place of the next. While all lie where they did, the
    /// callers are the same. On a processor that keeps them elsewhere, this is never so.
    fn still_holds(&self, (start, _): Start) -> bool {
        let mut steps = self.places.iter().zip(self.addresses).take_while(|(_, address)| *address != 0);
        // SAFETY: the walk began here on this stack, and each place is read only if the frames before it are the same.
        steps.all(|(place, address)| *place > start && unsafe { ptr::read_volatile(*place as *const usize) } == address)
    }

    /// Shows the walk from here, if this thread has made it before.
    fn known<T>(start: Start, see: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let find = |walks: &RefCell<FxHashMap<_, Vec<Self>>>| {
            walks.try_borrow_mut().ok()?.get_mut(&start)?.iter_mut().find(|walk| walk.still_holds(start)).map(see)
        };
        WALKS.try_with(find).ok()?
    }

    #[cold]
    fn new(start: Start) -> Self {
        extern "C" fn visit(context: usize, walk: &mut Walk) -> c_int {
            const STOP: c_int = 5;
            // SAFETY: the unwinder passes its own context.
            let (address, place) =
                unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context).saturating_sub(size_of::<usize>())) };
            let Some(free) = walk.addresses.iter().position(|address| *address == 0) else { return STOP };
            match is_own_code(address) {
                // The call comes from a callback, and what lies beyond is another call's.
                true if free > 0 => return STOP,
                true => {}
                false => (walk.addresses[free], walk.places[free]) = (address, place),
            }
            if walk.addresses[DEPTH - 1] == 0 { 0 } else { STOP }
        }
        let mut walk = Self::default();
        // SAFETY: it only hands `walk` to `visit`.
        unsafe { _Unwind_Backtrace(visit, &mut walk) };
        if walk.addresses[0] != 0 && walk.still_holds(start) {
            let _ = WALKS.try_with(|walks| {
                let mut walks = walks.borrow_mut();
                if walks.len() == STARTS_KEPT {
                    walks.clear();
                }
                let alike = walks.entry(start).or_default();
                alike.truncate(WALKS_KEPT - 1);
                alike.push(walk);
            });
        }
        walk
    }
}

fn start(function: &'static str, words: &Words) -> Start {
    (words.as_ptr().addr(), function.as_ptr().addr())
}

/// `words` are those that the call's entry has put in its frame.
pub fn callers(function: &'static str, words: &Words) -> Callers {
    let start = start(function, words);
    let walk = Walk::known(start, |walk| *walk).unwrap_or_else(|| Walk::new(start));
    Callers { addresses: walk.addresses, python: python::line().map(hash) }
}

/// What `number` has given this thread for the same callers, or else gives now.
pub fn numbered(function: &'static str, words: &Words, number: impl FnOnce(Callers) -> usize) -> usize {
    let start = start(function, words);
    Walk::known(start, |walk| walk.number).flatten().unwrap_or_else(|| {
        let number = number(callers(function, words));
        // Python's lines share their return addresses.
        Walk::known(start, |walk| walk.number = (!python::is_present()).then_some(number));
        number
    })
}

/// For a fork's child, which numbers its places anew.
pub fn forget() {
    let _ = WALKS.try_with(|walks| walks.try_borrow_mut().map(|mut walks| walks.clear()));
}

/// Only in the call that they are the callers of.
pub fn frames(callers: Callers) -> Vec<Frame> {
    let frame = |address: usize| {
        let (path, bias) = elf::library_at(address)?;
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        let path = if path.as_os_str().is_empty() { program()?.to_owned() } else { path::absolute(path).ok()? };
        Some(Frame::Native { library: path.to_string_lossy().into_owned().into(), offset: (address - bias) as u64 })
    };
    let script = callers.python.and_then(|_| python::line());
    let script = script.map(|python::Line { file, number, function }| Frame::Python { file, line: number, function });
    callers.addresses.into_iter().take_while(|address| *address != 0).filter_map(frame).chain(script).collect()
}

/// Ask early, since it takes `/proc`.
pub fn program() -> Option<&'static Path> {
    static PROGRAM: OnceLock<Option<PathBuf>> = OnceLock::new();
    PROGRAM.get_or_init(|| std::env::current_exe().ok()).as_deref()
}
