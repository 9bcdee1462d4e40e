//! The child process: it loads one driver, and turns scripts into observations.
#![allow(unsafe_code, reason = "a worker makes wrong calls on purpose")]

mod blocks;
mod call;
mod evaluate;
mod execute;
mod explain;
mod hazard;
mod objects;
mod outbox;
mod progress;
pub mod protocol;
mod steps;

use std::{collections::VecDeque, io, mem, sync::OnceLock, time::Duration};

use self::{
    execute::Execution,
    objects::Objects,
    outbox::Outbox,
    protocol::{Channel, Order, Reply, Request},
    steps::SharedFixtures,
};
pub use self::{
    explain::NO_CALL,
    steps::{CHECK_WAIT, RECORD_WAIT},
};
use crate::{
    api::{self, Arena, CountingCallback, LoadedDevice},
    case::{MAX_CALLBACKS, MAX_CASE_BYTES, Queried},
    judge::{Ending, Place},
    os::{self, DeathEvent, Socket},
};

/// As the first argument, it makes the program a worker.
pub const FLAG: &str = "--cl-errata-worker";
/// A driver may still touch a released buffer's host memory from its own threads for a moment.
const ARENAS_KEPT: usize = 16;
const MOST_BYTES_KEPT: usize = 1 << 30;

static OUTBOX: OnceLock<Outbox> = OnceLock::new();

/// Does not return if this process was started as a worker.
pub fn serve_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != FLAG) {
        return;
    }
    // The only failure is a lost channel, which leaves nobody to tell.
    if let Some(channel) = arguments.next() {
        let _ = os::become_worker_under_tool(channel.as_ref()).and_then(serve);
        os::exit_at_once();
    }
    let _ = os::become_worker().and_then(|socket| {
        os::watch_for_death(report_death);
        api::in_harness(|| serve(socket))
    });
    os::end_own_group();
}

fn report_death(event: DeathEvent) {
    let reply = match event {
        DeathEvent::Began => Reply::Dying { in_harness: api::is_in_harness() },
        DeathEvent::Frame { library, offset } => Reply::Frame { library: library.into(), offset },
    };
    OUTBOX.get().inspect(|outbox| outbox.send_from_handler(&reply));
}

fn serve(socket: Socket) -> io::Result<()> {
    let outbox = socket.try_clone().map(|copy| OUTBOX.get_or_init(|| Outbox::new(copy)))?;
    let mut channel = Channel::new(socket, Duration::MAX);
    let mut warm: Option<Warm> = None;
    let mut check_wait = None;
    let error = loop {
        let reply = match channel.receive() {
            Ok(Request::Describe { library }) => Reply::Described(api::describe(&library)),
            Ok(Request::Query(device, query)) => {
                warm = warm.or_else(|| LoadedDevice::open(device).map(Warm::new).ok());
                Reply::Answer(warm.as_mut().and_then(|warm| warm.device.query(Queried::Device, query).map(Vec::from)))
            }
            Ok(Request::Hurry(wait)) => {
                check_wait = Some(wait);
                continue;
            }
            Ok(Request::Run(order)) => {
                outbox.allow_delay(order.allows_delay);
                let opened = warm.take().map_or_else(|| LoadedDevice::open(order.device).map(Warm::new), Ok);
                let ending = match opened {
                    Ok(opened) => warm.insert(opened).run(&order, check_wait.take().unwrap_or(CHECK_WAIT), outbox),
                    Err(error) => Ending::NoDevice(format!("loading the driver: {error:#}")),
                };
                let is_spent = warm.as_ref().is_none_or(Warm::holds_much_memory)
                    || CountingCallback::remaining() < 2 * usize::from(MAX_CALLBACKS);
                let needs_clean_up = warm.as_ref().is_some_and(|warm| !warm.leftovers.is_empty());
                Reply::Finished { ending, is_spent, needs_clean_up }
            }
            // SAFETY: the address is in the last script's arena, which is kept.
            Ok(Request::Text(address)) => Reply::Answer(Some(unsafe { api::read_c_string(address) })),
            Ok(Request::CleanUp) => {
                warm.iter_mut().for_each(|warm| warm.clean_up(outbox));
                Reply::CleanedUp
            }
            Err(error) => break error,
        };
        if let Err(error) = outbox.send(&reply) {
            break error;
        }
    };
    // Dropping it would unload the driver under its own threads.
    mem::forget(warm);
    Err(error)
}

/// What lasts from one case to the next.
struct Warm {
    device: LoadedDevice,
    shared: SharedFixtures,
    /// The last case's objects, until the parent asks for a clean-up.
    leftovers: Objects,
    arenas: VecDeque<Arena>,
    abandoned_bytes: usize,
}

impl Warm {
    fn new(device: LoadedDevice) -> Self {
        Self {
            device,
            shared: SharedFixtures::default(),
            leftovers: Objects::default(),
            arenas: VecDeque::new(),
            abandoned_bytes: 0,
        }
    }

    fn holds_much_memory(&self) -> bool {
        self.abandoned_bytes + self.arenas.iter().map(Arena::bytes).sum::<usize>() > MOST_BYTES_KEPT
    }

    fn clean_up(&mut self, outbox: &Outbox) {
        // A lost channel shows when the next request is read.
        let mut announce = |function| drop(outbox.send(&Reply::Entering(Place::CleanUp(function))));
        mem::take(&mut self.leftovers).release(&mut self.device, &mut announce);
    }

    fn run(&mut self, order: &Order, check_wait: Duration, outbox: &Outbox) -> Ending {
        let oldest = self.arenas.remove(ARENAS_KEPT);
        let (mut objects, mut arena) = (Objects::default(), oldest.map(Arena::recycled).unwrap_or_default());
        // For the control, and the misuse pass.
        arena.budget = (!order.allow_hazards).then_some(2 * MAX_CASE_BYTES);
        let mut unshared = order.script.may_fail_an_event().then(SharedFixtures::default);
        let shared = unshared.as_mut().unwrap_or(&mut self.shared);
        let ending = Execution::new(order, &mut self.device, shared, &mut objects, &mut arena, outbox).run(check_wait);
        if unshared.is_some() {
            self.abandoned_bytes += arena.bytes();
            // Even releasing the objects of a context with a terminated command is implementation-defined.
            mem::forget((unshared, arena));
        } else {
            self.leftovers = objects;
            self.arenas.push_front(arena);
        }
        // Asking the parent first would take longer than most cases do.
        if order.allows_delay && ending == Ending::Completed && !self.leftovers.may_be_corrupt {
            self.clean_up(outbox);
        }
        ending
    }
}
