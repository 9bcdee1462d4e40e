//! `crashes.toml`: where each recorded death happened. It is never compared.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::support::privacy::without_private_parts;

pub const FILE: &str = "crashes.toml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrashSite {
    /// The same for deaths at one place in one build of the driver. Hangs with different causes may wait at one place.
    pub signature: String,
    /// The failed assertion or the panic that the driver printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assertion: Option<String>,
    /// The innermost few.
    pub frames: Vec<String>,
}

impl CrashSite {
    /// A site goes into repositories, archives and bug reports, and a driver prints the path that it was built at.
    pub fn without_private_parts(self) -> Self {
        Self {
            signature: without_private_parts(&self.signature),
            assertion: self.assertion.as_deref().map(without_private_parts),
            frames: self.frames.iter().map(|frame| without_private_parts(frame)).collect(),
        }
    }

    /// Unrelated deaths share some signatures: every compiled kernel and every call through a NULL pointer is in no
    /// library, and every sum that overflows may panic at one line of Rust's own library.
    pub fn is_in_the_driver(&self) -> bool {
        !self.signature.starts_with(Self::NO_LIBRARY) && !self.signature.contains("/library/core/src/")
    }

    /// How the frame of such code starts.
    pub const NO_LIBRARY: &str = "code in no library";
}

/// By case id.
pub type CrashSites = BTreeMap<String, CrashSite>;
