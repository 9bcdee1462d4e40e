//! Puts a reproducer together: what its steps need, the steps, and then the code that every reproducer has.

use itertools::Itertools;

use super::{
    body, constants, control,
    focus::{defect, focus, is_death},
    fold::{fold, version_floor},
    header,
    helpers::Helper,
    kernels,
    needs::{Callback, Needs},
    quote::{self, INDENT},
};
use crate::{
    case::{Action, BinaryOp, CALLBACK_ARGUMENTS, Case, Expected, Expr, Pass, Script, Step, Tag},
    judge::{Line, Outcome, is_cleaned_up},
    spec::{Effect, Role},
    support::files::with_plain_line_ends,
};

/// Each with a part of the program that calls for it.
const DEFINES: &[(&str, &str)] = &[
    ("", "#define _GNU_SOURCE"),
    ("", "#define CL_TARGET_OPENCL_VERSION 300"),
    ("clSetCommandQueueProperty(", "#define CL_USE_DEPRECATED_OPENCL_1_0_APIS"),
    ("", "#pragma GCC diagnostic ignored \"-Wdeprecated-declarations\""),
    ("", "#include <CL/cl.h>"),
    (" dlsym(", "#include <dlfcn.h>"),
    ("INT_MAX", "#include <limits.h>"),
    ("pthread_", "#include <pthread.h>"),
    ("signal(SIG", "#include <signal.h>"),
    ("atomic_", "#include <stdatomic.h>"),
    ("", "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>"),
    ("mmap(", "#include <sys/mman.h>\n#include <sys/wait.h>"),
    ("time(NULL)", "#include <time.h>"),
    ("", "#include <unistd.h>"),
];

const WINDOWS: &str = "#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#undef near
#undef far
static _Atomic ULONGLONG deadline;
#define alarm(seconds) (void)(deadline = GetTickCount64() + 1000 * (seconds))
#define strcasestr(text, part) ({ char *at_ = text; while (*at_ && strncasecmp(at_, part, strlen(part))) at_++; *at_; })
";

const GLOBALS: &str =
    "enum { CONFORMS = 0, VIOLATION = 1, CANNOT_TELL = 125 /* exit statuses */, SECONDS = 30, UNWRITTEN = 0x5EEDC0DE };
static struct state { const char *call; int status, has_ended; } *state; // what a crash or a hang would mean now
static cl_platform_id platform;
static cl_device_id device;
static _Thread_local __attribute__((unused)) cl_int answer, err; // of the call under test, and of the set-up
static _Thread_local __attribute__((unused)) const char *call;
";

const TWO_PROCESSES: &str = r#"SIGNATURE {
    int first = in_child(run_case, argc, argv);
    if (first != CONFORMS && state->has_ended) return first;
    puts("in a new process:");
    int second = in_child(run_in_new_process, argc, argv);
    return first == CONFORMS || (second == VIOLATION && first != VIOLATION) ? second : first;
}
"#;

const ROUNDS: &str = r#"int main(int argc, char **argv) { // not every run shows the defect, so each round is a run of its own
    enum { ROUNDS = 50 };
    int rounds = 0, violations = 0, status;
    time_t end = time(NULL) + 2 * SECONDS;
    do {
        status = one_round(argc, argv);
        rounds += status != CANNOT_TELL, violations += status == VIOLATION;
    } while (rounds > 0 && rounds < ROUNDS && time(NULL) < end);
    if (rounds) printf("violations in %d of %d rounds\n", violations, rounds);
    return violations ? VIOLATION : rounds ? CONFORMS : CANNOT_TELL;
}
"#;

/// What a recorded device did in the case.
pub struct Recorded<'a> {
    pub device: &'a str,
    /// Several, if it did not do the same each time.
    pub outcomes: &'a [Outcome],
}

/// The control and the clean-up are also made if they fail on a recorded device.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub with_control: bool,
    pub with_clean_up: bool,
    pub for_windows: bool,
    /// The program is about the defect of the one recorded device, and has only the steps that it may depend on.
    pub is_focused: bool,
    /// A mark says that the defect does not show in every run.
    pub is_flaky: bool,
}

/// A C program that makes the case's misuse pass, and exits as the judge would decide.
pub fn c_source(case: &Case, recorded: &[Recorded]) -> String {
    c_source_with(case, recorded, Options::default())
}

