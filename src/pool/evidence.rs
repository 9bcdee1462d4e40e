//! What is known about a death beyond its signal. It is shown, and never compared.

pub(super) mod sanitizer;

use std::fmt;

use itertools::Itertools;
use regex_lite::Regex;
use serde::Serialize;

use crate::{recording::CrashSite, support::text::printable};

const FRAMES_IN_A_SITE: usize = 8;
/// A death passes through these, but seldom begins in them.
const RUNTIME_LIBRARIES: &str = "libc.so libc- libpthread libgcc_s libstdc++ libc++ libm.so ld-linux \
    libasan. libclang_rt. ntdll. kernel32. kernelbase. ucrtbase. vcruntime msvcp msvcrt.";
const RUNTIME_SYMBOLS: &[&str] =
    &["std::", "core::", "<std::", "<core::", "rust_panic", "rust_begin_unwind", "__rust", "panic_abort"];
/// How C libraries and Rust begin or word the last thing that they print.
const COMPLAINTS: &[&str] = &["Assertion", "assertion", "panicked at", "UNREACHABLE"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Evidence {
    /// Innermost first, down to the call that the case made. For a hang, where the calling thread waits.
    pub backtrace: Vec<Frame>,
    /// The last lines that the driver printed during the case, and then a sanitizer's report.
    pub driver_output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sanitizer: Option<sanitizer::Report>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    /// A file name. It is `?` for code in no file, such as a kernel that was compiled into memory.
    pub library: String,
    /// `None` where the library is stripped of it.
    pub symbol: Option<String>,
    /// From the start of the library, as `addr2line -e` takes it.
    pub offset: usize,
}

impl Frame {
    pub const NO_LIBRARY: &str = "?";

    fn is_in_runtime(&self) -> bool {
        RUNTIME_LIBRARIES.split(' ').any(|name| self.library.to_lowercase().starts_with(name))
            || self.symbol.as_ref().is_some_and(|symbol| RUNTIME_SYMBOLS.iter().any(|name| symbol.starts_with(name)))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = format!("{}+{:#x}", printable(&self.library), self.offset);
        match &self.symbol {
            _ if self.library == Self::NO_LIBRARY => {
                write!(f, "{} (a compiled kernel, or a wild jump)", CrashSite::NO_LIBRARY)
            }
            Some(symbol) => write!(f, "{} ({place})", printable(symbol)),
            None => f.write_str(&place),
        }
    }
}

impl Evidence {
    /// The frames from the innermost one that is not the language's runtime on its way to a signal.
    pub fn telling_frames(&self) -> &[Frame] {
        let first_own = self.backtrace.iter().position(|frame| !frame.is_in_runtime());
        let start = first_own.map_or(0, |first| first.saturating_sub(1));
        // The runtime's function that the driver called, such as `free`, tells something if it has a name.
        let is_unnamed = first_own > Some(0) && self.backtrace[start].symbol.is_none();
        &self.backtrace[start + usize::from(is_unnamed)..]
    }

    /// `None` if there is nothing to tell one death from another by.
    pub fn site(&self) -> Option<CrashSite> {
        let frames = self.telling_frames().iter().take(FRAMES_IN_A_SITE).map(ToString::to_string).collect();
        let (signature, assertion) = match &self.sanitizer {
            Some(report) => (report.signature(), Some(format!("AddressSanitizer: {}", report.kind))),
            None => (self.signature()?, self.assertion()),
        };
        Some(CrashSite { signature, assertion, frames }.without_private_parts())
    }

    fn signature(&self) -> Option<String> {
        let place = self.backtrace.iter().find(|frame| !frame.is_in_runtime());
        Some(match (self.assertion(), place) {
            // In a stripped library, every Rust panic aborts at the same address.
            (Some(panic), _) if panic.contains("panicked at") && !panic.contains("/library/") => panic,
            // And a place in Rust's own library is reached from many.
            (Some(panic), _) if panic.contains("panicked at") => {
                format!("{panic}, on the path {:08x}", self.path_checksum())
            }
            // Many causes lead to code in no library, so the place is where it was called from.
            (_, Some(place)) if place.library == Frame::NO_LIBRARY => self.backtrace.iter().take(2).join(", from "),
            (_, Some(place)) => place.to_string(),
            (assertion, None) => assertion?,
        })
    }

    fn path_checksum(&self) -> u32 {
        let own = self.backtrace.iter().filter(|frame| !frame.is_in_runtime());
        crc32fast::hash(own.map(|frame| frame.offset).join(" ").as_bytes())
    }

    fn assertion(&self) -> Option<String> {
        let line = self.driver_output.lines().rfind(|line| COMPLAINTS.iter().any(|words| line.contains(words)))?;
        // Newer Rust names the thread's id, which differs in every run.
        let thread_id = Regex::new(r" \(\d+\) panicked at").expect("the pattern is valid");
        Some(thread_id.replace(line.trim_start_matches("cl-errata: "), " panicked at").into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evidence(frames: &[(&str, &str, usize)], driver_output: &str) -> Evidence {
        let frame = |(library, symbol, offset): &(&str, &str, usize)| Frame {
            library: (*library).to_owned(),
            symbol: (!symbol.is_empty()).then(|| (*symbol).to_owned()),
            offset: *offset,
        };
        Evidence {
            backtrace: frames.iter().map(frame).collect(),
            driver_output: driver_output.to_owned(),
            sanitizer: None,
        }
    }

    #[test]
    fn a_site_is_the_drivers_innermost_frame_whoever_called_it() {
        let through = |entry| {
            let frames =
                [("libc.so.6", "", 1), ("libc.so.6", "abort", 2), ("libd.so", "check", 16), ("libd.so", entry, 32)];
            evidence(&frames, "noise\ncl-errata: d.c:3: check: Assertion `x' failed.").site().unwrap()
        };
        let site = through("clFinish");
        assert_eq!(site.signature, "check (libd.so+0x10)");
        assert_eq!(site.signature, through("clFlush").signature);
        assert_eq!(site.assertion.as_deref(), Some("d.c:3: check: Assertion `x' failed."));
        assert_eq!(site.frames[0], "abort (libc.so.6+0x2)");
    }

    #[test]
    fn two_panics_in_a_stripped_library_are_two_sites() {
        let site =
            |line| evidence(&[("libr.so", "", 8)], &format!("thread 'x' panicked at a.rs:{line}")).site().unwrap();
        assert_ne!(site(1).signature, site(2).signature);
        let in_thread =
            |id| evidence(&[("libr.so", "", 8)], &format!("thread 'x' ({id}) panicked at a.rs:1")).site().unwrap();
        assert_eq!([in_thread(71).signature, in_thread(72).signature], [site(1).signature, site(1).signature]);
        let in_std = |caller| {
            evidence(&[("libr.so", "", 8), ("libr.so", "", caller)], "panicked at /library/core/arith.rs:1")
                .site()
                .unwrap()
        };
        assert_ne!(in_std(16).signature, in_std(32).signature);
        assert!(evidence(&[("libc.so.6", "raise", 8)], "").site().is_none());
    }
}
