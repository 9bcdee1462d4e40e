//! The conformance test executable, driven as Cargo and nextest drive it.

use std::{process::Command, sync::LazyLock};

use crate::support::{
    Ran, checkout,
    mock::{Behaviour::*, GROUP, Mock, case},
};

static EXECUTABLE: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    let messages =
        Ran::of(cargo.args(["test", "--no-run", "--message-format", "json"]).current_dir(checkout())).exits(0);
    let messages = messages.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let tests: Vec<_> = messages.filter(|message| message["profile"]["test"] == true).collect();
    assert_eq!(tests.len(), 1, "any other default test target would reject --device");
    tests[0]["executable"].as_str().unwrap().to_owned()
});

fn cargo_test(mock: &Mock, arguments: &[&str]) -> Ran {
    Ran::of(mock.command_for(&*EXECUTABLE).args(["--cases", "cases"]).args(arguments))
}

#[test]
fn trials_are_ignored_without_a_baseline_and_pass_with_one() {
    let mock = Mock::with(&[("known", Accept)]);
    cargo_test(&mock, &["--device", "mock"]).exits(0).says("no baseline").says("0 passed; 0 failed; 1 ignored");
    cargo_test(&mock, &["--require-baseline"]).exits(101);
    mock.run(&["accept"]).exits(0).says("accepted 1 snapshot");
    cargo_test(&mock, &["--require-baseline"]).exits(0).says("1 passed");
    cargo_test(&mock, &["--device", "nvidia"]).exits(2).says("mock-cpu-1.0");
}

#[test]
fn a_change_fails_its_trial_and_goes_through_insta() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    mock.set("MOCK_ZERO_SIZE", "-9999");
    mock.set("CI", "true");
    let ran = cargo_test(&mock, &[]).exits(101).says("m/zero").says("+     clCreateBuffer -> unregistered (-9999)");
    ran.says("accept --device mock-cpu-1.0").says("cargo insta review").never_says("panicked");
    let pending = insta::Snapshot::from_file(&mock.path("snapshots/mock-cpu-1.0/m.snap.new")).unwrap();
    assert!(pending.as_text().unwrap().to_string().contains("-9999"));

    mock.set("INSTA_UPDATE", "always");
    cargo_test(&mock, &[]).exits(0);
    assert!(mock.baseline().contains("-9999") && !mock.has_pending());
    mock.run_cases(&["--require-baseline"]).exits(0);
}

#[test]
fn libtests_filters_choose_what_runs() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.write("cases/other.toml", GROUP.to_owned() + &case("b", Refuse));
    mock.write("cases/third.toml", GROUP.to_owned() + &case("c", Refuse));
    let listed = cargo_test(&mock, &["--list", "--format", "terse"]).exits(0).stdout;
    assert_eq!(listed, "mock-cpu-1.0/m: test\nmock-cpu-1.0/other: test\nmock-cpu-1.0/third: test\n");
    assert!(!mock.has_pending());
    for (filters, names) in [
        (&["--exact", "mock-cpu-1.0/other", "--nocapture"][..], &["b"][..]),
        (&["--skip", "other"], &["a", "c"]),
        (&["other", "third"], &["b", "c"]),
    ] {
        cargo_test(&mock, &[filters, &["--json", "out.json"]].concat()).exits(0);
        assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), names);
    }
}

#[test]
fn nextest_is_told_which_trials_have_no_baseline() {
    let mock = Mock::with(&[("a", Refuse)]);
    let ignored = |more: &[&str]| {
        cargo_test(&mock, &[&["--list", "--format", "terse", "--ignored"], more].concat()).exits(0).stdout
    };
    assert_eq!(ignored(&[]), "mock-cpu-1.0/m: test\n");
    assert_eq!(ignored(&["--require-baseline"]), "");
    cargo_test(&mock, &["--exact", "mock-cpu-1.0/m", "--ignored"]).exits(0);
    mock.run(&["accept"]).exits(0).says("accepted 1 snapshot");
    assert_eq!(ignored(&[]), "");
}

#[test]
fn every_checked_snapshot_is_referenced_and_what_is_pending_stays() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    mock.write("cases/other.toml", GROUP.to_owned() + &case("b", Refuse));
    mock.record();
    mock.write_cases(&[("a", Refuse), ("new", Refuse)]);
    let references = mock.path("references");
    mock.set("INSTA_SNAPSHOT_REFERENCES_FILE", references);
    cargo_test(&mock, &[]).exits(0).says("2 passed");
    let references = mock.read("references");
    assert!(
        references.contains("mock-cpu-1.0/m.snap") && references.contains("mock-cpu-1.0/other.snap"),
        "{references}"
    );
    mock.run(&["accept"]).exits(0).says("m/new");
}

#[test]
fn a_missing_driver_or_an_idle_gate_fails() {
    let mock = Mock::with(&[("dies", Abort)]);
    mock.record();
    cargo_test(&mock, &["--require-baseline", "--quick"]).exits(101).says("nothing was compared");
    mock.write("vendors/gone.icd", "libgone.so\n");
    cargo_test(&mock, &[]).exits(0);
    cargo_test(&mock, &["--require-baseline"]).exits(101).says("driver/libgone.so").says("1 passed; 1 failed");
}
