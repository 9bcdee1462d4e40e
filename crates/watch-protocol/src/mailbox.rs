//! Carries one process's messages to the command, piece by piece. The sender waits until the command has dealt with
//! an urgent one, so that a finding is out before the driver can die of it. Any others go along with the next of those.

use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, Ordering::*};

use cl_errata_spec::Code;

use crate::{board::Board, shared};

const PIECE_BYTES: usize = 1 << 15;
const EMPTY: u32 = 0;
const PART: u32 = 1;
const LAST_PART: u32 = 2;

#[repr(C)]
pub struct Mailbox {
    state: AtomicU32,
    length: AtomicU32,
    /// The code with which the command wants the call refused, or 0.
    refusal: AtomicI32,
    bytes: [AtomicU8; PIECE_BYTES],
}

/// The command did not answer.
pub struct Unheard;

impl Mailbox {
    /// For one thread at a time. After an error it must not be used again.
    pub fn send(&self, mut message: &[u8], is_urgent: bool, board: &Board) -> Result<Option<Code>, Unheard> {
        let hand_over = |part| {
            self.state.store(part, Release);
            board.ring_until(&self.state, |state| state == EMPTY).then_some(()).ok_or(Unheard)
        };
        loop {
            let start = self.length.load(Relaxed) as usize;
            let (piece, rest) = message.split_at(message.len().min(PIECE_BYTES - start));
            self.bytes[start..].iter().zip(piece).for_each(|(to, byte)| to.store(*byte, Relaxed));
            self.length.store((start + piece.len()) as u32, Release);
            match (rest, is_urgent) {
                ([], false) => return Ok(None),
                ([], true) => break hand_over(LAST_PART)?,
                _ => hand_over(PART)?,
            }
            message = rest;
        }
        Ok(Some(Code(self.refusal.load(Relaxed))).filter(|code| *code != Code::SUCCESS))
    }

    /// What has been put in since the last answer.
    pub fn contents(&self) -> impl Iterator<Item = u8> {
        self.bytes.iter().take(self.length.load(Acquire) as usize).map(|byte| byte.load(Relaxed))
    }

    /// Adds the piece that has come, if any. Gives whether it ends an urgent message, whose sender awaits an answer.
    pub fn receive(&self, messages: &mut Vec<u8>) -> bool {
        let state = self.state.load(Acquire);
        if state != EMPTY {
            messages.extend(self.contents());
        }
        if state == PART {
            self.answer(None);
        }
        state == LAST_PART
    }

    pub fn answer(&self, refusal: Option<Code>) {
        self.refusal.store(refusal.unwrap_or(Code::SUCCESS).0, Relaxed);
        self.length.store(0, Relaxed);
        self.state.store(EMPTY, Release);
        shared::wake(&self.state);
    }
}

#[test]
fn other_messages_go_along_with_an_urgent_one_or_stay_for_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let board = Board::create(&folder.path().join("board"), &[]).unwrap();
    let (slot, mut received) = (board.slot(0).unwrap(), Vec::new());
    let messages = [(PIECE_BYTES - 1, false), (1, false), (2 * PIECE_BYTES, false), (9, true), (5, false)];
    let bytes = |number: usize| vec![number as u8; messages[number].0];
    std::thread::scope(|scope| {
        let send = |number: usize| slot.mailbox.send(&bytes(number), messages[number].1, &board).ok();
        let sender = scope.spawn(move || [0, 1, 2, 3, 4].map(send));
        while !slot.mailbox.receive(&mut received) {
            std::thread::yield_now();
        }
        slot.mailbox.answer(Some(Code(-5)));
        assert_eq!(sender.join().unwrap(), [None, None, None, Some(Code(-5)), None].map(Some));
    });
    assert!(received == [0, 1, 2, 3].map(bytes).concat());
    assert_eq!(Vec::from_iter(slot.mailbox.contents()), bytes(4));
}
