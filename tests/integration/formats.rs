//! Recordings outlast corrected expectations and new formats.

use std::fs;

use cl_errata_case::case::Catalogue;
use cl_errata_support::project::Project;

use crate::support::{
    Ran, Sandbox, checkout, files_under,
    mock::{Behaviour::*, GROUP, ID, Mock, case},
};
use serde_json::Value;

const SNAPSHOT: &str = "snapshots/mock-cpu-1.0/m.snap";

fn correct(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(from), "{from}");
    sandbox.write(file, text.replacen(from, to, 1));
}

/// As `report.json` gives it.
fn reported(sandbox: &Sandbox, case: &str, device: &str) -> Value {
    sandbox.run(&["report", "--cases", "cases"]).exits(0);
    let cases = sandbox.json("reports/report.json")["cases"].take();
    let results = cases.as_array().unwrap().iter().find(|it| it["id"] == case).unwrap()["results"].as_array().unwrap();
    results.iter().find(|result| result["devices"].as_array().unwrap().contains(&device.into())).unwrap()["status"]
        .clone()
}

#[test]
fn a_corrected_expectation_changes_the_verdict_and_is_no_regression() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    correct(&mock, "cases/m.toml", "expect = -61", "expect = -30\nas = 'relabelled'");
    mock.run_cases(&["--require-baseline"]).exits(0);
    assert!(mock.results()["zero"]["verdict"] == "wrong-code" && !mock.has_pending());

    mock.set("OCL_ICD_VENDORS", "cases");
    assert_eq!(reported(&mock, "m/zero", ID), "wrong-code");
    let before = mock.baseline();
    mock.write("old/mock/m.snap", &before);
    mock.write("old/mock/device.toml", mock.read(&format!("snapshots/{ID}/device.toml")));
    mock.run(&["rejudge", "--cases", "cases", "--check"]).exits(1).says(SNAPSHOT);
    assert_eq!(mock.baseline(), before);
    mock.run(&["rejudge", "--cases", "cases"]).exits(0);
    assert!(mock.baseline().contains(" wrong-code\n") && mock.baseline().contains("| expected CL_INVALID_VALUE (-30)"));
    mock.run(&["rejudge", "--cases", "cases", "--check"]).exits(0);
    mock.run(&["diff", "old/mock", ID, "--fail-on", "change"]).exits(0).says("The same: 1");
}

