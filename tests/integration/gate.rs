//! A run passes no regression, and blames the driver for nothing that is not its doing.

use crate::support::{
    PROGRAM, Ran,
    mock::{Behaviour::*, GROUP, ID, Mock, case, query_case},
};
use serde_json::json;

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

const GATE: [&str; 3] = ["--require-baseline", "--fail-on", "regression"];

#[test]
fn what_only_a_warm_worker_does_is_replayed_and_shortened() {
    let mut mock = Mock::with(&[("a", Refuse), ("culprit", Switched), ("b", Unregistered), ("victim", Refuse)]);
    mock.record();
    mock.switch_to(Spoil);
    mock.run_cases(&[&GATE[..], &["--jobs", "1"]].concat())
        .exits(1)
        .says("Regressions (1)")
        .says("The shortest sequence found, of 2 cases: m/culprit, m/victim")
        .never_says("nothing differs");
    let victim = &mock.results()["victim"];
    assert_eq!((&victim["verdict"], &victim["warm_only"]["verdict"]), (&json!("conforms"), &json!("wrong-code")));
    assert_eq!(victim["warm_only"]["after"], json!(["m/a", "m/culprit", "m/b"]));
    assert!(!mock.has_pending());
    mock.write(&format!("snapshots/{ID}/marks.toml"), "['m/culprit']\nflaky = true");
    mock.run_cases(&["--jobs", "1"]).exits(0);
}

#[test]
fn a_leak_fails_the_gate_however_it_ends() {
    for end in [Abort, ExitAtOnce, NoResources] {
        let names = Vec::from_iter((0..12).map(|number| format!("c{number:02}")));
        let mut mock = Mock::with(&Vec::from_iter(names.iter().map(|name| (&**name, Refuse))));
        mock.record();
        mock.set("MOCK_LEAKS", "8");
        mock.switch_to(end);
        mock.run_cases(&[&GATE[..], &["--jobs", "1", "--junit", "out.xml"]].concat()).exits(1);
        // One call for the control, and one for each case.
        assert_eq!(
            mock.results()["c07"]["warm_only"]["sequence"],
            json!(Vec::from_iter(names[..8].iter().map(|name| format!("m/{name}"))))
        );
        assert!(mock.read("out.xml").contains(r#"failures="1""#));
    }
}

#[test]
fn a_death_that_no_replay_repeats_is_only_a_warning() {
    let mut mock = recorded_as_sound();
    mock.switch_to(AbortOnce);
    mock.run_cases(&["--jobs", "1"]).exits(0).says("warning").says("It ran after: m/before");
}

#[test]
fn a_line_that_gets_worse_is_a_regression_whatever_the_others_do() {
    // A wrong code becomes wrong data, a write past the room, or a longer one.
    for (before, after) in [("0", ("7", "0")), ("0", ("8", "4")), ("4", ("8", "12"))] {
        let mut mock = Mock::new();
        mock.write("cases/m.toml", query_case("q", &["at(answer, cl_uint) == 8", "nonzero(answer + 4, 60) == 0"]));
        mock.set("MOCK_CODE", if before == "0" { "-30" } else { "0" });
        mock.set("MOCK_OVERRUN", before);
        mock.record();
        mock.set("MOCK_CODE", "0");
        mock.set("MOCK_ANSWER", after.0);
        mock.set("MOCK_OVERRUN", after.1);
        mock.run_cases(&GATE).exits(1).says("Regressions (1)");
        mock.run(&["accept", "--fixes"]).exits(0).says("accepted nothing");
        mock.set("MOCK_ANSWER", "8");
        mock.set("MOCK_OVERRUN", "0");
        mock.run_cases(&GATE).exits(0).says("Fixes (1)");
    }
}

#[test]
fn a_lost_feature_is_a_regression_and_so_is_a_new_one_that_goes_wrong() {
    let mut mock = Mock::new();
    let needing = |name, need| case(name, Switched) + &format!("requires = ['{need}']\n");
    let in_part = case("part", Refuse) + "after = [{ check = 'code < 0', when = 'images' }]\n";
    let cases = [GROUP, &needing("images", "images"), &needing("new", "opencl >= 2.0"), &in_part];
    mock.write("cases/m.toml", cases.concat());
    mock.record();
    mock.switch_to(Abort);
    mock.set("MOCK_IMAGES", "1");
    mock.run_cases(&[&GATE[..], &["images"]].concat()).exits(1).says("Regressions (1)");
    mock.switch_to(Refuse);
    mock.run_cases(&GATE).exits(0).says("Other changes (2)");
    mock.run(&["accept"]).exits(0);

    let lacking =
        |variable| Ran::of(mock.command_for(PROGRAM).args(["run", "--cases", "cases"]).args(GATE).env_remove(variable));
    lacking("MOCK_IMAGES").exits(1).says("Regressions (2)");
    mock.run(&["diff", ID, "--fail-on", "regression"]).exits(1).says("Regressions (2)");
    mock.set("MOCK_CLAIMS", "OpenCL 1.2 Mock");
    mock.run_cases(&GATE).exits(1).says("Regressions (1)");
}

#[test]
fn one_device_with_a_baseline_does_not_vouch_for_another() {
    let mock = recorded_as_sound();
    mock.install("second", Some(r#"setenv("MOCK_VERSION", "2.0", 1)"#));
    mock.run_cases(&["--fail-on", "regression"]).exits(1).says("nothing was compared with a baseline for mock-cpu-2.0");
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
