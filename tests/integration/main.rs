//! The program, tested as its users run it. `cargo test --test integration gate::` runs one module.

mod cargo_test;
mod case_files;
mod catalogue;
mod codes;
mod cuda;
mod discovery;
mod errata;
mod evidence;
mod explore;
mod extensions;
mod faults;
mod first_run;
mod formats;
mod gate;
mod install;
mod interruptions;
mod loaders;
mod marks;
mod outputs;
mod real_drivers;
mod report;
mod repro;
mod review;
mod sanitizer;
#[path = "../support/mod.rs"]
mod support;
mod values;
mod verdicts;
mod watch;
mod workers;

use std::fs;

#[test]
fn every_file_of_tests_is_a_module() {
    let folder = support::checkout().join("tests/integration");
    for file in support::files_under(&folder).iter().filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let (parent, name) = (file.parent().unwrap(), file.file_stem().unwrap().display());
        let owner = if parent == folder { folder.join("main.rs") } else { parent.with_extension("rs") };
        let is_declared = *file == owner || fs::read_to_string(&owner).unwrap().contains(&format!("mod {name};"));
        assert!(is_declared, "{} never runs: add `mod {name};` to {}", file.display(), owner.display());
    }
}
