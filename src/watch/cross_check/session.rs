//! Runs cases in a watched worker, and learns which step breaks which rule.

use std::{
    borrow::Cow,
    io::ErrorKind,
    os::fd::AsRawFd,
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use anyhow::Result;
use cl_errata_watch_protocol::message::{Body, Event, Message};

use crate::{
    case::Script,
    judge::{Ending, Place, Reading},
    os::{self, Socket},
    pool::Device,
    spec::{
        Code,
        rules::{Ledger, RuleId},
    },
    watch::{folder::SharedFolder, program::wait_for_input, values},
    worker::{
        self,
        protocol::{Channel, Order, Reply, Request},
    },
};

/// For one step, which may be a first build on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Breach {
    pub place: Place,
    pub rule: RuleId,
    pub values: String,
    pub is_after_call: bool,
    pub uses_released_handle: bool,
}

#[derive(Default)]
pub struct Run {
    pub breaches: Vec<Breach>,
    /// Where each erratum's trigger held.
    pub triggered: Vec<(Place, String)>,
    pub entered: Vec<Place>,
    /// The observed steps whose calls failed, with their codes.
    pub failed: Vec<(usize, Option<Code>)>,
    /// `None` if the worker died or hung.
    pub ending: Option<Ending>,
}

pub struct WatchedWorker<'a> {
    device: &'a Device,
    ledger: &'a Ledger,
    folder: &'a SharedFolder,
    child: Child,
    /// The channel's, to wait on it.
    socket: Socket,
    channel: Channel,
    pub is_usable: bool,
}

impl<'a> WatchedWorker<'a> {
    pub fn start(device: &'a Device, ledger: &'a Ledger, folder: &'a SharedFolder) -> Result<Self> {
        let mut command = os::own_executable();
        command.arg(worker::FLAG).envs(device.environment.iter().cloned()).stdout(Stdio::null()).stderr(Stdio::null());
        device.source.select_in(&mut command);
        folder.inject_into(&mut command);
        let (child, socket) = os::spawn_worker(command)?;
        Ok(Self {
            device,
            ledger,
            folder,
            child,
            channel: Channel::new(socket.try_clone()?, Duration::ZERO),
            socket,
            is_usable: true,
        })
    }

    pub fn run(&mut self, script: &Script) -> Result<Run> {
        let mut run = Run::default();
        let order = Order {
            device: self.device.address,
            script: Cow::Borrowed(script),
            allow_hazards: false,
            skips_control: false,
            allows_delay: false,
            is_watched: true,
        };
        match self.ask(&Request::Run(order), &mut run)? {
            Some(Reply::Finished { ending, is_spent, needs_clean_up }) => {
                let is_clean = !needs_clean_up || self.ask(&Request::CleanUp, &mut run)?.is_some();
                (run.ending, self.is_usable) = (Some(ending), is_clean && !is_spent);
            }
            _ => self.is_usable = false,
        }
        Ok(run)
    }

    /// Gives the reply that ends the request, unless the worker dies first.
    fn ask(&mut self, request: &Request, run: &mut Run) -> Result<Option<Reply<'static>>> {
        self.socket.set_nonblocking(false)?;
        if self.channel.send(request).is_err() {
            return Ok(None);
        }
        self.socket.set_nonblocking(true)?;
        let mut last_heard = Instant::now();
        while last_heard.elapsed() < TIME_LIMIT {
            wait_for_input([self.socket.as_raw_fd(), self.folder.bell.as_raw_fd()], Duration::from_secs(1));
            // The worker names a step before its call, and waits in the call. So the channel is read after the message.
            let message = self.folder.receive().and_then(|(mut messages, sender)| Some((messages.pop()?, sender)));
            loop {
                match self.channel.receive() {
                    Ok(Reply::Entering(place)) => run.entered.push(place),
                    Ok(reply @ (Reply::Finished { .. } | Reply::CleanedUp)) => return Ok(Some(reply)),
                    Ok(Reply::Read(step, Reading::Call(response))) if !response.succeeded() => {
                        run.failed.push((step, response.answer.code()))
                    }
                    Ok(_) => {}
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    Err(_) => return Ok(None),
                }
                last_heard = Instant::now();
            }
            let Some((Message { body: Body::Call { event, .. }, .. }, mut sender)) = message else { continue };
            let place = run.entered.last().copied().unwrap_or(Place::Starting);
            if let Event::Trigger(met) = event {
                run.triggered.push((place, met.rule));
            } else if let Event::Breach(breach) = event
                && let Some(rule) = self.ledger.get(breach.rule.parse()?)
            {
                // The driver is spared the call, since it might die of it.
                sender.refusal = Some(rule.id.code.unwrap_or(Code(-1)));
                run.breaches.push(Breach {
                    place,
                    rule: rule.id,
                    values: values::written(rule.id.function, &breach.values).join(", "),
                    is_after_call: breach.is_after_call,
                    uses_released_handle: breach.uses_released_handle(),
                });
            }
        }
        Ok(None)
    }
}

impl Drop for WatchedWorker<'_> {
    fn drop(&mut self) {
        let _ = os::end_worker(&mut self.child);
    }
}
