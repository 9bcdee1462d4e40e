//! `watch --memcheck`. The programs run on PoCL, and their launches are replayed on Oclgrind.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use serde_json::{Value, json};

use super::{Bench, driver};
use crate::support::{PROGRAM, Ran, checkout};

const JUST_PAST: &str = "4 bytes just past the end of its argument";

fn bench(program: &str) -> Bench {
    let bench = Bench::new();
    bench.compile(&format!("{program}.c"), &["-g", "-o", "app", "-lOpenCL"]);
    fs::create_dir(bench.0.path("headers")).unwrap();
    bench
}

fn memcheck(bench: &Bench, flags: &[&str], arguments: &[&str]) -> Ran {
    bench.watch(&[&["--memcheck", "--strict"], flags, &["--", "./app"], arguments].concat())
}

/// Those that a replay found.
fn accesses(bench: &Bench) -> Vec<Value> {
    bench.json()["memory_errors"].as_array().unwrap().iter().filter(|it| it["checker"].is_string()).cloned().collect()
}

#[track_caller]
fn only_access(bench: &Bench, words: &str) -> Value {
    let found = accesses(bench);
    assert!(matches!(&found[..], [only] if only["says"].as_str().unwrap().contains(words)), "{words}: {found:#?}");
    found[0].clone()
}

#[test]
fn each_kind_of_bad_access_has_its_line() {
    let (bench, folder) = (bench("memcheck_faults"), checkout().join("kernels/faults"));
    let kinds = [
        ("global-read-past-end", 15, "reads 4 bytes just past the end of its argument in, a buffer of 16 bytes"),
        ("global-read-far", 15, "reads 4 bytes at offset 17594324090880, past the end of its argument in"),
        ("global-write-past-end", 20, "writes 4 bytes just past the end of its argument out"),
        ("global-write-far", 20, "past the end of its argument out"),
        ("sub-buffer-overrun", 20, "just past the end of its argument out, a sub-buffer of 16 bytes"),
        ("read-only-write", 20, "argument out, a buffer of 4096 bytes, which was made with CL_MEM_READ_ONLY"),
        ("null-write", 20, "through its argument out, which is NULL"),
        ("constant-read-past-end", 25, JUST_PAST),
        ("constant-read-far", 25, "past the end of its argument in"),
        ("local-read-past-end", 33, "reads 4 bytes outside its local memory"),
        ("local-read-far", 33, "reads 4 bytes outside its local memory"),
        ("local-write-past-end", 40, "uses the index 4 in an array of 4"),
        ("local-write-far", 40, "writes 4 bytes outside its local memory"),
        ("private-read-past-end", 50, "reads 4 bytes outside its private memory"),
        ("private-read-far", 50, "reads 4 bytes outside its private memory"),
        ("private-write-past-end", 58, "uses the index 4 in an array of 4"),
        ("private-write-far", 58, "writes 4 bytes outside its private memory"),
        ("misaligned-write", 65, "not aligned"),
        ("atomic-misaligned", 70, "not aligned"),
        ("atomic-far", 70, "past the end of its argument out"),
        ("svm-freed", 15, "through its argument in, whose shared memory has been freed"),
        ("image-read-outside", 7, "reads the pixel (33406977, 33406977) of an image of 4 x 4"),
        ("image-write-outside", 12, "writes the pixel (33406977, 33406977) of an image of 4 x 4"),
        ("trap", 6, "reaches a trap"),
    ];
    for (kind, line, words) in kinds {
        memcheck(&bench, &[], &[folder.to_str().unwrap(), kind]);
        let access = only_access(&bench, words);
        assert_eq!((&access["kind"], &access["source"]["line"]), (&json!("out-of-bounds"), &json!(line)), "{kind}");
    }
}

#[test]
fn a_replay_has_what_the_launch_had_and_changes_no_result() {
    let bench = bench("memcheck");
    let ways = [
        ("arguments", "a or same, a buffer of 4000 bytes", 5, json!([9, 5])),
        ("local_memory", "outside its local memory", 2, json!([0])),
        ("in_order", JUST_PAST, 1, json!([0])),
        ("out_of_order", JUST_PAST, 1, json!([0])),
        ("image", JUST_PAST, 2, json!([0])),
        ("shared", "middle, in shared memory of 4000 bytes", 1, json!([0])),
        ("linked", JUST_PAST, 2, json!([1000])),
        ("header", JUST_PAST, 2, json!([1000])),
    ];
    for (way, words, line, work_item) in ways {
        let sound = memcheck(&bench, &[], &[way, "0"]).exits(0).says("replayed 1 of 1 launch, with Oclgrind");
        assert_eq!((accesses(&bench), sound.stdout), (Vec::new(), bench.plain(&["./app", way, "0"]).stdout), "{way}");
        memcheck(&bench, &[], &[way, "1"]).exits(1);
        let access = only_access(&bench, words);
        assert_eq!((&access["source"]["line"], &access["work_item"]), (&json!(line), &work_item), "{way}");
    }
    assert!(accesses(&bench)[0]["source"]["file"].as_str().unwrap().ends_with("headers/store.h"));
}

