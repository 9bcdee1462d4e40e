//! The system and the processor that a driver was built for.

use std::env::consts;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host {
    /// As Rust names it: `linux`, `windows`.
    pub system: String,
    /// As Rust names it: `x86_64`, `aarch64`.
    pub processor: String,
}

impl Host {
    pub fn this() -> Self {
        Self { system: consts::OS.to_owned(), processor: consts::ARCH.to_owned() }
    }

    /// The end of an id: whichever of the two differ from Linux on x86-64.
    pub fn suffix(&self) -> String {
        let usual = Self::default();
        let parts = [(&self.system, usual.system), (&self.processor, usual.processor)];
        parts.iter().filter(|(own, usual)| *own != usual).map(|(own, _)| format!("-{}", super::slug(own))).collect()
    }
}

impl Default for Host {
    fn default() -> Self {
        Self { system: "linux".to_owned(), processor: "x86_64".to_owned() }
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (system, processor) = text.split_once('-').ok_or(format!("`{text}` is not a host such as linux-x86_64"))?;
        Ok(Self { system: system.to_owned(), processor: processor.to_owned() })
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        format!("{}-{}", host.system, host.processor)
    }
}
