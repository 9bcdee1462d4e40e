//! Bytes in rows and slices, as a transfer names them.

use std::ops::Range;

/// More rows than this would take too long to compare.
const MOST_ROWS: usize = 1 << 16;

/// `height` counts rows and `depth` slices. The rest is in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    pub start: usize,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Rows {
    pub fn span(start: usize, length: usize) -> Self {
        Self { start, width: length, height: 1, depth: 1, row_pitch: length, slice_pitch: length }
    }

    /// A pitch of 0 leaves no gap. `None` if it is empty, runs into itself, or ends beyond the last address.
    pub(crate) fn new(base: usize, [x, y, z]: [usize; 3], size: [usize; 3], pitches: [usize; 2]) -> Option<Self> {
        let [width, height, depth] = size;
        let row_pitch = if pitches[0] == 0 { width } else { pitches[0] };
        let slice = row_pitch.checked_mul(height)?;
        let slice_pitch = if pitches[1] == 0 { slice } else { pitches[1] };
        let within = x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)?;
        let rows = Self { start: base.checked_add(within)?, width, height, depth, row_pitch, slice_pitch };
        let ascends = row_pitch >= width && (depth == 1 || slice_pitch >= slice);
        (rows.bytes() > 0 && ascends && rows.hull().end < usize::MAX).then_some(rows)
    }

    /// Each row, in the order in which a transfer pairs bytes.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = *self;
        (0..rows.depth).flat_map(move |slice| (0..rows.height).map(move |row| rows.row(slice, row)))
    }

    /// The rows, or the hull if they leave no gap or are more than so many.
    pub(crate) fn pieces(&self, most: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let is_apart = self.has_gaps() && self.height * self.depth <= most;
        if is_apart { *self } else { Self::span(self.start, self.hull().len()) }.ranges()
    }

    pub fn bytes(&self) -> usize {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }

    /// From the first byte to the last, with the gaps.
    pub fn hull(&self) -> Range<usize> {
        self.start..if self.bytes() == 0 { self.start } else { self.row(self.depth - 1, self.height - 1).end }
    }

    pub(crate) fn row(&self, slice: usize, row: usize) -> Range<usize> {
        let within = slice.saturating_mul(self.slice_pitch).saturating_add(row.saturating_mul(self.row_pitch));
        let start = self.start.saturating_add(within);
        start..start.saturating_add(self.width)
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.hull().len() != self.bytes()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, others) = (self.hull(), other.hull());
        if own.start.max(others.start) >= own.end.min(others.end) {
            return false;
        }
        match (self.has_gaps(), other.has_gaps()) {
            (false, false) => true,
            (true, false) => self.meets(&others),
            (false, true) => other.meets(&own),
            (true, true) => self.ranges().take(MOST_ROWS).any(|row| other.meets(&row)),
        }
    }

    /// Only the last row that starts before the range ends can reach into it.
    fn meets(&self, range: &Range<usize>) -> bool {
        let Some(last) = range.end.checked_sub(self.start + 1) else { return false };
        let slice = last.checked_div(self.slice_pitch).unwrap_or(0).min(self.depth - 1);
        let row = (last - slice * self.slice_pitch).checked_div(self.row_pitch).unwrap_or(0).min(self.height - 1);
        self.row(slice, row).end > range.start
    }

    /// It may say no where both have gaps.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self == other || !self.has_gaps() && self.start <= other.start && other.hull().end <= self.hull().end
    }
}
