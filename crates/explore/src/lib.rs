//! Makes valid programs from seeds, says what must follow from them, and shrinks those that fail. It runs nothing.
//!
//! A seed gives a [`Recipe`], and that a [`Program`]: an ordinary case. Every call is proposed to the model that
//! `watch` uses, which says whether it is valid, whether it sets off an erratum, which bytes it touches and what it
//! must wait for. So every part of a recipe is valid too, and shrinking is deletion.
#![forbid(unsafe_code)]

mod device;
mod finds;
mod generate;
mod known;
mod notation;
mod program;
mod recipe;
#[cfg(test)]
mod tests;

pub use device::Device;
pub use finds::{Avoidance, Census, Defect, Writing, shrink};
pub use generate::{Feature, Generator, Style};
pub use known::Known;
pub use program::{Failure, Judgement, Program, Symptom};
pub use recipe::Recipe;
