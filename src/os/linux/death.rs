//! Lets a worker say where it is dying, or waiting.
//!
//! This runs in a signal handler, perhaps on a corrupt heap, so it allocates nothing. The unwinder and `dladdr` take the
//! dynamic linker's lock and may block, so an alarm bounds them.

use std::{
    ffi::{CStr, c_int, c_void},
    mem,
    path::PathBuf,
    process::Child,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicI32, Ordering::SeqCst},
    },
};

use crate::os::{DeathEvent, MOST_FRAMES, MOST_SECONDS_DYING};

const FATAL_SIGNALS: [c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
/// For a handler whose thread has overflowed its own stack.
const HANDLER_STACK_BYTES: usize = 256 << 10;

static LISTENER: OnceLock<(u32, fn(DeathEvent))> = OnceLock::new();
static DYING_THREAD: AtomicI32 = AtomicI32::new(0);
static FIRST_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// One that no driver or compiler is known to use.
fn hang_signal() -> c_int {
    libc::SIGRTMIN() + 7
}

/// Has `listener` told of a fatal signal, a call of `exit`, a sanitizer's report, or a request from [`ask_where_it_waits`].
pub fn watch_for_death(listener: fn(DeathEvent)) {
    LISTENER.get_or_init(|| (std::process::id(), listener));
    // The unwinder's first use sets it up, which a handler should not have to do.
    backtrace::trace(|_| false);
    let stack = Vec::<u8>::with_capacity(HANDLER_STACK_BYTES).leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: HANDLER_STACK_BYTES };
    // SAFETY: the stack's memory is leaked, so it lasts, and `on_exit` is a plain C function.
    unsafe {
        libc::sigaltstack(&stack, ptr::null_mut());
        libc::atexit(on_exit);
    }
    super::sanitizer::after_report(on_exit);
    FATAL_SIGNALS.into_iter().chain([hang_signal()]).for_each(handle);
}

/// LLVM takes over SIGABRT when it first compiles, and `abort` gives no second handler a turn.
pub fn watch_for_abort_again() {
    if LISTENER.get().is_some() {
        handle(libc::SIGABRT);
    }
}

/// Makes the worker's main thread report its frames and end.
pub fn ask_where_it_waits(worker: &Child) {
    let id = worker.id();
    // SAFETY: it takes no pointers. The child is not yet reaped, so the id is still its own.
    unsafe { libc::syscall(libc::SYS_tgkill, id, id, hang_signal()) };
}

fn handle(signal: c_int) {
    // SAFETY: all zeros is a valid `sigaction`, and the handler takes the one argument that it is given.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        // Unwinding a damaged stack may fault, and that must not hide the first signal.
        action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

extern "C" fn on_exit() {
    report(false);
}

extern "C" fn on_signal(signal: c_int) {
    let first = FIRST_SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).err().unwrap_or(signal);
    if signal != libc::SIGALRM {
        handle(libc::SIGALRM);
        // SAFETY: it takes no pointer.
        unsafe { libc::alarm(MOST_SECONDS_DYING) };
        report(true);
    }
    // SAFETY: neither call takes a pointer, and the default action is always valid.
    unsafe {
        libc::signal(first, libc::SIG_DFL);
        libc::raise(first);
    }
}

fn report(is_in_handler: bool) {
    // A process that the driver forked has these handlers too.
    let Some((_, listener)) = LISTENER.get().filter(|(worker, _)| *worker == std::process::id()) else { return };
    // SAFETY: it takes no arguments.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
    match DYING_THREAD.compare_exchange(0, thread, SeqCst, SeqCst) {
        Ok(_) => listener(DeathEvent::Began),
        Err(reporting) if reporting == thread => return,
        // The thread that came first ends the process.
        Err(_) => loop {
            std::thread::sleep(std::time::Duration::from_secs(1));
        },
    }
    let own_base = library_of(report as fn(bool) as *const c_void).map(|(_, base)| base);
    let (mut trampoline, mut reported) = (None, 0);
    let visit = |frame: &backtrace::Frame| {
        let library = library_of(frame.ip());
        if library.map(|(_, base)| base) == own_base {
            // Above the driver's frames are the handler's, and below them the worker's.
            return reported == 0;
        }
        // The kernel's return trampoline lies between any handler and the code that it interrupted.
        if is_in_handler && *trampoline.get_or_insert(frame.ip()) == frame.ip() {
            if mem::take(&mut reported) > 0 {
                listener(DeathEvent::Began);
            }
            return true;
        }
        let (library, offset) = library.map_or(("", 0), |(name, base)| (name, frame.ip() as usize - base));
        listener(DeathEvent::Frame { library, offset });
        reported += 1;
        reported < MOST_FRAMES
    };
    // SAFETY: `DYING_THREAD` admits one thread, and nothing else in a worker unwinds through this crate.
    unsafe { backtrace::trace_unsynchronized(visit) };
}

/// The file that is mapped at this address, with links resolved.
pub fn library_at(address: usize) -> Option<PathBuf> {
    std::fs::canonicalize(library_of(address as _)?.0).ok()
}

/// The path and the load address of the library that holds the address.
fn library_of(address: *const c_void) -> Option<(&'static str, usize)> {
    // SAFETY: all zeros is a valid `Dl_info`. On success its name is a C string that lasts while the library is
    // loaded, and a worker unloads none.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 || info.dli_fname.is_null() {
            return None;
        }
        Some((CStr::from_ptr(info.dli_fname).to_str().unwrap_or_default(), info.dli_fbase as usize))
    }
}