/// Cases and recordings as commit 04e0a06 had them.
fn frozen() -> Sandbox {
    let (sandbox, frozen) = (Sandbox::new(), checkout().join("tests/data/format-1"));
    for file in files_under(&frozen) {
        sandbox.write(file.strip_prefix(&frozen).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    sandbox
}

#[test]
fn format_1_counts_after_a_correction_and_after_its_migration() {
    let (sandbox, nvidia) = (frozen(), "nvidia-h100-80gb-hbm3-580.178.04");
    let diff = || sandbox.run(&["diff", "pocl-3.1", "nvidia", "--cases", "cases", "--format", "json"]).exits(0).stdout;
    assert_eq!(reported(&sandbox, "buffer-read/null-ptr", nvidia), "conforms");
    correct(&sandbox, "cases/buffer-read.toml", "expect = \"CL_INVALID_VALUE\"\ncovers = 2", "expect = -38");
    assert_eq!(reported(&sandbox, "buffer-read/null-ptr", nvidia), "wrong-code");

    let (before, report) = (diff(), sandbox.read("reports/report.json"));
    assert!(!report.contains("\"outdated\""));
    sandbox.run(&["rejudge", "--cases", "cases"]).exits(0);
    let snapshots =
        files_under(&sandbox.path("snapshots")).into_iter().filter(|file| file.extension().unwrap() == "snap");
    assert!(snapshots.map(|file| fs::read_to_string(file).unwrap()).all(|text| text.contains("snapshot, format 3")));
    assert_eq!(reported(&sandbox, "buffer-read/null-ptr", nvidia), "wrong-code");
    assert!(diff() == before && sandbox.read("reports/report.json") == report);
}

#[test]
fn no_shared_definition_or_kernel_has_changed_what_a_released_case_file_does() {
    let sandbox = Sandbox::new();
    for (folder, into) in [
        ("cases", "cases"),
        ("tests/data/released/_shared", "cases/_shared"),
        ("tests/data/released/kernels", "kernels"),
    ] {
        let folder = checkout().join(folder);
        for file in files_under(&folder).into_iter().filter(|file| !file.iter().any(|part| part == "_extensions")) {
            let inside = format!("{into}/{}", file.strip_prefix(&folder).unwrap().display());
            sandbox.write(&inside, fs::read(&file).unwrap());
        }
    }
    // Users' records count only while their cases' hashes stay the same. Add a definition in place of changing one.
    let load = |own| Catalogue::load(&Project::checkout().unwrap(), own).unwrap();
    let folder = sandbox.path("cases");
    let (released, current) = (load(Some(&folder)), load(None));
    assert_eq!(released.cases().count(), current.cases().count());
    for (released, current) in released.cases().zip(current.cases()) {
        let [then, now] = [released, current].map(|case| {
            let expected: Vec<_> = case.observed_calls().map(|call| &call.expect).collect();
            (&case.id, case.fingerprint, &case.covers, expected)
        });
        assert_eq!(then, now);
    }
}

#[test]
fn a_provenance_of_a_newer_format_is_never_overwritten() {
    let (mut mock, file) = (Mock::with(&[("switched", Switched)]), "snapshots/mock-cpu-1.0/device.toml");
    mock.record();
    correct(&mock, file, "format = 1", "format = 2\nnew = true");
    let before = (mock.read(file), mock.baseline());
    mock.switch_to(Accept);
    mock.run_cases(&[]).exits(1);
    mock.run(&["accept"]).exits(2).says("device.toml needs a newer cl-errata");
    assert_eq!((mock.read(file), mock.baseline()), before);
}

#[test]
fn only_all_of_a_whole_run_gives_a_recording_to_another_version() {
    let (mut mock, file) =
        (Mock::with(&[("a", Switched), ("b", Switched), ("c", Switched)]), "snapshots/mock-cpu-1.0/device.toml");
    mock.record();
    let before = mock.read(file);
    assert!(before.contains("CL_DEVICE_MAX_MEM_ALLOC_SIZE = 1048576"), "{before}");
    mock.set("MOCK_VERSION", "2.0");
    mock.switch_to(Accept);
    mock.run_cases(&["--baseline", ID, "m/a"]).exits(1);
    let blames_2 = |flags: &[&str]| {
        mock.run(&[&["findings", ID, "m/a", "--cases", "cases"], flags].concat())
            .exits(0)
            .says("driver version 2.0")
            .never_says("version 1.0");
    };
    blames_2(&["--pending"]);
    mock.run(&["accept"]).exits(0).says("goes on naming mock-cpu-1.0");
    blames_2(&[]);
    mock.run_cases(&["--baseline", ID]).exits(1);
    mock.run(&["accept", "m/b"]).exits(0);
    assert_eq!(mock.read(file), before);
    mock.run(&["accept"]).exits(0).never_says("goes on naming");
    assert!(!mock.path(format!("snapshots/{ID}/other-versions.toml")).exists());
    assert_eq!(mock.read(file), before.replace("driver_version = \"1.0\"", "driver_version = \"2.0\""));
}

#[test]
fn a_source_path_in_an_old_recording_reaches_no_archive_or_report() {
    let (sandbox, frozen) = (Sandbox::new(), checkout().join("tests/data/format-2"));
    for file in files_under(&frozen) {
        sandbox.write(file.strip_prefix(&frozen).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    let crashes = "snapshots/rusticl-cpu-22.3.6/crashes.toml";
    sandbox.write(crashes, sandbox.read(crashes).replace("../src/", "../Some Body/src/"));
    let flags = ["--snapshots", "snapshots"];
    sandbox
        .run(&[&["findings", "rusticl", "program-damaged/truncated.half"], &flags[..]].concat())
        .exits(0)
        .says("program.rs:")
        .never_says("Body");
    sandbox.run(&[&["pack", "rusticl", "--out", "r.tar.gz"], &flags[..]].concat()).exits(0);
    Ran::of(sandbox.command_for("tar").args(["-xOf", "r.tar.gz"])).exits(0).says("program.rs:").never_says("Body");
}

/// A user's own cases, with the snapshot that the released program recorded for them.
fn own_format_1() -> Mock {
    let mut mock = Mock::new();
    mock.switch_to(Accept);
    for (name, file) in
        [("m.toml", "cases/m.toml"), ("m.snap", SNAPSHOT), ("device.toml", "snapshots/mock-cpu-1.0/device.toml")]
    {
        mock.write(file, fs::read(checkout().join("tests/data/format-1-own").join(name)).unwrap());
    }
    mock
}

#[test]
fn a_run_is_gated_by_a_baseline_of_format_1() {
    let mut mock = own_format_1();
    let before = mock.baseline();
    mock.run_cases(&["--require-baseline"]).exits(0).says("nothing differs");
    assert!(!mock.has_pending() && mock.baseline() == before);

    correct(&mock, "cases/m.toml", "expect = -61", "expect = -30");
    mock.run_cases(&["--require-baseline"]).exits(0);
    mock.set("MOCK_ZERO_SIZE", "-38");
    mock.run_cases(&["zero", "guarded"]).exits(1);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--require-baseline"]).exits(0);
}

#[test]
fn what_format_1_dropped_is_never_guessed() {
    let mut mock = own_format_1();
    // The first call of `twice` gave -9999, and the second's answer was not kept.
    correct(&mock, "cases/m.toml", "expect = -61 # first", "expect = -9999");
    assert_eq!(reported(&mock, "m/twice", ID), "blocked");
    mock.run_cases(&["--require-baseline"]).exits(0).says("1 unchanged but with detail");
    mock.run(&["accept"]).exits(0);
    assert_eq!(reported(&mock, "m/twice", ID), "conforms");

    // Nor was the clean-up, so a death there is told, but cannot be called a regression until it has been recorded.
    mock.switch_to(DieOnRelease);
    mock.run_cases(&["--require-baseline"]).exits(0).says("clean-up clReleaseMemObject -> crash");
    mock.switch_to(Accept);
    mock.run_cases(&["--refresh"]).exits(0);
    mock.run(&["accept"]).exits(0);
    assert!(!mock.baseline().contains("format 1"), "{}", mock.baseline());
    mock.switch_to(DieOnRelease);
    mock.run_cases(&[]).exits(1);
}

#[test]
fn own_cases_do_not_hide_the_built_in_records_of_their_stem() {
    let mock = Mock::new();
    mock.write("cases/buffer-read.toml", [GROUP, &case("mine", Refuse), &case("past-end", Refuse)].concat());
    let same = || {
        mock.run(&["diff", "pocl-cpu-3.1", "pocl-cpu-7.1"])
            .exits(0)
            .stdout
            .split(" Not recorded")
            .next()
            .unwrap()
            .to_owned()
    };
    let before = same();
    mock.run_cases(&["--baseline", "pocl-cpu-3.1"]).exits(0);
    mock.run(&["accept"]).exits(0);
    assert_eq!(same(), before);

    // The mock has no queues, so every built-in case differs. None is unrecorded, and the user's own are not dropped.
    mock.run(&["run", "buffer-read/", "--baseline", "pocl-cpu-3.1", "--json", "out.json"])
        .exits(1)
        .never_says("no longer in");
    assert_eq!(mock.results()["past-end"]["baseline"], "changed");
}

#[test]
fn a_spoilt_snapshot_names_its_cause_and_cannot_steer_a_terminal() {
    let mut mock = Mock::with(&[("dies", Abort)]);
    mock.record();
    let whole = mock.baseline();
    mock.write(
        SNAPSHOT,
        whole.replace("\ndies", "\n<<<<<<< HEAD\ndies").replace("\n(end)", "=======\n>>>>>>> theirs\n(end)"),
    );
    mock.run_cases(&[]).exits(2).says("line 6 is a merge conflict marker");

    mock.set("CLICOLOR_FORCE", "1");
    for (from, to, status) in
        [("SIGABRT", "\u{1b}[2J", 1), ("clCreateBuffer", "cl\u{1b}[2J", 1), ("format 3", "format \u{1b}[2J", 2)]
    {
        mock.write(SNAPSHOT, whole.replace(from, to));
        mock.run_cases(&[]).exits(status).says("[2J").never_says("\u{1b}[2J");
    }
}

#[test]
fn a_line_of_format_1_may_come_from_any_of_several_like_steps() {
    let mock = own_format_1();
    mock.run_cases(&["guarded", "--require-baseline"]).exits(0).says("nothing differs");
}

#[test]
fn a_bare_name_means_the_newest_release() {
    let sandbox = Sandbox::new();
    let compared = |from, to| {
        let ran = sandbox.run(&["diff", from, to, "--format", "json"]).exits(0);
        let document: Value = serde_json::from_str(&ran.stdout).unwrap();
        ["from", "to"].map(|side| document[side].as_str().unwrap().to_owned())
    };
    assert_eq!(compared("rusticl", "intel"), ["rusticl-cpu-26.2.6", "intel-cpu-2026.22.10.0.01"]);
    assert_eq!(compared("pocl", "nvidia"), ["pocl-cpu-7.1", "nvidia-h100-80gb-hbm3-580.178.04"]);
    sandbox.run(&["diff", "cpu", "intel"]).exits(2).says("could mean");
}
