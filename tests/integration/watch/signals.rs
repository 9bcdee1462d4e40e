//! Each signal reaches the program once, and the command outlives it to report.

use std::{
    io::{BufRead, BufReader, Read},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, Output, Stdio},
};

use super::Bench;
use crate::support::{PROGRAM, Ran};

/// Sends the signals once the program has printed a line. In the script, `$0` is the command and `-$0` its group.
fn signalled(bench: &Bench, program: &[&str], script: &str) -> (String, Output) {
    let mut command = bench.0.command_for("env");
    // A shell starts a background job, such as these tests, with SIGINT ignored.
    command
        .args(["--default-signal=INT", PROGRAM, "watch"])
        .args(program)
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut watch = command.spawn().unwrap();
    let (mut output, mut rest) = (BufReader::new(watch.stdout.take().unwrap()), String::new());
    output.read_line(&mut String::new()).unwrap();
    Ran::of(Command::new("bash").args(["-c", script, &watch.id().to_string()])).exits(0);
    output.read_to_string(&mut rest).unwrap();
    (rest, watch.wait_with_output().unwrap())
}

#[test]
fn a_signal_arrives_once_however_it_is_sent() {
    let bench = Bench::new();
    bench.compile("signalled.c", &["-o", "signalled"]);
    for to in ["$0", "-$0"] {
        let script = format!("kill -TERM -- {to}; kill -USR1 -- {to}; sleep 0.2; kill -WINCH $0");
        let (counts, ended) = signalled(&bench, &["./signalled"], &script);
        assert_eq!((&*counts, ended.status.code()), ("1 SIGTERM, 1 SIGUSR1\n", Some(0)), "{to}");
    }
}

#[test]
fn the_report_outlives_a_fatal_signal() {
    let (bench, program) = (Bench::new(), ["sh", "-c", "./program wild; exec sleep 60"]);
    let end = |script| {
        let (_, ended) = signalled(&bench, &program, script);
        (ended.status.code(), ended.status.signal(), String::from_utf8_lossy(&ended.stderr).contains("OpenCL call"))
    };
    assert_eq!(end("kill -USR1 -- -$0"), (Some(128 + 10), None, true));
    // Only this stops a shell's loop.
    assert_eq!(end("kill -INT -- -$0"), (None, Some(2), true));
}

#[test]
fn the_program_dies_with_the_command() {
    let (rest, _) = signalled(&Bench::new(), &["sh", "-c", "echo; sleep 1 >&-; echo alive"], "kill -KILL $0");
    assert_eq!(rest, "");
}

#[test]
fn what_was_ignored_stays_ignored() {
    let bench = Bench::new();
    for ignored in ["--default-signal=PIPE", "--ignore-signal=PIPE,HUP,CHLD"] {
        let show = ["env", "--list-signal-handling", "true"];
        let (watched, plain) = (
            bench.plain(&[&[ignored, PROGRAM, "watch"], &show[..]].concat()),
            bench.plain(&[&[ignored], &show[..]].concat()),
        );
        assert_eq!(watched.stderr.split("warning:").next(), Some(&*plain.stderr));
        assert_eq!(plain.stderr.contains("PIPE"), ignored.contains("HUP"));
    }
}
