//! Replays a launch on NVIDIA's GPU. compute-sanitizer sees nothing of OpenCL, so OpenCL only builds the PTX, and CUDA
//! launches it.

use std::{
    collections::HashSet,
    env,
    path::PathBuf,
    process::Command,
    sync::{Arc, LazyLock, Mutex},
    time::Instant,
};

use anyhow::{Context, Result, anyhow, ensure};
use cl_errata_model::Passed;
use cl_errata_watch_protocol::capture::{Device, Launch, Program};
use itertools::Itertools;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::{
    access::{Access, Fault, Line, Target, Verb},
    case_file::{self, CaseFile, Layout},
    constant, images, members,
    ptx::{self, Grid},
    ptx_checks, regex,
    replay::{Extent, Outcome, Replay, STALE_VARIABLES, driver_named, program_named},
    worker::{End, Output},
};
use crate::{api::Source, os, support::threads::locked};

const PROGRAM: &str = "compute-sanitizer";
/// The compiler gives up on some programs with this, such as CLBlast's.
const WITH_LINES: &str = "-nv-line-info";
/// An `inline` function that is not inlined would be missing.
const UNOPTIMISED_WITH_LINES: &str = "-nv-line-info -cl-opt-disable -Dinline=";
/// Left after each allocation, so that an overrun does not land in the next.
const PADDING: u64 = 1 << 18;
/// A read-only buffer of up to this size stays in the host's memory, where CUDA can forbid writes but is slow to read.
const MOST_READ_ONLY_BYTES: usize = 4 << 20;
/// `CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY`
const MAPPED_READ_ONLY: u32 = 0x02 | 0x08;

pub struct Nvidia {
    driver: Source,
    sanitizer: Option<PathBuf>,
    built_without_lines: Mutex<HashSet<Arc<Program>>>,
}

impl Nvidia {
    pub fn find() -> Option<Self> {
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let toolkits = toolkits.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
        let in_toolkit = || toolkits.map(|toolkit| toolkit.join("bin").join(PROGRAM)).find(|path| path.is_file());
        let (driver, sanitizer) = (driver_named("nvidia")?, program_named(PROGRAM).or_else(in_toolkit));
        Some(Self { driver, sanitizer, built_without_lines: Mutex::default() })
    }

    pub fn has_sanitizer(&self) -> bool {
        self.sanitizer.is_some()
    }

    /// CUDA cannot take OpenCL's images, so such a launch goes through OpenCL, with only our own checks.
    pub fn replay_images(&self, replay: &Replay) -> Result<Outcome> {
        ensure!(!replay.launch.program.units().is_empty(), "it has images, and its program is a binary");
        ensure!(!replay.launch.has_stale_variables, STALE_VARIABLES);
        let mut sources = replay.sources(|unit| format!("{} -w", unit.options));
        images::add_checks(replay.launch, &mut sources);
        let (end, printed) = self.through_opencl(replay, &sources)?;
        Ok(Outcome { accesses: images::accesses(&printed).collect(), extent: end.map(|end| Extent::Images.up_to(end)) })
    }

    /// Gives how it ended, and what it printed.
    fn through_opencl(&self, replay: &Replay, sources: &[case_file::Source]) -> Result<(Result<End>, String)> {
        let (folder, mut worker) = replay.worker(on_own_gpu(os::own_executable(), replay.launch), &self.driver)?;
        let mut case = replay.case(&folder, "launch")?;
        case.launch(sources, Layout::Captured, true)?;
        Ok((worker.run(case, &|_| false), worker.end().standard))
    }

    pub fn replay(&self, replay: &Replay) -> Result<Outcome> {
        let mut outcome = self.under_sanitizer(replay)?;
        let mut sources = replay.sources(|unit| format!("{} -w", unit.options));
        let is_sound = outcome.accesses.is_empty() && matches!(outcome.extent, Ok(Extent::Whole));
        if is_sound && members::add_checks(&mut sources) {
            outcome.accesses.extend(members::accesses(&self.through_opencl(replay, &sources)?.1));
        }
        Ok(outcome)
    }

