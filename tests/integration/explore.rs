//! `explore`, on a mock driver with a planted defect, and its programs under `watch` on a real one.

use serde_json::Value;

use crate::support::{Ran, Sandbox, mock::Mock};

/// What the mock driver lacks.
const SKIPPED: &str = "user-events,callbacks,queries,threads,misuse";

fn with_bug(name: &str) -> Mock {
    let mut mock = Mock::of("mock_buffers.c");
    mock.set("MOCK_BUG", name);
    mock
}

fn explore(mock: &Mock, seeds: &str) -> Ran {
    mock.run(&["explore", "--seeds", seeds, "--skip", SKIPPED, "--jobs", "1", "--json", "out.json"])
}

/// The search must have found one thing, which `run` convicts with the defect and not without it.
fn the_find(bug: &str) -> (Value, String) {
    let mut mock = with_bug(bug);
    explore(&mock, "1000").exits(1);
    let result = mock.json("out.json");
    let [find] = &result["new"].as_array().unwrap()[..] else { panic!("{result:#}") };
    mock.run(&["run", "--cases", "found", "--strict"]).exits(1);
    mock.set("MOCK_BUG", "");
    mock.run(&["run", "--cases", "found", "--strict"]).exits(0).says("1 conforms");
    (find.clone(), mock.read(find["file"].as_str().unwrap()))
}

#[test]
fn a_sound_driver_gives_nothing() {
    let mock = with_bug("");
    explore(&mock, "1000").exits(0).says("1000 programs").says("--seed 1000");
    let result = mock.json("out.json");
    assert_eq!([&result["format"], &result["programs"], &result["undecided"]], [1, 1000, 0]);
    assert!(["new", "known", "unrepeated"].iter().all(|list| result[list].as_array().unwrap().is_empty()), "{result}");
}

#[test]
fn wrong_bytes_are_shrunk_to_the_calls_that_they_need() {
    let (find, case) = the_find("fill");
    let title = find["title"].as_str().unwrap();
    assert!(title.starts_with("after clEnqueueFillBuffer, "), "{title}");
    assert!(title.ends_with(" bytes of a sub-buffer are wrong [pattern size, sub-buffer]"), "{title}");
    assert_eq!(find["calls"], 4, "{case}");
    assert!(case.contains("covers = \"moves-exact-bytes\""), "{case}");
}

#[test]
fn a_crash_is_one_find_however_often_it_comes() {
    let (find, case) = the_find("migrate");
    assert_eq!([&find["file"], &find["calls"]], [&Value::from("found/migrate-mem-objects-crashes.toml"), &2.into()]);
    assert!(case.contains("CL_MIGRATE_MEM_OBJECT_HOST") && case.contains("CL_MEM_USE_HOST_PTR"), "{case}");
}

#[test]
fn a_refusal_keeps_the_history_that_it_needs() {
    let (find, case) = the_find("unmap");
    assert!(
        find["title"]
            .as_str()
            .unwrap()
            .starts_with("clEnqueueUnmapMemObject refuses a valid call with CL_INVALID_VALUE")
    );
    assert_eq!(case.matches("call = \"clEnqueueMapBuffer\"").count(), 2, "{case}");
}

#[test]
fn a_second_search_adds_no_copy_and_replaces_no_file() {
    let (mock, file) = (with_bug("migrate"), "found/migrate-mem-objects-crashes.toml");
    explore(&mock, "600").exits(1);
    let edited = format!("# Reported.\n{}", mock.read(file));
    mock.write(file, &edited);
    explore(&mock, "600").exits(1).says(file);
    assert_eq!((mock.read(file), mock.path("found").read_dir().unwrap().count()), (edited, 1));
}

#[test]
fn a_folder_that_cannot_be_written_shows_before_the_search() {
    let mock = with_bug("");
    mock.write("taken", "");
    mock.run(&["explore", "--time", "3600", "--out", "taken/found"]).exits(2).says("cannot make the folder");
}

/// The calls are held against the rules with a real driver's handles and answers, which the generator only makes up.
#[test]
fn generated_programs_break_no_rule() {
    let sandbox = Sandbox::new();
    let device = &sandbox.first_cpu();
    let written =
        sandbox.run(&["explore", "--device", device, "--dry-run", "--seeds", "120", "--skip", "builds"]).exits(0);
    let count = written.stdout.lines().count();
    assert!(count > 100);
    sandbox.run(&["cross-check", "--device", device, "--cases", "found"]).exits(0).says(&format!("{count} cases ran"));
}
