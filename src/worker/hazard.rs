//! A second line of defence for a shared machine, behind the `hazard` tag.

use crate::{
    api::read_element,
    os,
    spec::{Effect, Function, Type},
};

const MAX_SVM_BYTES: usize = 64 << 20;
const MAX_WORK_ITEMS: u128 = 1 << 24;

/// Whether a driver that accepted these arguments could run without end, or exhaust memory.
pub fn is_hazard(function: Function, words: &[usize]) -> bool {
    let word = |name| function.position(name).map(|position| words[position]);
    match (word("global_work_size"), word("work_dim")) {
        (Some(sizes), Some(dimensions)) if function.does(Effect::Launches) => {
            work_items(sizes, dimensions) > MAX_WORK_ITEMS
        }
        _ => function.does(Effect::Allocates) && word("size") > Some(MAX_SVM_BYTES),
    }
}

/// A case may pass any address. What we cannot read, the driver cannot either.
fn work_items(sizes: usize, dimensions: usize) -> u128 {
    let readable = (1..=dimensions.clamp(1, 8)).rfind(|count| os::is_readable(sizes, count * Type::Size.size()));
    // SAFETY: that many elements were just found to be readable.
    let size = |index| unsafe { read_element(sizes, Type::Size, index) }.max(1) as u128;
    (0..readable.unwrap_or(0)).map(size).fold(1, u128::saturating_mul)
}
