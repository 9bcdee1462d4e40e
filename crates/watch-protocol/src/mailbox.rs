//! Carries one process's messages to the command, piece by piece. The sender waits until the command has dealt with
//! each, so that a finding is out before the driver can die of it.

use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::*};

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
    words: [AtomicU64; PIECE_BYTES / 8],
}

/// The command did not answer.
pub struct Unheard;

impl Mailbox {
    /// For one thread at a time. After an error it must not be used again.
    pub fn send(&self, message: &[u8], board: &Board) -> Result<Option<Code>, Unheard> {
        let mut pieces = message.chunks(PIECE_BYTES).peekable();
        while let Some(piece) = pieces.next() {
            for (word, bytes) in self.words.iter().zip(piece.chunks(8)) {
                let mut padded = [0; 8];
                padded[..bytes.len()].copy_from_slice(bytes);
                word.store(u64::from_ne_bytes(padded), Relaxed);
            }
            self.length.store(piece.len() as u32, Relaxed);
            self.state.store(if pieces.peek().is_some() { PART } else { LAST_PART }, Release);
            board.ring_until(&self.state, |state| state == EMPTY).then_some(()).ok_or(Unheard)?;
        }
        Ok(Some(Code(self.refusal.load(Relaxed))).filter(|code| *code != Code::SUCCESS))
    }

    /// Adds the piece that has come, if any. Gives whether the message is whole: its sender then awaits an answer.
    pub fn receive(&self, message: &mut Vec<u8>) -> bool {
        let state = self.state.load(Acquire);
        if state != EMPTY {
            let bytes = self.words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes());
            message.extend(bytes.take(self.length.load(Relaxed) as usize));
        }
        if state == PART {
            self.answer(None);
        }
        state == LAST_PART
    }

    pub fn answer(&self, refusal: Option<Code>) {
        self.refusal.store(refusal.unwrap_or(Code::SUCCESS).0, Relaxed);
        self.state.store(EMPTY, Release);
        shared::wake(&self.state);
    }
}
