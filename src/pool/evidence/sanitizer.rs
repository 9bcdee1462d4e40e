//! What AddressSanitizer is told, and what its report says.

use std::{env, path::PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::Frame;
use crate::pool::symbols::{self, Address};

pub const OPTIONS: &str = "ASAN_OPTIONS";
/// Cases ask for more memory than there is, and a worker releases no fixture. GPU drivers map memory in the gap, and
/// LLVM replaces the stack for signals, which the sanitizer would then free.
const DEFAULTS: &str = "allocator_may_return_null=1:detect_leaks=0:protect_shadow_gap=0:use_sigaltstack=0";
/// The parent names each address once, and a symbolizer would start anew for each death.
const DEFAULTS_FOR_READING: &str = "symbolize=0";
/// The first report must end the worker through its own handlers, and come in the form that is read here.
const NEEDED_FOR_READING: &str = "halt_on_error=1:abort_on_error=1:handle_abort=0:handle_segv=0:handle_sigbus=0:\
    handle_sigfpe=0:handle_sigill=0:handle_sigtrap=0:log_path=stderr:print_summary=1:strip_path_prefix='':\
    stack_trace_format='#%n %o %m'";
const FRAMES_IN_A_STACK: usize = 8;

/// The user's options, over ours.
pub fn options() -> (String, String) {
    (OPTIONS.to_owned(), format!("{DEFAULTS}:{}", env::var(OPTIONS).unwrap_or_default()))
}

/// For a worker whose output the parent reads.
pub fn for_reading(options: &str) -> String {
    format!("{DEFAULTS_FOR_READING}:{options}:{NEEDED_FOR_READING}")
}

/// How a report of this process begins. One of a program that the driver started has another number.
pub fn opening(process: u32) -> String {
    format!("=={process}==ERROR: AddressSanitizer: ")
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Such as `heap-use-after-free`.
    pub kind: String,
    /// The driver's innermost frame. If only the case touched the memory, it is where the driver freed or allocated it.
    #[serde(skip)]
    pub place: Option<Frame>,
    /// Of the bad access.
    #[serde(skip)]
    pub backtrace: Vec<Frame>,
    /// All but that backtrace, with the functions named.
    #[serde(skip)]
    pub text: String,
}

impl Report {
    /// `printed` is what follows the [`opening`].
    pub fn read(printed: &str) -> Self {
        let (body, summary) = printed.split_once("\nSUMMARY: AddressSanitizer: ").unwrap_or((printed, printed));
        let kind = summary.split_whitespace().next().unwrap_or("error").trim_end_matches(':').to_owned();
        let starts_a_thread = |line: &str| line.starts_with("Thread T") && line.contains(" created by ");
        let lines = body.lines().filter(|line| !line.trim().is_empty()).take_while(|line| !starts_a_thread(line));
        let (mut stacks, mut text) = (Vec::new(), Vec::new());
        for (is_stack, lines) in &lines.chunk_by(|line| address(line).is_some()) {
            if !is_stack {
                text.extend(lines.map(|line| line.split(" at pc 0x").next().unwrap_or(line).to_owned()));
                continue;
            }
            let stack = drivers_part(lines.filter_map(address));
            if !stacks.is_empty() {
                text.extend(stack.iter().take(FRAMES_IN_A_STACK).map(|frame| format!("  {frame}")));
            }
            stacks.push(stack);
        }
        let place = stacks.iter().flatten().find(|frame| !frame.is_in_runtime()).cloned();
        let text = format!("AddressSanitizer: {}", text.join("\n"));
        Self { kind, place, backtrace: stacks.into_iter().next().unwrap_or_default(), text }
    }

    /// It has no offset where it has a name, so it outlasts a rebuild.
    pub fn signature(&self) -> String {
        match &self.place {
            Some(Frame { library, symbol: Some(symbol), .. }) => format!("{symbol} ({library}): {}", self.kind),
            Some(place) => format!("{place}: {}", self.kind),
            None => self.kind.clone(),
        }
    }
}

fn address(line: &str) -> Option<Address> {
    let (_, rest) = line.strip_prefix('#')?.split_once(" 0x")?;
    let (offset, library) = rest.split_once(' ')?;
    let offset = usize::from_str_radix(offset, 16).ok()?;
    Some(if library.starts_with('<') { (PathBuf::new(), 0) } else { (library.into(), offset) })
}

/// Down to the call that the case made.
fn drivers_part(stack: impl Iterator<Item = Address>) -> Vec<Frame> {
    // A rebuild may replace the program under a run.
    let name = |path: &PathBuf| path.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
    let own = env::current_exe().ok().as_ref().map(name);
    symbols::frames(&stack.take_while(|(library, _)| Some(name(library)) != own).dedup().collect_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn freed_by(library: &str) -> Report {
        let own = env::current_exe().unwrap().display().to_string();
        Report::read(&format!(
            "heap-use-after-free on address 0x50 at pc 0x7f bp 0x1 sp 0x2\nREAD of size 4 at 0x50 thread T0\n\
             #0 0x10 /none/libasan.so.8\n#1 0x20 {own}\n#2 0x30 /none/libother.so\n\nfreed by thread T1 here:\n\
             #0 0x40 /none/libasan.so.8\n#1 0x50 {}\n\nThread T1 created by T0 here:\n#0 0x60 /none/libother.so\n\n\
             SUMMARY: AddressSanitizer: heap-use-after-free (/none/libasan.so.8+0x10)\nShadow bytes",
            library.replace("OWN", &own)
        ))
    }

    #[test]
    fn memory_that_only_the_case_touched_leads_to_whoever_freed_it() {
        assert_eq!(freed_by("/no such/libd.so").signature(), "libd.so+0x50: heap-use-after-free");
        assert!(freed_by("OWN").place.is_none());
    }

    #[test]
    fn a_report_that_is_cut_short_keeps_its_kind() {
        assert_eq!(Report::read("memcpy-param-overlap: memory ranges\n#0 0x").kind, "memcpy-param-overlap");
    }
}