pub fn c_source_with(case: &Case, recorded: &[Recorded], mut options: Options) -> String {
    let defects = recorded.iter().flat_map(|device| device.outcomes).filter_map(defect).collect_vec();
    let lines = || recorded.iter().flat_map(|device| device.outcomes).flat_map(|outcome| &outcome.lines);
    let telling = if options.is_focused { defects.clone() } else { lines().collect() };
    options.with_control |= telling.iter().any(|line| matches!(line, Line::Blocker { in_control: true, .. }));
    options.with_clean_up |= defects.iter().any(|line| matches!(line, Line::CleanUp { .. }));
    options.with_clean_up &= is_cleaned_up(case);
    let mut case = case.clone();
    if let ([only], true) = (recorded, options.is_focused && !options.with_control && !options.with_clean_up) {
        focus(&mut case, only.outcomes);
    }

    let any_death_counts = options.is_focused && defects.iter().any(|line| is_death(line));
    let has_plain_memory = options.is_focused && !any_death_counts && !depends_on_pages(&case.script);
    let mut needs = Needs { any_death_counts, has_plain_memory, ..Needs::default() };
    _ = [Helper::End, Helper::DeviceInfo, Helper::PlatformInfo].map(|helper| needs.helper(helper));
    let dies_in_set_up = options.is_focused && defects.iter().any(|line| matches!(line, Line::Blocker { .. }));
    let scripts =
        [("run_case", &case.script)].into_iter().chain(case.new_process.iter().map(|it| ("run_in_new_process", it)));
    let functions =
        scripts.map(|(name, script)| functions_of(name, script, &options, dies_in_set_up, &mut needs)).collect_vec();

    let varies = |device: &Recorded| device.outcomes.len() > 1 && device.outcomes.iter().any(Outcome::deviates);
    let is_race = case.script.has_threads() || options.is_flaky || options.is_focused && recorded.iter().any(varies);
    // Threads race, so a death among them counts at a call under test.
    let between_calls = match needs.any_death_counts || case.script.has_threads() {
        true => r#"state->call = "a later step: required no crash or hang", state->status = VIOLATION"#,
        false => r#"state->call = "the set-up: required success", state->status = CANNOT_TELL"#,
    };
    let (macros, helpers): (Vec<Helper>, Vec<_>) = needs.helpers.iter().partition(|helper| helper.is_macro());
    let names = code_names(&defects);
    let text = |helper: &Helper| {
        helper.code(options.for_windows).text.replace("BETWEEN_CALLS", between_calls).replace("CODE_NAMES", &names)
    };

    let mut sections = vec![missing_from_headers(&needs) + GLOBALS + &macros.iter().map(text).join("")];
    sections.extend(helpers.iter().map(text));
    sections.extend(
        needs.blobs.iter().map(|(name, blob)| format!("static char {name}[] ={};\n", quote::initializer(&blob.bytes))),
    );
    sections.extend(needs.callbacks.values().map(counting_callback));
    sections.extend(needs.block_functions.into_iter().chain(functions));
    sections.push(with_plain_line_ends(include_str!("choose_device.c")));
    sections.extend(main(&case, is_race && !case.has(Tag::Fault) && !case.has(Tag::Hazard), options.for_windows));
    let code = sections.join("\n");
    let defines = DEFINES.iter().filter(|(part, _)| code.contains(part)).map(|(_, lines)| lines).join("\n");
    let windows = if options.for_windows { WINDOWS } else { "" };
    format!("{}{defines}\n{windows}\n{code}", header::comment(&case, recorded, &options))
}

/// Whether the driver may be sent past the end of host memory, or keeps some, whose alignment then matters.
fn depends_on_pages(script: &Script) -> bool {
    script.calls().any(|call| {
        let keeps = call.function.position_of(Role::Kept).is_some_and(|at| call.arguments[at].constant().is_none());
        keeps || call.misuse_endangers_memory() || call.function.does(Effect::SetsPointer)
    })
}

/// The function that runs the script, after that of its control.
fn functions_of(name: &str, script: &Script, options: &Options, dies_in_set_up: bool, needs: &mut Needs) -> String {
    let has_control = options.with_control && script.has_control();
    let statements = |mut script: Script, keeps_objects, needs: &mut Needs| {
        fold(&mut script);
        kernels::drop_unused(&mut script);
        body::statements(&script, needs, keeps_objects)
    };
    let expect = |text: &str, counts: bool, needs: &mut Needs| {
        let (expect, status) = (needs.helper(Helper::Expect), if counts { "VIOLATION" } else { "CANNOT_TELL" });
        format!("{INDENT}{expect}(\"{text}: required no crash or hang\", {status});\n")
    };
    let mut steps = statements(skipping_if_nothing_applies(script), options.with_clean_up, needs);
    let mut control = String::new();
    if has_control {
        let valid = statements(control::as_misuse_pass(script), true, needs);
        let finish = needs.helper(Helper::FinishCommands);
        control = format!(
            "static void {name}_control(void) {{ // the same steps with valid arguments\n{valid}{INDENT}{finish}();\n}}\n\n"
        );
        steps = format!("{INDENT}puts(\"running the control\");\n{INDENT}{name}_control();\n{steps}");
    }
    if dies_in_set_up {
        steps = expect("the set-up", true, needs) + &steps;
    }
    if options.with_clean_up {
        let floor = version_floor(script);
        let is_defined =
            script.calls().all(|call| call.expect.is_none() || *call.expected_on(floor) != Expected::Anything);
        steps += &expect("the clean-up", is_defined || needs.any_death_counts, needs);
        steps += &format!("{INDENT}{}();\n", needs.helper(Helper::CleanUp));
    }
    format!("{control}static void {name}(void) {{\n{steps}}}\n")
}

