//! What `watch` adds to a call, to memory and to real programs, on each CPU driver or on the devices named. Run by
//! scripts/benchmark; docs/memory-mistakes.md has the figures.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env, fs,
    time::{Duration, Instant},
};

use itertools::Itertools;
use support::{PROGRAM, Ran, Sandbox, checkout};

const PROGRAMS: [&str; 10] = [
    "clblast_test_xaxpy -q",
    "clblast_test_xgemv -q",
    "clblast_test_xgemm -q",
    // On one core, nothing hides behind the driver's threads.
    "taskset 1 clblast_test_xgemv -q",
    "clpeak",
    "clpeak --kernel-latency",
    "/usr/bin/python3 opencv.py",
    "/usr/bin/python3 -m pytest pyopencl/test_wrapper.py pyopencl/test_enqueue_copy.py pyopencl/test_clmath.py",
    "ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl -f lavfi -i testsrc=duration=4:size=640x480 -vf \
     format=yuv420p,hwupload,unsharp_opencl,avgblur_opencl,hwdownload,format=yuv420p -f null -",
    "hashcat --force --potfile-disable --quiet -m 0 -a 3 95ebc3c7b3b9f1d2c40fec14415d3cb8 ?l?l?l?l?l",
];
const PYOPENCL_TESTS: &str = "/usr/share/doc/python-pyopencl-doc/examples";
const LEAST_ROUNDS: usize = 3;
const LEAST_TIME: Duration = Duration::from_secs(60);

fn main() {
    let selectors: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let chosen: Vec<&str> = selectors.iter().flat_map(|selector| ["--device", selector]).collect();
    let listed = Sandbox::new().run(&[&["devices", "--verbose"], &chosen[..]].concat()).exits(0).stdout;
    for device in listed
        .lines()
        .collect::<Vec<_>>()
        .chunks(3)
        .filter(|device| !selectors.is_empty() || device[0].ends_with("(CPU)"))
    {
        let mut sandbox = Sandbox::new();
        sandbox.set("OCL_ICD_VENDORS", device[1].trim_start_matches("  library: "));
        sandbox.set("RUSTICL_ENABLE", "llvmpipe");
        sandbox.set("OPENCV_OPENCL_DEVICE", ":ALL:");
        sandbox.write("opencv.py", include_str!("watch_opencv.py"));
        sandbox.command_for("cp").args(["-r", PYOPENCL_TESTS, "pyopencl"]).output().unwrap();
        let source = checkout().join("benches/watch_calls.c");
        Ran::of(sandbox.command_for("cc").arg(source).args(["-O2", "-o", "calls", "-lOpenCL"])).exits(0);
        let plain = Ran::of(&mut sandbox.command_for(sandbox.path("calls"))).exits(0).stdout;
        let watched = sandbox.run(&["watch", "--strict", "./calls"]).exits(0).stdout;
        println!("{}", device[0].split(' ').next().unwrap());
        for ((call, plain), (_, watched)) in times(&plain).zip(times(&watched)) {
            println!("  {call}: {plain:.2} µs, and {:.2} µs more when watched", watched - plain);
        }
        for rounds in ["10000", "300000"] {
            let plain = Ran::of(sandbox.command_for(sandbox.path("calls")).arg(rounds)).exits(0).stdout;
            let watched = sandbox.run(&["watch", "--strict", "./calls", rounds]).exits(0).stdout;
            let [plain, watched] = [plain, watched].map(|kilobytes| kilobytes.trim().parse::<f64>().unwrap() / 1024.0);
            println!("  {rounds} rounds: {plain:.1} MB at most, and {:.1} MB more when watched", watched - plain);
        }
        // The drivers' caches of kernels start empty too.
        sandbox.set("XDG_CACHE_HOME", sandbox.path("cache"));
        PROGRAMS.into_iter().for_each(|program| compare(&sandbox, program));
        compare_clblast(&sandbox);
    }
}

/// A machine's speed drifts by more than is to be measured, so each watched run is held against a plain one beside it.
fn compare(sandbox: &Sandbox, program: &str) {
    let words: Vec<&str> = program.split(' ').collect();
    let name = words[..words.len().min(3)].join(" ");
    // This also fills the driver's cache of kernels.
    if !sandbox.command_for("env").args(&words).output().unwrap().status.success() {
        return println!("  {name}: is not installed, or fails on this driver");
    }
    let seconds = |before: &[&str]| timed(sandbox, &[before, &words].concat()).0;
    let watched = || seconds(&[PROGRAM, "watch", "--"]);
    watched();
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        let _ = fs::remove_dir_all(sandbox.path("cache/cl-errata"));
        let (first, plain, later) = (watched(), seconds(&[]), watched());
        rounds.push([plain, (first / plain - 1.0) * 100.0, (later / plain - 1.0) * 100.0]);
    }
    let quartiles = |column: usize| {
        let sorted: Vec<_> = rounds.iter().map(|round| round[column]).sorted_by(f64::total_cmp).collect();
        [1, 2, 3].map(|quarters| sorted[sorted.len() * quarters / 4])
    };
    let ([_, plain, _], [_, first, _], [low, later, high]) = (quartiles(0), quartiles(1), quartiles(2));
    println!(
        "  {name}: {plain:.2} s; watched {later:+.0}% ({low:+.0} to {high:+.0}), and {first:+.0}% the first time; {} rounds",
        rounds.len()
    );
}

/// All of its tests, which are too long to repeat. Each goes first plain and first watched by turns.
fn compare_clblast(sandbox: &Sandbox) {
    let files =
        env::split_paths(&env::var_os("PATH").unwrap()).flat_map(fs::read_dir).flatten().flatten().collect_vec();
    let names = files.iter().filter_map(|file| file.file_name().into_string().ok());
    let mut pairs = Vec::new();
    for test in names.filter(|name| name.starts_with("clblast_test_x")).sorted().dedup() {
        let commands = [&[&*test, "-q"][..], &[PROGRAM, "watch", "--", &test, "-q"]];
        // This also fills both caches.
        if sandbox.command_for("env").args(commands[1]).output().unwrap().status.success() {
            let mut runs = [pairs.len() % 2, 1 - pairs.len() % 2].map(|at| timed(sandbox, commands[at]));
            runs.rotate_left(pairs.len() % 2);
            let [(plain, expected), (watched, ran)] = runs;
            assert_eq!(ran.says(": 0 errors and 0 warnings").stdout, expected.stdout, "{test}");
            pairs.push([plain, watched]);
        }
    }
    let [plain, watched] = [0, 1].map(|at| pairs.iter().map(|pair| pair[at]).sum::<f64>());
    println!("  {} tests of CLBlast: {plain:.0} s; watched {:+.1}%", pairs.len(), (watched / plain - 1.0) * 100.0);
}

/// In seconds.
fn timed(sandbox: &Sandbox, command: &[&str]) -> (f64, Ran) {
    let start = Instant::now();
    let ran = Ran::of(sandbox.command_for("env").args(command)).exits(0);
    (start.elapsed().as_secs_f64(), ran)
}

/// In microseconds.
fn times(output: &str) -> impl Iterator<Item = (&str, f64)> {
    let lines = output.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(call, nanoseconds)| (call, nanoseconds.parse::<f64>().unwrap() / 1000.0))
}
