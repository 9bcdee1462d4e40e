//! Compares what reproducers print with what the harness saw.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::programs::{TIMED_OUT, build, on_every_core, run};
use crate::support::{Ran, Sandbox};

const SKIPPED: i32 = 77;
/// A driver's race, or a faulting kernel, may end either way. So both sides get this many tries to agree.
const TRIES: usize = 4;
const SECONDS_FOR_A_HANG: u32 = 5;
const SECONDS_OTHERWISE: u32 = 60;

/// A sandbox that sees one driver: the one that CL_ERRATA_DEVICE names, or else the newest PoCL, or else the first.
pub fn with_real_driver() -> Sandbox {
    let data =
        env::var_os("XDG_DATA_HOME").map_or_else(|| env::home_dir().unwrap().join(".local/share"), PathBuf::from);
    let folders = [PathBuf::from("/etc/OpenCL/vendors"), data.join("cl-errata/vendors")];
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let registered = files.filter_map(|file| fs::read_to_string(file.path()).ok());
    let listed = env::var("OCL_ICD_FILENAMES").unwrap_or_default();
    let mut by_device = BTreeMap::new();
    for library in registered.chain(listed.split(':').map(str::to_owned)).filter(|name| !name.trim().is_empty()) {
        let mut sandbox = Sandbox::new();
        sandbox.set("OCL_ICD_VENDORS", library.trim());
        sandbox.set("OCL_ICD_FILENAMES", library.trim());
        sandbox.set("RUSTICL_ENABLE", env::var("RUSTICL_ENABLE").unwrap_or("llvmpipe".to_owned()));
        if let Some(id) = sandbox.run(&["devices"]).stdout.split_whitespace().next() {
            by_device.insert(id.to_owned(), sandbox);
        }
    }
    let newest = |wanted: &str| by_device.keys().rfind(|id| id.starts_with(wanted));
    let id = match env::var("CL_ERRATA_DEVICE") {
        Ok(wanted) => newest(&wanted),
        Err(_) => newest("pocl").or(by_device.keys().next()),
    };
    let id = id.expect("this test needs a driver; scripts/install-drivers installs some").clone();
    println!("on {id}");
    by_device.remove(&id).unwrap()
}

/// The harness's result for one case.
pub struct Seen {
    pub verdict: String,
    /// As `run --json` gives them.
    pub details: Vec<String>,
}

impl Seen {
    fn mentions(&self, text: &str) -> bool {
        self.details.iter().any(|line| line.contains(text))
    }

    /// A reproducer has a control only if asked, and would not refuse a hazard.
    fn can_be_compared(&self) -> bool {
        let is_about_control = self.details.iter().any(|line| line.starts_with("control "));
        let was_impossible = self.verdict == "blocked" && self.details.iter().any(|line| line.starts_with("because "));
        !(is_about_control || was_impossible || self.mentions("hazard"))
    }
}

fn harness(sandbox: &Sandbox, flags: &[&str], ids: &[&str]) -> BTreeMap<String, Seen> {
    let common = ["run", "--snapshots", "none", "--timeout", "2", "--json", "out.json"];
    sandbox.run(&[&common, flags, ids].concat()).exits(0);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let seen = |result: &Value| {
        let details = result["details"].as_array().unwrap().iter().map(text).collect();
        (text(&result["case"]), Seen { verdict: text(&result["verdict"]), details })
    };
    // In reverse, so that the first device's results are those kept.
    let document = sandbox.json("out.json");
    let all = document["results"].as_array().unwrap().iter().rev().map(seen);
    all.filter(|(id, _)| ids.contains(&id.as_str())).collect()
}

/// Fails unless every reproducer agrees with the harness. Gives the results that were compared.
pub fn assert_agreement(sandbox: &Sandbox, flags: &[&str], sources: &BTreeMap<String, PathBuf>) -> Vec<Seen> {
    let mut first = harness(sandbox, flags, &sources.keys().map(String::as_str).collect::<Vec<_>>());
    first.retain(|_, seen| seen.can_be_compared());
    let disagreements = |results: &BTreeMap<String, Seen>| {
        on_every_core(&results.iter().collect::<Vec<_>>(), |(id, seen)| {
            Some(((*id).clone(), disagreement(sandbox, &sources[*id], seen)?))
        })
    };
    let mut differing = disagreements(&first);
    for _ in 1..TRIES {
        if !differing.is_empty() {
            differing.iter().for_each(|(id, how)| println!("trying {id} again: {how}"));
            let ids: Vec<&str> = differing.iter().map(|(id, _)| id.as_str()).collect();
            let mut again = harness(sandbox, &[flags, &["--isolate"]].concat(), &ids);
            again.retain(|_, seen| seen.can_be_compared());
            differing = disagreements(&again);
        }
    }
    let report: String = differing.iter().map(|(id, how)| format!("\n{id}: {how}")).collect();
    assert!(
        differing.is_empty(),
        "{} of {} reproducers disagree with the harness:{report}",
        differing.len(),
        first.len()
    );
    first.into_values().collect()
}

