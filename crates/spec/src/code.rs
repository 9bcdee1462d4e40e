//! A code as a driver returned it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Registered, named_codes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Code(pub i32);

impl Code {
    pub const SUCCESS: Self = Self(0);
    /// `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`
    pub const FAILED_WAIT: Self = Self(-14);
    /// `CL_BUILD_PROGRAM_FAILURE` and `CL_COMPILE_PROGRAM_FAILURE`.
    pub const FAILED_BUILDS: [Self; 2] = [Self(-11), Self(-15)];
    /// An invalid context, queue, memory object, sampler, program, kernel or event. Unlike `CL_INVALID_OPERATION`, these
    /// never refuse a valid request.
    pub const INVALID_OBJECTS: [Self; 7] =
        [Self(-34), Self(-36), Self(-38), Self(-41), Self(-44), Self(-48), Self(-58)];

    /// Reads a number, or a name in any letter case, with or without `CL_`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Ok(value) = text.replace('\u{2212}', "-").parse() {
            return Some(Self(value));
        }
        let upper = text.to_ascii_uppercase();
        let bare = upper.strip_prefix("CL_").unwrap_or(&upper);
        named_codes().find(|code| code.name["CL_".len()..].eq_ignore_ascii_case(bare)).map(|code| Self(code.value))
    }

    pub fn registration(self) -> Option<&'static Registered> {
        named_codes().find(|code| code.value == self.0)
    }

    pub fn name(self) -> Option<&'static str> {
        self.registration().map(|code| code.name)
    }

    pub fn is_unregistered(self) -> bool {
        self.registration().is_none()
    }

    /// Counts down from 0, with positive codes last.
    pub fn listing_order(self) -> (bool, u32) {
        (self.0 > 0, self.0.unsigned_abs())
    }

    /// The three codes that almost any call may return, and that are never a violation.
    pub fn is_out_of_resources(self) -> bool {
        (-6..=-4).contains(&self.0)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name().unwrap_or("unregistered"), self.0)
    }
}
