//! Puts a reproducer together: what its steps need, the steps, and then the code that every reproducer has.

use itertools::Itertools;

use super::{
    body, constants, header,
    helpers::{CODE_TABLE, Helper, HelperCode},
    needs::Needs,
    notation::callback_name,
    quote::{self, INDENT, WIDTH},
};
use crate::{
    case::{Case, Expectation, Expected},
    spec::{Code, REGISTERED, Registered},
};

const INCLUDES: &str = "
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
";

const DEVICE: &str = "static cl_platform_id platform;\nstatic cl_device_id device;\n";
const CHOOSE_DEVICE: &str = include_str!("choose_device.c");

const ONE_PROCESS: &str = "
    choose_device(argc, argv);
    run_case();";

const TWO_PROCESSES: &str = r#"
    int status = 0;
    if (fork() == 0) {
        alarm(60); /* the second process runs even if this one hangs */
        choose_device(argc, argv);
        run_case();
        _Exit(0);
    }
    wait(&status);
    if (WIFSIGNALED(status)) printf("the first process died: %s\n", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == 2 || WEXITSTATUS(status) == 77) return WEXITSTATUS(status);
    puts("in a new process:");
    choose_device(argc, argv);
    run_in_new_process();"#;

/// A C program that makes the case's misuse pass, and prints what the driver answers.
pub fn c_source(case: &Case) -> String {
    let mut needs = Needs::default();
    let scripts =
        [("run_case", &case.script)].into_iter().chain(case.new_process.iter().map(|s| ("run_in_new_process", s)));
    let functions = scripts
        .map(|(name, script)| format!("static void {name}(void)\n{{\n{}}}\n", body::statements(script, &mut needs)));
    let functions = functions.collect_vec();
    let helpers = needs.helpers.iter().map(|helper| helper.code()).collect_vec();
    let code_table = if needs.helpers.contains(&Helper::CodeName) { code_table(case) } else { String::new() };

    let mut sections = vec![header::comment(case) + INCLUDES, missing_from_headers(&needs), DEVICE.to_owned()];
    sections.push(helpers.iter().map(declaration).join(""));
    sections.extend(
        needs.blobs.iter().map(|(name, blob)| format!("static char {name}[] ={};\n", quote::initializer(&blob.bytes))),
    );
    sections.extend(needs.callbacks.iter().map(|number| counting_callback(*number, &needs)));
    sections.extend(functions);
    sections.push("/* ---- The rest is support code. ---- */\n".to_owned());
    for HelperCode { head, body, .. } in helpers.iter().filter(|helper| !helper.body.is_empty()) {
        sections.push(format!("{head}\n{{{}\n}}\n", body.replace(CODE_TABLE, &code_table)));
    }
    sections.extend([CHOOSE_DEVICE.to_owned(), main(case)]);
    sections.iter().filter(|section| !section.is_empty()).join("\n")
}

fn missing_from_headers(needs: &Needs) -> String {
    let typedefs = needs.typedefs.iter().map(|name| format!("typedef struct _{name} *{name};\n"));
    needs.constants.iter().map(|(name, value)| constants::fallback(name, *value)).chain(typedefs).collect()
}

fn declaration(helper: &HelperCode) -> String {
    let head = format!("{}{}", helper.head, if helper.body.is_empty() { "" } else { ";" });
    if helper.purpose.is_empty() { head + "\n" } else { format!("{head:60} /* {} */\n", helper.purpose) }
}

fn counting_callback(number: u8, needs: &Needs) -> String {
    let name = callback_name(number);
    if !needs.statuses.contains(&number) {
        return format!(
            "static _Atomic cl_uint {name}_calls;\nstatic void CL_CALLBACK {name}(void) {{ {name}_calls++; }}\n"
        );
    }
    format!(
        "static _Atomic cl_uint {name}_calls;
static _Atomic cl_int {name}_status;
static void CL_CALLBACK {name}(cl_event event, cl_int status)
{{
    (void)event;
    {name}_status = status;
    {name}_calls++;
}}
"
    )
}

/// Names the core codes, those that the case expects, and those of the extensions whose functions it calls.
fn code_table(case: &Case) -> String {
    let calls = || [&case.script].into_iter().chain(&case.new_process).flat_map(|script| script.calls());
    let extensions = calls().filter_map(|call| call.function.extension()).collect_vec();
    let expected = calls().flat_map(|call| &call.expect).flat_map(Expectation::alternatives).flat_map(Expected::codes);
    let expected = expected.collect_vec();
    let is_relevant = |code: &&Registered| {
        expected.contains(&&Code(code.value)) || code.extension.is_some_and(|name| extensions.contains(&name))
    };
    let (added, core): (Vec<_>, Vec<_>) =
        REGISTERED.iter().unique_by(|code| code.value).partition(|code| constants::may_be_missing(code.name));
    let core = quote::pack(core.iter().map(|code| format!("N({})", code.name.trim_start_matches("CL_"))), WIDTH);
    let added =
        added.into_iter().filter(is_relevant).map(|code| format!("case {}: return \"{}\";", code.value, code.name));
    core.into_iter().chain(added).map(|line| format!("{INDENT}{line}")).join("\n")
}

fn main(case: &Case) -> String {
    let run = if case.new_process.is_some() { TWO_PROCESSES } else { ONE_PROCESS };
    format!(
        "int main(int argc, char **argv)
{{
    setvbuf(stdout, NULL, _IONBF, 0); /* a crash must not lose a line */{run}
    _Exit(0); /* commands may still be running, and a driver's exit handlers are not under test */
}}
"
    )
}
