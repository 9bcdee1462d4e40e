//! Run by scripts/benchmark. docs/performance.md explains the figures.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env, fs,
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use support::{PROGRAM, Sandbox, case_files, checkout, files_under};

const JOBS: usize = 2;
const TURNS: usize = 5;
const TIME_LIMIT: f64 = 5.0;
/// The number of cases over which the price of a process, or of a build, is averaged.
const SAMPLES: usize = 50;

fn main() {
    let selectors: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let chosen: Vec<&str> = selectors.iter().flat_map(|selector| ["--device", selector]).collect();
    let listed = Sandbox::new().run(&[&["devices", "--verbose"], &chosen[..]].concat()).exits(0).stdout;
    let lines: Vec<&str> = listed.lines().collect();
    // Some of piglit's tests would be hazards on a GPU.
    let cpus = lines.chunks(3).filter(|device| device[0].ends_with("(CPU)"));
    let drivers: Vec<_> = cpus
        .map(|device| (device[0].split(' ').next().unwrap(), device[1].trim_start_matches("  library: ")))
        .collect();
    for (id, library) in &drivers {
        println!("{id}");
        compare(&alone_with(library));
        explore(&alone_with(library));
    }
    if let Some((id, library)) = drivers.first() {
        scale(&alone_with(library), id);
    }
}

/// Both programs see one driver, so neither pays for loading the others.
fn alone_with(library: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("OCL_ICD_VENDORS", library);
    sandbox.set("RUSTICL_ENABLE", "llvmpipe");
    sandbox
}

/// Of three runs, after one that warms the caches.
fn median(run: impl Fn() -> f64) -> f64 {
    run();
    middle(vec![run(), run(), run()])
}

