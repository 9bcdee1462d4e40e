//! The command line. Each command has a module of its own.

mod accept;
mod check;
mod coverage;
#[cfg(target_os = "linux")]
mod cross_check;
mod devices;
mod diff;
mod errata;
mod explain;
mod explore;
mod findings;
#[cfg(not(target_os = "linux"))]
mod linux_only;
mod pack;
mod rejudge;
mod report;
mod repro;
mod run;
mod sources;
#[cfg(target_os = "linux")]
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
#[cfg(not(target_os = "linux"))]
use linux_only::{LinuxOnly as CrossCheck, LinuxOnly as Watch};
#[cfg(target_os = "linux")]
use {cross_check::CrossCheck, watch::Watch};

use crate::{
    case, flags,
    report::{Language, export},
    spec::code_notes::CodeNotes,
    support::project::Project,
    terminal,
};

const EXIT_STATUS: &str = "Exit status: 0, nothing differs from a baseline; 1, something does; \
                           2, bad usage, a bad case file or no device.";

#[derive(Parser)]
#[command(name = "cl-errata", version, about, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the installed devices
    Devices(devices::Devices),
    /// Run cases on the devices, and compare the answers with their baselines
    Run(Box<run::Run>),
    /// Run random valid programs, and write each defect that they show as a case
    Explore(explore::Explore),
    /// Make pending results the baseline
    Accept(accept::Accept),
    /// Pack a recording for a contribution, with nothing personal in it
    Pack(pack::Pack),
    /// Rewrite snapshots in the current format, with the verdicts of today's expectations; needs no driver
    Rejudge(rejudge::Rejudge),
    /// Validate case files; needs no driver
    Check(check::Check),
    /// Show which of the specification's rules have a case
    Coverage(coverage::Coverage),
    /// Build the site, the Markdown reports and the JSON from the snapshots; needs no driver
    Report(report::Report),
    /// List what to avoid on each driver, and what to do in its place
    Errata(errata::Errata),
    /// List a recording's defects, the worst first, or print one as a bug report
    Findings(findings::ListFindings),
    /// Compare two recorded devices or driver versions, or a baseline with what is pending for it
    Diff(diff::Diff),
    /// Say why a code was returned, or what to check before calling a function
    Explain(explain::Explain),
    /// Run a program, and tell which rules its OpenCL calls break and what each recorded driver does then
    Watch(Watch),
    /// Hold the cases against the conditions that `watch` evaluates
    CrossCheck(CrossCheck),
    /// Print the table of error codes, for the authors of bindings
    Codes {
        #[arg(long, value_enum, default_value_t = Language::Json)]
        format: Language,
    },
    /// Print a stand-alone C program that reproduces a case
    Repro(repro::Repro),
    /// Print a JSON Schema of case files, for editors
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    crate::start();
    let arguments = explain::with_words_protected(std::env::args_os());
    terminal::conclude(execute(flags::parse_from::<Cli>(arguments).command, &crate::built_in::project()))
}

fn execute(command: Command, project: &Project) -> Result<ExitCode> {
    match command {
        Command::Run(run) => return run.execute(project),
        Command::Explore(explore) => return explore.execute(project),
        Command::Coverage(coverage) => return coverage.execute(project),
        Command::Watch(watch) => return watch.execute(project),
        Command::CrossCheck(check) => return check.execute(project),
        Command::Devices(devices) => devices.execute(project)?,
        Command::Accept(accept) => accept.execute(project)?,
        Command::Pack(pack) => pack.execute(project)?,
        Command::Check(check) => check.execute(project)?,
        Command::Report(report) => report.execute(project)?,
        Command::Errata(errata) => errata.execute(project)?,
        Command::Findings(findings) => findings.execute(project)?,
        Command::Diff(diff) => return diff.execute(project),
        Command::Rejudge(rejudge) => return rejudge.execute(project),
        Command::Explain(explain) => explain.execute(project)?,
        Command::Codes { format } => terminal::say(export(format, &CodeNotes::load()?))?,
        Command::Repro(repro) => repro.execute(project)?,
        Command::Schema => terminal::say(format_args!("{:#}", case::json_schema()))?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cl-errata", &mut script);
            // For bash, clap_complete 4.6 spells a hyphen in the program's name in two ways, and then matches neither.
            terminal::say(String::from_utf8_lossy(&script).replace("cl__subcmd__errata", "cl__errata"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
