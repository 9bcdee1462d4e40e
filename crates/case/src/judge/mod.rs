//! From what a driver did to a verdict, and from two results to the class of their change. All of it is pure.
//!
//! An [`Observation`] is a worker's raw report. `transcribe` keeps the facts that are the same on every machine, which
//! is what recordings store, and `judge` holds them against the case's expectations as they are today.

mod change;
mod mismatch;
mod observation;
mod outcome;
mod steps;
#[cfg(test)]
mod tests;
mod transcribe;
mod transcript;
mod verdict;

pub use change::Change;
pub use mismatch::{Mismatch, Value};
pub use observation::{Answer, Ending, Observation, Place, Reading, Response};
pub use outcome::{Line, ObservedCall, Outcome, Verdict};
pub use steps::{StepCursor, is_cleaned_up};
pub use transcribe::transcribe;
pub use transcript::{Fact, Outputs, Transcript, Unknown};
pub use verdict::{NO_EVENT_ON_FAILURE_SINCE, judge};
