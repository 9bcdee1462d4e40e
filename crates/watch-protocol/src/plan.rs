//! The options and the compiled conditions that the command hands to the library.

use anyhow::Result;
use cl_errata_model::RecordedDevice;
use serde::{Deserialize, Serialize};

use crate::{capture::Wanted, declaration_cache::DeclarationCache};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub waits_after_launch: bool,
    /// Whether a private copy of a program may be built, to learn how its kernels declare their arguments.
    pub may_rebuild: bool,
    pub declaration_cache: Option<DeclarationCache>,
    /// For the cross-check: tell repeats too, and let the listener refuse the call in the driver's place.
    pub tells_every_call: bool,
    pub captures: Option<Wanted>,
}

pub struct Plan<'a> {
    pub options: Options,
    pub devices: Vec<RecordedDevice>,
    /// An encoded [`Table`](cl_errata_model::Table).
    pub conditions: &'a [u8],
}

impl<'a> Plan<'a> {
    pub fn encode(&self) -> Result<Vec<u8>> {
        // Serde would write a slice byte by byte.
        Ok([&postcard::to_stdvec(&(&self.options, &self.devices))?, self.conditions].concat())
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let ((options, devices), conditions) = postcard::take_from_bytes(bytes).ok()?;
        Some(Self { options, devices, conditions })
    }
}
