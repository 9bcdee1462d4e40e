//! Output for people. Colour is dropped where it is not wanted (a pipe, `NO_COLOR`), and a closed pipe is no error.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    process::ExitCode,
    sync::Mutex,
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    case::Rejection,
    support::text::{counted, printable_lines},
};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

const BAD_INPUT: u8 = 2;

/// Writes the text and a line end to standard output.
pub fn say(text: impl Display) -> Result<()> {
    match writeln!(anstream::stdout().lock(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn tell(text: impl Display) {
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

pub fn warn(text: impl Display) {
    tell(format_args!("{YELLOW}warning{YELLOW:#}: {text}"));
}

/// The text without its styles, and without any other character that could steer a terminal or spoil an XML file.
pub fn plain_lines(text: &str) -> String {
    printable_lines(&anstream::adapter::strip_str(text).to_string())
}

/// Reports an error, and gives the exit status for it.
pub fn conclude(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        if let Some(rejection) = error.downcast_ref::<Rejection>() {
            tell(format_args!("{}\n", rejection.details()));
        }
        tell(format_args!("{RED}error{RED:#}: {}", printable_lines(&format!("{error:#}"))));
        ExitCode::from(BAD_INPUT)
    })
}

/// A bar on a terminal, and an occasional plain line elsewhere.
pub struct Progress {
    bar: ProgressBar,
    last_line: Option<Mutex<Instant>>,
}

impl Progress {
    const LINE_INTERVAL: Duration = Duration::from_secs(15);

    pub fn start(subject: &str, total: usize) -> Self {
        let is_terminal = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let bar = if is_terminal { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} {elapsed}");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_prefix(subject.to_owned());
        bar.set_length(total as u64);
        if !is_terminal {
            tell(format_args!("{subject}: running {}", counted(total, "case")));
        }
        Self { bar, last_line: (!is_terminal).then(|| Mutex::new(Instant::now())) }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
        if let Some(Ok(mut last)) = self.last_line.as_ref().map(Mutex::lock)
            && last.elapsed() > Self::LINE_INTERVAL
        {
            *last = Instant::now();
            tell(format_args!("{}: {} of {}", self.bar.prefix(), self.bar.position(), self.bar.length().unwrap_or(0)));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