fn disagreement(sandbox: &Sandbox, source: &Path, seen: &Seen) -> Option<String> {
    let program = build(source, &[]);
    let seconds = if seen.mentions("-> hang") { SECONDS_FOR_A_HANG } else { SECONDS_OTHERWISE };
    let ran = run(sandbox, &program, &[], seconds);
    fs::remove_file(program).unwrap();
    let Ran { status, stdout, .. } = &ran;
    // The harness reports a block's steps in their order, and the program as they happen.
    let is_ordered = !fs::read_to_string(source).unwrap().contains("ONCE(");
    (!agrees(seen, &ran, is_ordered))
        .then(|| format!("{}\n{}\nbut status {status:?} after\n{stdout}", seen.verdict, seen.details.join("\n")))
}

fn agrees(seen: &Seen, ran: &Ran, is_ordered: bool) -> bool {
    let mut printed = printed_facts(ran);
    let mut wanted: Vec<String> = seen.details.iter().map(|line| recorded_fact(line)).collect();
    if !is_ordered {
        printed.sort();
        wanted.sort();
    }
    // After a deviation the harness keeps only some lines, so the program may print more.
    let mut rest = printed.iter();
    let has_all = wanted.iter().all(|fact| rest.any(|printed| printed == fact));
    let calls =
        |lines: &mut dyn Iterator<Item = &str>| lines.filter(|l| l.starts_with("cl") && l.contains(" -> ")).count();
    let has_no_more = calls(&mut ran.stdout.lines()) == calls(&mut seen.details.iter().map(String::as_str));
    match seen.verdict.as_str() {
        "conforms" => has_all && has_no_more && ran.status == Some(0),
        "skipped" if seen.mentions("none of its observed steps") => has_no_more,
        _ => has_all,
    }
}

/// A line of the harness, without its labels and names.
fn recorded_fact(line: &str) -> String {
    let subject = line.split(' ').next().unwrap();
    let Some((_, answer)) = line.split(" | got ").next().unwrap().rsplit_once(" -> ").filter(|_| subject != "because")
    else {
        return "skipped".to_owned();
    };
    let answer = answer.split(" | ").next().unwrap();
    let code = answer.strip_suffix(')').and_then(|answer| answer.rsplit_once('(')).map(|(_, code)| code);
    match subject {
        _ if answer == "hang" => answer.to_owned(),
        _ if answer.starts_with("crash") => "crash".to_owned(),
        "set-up" | "control" => "set-up".to_owned(),
        _ => format!("{subject} {}", code.unwrap_or(answer)),
    }
}

/// What the program said and how it ended, in the same terms.
fn printed_facts(ran: &Ran) -> Vec<String> {
    let mut facts = Vec::new();
    let (mut function, mut has_failed) = ("", false);
    for line in ran.stdout.lines() {
        if let Some((name, answer)) = line.split_once(" -> ") {
            let answer = answer.split(" (").next().unwrap();
            (function, has_failed) = (name, answer != "0");
            facts.push(format!("{name} {answer}"));
        } else if let Some(object) = line.strip_prefix("it returned ") {
            facts.push(format!("{function} {object}"));
            facts.extend((has_failed == (object == "non-NULL")).then(|| "check false".to_owned()));
        } else if line.starts_with("it gave an event") {
            facts.push("check false".to_owned());
        } else if let Some((kind @ ("check" | "record"), rest)) = line.split_once(": ") {
            facts.push(format!("{kind} {}", rest.rsplit(' ').next().unwrap().to_lowercase()));
        } else if line.starts_with("set-up failed") {
            facts.push("set-up".to_owned());
        } else if line.starts_with("the first process died") {
            facts.push("crash".to_owned());
        }
    }
    facts.push(
        match ran.status {
            Some(0) => "finished",
            Some(SKIPPED) => "skipped",
            Some(TIMED_OUT) => "hang",
            _ => "crash",
        }
        .to_owned(),
    );
    facts
}
