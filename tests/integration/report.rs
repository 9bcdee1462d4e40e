//! `cl-errata report`

mod browser;
mod faults;
mod findings;
mod fixture;
mod lineup;
mod marks;
mod recorded;
mod releases;
mod scores;
mod site;

use std::fs;

use fixture::{ACCEPTED, CONFORMS, Fixture, ODD_CODE, SKIPPED, assert_holds, case, files};
use serde_json::json;

fn one_case() -> Fixture {
    let fixture = Fixture::new("m", &[case("a", "A", "covers = 1")]);
    fixture.device("alpha", "Alpha", &[("a", CONFORMS)]);
    fixture
}

#[test]
fn a_rule_is_shown_with_its_name_and_its_reading() {
    let fixture = Fixture::new("m", &[case("a", "A", "covers = 2")]);
    fixture.device("alpha", "Alpha", &[("a", CONFORMS)]);
    fixture.report().exits(0);
    for page in ["cases/m/a.html", "coverage.html"] {
        let told = ["buffer-too-large", "Our reading: Before 3.0, refusing such a size is optional."];
        assert_holds(&fixture.read(&format!("reports/{page}")), &told);
    }
}

#[test]
fn a_gap_is_never_shown_as_a_pass() {
    let fixture = Fixture::new("m", &[case("a", "A", ""), case("b", "B", ""), case("c", "C", "tags = ['hazard']")]);
    fixture.device("alpha", "Alpha", &[("a@old", CONFORMS)]);
    fixture.report().exits(0);
    for (name, status, words) in
        [("a", "outdated", "outdated"), ("b", "missing", "not recorded"), ("c", "not-run", "not run")]
    {
        assert_eq!(fixture.status(&format!("m/{name}"), "alpha").unwrap(), status);
        let page = fixture.read(&format!("reports/cases/m/{name}.html"));
        assert!(page.contains(words) && !page.contains("conforms"), "{page}");
    }
}

#[test]
fn people_read_error_missed_where_programs_read_accepted() {
    let fixture = one_case();
    fixture.device("alpha", "Alpha", &[("a", ACCEPTED)]);
    fixture.device("beta", "Beta", &[("a", ACCEPTED)]);
    fixture.report().exits(0);
    assert_eq!(fixture.status("m/a", "alpha").unwrap(), "accepted");
    assert_eq!(fixture.item("devices", "alpha")["cases"], json!({ "accepted": 1 }));
    assert_holds(&fixture.read("reports/devices/alpha.html"), &["verdict=accepted", "badge accepted", "error missed"]);
    assert_holds(&fixture.read("reports/alpha.md"), &["error missed: 1"]);
    fixture.run(&["findings", "--cases", "cases", "alpha", "1"]).exits(0).says("Gives no error (Beta 1.0)");
    for page in ["alpha.md", "index.html", "matrix.html", "devices/alpha.html", "functions/clcreatebuffer.html"] {
        let text = fixture.read(&format!("reports/{page}"));
        let mut outside_tags = text.split('<').map(|part| part.split_once('>').map_or(part, |(_, shown)| shown));
        assert!(outside_tags.all(|shown| !shown.contains("accepted")), "{page}");
    }
}

#[test]
fn unsupported_is_compared_with_malformed_for_each_driver() {
    let fixture =
        Fixture::new("m", &[case("u", "U", "tags = ['unsupported']"), case("m", "M", "tags = ['malformed']")]);
    fixture.device("same", "Same", &[("u", CONFORMS), ("m", CONFORMS)]);
    fixture.device("apart", "Apart", &[("u", ODD_CODE), ("m", CONFORMS)]);
    fixture.device("has-it", "Has it", &[("u", SKIPPED), ("m", CONFORMS)]);
    fixture.report().exits(0);
    assert_holds(&fixture.read("reports/same.md"), &["**No.**"]);
    assert_holds(
        &fixture.read("reports/apart.md"),
        &["**Yes.**", "| unregistered (-9999) | CL_INVALID_BUFFER_SIZE (-61) | yes |"],
    );
    assert_holds(&fixture.read("reports/has-it.md"), &["not compared"]);
    assert_holds(
        &fixture.read("reports/extensions.html"),
        &["● Yes", "○ No", "Not compared", "<a href=\"cases/m/u.html\">U</a>"],
    );
}

#[test]
fn records_without_a_case_are_listed_and_not_counted() {
    let fixture = one_case();
    fixture.device("alpha", "Alpha", &[("a", CONFORMS), ("mine", ACCEPTED)]);
    fixture.report().exits(0).says("m/mine").says("--cases");
    assert_holds(&fixture.read("reports/alpha.md"), &["0 findings", "`m/mine` | error missed"]);
    assert_holds(&fixture.read("reports/devices/alpha.html"), &["cases/m/mine.html"]);
    assert_eq!(fixture.item("cases", "m/mine")["in_catalogue"], false);
}

