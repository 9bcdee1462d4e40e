//! One process's state, and its line to the command.

use std::{
    collections::HashSet,
    env,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicPtr, Ordering::*},
    },
};

use cl_errata_model::{Call, Conditions, Model, Problem, Table};
use cl_errata_spec::{Code, Function};
use cl_errata_watch_protocol::{
    BOARD_VARIABLE,
    board::{Board, Gap},
    capture::Omission,
    mailbox::Unheard,
    message::{Body, Event, Message, Remark},
    plan::Plan,
    tally::{MAX_NUMBERS, Tally},
};
use rustc_hash::FxHashMap;

use crate::{
    callers::{self, Callers},
    capture::Capturer,
    entries::{Entry, Source},
    frees, memory, native,
};

/// A fork's child gets a new one.
static CURRENT: AtomicPtr<Start> = AtomicPtr::new((&raw const FIRST).cast_mut());
static FIRST: Start = Start { session: OnceLock::new(), _parent: None };
static IS_BLIND: AtomicBool = AtomicBool::new(false);

struct Start {
    session: OnceLock<Option<Session>>,
    /// Kept, or a leak checker would tell of it.
    _parent: Option<&'static Start>,
}

fn start() -> &'static Start {
    // SAFETY: none is ever freed.
    unsafe { &*CURRENT.load(Acquire) }
}

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(usize), argument: usize, library: usize) -> std::ffi::c_int;
}

/// Takes what the program may give up before its first call: its environment, its files and its rights.
pub fn prepare() {
    board();
    callers::program();
    // SAFETY: the handler is a plain function of a library that is never unloaded. As it belongs to no library, and
    // comes before the program's start, it runs after every destructor. Any of those may still wait for a command.
    unsafe { __cxa_atexit(tell_unfinished, 0, 0) };
}

/// `None` if no command watches this process.
fn board() -> Option<&'static Board> {
    static BOARD: OnceLock<Option<Board>> = OnceLock::new();
    BOARD.get_or_init(|| Board::open(env::var_os(BOARD_VARIABLE)?.as_ref())).as_ref()
}

pub fn note_gap(gap: Gap) {
    board().inspect(|board| board.note(gap));
}

/// The program can make calls that we do not even notice.
pub fn lose_sight(gap: Gap) {
    note_gap(gap);
    IS_BLIND.store(true, Relaxed);
    Session::started().inspect(|session| session.model.lose_sight());
}

