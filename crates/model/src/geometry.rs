//! Whether the two rectangles of a copy overlap.

/// More rows than this would take too long to compare.
const MOST_ROWS: i128 = 1 << 16;

/// Each rectangle is its first byte, its row pitch and its slice pitch. `None` if its rows do not ascend.
pub fn rectangles_overlap(a: [i128; 3], b: [i128; 3], [width, height, depth]: [i128; 3]) -> Option<bool> {
    let is_sound = |[start, row, slice]: [i128; 3]| {
        [start, row, slice, height, depth].iter().all(|value| *value < 1 << 60) && row >= width && slice >= row * height
    };
    (width.min(height).min(depth) > 0 && is_sound(a) && is_sound(b)).then_some(())?;
    let rows = height * depth;
    let row = |[start, row, slice]: [i128; 3], index: i128| start + index / height * slice + index % height * row;
    if row(a, rows - 1) + width <= b[0] || row(b, rows - 1) + width <= a[0] {
        return Some(false);
    }
    let (mut in_a, mut in_b) = (0, 0);
    while in_a < rows && in_b < rows {
        (in_a + in_b < MOST_ROWS).then_some(())?;
        match row(a, in_a) - row(b, in_b) {
            gap if gap.abs() < width => return Some(true),
            gap if gap < 0 => in_a += 1,
            _ => in_b += 1,
        }
    }
    Some(false)
}
