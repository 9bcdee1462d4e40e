//! A case as a stand-alone C program, and as lines for people to read.
//!
//! Both come from the checked case and the signature table alone. The program makes the misuse pass as the worker does:
//! `body`, `blocks` and `call` follow the worker's steps, and `expression` and `arithmetic` follow `worker::evaluate`.
//! `judge` follows the judge. `focus`, `fold` and `kernels` first take out of the script what the program can do without.

mod arguments;
mod arithmetic;
mod blocks;
mod body;
mod call;
mod clean_up;
mod constants;
mod control;
mod describe;
mod explain;
mod expression;
mod focus;
mod fold;
mod header;
mod helpers;
mod judge;
mod kernels;
mod liveness;
mod needs;
mod notation;
mod program;
pub(crate) mod quote;
mod value;
mod variables;

pub use describe::describe_steps;
pub use program::{Options, Recorded, c_source, c_source_with};
