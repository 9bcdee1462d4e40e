//! The notes that are kept with a recording, in `marks.toml`.

use crate::support::mock::{Behaviour::*, GROUP, Mock, case};

const MARKS: &str = "snapshots/mock-cpu-1.0/marks.toml";

fn marked(marks: &str) -> Mock {
    let mut mock = Mock::with(&[("plain", Refuse), ("switched", Switched)]);
    mock.switch_to(Accept);
    mock.record();
    mock.write(MARKS, marks);
    mock
}

#[test]
fn a_known_defect_is_shown_and_still_gated() {
    let mut mock = marked("format = 1\n['m/switched']\nlink = 'https://example.org/7'\nnote = 'no size check'");
    mock.run_cases(&[]).exits(0).says("known defect: no size check, https://example.org/7").never_says("warning");
    assert_eq!(mock.results()["switched"]["mark"]["link"], "https://example.org/7");
    mock.switch_to(Abort);
    mock.run_cases(&["--fail-on", "regression"]).exits(1);
    mock.switch_to(Refuse);
    mock.run_cases(&[]).exits(1).says("the mark on m/switched").says("no longer applies: it conforms now");
    mock.run_cases(&["plain"]).exits(0).never_says("warning");
}

#[test]
fn a_flaky_mark_excuses_what_is_no_worse_than_the_record_or_is_rare() {
    let mut mock = marked("['m/sw*']\nflaky = true");
    for behaviour in [Unregistered, AbortOnce] {
        mock.switch_to(behaviour);
        mock.run_cases(&["--require-baseline", "--strict", "--junit", "out.xml"]).exits(0).says("marked flaky (1)");
        assert!(!mock.has_pending() && mock.read("out.xml").contains(r#"failures="0""#));
    }
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.run_cases(&[]).exits(1);
}

#[test]
fn a_flaky_case_that_keeps_dying_in_another_call_is_a_regression() {
    for recorded in [AbortEveryOther, Abort] {
        let mut mock = Mock::new();
        mock.write("cases/m.toml", GROUP.to_owned() + &case("racy", Switched).replace("-61", "'any'"));
        mock.switch_to(recorded);
        mock.run_cases(&["--repeat", "3"]).exits(0);
        mock.run(&["accept"]).exits(0);
        mock.write(MARKS, "['m/racy']\nflaky = true");
        mock.run_cases(&[]).exits(0);
        mock.switch_to(DieOnRelease);
        mock.run_cases(&["--fail-on", "regression"]).exits(1).says("Regressions (1)");
        mock.run(&["diff", "mock", "--fail-on", "regression"]).exits(1).says("Regressions (1)");
    }
}

#[test]
fn a_recorded_crash_excuses_no_lesser_violation_that_has_become_the_rule() {
    let mut mock = Mock::with(&[("racy", Switched)]);
    mock.switch_to(AbortEveryOther);
    mock.run_cases(&["--repeat", "3"]).exits(0);
    mock.run(&["accept"]).exits(0);
    mock.write(MARKS, "['m/racy']\nflaky = true");
    mock.switch_to(Unregistered);
    mock.run_cases(&["--fail-on", "regression"]).exits(1).says("Regressions (1)");
}

#[test]
fn a_skipped_case_is_not_run_and_keeps_its_record() {
    let mut mock = marked("['m/switched']\nskip = 'resets the GPU'\n['m/gone']\nnote = 'old'");
    let before = mock.baseline();
    mock.switch_to(Hang);
    mock.run_cases(&["--require-baseline"]).exits(0).says("resets the GPU").says("m/gone").says("no case has that id");
    assert!(mock.logged("hang").is_empty() && !mock.has_pending() && mock.baseline() == before);
}

#[test]
fn a_mistake_in_the_marks_is_named() {
    let mock = marked("");
    for (marks, message) in [
        ("['m/plain']\nflakey = true", "unknown field `flakey`"),
        ("['m/plain']\nskip = true", "in the mark for `m/plain`"),
        ("['m/plain']\nskip = ''", "needs a reason"),
        ("['m/plain']\nlink = 'javascript:x'", "https://"),
        ("['m/plain']", "it needs"),
        ("flaky = true", "not under the id of a case"),
        ("format = 2", "format = 1"),
    ] {
        mock.write(MARKS, marks);
        mock.run_cases(&[]).exits(2).says("marks.toml").says(message);
    }
}
