//! From TOML to a type-checked case.
//!
//! A file is parsed into a `node` tree that remembers its places. `expand` turns groups, families and sweeps into one
//! draft per case, and `build` checks each draft against the signature table, inlining fixtures and sequences.

mod appetite;
mod arguments;
mod blocks;
mod build;
mod call;
mod compile;
mod definitions;
mod diagnostics;
mod expand;
mod expect;
mod extensions;
mod folder;
mod forms;
mod functions;
mod implied;
mod kernel_files;
mod node;
mod schema;
mod steps;
mod template;
#[cfg(test)]
mod tests;
mod typing;

use crate::spec::syntax;
pub use diagnostics::Rejection;
pub use schema::json_schema;
