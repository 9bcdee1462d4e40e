//! `cl-errata report`

#[path = "report/fixture.rs"]
mod fixture;
#[path = "report/site.rs"]
mod site;
mod support;

use std::fs;

use fixture::{ACCEPTED, CONFORMS, Fixture, SKIPPED, case, files};
use serde_json::json;
use support::{PROGRAM, Ran, Sandbox, checkout};

const ODD_CODE: &str = "wrong-code\n    clCreateBuffer -> unregistered (-9999) | expected CL_INVALID_BUFFER_SIZE (-61)";

fn one_case() -> Fixture {
    let fixture = Fixture::new("m", &[case("a", "A", "covers = 1")]);
    fixture.device("alpha", "Alpha", &[("a", CONFORMS)]);
    fixture
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

fn browse_pages<'a>(sandbox: &Sandbox, pages: impl Iterator<Item = &'a String>) {
    let pages: Vec<_> = pages.filter(|path| path.ends_with(".html")).collect();
    sandbox.write("pages.js", format!("window.PAGES = {};", json!(pages)));
    site::browse(sandbox, "pages");
}

#[test]
fn the_committed_reports_are_fresh() {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.command_for(PROGRAM).current_dir(checkout()).args(["report", "--out"]).arg(sandbox.path("fresh")))
        .exits(0);
    let [committed, fresh] = [checkout().join("reports"), sandbox.path("fresh")].map(|folder| {
        let mut files = files(&folder);
        files.retain(|path, _| path.ends_with(".md") || path.ends_with(".json"));
        files
    });
    let stale = committed.keys().chain(fresh.keys()).find(|path| committed.get(*path) != fresh.get(*path));
    assert_eq!(stale, None, "reports/ is stale: run `cargo run -- report`, and commit the result");
}

#[test]
fn the_built_in_data_gives_a_sound_site_with_no_driver_and_the_same_bytes_twice() {
    let mut sandbox = Sandbox::new();
    let nowhere = sandbox.path("nowhere");
    sandbox.set("OCL_ICD_VENDORS", nowhere);
    sandbox.run(&["report"]).exits(0).says("reports/index.html");
    sandbox.run(&["report", "--out", "again"]).exits(0);
    let site = files(&sandbox.path("reports"));
    assert!(site == files(&sandbox.path("again")), "two reports differ");
    site::assert_links_hold(&sandbox.path("reports"));
    let is_one_of_many = |path: &str| path.starts_with("cases/") || path.starts_with("codes/");
    browse_pages(
        &sandbox,
        site.keys().enumerate().filter(|(at, path)| !is_one_of_many(path) || at % 100 == 0).map(|(_, path)| path),
    );
}