#[test]
fn a_large_launch_is_told_in_full_and_may_be_silenced() {
    let bench = bench("memcheck");
    let place = include_str!("memcheck.c").lines().position(|line| line.ends_with("/* run */")).unwrap() + 1;
    memcheck(&bench, &[], &["large", "1"])
        .exits(1)
        .says("error: k writes 4 bytes just past the end of its argument out, a buffer of 8388604 bytes\n")
        .says("  at line 1 of its source: kernel void k(global int *out) { out[get_global_id(0)] = 7; }\n")
        .says("  work-item 2097151 of 2097152, launched at ")
        .says(&format!("memcheck.c:{place}\n"));
    memcheck(&bench, &["--ignore", "out-of-bounds"], &["linked", "1"]).exits(0);
}

#[test]
fn a_read_of_unwritten_bytes_is_a_warning() {
    let bench = bench("memcheck");
    memcheck(&bench, &[], &["unwritten", "0"]).exits(0);
    assert_eq!(accesses(&bench).len(), 0);
    memcheck(&bench, &[], &["unwritten", "1"]).exits(0);
    let access = only_access(&bench, "stores a value that nothing has written");
    assert_eq!(
        [&access["kind"], &access["level"], &access["work_item"]],
        [&json!("uninitialised"), &json!("warning"), &json!([500])]
    );
}

#[test]
fn what_only_oclgrind_does_is_no_error() {
    let bench = bench("memcheck");
    memcheck(&bench, &[], &["by_version"]).exits(0).says("warning: k writes").says("another branch");
    memcheck(&bench, &[], &["partial_store"]).exits(0).says("replayed 1 of 1 launch");
    memcheck(&bench, &[], &["pointer_table"]).says("Unsupported constant pointer");
    assert_eq!(accesses(&bench).len(), 0);
}

#[test]
fn what_cannot_be_replayed_is_said_and_fails_strict() {
    let mut bench = bench("memcheck");
    memcheck(&bench, &["--memcheck-time", "1"], &["slow"]);
    assert!(bench.json()["memcheck"]["left_out"][0]["why"].as_str().unwrap().contains("the time ran out"));
    memcheck(&bench, &[], &["binary", "1"]).exits(1).says("did not replay 1 launch of k: there is no source");
    memcheck(&bench, &[], &["stored_pointer"]).exits(1).says("it follows a pointer that is stored in memory");
    assert_eq!(accesses(&bench).len(), 0);
    memcheck(&bench, &["--kernel", "kk"], &["image"])
        .exits(1)
        .says("no kernel named kk was launched; did you mean `k`?");
    bench.0.set("PATH", bench.0.path("none"));
    memcheck(&bench, &[], &["image", "1"]).exits(1).says("install Oclgrind");
    assert_eq!(bench.json()["memcheck"]["replayed"], 0);
}

#[test]
fn a_named_kernel_is_followed_to_the_launch_that_kills_the_program() {
    let bench = bench("memcheck");
    memcheck(&bench, &[], &["late", "1"]).exits(139).says("replayed 2 of 300 launches").says("--kernel k captures");
    memcheck(&bench, &["--kernel", "k"], &["late", "1"]).exits(139);
    assert_eq!(only_access(&bench, "past the end of its argument out")["launch"], 300);
    assert_eq!(bench.json()["memcheck"]["launches"], 300);
}

#[test]
fn a_kept_launch_is_a_case_and_a_c_program() {
    let mut bench = bench("memcheck");
    memcheck(&bench, &["--capture", "kept"], &["image", "0"]).exits(0);
    assert_eq!(fs::read_dir(bench.0.path("kept")).unwrap().count(), 0);
    for (number, way) in [(1, "header"), (2, "image"), (3, "shared"), (4, "pasted")] {
        let command = format!("cl-errata repro --cases kept k-{number}/launch");
        memcheck(&bench, &["--capture", "kept"], &[way, "1"]).exits(1).says(&command);
    }
    bench.0.run(&["run", "--cases", "kept", "k-3"]).exits(0).says("1 observed");
    bench.0.set("OCL_ICD_VENDORS", driver(&["oclgrind"]).0);
    bench.0.set("CL_ERRATA_DRIVER_OUTPUT", "1");
    for case in ["k-2/launch", "k-4/launch"] {
        bench.0.write("bug.c", bench.0.run(&["repro", "--cases", "kept", case]).exits(0).stdout);
        Ran::of(bench.0.command_for("cc").args(["bug.c", "-o", "bug", "-lOpenCL"])).exits(0);
        bench.plain(&["./bug"]).says("Invalid write of size 4");
    }
    bench.0.run(&["run", "--cases", "kept", "k-1"]).exits(0).says("Invalid write of size 4").says("to[at] = 7;");
}

#[test]
fn an_interruption_ends_the_replays_and_leaves_the_report() {
    let bench = bench("memcheck");
    let mut command = bench.0.command_for(PROGRAM);
    command
        .args(["watch", "--memcheck-time", "3600", "--", "./app", "slow"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut watch = command.spawn().unwrap();
    let mut lines = BufReader::new(watch.stderr.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("replaying 1 launch")).unwrap();
    bench.plain(&["sh", "-c", &format!("kill {}", watch.id())]).exits(0);
    let report: String = lines.collect();
    assert!(report.contains("the replays were interrupted"), "{report}");
    assert_eq!(watch.wait().unwrap().signal(), Some(15));
    bench.plain(&["sh", "-c", "ls $TMPDIR"]).exits(0).never_says("cl-errata");
}
