//! A watched program behaves as it does unwatched, and what could not be checked is said.

use std::{fs, os::unix::fs::PermissionsExt};

use super::{Bench, NULL_FLUSH, driver};
use crate::support::{PROGRAM, Ran};

const SHARED: [&str; 2] = ["-shared", "-fPIC"];

impl Bench {
    fn library(&self, source: &str, name: &str, flags: &[&str]) {
        self.compile(source, &[&SHARED[..], &["-o", name], flags].concat());
    }

    fn has_null_flushes(&self, count: u64) -> bool {
        self.findings().iter().filter(|(rule, _)| rule == NULL_FLUSH).map(|(_, count)| count).sum::<u64>() == count
    }
}

#[test]
fn a_sanitizer_sees_none_of_our_reads() {
    let mut bench = Bench::new();
    bench.compile("builder.c", &["-fsanitize=address", "-o", "builder", "-lOpenCL"]);
    // Strings then lie on the real stack, or on the heap.
    for use_after_return in ["0", "1"] {
        bench.0.set("ASAN_OPTIONS", format!("detect_leaks=0:detect_stack_use_after_return={use_after_return}"));
        bench.watch(&["--strict", "./builder", "valid"]).exits(0).never_says("AddressSanitizer");
    }
}

#[test]
fn a_leak_checker_finds_nothing_of_ours() {
    let bench = Bench::new();
    bench.compile("notified.c", &["-fsanitize=leak", "-o", "notified", "-lOpenCL"]);
    bench.plain(&["./notified"]).exits(0);
    bench.watch(&["./notified"]).exits(0).never_says("LeakSanitizer");
}

#[test]
fn a_contexts_callback_gets_what_the_driver_passes() {
    let mut bench = Bench::new();
    bench.0.set("OCL_ICD_VENDORS", driver(&["oclgrind"]).0);
    bench.compile("notified.c", &["-o", "notified", "-lOpenCL"]);
    let plain = bench.plain(&["./notified"]).exits(0).says("user_data");
    assert_eq!(bench.watch(&["./notified"]).exits(0).stdout, plain.stdout);
}

#[test]
fn a_finding_gets_out_whatever_the_program_gives_up() {
    let bench = Bench::new();
    bench.compile("confined.c", &["-g", "-o", "confined", "-lOpenCL"]);
    fs::set_permissions(bench.0.path("."), fs::Permissions::from_mode(0o755)).unwrap();
    let all = "environment root user descriptors";
    for steps in [all, &format!("call {all}"), &format!("call {all} fork fork fork fork fork fork"), "user exec"] {
        let command = ["--strict", "./confined"].into_iter().chain(steps.split(' ')).collect::<Vec<_>>();
        bench.watch(&command).exits(1).says("confined.c:").never_says("not all was checked");
        assert!(bench.has_null_flushes(1), "{steps}");
    }
}

#[test]
fn a_process_for_which_there_is_no_room_fails_strict() {
    let bench = Bench::new();
    // To the command, a limit on the size of its files is a full disk.
    let program = "prlimit --pid $PPID --fsize=1; for run in 1 2 3 4 5 6; do ./program flush; done";
    let shell = format!("trap '' XFSZ; exec \"$0\" watch --strict --ignore clFlush sh -c '{program}'");
    bench
        .plain(&["sh", "-c", &shell, PROGRAM])
        .exits(1)
        .says("4 calls silenced")
        .says("2 of the processes could not be watched");
}

#[test]
fn a_child_that_outlives_the_program_is_watched_or_told_of() {
    let bench = Bench::new();
    bench.watch(&["sh", "-c", "(while kill -0 $$; do :; done; ./program flush) 2>&- &"]).exits(0);
    assert!(bench.has_null_flushes(1));
    let late = "./program flush; watch=$PPID; (while [ -e /proc/$watch/exe ]; do sleep 0.1; done; ./program wild) &";
    let mut command = bench.0.command_for(PROGRAM);
    command.env("TMPDIR", bench.0.path("."));
    command.args(["watch", "--strict", "--ignore", "clFlush", "sh", "-c", late]);
    let ran = Ran::of(&mut command).exits(1).says("outlives the program").never_says("LD_PRELOAD");
    assert_eq!(ran.stdout, "-36\n");
}

