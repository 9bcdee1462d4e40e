//! A sandbox whose only driver is `mock_driver.c`.

use std::{
    collections::BTreeMap,
    fs,
    ops::{Deref, DerefMut},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{Ran, Sandbox, checkout};

/// As in `mock_driver.c`.
#[derive(Clone, Copy)]
pub enum Behaviour {
    Refuse = 0,
    Unregistered = 1001,
    Positive,
    Accept,
    NoErrcode,
    Abort,
    Hang,
    Flood,
    Spoil,
    ObjectWithError,
    NoResources,
    Exit,
    Slow,
    Alternate,
    ForkAndHang,
    DieOnRelease,
    Segfault,
    Spin,
    RequireFreshContext,
    Switched,
    AbortEveryOther,
    FailAssertion,
    HangOnRelease,
    OverflowStack,
    ForkAndCrash,
    OwnHandler,
    ExitAtOnce,
    Log,
    LoseDevice,
    AbortOnce,
    Idle,
    LogCoreLimit,
}

pub const ID: &str = "mock-cpu-1.0";
pub const GROUP: &str = "[[group]]\ncall = 'clCreateBuffer'\nargs = { context = 'context', size = 64 }\n";

/// A case of [`GROUP`] that expects CL_INVALID_BUFFER_SIZE.
pub fn case(name: &str, behaviour: Behaviour) -> String {
    let size = behaviour as usize;
    format!("[[group.case]]\nname = '{name}'\nabout = 'About {name}'\nmisuse = {{ size = {size} }}\nexpect = -61\n")
}

/// A case that asks the scripted query into `answer`, which has zeros to spare, and then makes these checks.
pub fn query_case(name: &str, checks: &[&str]) -> String {
    let checks: String = checks.iter().map(|check| format!("{{ check = \"{check}\", as = 'it is right' }},")).collect();
    format!(
        "[[case]]\nname = '{name}'\nabout = 'About {name}'\nstep = [{{ let = 'answer', value = 'host(64)' }},\n\
         {{ call = 'clGetDeviceInfo', args = {{ device = 'device', param_name = 'CL_DEVICE_VENDOR_ID', \
         param_value_size = 4, param_value = 'answer' }}, expect = 0 }}, {checks}]\n"
    )
}

pub struct Mock(Sandbox);

impl Mock {
    pub fn new() -> Self {
        Self::of("mock_driver.c")
    }

    /// The driver of this source in its place.
    pub fn of(source: &str) -> Self {
        let mut mock = Self(Sandbox::new());
        mock.build("mock", source, None);
        let (vendors, log) = (mock.path("vendors"), mock.path("log"));
        mock.set("OCL_ICD_VENDORS", vendors);
        mock.set("OCL_ICD_FILENAMES", "");
        mock.set("MOCK_LOG", log);
        mock
    }

    /// With `cases/m.toml` holding these cases.
    pub fn with(cases: &[(&str, Behaviour)]) -> Self {
        let mock = Self::new();
        mock.write_cases(cases);
        mock
    }

    pub fn write_cases(&self, cases: &[(&str, Behaviour)]) {
        self.write("cases/m.toml", cases.iter().fold(GROUP.to_owned(), |text, (name, does)| text + &case(name, *does)));
    }

    /// Builds the driver and registers it as `NAME.icd`. `on_load` is a C statement.
    pub fn install(&self, name: &str, on_load: Option<&str>) {
        self.build(name, "mock_driver.c", on_load);
    }

    fn build(&self, name: &str, source: &str, on_load: Option<&str>) {
        let library = self.path(format!("lib{name}.so"));
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-Wall", "-Werror", "-Wl,-Bsymbolic", "-o"]).arg(&library);
        cc.args(on_load.map(|statement| format!("-DON_LOAD={statement}")));
        Ran::of(cc.arg(checkout().join("tests/support").join(source))).exits(0);
        self.write(&format!("vendors/{name}.icd"), library.to_str().unwrap());
    }

    /// Sets what the cases with [`Behaviour::Switched`] do, as a new build of a driver would.
    pub fn switch_to(&mut self, behaviour: Behaviour) {
        self.set("MOCK_SWITCHED", (behaviour as usize).to_string());
    }

    pub fn run_cases(&self, more: &[&str]) -> Ran {
        self.run(&[&["run", "--cases", "cases", "--json", "out.json"], more].concat())
    }

    /// Runs the cases and accepts the result.
    pub fn record(&self) {
        self.run_cases(&["--timeout", "0.5"]).exits(0);
        self.run(&["accept"]).exits(0);
    }

    /// The last run's results, by the name of the case. There must be some, or a claim about all of them is empty.
    pub fn results(&self) -> BTreeMap<String, Value> {
        let name = |result: &Value| result["case"].as_str().unwrap().split_once('/').unwrap().1.to_owned();
        let results = self.json("out.json")["results"].as_array().unwrap().clone();
        assert!(!results.is_empty(), "the run has no results");
        results.into_iter().map(|result| (name(&result), result)).collect()
    }

    pub fn baseline(&self) -> String {
        self.read(&format!("snapshots/{ID}/m.snap"))
    }

    pub fn has_pending(&self) -> bool {
        self.path(format!("snapshots/{ID}/m.snap.new")).exists()
    }

    /// The process ids that the driver has logged with this word.
    pub fn logged(&self, word: &str) -> Vec<String> {
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        log.lines().filter_map(|line| line.strip_prefix(word)).map(|id| id.trim().to_owned()).collect()
    }

    pub fn has_live_process(&self) -> bool {
        self.logged("process").iter().chain(&self.logged("child")).any(|id| is_alive(id))
    }
}

impl Deref for Mock {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Mock {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

pub fn is_alive(process: &str) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
