//! Release against release, crash sites and marks.

use serde_json::json;

use super::fixture::{ACCEPTED, CONFORMS, DIES, Fixture, SKIPPED, assert_holds, case, variant};
use super::site;

#[test]
fn each_release_is_compared_with_the_next_and_the_oldest_with_the_newest() {
    let fixture = Fixture::new("m", &["broke", "fixed", "came"].map(|name| case(name, name, "")));
    let release = |version, outcomes: [&str; 3]| {
        let records = Vec::from_iter(["broke", "fixed", "came"].into_iter().zip(outcomes));
        fixture.release(&format!("alpha-{version}"), "Alpha", "3.0", version, &records);
    };
    release("2.0", [CONFORMS, ACCEPTED, SKIPPED]);
    release("9.0", [DIES, ACCEPTED, SKIPPED]);
    release("10.0", [DIES, CONFORMS, ACCEPTED]);
    fixture.device("beta", "Beta", &[("broke", CONFORMS)]);
    fixture.report().exits(0);

    let table = "| Alpha 9.0 → 10.0 | 0 | 1 | 0 | 0 | 0 | 1 | 0 |\n| Alpha 2.0 → 9.0 | 1 | 0 | 0 | 0 | 0 | 0 | 0 |\n\
                 | Alpha 2.0 → 10.0 | 1 | 1 | 0 | 0 | 0 | 1 | 0 |\n";
    assert_holds(&fixture.read("reports/alpha.md"), &[table]);
    assert!(!fixture.read("reports/releases.html").contains("Beta"));
    let page = fixture.read("reports/releases/alpha-2.0/alpha-10.0.html");
    let (broke, fixed) = page.split_once("What was fixed <small>").unwrap();
    assert_holds(broke, &["findings/alpha-10.0/clcreatebuffer-size-crash.html"]);
    assert_holds(fixed, &["findings/alpha-2.0/clcreatebuffer-size-no-error.html"]);
    site::assert_links_hold(&fixture.path("reports"));
}

#[test]
fn only_what_now_conforms_is_fixed_and_a_feature_is_neither_fix_nor_regression() {
    let open = |answer| format!("observed\n    clCreateBuffer -> {answer} | expected any");
    let (open_death, open_success) = (open("crash: SIGSEGV"), open("CL_SUCCESS (0)"));
    let shifts = [
        ("regression", CONFORMS, DIES),
        ("fix", DIES, CONFORMS),
        ("still-wrong", DIES, ACCEPTED),
        ("came", SKIPPED, DIES),
        ("went", CONFORMS, SKIPPED),
        ("better-unscored", &open_death, &open_success),
    ];
    let mut cases = Vec::from_iter(shifts[..5].iter().map(|(name, ..)| case(name, name, "")));
    cases.push(variant("better-unscored", "Open", "misuse = { size = 0 }\nexpect = 'any'"));
    let fixture = Fixture::new("m", &cases);
    fixture.release("old", "Alpha", "3.0", "1.0", &shifts.map(|(name, before, _)| (name, before)));
    fixture.release("new", "Alpha", "3.0", "2.0", &shifts.map(|(name, _, after)| (name, after)));
    fixture.report().exits(0);
    assert_holds(&fixture.read("reports/alpha.md"), &["| Alpha 1.0 → 2.0 | 1 | 1 | 1 | 1 | 0 | 1 | 1 |"]);
    let page = fixture.read("reports/releases/old/new.html");
    for (name, ..) in shifts {
        let section = page.split("<h2 id=\"").find(|section| section.starts_with(name)).unwrap();
        assert_holds(section, &[&format!("cases/m/{name}.html")]);
    }
}

#[test]
fn one_driver_on_two_models_has_a_shared_finding_listed_once() {
    let fixture = Fixture::new("m", &[case("shared", "Both accept it", ""), case("own", "One dies of it", "")]);
    for (model, own) in [("Large", CONFORMS), ("Small", DIES)] {
        let id = format!("alpha-{}", model.to_lowercase());
        fixture.device(&id, "Alpha", &[("shared", ACCEPTED), ("own", own)]);
        fixture.rename_model(&id, model);
    }
    fixture.report().exits(0);
    let page = fixture.read("reports/alpha.md");
    let (large, small) = page.split_once("## Alpha 1.0 (Small)\n").unwrap();
    assert_holds(large, &["## Alpha 1.0 (Large)\n", "`m/shared`"]);
    assert_holds(small, &["It has 2 findings", "Alpha 1.0 (Large) has the same driver", "`m/own`"]);
    assert!(!small.contains("`m/shared`"), "{small}");
}

#[test]
fn crashes_in_one_place_are_one_finding_and_marks_are_shown() {
    let flags = variant("flags", "Contradictory flags", "misuse = { flags = 3 }\nexpect = -61");
    let fixture = Fixture::new(
        "m",
        &[
            case("size", "No bytes", ""),
            flags,
            case("swept", "Size {value}", "sweep = { a = 1, b = 2 }"),
            case("jump", "Jump", ""),
            variant("leap", "Leap", "misuse = { flags = 3 }\nexpect = -30"),
        ],
    );
    let nowhere = "code in no library (a compiled kernel, or a wild jump)";
    let sites = [
        ("size", "check"),
        ("flags", "check"),
        ("swept.a", "add"),
        ("swept.b", "multiply"),
        ("jump", nowhere),
        ("leap", nowhere),
    ];
    fixture.device("alpha", "Alpha", &sites.map(|(name, _)| (name, DIES)));
    let site = |(name, place)| {
        format!("['m/{name}']\nsignature = '{place}'\nassertion = '<b>x ```'\nframes = ['{place} (libalpha.so)']\n")
    };
    fixture.write("snapshots/alpha/crashes.toml", sites.map(site).concat());
    fixture.write(
        "snapshots/alpha/marks.toml",
        "['m/size']\nnote = 'Fixed <b>soon'\nlink = 'https://example.org/1'\n['m/swept.*']\nflaky = true\n",
    );
    fixture.report().exits(0);

    let findings = fixture.findings("alpha");
    let cases: Vec<_> = findings.iter().map(|finding| &finding["cases"]).collect();
    assert_eq!(json!(cases), json!([["m/size", "m/flags"], ["m/swept.a"], ["m/swept.b"], ["m/jump"], ["m/leap"]]));
    assert_eq!(findings[0]["marks"][0]["link"], "https://example.org/1");
    for page in [&fixture.page_of("alpha", "m/size"), "cases/m/size.html"] {
        let shown = ["check (libalpha.so)", "&lt;b&gt;x", "Known defect", "Fixed &lt;b&gt;soon", "example.org"];
        assert_holds(&fixture.read(&format!("reports/{page}")), &shown);
    }
    assert_holds(&fixture.read("reports/devices/alpha.html"), &["Known defect</span> in part", "Flaky", "m/swept.*"]);
    let run = |words: &[&str]| fixture.run(&[&["findings", "--cases", "cases", "alpha"], words].concat()).exits(0);
    run(&[]).says("[1 case] known defect: Fixed <b>soon, https://example.org/1");
    run(&["1"]).says("## Backtrace\n\n````\n<b>x ```\ncheck (libalpha.so)\n````\n");
}
