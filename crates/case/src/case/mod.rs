//! The model of a case. `load` compiles TOML to it.

mod block;
mod call;
mod catalogue;
mod cost;
mod demand;
mod expectation;
mod expr;
mod fingerprint;
mod load;
mod model;
mod print;

use crate::spec::operator;
pub use block::{Block, BlockKind, MAX_CASE_BYTES, MAX_CASE_ROUNDS, MAX_ROUNDS};
pub use call::{Argument, Call, OUT_BYTES, Validity};
pub use catalogue::{CaseFile, Catalogue, Listing};
pub use cost::Control;
pub use demand::{Demand, Notation, Shape, element_of};
pub use expectation::{Expectation, Expected};
pub use expr::{Blob, Expr, MAX_HOST_BYTES, MemoryFunction, Queried, ValueType, pattern_bytes};
pub use fingerprint::Fingerprint;
pub use load::{Rejection, json_schema};
pub use model::*;
pub use operator::{BinaryOp, UnaryOp};
