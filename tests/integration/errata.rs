//! The errata against the committed recordings, as the commands tell them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Sandbox;

fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&Sandbox::new().run(&[arguments, &["--format", "json"]].concat()).exits(0).stdout).unwrap()
}

#[test]
fn a_drivers_errata_are_its_findings_on_valid_calls() {
    let (errata, findings) = (json(&["errata", "--device", "pocl"]), json(&["findings", "pocl"]));
    assert_eq!([&errata["format"], &findings["format"]], [1, 1]);
    let (errata, findings) = (errata["errata"].as_array().unwrap(), findings["findings"].as_array().unwrap());
    let listed: BTreeSet<_> = errata.iter().map(|it| (it["id"].as_str(), it["title"].as_str())).collect();
    let found = findings.iter().filter(|it| !it["erratum"].is_null());
    assert_eq!(listed, found.map(|it| (it["name"].as_str(), it["title"].as_str())).collect());
    for erratum in errata {
        assert!(erratum["devices"].as_array().unwrap().contains(&"pocl-cpu-7.1".into()), "{erratum}");
        assert!(["trigger", "workaround"].iter().all(|key| erratum[key].is_string()), "{erratum}");
        assert!(["functions", "cases"].iter().all(|key| erratum[key][0].is_string()), "{erratum}");
    }

    let of =
        |case: &str| findings.iter().position(|it| it["cases"].as_array().unwrap().contains(&case.into())).unwrap();
    let task = of("launch-commands/task-event");
    assert_eq!(findings[task]["severity"], "wrong-answer");
    assert_ne!(task, of("image-buffer-commands/read-event"));
    assert!(findings[task..].iter().all(|it| it["severity"] != "death-on-misuse"));
}

#[test]
fn explain_leads_with_what_to_avoid_today() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(&["explain", "clCloneKernel"]).exits(0).stdout;
    let first = text.split("\n\n").nth(1).unwrap();
    assert!(first.contains("On: PoCL 7.1") && first.contains("Instead: "), "{text}");

    let crash = sandbox.run(&["explain", "Segmentation fault (core dumped), status 139"]).exits(0);
    assert!(crash.stdout.lines().count() <= 50);
    crash.says("cl-errata watch -- ./app").says("Instead: ").never_says("emulator").never_says("H200");
}
