//! The library that `cl-errata watch` preloads into a program. `build.rs` compiles it, optimised and with `std` alone,
//! and the command carries it inside.
//!
//! Two rules hold throughout. No lock is held while the driver is called, since it may call back into the program.
//! And what the model does not know is `None`, which never makes a finding.
#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "it stands between C programs and C drivers")]

/// A constant of the specification, by name.
macro_rules! cl {
    ($name:ident) => {
        const { crate::constant(stringify!($name)) }
    };
}

mod call;
#[path = "../../../crates/spec/src/constants.rs"]
mod constants;
mod create;
mod driver;
mod entry;
mod evaluate;
mod facts;
mod geometry;
mod handles;
mod kernels;
mod launches;
mod memory;
mod objects;
mod session;
#[path = "../shared/mod.rs"]
mod shared;
mod streamline;
mod system;
mod tell;
mod track;

const fn constant(name: &str) -> usize {
    let (name, mut entry) = (name.as_bytes(), 0);
    loop {
        let (known, mut at) = (constants::CONSTANTS[entry].0.as_bytes(), 0);
        while known.len() == name.len() && at < name.len() && known[at] == name[at] {
            at += 1;
        }
        if at == name.len() {
            return constants::CONSTANTS[entry].1 as usize;
        }
        entry += 1;
    }
}
