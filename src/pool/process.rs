//! A worker's process: starting it, hearing from it within the time limit, and learning how it died.

use std::{
    io,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use super::{
    DEFAULT_TIMEOUT, Evidence,
    evidence::sanitizer::{self, Report},
    output::DriverOutput,
    symbols::{self, Address},
};
use crate::{
    api::{Description, Source},
    judge::Answer,
    os::{self, Child},
    worker::{
        self,
        protocol::{Channel, Reply, Request},
    },
};

const TICK: Duration = Duration::from_millis(100);
/// A step that keeps a processor busy may only be slow, so it gets this many time limits.
const BUSY_ALLOWANCE: u32 = 3;
/// For a process that is stuck in the kernel, and so neither idle nor using a processor.
const WALL_ALLOWANCE: u32 = 30;
/// For a hung worker to say where it waits.
const BACKTRACE_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct TimeLimit {
    pub per_step: Duration,
    /// The baseline holds a hang, so there is no need to tell one from a slow call.
    pub expects_hang: bool,
    /// The step runs a compiler.
    pub builds: bool,
}

impl TimeLimit {
    /// A short limit is meant for calls; a GPU may take seconds to wake.
    pub fn for_loading(timeout: Duration) -> Self {
        Self { per_step: timeout.max(DEFAULT_TIMEOUT), expects_hang: false, builds: false }
    }

    /// However loaded the machine is, a busy step gets one limit of processor time, and a build its whole allowance.
    fn is_passed(self, idle: Duration, busy: Duration, elapsed: Duration) -> bool {
        let allowance = self.per_step * BUSY_ALLOWANCE;
        let spins = elapsed >= allowance && busy >= if self.builds { allowance } else { self.per_step };
        idle >= self.per_step || spins || elapsed >= self.per_step * if self.expects_hang { 1 } else { WALL_ALLOWANCE }
    }
}

#[derive(Clone)]
pub struct Death {
    pub answer: Answer,
    /// It happened in our code, and not in the driver's.
    pub in_harness: bool,
}

pub struct Process {
    child: Child,
    channel: Channel,
    /// `None` under a tool, which has the terminal, sets no limits, and ends when it likes.
    output: Option<DriverOutput>,
    /// Once the worker has said that it is dying: whether it was in our code.
    dying_in_harness: Option<bool>,
    frames: Vec<Address>,
    report: Option<Report>,
    death: Option<Death>,
}

impl Process {
    /// Under a tool, the worker's command line is added to the tool's.
    pub fn start(source: &Source, environment: &[(String, String)], tool: Option<&[String]>) -> Result<Self> {
        let as_worker = |mut command: Command| {
            source.select_in(command.arg(worker::FLAG).envs(environment.iter().cloned()));
            command
        };
        let start_alone = || {
            let ((output, pipe), mut command) = (DriverOutput::capture()?, as_worker(os::own_executable()));
            command.stdout(pipe.try_clone()?).stderr(pipe);
            let options = environment.iter().find(|(name, _)| name == sanitizer::OPTIONS);
            command.envs(options.map(|(name, options)| (name, sanitizer::for_reading(options))));
            let (child, socket) = os::spawn_worker(command)?;
            options.inspect(|_| output.watch_for_report(sanitizer::opening(child.id())));
            io::Result::Ok((child, socket, Some(output)))
        };
        let (child, socket, output) = match tool.and_then(<[_]>::split_first) {
            None => start_alone().context("cannot start a worker")?,
            Some((program, arguments)) => {
                let mut command = Command::new(program);
                command.args(arguments).arg(std::env::current_exe()?);
                let (child, socket) =
                    os::spawn_under_tool(as_worker(command)).with_context(|| format!("cannot start `{program}`"))?;
                (child, socket.with_context(|| format!("`{program}` ended without running the case"))?, None)
            }
        };
        let channel = Channel::new(socket, TICK);
        Ok(Self { child, channel, output, dying_in_harness: None, frames: Vec::new(), report: None, death: None })
    }

    /// Has it load the driver and list the devices. The error is how it died.
    pub fn describe(&mut self, source: &Source, timeout: Duration) -> Result<Description, Answer> {
        self.send(&Request::Describe { library: source.library.clone() });
        match self.listen(TimeLimit::for_loading(timeout)) {
            Ok(Reply::Described(description)) => Ok(description),
            _ => Err(self.end().answer),
        }
    }

    /// What a worker must be started with, if the driver that this one was asked to describe has a sanitizer.
    pub fn settings_for_sanitizer(&self, source: &Source, has_loaded: bool) -> Option<[(String, String); 2]> {
        let preload = match &self.death {
            None if has_loaded => os::sanitizer_in(&self.child),
            // A file that cannot be read to its end would hang the next process too.
            Some(Death { answer: Answer::Hang, .. }) => None,
            _ => os::sanitizer_for(&source.library),
        };
        Some([preload?, sanitizer::options()])
    }

    pub fn is_alive(&self) -> bool {
        self.death.is_none()
    }

    /// It has not if the driver called `_exit`, or the system killed it.
    pub fn announced_its_death(&self) -> bool {
        self.dying_in_harness.is_some()
    }

    /// A failure to send shows as a death when we listen.
    pub fn send(&mut self, request: &Request) {
        let _ = self.channel.send(request);
    }

    pub fn forget_output(&self) {
        self.output.iter().for_each(DriverOutput::clear);
    }

    /// Time during which the worker waits for a processor is not held against it, so a slow machine makes no hang.
    pub fn listen(&mut self, limit: TimeLimit) -> Result<Reply<'static>, Death> {
        let started = Instant::now();
        let (mut idle, mut busy, mut previous) = (Duration::ZERO, Duration::ZERO, None);
        loop {
            match self.receive() {
                Ok(Some(reply)) => return Ok(reply),
                Ok(None) if self.output.is_none() => continue,
                Ok(None) => {}
                Err(_) => return Err(self.end()),
            }
            let activity = os::activity(&self.child);
            let used =
                previous.replace(activity.processor_time).map(|before| activity.processor_time.saturating_sub(before));
            busy += used.unwrap_or_default().min(TICK);
            if !activity.wants_to_run && used.is_none_or(|used| used < TICK / 2) {
                idle += TICK;
            }
            let is_late = limit.is_passed(idle, busy, started.elapsed());
            // One that is writing its backtrace is not hanging, however short the limit.
            if is_late && (self.dying_in_harness.is_none() || started.elapsed() > 2 * BACKTRACE_WAIT) {
                return Err(self.end_as_hung());
            }
        }
    }

    /// `None` if nothing came within a tick. Once one thread is dying, what the others report is dropped.
    fn receive(&mut self) -> io::Result<Option<Reply<'static>>> {
        loop {
            match self.channel.receive() {
                Ok(Reply::Dying { in_harness }) => {
                    (self.dying_in_harness, self.frames) = (Some(in_harness), Vec::new())
                }
                Ok(Reply::Frame { library, offset }) => self.frames.push((library.into_owned().into(), offset)),
                Ok(_) if self.dying_in_harness.is_some() => {}
                Ok(reply) => return Ok(Some(reply)),
                // A process that the driver forked may hold the channel open after the worker's death.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !os::has_ended(&self.child) => {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn end_as_hung(&mut self) -> Death {
        os::ask_where_it_waits(&self.child);
        let asked = Instant::now();
        while self.receive().is_ok() && asked.elapsed() < BACKTRACE_WAIT {}
        let death = self.end();
        if self.report.is_some() {
            return death;
        }
        // Our own code waits only for the driver.
        self.death.insert(Death { answer: Answer::Hang, in_harness: false }).clone()
    }

    pub fn end(&mut self) -> Death {
        let end_now = || {
            let status = if self.output.is_some() {
                os::end_worker(&mut self.child)
            } else {
                self.channel.close();
                self.child.wait()
            };
            self.report = self.output.as_ref().and_then(DriverOutput::report).as_deref().map(Report::read);
            if let Some(Report { kind, place, .. }) = &self.report {
                return Death {
                    answer: Answer::Crash(format!("AddressSanitizer {kind}")),
                    in_harness: place.is_none() && self.dying_in_harness == Some(true),
                };
            }
            let how = match status {
                // A tool's exit status is its own, but most pass a fatal signal on.
                Ok(status) if self.output.is_some() || os::ended_abnormally(status) => os::describe_death(status),
                Ok(_) => "see the tool's output".to_owned(),
                Err(_) => "lost".to_owned(),
            };
            Death { answer: Answer::Crash(how), in_harness: self.dying_in_harness == Some(true) }
        };
        self.death.get_or_insert_with(end_now).clone()
    }

    /// `None` unless it has died.
    pub fn evidence(&self) -> Option<Evidence> {
        self.death.as_ref()?;
        let driver_output = self.output.as_ref().map(DriverOutput::last_lines).unwrap_or_default();
        Some(match self.report.clone() {
            None => Evidence { backtrace: symbols::frames(&self.frames), driver_output, sanitizer: None },
            Some(report) => Evidence {
                backtrace: report.backtrace.clone(),
                driver_output: format!("{driver_output}\n{}", report.text).trim_start().to_owned(),
                sanitizer: Some(report),
            },
        })
    }

    /// Ends the process, and gives the last line that it printed, or the gist of a sanitizer's report.
    pub fn last_words(mut self) -> Option<String> {
        self.end();
        if let Some(report) = &self.report {
            return Some(format!("AddressSanitizer: {}", report.signature()));
        }
        self.output.as_ref()?.last_lines().lines().next_back().map(str::to_owned)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_a_step_that_spins_is_a_hang() {
        let noticed_after = |percent_of_a_processor: u32, builds| {
            let limit = TimeLimit { per_step: Duration::from_secs(1), expects_hang: false, builds };
            let is_passed = |seconds: &u64| {
                let elapsed = Duration::from_secs(*seconds);
                limit.is_passed(Duration::ZERO, elapsed * percent_of_a_processor / 100, elapsed)
            };
            (1..).find(is_passed).unwrap()
        };
        assert_eq!([100, 50, 25, 20, 0].map(|share| noticed_after(share, false)), [3, 3, 4, 5, 30]);
        assert_eq!([100, 25].map(|share| noticed_after(share, true)), [3, 12]);
    }
}