    fn under_sanitizer(&self, replay: &Replay) -> Result<Outcome> {
        ensure!(!replay.launch.has_stale_variables, STALE_VARIABLES);
        let program = &replay.launch.program;
        if !locked(&self.built_without_lines).contains(program) {
            match self.attempt(replay, WITH_LINES) {
                Err(_) if Instant::now() < replay.deadline && !program.units().is_empty() => {}
                outcome => return outcome,
            }
            locked(&self.built_without_lines).insert(program.clone());
        }
        let outcome = self.attempt(replay, "")?;
        // Such a build is much slower and hides more, so it serves only to find a line.
        let with_line = (!outcome.accesses.is_empty()).then(|| self.attempt(replay, UNOPTIMISED_WITH_LINES).ok());
        Ok(with_line.flatten().filter(|other| !other.accesses.is_empty()).unwrap_or(outcome))
    }

    fn attempt(&self, replay: &Replay, options: &str) -> Result<Outcome> {
        let (launch, mut command) = (replay.launch, Command::new(self.sanitizer.as_ref().context(PROGRAM)?));
        command.args(["--show-backtrace", "device", "--report-api-errors", "no", "--padding", &PADDING.to_string()]);
        command.arg(env::current_exe()?);
        let (folder, mut worker) = replay.worker(on_own_gpu(command, launch), &self.driver)?;
        let ptx = if let Program::Ptx(text) = &*launch.program {
            text.clone()
        } else {
            let mut case = replay.case(&folder, "build")?;
            case.program(&replay.sources(|unit| format!("{} -w {options}", unit.options)), true)?;
            record_binary(&mut case);
            worker.run(case, &|_| false)?;
            worker.recorded_text("binary")?
        };
        let mut case = replay.case(&folder, "launch")?;
        launch_through_cuda(&mut case, launch, &ptx)?;
        let end = worker.run(case, &|output| REPORT.is_match(&output.standard));
        let addresses = (0..launch.memories.len()).map(|index| worker.records.get(&format!("memory_{index}")).copied());
        let addresses = addresses.map(|address| address.unwrap_or(0) as u64).collect_vec();
        let output = worker.end();
        let extent = end.and_then(|end| match end {
            End::Completed if !output.standard.contains("ERROR SUMMARY: 0 errors") => Err(complaint(&output)),
            _ => Ok(Extent::Whole.up_to(end)),
        });
        Ok(Outcome { accesses: accesses(launch, &addresses, &output.standard), extent })
    }
}

/// Both OpenCL and CUDA then see only the GPU that the program used.
fn on_own_gpu(mut command: Command, launch: &Launch) -> Command {
    if let Device::Nvidia(Some(uuid)) = launch.device {
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| format!("{:02x}", uuid[group].iter().format("")));
        command.env("CUDA_VISIBLE_DEVICES", format!("GPU-{}", groups.join("-")));
    }
    command
}

fn complaint(output: &Output) -> anyhow::Error {
    let mut own = output.standard.lines().filter_map(|line| line.strip_prefix("========= "));
    anyhow!("{}", own.find(|line| *line != "COMPUTE-SANITIZER").unwrap_or("it gave no summary"))
}

fn record_binary(case: &mut CaseFile) {
    let query = |name: &str, answer: Value| {
        let args = json!({ "program": "program", "param_name": name, "param_value_size": 8, "param_value": answer });
        json!({ "call": "clGetProgramInfo", "args": args })
    };
    case.step(query("CL_PROGRAM_BINARY_SIZES", "out(binary_size, size_t)".into()));
    case.step(json!({ "let": "binary", "value": "host(binary_size + 1)" }));
    case.step(query("CL_PROGRAM_BINARIES", json!(["binary"])));
    case.step(json!({ "record": "cast(binary)", "as": "binary" }));
}

