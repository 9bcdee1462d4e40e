//! What a recording's marks do to the figures, and whose words they are.

use serde_json::json;

use super::fixture::{ACCEPTED, CONFORMS, DIES, Fixture, assert_holds, case, files};

/// Release 2.0 has the marks. By the records alone it fixed `passes` and broke `dies`.
fn marked(marks: &str) -> Fixture {
    let fixture = Fixture::new("m", &[case("passes", "Passes", "covers = 1"), case("dies", "Dies", "covers = 2")]);
    fixture.release("old", "Alpha", "3.0", "1.0", &[("passes", ACCEPTED), ("dies", CONFORMS)]);
    fixture.release("new", "Alpha", "3.0", "2.0", &[("passes", CONFORMS), ("dies", DIES)]);
    fixture.write("snapshots/new/marks.toml", marks);
    fixture.report().exits(0);
    fixture
}

#[test]
fn a_case_that_is_marked_skip_is_not_run_whatever_its_record_says() {
    let fixture = marked("['m/*']\nskip = 'It takes no locks'\n");
    let device = fixture.item("devices", "new");
    assert_eq!([&device["cases"], &device["score"]["decided"]], [&json!({ "not-run": 2 }), &json!(0)]);
    assert!(fixture.findings("new").is_empty());
    assert_eq!(
        fixture.item("cases", "m/passes")["results"][1],
        json!({ "devices": ["new"], "status": "not-run", "outcomes": [], "reason": "It takes no locks" })
    );
    for page in ["alpha.md", "devices/new.html", "cases/m/passes.html", "assets/matrix-data.js"] {
        assert_holds(&fixture.read(&format!("reports/{page}")), &["not run", "It takes no locks"]);
    }
    assert_holds(&fixture.read("reports/alpha.md"), &["| Alpha 1.0 → 2.0 | 0 | 0 | 0 |"]);
    fixture.run(&["findings", "--cases", "cases", "new"]).exits(0).says("Not run, 2 cases: It takes no locks");
    fixture.run(&["findings", "--cases", "cases", "new", "m/dies"]).exits(2).says("`not run`: It takes no locks");

    std::fs::remove_dir_all(fixture.path("snapshots/old")).unwrap();
    fixture.report().exits(0);
    assert_holds(&fixture.read("reports/README.md"), &[" 0 have a verdict from a driver"]);
}

#[test]
fn a_pass_of_a_flaky_case_keeps_no_rule_and_is_no_fix() {
    let fixture = marked("['m/*']\nflaky = true\n");
    let score = fixture.item("devices", "new")["score"].take();
    assert_eq!([&score["kept"], &score["decided"]], [0, 1]);
    assert_eq!(fixture.item("cases", "m/passes")["results"][1]["flaky"], true);
    assert_holds(&fixture.read("reports/cases/m/passes.html"), &["Marked flaky"]);
    assert_holds(&fixture.read("reports/alpha.md"), &["| Alpha 1.0 → 2.0 | 1 | 0 | 0 |"]);
    fixture.run(&["findings", "--cases", "cases", "old", "m/passes"]).exits(0).says("SIZE, but marked flaky (");
}

#[test]
fn a_note_is_put_in_nobodys_mouth() {
    let fixture = marked("['m/dies']\nnote = 'A race'\n");
    for page in ["devices/new.html", &fixture.page_of("new", "m/dies")] {
        assert_holds(&fixture.read(&format!("reports/{page}")), &["kept with the recording", "A race"]);
    }
    for (path, text) in files(&fixture.path("reports")) {
        assert!(!text.contains(" team"), "{path}");
    }
}
