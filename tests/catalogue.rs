//! What must stay true of the catalogue, the ledger and the committed recordings.

mod support;

use std::{collections::BTreeSet, fs};

use support::{Sandbox, checkout};

#[test]
fn every_core_rule_has_a_recorded_verdict_or_a_reason() {
    let sandbox = Sandbox::new();
    sandbox.run(&["coverage", "--json", "rules.json"]).exits(0);
    let document = sandbox.json("rules.json");
    let core: Vec<_> =
        document["rules"].as_array().unwrap().iter().filter(|rule| rule["extension"].is_null()).collect();
    assert_eq!(core.len(), 814);
    let unaccounted = core.iter().filter(|rule| rule["status"] == "missing");
    assert_eq!(unaccounted.map(|rule| &rule["id"]).collect::<Vec<_>>(), [""; 0]);
    assert!(core.iter().filter(|rule| rule["has_verdict"] == true).count() >= 690);
}

#[test]
fn each_core_code_is_expected_by_a_case_or_explained() {
    let sandbox = Sandbox::new();
    let table: serde_json::Value = serde_json::from_str(&sandbox.run(&["codes"]).exits(0).stdout).unwrap();
    let codes = table["codes"].as_array().unwrap().iter().filter_map(|row| row["code"].as_i64());
    let core: Vec<_> = codes.filter(|code| (-72..=-1).contains(code)).collect();
    assert_eq!(core.len(), 62);
    for code in core {
        let explained = sandbox.run(&["explain", &code.to_string(), "--snapshots", "."]).exits(0).stdout;
        assert!(explained.contains("Expected in ") || explained.contains("No case can provoke it here"), "{explained}");
    }
}

#[test]
fn recordings_are_of_real_drivers_and_existing_case_files() {
    let listed = Sandbox::new().run(&["run", "--list"]).exits(0).stdout;
    let stems: BTreeSet<_> = listed.lines().filter_map(|id| id.split('/').next()).collect();
    let folders = fs::read_dir(checkout().join("snapshots")).unwrap().map(|entry| entry.unwrap().path());
    for folder in folders.filter(|path| path.is_dir()) {
        assert!(!fs::read_to_string(folder.join("device.toml")).unwrap().contains("Mock"), "{folder:?}");
        for file in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
            assert!(
                file.strip_suffix(".snap").is_none_or(|stem| stems.contains(stem)),
                "{folder:?} has a stray {file}"
            );
        }
    }
}
