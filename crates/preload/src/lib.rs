//! The library that `cl-errata watch` preloads into a program. It shows each OpenCL call to the model, tells the
//! command what that finds, and passes the call on. It holds no lock while the driver is called.
// As a test, it would hook the harness.
#![cfg(all(target_os = "linux", not(test)))]
#![allow(unsafe_code, reason = "it stands between C programs and C drivers")]

mod callers;
mod capture;
mod context_callback;
mod copies;
mod driver;
mod elf;
mod entries;
mod frees;
mod hook;
mod intercept;
mod memory;
mod native;
mod python;
mod session;
