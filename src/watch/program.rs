//! Runs the watched program as a shell would, and waits for it and for its messages.
#![allow(unsafe_code, reason = "`waitpid`, `prctl`, `pidfd_open` and `poll` have no safe interface")]

use std::{
    fs, io,
    os::{
        fd::{FromRawFd, OwnedFd, RawFd},
        unix::process::ExitStatusExt,
    },
    process::{Command, ExitStatus},
    time::{Duration, Instant},
};

use super::signals::{self, Relay};

/// How soon the end of what the program leaves behind is noticed.
const TICK: Duration = Duration::from_millis(10);
/// The same while it runs, when waking costs it time. A signal all but always ends the wait at once.
const SLOW_TICK: Duration = Duration::from_millis(100);
/// For processes that the program leaves behind. To wait for a daemon would hang a build.
const GRACE: Duration = Duration::from_secs(2);

pub struct Ended {
    pub process_id: u32,
    pub status: ExitStatus,
    /// The ids and names of its processes that still run.
    pub survivors: Vec<(u32, String)>,
}

pub struct Running {
    process_id: u32,
    relay: Relay,
    /// A shell's `exec` may have left the command children of its own.
    strangers: Vec<(u32, String)>,
}

pub fn start(mut command: Command) -> io::Result<Running> {
    let (strangers, relay) = (children(), Relay::start(&mut command)?);
    adopt_orphans(true);
    Ok(Running { process_id: command.spawn()?.id(), relay, strangers })
}

/// Calls `serve` whenever `bell` can be read, and once more at the end.
pub fn wait(Running { process_id, relay, strangers }: Running, bell: RawFd, mut serve: impl FnMut()) -> Ended {
    let mut status = None;
    // SAFETY: it only opens a descriptor. Without one, before Linux 5.3, the end is noticed at the next tick.
    let end = unsafe { libc::syscall(libc::SYS_pidfd_open, process_id, 0) } as RawFd;
    // SAFETY: it is open, and nothing else owns it.
    let _closer = (end >= 0).then(|| unsafe { OwnedFd::from_raw_fd(end) });
    let status = loop {
        reap(|process, ending| status = status.or((process == process_id).then_some(ending)));
        serve();
        match status {
            Some(status) => break status,
            None => relay.pass_on(process_id),
        }
        wait_for_input([bell, end], if end < 0 { TICK } else { SLOW_TICK });
    };
    drop(relay);
    let ended = Instant::now();
    loop {
        let mut survivors = children();
        survivors.retain(|(child, _)| strangers.iter().all(|(stranger, _)| stranger != child));
        serve();
        if survivors.is_empty() || ended.elapsed() > GRACE {
            adopt_orphans(false);
            signals::allow_stop();
            return Ended { process_id, status, survivors };
        }
        wait_for_input([bell], TICK);
    }
}

fn adopt_orphans(adopts: bool) {
    // SAFETY: it only sets an attribute of the process.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, libc::c_ulong::from(adopts)) };
}

/// Shows each child that has ended, and gives whether any is left.
fn reap(mut see: impl FnMut(u32, ExitStatus)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: it writes only the status.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            none @ ..=0 => return none == 0,
            child => see(child.cast_unsigned(), ExitStatus::from_raw(status)),
        }
    }
}

/// Their ids and names.
fn children() -> Vec<(u32, String)> {
    let child = |entry: fs::DirEntry| {
        let line = fs::read(entry.path().join("stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let ((id, name), rest) =
            line.rsplit_once(") ").and_then(|(start, rest)| start.split_once(" (").zip(Some(rest)))?;
        (rest.split(' ').nth(1)?.parse() == Ok(std::process::id())).then_some((id.parse().ok()?, name.to_owned()))
    };
    let all = reap(|_, _| ()).then(|| fs::read_dir("/proc").ok()).flatten();
    all.into_iter().flatten().flatten().filter_map(child).collect()
}

/// Returns when one of them can be read, or after this long.
pub fn wait_for_input<const N: usize>(descriptors: [RawFd; N], longest: Duration) {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the count is the array's length.
    unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, longest.as_millis() as i32) };
}

/// Whether it died of something that it did, and not of being told to stop.
pub fn has_crashed(status: ExitStatus) -> bool {
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP]
        .map(Some)
        .contains(&status.signal())
}

/// As a shell reports it. After Ctrl-C, the command dies as the program did.
pub fn end_like(status: ExitStatus) -> u8 {
    if status.signal() == Some(libc::SIGINT) {
        signals::die_of_interrupt();
    }
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub fn is_running(process: u32) -> bool {
    std::path::Path::new(&format!("/proc/{process}/exe")).exists()
}
