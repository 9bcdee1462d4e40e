//! From TOML to a type-checked [`Case`].
//!
//! A file is parsed into a `node` tree that remembers its places. `expand` turns groups, families and sweeps into one
//! draft per case, and `build` checks each draft against the signature table, inlining fixtures and sequences.

mod arguments;
mod build;
mod call;
mod catalogue;
mod compile;
mod definitions;
mod diagnostics;
mod expand;
mod expectation;
mod expr;
mod fingerprint;
mod forms;
mod kernel_files;
mod model;
mod node;
mod schema;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod typing;

pub use catalogue::{CaseFile, Catalogue};
pub use diagnostics::Rejection;
pub use expectation::{Expectation, Expected};
pub use expr::{BinaryOp, Blob, Expr, MAX_HOST_BYTES, Queried, UnaryOp, ValueType};
pub use fingerprint::Fingerprint;
pub use model::*;
pub use schema::json_schema;
