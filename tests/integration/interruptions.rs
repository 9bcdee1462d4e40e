//! Being stopped, running out of disk, and running twice at once.

use std::{
    fs,
    process::{Command, Stdio},
};

use crate::support::{
    PROGRAM, Ran,
    mock::{Behaviour::*, ID, Mock, wait_until},
};

#[test]
fn no_worker_outlives_an_interrupted_or_killed_run() {
    for signal in ["TERM", "KILL"] {
        let mock = Mock::with(&[("hangs", ForkAndHang)]);
        let mut command = mock.command_for(PROGRAM);
        let mut run =
            command.args(["run", "--cases", "cases", "--timeout", "600"]).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the driver hangs", || !mock.logged("hang").is_empty());
        assert!(mock.has_live_process());
        Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", run.id())])).exits(0);
        assert!(!run.wait().unwrap().success());
        wait_until("the worker and its child have ended", || !mock.has_live_process());
        assert!(!mock.has_pending());
    }
}

#[test]
fn a_crash_leaves_no_core_dump() {
    let mock = Mock::with(&[("crashes", LogCoreLimit)]);
    let script = r#"ulimit -c "$(ulimit -H -c)"; exec "$0" run --cases cases"#;
    Ran::of(mock.command_for("sh").args(["-c", script, PROGRAM])).exits(0).says("SIGSEGV");
    let names = fs::read_dir(mock.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("core")).count(), 0);
    // Where dumps go to a program, no file shows one, and only a limit of exactly 1 prevents it.
    let is_forbidden = Ran::of(Command::new("sh").args(["-c", "ulimit -H -c"])).exits(0).stdout == "0\n";
    assert_eq!(mock.logged("core limit")[0], if is_forbidden { "0" } else { "1" });
}

#[test]
fn a_write_that_fails_part_way_leaves_no_half_file() {
    let names: Vec<String> = (0..100).map(|n| format!("case-{n}")).collect();
    let mut mock = Mock::with(&names.iter().map(|name| (name.as_str(), Refuse)).collect::<Vec<_>>());
    mock.set("MOCK_LOG", "/dev/null");
    // A limit on the size of files cuts a write short, as a full disk does.
    let script = r#"trap '' XFSZ; ulimit -f 4; exec "$0" run --cases cases"#;
    Ran::of(mock.command_for("sh").args(["-c", script, PROGRAM])).exits(2).says("cannot write").says("m.snap.new");
    let left = fs::read_dir(mock.path("snapshots").join(ID)).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["device.toml"]);
}

#[test]
fn the_draft_of_a_killed_write_goes_with_the_next_write() {
    let names: Vec<String> = (0..100).map(|n| format!("case-{n}")).collect();
    let mut mock = Mock::with(&names.iter().map(|name| (name.as_str(), Refuse)).collect::<Vec<_>>());
    mock.set("MOCK_LOG", "/dev/null");
    let folder = mock.path("snapshots").join(ID);
    let hidden = || {
        let names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.starts_with('.')).collect::<Vec<_>>()
    };
    // The signal for a file over the limit kills the run in the middle of its write.
    let script = r#"ulimit -c 0 -f 4; exec "$0" run --cases cases"#;
    assert_eq!(Ran::of(mock.command_for("bash").args(["-c", script, PROGRAM])).status, None);
    assert_eq!(hidden().len(), 1);

    let in_use = fs::File::create(folder.join(".cl-errata-draft-in-use")).unwrap();
    in_use.lock().unwrap();
    mock.run_cases(&[]).exits(0);
    assert_eq!(hidden(), [".cl-errata-draft-in-use"]);
    in_use.unlock().unwrap();
    mock.run(&["accept"]).exits(0);
    assert_eq!(hidden(), [""; 0]);
}

#[test]
fn runs_at_once_keep_each_others_records() {
    let names = ["one", "two", "three", "four", "five", "six"];
    let mock = Mock::with(&names.map(|name| (name, Refuse)));
    std::thread::scope(|scope| {
        for name in names {
            let mock = &mock;
            scope.spawn(move || mock.run(&["run", "--cases", "cases", name]).exits(0));
        }
    });
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--require-baseline"]).exits(0);
}