fn middle(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

struct Measured {
    seconds: f64,
    /// The parent's own peak, without its workers.
    megabytes: usize,
}

fn measure(sandbox: &Sandbox, arguments: &[&str]) -> Measured {
    let output = fs::File::create(sandbox.path("output.txt")).unwrap();
    let started = Instant::now();
    let mut child = sandbox.command_for(PROGRAM).args(arguments).stdout(output).stderr(Stdio::null()).spawn().unwrap();
    let mut kilobytes = 0;
    let status = loop {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes = peak.unwrap_or(kilobytes);
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    assert!(status.success(), "{arguments:?}: {status}\n{}", sandbox.read("output.txt"));
    Measured { seconds: started.elapsed().as_secs_f64(), megabytes: kilobytes / 1024 }
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Measured {
    measure(sandbox, &[&["run", "--jobs", &JOBS.to_string(), "--json", "out.json"], flags].concat())
}

fn piglit(sandbox: &Sandbox) -> f64 {
    let folder = env::var_os("PIGLIT_BIN").expect("scripts/benchmark sets PIGLIT_BIN");
    let programs = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    let programs = Mutex::new(programs.filter(|entry| entry.file_name().to_string_lossy().starts_with("cl-api-")));
    let next = || programs.lock().unwrap().next();
    let started = Instant::now();
    thread::scope(|scope| {
        for _ in 0..JOBS {
            scope.spawn(|| {
                while let Some(program) = next() {
                    let mut limited = sandbox.command_for("timeout");
                    limited.arg(TIME_LIMIT.to_string()).arg(program.path()).stdout(Stdio::null()).stderr(Stdio::null());
                    limited.status().unwrap();
                }
            });
        }
    });
    started.elapsed().as_secs_f64()
}

/// After a run that fills the driver's cache of kernels.
fn explore(sandbox: &Sandbox) {
    for (label, skipped) in [("without builds", &["--skip", "builds"][..]), ("with them", &[])] {
        let rate = || {
            sandbox.run(&[&["explore", "--jobs", "1", "--time", "10", "--json", "out.json"], skipped].concat());
            let result = sandbox.json("out.json");
            result["programs"].as_f64().unwrap() / result["seconds"].as_f64().unwrap()
        };
        rate();
        println!("  explore, {label}: {:.0} programs a second", rate());
    }
}

fn compare(sandbox: &Sandbox) {
    // They take turns, since a shared host's speed drifts. The first turn warms the caches.
    let turn = |_| [piglit(sandbox), run(sandbox, &["--quick", "--require-baseline"]).seconds];
    let turns: Vec<_> = (0..=TURNS).map(turn).collect();
    let [piglit, quick] = [0, 1].map(|side| middle(turns[1..].iter().map(|turn| turn[side]).collect()));
    let quick_results = sandbox.json("out.json");
    run(sandbox, &[]);
    let full = run(sandbox, &["--require-baseline"]);
    let full_results = sandbox.json("out.json");
    let is_supported =
        |result: &&Value| result["verdict"] != "skipped" && !result["case"].to_string().contains("kernel-fault/");
    let [ran, supported] = [&quick_results, &full_results]
        .map(|run| run["results"].as_array().unwrap().iter().filter(is_supported).count());
    println!(
        "  piglit {piglit:.2} s; --quick {quick:.2} s, with {ran} of {supported} supported API cases ({}%)",
        100 * ran / supported
    );

    let extra = |cost: &str| {
        full_results["devices"][0][cost].as_f64().unwrap() - quick_results["devices"][0][cost].as_f64().unwrap()
    };
    let build = "{ use = 'build', with = { name = 'p', source = \"file('basic.cl')\" } }";
    let start_price = price(sandbox, "{ let = 'c', value = 'context' }", &["--isolate"]);
    let parts = [
        ("starts", extra("processes"), start_price),
        ("first builds", extra("first_builds"), price(sandbox, build, &["--isolate"]) - start_price),
        ("later builds", extra("builds") - extra("first_builds"), price(sandbox, build, &[])),
    ];
    let floor = quick + parts.iter().map(|(_, count, price)| count * price).sum::<f64>() + TIME_LIMIT;
    println!("  full {:.1} s, {:.2} of its floor; parent {} MB", full.seconds, full.seconds / floor, full.megabytes);
    let parts = parts.map(|(name, count, price)| format!("{count} {name} {:.1}", count * price)).join(" + ");
    println!("  floor {floor:.1} s = quick {quick:.1} + {parts} + limit {TIME_LIMIT}");
}

/// The wall time that a case with this one step adds to a run.
fn price(sandbox: &Sandbox, step: &str, flags: &[&str]) -> f64 {
    let [few, many] = [JOBS, JOBS + SAMPLES].map(|count| {
        let case = |n| format!("[[case]]\nname = 'c{n}'\nabout = ''\nstep = [{step}, {{ check = 'true' }}]\n");
        sandbox.write("price/p.toml", (0..count).map(case).collect::<String>());
        median(|| run(sandbox, &[&["--cases", "price", "--snapshots", "unused"], flags].concat()).seconds)
    });
    (many - few) / SAMPLES as f64
}

/// Copies of the catalogue and of one recording stand in for more cases and more devices.
fn scale(sandbox: &Sandbox, id: &str) {
    println!("scale, on {id}");
    let recording = checkout().join("snapshots").join(id);
    for copies in [1, 10] {
        for path in case_files().into_iter().chain(files_under(&recording)) {
            let (name, contents) = (path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
            for copy in 0..copies {
                match name {
                    "device.toml" => sandbox.write(&format!("recorded/{id}/{name}"), &contents),
                    "marks.toml" | "crashes.toml" => {}
                    _ if name.ends_with(".snap") => sandbox.write(&format!("recorded/{id}/c{copy}-{name}"), &contents),
                    _ => sandbox.write(&format!("many/c{copy}-{name}"), &contents),
                }
            }
        }
        for copy in 0..2 * copies {
            fs::create_dir_all(sandbox.path("devices")).unwrap();
            Command::new("cp")
                .arg("-rT")
                .arg(&recording)
                .arg(sandbox.path(format!("devices/{id}.{copy}")))
                .status()
                .unwrap();
        }
        let quick = run(sandbox, &["--quick", "--cases", "many", "--snapshots", "recorded"]);
        let report = measure(sandbox, &["report", "--snapshots", "devices", "--out", &format!("site{copies}")]);
        println!("  {copies} × the cases: --quick {:.1} s, {} MB", quick.seconds, quick.megabytes);
        println!("  {} devices: report {:.1} s, {} MB", 2 * copies, report.seconds, report.megabytes);
    }
}
