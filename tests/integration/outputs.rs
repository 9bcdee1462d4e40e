//! Where results go: files, links, descriptors and standard output.

use std::{fs, os::unix::fs::symlink};

use crate::support::{
    PROGRAM, Ran,
    mock::{Behaviour::*, Mock},
};
use serde_json::Value;

fn run(mock: &Mock, flags: &[&str]) -> Ran {
    mock.run(&[&["run", "--cases", "cases"], flags].concat())
}

#[test]
fn a_dash_gives_standard_output_to_the_json_alone() {
    let mock = Mock::with(&[("a", Refuse)]);
    let parse = |ran: Ran| serde_json::from_str::<Value>(&ran.stdout).unwrap();
    assert_eq!(parse(run(&mock, &["--json", "-"]).exits(0).says("1 conforms"))["results"][0]["case"], "m/a");
    assert!(parse(mock.run(&["coverage", "--json", "-"]).exits(0))["rules"].is_array());
    assert!(!mock.path("-").exists());
}

#[test]
fn a_log_behind_a_descriptor_is_added_to() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.write("run.log", "earlier\n");
    let script = r#"exec "$0" run --cases cases --json /dev/stdout >> run.log"#;
    Ran::of(mock.command_for("sh").args(["-c", script, PROGRAM])).exits(0);
    let log = mock.read("run.log");
    assert!(log.starts_with("earlier\n") && log.contains("1 conforms") && log.contains("\"results\""), "{log}");
}

#[test]
fn a_link_is_followed() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.write("target.json", "");
    symlink("target.json", mock.path("link.json")).unwrap();
    run(&mock, &["--json", "link.json"]).exits(0);
    assert!(mock.path("link.json").is_symlink());
    assert_eq!(mock.json("target.json")["format"], 1);
}

#[test]
fn shared_memory_is_a_folder_like_any_other() {
    let (mock, folder) = (Mock::with(&[("a", Refuse)]), tempfile::tempdir_in("/dev/shm").unwrap());
    let file = folder.path().join("new/out.json");
    run(&mock, &["--json", file.to_str().unwrap()]).exits(0);
    assert!(fs::read_to_string(file).unwrap().contains("m/a"));
}

#[test]
fn one_failed_export_does_not_lose_the_other() {
    let mock = Mock::with(&[("a", Refuse)]);
    run(&mock, &["--json", "/dev/full", "--junit", "out.xml"]).exits(2).says("cannot write /dev/full");
    assert!(mock.read("out.xml").contains("m/a"));
}

#[test]
fn a_folder_that_cannot_be_written_costs_neither_the_diff_nor_the_junit() {
    let mut mock = Mock::with(&[("zero", Refuse)]);
    mock.record();
    mock.set("MOCK_ZERO_SIZE", "-30");
    // Root may write anywhere, but not over a folder.
    fs::create_dir(mock.path("snapshots/mock-cpu-1.0/m.snap.new")).unwrap();
    run(&mock, &["--junit", "out.xml"]).exits(2).says("+ wrong-code").says("cannot write");
    assert!(mock.read("out.xml").contains("<failure") && mock.read("out.xml").contains("<error"));
}

#[test]
fn an_earlier_runs_files_do_not_outlive_an_error() {
    let mock = Mock::with(&[("a", Refuse)]);
    let flags = ["--junit", "out.xml", "--json", "out.json"];
    run(&mock, &flags).exits(0);
    mock.write("cases/m.toml", "not TOML");
    run(&mock, &flags).exits(2);
    assert!(mock.read("out.xml").contains(r#"errors="1""#) && !mock.path("out.json").exists());
}

#[test]
fn one_file_cannot_take_both_exports() {
    let mock = Mock::with(&[("a", Refuse)]);
    for (json, junit) in [("x", "x"), ("x", "./cases/../x"), ("-", "-")] {
        run(&mock, &["--json", json, "--junit", junit]).exits(2).says("the same file");
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let mock = Mock::with(&[("a", Refuse)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(mock.command_for(PROGRAM).args(["run", "--cases", "cases", "--json", "-"]).stdout(writer)).exits(0);
}

#[test]
fn junit_is_well_formed_and_keeps_a_devices_id_whole() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.write("cases/m.toml", mock.read("cases/m.toml").replace("'About a'", r#""\uFFFE \uFFFF""#));
    run(&mock, &["--junit", "out.xml"]).exits(0);
    let xml = mock.read("out.xml");
    assert!(!xml.contains(['\u{FFFE}', '\u{FFFF}']) && xml.contains(r#"classname="mock-cpu-1_0""#), "{xml}");
}
