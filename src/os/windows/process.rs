//! Starting, watching and ending workers.

use std::{
    cell::Cell,
    env,
    fs::File,
    io,
    os::windows::{
        io::{AsHandle, AsRawHandle, IntoRawHandle, OwnedHandle},
        process::CommandExt,
    },
    path::Path,
    process::{self, Command, ExitStatus},
    ptr,
    sync::OnceLock,
    time::Duration,
};

use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT},
    System::{
        Console::{STD_INPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle},
        Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SEM_NOOPENFILEERRORBOX, SetErrorMode},
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
            JobObjectExtendedLimitInformation, SetInformationJobObject, TerminateJobObject,
        },
        Threading::{CREATE_NEW_PROCESS_GROUP, GetCurrentProcess, TerminateProcess, WaitForSingleObject},
    },
};

use super::{Socket, checked, isolation, owned};
use crate::support::locks::NULL_DEVICE;

/// What a worker that is ended from outside exits with.
const KILLED: u32 = 1;

pub struct Child {
    process: process::Child,
    /// Holds the worker and all that it starts. The system ends them when this closes, however the parent ends.
    job: Option<OwnedHandle>,
    pub(super) last_processor_time: Cell<Duration>,
}

impl Child {
    fn new(process: process::Child, job: Option<OwnedHandle>) -> Self {
        Self { process, job, last_processor_time: Cell::default() }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait()
    }
}

/// This program. Windows lets nobody overwrite its file while it runs.
pub fn own_executable() -> Command {
    Command::new(env::current_exe().unwrap_or_else(|_| "cl-errata".into()))
}

/// Starts a worker in a job of its own, with a pipe for its standard input.
pub fn spawn_worker(mut command: Command) -> io::Result<(Child, Socket)> {
    end_children_with_this_process();
    let (job, (ours, path)) = (new_job()?, Socket::listen()?);
    // Ctrl-C would otherwise look like a death in the driver.
    let process = command.stdin(Socket::open_client(&path)?).creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
    // SAFETY: both handles are open.
    checked(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) })?;
    Ok((Child::new(process, Some(job)), ours))
}

/// A worker is born in its parent's job. So it is not left behind even if the parent is killed while starting it.
fn end_children_with_this_process() {
    static JOB: OnceLock<io::Result<OwnedHandle>> = OnceLock::new();
    JOB.get_or_init(|| {
        // SAFETY: both handles are open. If it fails, the worker's own job still holds from a moment later.
        new_job().inspect(|job| _ = unsafe { AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) })
    });
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    // SAFETY: the handle is new, and the limits have the type and the size that their class asks for.
    unsafe {
        let job = owned(CreateJobObjectW(ptr::null(), ptr::null()))?;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)).map(|()| job)
    }
}

/// Starts a tool, such as a debugger, whose command line ends in a worker's. The tool keeps the terminal, so the worker
/// gets the path of a pipe as its last argument. There is no pipe if the tool ends without running the worker.
pub fn spawn_under_tool(mut command: Command) -> io::Result<(Child, Option<Socket>)> {
    let (ours, path) = Socket::listen()?;
    let tool = Child::new(command.arg(path).spawn()?, None);
    // SAFETY: no handler is given. Ctrl-C is for the debugger now.
    unsafe { SetConsoleCtrlHandler(None, 1) };
    while !ours.accept(10)? {
        if has_ended(&tool) {
            return Ok((tool, None));
        }
    }
    Ok((tool, Some(ours)))
}

pub fn has_ended(child: &Child) -> bool {
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(child.process.as_raw_handle(), 0) != WAIT_TIMEOUT }
}

/// Also ends what the driver started, such as a linker. A worker that is already dying keeps its own status.
pub fn end_worker(worker: &mut Child) -> io::Result<ExitStatus> {
    // SAFETY: the handle is open.
    worker.job.as_ref().inspect(|job| _ = unsafe { TerminateJobObject(job.as_raw_handle(), KILLED) });
    worker.wait()
}

/// Prepares this process to be a worker, and returns its channel to the parent.
pub fn become_worker() -> io::Result<Socket> {
    let socket = Socket(io::stdin().as_handle().try_clone_to_owned()?);
    let nothing = File::open(NULL_DEVICE)?.into_raw_handle();
    // SAFETY: both handles are open, and stay so.
    unsafe {
        // A program that the driver starts must not hold the channel open.
        SetHandleInformation(io::stdin().as_raw_handle(), HANDLE_FLAG_INHERIT, 0);
        SetStdHandle(STD_INPUT_HANDLE, nothing);
        // A dialog about a crash or a missing library would wait for a click.
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    }
    isolation::hide_other_drivers();
    Ok(socket)
}

/// The same for a worker that [`spawn_under_tool`] started. Exceptions are left to the tool.
pub fn become_worker_under_tool(channel: &Path) -> io::Result<Socket> {
    isolation::hide_other_drivers();
    Socket::open_client(channel).map(Socket)
}

/// Ends this process, and runs none of the driver's exit handlers.
pub fn exit_at_once() -> ! {
    terminate(0)
}

/// Ends this worker at once: drivers crash and hang in their exit handlers. Its parent ends the rest of the job.
pub fn end_own_group() -> ! {
    terminate(KILLED)
}

pub(super) fn terminate(exit_code: u32) -> ! {
    loop {
        // SAFETY: it takes no pointer. It returns only if another thread is already ending the process.
        unsafe { TerminateProcess(GetCurrentProcess(), exit_code) };
    }
}
