//! The worker's end of the channel. Waking the parent costs more than most calls do, so a warm worker may hold its
//! reports of progress until the case ends, it dies, or a step turns out to be slow.

use std::{
    io::{self, Write},
    sync::{
        Mutex, MutexGuard, Once, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use super::protocol::{Reply, framed, send_from_handler};
use crate::os::Socket;

/// Well within the parent's tick, so that time limits still go by the step.
const LONGEST_DELAY: Duration = Duration::from_millis(50);
const MOST_BYTES_HELD: usize = 4096;
/// A signal may have interrupted the very thread that holds the lock.
const TRIES_IN_HANDLER: usize = 1000;

pub struct Outbox {
    socket: Socket,
    held: Mutex<Vec<u8>>,
    allows_delay: AtomicBool,
    sender: Once,
}

impl Outbox {
    pub fn new(socket: Socket) -> Self {
        let held = Mutex::new(Vec::with_capacity(2 * MOST_BYTES_HELD));
        Self { socket, held, allows_delay: AtomicBool::new(false), sender: Once::new() }
    }

    pub fn allow_delay(&'static self, is_allowed: bool) {
        self.allows_delay.store(is_allowed, Ordering::Relaxed);
        if is_allowed {
            self.sender.call_once(|| {
                thread::spawn(|| {
                    while self.flush(&mut self.held()).is_ok() {
                        thread::sleep(LONGEST_DELAY);
                    }
                });
            });
        }
    }

    pub fn send(&self, reply: &Reply) -> io::Result<()> {
        crate::os::yield_to_sanitizer();
        let mut held = self.held();
        held.extend(framed(reply)?);
        let may_wait =
            matches!(reply, Reply::Entering(_) | Reply::Read(..)) && self.allows_delay.load(Ordering::Relaxed);
        if may_wait && held.len() < MOST_BYTES_HELD { Ok(()) } else { self.flush(&mut held) }
    }

    /// Neither allocates nor waits for a lock.
    pub fn send_from_handler(&self, reply: &Reply) {
        let try_lock = |_| self.held.try_lock().inspect_err(|_| thread::yield_now()).ok();
        if let Some(mut held) = (0..TRIES_IN_HANDLER).find_map(try_lock) {
            // If the parent is gone, there is nobody to tell.
            let _ = self.flush(&mut held);
        }
        send_from_handler(&self.socket, reply);
    }

    fn flush(&self, held: &mut Vec<u8>) -> io::Result<()> {
        let written = (&self.socket).write_all(held);
        held.clear();
        written
    }

    fn held(&self) -> MutexGuard<'_, Vec<u8>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
