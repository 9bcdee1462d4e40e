//! Makes the PTX of NVIDIA's OpenCL into one that CUDA loads, and that behaves as it did in one launch.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use cl_errata_model::{Argument, Passed};
use itertools::Itertools;
use regex_lite::{Captures, Regex};

use super::{ptx_checks, regex};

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
    // CUDA's own function cannot take OpenCL's formats, and the program has printed it all already.
    let text = |part: &Part| match part.text.strip_suffix(";\n").filter(|head| head.contains(") vprintf\n")) {
        Some(head) => format!("{head}{{\n\tst.param.b32 [func_retval0], 0;\n\tret;\n}}\n"),
        None => part.text.to_owned(),
    };
    let mut texts = parts.iter().map(text).collect_vec();
    texts[entry] = with_local_arguments(&texts[entry], arguments)?;
    ptx_checks::add(&mut texts, entry);
    let line = |line: &str| match line.split_once(", function_name") {
        // An inlined function has no name here, and the sanitizer would then give no line.
        Some((place, _)) if line.trim_start().starts_with(".loc") => format!("{place}\n"),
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

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "\
.target sm_90, texmode_independent
.func  (.param .b32 func_retval0) vprintf
(
\t.param .b64 vprintf_param_0
)
;
.global .samplerref edge = { filter_mode = nearest };
.entry pictures(
\t.param .texref pictures_param_0
)
{
\tret;
}
.entry k(
\t.param .u64 .ptr .global .align 4 k_param_0,
\t.param .u64 .ptr .shared .align 4 k_param_1
)
{
\tld.param.u64 \t%rd2, [k_param_1];
\t.loc\t1 5 0, function_name $L__info_string0, inlined_at 1 9 0
\tmov.b32 \t%r1, %envreg4;
\tmov.b32 \t%r2, %envreg6;
\tret;
}
";

    fn adapted(module: &str, first: Passed) -> Result<String> {
        let arguments = [first, Passed::Local(96)].map(|value| Argument { name: None, value });
        adapt(module, "k", &arguments, &Grid { dimensions: 2, offset: [0, 70, 0], groups: [12, 1, 1] })
    }

    #[test]
    fn what_opencl_would_supply_is_put_in() {
        let text = adapted(MODULE, Passed::Null).unwrap();
        let wanted = [
            ".target sm_90\n",
            "vprintf_param_0\n)\n{\n",
            "\t.param .u64 k_param_1\n",
            ".shared .align 128 .b8 cl_errata_local_1[",
            "mov.u64 %rd2, cl_errata_local_1;",
            "\t.loc\t1 5 0\n",
            "%r1, 70;",
            "%r2, 12;",
        ];
        wanted.into_iter().for_each(|part| assert!(text.contains(part), "{part}: {text}"));
        assert!(!text.contains("pictures") && !text.contains("edge"), "{text}");
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        assert!(adapted(MODULE, Passed::Bytes(vec![1; 8])).is_err());
        assert!(adapted(&MODULE.replace("envreg4", "envreg12"), Passed::Null).is_err());
    }
}
