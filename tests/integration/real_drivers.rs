//! The harness on an installed CPU driver.

use std::{collections::BTreeMap, fs};

use crate::support::{Sandbox, case_files};

/// A process for each of the catalogue's cases takes minutes, so by default every so many are tried.
const SAMPLE_STRIDE: usize = 47;

#[test]
fn the_core_of_the_case_language_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/core.toml", include_str!("../data/core.toml"));
    let ran = sandbox.run(&["run", "--cases", "cases", "--device", &sandbox.first_cpu(), "--timeout", "2"]).exits(0);
    ran.says("5 cases")
        .says("core/read-past-end: Reading beyond the last byte of a buffer\n  conforms")
        .never_says("blocked");
}

#[test]
fn results_do_not_depend_on_isolation_jobs_or_order() {
    let sandbox = Sandbox::new();
    let device = &sandbox.first_cpu();
    let listed = sandbox.run(&["run", "--list"]).exits(0).stdout;
    let sample: Vec<&str> = listed.lines().step_by(SAMPLE_STRIDE).filter(|id| !id.starts_with("handle-")).collect();

    // Cases that share a program, and the files of the others, run in the order of their names.
    for (place, path) in case_files().iter().rev().enumerate() {
        sandbox.write(&format!("reversed/{place:03}_{}", path.file_name().unwrap().display()), fs::read(path).unwrap());
    }

    // With nothing recorded, a wrong `conforms` from a warm worker would go unconfirmed, and show here.
    let results = |flags: &[&str], filters: &[&str]| {
        let common =
            ["run", "--device", device, "--no-faults", "--snapshots", "none", "--timeout", "2", "--json", "out.json"];
        sandbox.run(&[&common, flags, filters].concat()).exits(0);
        let document = sandbox.json("out.json");
        let entries = document["results"].as_array().unwrap().iter();
        let id = |case: &str| case.trim_start_matches(|c: char| c.is_ascii_digit() || c == '_').to_owned();
        entries
            .map(|result| (id(result["case"].as_str().unwrap()), result["details"].clone()))
            .collect::<BTreeMap<_, _>>()
    };
    let isolated = results(&["--isolate"], &sample);
    assert!(isolated.len() > 50);
    for flags in [&["--jobs", "1"][..], &["--jobs", "3"], &["--jobs", "1", "--cases", "reversed"]] {
        let warm = results(flags, &sample);
        assert_eq!(warm.len(), isolated.len());
        warm.iter().for_each(|(case, details)| assert_eq!(*details, isolated[case], "{case} with {flags:?}"));
    }
}
