//! Baselines: recording, comparing and accepting.

use std::fs;

use crate::support::mock::{Behaviour::*, GROUP, ID, Mock, case};

#[test]
fn a_device_with_no_baseline_neither_passes_nor_fails() {
    let mut mock = Mock::with(&[("a", Accept)]);
    mock.set("CI", "true");
    mock.run_cases(&[]).exits(0).says("no baseline").says("cl-errata accept --device mock-cpu-1.0");
    assert!(mock.has_pending());
    mock.run_cases(&["--require-baseline"]).exits(1);
    mock.run(&["accept", "--device", "MOCK"]).exits(0).says("accepted 1 snapshot");
    mock.run_cases(&["--require-baseline"]).exits(0).says("nothing differs");
    mock.run_cases(&["--strict"]).exits(1);
    assert!(!mock.has_pending());
}

#[test]
fn a_changed_answer_fails_with_the_old_and_the_new_until_accepted() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    let recorded = mock.baseline();
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&[])
        .exits(1)
        .says("m/zero: About zero\n- conforms\n-     clCreateBuffer -> CL_INVALID_BUFFER_SIZE (-61) | expected")
        .says("+ wrong-code\n+     clCreateBuffer -> CL_INVALID_VALUE (-30) | expected CL_INVALID_BUFFER_SIZE (-61)")
        .says("cl-errata accept");
    assert_eq!(mock.baseline(), recorded);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&[]).exits(0);
    mock.set("MOCK_ZERO_SIZE", "-61");
    mock.run_cases(&[]).exits(1).says("+ conforms");
}

#[test]
fn a_pending_change_goes_when_the_answer_comes_back() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&[]).exits(1);
    mock.set("MOCK_ZERO_SIZE", "-61");
    mock.run_cases(&[]).exits(0);
    assert!(!mock.has_pending() && !mock.path(format!("snapshots/{ID}/device.toml.new")).exists());
}

#[test]
fn a_new_or_changed_case_is_unrecorded_and_a_reworded_one_is_not() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.record();
    mock.write(
        "cases/m.toml",
        mock.read("cases/m.toml").replace("About a", "Reworded").replace("-61", "'invalid_buffer_size'"),
    );
    mock.run_cases(&["--require-baseline"]).exits(0);
    mock.write_cases(&[("a", Accept), ("b", Refuse)]);
    mock.run_cases(&[]).exits(0).says("2 unrecorded");
    mock.run_cases(&["--require-baseline"]).exits(1);
}

#[test]
fn only_a_whole_run_drops_records() {
    let mut mock = Mock::with(&[("kept", Refuse), ("rerun", Refuse), ("removed", Refuse)]);
    mock.record();
    mock.write_cases(&[("kept", Refuse), ("rerun", Refuse)]);
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&["rerun"]).exits(1);
    mock.run(&["accept"]).exits(0);
    assert_eq!((mock.baseline().matches(" conforms").count(), mock.baseline().matches(" wrong-code").count()), (2, 1));
    mock.run_cases(&[]).exits(1).says("1 no longer in the catalogue");
    mock.run(&["accept"]).exits(0);
    assert!(!mock.baseline().contains("removed"));
}

#[test]
fn an_outcome_that_varies_is_recorded_as_a_set_and_any_member_matches() {
    let mock = Mock::with(&[("varies", Alternate)]);
    mock.record();
    assert!(
        mock.baseline().contains(" conforms\n") && mock.baseline().contains("\n  or wrong-code\n"),
        "{}",
        mock.baseline()
    );
    let verdicts = [(); 2].map(|()| {
        mock.run_cases(&["--require-baseline"]).exits(0);
        mock.results()["varies"]["verdict"].clone()
    });
    assert_ne!(verdicts[0], verdicts[1]);
}

#[test]
fn quick_leaves_out_recorded_crashes_and_hangs() {
    let mock = Mock::with(&[("crashes", Abort), ("hangs", Hang), ("plain", Accept)]);
    mock.record();
    mock.run_cases(&["--quick"]).exits(0).says("--quick left out 2");
    assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), ["plain"]);
    assert!(!mock.has_pending());
    mock.run_cases(&["--quick", "crashes"]).exits(0).says("nothing was compared").never_says("nothing differs");
}

#[test]
fn quick_leaves_out_a_context_of_its_own_only_on_a_gpu() {
    let mut mock = Mock::new();
    let own_context = "before = [{ call = 'clCreateContext', args = { devices = ['device'] } }]\n";
    mock.write("cases/m.toml", [GROUP, &case("own", Refuse), own_context, &case("plain", Refuse)].concat());
    mock.run_cases(&["--quick"]).exits(0).never_says("left out");
    mock.set("MOCK_GPUS", "1");
    mock.run_cases(&["--quick"]).exits(0).says("--quick left out 1");
}

