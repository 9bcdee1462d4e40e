//! Gives the watched program the signals that it would get unwatched, each once. The command outlives them to report.
#![allow(unsafe_code, reason = "signals and `fork` have no safe interface")]

use std::{
    env,
    io::{self, Read, Write},
    mem,
    os::{
        fd::AsRawFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
    ptr,
    sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed},
    thread,
    time::Duration,
};

use libc::{SIG_DFL, SIG_IGN, c_int};

/// `timeout` signals its child and then its group, which a program takes for one signal.
const SETTLING: Duration = Duration::from_millis(20);
const NOBODY: i32 = -1;
const SIGNALS: usize = 65;

/// Who has sent each signal that is not yet dealt with.
static SENDERS: [AtomicI32; SIGNALS] = [const { AtomicI32::new(NOBODY) }; _];
static WAS_IGNORED: [AtomicBool; SIGNALS] = [const { AtomicBool::new(false) }; _];

/// Rust ignores SIGPIPE before `main`, and forgets what it found.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        // SAFETY: all zeros is a valid `sigaction`, and the call only reads the present one.
        let handler = unsafe {
            let mut present: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGPIPE, ptr::null(), &mut present);
            present.sa_sigaction
        };
        WAS_IGNORED[libc::SIGPIPE as usize].store(handler == SIG_IGN, Relaxed);
    }
    note_sigpipe
};

unsafe extern "C" {
    /// Where the command line begins.
    static program_invocation_name: *mut u8;
}

/// Those that one process sends to another. The rest tell of the command's own faults, or are for job control.
fn relayed() -> impl Iterator<Item = c_int> {
    use libc::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGURG, SIGVTALRM, SIGPROF, SIGWINCH,
        SIGIO, SIGPWR,
    ]
    .into_iter()
    .chain(SIGRTMIN()..=SIGRTMAX())
}

fn handle(signal: c_int, handler: usize) -> usize {
    // SAFETY: all zeros is a valid `sigaction`, and a handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let flags = libc::SA_SIGINFO | libc::SA_RESTART;
        let (action, mut earlier) =
            (libc::sigaction { sa_sigaction: handler, sa_flags: flags, ..mem::zeroed() }, mem::zeroed());
        libc::sigaction(signal, &action, &mut earlier);
        earlier.sa_sigaction
    }
}

fn restore(signal: c_int) {
    handle(signal, if WAS_IGNORED[signal as usize].load(Relaxed) { SIG_IGN } else { SIG_DFL });
}

/// A signal does not say whether it was sent to the whole group, and so has reached the program already. A witness
/// does: a process of the group that does nothing but keep its signals.
pub struct Relay {
    witness: libc::pid_t,
    line: UnixStream,
}

impl Relay {
    /// Catches signals from now on. The program starts with those ignored that the command found so.
    pub fn start(program: &mut Command) -> io::Result<Self> {
        extern "C" fn note(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
            // SAFETY: the kernel passes the signal's description.
            SENDERS[signal as usize].store(unsafe { (*info).si_pid() }, Relaxed);
        }
        // With SIGCHLD ignored, the program's status would be lost.
        let handlers = relayed().map(|signal| (signal, note as *const () as usize)).chain([(libc::SIGCHLD, SIG_DFL)]);
        for (signal, handler) in handlers {
            WAS_IGNORED[signal as usize].store(handle(signal, handler) == SIG_IGN, Relaxed);
        }
        let as_found = || {
            relayed().chain([libc::SIGCHLD, libc::SIGPIPE]).for_each(restore);
            // SIGKILL cannot be passed on otherwise.
            // SAFETY: it only sets an attribute of the process.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            Ok(())
        };
        // SAFETY: it makes only system calls.
        unsafe { program.pre_exec(as_found) };
        let ((line, far_end), command_line) = (UnixStream::pair()?, env::args_os().map(|word| word.len() + 1).sum());
        line.set_read_timeout(Some(Duration::from_secs(1)))?;
        // SAFETY: the child makes only system calls, and writes over its own copy of the command line.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: as above.
            0 => unsafe {
                libc::close(line.as_raw_fd());
                // Whoever signals the command by its name must not hit the witness too.
                libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
                program_invocation_name.write_bytes(0, command_line);
                bear_witness(&far_end)
            },
            witness => Ok(Self { witness, line }),
        }
    }

    /// Passes on what was sent to the command alone.
    pub fn pass_on(&self, program: u32) {
        let program = program.cast_signed();
        for signal in relayed().filter(|signal| SENDERS[*signal as usize].load(Relaxed) != NOBODY) {
            thread::sleep(SETTLING);
            let sender = SENDERS[signal as usize].swap(NOBODY, Relaxed);
            // SAFETY: they take no pointer, and the program has not been reaped, so the id is still its own.
            unsafe {
                let has_arrived = self.was_witnessed(signal) && libc::getpgid(program) == libc::getpgrp();
                // What a program sends to its parent is not meant for itself.
                if !has_arrived && sender != program {
                    libc::kill(program, signal);
                }
            }
        }
    }

    fn was_witnessed(&self, signal: c_int) -> bool {
        let (mut line, mut answer) = (&self.line, [0]);
        line.write_all(&[signal as u8]).and_then(|()| line.read_exact(&mut answer)).is_ok() && answer == [1]
    }
}

/// Says of each signal that it is asked about whether that has come since it was last asked.
fn bear_witness(mut line: &UnixStream) -> ! {
    let mut signal = [0];
    while line.read_exact(&mut signal).is_ok() {
        // It has the command's handlers, which have run by the time that the read returns.
        let has_come = SENDERS[usize::from(signal[0])].swap(NOBODY, Relaxed) != NOBODY;
        let _ = line.write_all(&[has_come.into()]);
    }
    // SAFETY: it ends the process, without the destructors that are the command's.
    unsafe { libc::_exit(0) }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // SAFETY: they take no pointer but NULL. Only a witness that has not been reaped is killed.
        unsafe {
            if libc::waitpid(self.witness, ptr::null_mut(), libc::WNOHANG) == 0 {
                libc::kill(self.witness, libc::SIGKILL);
                libc::waitpid(self.witness, ptr::null_mut(), 0);
            }
        }
    }
}

/// Once the program has ended, these end the command. The others must not cost the report.
pub fn allow_stop() {
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].into_iter().for_each(restore);
}

/// A shell stops its loop or its script only if the child that it waits for dies of Ctrl-C.
pub fn die_of_interrupt() {
    handle(libc::SIGINT, SIG_DFL);
    // SAFETY: it takes no pointer.
    unsafe { libc::raise(libc::SIGINT) };
}
