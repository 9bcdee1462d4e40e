//! Oclgrind builds a source with its own macros, and so may take another branch of an `#if` than the device did.

use cl_errata_watch_protocol::capture::Line;

use crate::repro::quote::words;

/// Such as `__OPENCL_VERSION__` or `cl_khr_fp64`. A header's guard is tested with `#ifndef`, and defined at once.
fn is_compilers(name: &str, lines: &[&Line]) -> bool {
    let defines = |line: &&Line| directive(line).is_some_and(|words| words.take(2).eq(["define", name]));
    ["__", "cl_", "CL_VERSION_", "FP_FAST_"].iter().any(|prefix| name.starts_with(prefix)) && !lines.iter().any(defines)
}

fn directive(line: &Line) -> Option<impl Iterator<Item = &str>> {
    line.text.trim_start().strip_prefix('#').map(words)
}

/// Whether an `#if` on one of the compiler's macros holds code up to the last of these lines, or a macro that it names.
pub fn depends_on_compiler(lines: &[&Line]) -> bool {
    let Some(last) = lines.last() else { return false };
    let (mut open, is_used) = (Vec::<bool>::new(), |name| words(&last.text).any(|word| word == name));
    lines.iter().any(|line| {
        let Some(mut rest) = directive(line) else { return open.contains(&true) && line.text.contains([';', '{']) };
        match rest.next() {
            Some("if" | "ifdef" | "ifndef") => open.push(rest.any(|name| is_compilers(name, lines))),
            Some("elif") => _ = open.last_mut().map(|tests| *tests |= rest.any(|name| is_compilers(name, lines))),
            Some("endif") => _ = open.pop(),
            Some("define") => return open.contains(&true) && rest.next().is_some_and(is_used),
            _ => {}
        }
        false
    }) || open.contains(&true)
}

#[test]
fn only_a_branch_that_reaches_the_line_counts() {
    let depends = |source: &str| {
        let lines = Vec::from_iter(source.lines().map(|text| Line { text: text.to_owned(), file: None, number: 1 }));
        depends_on_compiler(&Vec::from_iter(&lines))
    };
    assert!(depends("#if __OPENCL_VERSION__ >= 200\n#else\n #if N\no[1] = 0;"));
    assert!(depends("#if N\n#elif defined(cl_khr_fp64)\n#define S 2\n#endif\no[S] = 0;"));
    assert!(depends("#ifdef __x86_64__\nif (i > 9) return;\n#endif\no[i] = 0;"));
    assert!(!depends("#ifdef cl_khr_fp64\n#define REAL double\n#endif\no[S] = 0;"));
    assert!(!depends("#ifndef __OWN_H\n#define __OWN_H\n#if N\no[1] = 0;"));
}
