//! Makes the PTX of NVIDIA's OpenCL into one that CUDA loads, and that behaves as it did in one launch.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use cl_errata_model::{Argument, Passed};
use itertools::Itertools;
use regex_lite::{Captures, Regex};

use super::{access::Verb, regex};

/// A bad access of private memory becomes a store to this page, which is never mapped. The offset tells of the access.
const PRIVATE_PAGE: u64 = 0x7E57 << 48;
const WRITES: u64 = 1 << 8;

pub struct Grid {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub groups: [usize; 3],
}

pub fn adapt(ptx: &str, kernel: &str, arguments: &[Argument], grid: &Grid) -> Result<String> {
    static ENVIRONMENT: LazyLock<Regex> = regex!(r"%envreg(\d+)");
    let mut parts = parts(ptx);
    // CUDA refuses a whole module for one image or sampler.
    parts.retain(|part| part.entry.is_none_or(|name| name == kernel) && !mentions_images(part));
    let entry = parts.iter().position(|part| part.entry.is_some()).context("its PTX lacks the kernel")?;
    let mut texts = parts.iter().map(|part| part.text.to_owned()).collect_vec();
    texts[entry] = with_private_checks(&with_local_arguments(&texts[entry], arguments)?);
    let line = |line: &str| match line.split_once(", function_name") {
        // An inlined function has no name here, and the sanitizer would then give no line.
        Some((place, _)) if line.trim_start().starts_with(".loc") => format!("{place}\n"),
        _ if line.starts_with(".func") && line.trim_end().ends_with(" vprintf") => format!(".extern {line}\n"),
        _ => format!("{}\n", line.replace(", texmode_independent", "")),
    };
    let text: String = texts.concat().lines().map(line).collect();
    // OpenCL's driver sets these: the first group, the first work-item, the number of groups, and the dimensions.
    let registers = [&[0; 3][..], &grid.offset, &grid.groups, &[grid.dimensions]].concat();
    let value = |found: &Captures| registers.get(found[1].parse::<usize>().ok()?).map(|value| *value as u32);
    ensure!(
        ENVIRONMENT.captures_iter(&text).all(|it| value(&it).is_some()),
        "its PTX reads a register of the driver's"
    );
    Ok(ENVIRONMENT.replace_all(&text, |found: &Captures| value(found).unwrap_or(0).to_string()).into_owned())
}

/// A function, or a line outside any.
struct Part<'p> {
    text: &'p str,
    /// The name of a kernel.
    entry: Option<&'p str>,
}

fn parts(mut ptx: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(line) = ptx.split_inclusive('\n').next() {
        let start = line.trim_start_matches(".visible ").trim_start_matches(".weak ");
        let ends = ["\n}\n", "\n;\n"].iter().filter(|_| start.starts_with(".entry") || start.starts_with(".func"));
        let length = ends.filter_map(|end| Some(ptx.find(end)? + end.len())).min().unwrap_or(line.len());
        let entry = start.strip_prefix(".entry ").and_then(|rest| rest.split(['(', '\n']).next());
        parts.push(Part { text: &ptx[..length], entry });
        ptx = &ptx[length..];
    }
    parts
}

fn mentions_images(part: &Part) -> bool {
    [".samplerref", ".texref", ".surfref", "\ttex.", "\ttxq.", "\tsust.", "\tsuq."]
        .iter()
        .any(|it| part.text.contains(it))
}

/// CUDA has no local arguments, so each becomes a variable.
fn with_local_arguments(entry: &str, arguments: &[Argument]) -> Result<String> {
    let (head, body) = entry.split_once("\n{").context("its PTX lacks the kernel")?;
    let parameters = head.lines().filter(|line| line.trim_start().starts_with(".param")).collect_vec();
    ensure!(parameters.len() == arguments.len(), "its PTX has other parameters than the kernel");
    let (mut head, mut variables, mut body) = (head.to_owned(), String::new(), body.to_owned());
    for (index, (parameter, argument)) in parameters.into_iter().zip(arguments).enumerate() {
        match (&parameter.trim_end_matches(',').split_whitespace().collect_vec()[..], &argument.value) {
            ([.., ".ptr", ".shared", ".align", alignment, name], Passed::Local(bytes)) => {
                head = head.replace(&format!(".ptr .shared .align {alignment} {name}"), name);
                // A pointer to a small type is often cast to a vector's.
                variables += &format!("\n\t.shared .align 128 .b8 cl_errata_local_{index}[{bytes}];");
                let load =
                    Regex::new(&format!(r"ld\.param\.[usb](32|64)\s+(%\w+), \[{}\];", regex_lite::escape(name)))?;
                body = load.replace_all(&body, format!("mov.u$1 $2, cl_errata_local_{index};")).into_owned();
            }
            (words, Passed::Bytes(bytes)) if words.contains(&".ptr") => {
                ensure!(bytes.iter().all(|byte| *byte == 0), "its argument {index} is an object that is not known");
            }
            _ => {}
        }
    }
    Ok(format!("{head}\n{{{variables}{body}"))
}

/// The sanitizer misses most bad accesses of a private array. All that a kernel itself may touch is in its one frame.
fn with_private_checks(entry: &str) -> String {
    static FRAME: LazyLock<Regex> = regex!(r"\.local \.align \d+ \.b8\s+(__local_depot\d+)\[(\d+)\];");
    static ACCESS: LazyLock<Regex> =
        regex!(r"(?m)^\t(ld|st)(?:\.volatile)?\.local(?:\.v(\d))?\.[a-z]+(\d+)\s[^\[\n]*\[(%rd\d+)(?:\+(-?\d+))?\].*$");
    let Some((_, [frame, size])) = FRAME.captures(entry).map(|found| found.extract()) else { return entry.to_owned() };
    let checked = |access: &Captures| {
        let number = |group, absent| access.get(group).and_then(|it| it.as_str().parse::<i64>().ok()).unwrap_or(absent);
        let (bytes, base, offset) = (number(2, 1) * number(3, 8) / 8, &access[4], number(5, 0));
        let last = size.parse::<i64>().unwrap_or(i64::MAX) - bytes;
        let sign = PRIVATE_PAGE + bytes as u64 + if &access[1] == "st" { WRITES } else { 0 };
        format!(
            "\t{{\n\t.reg .b64 %at;\n\t.reg .pred %outside;\n\tmov.u64 %at, {frame};\n\tsub.s64 %at, {base}, %at;\n\
             \tadd.s64 %at, %at, {offset};\n\tsetp.gt.u64 %outside, %at, {last};\n\tmov.u64 %at, {sign};\n\
             \t@%outside st.volatile.global.u8 [%at], 0;\n\t}}\n{}",
            &access[0]
        )
    };
    ACCESS.replace_all(entry, checked).into_owned()
}

/// The access of private memory, and its bytes, that a store to this address stands for.
pub fn private_access(address: u64) -> Option<(Verb, usize)> {
    let sign = address.checked_sub(PRIVATE_PAGE).filter(|sign| *sign < 2 * WRITES)?;
    Some((if sign >= WRITES { Verb::Writes } else { Verb::Reads }, (sign % WRITES) as usize))
}
