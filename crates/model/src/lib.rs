//! A model of OpenCL: the live objects, what each call does to them, and which rules a call breaks.
//!
//! It reads the driver and the caller's memory only through a [`World`]. For each call, make a [`Call`], ask its
//! function's [`Checks`] what it breaks, and put [`Call::begin`] and [`Call::end`] around the driver's part.
//!
//! Two rules hold throughout. No lock is held while the driver is asked, since it may call back into the program.
//! And what the model does not know is `None`, which never makes a finding.
#![forbid(unsafe_code)]

/// A constant of the specification, by name.
macro_rules! cl {
    ($name:ident) => {
        const {
            let (constants, mut at) = (cl_errata_spec::CONSTANTS, 0);
            while !constants[at].0.eq_ignore_ascii_case(stringify!($name)) {
                at += 1;
            }
            constants[at].1 as usize
        }
    };
}

mod answers;
mod arguments;
mod asked;
mod call;
mod checks;
mod commands;
mod compile;
mod condition;
mod create;
mod declarations;
mod describe;
mod effects;
mod evaluate;
mod extensions;
mod facts;
mod formats;
mod geometry;
mod host_memory;
mod interpret;
mod launches;
mod limits;
mod memory_checks;
mod mistakes;
pub mod native;
mod objects;
mod order;
mod rows;
mod settings;
mod shape;
mod state;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod touches;
mod words;
mod world;

pub use arguments::{Argument, Form, Launched, Operand, Passed, WorkSize};
pub use call::{Call, Words};
pub use checks::{Breach, Checks, Verdict};
pub use compile::Compiler;
pub use condition::{Check, Declared, MadeFrom, Node};
pub use declarations::{Declarations, declarations_of};
pub use effects::Begun;
pub use facts::Identity;
pub use formats::element_size;
pub use interpret::Shown;
pub use limits::{Exceeded, Excess, LOCAL_MEMORY, RecordedDevice, VERSION};
pub use mistakes::{Memory, Mistake, Party, Problem};
pub use order::CommandId;
pub use rows::Rows;
pub use shape::{Name, Shape};
pub use state::{Model, Traces};
pub use store::Sort;
pub use table::{Conditions, Table};
pub use touches::{Manner, Storage, Touch};
pub use world::World;
