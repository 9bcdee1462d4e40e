//! A case as a stand-alone C program, and as lines for people to read.
//!
//! Both come from the checked case and the signature table alone. The program makes the misuse pass as the worker does:
//! `body` and `call` follow `worker::execute`, and `expression` and `arithmetic` follow `worker::evaluate`.

mod arithmetic;
mod body;
mod call;
mod constants;
mod describe;
mod expression;
mod header;
mod helpers;
mod needs;
mod notation;
mod program;
mod quote;
mod value;
mod variables;

pub use describe::describe_steps;
pub use program::c_source;