#[test]
fn a_new_driver_version_is_shown_beside_the_nearest_recorded_one() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    for version in ["1.0", "7.0"] {
        mock.set("MOCK_VERSION", version);
        mock.record();
    }
    mock.set("MOCK_VERSION", "1.2+build5");
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&[]).exits(0).says("no baseline for mock-cpu-1.2").says("1 of 1 results differ from mock-cpu-1.0");
    mock.run_cases(&["--baseline", ID]).exits(1);
    mock.run(&["accept", "--device", ID]).exits(0).says("mock-cpu-1.2: left pending");
    assert!(mock.read("snapshots/mock-cpu-1.0/device.toml").contains("1.2+build5"));
    mock.run_cases(&["--baseline", ID]).exits(0);
    mock.run_cases(&["--baseline", "../elsewhere"]).exits(2);
}

#[test]
fn diff_sorts_changes_into_regressions_and_fixes() {
    let mut mock = Mock::with(&[("zero", Refuse), ("same", Accept)]);
    for (version, code) in [("1.0", "-61"), ("2.0", "-30"), ("3.0", "-9999")] {
        mock.set("MOCK_VERSION", version);
        mock.set("MOCK_ZERO_SIZE", code);
        mock.record();
    }
    mock.run(&["diff", "mock-1", "mock-cpu-2.0"])
        .exits(0)
        .says("Regressions (1)\n  m/zero")
        .says("The same: 1")
        .never_says("m/same");
    mock.run(&["diff", "snapshots/mock-cpu-2.0", "mock-1"]).exits(0).says("Fixes (1)");
    mock.run(&["diff", "mock-2", "mock-3", "--format", "markdown"])
        .exits(0)
        .says("### Other changes (1)")
        .says(r"CL\_INVALID\_VALUE");
    mock.run(&["diff", "mock", "mock-1"]).exits(0).says("- mock-cpu-3.0");
    mock.run(&["diff", "mock-9", "mock-1"]).exits(2).says("mock-cpu-3.0");
}

#[test]
fn a_damaged_snapshot_is_named_and_never_accepted() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    let (whole, path) = (mock.baseline(), format!("snapshots/{ID}/m.snap"));
    for damaged in
        [&whole[..whole.len() - 8], &whole.replace("conforms", "fine"), &whole.replace("format 3", "format 4"), ""]
    {
        mock.write(&path, damaged);
        mock.run_cases(&[]).exits(2).says(&path);
        assert_eq!(mock.baseline(), damaged);
    }
    mock.write(&path, whole.replace('\n', "\r\n"));
    mock.run_cases(&["--require-baseline"]).exits(0);

    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&[]).exits(1);
    fs::write(mock.path(format!("{path}.new")), &whole[..60]).unwrap();
    mock.run(&["accept"]).exits(2).says("m.snap.new is damaged");
    assert!(mock.baseline().contains("conforms"));
}

