//! The project's own conditions, as build.rs has written them.
#![allow(unused, clippy::all, reason = "it is generated")]

use cl_errata_model::native::*;

include!(concat!(env!("OUT_DIR"), "/native.rs"));