#[test]
fn scores_count_rules_and_leave_out_what_is_undecided() {
    let other_rule = "covers = 'CL_INVALID_BUFFER_SIZE/2'";
    let fixture = Fixture::new(
        "m",
        &[
            case("a", "A", "covers = 1"),
            case("b", "B", "covers = 1"),
            case("c", "C", other_rule),
            case("no-rule", "Breaks no listed rule", ""),
            case("loaders", "The loader answers", "covers = 1\ntags = ['loader']"),
        ],
    );
    let varies = format!("{CONFORMS}\n  or {ACCEPTED}");
    let elsewhere = "wrong-code\n    clFinish -> CL_INVALID_VALUE (-30) | expected CL_SUCCESS (0)";
    let blocked = "blocked\n    control clCreateBuffer -> CL_INVALID_VALUE (-30)";
    fixture.device(
        "good",
        "Good",
        &[("a", CONFORMS), ("b", CONFORMS), ("c", SKIPPED), ("no-rule", ACCEPTED), ("loaders", ACCEPTED)],
    );
    fixture.device("half", "Half", &[("a", CONFORMS), ("b", &varies), ("c", CONFORMS)]);
    fixture.device("unjudged", "Unjudged", &[("a", elsewhere), ("b", blocked), ("c@old", CONFORMS)]);
    fixture.loader(&[("loaders", ACCEPTED)]);
    fixture.report().exits(0);

    let score = |id| fixture.item("devices", id)["score"].take();
    let fraction = |id| json!([score(id)["kept"], score(id)["decided"]]);
    assert_eq!(["good", "half", "unjudged"].map(fraction), [json!([1, 1]), json!([1, 2]), json!([0, 0])]);
    assert!(score("loader-test-1").is_null());
    assert_holds(&fixture.read("reports/good.md"), &["1 of 1 rule", "1 finding.", "Breaks no listed rule"]);
    assert_holds(&fixture.read("reports/half.md"), &["CL_SUCCESS (0) (varies)"]);
    assert_holds(&fixture.read("reports/icd-loaders.md"), &["The loader answers"]);
    assert_eq!(fixture.status("m/loaders", "good"), None);
    assert_holds(&fixture.read("reports/index.html"), &["not Khronos conformance", "1 of 2 rules kept"]);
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
fn one_cause_in_many_functions_is_one_finding() {
    let names: Vec<_> = (0..40).map(|n| format!("n{n}")).collect();
    let mut cases: Vec<_> = names.iter().map(|name| case(name, "A bad wait list", "")).collect();
    cases.extend([case("other-cause", "Something else", ""), case("other-answer", "A bad wait list", "")]);
    let fixture = Fixture::new("m", &cases);
    let outcomes: Vec<_> = names.iter().map(|name| ACCEPTED.replace("clCreateBuffer", &format!("cl{name}"))).collect();
    let mut records: Vec<_> = names.iter().zip(&outcomes).map(|(name, outcome)| (&**name, &**outcome)).collect();
    records.extend([("other-cause", ACCEPTED), ("other-answer", ODD_CODE)]);
    fixture.device("alpha", "Alpha", &records);
    fixture.report().exits(0);
    assert_holds(
        &fixture.read("reports/alpha.md"),
        &["3 findings", "Accepted misuse (2)", "and 37 more", "| -9999 | Returned in place of"],
    );
    assert_holds(&fixture.read("reports/devices/alpha.html"), &["40 functions · 40 cases"]);
    assert_holds(&fixture.read("reports/codes/minus-61.html"), &["the answer is unregistered (-9999)"]);
}

#[test]
fn a_rule_is_unfollowed_only_if_no_device_keeps_it() {
    let fixture =
        Fixture::new("m", &[case("a", "A", "covers = 1"), case("b", "B", "covers = 2"), case("c", "C", "covers = 3")]);
    let right_code =
        CONFORMS.replace("conforms", "wrong-effect") + "\n    check \"a failed call returns NULL\" -> false";
    fixture.device("alpha", "Alpha", &[("a", ACCEPTED), ("b", ACCEPTED), ("c", &right_code)]);
    fixture.device("beta", "Beta", &[("a", ODD_CODE), ("b", CONFORMS)]);
    fixture.device("gamma", "Gamma", &[("a", SKIPPED)]);
    fixture.report().exits(0);
    let page = fixture.read("reports/unfollowed.html");
    assert_holds(&page, &["CL_INVALID_BUFFER_SIZE/1", "tried on 2 devices"]);
    assert!(!page.contains("CL_INVALID_BUFFER_SIZE/2") && !page.contains("CL_INVALID_BUFFER_SIZE/3"));
    assert_holds(&fixture.read("reports/alpha.md"), &["| C | a failed call returns NULL | not so |"]);
}

#[test]
fn the_questions_about_faults_are_answered_from_the_snapshots() {
    let kind = |name| case(name, name, "tags = ['fault']\nsweep = { finish = 0, wait = 0 }");
    let fixture = Fixture::new(
        "kernel-fault",
        &[kind("far"), kind("null"), kind("trap"), kind("near"), kind("half"), case("gl", "GL", "")],
    );
    let finish = |answer: &str| format!("observed\n    clFinish -> {answer} | expected any");
    let wait = |answer: &str| {
        format!(
            "observed\n    clWaitForEvents -> {answer} | expected any\n    \
             clCreateContext \"new context\" -> {answer} | expected any\n    \
             clFinish \"new process\" -> CL_SUCCESS (0) | expected any"
        )
    };
    let (spoiled, fine) = (finish("CL_INVALID_COMMAND_QUEUE (-36)"), finish("CL_SUCCESS (0)"));
    let (catch_all, trapped) = (wait("unregistered (-9999)"), wait("CL_OUT_OF_RESOURCES (-5)"));
    let unnoticed = wait("CL_SUCCESS (0)") + "\n    record \"guard changed\" -> 1";
    let waits =
        [("far.wait", &*catch_all), ("null.wait", &catch_all), ("trap.wait", &trapped), ("near.wait", &unnoticed)];
    let finishes =
        [("far.finish", &*spoiled), ("null.finish", &spoiled), ("trap.finish", &spoiled), ("near.finish", &fine)];
    fixture.device("alpha", "Alpha", &[&waits[..], &finishes, &[("half.finish", &spoiled), ("gl", ODD_CODE)]].concat());
    fixture.report().exits(0);
    let answers = [
        "Of 4 kinds measured: an error for 3, no sign of failure for 1.",
        "2 kinds: far, null.",
        "clFinish gives CL_INVALID_COMMAND_QUEUE (-36); clWaitForEvents gives unregistered (-9999).",
        "1 case with no faulting kernel, from clCreateBuffer",
        "fall into 2 groups",
        "The 2 that give -9999 are all alike.",
        "After an error: making a new context fails; a new process works.",
        "yes for near",
    ];
    assert_holds(&fixture.read("reports/faults.html"), &answers);
    assert_holds(&fixture.read("reports/alpha.md"), &answers);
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
    assert_holds(&fixture.read("reports/extensions.html"), &["● Yes", "○ No", "Not compared"]);
}

#[test]
fn records_without_a_case_are_listed_and_not_counted() {
    let fixture = one_case();
    fixture.device("alpha", "Alpha", &[("a", CONFORMS), ("mine", ACCEPTED)]);
    fixture.report().exits(0).says("m/mine").says("--cases");
    assert_holds(&fixture.read("reports/alpha.md"), &["0 findings", "`m/mine` | accepted"]);
    assert_holds(&fixture.read("reports/devices/alpha.html"), &["cases/m/mine.html"]);
    assert_eq!(fixture.item("cases", "m/mine")["in_catalogue"], false);
}

#[test]
fn hostile_names_stay_text() {
    let hostile = "<script>console.error(1)</script><img src=x> a|b ../x */ \" [l](u) `";
    let more = format!("covers = 1\nnote = '{hostile}'\nlinks = ['https://example.org/\"><img>']");
    let fixture = Fixture::new("<img>a|b*", &[case("a", hostile, &more)]);
    let crash = format!("crash\n    <img>|f {} -> crash: {hostile} | expected error", json!(hostile));
    let records = [("a", &*crash), ("../../../x", ACCEPTED), ("<script>|*/", &crash)];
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
    browse_pages(&fixture, site.keys().filter(|path| !path.starts_with("codes/")));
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

#[test]
fn the_matrix_searches_filters_and_leads_to_a_case() {
    let mut cases =
        vec![case("agreed", "A needle in a haystack", ""), case("disputed", "Disputed", ""), case("odd", "Odd", "")];
    cases.push(case(
        "stale",
        "Stale",
        "after = [{ call = 'clFinish', args = { command_queue = 'queue' }, expect = 0 }]",
    ));
    cases.extend((0..200).map(|n| case(&format!("filler-{n}"), "Filler", "")));
    let fixture = Fixture::new("m", &cases);
    fixture.device(
        "alpha",
        "Alpha",
        &[("agreed", CONFORMS), ("disputed", CONFORMS), ("odd", ODD_CODE), ("stale", CONFORMS)],
    );
    fixture.device(
        "beta",
        "Beta",
        &[("agreed", CONFORMS), ("disputed", ACCEPTED), ("odd", SKIPPED), ("stale@old", ACCEPTED)],
    );
    fixture.report().exits(0);
    site::browse(&fixture, "matrix");
}
