//! Starting, watching and ending workers.

use std::{
    fs,
    io::{self, Read},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::{
            net::{UnixListener, UnixStream},
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    ptr,
    time::Duration,
};

use crate::os::Activity;

pub type Child = std::process::Child;
pub type Socket = UnixStream;

/// This program, even if a rebuild has replaced its file since it started.
pub fn own_executable() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("cl-errata");
    command
}

/// Starts a worker in a process group of its own, with a socket for its standard input.
pub fn spawn_worker(mut command: Command) -> io::Result<(Child, Socket)> {
    let (ours, theirs) = UnixStream::pair()?;
    Ok((command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?, ours))
}

/// Starts a tool, such as a debugger, whose command line ends in a worker's. The tool keeps the terminal, so the worker
/// gets the path of a socket as its last argument. There is no socket if the tool ends without running the worker.
pub fn spawn_under_tool(mut command: Command) -> io::Result<(Child, Option<Socket>)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("channel");
    let listener = UnixListener::bind(&path)?;
    listener.set_nonblocking(true)?;
    let mut tool = command.arg(path).spawn()?;
    // SAFETY: ignoring a signal is always valid. Ctrl-C is for the debugger now.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    loop {
        match listener.accept() {
            Ok((socket, _)) => return Ok((tool, Some(socket))),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            Err(_) if tool.try_wait()?.is_some() => return Ok((tool, None)),
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// Fails with `WouldBlock` if nothing comes in time. A blocked `read` would also be woken, in vain, whenever the other
/// side takes what we sent.
pub fn read_within(mut socket: &Socket, buffer: &mut [u8], patience: Duration) -> io::Result<usize> {
    let mut watched = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: `watched` is one valid entry.
    match unsafe { libc::poll(&mut watched, 1, patience.as_millis().try_into().unwrap_or(-1)) } {
        0 => Err(io::ErrorKind::WouldBlock.into()),
        1 => socket.read(buffer),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Whether the process has ended. It is not reaped.
pub fn has_ended(child: &Child) -> bool {
    // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` leaves its process id 0 if there is nothing to report.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, child.id(), &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) != 0
            || info.si_pid() != 0
    }
}

/// Also ends what the driver started, such as a linker. A worker that is already dying keeps its own status.
pub fn end_worker(worker: &mut Child) -> io::Result<ExitStatus> {
    // SAFETY: `kill` takes no pointers. The child is not yet reaped, so its id still names its group.
    unsafe { libc::kill(-worker.id().cast_signed(), libc::SIGKILL) };
    worker.wait()
}

/// Prepares this process to be a worker, and returns its channel to the parent.
pub fn become_worker() -> io::Result<Socket> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // A copy that closes on exec: a program that the driver starts must not hold the channel open.
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let nothing = fs::File::open("/dev/null")?;
    // Linux takes a limit of exactly 1 to mean no dump, even where dumps go to a pipe, for which 0 is ignored.
    let no_core = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
    // SAFETY: both descriptors are open, `no_core` outlives the call, and nothing has used C's `stdout` yet.
    unsafe {
        libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        // A crash would lose what the driver had printed to a full buffer.
        libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
    }
    let watched = socket.try_clone()?;
    std::thread::Builder::new().name("watchdog".into()).spawn(move || die_with_parent(&watched))?;
    Ok(socket)
}

/// The same for a worker that [`spawn_under_tool`] started. Signals are left to the tool.
pub fn become_worker_under_tool(channel: &Path) -> io::Result<Socket> {
    // SAFETY: the default handlers are always valid. Rust's would turn a driver's stack overflow into an abort.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
    }
    UnixStream::connect(channel)
}

/// Ends this process in a way that lets a tool write its report, but runs none of the driver's exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: it takes no pointer.
    unsafe { libc::_exit(0) }
}

/// However the parent ends, its end of the socket closes, even while the driver holds our main thread.
fn die_with_parent(socket: &Socket) {
    let mut watched = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: `watched` is one valid entry.
    while unsafe { libc::poll(&mut watched, 1, -1) } < 1 {}
    end_own_group();
}

/// Ends this worker at once: drivers crash and hang in their exit handlers.
pub fn end_own_group() -> ! {
    // SAFETY: neither call takes a pointer. The group exists only if this process leads it.
    unsafe {
        libc::kill(-libc::getpid(), libc::SIGKILL);
        libc::_exit(1)
    }
}

/// Whether a signal ended the process.
pub fn ended_abnormally(status: ExitStatus) -> bool {
    status.signal().is_some()
}

/// "SIGSEGV", or "exit 3".
pub fn describe_death(status: ExitStatus) -> String {
    let name = match status.signal() {
        None => return format!("exit {}", status.code().unwrap_or_default()),
        Some(libc::SIGSEGV) => "SIGSEGV",
        Some(libc::SIGABRT) => "SIGABRT",
        Some(libc::SIGFPE) => "SIGFPE",
        Some(libc::SIGILL) => "SIGILL",
        Some(libc::SIGBUS) => "SIGBUS",
        Some(libc::SIGTRAP) => "SIGTRAP",
        Some(libc::SIGKILL) => "SIGKILL",
        Some(libc::SIGTERM) => "SIGTERM",
        Some(other) => return format!("signal {other}"),
    };
    name.to_owned()
}

pub fn activity(worker: &Child) -> Activity {
    // The fields after the program's name, which may itself hold spaces.
    let fields = |path: PathBuf| {
        let line = fs::read_to_string(path.join("stat")).unwrap_or_default();
        line.rsplit(')').next().unwrap_or_default().split_whitespace().map(str::to_owned).collect::<Vec<_>>()
    };
    let process = PathBuf::from(format!("/proc/{}", worker.id()));
    let mut threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let wants_to_run =
        threads.any(|thread| fields(thread.path()).first().is_some_and(|state| state == "R" || state == "D"));
    let hundredths: u64 = fields(process).iter().skip(11).take(4).filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
    Activity { processor_time: Duration::from_millis(hundredths * 10), wants_to_run }
}