#[test]
fn each_caller_keeps_its_own_loader() {
    let bench = Bench::new();
    bench.compile("opener.c", &["-o", "opener", "-ldl"]);
    // Bound late through a table of jumps, and at once through one that is read-only.
    for (number, binding) in [(1, ["-Wl,-z,lazy", "-fplt"]), (2, ["-Wl,-z,now,-z,relro", "-fno-plt"])] {
        let loader = format!("libOpenCL-{number}.so");
        bench.library("tiny_loader.c", &loader, &[&format!("-DNUMBER={number}")]);
        bench.library("plug_in.c", &format!("{number}.so"), &[&binding[..], &[&loader, "-Wl,-rpath,$ORIGIN"]].concat());
    }
    let command = ["./opener", "./1.so", "./2.so", "libOpenCL.so.1", "./libOpenCL-1.so", "./2.so"];
    assert_eq!(bench.watch(&command).exits(0).stdout, "loaded before: 0\n1\n2\n-36\n1\n2\n");
    assert_eq!(bench.findings().iter().map(|(_, count)| count).sum::<u64>(), 5);
}

#[test]
fn a_loader_that_cannot_be_hooked_fails_strict() {
    let bench = Bench::new();
    bench.compile("opener.c", &["-o", "opener", "-ldl"]);
    bench.library("tiny_loader.c", "libOpenCL-bare.so", &["-DNUMBER=1", "-nostartfiles"]);
    let command = ["--strict", "--ignore", "clFinish", "./opener", "libOpenCL.so.1", "./libOpenCL-bare.so"];
    bench.watch(&command).exits(1).says("loader could not be hooked");
}

#[test]
fn names_are_bound_as_they_are_unwatched() {
    let mut bench = Bench::new();
    bench.library("own_pointer.c", "own-pointer.so", &[]);
    bench.library("dlsym_hook.c", "hook.so", &[]);
    bench.compile("prober.c", &["-o", "prober", "own-pointer.so", "-Wl,-rpath,$ORIGIN", "-ldl"]);
    let absent = "absent\nabsent\nabsent\nweak: absent\nown pointer: 7\n";
    assert_eq!(bench.watch(&["./prober"]).exits(0).stdout, format!("{absent}hook: off\n"));
    bench.0.set("LD_PRELOAD", bench.0.path("hook.so"));
    assert_eq!(bench.watch(&["./prober"]).exits(0).stdout, format!("{absent}hook: on\n"));
}

fn with_builds_printed() -> Bench {
    let mut bench = Bench::new();
    bench.compile("builder.c", &["-o", "builder", "-lOpenCL"]);
    bench.library("talker.c", "talker.so", &["-ldl"]);
    bench.0.set("LD_PRELOAD", bench.0.path("talker.so"));
    bench
}

#[test]
fn the_private_build_is_timely_and_silent() {
    let bench = with_builds_printed();
    let ran = bench.watch(&["--strict", "./builder", "valid"]).exits(0);
    assert_eq!(ran.stdout, "build -I .\nbuild -I . -w -cl-kernel-arg-info\n1 notices\n");
    bench.watch(&["--strict", "./builder", "mistake"]).exits(1).says("(int value), arg_size = 8");
    // A program that does not wait for its build may be in a callback, where it must not.
    let ran = bench.watch(&["--strict", "./builder", "callback"]).exits(0).says("the types of the arguments of take");
    assert_eq!(ran.stdout, "build -I .\n1 notices\n");
}

#[test]
fn a_later_run_finds_the_same_with_no_private_build() {
    let mut bench = with_builds_printed();
    bench.0.set("XDG_CACHE_HOME", bench.0.path("cache"));
    let builds = |flags: &str, mistake: &str| {
        let flags = format!("POCL_EXTRA_BUILD_FLAGS={flags}");
        let ran = bench.watch(&["env", &flags, "./builder", "mistake", "kernel void take(TYPE value) {}"]);
        ran.exits(0).says(mistake).says("1 error").stdout.matches("build ").count()
    };
    assert_eq!(builds("-DTYPE=int", "(int value), arg_size = 8"), 2);
    assert_eq!(builds("-DTYPE=int", "(int value), arg_size = 8"), 1);
    assert_eq!(builds("-DTYPE=long", "(long value), arg_size = 4"), 2);
}

#[test]
fn an_inner_watch_takes_over() {
    let bench = Bench::new();
    let nested = |step| bench.watch(&["--strict", PROGRAM, "watch", "./program", step]);
    nested("valid").exits(0).says("the inner `watch` has checked").never_says("error:");
    nested("flush").exits(1).says("1 error and 0 warnings in 1 OpenCL call");
}

#[test]
fn json_on_standard_output_stands_alone() {
    let ran = Bench::new().0.run(&["watch", "--json", "-", "sh", "-c", "echo the output"]).exits(0);
    let json: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    for list in ["portability", "memory_errors", "leaks"] {
        assert_eq!(json[list], serde_json::json!([]), "{list}");
    }
    assert!(ran.stderr.contains("the output"));
}