/// What makes two calls of one function from one place the same.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic {
    Breach {
        rule: String,
        uses_released_handle: bool,
    },
    Trigger(&'static str),
    /// A rule, and the devices.
    Excess(&'static str, Vec<usize>),
    Assumes(String),
    Failure(Code),
    Place,
    Omitted((String, Omission)),
    Memory((Problem, bool, usize, Option<usize>)),
}

pub struct Session {
    table: Table<'static>,
    checks: Vec<OnceLock<Option<Box<Conditions>>>>,
    numbers: Mutex<FxHashMap<(Function, Topic, Callers), usize>>,
    remarks: Mutex<HashSet<Remark>>,
    /// Whether the command still answers. Its lock is the turn at the mailbox.
    is_heard: Mutex<bool>,
    pub plan: Plan<'static>,
    process: usize,
    pub tally: &'static Tally,
    pub model: Model<'static>,
    pub capturer: Option<Capturer>,
}

/// The outcome of telling the command about a call.
pub struct Told {
    pub number: usize,
    /// A repeat is only counted.
    pub was_sent: bool,
    /// The code with which the cross-check wants the call refused.
    pub refusal: Option<Code>,
}

impl Session {
    /// It starts at the first call, so a process that makes none pays nothing.
    pub fn current() -> Option<&'static Self> {
        let begin = || {
            let session = Self::new(board()?);
            session.is_none().then(|| note_gap(Gap::NoSlot));
            session
        };
        start().session.get_or_init(begin).as_ref()
    }

    pub fn started() -> Option<&'static Self> {
        start().session.get()?.as_ref()
    }

    fn new(board: &'static Board) -> Option<Self> {
        // SAFETY: the handlers are plain functions of a library that is never unloaded.
        unsafe {
            libc::pthread_atfork(None, None, Some(start_afresh));
            libc::atexit(note_exit);
        }
        let (plan, slot) = (Plan::decode(board.plan())?, board.join()?);
        let (process, tally) = (slot.number, slot.keep_mapped());
        // A fault of ours must not show in the program's output.
        std::panic::set_hook(Box::new(|_| note_gap(Gap::Panic)));
        memory::survey();
        let table = Table::decode(plan.conditions)?;
        let (checks, model) = (table.functions().map(|_| OnceLock::new()).collect(), Model::new(&tally.traces));
        IS_BLIND.load(Relaxed).then(|| model.lose_sight());
        Some(Self {
            capturer: plan.options.captures.clone().map(Capturer::new),
            table,
            checks,
            numbers: Mutex::default(),
            remarks: Mutex::default(),
            is_heard: Mutex::new(true),
            plan,
            process,
            tally,
            model,
        })
    }

    pub fn function(&self, name: &str) -> Option<(usize, Function)> {
        self.table.functions().enumerate().find(|(_, it)| it.name == name)
    }

    /// `None` for a function whose parameters are not known.
    pub fn checks(&self, entry: &Entry) -> Option<&Conditions> {
        let position = (*entry.position.get_or_init(|| match entry.source {
            Source::LookUp { is_outdated: true, .. } => None,
            _ => self.function(entry.name).map(|(position, _)| position),
        }))?;
        self.checks[position].get_or_init(|| self.table.conditions(position, native::find).map(Box::new)).as_deref()
    }

    /// Counts the call, and describes it if it is the first of its kind from its place.
    pub fn tell(&self, call: &Call, callers: Callers, topic: Topic, event: impl FnOnce() -> Option<Event>) -> Told {
        let tells_repeats = self.plan.options.tells_every_call && topic != Topic::Place;
        let (number, was_sent) = {
            let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
            // With too many places, further ones count together.
            let next = numbers.len();
            let place = if next < MAX_NUMBERS / 2 { callers } else { Callers::default() };
            let number = *numbers.entry((call.function, topic, place)).or_insert(next);
            (number, number == next || tells_repeats)
        };
        self.tally.repeats.get(number).map(|count| count.fetch_add(1, Relaxed));
        let send = || {
            let (event, frames) = (event()?, callers::frames(callers));
            let device = if matches!(event, Event::Place) { None } else { call.device() };
            self.send(number, Body::Call { function: call.function, frames, device, event })
        };
        Told { number, was_sent, refusal: was_sent.then(send).flatten() }
    }

    /// Sends it unless it was sent before.
    pub fn remark(&self, remark: Remark) {
        if self.remarks.lock().unwrap_or_else(PoisonError::into_inner).insert(remark.clone()) {
            self.send(usize::MAX, Body::Remark(remark));
        }
    }

    /// Gives the code with which the command wants the call refused.
    pub fn send(&self, number: usize, body: Body) -> Option<Code> {
        let is_urgent = !matches!(body, Body::Call { event: Event::Place, .. } | Body::Remark(_));
        let (message, board) = (Message { process: self.process, number, body }.encode()?, board()?);
        let mut is_heard = self.is_heard.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = if *is_heard { self.tally.mailbox.send(&message, is_urgent, board) } else { Err(Unheard) };
        *is_heard = answer.is_ok();
        answer.inspect_err(|Unheard| board.note(Gap::LostMessage)).ok()?
    }
}

extern "C" fn note_exit() {
    Session::started().inspect(|session| session.tally.exits.store(1, Relaxed));
}

extern "C" fn tell_unfinished(_: usize) {
    let Some(session) = Session::started() else { return };
    for (number, mistake) in (MAX_NUMBERS..).zip(session.model.mistakes_at_exit(frees::count)) {
        let (function, event) = (mistake.party.function, Event::Memory(mistake.into()));
        session.send(number, Body::Call { function, frames: Vec::new(), device: None, event });
    }
}

/// A lock may have been held at the fork, the slot is the parent's, and so is all that is known of the objects.
extern "C" fn start_afresh() {
    IS_BLIND.store(true, Relaxed);
    callers::forget();
    CURRENT.store(Box::into_raw(Box::new(Start { session: OnceLock::new(), _parent: Some(start()) })), Release);
}
