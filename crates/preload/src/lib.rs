//! The library that `cl-errata watch` preloads into a program. It shows each OpenCL call to the model, tells the
//! command what that finds, and passes the call on. It holds no lock while the driver is called.
// As a test, its `dlsym` would take the place of the harness's.
#![cfg(all(target_os = "linux", not(test)))]
#![allow(unsafe_code, reason = "it stands between C programs and C drivers")]

mod driver;
mod exports;
mod intercept;
mod memory;
mod session;
mod system;
