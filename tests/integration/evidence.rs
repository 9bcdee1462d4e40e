//! A death comes with something to debug from.

use crate::support::mock::{Behaviour::*, ID, Mock};

fn symbols(mock: &Mock, case: &str) -> Vec<String> {
    let frames = mock.results()[case]["backtrace"].as_array().unwrap().clone();
    let in_driver = frames.iter().filter(|frame| frame["library"] == "libmock.so");
    in_driver.map(|frame| frame["symbol"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_failed_assertion_is_shown_in_the_terminal_json_and_junit() {
    let mut mock = Mock::with(&[("asserts", FailAssertion), ("plain", Refuse)]);
    mock.set("CLICOLOR_FORCE", "1");
    let ran = mock.run_cases(&["--junit", "out.xml"]).exits(0).never_says("\u{1b}[2J");
    for text in [ran.stdout, mock.read("out.xml")] {
        assert!(text.contains("check_size (libmock.so+0x") && text.contains("size != FAIL_ASSERTION"), "{text}");
    }
    assert_eq!(symbols(&mock, "asserts"), ["check_size", "create_buffer"]);
    assert!(mock.results()["asserts"]["driver_output"].as_str().unwrap().starts_with("checking the size\n"));
    assert!(mock.results()["plain"].get("backtrace").is_none());
}

#[test]
fn each_kind_of_death_names_its_function() {
    let table = [
        ("hangs", Hang, "hang", "hang"),
        ("spins", Spin, "hang", "create_buffer"),
        ("exits", Exit, "crash: exit 3", "create_buffer"),
        ("overflows", OverflowStack, "crash: SIGSEGV", "recurse"),
        ("forks", ForkAndCrash, "crash: SIGSEGV", "write_to_null"),
        ("handles", OwnHandler, "crash: SIGSEGV", "write_to_null"),
        ("releases", DieOnRelease, "crash: SIGABRT", "release_buffer"),
    ];
    let mock = Mock::with(&table.map(|(name, behaviour, ..)| (name, behaviour)));
    mock.run_cases(&["--timeout", "0.4"]).exits(0).says("It waits in");
    for (name, _, answer, function) in table {
        assert!(mock.results()[name]["details"].to_string().contains(&format!("-> {answer}")), "{name}");
        assert_eq!(symbols(&mock, name)[0], function, "{name}");
    }
}

#[test]
fn the_site_is_kept_beside_the_recording_and_never_compared() {
    let mut mock = Mock::with(&[("dies", Switched)]);
    mock.switch_to(Abort);
    mock.record();
    let sites = format!("snapshots/{ID}/crashes.toml");
    assert!(
        mock.read(&sites).contains("signature = \"create_buffer (libmock.so+0x")
            && !mock.baseline().contains("libmock")
    );

    mock.switch_to(FailAssertion);
    mock.run_cases(&["--require-baseline"]).exits(0);
    assert!(!mock.has_pending());
    mock.run_cases(&["--refresh"]).exits(0);
    mock.run(&["accept"]).exits(0);
    assert!(mock.read(&sites).contains("signature = \"check_size") && mock.read(&sites).contains("FAIL_ASSERTION"));

    mock.switch_to(Refuse);
    mock.run_cases(&[]).exits(1);
    mock.run(&["accept", "--fixes"]).exits(0);
    assert!(!mock.path(sites).exists());
}

#[test]
fn a_wrapped_worker_has_the_terminal_and_no_time_limit() {
    // The call idles for many times the limit, as it would at a breakpoint.
    let mock = Mock::with(&[("a", Idle), ("a-crash", Segfault)]);
    mock.write("my tool", "echo the tool speaks\nexec \"$@\"");
    mock.run_cases(&["m/a", "--wrap", "sh 'my tool'", "--timeout", "0.1"]).exits(0).says("the tool speaks");
    assert_eq!(mock.results()["a"]["verdict"], "conforms");
    mock.run_cases(&["a-crash", "--wrap", "env"]).exits(0).says("crash: SIGSEGV").says("not compared");
    assert!(!mock.has_pending());

    mock.run_cases(&["--wrap", "env"]).exits(2).says("--wrap runs one case");
    mock.run_cases(&["m/a", "--wrap", "true"]).exits(2).says("ended without running the case");
    mock.run_cases(&["m/a", "--wrap", "no-such-tool"]).exits(2).says("cannot start `no-such-tool`");
}
