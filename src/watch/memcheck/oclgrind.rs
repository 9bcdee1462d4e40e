//! Replays a launch on Oclgrind, and reads its reports.

use std::{env, sync::LazyLock};

use anyhow::{Context, Result, anyhow, ensure};
use cl_errata_watch_protocol::capture::{Launch, Unit};
use itertools::Itertools;
use regex_lite::Regex;

use super::{
    access::{Access, Fault, Line, Target, Verb},
    case_file::Layout,
    images, regex,
    replay::{Extent, Outcome, Replay, STALE_VARIABLES, driver_named, program_named},
    worker::Output,
};
use crate::{api::Source, os};

const LIBRARY: &str = "liboclgrind-rt-icd.so";
const VERSION_OPTION: &str = "-cl-std=";
/// The options that say what a source means. The rest may be one vendor's.
const PORTABLE_OPTIONS: [&str; 5] = ["-D", "-U", "-I", "-cl-single-precision-constant", "-cl-fast-relaxed-math"];
/// Inlining a function with such a parameter leaves an intrinsic that Oclgrind does not know.
const NO_RESTRICT: &str = "-Drestrict= -D__restrict= -D__restrict__=";
/// A first look at a launch of more work-items is only at its first and last group.
const MOST_AT_FIRST: usize = 4096;
/// An address is an allocation's number, from 1, above an offset of so many bits.
const OFFSET_BITS: u32 = 48;
/// Whatever the program's own device allowed must be allowed here.
const LIMITS: [(&str, u32); 4] = [
    ("MAX_WGSIZE", 1 << 14),
    ("LOCAL_MEM_SIZE", 1 << 26),
    ("CONSTANT_MEM_SIZE", 1 << 30),
    ("GLOBAL_MEM_SIZE", 1 << 30),
];

pub struct Oclgrind(Source);

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Unoptimised, so that every access of the source is there, and with the slow check of unwritten values.
    Close,
    /// Optimised, and of every work-group.
    Wide,
}

impl Oclgrind {
    /// Its packages do not register it.
    pub fn find() -> Option<Self> {
        let beside_program = || {
            let prefix = program_named("oclgrind")?.canonicalize().ok()?.parent()?.parent()?.to_owned();
            let folders = ["lib/oclgrind", "lib", "lib64", "lib64/oclgrind"];
            let library = folders.iter().map(|folder| prefix.join(folder).join(LIBRARY)).find(|it| it.is_file())?;
            Some(Source { library: library.to_str()?.to_owned(), registered_in: "PATH".to_owned() })
        };
        driver_named("oclgrind").or_else(beside_program).map(Self)
    }

    pub fn replay(&self, replay: &Replay, pass: Pass) -> Result<Outcome> {
        let launch = replay.launch;
        ensure!(!launch.program.units().is_empty(), "its program is a binary");
        // Oclgrind lacks much of OpenCL C 2.0, which most programs that ask for it do not use. One that builds as 1.2
        // has no variables to go stale.
        let names_version = launch.program.units().iter().any(|unit| unit.options.contains(VERSION_OPTION));
        let versions = [(!launch.has_stale_variables).then_some(true), names_version.then_some(false)];
        // The checks have no stand-in for the image types of extensions.
        let checks = [images::are_used_by(launch).then_some(true), Some(false)];
        let mut first = None;
        for (checks_images, keeps_version) in
            checks.into_iter().flatten().cartesian_product(versions.into_iter().flatten())
        {
            let outcome = self.attempt(replay, pass, checks_images, keeps_version)?;
            if outcome.extent.is_ok() || !outcome.accesses.is_empty() {
                return Ok(outcome);
            }
            first = first.or(Some(outcome));
        }
        first.filter(|_| !launch.has_stale_variables).context(STALE_VARIABLES)
    }

    fn attempt(&self, replay: &Replay, pass: Pass, checks_images: bool, keeps_version: bool) -> Result<Outcome> {
        let (launch, is_close) = (replay.launch, pass == Pass::Close);
        let (items, group) = (work_items(&launch.size.global), work_items(&launch.group));
        let is_quick = is_close && items > MOST_AT_FIRST && items / 2 > group;
        let mut command = os::own_executable();
        // The user's own settings could hide a report.
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        for name in names.filter(|name| name.starts_with("OCLGRIND_") && name != "OCLGRIND_PCH_DIR") {
            command.env_remove(name);
        }
        // It takes what the image functions give for unwritten.
        let checks_unwritten = is_close && !images::are_used_by(launch);
        let settings =
            LIMITS.into_iter().chain([("UNINITIALIZED", checks_unwritten.into()), ("QUICK", is_quick.into())]);
        command.envs(settings.map(|(name, value)| (format!("OCLGRIND_{name}"), value.to_string())));

        let (folder, mut worker) = replay.worker(command, &self.0)?;
        let level = if is_close { " -cl-opt-disable" } else { "" };
        let mut sources =
            replay.sources(|unit| format!("{} -w{level} {NO_RESTRICT}", portable_options(unit, keeps_version)));
        if checks_images {
            images::add_checks(launch, &mut sources);
        }
        let mut case = replay.case(&folder, "launch")?;
        case.launch(&sources, Layout::Apart { leaves_unwritten: checks_unwritten }, true)?;
        let found = |output: &Output| {
            // An optimiser may make an index run over an inner array on purpose, or read a vector to store a part of it.
            let is_of_source = |fault: &Fault| is_close || fault.is_error() && !matches!(fault, Fault::ReadsWriteOnly);
            let own = accesses(launch, &output.errors).filter(|it| is_of_source(&it.fault));
            own.chain(images::accesses(&output.standard)).collect_vec()
        };
        let end = worker.run(case, &|output| found(output).iter().any(|access| access.fault.is_error()));
        let output = worker.end();
        let extent = end.map(|end| if is_quick { Extent::FirstAndLastGroup } else { Extent::Whole }.up_to(end));
        Ok(Outcome { accesses: found(&output), extent: surrender(&output.errors).map_or(extent, Err) })
    }
}