fn launch_through_cuda(case: &mut CaseFile, launch: &Launch, ptx: &str) -> Result<()> {
    let call = |case: &mut CaseFile, function: &str, args: Value| {
        case.step(json!({ "let": "result", "call": function, "args": args }));
        case.step(json!({ "record": "result", "as": "CUresult" }));
        case.step(json!({ "require": "result == 0", "because": format!("{function} failed") }));
    };
    let padded = |list: &[usize], absent| [0, 1, 2].map(|axis| list.get(axis).copied().unwrap_or(absent));
    let (global, block) = (padded(&launch.size.global, 1), padded(&launch.group, 1));
    let groups = [0, 1, 2].map(|axis| global[axis] / block[axis].max(1));
    let grid = Grid { dimensions: launch.group.len(), offset: padded(&launch.size.offset, 0), groups };
    let module = case.file("module.ptx", ptx::adapt(ptx, &launch.kernel, &launch.arguments, &grid)?.as_bytes())?;
    call(case, "cuInit", json!({}));
    call(case, "cuDeviceGet", json!({ "device": "out(gpu)" }));
    call(case, "cuDevicePrimaryCtxRetain", json!({ "context": "out(cuda_context)", "device": "gpu" }));
    call(case, "cuCtxSetCurrent", json!({ "context": "cuda_context" }));
    call(case, "cuModuleLoadData", json!({ "module": "out(module)", "image": module }));
    let name = case.text("kernel.txt", &launch.kernel)?;
    call(case, "cuModuleGetFunction", json!({ "function": "out(launched)", "module": "module", "name": name }));
    for (index, operand) in launch.memories.iter().map(|memory| &memory.operand).enumerate() {
        let (contents, name, size) = (case.contents(index)?, format!("memory_{index}"), operand.bytes);
        if operand.flags & constant("CL_MEM_READ_ONLY") != 0 && size <= MOST_READ_ONLY_BYTES {
            call(case, "cuMemHostRegister_v2", json!({ "memory": contents, "size": size, "flags": MAPPED_READ_ONLY }));
            call(
                case,
                "cuMemHostGetDevicePointer_v2",
                json!({ "address": format!("out({name})"), "memory": contents }),
            );
        } else {
            call(case, "cuMemAlloc_v2", json!({ "address": format!("out({name})"), "size": size }));
            call(case, "cuMemcpyHtoD_v2", json!({ "address": name, "memory": contents, "size": size }));
        }
        case.step(json!({ "record": format!("cast({name})"), "as": name }));
    }
    let value = |(position, value): (usize, &Passed)| match value {
        Passed::Bytes(bytes) => case.value(position, bytes),
        Passed::Memory { index, offset } => Ok(format!("array(pointer, memory_{index} + {offset})")),
        _ => Ok("array(pointer, NULL)".to_owned()),
    };
    let arguments: Vec<_> = launch.arguments.iter().map(|it| &it.value).enumerate().map(value).try_collect()?;
    let args = json!({
        "function": "launched", "arguments": arguments, "grid_x": groups[0], "grid_y": groups[1], "grid_z": groups[2],
        "block_x": block[0], "block_y": block[1], "block_z": block[2],
    });
    call(case, "cuLaunchKernel", args);
    call(case, "cuCtxSynchronize", json!({}));
    Ok(())
}

static REPORT: LazyLock<Regex> = regex!(
    r"(?m)^=+ (\S.*)\n=+ +at .*?(?: in (.*):(\d+))?\n=+ +by thread \((\d+),(\d+),(\d+)\) in block \((\d+),(\d+),(\d+)\)\n(?:=+ +(?:Access to|Address) 0x([0-9a-f]+) is (.*)\n)?"
);

