//! Compares what reproducers print with what the harness saw.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::programs::{CANNOT_TELL, build, on_every_core, run, set_limits};
use crate::support::{Ran, Sandbox};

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

    /// A reproducer has a control or a clean-up only if asked, and would not refuse a hazard.
    fn can_be_compared(&self) -> bool {
        let is_about_control = self.details.iter().any(|line| line.starts_with("control "));
        let was_impossible = self.verdict == "blocked" && self.details.iter().any(|line| line.starts_with("because "));
        !(is_about_control || self.mentions("clean-up ") || was_impossible || self.mentions("hazard"))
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
    let text = fs::read_to_string(source).unwrap();
    set_limits(source, if seen.mentions("-> hang") { SECONDS_FOR_A_HANG } else { SECONDS_OTHERWISE }, 1);
    let program = build(source, &[]);
    let ran = run(sandbox, &program, &[]);
    fs::remove_file(program).unwrap();
    fs::write(source, text).unwrap();
    let Ran { status, stdout, .. } = &ran;
    (!agrees(seen, &ran))
        .then(|| format!("{}\n{}\nbut status {status:?} after\n{stdout}", seen.verdict, seen.details.join("\n")))
}

fn agrees(seen: &Seen, ran: &Ran) -> bool {
    let has_died = seen.mentions("-> crash") || seen.mentions("-> hang");
    let status = match seen.verdict.as_str() {
        "conforms" => 0,
        "skipped" | "blocked" => CANNOT_TELL,
        "observed" if has_died => CANNOT_TELL,
        // The harness also observes that a faulting launch is refused, which to the program is a failed set-up.
        "observed" if ran.stdout.contains("set-up failed") => CANNOT_TELL,
        "observed" => 0,
        _ => 1,
    };
    // The program ends at the first violation, where the harness goes on.
    let first = seen.details.iter().filter_map(|line| printed_form(line));
    let wanted: Vec<String> = first.take(if status == 1 { 1 } else { usize::MAX }).collect();
    let mut printed = ran.stdout.as_str();
    let has_all = wanted.iter().all(|part| printed.split_once(part.as_str()).map(|(_, rest)| printed = rest).is_some());
    has_all && ran.status == Some(status)
}

/// What the program must print for a line of the harness. It is silent on a plain success, which its status vouches for.
fn printed_form(line: &str) -> Option<String> {
    let subject = line.split(' ').next().unwrap();
    let (_, answer) = line.split(" | got ").next().unwrap().rsplit_once(" -> ").filter(|_| subject != "because")?;
    let answer = answer.split(" | ").next().unwrap();
    let code = answer.strip_suffix(')').and_then(|answer| answer.rsplit_once('(')).map(|(_, code)| code);
    match (subject, answer, code) {
        (_, "hang", _) => Some(", got a hang".to_owned()),
        _ if answer.starts_with("crash") => Some(", got ".to_owned()),
        ("record", ..) => Some(format!(": {answer}\n")),
        ("check", "false", _) => Some("    got ".to_owned()),
        (_, "NULL", _) => Some("got NULL".to_owned()),
        (.., Some(code)) if code != "0" => Some(format!(" {code}")),
        _ => None,
    }
}
