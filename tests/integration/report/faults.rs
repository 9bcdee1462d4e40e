//! What the report says about faulting kernels.

use super::fixture::{Fixture, ODD_CODE, assert_holds, case};

/// A kind of fault, which a refused call of clCreateBuffer keeps from happening.
fn kind(name: &str) -> String {
    format!(
        "[[case]]\nname = '{name}'\nabout = '{name}'\ntags = ['fault']\n\
         sweep = {{ finish = 'true', wait = 'false' }}\nstep = [\n\
         {{ call = 'clCreateBuffer', args = {{ context = 'context', size = 64 }}, misuse = {{ size = 32 }} }},\n\
         {{ when = '{{value}}', call = 'clFinish', args = {{ command_queue = 'queue' }}, expect = 'any' }},\n\
         {{ when = '!{{value}}', call = 'clWaitForEvents', args = {{ event_list = ['done_event'] }}, expect = 'any' }},\n\
         {{ when = '!{{value}}', as = 'a', shows = 'new-context', call = 'clCreateContext', args = {{ devices = ['device'] }}, expect = 'any' }},\n\
         {{ when = '!{{value}}', as = 'b', shows = 'new-process', call = 'clFinish', args = {{ command_queue = 'queue' }}, expect = 'any' }},\n\
         {{ when = '!{{value}}', record = '1', as = 'c', shows = 'nearby-memory-changed' }},\n]\n"
    )
}

#[test]
fn the_questions_about_faults_are_answered_from_the_snapshots() {
    let mut cases = vec![case("gl", "GL", "")];
    cases.extend(["far", "null", "trap", "near", "half", "freed"].map(kind));
    let fixture = Fixture::new("m", &cases);
    let finish = |answer: &str| format!("observed\n    clFinish -> {answer} | expected any");
    let wait = |answer: &str| {
        format!(
            "observed\n    clWaitForEvents -> {answer} | expected any\n    \
             clCreateContext \"a\" -> {answer} | expected any\n    \
             clFinish \"b\" -> CL_SUCCESS (0) | expected any"
        )
    };
    let (spoiled, fine) = (finish("CL_INVALID_COMMAND_QUEUE (-36)"), finish("CL_SUCCESS (0)"));
    let (catch_all, trapped) = (wait("unregistered (-9999)"), wait("CL_OUT_OF_RESOURCES (-5)"));
    let then_catch_all = format!("{spoiled}\n    clCreateContext \"a\" -> unregistered (-9999) | expected any");
    let unnoticed = wait("CL_SUCCESS (0)") + "\n    record \"c\" -> 1";
    let refused = "observed\n    clCreateBuffer -> CL_INVALID_KERNEL_ARGS (-52) | expected any";
    let waits =
        [("far.wait", &*catch_all), ("null.wait", &catch_all), ("trap.wait", &trapped), ("near.wait", &unnoticed)];
    let finishes = [
        ("far.finish", &*then_catch_all),
        ("null.finish", &spoiled),
        ("trap.finish", &spoiled),
        ("near.finish", &fine),
    ];
    let others = [("half.finish", &*spoiled), ("freed.finish", refused), ("freed.wait", refused), ("gl", ODD_CODE)];
    fixture.device("alpha", "Alpha", &[waits, finishes, others].concat());
    fixture.report().exits(0);
    let answers = [
        "Of 5 kinds measured: an error for 3, a refused launch for 1, success from every call for 1.",
        "1 kind, about which nothing is known here: half.",
        "2 kinds: far, null.",
        "clFinish gives CL_INVALID_COMMAND_QUEUE (-36); clWaitForEvents gives unregistered (-9999).",
        "1 case with no faulting kernel, from clCreateBuffer",
        "The 3 kinds that show fall into 2 groups",
        "The 2 that give -9999 are all alike.",
        "After an error: making a new context fails; a new process works.",
        "yes for near",
    ];
    let (page, markdown) = (fixture.read("reports/faults.html"), fixture.read("reports/alpha.md"));
    assert_holds(&page, &answers);
    assert_holds(&markdown, &answers);
    assert_holds(&markdown, &["| `freed` | clCreateBuffer: CL_INVALID_KERNEL_ARGS (-52) |"]);
    assert!(page.contains("-9999*") && !page.contains("-36*"), "only an unregistered code has a star");
}
