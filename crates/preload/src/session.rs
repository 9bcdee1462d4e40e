//! One process's state, and its line to the command.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    ptr,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicPtr, Ordering::*},
    },
};

use cl_errata_model::{Call, Model};
use cl_errata_spec::{Code, Function};
use cl_errata_watch_protocol::{
    FOLDER_VARIABLE,
    message::{Body, Event, Message},
    plan::{Conditions, PLAN_FILE, Plan},
    tally::{MAX_NUMBERS, TallyFile},
};

use crate::{
    driver::Driver,
    memory,
    system::{self, Callers},
};

static CURRENT: AtomicPtr<Session> = AtomicPtr::new(ptr::null_mut());
static IS_BLIND: AtomicBool = AtomicBool::new(false);

/// Runs when the library is loaded, since a program may clear its environment before its first call.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn remember_folder() {
        folder();
    }
    remember_folder
};

/// `None` if no command watches this process.
pub fn folder() -> Option<&'static Path> {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let remember = || std::env::var_os(FOLDER_VARIABLE).map(|folder| FOLDER.get_or_init(|| folder.into()));
    FOLDER.get().or_else(remember).map(PathBuf::as_path)
}

/// The program can make calls that we do not even notice.
pub fn lose_sight() {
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
    Launch,
}

pub struct Session {
    checks: Vec<OnceLock<Option<Conditions>>>,
    numbers: Mutex<HashMap<(Function, Topic, Callers), usize>>,
    pub plan: Plan<'static>,
    pub tally: &'static TallyFile,
    pub driver: Driver,
    pub model: Model<'static>,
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
    /// It starts at the first call, so a process that makes none pays nothing. `target` is a function of the loader.
    pub fn current(target: usize) -> Option<&'static Self> {
        if CURRENT.load(Acquire).is_null() {
            let started = Box::into_raw(Box::new(Self::start(folder()?, target)?));
            // If two threads race, the loser's tally stays empty.
            let _ = CURRENT.compare_exchange(ptr::null_mut(), started, AcqRel, Acquire);
            IS_BLIND.load(Relaxed).then(lose_sight);
        }
        Self::started()
    }

    pub fn started() -> Option<&'static Self> {
        // SAFETY: a session is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    fn start(folder: &Path, target: usize) -> Option<Self> {
        let tally: &TallyFile = Box::leak(Box::new(TallyFile::create(folder)?));
        let plan = Plan::decode(std::fs::read(folder.join(PLAN_FILE)).ok()?.leak())?;
        // SAFETY: the handlers are plain functions of a library that is never unloaded.
        unsafe {
            libc::atexit(note_exit);
            libc::pthread_atfork(None, None, Some(start_afresh));
        }
        // A fault of ours must not show in the program's output.
        std::panic::set_hook(Box::new(|_| ()));
        memory::survey();
        let (checks, driver) =
            (plan.functions.iter().map(|_| OnceLock::new()).collect(), Driver::beside(target, &plan));
        Some(Self { checks, numbers: Mutex::default(), plan, tally, driver, model: Model::new(&tally.traces) })
    }

    /// The function at this place among the exports. `None` for an extension's.
    pub fn checks(&self, export: usize) -> Option<(Function, &Conditions)> {
        let checks = self.checks.get(export)?.get_or_init(|| self.plan.checks(export));
        Some((self.plan.functions[export].0, checks.as_ref()?))
    }

    /// Counts the call, and describes it if it is the first of its kind from its place.
    pub fn tell(&self, call: &Call, callers: Callers, topic: Topic, event: impl FnOnce() -> Option<Event>) -> Told {
        let tells_repeats = self.plan.options.tells_every_call && topic != Topic::Launch;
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
            let (event, frames) = (event()?, system::frames(callers));
            self.send(number, Body::Call { function: call.function, frames, device: call.device(), event })
        };
        Told { number, was_sent, refusal: was_sent.then(send).flatten() }
    }

    pub fn send(&self, number: usize, body: Body) -> Option<Code> {
        Message { process: self.tally.name.clone(), number, body }.send(folder()?)
    }
}

extern "C" fn note_exit() {
    Session::started().inspect(|session| session.tally.exits.store(1, Relaxed));
}

/// A lock may have been held at the fork, and the tally is the parent's.
extern "C" fn start_afresh() {
    CURRENT.store(ptr::null_mut(), Release);
    lose_sight();
}
