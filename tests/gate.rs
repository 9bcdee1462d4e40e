//! A run passes no regression, and blames the driver for nothing that is not its doing.

mod support;

use serde_json::json;
use support::mock::{Behaviour::*, GROUP, ID, Mock, case};

/// Recorded as conforming. `before` runs first in the same worker.
fn recorded_as_sound() -> Mock {
    let mock = Mock::with(&[("before", Refuse), ("switched", Switched)]);
    mock.record();
    mock
}

#[test]
fn an_abort_on_every_other_run_is_a_regression() {
    // The log's length decides whether the first run is one that aborts.
    for (log, flags) in [("turn\n", &["switched"][..]), ("turn\n", &["--jobs", "1"]), ("", &["--repeat", "1"])] {
        let mut mock = recorded_as_sound();
        mock.switch_to(AbortEveryOther);
        mock.write("log", log);
        mock.run_cases(&[flags, &["--fail-on", "regression"]].concat())
            .exits(1)
            .says("Regressions (1)")
            .says("or crash");
        assert_eq!(mock.results()["switched"]["verdict"], "crash");
        mock.run(&["diff", ID, "--fail-on", "regression"]).exits(1).says("Regressions (1)");
    }
}

#[test]
fn what_only_a_warm_worker_does_is_a_warning_that_names_the_earlier_cases() {
    let mut mock = Mock::with(&[("culprit", Switched), ("victim", Refuse)]);
    mock.record();
    mock.switch_to(Spoil);
    mock.run_cases(&["--jobs", "1"])
        .exits(0)
        .says("m/victim gave this only in a process")
        .says("It ran after: m/culprit");
    let victim = &mock.results()["victim"];
    assert_eq!((&victim["verdict"], &victim["warm_only"]["verdict"]), (&json!("conforms"), &json!("wrong-code")));
    assert_eq!(victim["warm_only"]["after"], json!(["m/culprit"]));
    assert!(!mock.has_pending());
}

#[test]
fn a_new_crash_in_an_observed_case_is_a_regression() {
    let mut mock = Mock::new();
    mock.write("cases/m.toml", GROUP.to_owned() + &case("open", Switched).replace("-61", "'any'"));
    mock.record();
    mock.switch_to(Segfault);
    mock.run_cases(&["--fail-on", "regression"]).exits(1);
    mock.run(&["diff", ID]).exits(0).says("Regressions (1)");
}

#[test]
fn a_death_in_our_own_code_is_not_held_against_the_driver() {
    let mock = Mock::new();
    let argument = case("argument", Refuse).replace("size = 0", "size = 'at(cast(16), size_t)'");
    let check = case("check", Refuse) + "check = 'at(cast(16), cl_int) == 0'\n";
    mock.write("cases/m.toml", [GROUP, &argument, &check].concat());
    mock.run_cases(&["--strict"]).exits(0).says("in cl-errata's own code, so not held against the driver");
    assert!(mock.results().values().all(|result| result["verdict"] == "blocked"));
}

#[test]
fn the_hazard_guard_lets_a_wild_pointer_through_to_the_driver() {
    let mock = Mock::new();
    // The loader refuses the NULL queue, so the mock needs no launches.
    let launch = "[[case]]\nname = 'wild'\nabout = 'x'\n[[case.step]]\ncall = 'clEnqueueNDRangeKernel'\nexpect = 'any'\n\
                  args = { work_dim = 0, global_work_size = 'cast(16)' }\n";
    mock.write("cases/m.toml", launch);
    mock.run_cases(&[]).exits(0);
    assert_eq!(mock.results()["wild"]["code"], -36);
}

#[test]
fn a_shared_fixture_is_checked_for_every_case() {
    let mock = Mock::new();
    let fixture = "[fixture.checked]\nshared = true\nsteps = [\n\
        { let = 'checked', call = 'clCreateBuffer', args = { context = 'context', size = 8 }, expect = 0 },\n\
        { check = 'checked == NULL', as = 'never so' }]\n";
    let using = |name| case(name, Refuse) + "before = [{ let = 'it', value = 'checked' }]\n";
    mock.write("cases/m.toml", [fixture, GROUP, &using("a"), &using("b")].concat());
    mock.run_cases(&["--isolate"]).exits(0);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--jobs", "1"]).exits(0).never_says("warning");
    assert!(mock.results().values().all(|result| result["verdict"] == "wrong-effect"));
    assert_eq!(mock.json("out.json")["devices"][0]["processes"], 1);
}