/// `addresses` are those of the launch's memories.
fn accesses(launch: &Launch, addresses: &[u64], output: &str) -> Vec<Access> {
    let access = |report: regex_lite::Captures| {
        let number = |group| report.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
        let id = |axis| {
            Some(number(7 + axis)? * launch.group.get(axis)? + number(4 + axis)? + launch.size.offset.get(axis)?)
        };
        let fault = match report[1].split(' ').collect_vec()[..] {
            ["Invalid", space, verb, "of", "size", bytes, ..] => {
                let address = u64::from_str_radix(report.get(10)?.as_str(), 16).ok()?;
                let target = match space {
                    "__shared__" => Target::Local,
                    "__local__" => Target::Private,
                    _ => target(launch, addresses, address),
                };
                match (ptx_checks::fault_at(address), &report[11], target) {
                    (Some(fault), ..) => fault,
                    (_, "misaligned", _) => Fault::Misaligned(Verb::of(verb)),
                    (_, "not writable", Target::Memory { index, .. }) => Fault::WritesReadOnly(Some(index)),
                    _ => Fault::Outside { verb: Verb::of(verb), bytes: bytes.parse().ok()?, target },
                }
            }
            ["Trace/breakpoint", "trap"] => Fault::Trap,
            ["Stack", "overflow"] => Fault::StackOverflow,
            _ => return None,
        };
        // A trap outside the kernel itself is told at whatever follows it.
        let line =
            number(3).filter(|_| !report[1].ends_with("trap")).map(|number| Line::new(number, &report[2], "<kernel>"));
        Some(Access { fault, line, work_item: [0, 1, 2].map(|axis| id(axis).unwrap_or(0)) })
    };
    REPORT.captures_iter(output).filter_map(access).collect()
}

fn target(launch: &Launch, addresses: &[u64], address: u64) -> Target {
    let distance = |index: usize| {
        let (start, end) = (addresses[index], addresses[index] + launch.memories[index].operand.bytes as u64);
        start.saturating_sub(address).max(address.saturating_sub(end))
    };
    match (0..addresses.len()).min_by_key(|index| distance(*index)).filter(|index| distance(*index) < PADDING / 2) {
        Some(index) => Target::Memory { index, offset: address.wrapping_sub(addresses[index]).cast_signed() },
        None => Target::Address(address),
    }
}

#[cfg(test)]
mod tests {
    use cl_errata_model::{Form, Operand, WorkSize};
    use cl_errata_watch_protocol::capture::Memory;

    use super::*;

    #[test]
    fn a_report_gives_the_argument_the_line_and_the_work_item() {
        let memory = |bytes| Memory {
            operand: Operand { form: Form::Buffer, bytes, flags: 0 },
            start: 0,
            unwritten: Vec::new(),
        };
        let launch = Launch {
            kernel: "k".into(),
            number: 1,
            frames: Vec::new(),
            program: Program::Linked(Vec::new()).into(),
            has_stale_variables: false,
            arguments: Vec::new(),
            memories: vec![memory(16), memory(4000)],
            size: WorkSize { offset: vec![7, 0], global: vec![64, 8], local: None },
            group: vec![32, 2],
            device: Device::Nvidia(None),
        };
        let report = |headline: &str, place: &str, access: &str| {
            let lines = [headline, &format!("    at {place}"), "    by thread (5,1,0) in block (1,3,0)", access, ""];
            lines.map(|line| format!("========= {line}\n")).concat()
        };
        let (read, write) = ("Invalid __global__ read of size 8 bytes", "Invalid __global__ write of size 4 bytes");
        let output = [
            report(read, "k+0x80 in <kernel>:15", "    Access to 0x7f0000400fa0 is out of bounds"),
            report(write, "k+0x90 in own.h:3", "    Access to 0x7f0000000004 is not writable"),
            report(write, "0x90", "    Access to 0x8f0000000000 is out of bounds"),
            report("Stack overflow", "$k$f+0xf0 in <kernel>:5", "        Device Frame: k+0x70 in <kernel>:14"),
        ];
        let outside = |verb, bytes, target| Fault::Outside { verb, bytes, target };
        let wanted = [
            (outside(Verb::Reads, 8, Target::Memory { index: 1, offset: 4000 }), Some(Line::Captured(15))),
            (Fault::WritesReadOnly(Some(0)), Some(Line::InHeader("own.h".into(), 3))),
            (outside(Verb::Writes, 4, Target::Address(0x8f00_0000_0000)), None),
            (Fault::StackOverflow, Some(Line::Captured(5))),
        ];
        let found = accesses(&launch, &[0x7f00_0000_0000, 0x7f00_0040_0000], &output.concat());
        assert_eq!(found, wanted.map(|(fault, line)| Access { fault, line, work_item: [44, 7, 0] }));
    }
}