#[test]
fn hostile_names_stay_text() {
    let hostile = "<script>console.error(1)</script><img src=x> a|b ../x */ \" [l](u) `";
    let more = format!("covers = 1\nnote = '{hostile}'\nlinks = ['https://example.org/\"><img>']");
    let fixture = Fixture::new("<img>a|b*", &[case("a", hostile, &more)]);
    let crash = format!("crash\n    clCreateBuffer -> crash: {hostile} | expected error");
    let stray = format!("crash\n    <img>|f {} -> crash: {hostile} | expected error", json!(hostile));
    let records = [("a", &*crash), ("../../../x", ACCEPTED), ("<script>|*/", &stray)];
    for (id, name) in [("<script>", hostile), ("a|b", "a|b\n# c"), ("x", "../x"), ("y", "*/"), ("z", "README")] {
        fixture.device(id, name, &records);
    }
    let before = files(&fixture.path("snapshots"));
    fixture.run(&["report", "--cases", "cases", "--out", "deep/reports"]).exits(0);
    assert!(files(&fixture.path("deep")).keys().all(|path| path.starts_with("reports/")));
    assert_eq!(before, files(&fixture.path("snapshots")));

    fixture.report().exits(0);
    let site = files(&fixture.path("reports"));
    for (path, text) in &site {
        assert!(
            path.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) && !path.contains(".."),
            "{path}"
        );
        assert!(path.ends_with(".json") || !text.contains("<script>") && !text.contains("<img"), "{path}");
    }
    assert!(site.keys().any(|path| path.starts_with("findings/")));
    let reports: Vec<_> = site.iter().filter(|(path, _)| path.ends_with(".md")).collect();
    assert_eq!(reports.len(), 6);
    for (path, markdown) in reports {
        assert!(!markdown.contains("\n# c") && !markdown.contains("[l](u)"), "{path}");
        for table in markdown.split("\n\n").filter(|block| block.starts_with('|')) {
            let mut widths = table.lines().map(|row| row.replace(r"\|", "").matches('|').count());
            let first = widths.next();
            assert!(widths.all(|width| Some(width) == first), "{path}:\n{table}");
        }
    }
    assert_holds(&site["README.md"], &[r"&lt;script&gt;", r"a\|b ../x \*/"]);
    assert_eq!(fixture.item("devices", "<script>")["provenance"]["device"]["name"], hostile);
    site::assert_links_hold(&fixture.path("reports"));
    site::browse_pages(
        &fixture,
        site.keys().filter(|path| !path.starts_with("codes/") && !path.starts_with("functions/")),
    );
}

#[test]
fn a_damaged_snapshot_is_named_and_nothing_is_written() {
    let fixture = one_case();
    let whole = fixture.read("snapshots/alpha/m.snap");
    fixture.write("snapshots/alpha/m.snap", &whole[..whole.len() - 20]);
    fixture.report().exits(2).says("snapshots/alpha/m.snap is damaged");
    fixture.write("snapshots/alpha/device.toml", "format = 1");
    fixture.report().exits(2).says("snapshots/alpha/device.toml is damaged");
    fixture.run(&["report", "--snapshots", "nowhere"]).exits(2).says("nothing is recorded in nowhere");
    assert!(!fixture.path("reports").exists());
}

#[test]
fn only_an_earlier_reports_own_files_are_removed_or_replaced() {
    let fixture = one_case();
    fixture.device("beta", "Beta", &[("gone", ACCEPTED)]);
    fixture.report().exits(0);
    let theirs = ["reports/notes.md", "reports/devices/mine.html", "reports/cases/m/mine.html"];
    theirs.iter().for_each(|path| fixture.write(path, fixture.read("reports/beta.md")));
    fs::remove_dir_all(fixture.path("snapshots/beta")).unwrap();
    fixture.report().exits(0);
    for gone in ["beta.md", "devices/beta.html", "vendors/beta.html", "cases/m/gone.html"] {
        assert!(!fixture.path("reports").join(gone).exists(), "{gone}");
    }
    assert!(theirs.iter().all(|path| fixture.path(path).exists()));

    fixture.write("project/README.md", "Mine");
    fixture.run(&["report", "--cases", "cases", "--out", "project"]).exits(2).says("project/README.md is in the way");
    assert_eq!(Vec::from_iter(files(&fixture.path("project")).into_values()), ["Mine"]);
}