fn portable_options(unit: &Unit, keeps_version: bool) -> String {
    // A word with no dash is the operand of the option before it.
    let mut is_kept = false;
    let keeps = |word: &&str| {
        if word.starts_with('-') {
            let mut kept = PORTABLE_OPTIONS.into_iter().chain(keeps_version.then_some(VERSION_OPTION));
            is_kept = kept.any(|option| word.starts_with(option));
        }
        is_kept
    };
    unit.option_words().filter(keeps).join(" ")
}

fn work_items(size: &[usize]) -> usize {
    size.iter().copied().fold(1, usize::saturating_mul)
}

/// Why it did not check all that it ran, though every call succeeded.
fn surrender(errors: &str) -> Option<anyhow::Error> {
    static SURRENDER: LazyLock<Regex> =
        regex!(r"OCLGRIND FATAL ERROR.*\n(.*)|Oclgrind: (.*suppressing further errors)");
    Some(anyhow!("{}", SURRENDER.captures(errors)?.iter().skip(1).flatten().next()?.as_str().trim()))
}

fn accesses(launch: &Launch, errors: &str) -> impl Iterator<Item = Access> {
    static REPORT: LazyLock<Regex> = regex!(
        r"(?m)^(\S.*)\n\tKernel: .*\n\tEntity: (?:Global\((\d+),(\d+),(\d+)\)|Group\((\d+),(\d+),(\d+)\)).*\n(?:\t.*\n)??\t(?:At line (\d+) \(column \d+\) of (.*):|Debugging)"
    );
    // After a fatal error, such as a trap, it may go on with what it has failed to set up, such as a table of pointers.
    let fatal_end = errors.find("OCLGRIND FATAL ERROR").and_then(|at| Some(at + errors[at..].find("\n\n")?));
    REPORT.captures_iter(&errors[..fatal_end.unwrap_or(errors.len())]).filter_map(|report| {
        let number = |group| report.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
        // A group's copy is told as its first work-item's.
        let first = |axis| Some(number(5 + axis)? * launch.group.get(axis)? + launch.size.offset.get(axis)?);
        let work_item = [0, 1, 2].map(|axis| number(2 + axis).or_else(|| first(axis)).unwrap_or(0));
        let line = number(8).map(|number| Line::new(number, &report[9], "input.cl"));
        Some(Access { fault: fault(launch, &report[1])?, line, work_item })
    })
}

fn fault(launch: &Launch, headline: &str) -> Option<Fault> {
    Some(match headline.split(' ').collect_vec()[..] {
        ["Invalid", verb, "of", "size", bytes, "at", space, "memory", "address", address] => {
            let target = match space {
                "local" => Target::Local,
                "private" => Target::Private,
                _ => target(launch, u64::from_str_radix(address.strip_prefix("0x")?, 16).ok()?),
            };
            Fault::Outside { verb: Verb::of(verb), bytes: bytes.parse().ok()?, target }
        }
        ["Invalid", "memory", verb, .., "aligned", "to", "the", "pointed", "type"] => Fault::Misaligned(Verb::of(verb)),
        ["Unaligned", "address", ..] => Fault::Misaligned(Verb::Updates),
        ["Invalid", "write", "to", "read-only", "buffer"] => Fault::WritesReadOnly(None),
        ["Invalid", "read", "from", "write-only", "buffer"] => Fault::ReadsWriteOnly,
        ["Index", index, "exceeds", "static", "array", "size", length] => Fault::Index {
            index: index.trim_matches(['(', ')']).parse().ok()?,
            length: length.trim_matches(['(', ')']).parse().ok()?,
        },
        ["Encountered", "trap", "instruction"] => Fault::Trap,
        ["Uninitialized", "value", "written", "to", "global", ..] => Fault::Unwritten("stores"),
        ["Uninitialized", "address", ..] => Fault::Unwritten("takes an address from"),
        ["Controlflow", "depends", ..] => Fault::Unwritten("branches on"),
        _ => return None,
    })
}

/// The launch's memories are the first allocations. The program's own constants follow.
fn target(launch: &Launch, address: u64) -> Target {
    let offset = (address << (64 - OFFSET_BITS)).cast_signed() >> (64 - OFFSET_BITS);
    match (address.wrapping_sub(offset.cast_unsigned()) >> OFFSET_BITS) as usize {
        0 => Target::Address(address),
        // A pointer of the host's, where that has 48 bits.
        1 if offset < -(1 << 32) && cfg!(target_arch = "aarch64") => Target::Address(address),
        number if number <= launch.memories.len() => Target::Memory { index: number - 1, offset },
        _ => Target::Constant,
    }
}