#[test]
fn a_death_in_the_clean_up_belongs_to_the_case_that_caused_it() {
    for (behaviour, verdict, line) in [(DieOnRelease, "crash", "crash: SIGABRT"), (HangOnRelease, "hang", "hang")] {
        let mut mock = Mock::new();
        let valid = case("valid", Switched).replace("-61", "0");
        mock.write("cases/m.toml", [GROUP, &valid, &case("next", Refuse)].concat());
        mock.switch_to(Accept);
        mock.record();
        mock.switch_to(behaviour);
        for flag in ["--jobs=1", "--isolate"] {
            mock.run_cases(&[flag, "--timeout", "0.3", "--fail-on", "regression"]).exits(1);
            let results = mock.results();
            assert_eq!(
                (&results["valid"]["verdict"], &results["next"]["verdict"]),
                (&json!(verdict), &json!("conforms"))
            );
            assert_eq!(results["valid"]["details"][1], format!("clean-up clReleaseMemObject -> {line}"));
        }
    }
}

#[test]
fn what_follows_a_first_deviation_is_gated_too() {
    let mut mock = Mock::new();
    let second = format!(
        "after = [{{ call = 'clCreateBuffer', args = {{ context = 'context', size = 8 }}, misuse = {{ size = {} }}, expect = -61 }}]",
        Switched as usize
    );
    mock.write("cases/m.toml", [GROUP, &case("twice", Unregistered), &second].concat());
    mock.record();
    for behaviour in [Accept, Abort] {
        mock.switch_to(behaviour);
        mock.run_cases(&["--fail-on", "regression"]).exits(1);
        assert_eq!(mock.results()["twice"]["verdict"], "wrong-code");
    }
}

#[test]
fn a_driver_that_does_not_load_fails_the_gate() {
    let mock = recorded_as_sound();
    mock.write("vendors/gone.icd", "libgone.so\n");
    mock.run_cases(&["--require-baseline", "--junit", "out.xml"]).exits(1).says("libgone.so: cannot open");
    let xml = mock.read("out.xml");
    assert!(xml.contains(r#"name="driver libgone.so""#) && xml.contains("<failure message=\"libgone.so"), "{xml}");
    mock.run_cases(&["--require-baseline", "--device", ID]).exits(0);
}

#[test]
fn a_driver_with_no_device_fails_the_gate_only_if_it_had_one() {
    let mock = recorded_as_sound();
    mock.install("second", Some(r#"setenv("MOCK_GPUS", "0", 1); fputs("no such GPU\n", stderr)"#));
    mock.run_cases(&["--require-baseline"]).exits(0).never_says("second");
    mock.run(&["devices"]).exits(0).says("second.icd) has no device: clGet").says("it printed: no such GPU");

    mock.install("second", Some(r#"setenv("MOCK_VERSION", "2.0", 1)"#));
    mock.record();
    mock.install("second", Some(r#"setenv("MOCK_GPUS", "0", 1)"#));
    mock.run_cases(&[]).exits(0).says("warning").says("second.icd) has no device");
    mock.run_cases(&["--require-baseline"]).exits(1);
    assert_eq!(mock.json("out.json")["failed_drivers"].as_array().unwrap().len(), 1);
    mock.run_cases(&["--require-baseline", "--device", "mock"]).exits(1);
    mock.run_cases(&["--require-baseline", "--device", ID]).exits(0);
}

#[test]
fn a_gate_that_compares_nothing_fails() {
    let mock = Mock::with(&[("dies", Abort)]);
    mock.run_cases(&["--fail-on", "regression"]).exits(1).says("nothing was compared");
    mock.record();
    for flags in [&["--quick"][..], &["--skip", "dies"], &["--verdict", "hang"]] {
        mock.run_cases(flags).exits(0);
        mock.run_cases(&[flags, &["--require-baseline"]].concat()).exits(1).says("nothing was compared");
    }
    mock.run_cases(&["--snapshots", &format!("snapshots/{ID}")]).exits(2).says("the folder above it");
}

#[test]
fn a_baseline_may_be_named_as_diff_names_it() {
    let mut mock = recorded_as_sound();
    mock.set("MOCK_VERSION", "2.0");
    mock.switch_to(Accept);
    mock.run_cases(&["--baseline", "mock-1"]).exits(1).says(&format!("accept --device {ID}"));
    mock.record();
    mock.run_cases(&["--baseline", "mock"]).exits(2).says("could mean");
}
