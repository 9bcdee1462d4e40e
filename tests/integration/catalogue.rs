//! What must stay true of the catalogue, the ledger and the committed recordings.

use std::{collections::BTreeSet, fs};

use crate::support::{Sandbox, checkout, files_under};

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
fn every_guarantee_has_a_name() {
    let sandbox = Sandbox::new();
    sandbox.run(&["coverage", "--json", "rules.json"]).exits(0);
    let document = sandbox.json("rules.json");
    let guarantees = document["guarantees"].as_array().unwrap();
    let unnamed = guarantees.iter().filter(|rule| !rule["name"].is_string());
    assert_eq!(unnamed.map(|rule| &rule["id"]).collect::<Vec<_>>(), [""; 0]);
    let mapping = guarantees.iter().find(|rule| rule["id"] == "clEnqueueMapBuffer/CL_SUCCESS/51").unwrap();
    assert_eq!(mapping["name"], "mapping-shows-contents");
}

/// TOML 1.0, which editors read, cannot break an inline table. An `about` stays whole, so that a search finds it.
#[test]
fn lines_of_cases_and_rules_are_short() {
    let mut too_long = Vec::new();
    for file in ["cases", "rules"].into_iter().flat_map(|folder| files_under(&checkout().join(folder))) {
        for (line, number) in fs::read_to_string(&file).unwrap().lines().zip(1..) {
            let is_unbreakable = line.trim_start().starts_with('{') || line.starts_with("about = ");
            if line.chars().count() > if is_unbreakable { 200 } else { 120 } {
                too_long.push(format!("{}:{number}", file.display()));
            }
        }
    }
    assert_eq!(too_long, [""; 0], "keep lines within 120 characters; cases/README.md says how");
}

#[test]
fn the_committed_snapshots_show_the_verdicts_of_todays_expectations() {
    let sandbox = Sandbox::new();
    let mut rejudge = sandbox.command_for(crate::support::PROGRAM);
    crate::support::Ran::of(rejudge.current_dir(checkout()).args(["rejudge", "--check"])).exits(0);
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

#[test]
fn no_case_convicts_where_the_text_owes_no_code() {
    let sandbox = Sandbox::new();
    sandbox.run(&["coverage", "--json", "rules.json"]).exits(0);
    let document = sandbox.json("rules.json");
    let rule = |id: &str| document["rules"].as_array().unwrap().iter().find(|rule| rule["id"] == id).unwrap();
    for function in ["clCreateBufferWithProperties", "clCreateImageWithProperties"] {
        assert_eq!(rule(&format!("{function}/CL_INVALID_PROPERTY/2"))["status"], "untestable");
    }
    assert_eq!(rule("clSetKernelArg/CL_INVALID_MEM_OBJECT/4")["since"], "3.1");
}
