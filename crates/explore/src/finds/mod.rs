//! From a failure to a find: shrinking it, telling it from the others, and writing it as a case.

mod avoidance;
mod defect;
mod shrink;
mod writing;

pub use avoidance::{Avoidance, BLOCKING_WRITE, Census, Trait};
pub use defect::Defect;
pub use shrink::shrink;
pub use writing::Writing;
