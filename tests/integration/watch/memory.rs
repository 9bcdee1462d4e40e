//! Mistakes of order and memory, and leaks. The programs' comments say which lines are to be named, and as what.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use super::Bench;
use crate::support::{Ran, checkout};

/// A line, and what is said of it.
type Named = BTreeSet<(u64, String)>;

fn built(source: &str) -> Bench {
    let bench = Bench::new();
    bench.compile(source, &["-g", "-o", "memory", "-pthread", "-lOpenCL"]);
    bench
}

fn marked(source: &str) -> Named {
    let text = fs::read_to_string(checkout().join("tests/integration/watch").join(source)).unwrap();
    let comments = (1..).zip(text.lines()).filter_map(|(at, line)| Some((at, line.split_once("; /* ")?.1)));
    let marks = comments.map(|(at, comment)| (at, comment.trim_end_matches(" */").to_owned()));
    marks.filter(|(_, mark)| mark != "missed").collect()
}

fn named(bench: &Bench) -> Named {
    let (json, text) = (bench.json(), |value: &Value| value.as_str().unwrap().to_owned());
    let each = |list: &str| json[list].as_array().unwrap().iter().map(|it| (it["place"]["line"].as_u64().unwrap(), it));
    let errors = each("memory_errors").map(|(at, it)| (at, format!("{} {}", text(&it["level"]), text(&it["kind"]))));
    errors.chain(each("leaks").map(|(at, it)| (at, format!("leak {} {}", text(&it["type"]), it["count"])))).collect()
}

/// Gives the run with the mistakes.
fn names_only_the_mistakes(bench: &Bench, source: &str, flags: &[&str]) -> Ran {
    bench.watch(&[flags, &["--strict", "--fail-on-leaks", "./memory", "fixed"]].concat()).exits(0);
    assert_eq!(named(bench), Named::new());
    let ran = bench.watch(&[flags, &["--strict", "./memory"]].concat()).exits(1);
    assert_eq!(named(bench), marked(source));
    ran
}

#[test]
fn mistakes_from_public_reports_are_named_with_both_places() {
    let source = "memory_reported.c";
    names_only_the_mistakes(&built(source), source, &[])
        .says("error: clEnqueueReadBuffer reads a buffer that clEnqueueFillBuffer writes, and nothing orders the two")
        .says("races with: clEnqueueFillBuffer at")
        .says("or a barrier between them")
        .says("memory: the argument from, a buffer of 256 bytes, made at")
        .says("5 cl_kernel from clCreateKernel at ");
}

#[test]
fn each_check_stops_at_the_valid_program_and_waiting_after_launches_hides_nothing() {
    let source = "memory_edges.c";
    names_only_the_mistakes(&built(source), source, &["--sync"])
        .says("nothing has written bytes 64 to 255 of a buffer");
}

#[test]
fn a_kind_can_be_silenced_and_leaks_fail_only_on_request() {
    let bench = built("memory_reported.c");
    let errors = ["--ignore", "unordered", "--ignore", "host-memory", "--ignore", "freed-in-use"];
    bench.watch(&[&errors[..], &["--strict", "./memory"]].concat()).exits(0).says("note: never released: 1 cl_event");
    bench.watch(&["--fail-on-leaks", "./memory"]).exits(1).says("error: never released: 1 cl_event, 5 cl_kernel");
    bench.watch(&["--fail-on-leaks", "--ignore", "leak", "./memory"]).exits(0).never_says("never released");
}
