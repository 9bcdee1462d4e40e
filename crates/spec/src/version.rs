//! Versions of OpenCL and revisions of its extensions.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Packed as a `cl_version`, so that the numbers order as the versions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(pub u32);

impl Version {
    /// Later than any that a device claims.
    pub const NEWEST: Self = Self(u32::MAX);
    pub const FIRST: Self = Self::new(1, 0, 0);

    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self(major << 22 | minor << 12 | patch)
    }

    /// Reads `CL_DEVICE_VERSION`, such as "OpenCL 3.0 CUDA".
    pub fn claimed_in(text: &str) -> Option<Self> {
        text.strip_prefix("OpenCL ")?.split_whitespace().next()?.parse().ok()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a version such as 2.1 or 0.9.5")]
pub struct BadVersion(String);

impl FromStr for Version {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let parts: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok().filter(|n| *n < 1024)).collect();
        match parts.as_deref() {
            Some(&[major, minor]) => Ok(Self::new(major, minor, 0)),
            Some(&[major, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(BadVersion(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 >> 22, self.0 >> 12 & 0x3FF)?;
        match self.0 & 0xFFF {
            0 => Ok(()),
            patch => write!(f, ".{patch}"),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = BadVersion;

    fn try_from(text: String) -> Result<Self, BadVersion> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}
