//! Cases of a test's own, with recordings that say what the test needs them to.

use std::{collections::BTreeMap, fs, ops::Deref, path::Path};

use serde_json::Value;

use crate::support::{
    Ran, Sandbox,
    mock::{GROUP, Mock},
};

pub const CONFORMS: &str =
    "conforms\n    clCreateBuffer -> CL_INVALID_BUFFER_SIZE (-61) | expected CL_INVALID_BUFFER_SIZE (-61)";
pub const ACCEPTED: &str = "accepted\n    clCreateBuffer -> CL_SUCCESS (0) | expected CL_INVALID_BUFFER_SIZE (-61)";
pub const ODD_CODE: &str =
    "wrong-code\n    clCreateBuffer -> unregistered (-9999) | expected CL_INVALID_BUFFER_SIZE (-61)";
pub const DIES: &str = "crash\n    clCreateBuffer -> crash: SIGSEGV | expected CL_INVALID_BUFFER_SIZE (-61)";
pub const SKIPPED: &str = "skipped because \"needs images\"";

/// A case that expects CL_INVALID_BUFFER_SIZE. `more` is further TOML.
pub fn case(name: &str, about: &str, more: &str) -> String {
    format!("[[group.case]]\nname = '{name}'\nabout = '{about}'\nmisuse = {{ size = 0 }}\nexpect = -61\n{more}\n")
}

/// Starts a group of cases for another valid call.
pub fn group(call: &str, args: &str) -> String {
    format!("[[group]]\ncall = '{call}'\nargs = {{ {args} }}\n")
}

/// A case of the current group. `more` holds its misuse and what it expects.
pub fn variant(name: &str, about: &str, more: &str) -> String {
    format!("[[group.case]]\nname = '{name}'\nabout = '{about}'\n{more}\n")
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

pub struct Fixture {
    mock: Mock,
    stem: String,
    /// By the case's name.
    fingerprints: BTreeMap<String, String>,
}

impl Fixture {
    /// Runs the cases once on the scripted driver, only to learn their fingerprints.
    pub fn new(stem: &str, cases: &[String]) -> Self {
        let mock = Mock::new();
        mock.write(&format!("cases/{stem}.toml"), format!("{GROUP}{}", cases.concat()));
        mock.run_cases(&["--snapshots", "first"]).exits(0);
        let pending = files(&mock.path("first")).into_iter().filter(|(path, _)| path.ends_with(".snap.new"));
        let text: String = pending.map(|(_, text)| text).collect();
        let heads = text.lines().filter_map(|line| line.split(' ').next().zip(line.split(' ').nth(1)));
        let fingerprints = heads.map(|(name, fingerprint)| (name.to_owned(), fingerprint.to_owned())).collect();
        Self { mock, stem: stem.to_owned(), fingerprints }
    }

    /// A GPU whose platform, name and version strings are all `name`.
    pub fn device(&self, id: &str, name: &str, records: &[(&str, &str)]) {
        self.release(id, name, "3.0", "1.0", records);
    }

    /// The same, with the version of OpenCL that it claims and that of its driver.
    pub fn release(&self, id: &str, name: &str, claims: &str, version: &str, records: &[(&str, &str)]) {
        let name = Value::from(name);
        let strings = ["platform", "platform_vendor", "platform_version", "name", "vendor"];
        let strings = strings.map(|key| format!("{key} = {name}\n")).concat();
        let rest =
            format!("kind = 'gpu'\nversion = 'OpenCL {claims}'\ndriver_version = '{version}'\nextensions = [{name}]\n");
        self.recording(id, &format!("[device]\n{strings}{rest}"), records);
    }

    /// Gives a recorded GPU another model than its platform's name.
    pub fn rename_model(&self, id: &str, model: &str) {
        let path = format!("snapshots/{id}/device.toml");
        self.write(&path, self.read(&path).replace("\nname = \"", &format!("\nname = '{model}' # \"")));
    }

    pub fn loader(&self, records: &[(&str, &str)]) {
        self.recording("loader-test-1", "", records);
    }

    /// A record named `NAME@old` is for another definition of the case.
    fn recording(&self, id: &str, device: &str, records: &[(&str, &str)]) {
        let provenance = "format = 1\nrecorded = '2000-01-01'\nrecorded_with = '0.1.0'\nsystem = 'Test'\n\
                          [loader]\nname = 'test'\nversion = '1'\n";
        self.write(&format!("snapshots/{id}/device.toml"), format!("{provenance}{device}"));
        let record = |(name, outcome): &(&str, &str)| {
            let fingerprint = self.fingerprints.get(*name).map_or("00000000", String::as_str);
            format!("{} {fingerprint} {outcome}\n", name.trim_end_matches("@old"))
        };
        let records: String = records.iter().map(record).collect();
        let snapshot = format!("---\n---\ncl-errata snapshot, format 2\n{records}(end)\n");
        self.write(&format!("snapshots/{id}/{}.snap", self.stem), snapshot);
    }

    /// Into `reports`.
    pub fn report(&self) -> Ran {
        self.run(&["report", "--cases", "cases"])
    }

    /// The item of a list of `report.json` that has this id.
    pub fn item(&self, list: &str, id: &str) -> Value {
        let items = self.json("reports/report.json")[list].take();
        items.as_array().unwrap().iter().find(|item| item["id"] == id).unwrap().clone()
    }

    /// The device's findings in `report.json`, in their order.
    pub fn findings(&self, device: &str) -> Vec<Value> {
        let all = self.json("reports/report.json")["findings"].take();
        all.as_array().unwrap().iter().filter(|finding| finding["device"] == device).cloned().collect()
    }

    /// Of the device's finding that the case shows.
    pub fn page_of(&self, device: &str, case: &str) -> String {
        let has_case = |finding: &Value| finding["cases"].as_array().unwrap().contains(&case.into());
        self.findings(device).into_iter().find(has_case).unwrap()["page"].as_str().unwrap().to_owned()
    }

    pub fn status(&self, case: &str, device: &str) -> Option<String> {
        let results = self.item("cases", case)["results"].take();
        let has_device = |result: &&Value| result["devices"].as_array().unwrap().contains(&device.into());
        results.as_array().unwrap().iter().find(has_device).map(|result| result["status"].as_str().unwrap().to_owned())
    }
}

impl Deref for Fixture {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.mock
    }
}

/// The text of every file at any depth, by relative path.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(path, text)| (format!("{name}/{path}"), text)));
        } else {
            found.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    found
}
