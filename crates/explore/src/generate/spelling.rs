//! Writes the bytes that a check requires as a person would: parts of patterns, repeats, and short lists.

use cl_errata_case::case::{Expr, MemoryFunction, pattern_bytes};
use itertools::Itertools;

use crate::notation::{Term, bytes, host, pattern, plus};

/// A shorter match may be chance.
const SHORTEST_MATCH: usize = 4;
const LONGEST_LIST: usize = 32;
const LONGEST_UNIT: usize = 128;

/// The patterns that a program has used.
pub struct Speller(Vec<Vec<u8>>);

impl Speller {
    /// The lengths are those of the seeds from 1 on.
    pub fn new(lengths: &[usize]) -> Self {
        Self(lengths.iter().zip(1..).map(|(length, seed)| pattern_bytes(seed).take(*length).collect()).collect())
    }

    /// Each piece's length, and memory that holds it.
    pub fn pieces(&self, mut rest: &[u8]) -> Vec<(usize, Expr)> {
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            let listed = || {
                let most = rest.len().min(LONGEST_LIST);
                let length = (1..most).find(|at| self.piece(&rest[*at..]).is_some()).unwrap_or(most);
                (length, bytes(&rest[..length]))
            };
            pieces.push(self.piece(rest).unwrap_or_else(listed));
            rest = &rest[pieces[pieces.len() - 1].0..];
        }
        pieces
    }

    fn piece(&self, rest: &[u8]) -> Option<(usize, Expr)> {
        let common = |other: &[u8]| rest.iter().zip(other).take_while(|(own, other)| own == other).count();
        let start = rest.get(..SHORTEST_MATCH)?;
        let zeros = rest.iter().take_while(|byte| **byte == 0).count();
        if zeros >= 2 * SHORTEST_MATCH || zeros == rest.len() {
            return Some((zeros, host(zeros)));
        }
        let repeats = (1..=LONGEST_UNIT.min(rest.len() / 2)).map(|unit| (unit, 1 + common(&rest[unit..]) / unit));
        let mut repeats =
            repeats.filter(|(unit, copies)| *copies > 1 + unit / LONGEST_LIST && unit * copies >= 2 * SHORTEST_MATCH);
        if let Some((unit, copies)) = repeats.next() {
            let arguments = vec![bytes(&rest[..unit]), unit.expr(), copies.expr()];
            return Some((unit * copies, Expr::Memory(MemoryFunction::Repeat, arguments)));
        }
        let in_pattern = |(whole, seed): (&Vec<u8>, u32)| {
            let places = whole.windows(SHORTEST_MATCH).positions(|window| window == start);
            let (length, at) = places.map(|at| (common(&whole[at..]), at)).max()?;
            Some((length, plus(pattern(at + length, seed), at)))
        };
        self.0.iter().zip(1..).filter_map(in_pattern).max_by_key(|(length, _)| *length)
    }
}