#[test]
fn junit_fails_what_the_run_fails_and_keeps_text_as_text() {
    let mut mock = Mock::with(&[("zero", Refuse), ("known", Accept)]);
    mock.write("cases/m.toml", mock.read("cases/m.toml").replace("'About zero'", r#""<b> & ]]> \u0001""#));
    mock.record();
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&["--junit", "out.xml"]).exits(1);
    let xml = mock.read("out.xml");
    assert!(
        xml.contains(r#"tests="2""#) && xml.contains(r#"failures="1""#) && xml.contains("&lt;b&gt; &amp; ]]&gt;"),
        "{xml}"
    );
    assert!(!xml.contains("<b>") && !xml.contains(['\u{1}', '\u{1b}']));
}

/// `broken` conformed and now has a wrong code, `mended` did the reverse, and `new` is not recorded.
fn with_a_regression_and_a_fix() -> Mock {
    let mut mock = Mock::with(&[("broken", Refuse), ("mended", Switched)]);
    mock.switch_to(Accept);
    mock.record();
    mock.write_cases(&[("broken", Refuse), ("mended", Switched), ("new", Accept)]);
    mock.switch_to(Flood);
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock
}

#[test]
fn a_run_ends_with_regressions_and_then_fixes() {
    let mock = with_a_regression_and_a_fix();
    let said = mock.run_cases(&[]).exits(1).says("2 changed (1 regression, 1 fix), 1 unrecorded").stdout;
    let places = ["m/new", "Regressions (1)\n\nm/broken", "Fixes (1)\n\nm/mended"].map(|text| said.find(text).unwrap());
    assert!(places.is_sorted(), "{said}");
    assert_eq!(
        (&mock.results()["broken"]["change"], &mock.results()["mended"]["change"]),
        (&"regression".into(), &"fix".into())
    );
    mock.run_cases(&["--fail-on", "regression"]).exits(1);
    mock.run_cases(&["--fail-on", "regression", "--skip", "broken"]).exits(0).says("1 fix");
    mock.run_cases(&["--skip", "broken"]).exits(1);
}

#[test]
fn accept_says_what_it_takes_and_leaves_the_rest() {
    let mock = with_a_regression_and_a_fix();
    mock.run_cases(&[]).exits(1);
    mock.run_cases(&["mended"]).exits(1).says("2 more results from earlier runs");
    let before = mock.baseline();
    mock.run(&["accept", "--dry-run"])
        .exits(0)
        .says("would accept")
        .says("1 regression\n    m/broken\n  1 fix\n    m/mended");
    mock.run(&["accept", "mendde"]).exits(2).says("nothing that is pending matches");
    assert_eq!(mock.baseline(), before);

    mock.run(&["accept", "--fixes"]).exits(0).says("m/mended").says("left pending: 1 regression, 1 new record");
    mock.run_cases(&["mended"]).exits(0);
    mock.run(&["accept", "new"]).exits(0).never_says("m/broken");
    mock.run_cases(&["--require-baseline"]).exits(1).says("1 changed (1 regression);");
    mock.run(&["accept", "clCreateBuffer"]).exits(0).says("m/broken");
    assert!(!mock.has_pending());
}

#[test]
fn diff_compares_a_baseline_with_what_is_pending() {
    let mock = with_a_regression_and_a_fix();
    let diff = |more: &[&str]| mock.run(&[&["diff", ID], more].concat());
    mock.run_cases(&["mended"]).exits(1);
    diff(&["--fail-on", "regression"]).exits(0).says("Fixes (1)");
    diff(&["--fail-on", "change"]).exits(1);
    mock.run_cases(&[]).exits(1);
    diff(&[]).exits(0);
    let document: serde_json::Value =
        serde_json::from_str(&diff(&["--format", "json", "--fail-on", "regression"]).exits(1).stdout).unwrap();
    let changes = document["changes"].as_array().unwrap().iter().map(|change| [&change["case"], &change["change"]]);
    assert_eq!(changes.collect::<Vec<_>>(), [["m/broken", "regression"], ["m/mended", "fix"]]);
    assert_eq!(document["format"], 1);
}

#[test]
fn accept_never_takes_back_a_record_that_was_pulled_after_the_run() {
    let mut mock = Mock::with(&[("touched", Refuse), ("both", Refuse), ("untouched", Switched)]);
    mock.record();
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&["m/touched", "both"]).exits(1);
    let pending = format!("snapshots/{ID}/m.snap.new");
    let stale = mock.read(&pending);

    // A colleague's commit changes two records.
    fs::remove_file(mock.path(&pending)).unwrap();
    mock.set("MOCK_ZERO_SIZE", "-38");
    mock.run_cases(&["both", "untouched"]).exits(1);
    mock.run(&["accept"]).exits(0);
    mock.write(&pending, stale);

    mock.run(&["accept"]).exits(0).says("1 regression\n    m/touched").says("run these again:\n    m/both");
    assert_eq!((mock.baseline().matches("(-38) |").count(), mock.baseline().matches("(-30) |").count()), (2, 1));
    assert!(!mock.has_pending());
}

#[test]
fn an_exact_id_selects_only_itself() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.run_cases(&["--baseline", "main-lts"]).exits(0);
    mock.run(&["accept"]).exits(0);
    mock.write_cases(&[("a", Refuse), ("b", Refuse)]);
    for name in ["main-lts", "main"] {
        mock.run_cases(&["--baseline", name]).exits(0);
    }
    for _ in 0..2 {
        mock.run(&["accept", "--device", "main"]).exits(0).says("main-lts: left pending");
    }
    assert!(mock.path("snapshots/main/m.snap").exists() && mock.path("snapshots/main-lts/m.snap.new").exists());
}

#[test]
fn accept_clears_a_provenance_that_nothing_pending_goes_with() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.record();
    let stranded = format!("snapshots/{ID}/device.toml.new");
    mock.write(&stranded, mock.read(&format!("snapshots/{ID}/device.toml")));
    mock.run(&["accept"]).exits(0);
    assert!(!mock.path(stranded).exists());
}

#[test]
fn cases_are_chosen_by_function_or_by_recorded_verdict() {
    let mock = Mock::with(&[("dies", Abort), ("lets", Accept), ("plain", Refuse)]);
    mock.write("cases/other.toml", "[[case]]\nname = 'event'\nabout = 'x'\nstep = [{ call = 'clCreateUserEvent', args = { context = 'context' }, expect = 0 }]");
    mock.record();
    for (flags, names) in [
        (&["clCreateUserEvent"][..], &["event"][..]),
        (&["--skip", "clCreateBuffer"], &["event"]),
        (&["m/", "--skip", "dies", "--skip", "lets"], &["plain"]),
        (&["--verdict", "crash,accepted"], &["dies", "lets"]),
    ] {
        mock.run_cases(flags).exits(0);
        assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), names, "{flags:?}");
    }
    assert_eq!(mock.run_cases(&["--list", "--verdict", "crash"]).exits(0).stdout, "m/dies\n");
    mock.run_cases(&["--skip", "dise"]).exits(2);
}
