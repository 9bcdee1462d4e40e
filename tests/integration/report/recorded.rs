//! The report on the project's own recordings.

use std::{collections::HashMap, fs};

use serde_json::Value;

use super::fixture::files;
use super::site;
use crate::support::{PROGRAM, Ran, Sandbox, checkout};

const DOCUMENTS: [&str; 2] = ["README.md", "docs/rules.md"];
const REMEDY: &str = "run `cargo run -- report --figures .`, and commit the result";

/// One test, since each report takes a while in a debug build.
#[test]
fn the_report_is_sound_and_repeatable_and_the_committed_one_is_fresh() {
    let mut sandbox = Sandbox::new();
    let nowhere = sandbox.path("nowhere");
    sandbox.set("OCL_ICD_VENDORS", nowhere);
    sandbox.run(&["report"]).exits(0).says("reports/index.html");
    let site = files(&sandbox.path("reports"));

    for name in DOCUMENTS {
        // With a line too many among the figures, a copy can equal the original only if it was rewritten.
        sandbox.write(name, committed(name).replace("<!-- End of the figures", "stale\n<!-- End of the figures"));
    }
    let mut again = sandbox.command_for(PROGRAM);
    again.current_dir(checkout()).args(["report", "--out"]).arg(sandbox.path("again"));
    Ran::of(again.arg("--figures").arg(sandbox.path(""))).exits(0);
    assert!(site == files(&sandbox.path("again")), "the built-in data and the checkout's give different reports");

    assert_every_defect_is_told_once(&sandbox.json("reports/report.json"));
    site::assert_links_hold(&sandbox.path("reports"));
    let is_one_of_many = |path: &str| {
        ["cases/", "codes/", "errata/", "findings/", "functions/"].iter().any(|folder| path.starts_with(folder))
    };
    let sample = site.keys().enumerate().filter(|(at, path)| !is_one_of_many(path) || at % 100 == 0);
    site::browse_pages(&sandbox, sample.map(|(_, path)| path));
    site::browse(&sandbox, "readers");

    for name in DOCUMENTS {
        assert!(sandbox.read(name) == committed(name), "the figures in {name} are stale: {REMEDY}");
    }
    let listed = fs::read_dir(checkout().join("reports"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    for name in listed.chain(site.keys().cloned()).filter(|name| name.ends_with(".md")) {
        let kept = fs::read_to_string(checkout().join("reports").join(&name)).ok();
        assert!(kept.as_ref() == site.get(&name), "reports/{name} is stale: {REMEDY}");
    }
}

fn committed(name: &str) -> String {
    fs::read_to_string(checkout().join(name)).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// Each violation and each death is in one finding, or is blocked by one, and nothing else is in any.
fn assert_every_defect_is_told_once(report: &Value) {
    let mut told = HashMap::new();
    for finding in items(&report["findings"]) {
        for case in items(&finding["cases"]) {
            let earlier = told.insert((finding["device"].as_str(), case.as_str()), finding["violation"] == true);
            assert!(earlier.is_none(), "{case} is in two findings of {}", finding["device"]);
        }
    }
    let is_explained = |device: &Value, case: &Value| {
        let mut blockages =
            items(&report["blocked"]).filter(|one| one["device"] == *device && !one["shown_by"].is_null());
        blockages.any(|one| items(&one["cases"]).any(|own| own == case))
    };
    for case in items(&report["cases"]).filter(|case| case["in_catalogue"] != false) {
        for result in items(&case["results"]) {
            let is_violation = ["wrong-code", "accepted", "wrong-effect", "crash", "hang"]
                .iter()
                .any(|word| result["status"] == *word);
            let mut answers = items(&result["outcomes"])
                .flat_map(|outcome| items(&outcome["lines"]))
                .filter_map(|line| line["answer"].as_str());
            let dies = answers.any(|answer| answer == "hang" || answer.starts_with("crash"));
            for device in items(&result["devices"]) {
                // An unscored crash belongs to the violation that crashes in the same place, if there is one.
                let in_violation = told.get(&(device.as_str(), case["id"].as_str())).copied();
                let is_due = is_violation || dies && !is_explained(device, &case["id"]);
                assert_eq!(
                    in_violation.map(|it| it || !is_violation),
                    is_due.then_some(true),
                    "{} on {device}",
                    case["id"]
                );
            }
        }
    }
}