/// A device to which no observed step applies has not conformed.
fn skipping_if_nothing_applies(script: &Script) -> Script {
    let is_observed = |step: &Step| {
        matches!(step.action, Action::Check { .. } | Action::Record { .. })
            || step.call().is_some_and(|call| call.expect.is_some())
    };
    let outer = script.outer_steps(0..script.steps.len()).filter(|(_, step)| step.runs_in(Pass::Misuse));
    let observed = outer.filter(|(index, _)| script.steps[*index..script.body_of(*index).end].iter().any(is_observed));
    let guards = observed.map(|(_, step)| step.when.clone()).collect::<Option<Vec<_>>>().unwrap_or_default();
    let any = guards.into_iter().dedup().reduce(|any, next| Expr::Binary(BinaryOp::Or, any.into(), next.into()));
    let mut script = script.clone();
    script.steps.extend(any.map(|condition| {
        let action = Action::Require { condition, because: "no step under test applies to this device".to_owned() };
        Step { action, when: None, only: None, shows: None, shared_as: None }
    }));
    script
}

fn missing_from_headers(needs: &Needs) -> String {
    let typedefs = needs.typedefs.iter().map(|name| format!("typedef struct _{name} *{name};\n"));
    needs.constants.iter().map(|(name, value)| constants::fallback(name, *value)).chain(typedefs).collect()
}

fn counting_callback(Callback { name, keeps_arguments, has_steps }: &Callback) -> String {
    let (mut declarations, mut statements) = (format!("static _Atomic cl_uint {name}_calls;\n"), Vec::new());
    let positions = 0..if *keeps_arguments { CALLBACK_ARGUMENTS } else { 0 };
    let parameters = positions.clone().map(|position| format!("cl_ulong word_{position}")).join(", ");
    statements.extend(positions.map(|position| format!("{name}_arguments[{position}] = word_{position};")));
    if *keeps_arguments {
        declarations += &format!("static _Atomic cl_ulong {name}_arguments[{CALLBACK_ARGUMENTS}];\n");
    }
    if *has_steps {
        declarations += &format!("static atomic_flag {name}_has_begun;\nstatic void {name}_steps(void);\n");
        statements.push(format!("if (!atomic_flag_test_and_set(&{name}_has_begun)) {{"));
        statements.push(format!("{INDENT}const char *interrupted = call;\n{INDENT}{INDENT}{name}_steps();"));
        statements.push(format!("{INDENT}call = interrupted;\n{INDENT}}}"));
    }
    statements.push(format!("{name}_calls++;"));
    let (parameters, statements) =
        (if parameters.is_empty() { "void" } else { &parameters }, statements.join(&format!("\n{INDENT}")));
    format!("{declarations}static void CL_CALLBACK {name}({parameters}) {{\n{INDENT}{statements}\n}}\n")
}

/// A C expression that names `answer`, if it is the code that the program is about.
fn code_names(defects: &[&Line]) -> String {
    match defects.iter().filter_map(|line| line.answer()?.code()).find_map(|code| Some((code.0, code.name()?))) {
        Some((code, name)) => format!(r#"answer == {code} ? " ({name})" : """#),
        None => r#"answer == UNWRITTEN ? " (no code written)" : """#.to_owned(),
    }
}

/// The functions from the one that starts a child process to `main`.
fn main(case: &Case, is_race: bool, for_windows: bool) -> Vec<String> {
    let child =
        with_plain_line_ends(if for_windows { include_str!("child_windows.c") } else { include_str!("child_linux.c") });
    let round = format!("{}(int argc, char **argv)", if is_race { "static int one_round" } else { "int main" });
    let mut functions = match case.new_process {
        None => vec![child.replace("SIGNATURE", &round).replace("CASE_FUNCTION", "run_case")],
        Some(_) => {
            let child = child.replace("SIGNATURE", "static int in_child(void (*steps)(void), int argc, char **argv)");
            vec![child.replace("CASE_FUNCTION", "steps"), TWO_PROCESSES.replace("SIGNATURE", &round)]
        }
    };
    functions.extend(is_race.then(|| ROUNDS.to_owned()));
    functions
}
