//! Host memory: lending it to a command, and checking or overwriting it as soon as that is legal.

use cl_errata_case::case::{Action, BinaryOp, Expr, MemoryFunction, Slot, ValueType, pattern_bytes};
use cl_errata_model::{Rows, Storage, Touch};
use itertools::Itertools;

use super::{
    Style,
    builder::Builder,
    contents::{Byte, defined},
    spelling::Speller,
};
use crate::{
    notation::{Term, host, joined, pattern, plus, same_bytes, text},
    program::Note,
};

/// Of one check. An expression may have only so many operators.
const MOST_COMPARISONS: usize = 8;

/// A place in host memory, SVM or USM.
#[derive(Clone, Copy, PartialEq)]
pub struct Pointer {
    pub block: Slot,
    pub offset: usize,
}

impl Term for Pointer {
    fn expr(self) -> Expr {
        plus(self.block, self.offset)
    }
}

/// A block that a command reads or writes.
#[derive(Clone, Copy)]
pub struct Loan {
    block: Slot,
    /// What the command reads into it, such as "an image". Without that, the block is overwritten.
    shows: Option<&'static str>,
}

impl Builder<'_> {
    /// New bytes that no other memory holds.
    pub fn new_pattern(&mut self, length: usize) -> (Expr, Vec<Byte>) {
        self.state.patterns.push(length);
        let seed = self.state.patterns.len() as u32;
        (pattern(length, seed), defined(pattern_bytes(seed).take(length)))
    }

    /// Room for `length` bytes, with a pattern in them or zeros. It may start any number of `unit`s into its block.
    pub fn host_block(&mut self, length: usize, unit: usize, has_data: bool) -> Pointer {
        let offset =
            if self.choose.flag("unaligned host memory", 4) { unit * (1 + self.choose.amount("shift", 6)) } else { 0 };
        let size = offset + length;
        let (mut value, bytes) = if has_data { self.new_pattern(size) } else { (host(size), vec![Some(0); size]) };
        if offset > 0 && self.choose.flag("guarded host memory", 3) {
            value = Expr::Memory(MemoryFunction::Guarded, vec![size.expr(), if has_data { value } else { Expr::Null }]);
        }
        let block = self.bind(if has_data { "data" } else { "seen" }, ValueType::Pointer, value);
        self.contents.add(Storage::Addresses, self.stage.get(block), bytes);
        Pointer { block, offset }
    }

    pub fn address(&self, pointer: Pointer) -> usize {
        self.stage.get(pointer.block) + pointer.offset
    }

    /// The host's write to all of a block.
    pub fn whole_block(&self, block: Slot) -> Touch {
        let rows = self.contents.whole(Storage::Addresses, Rows::span(self.stage.get(block), 1));
        Touch { storage: Storage::Addresses, rows, writes: true, is_certain: true, parameter: 0 }
    }

    pub fn check_once_written(&mut self, pointer: Pointer, shows: &'static str) {
        self.state.loans.push(Loan { block: pointer.block, shows: Some(shows) });
    }

    pub fn perhaps_reuse_once_read(&mut self, pointer: Pointer) {
        if self.choose.flag("host memory reused", 2) {
            self.state.loans.push(Loan { block: pointer.block, shows: None });
        }
    }

    pub fn look_at_what_has_ended(&mut self) {
        for loan in std::mem::take(&mut self.state.loans) {
            let whole = self.whole_block(loan.block);
            match loan.shows {
                _ if !self.model.pending_on(&whole).is_empty() => self.state.loans.push(loan),
                Some(what) => {
                    self.check_bytes(what, &[(loan.block.expr(), self.contents.read(whole.storage, whole.rows))])
                }
                None => self.overwrite(loan.block.expr(), whole.storage, whole.rows),
            }
        }
        self.visit_mappings();
    }

    /// Writes a new pattern through the pointer, which leads to this row.
    pub fn overwrite(&mut self, pointer: Expr, storage: Storage, row: Rows) {
        let (from, bytes) = self.new_pattern(row.bytes());
        self.contents.write(storage, row, &bytes);
        self.push(Action::Write { to: pointer, from, bytes: row.bytes().expr() }, Note::None);
    }

    /// Each row is a pointer, and what must be there.
    pub fn check_bytes(&mut self, what: &'static str, rows: &[(Expr, Vec<Byte>)]) {
        let speller = (self.setting.style == Style::Reading).then(|| Speller::new(&self.state.patterns));
        let mut comparisons = Vec::new();
        for (pointer, bytes) in rows {
            let mut at = 0;
            for run in bytes.chunk_by(|a, b| a.is_some() == b.is_some()) {
                let (known, end) = (run.iter().flatten().copied().collect_vec(), at + run.len());
                let pieces = match &speller {
                    _ if known.is_empty() => Vec::new(),
                    Some(speller) => speller.pieces(&known),
                    None => vec![(known.len(), text(known))],
                };
                for (length, required) in pieces {
                    comparisons.push(same_bytes(plus(pointer.clone(), at), required, length));
                    at += length;
                }
                at = end;
            }
        }
        for some in &comparisons.into_iter().chunks(MOST_COMPARISONS) {
            let (condition, label) = (joined(BinaryOp::And, some), format!("the bytes of {what} are right"));
            condition
                .into_iter()
                .for_each(|condition| self.push(Action::Check { condition, label: label.clone() }, Note::Bytes(what)));
        }
    }
}
