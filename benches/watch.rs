//! What `watch` adds to a call, to memory and to real programs, on each CPU driver. Run by scripts/benchmark;
//! docs/watch.md and docs/memory-mistakes.md have the figures.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use support::{Ran, Sandbox, checkout};

const PROGRAMS: [&str; 6] = [
    "clblast_test_xgemm",
    "clblast_test_xgemv -q",
    "clpeak --transfer-bandwidth",
    "clpeak --kernel-latency",
    "ffmpeg -v error -init_hw_device opencl=cl -filter_hw_device cl -f lavfi -i testsrc=duration=4:size=640x480 -vf \
     format=yuv420p,hwupload,unsharp_opencl,avgblur_opencl,hwdownload,format=yuv420p -f null -",
    "hashcat --force --potfile-disable --quiet -m 0 -a 3 95ebc3c7b3b9f1d2c40fec14415d3cb8 ?l?l?l?l?l",
];
const RUNS: usize = 5;

fn main() {
    let selectors: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let chosen: Vec<&str> = selectors.iter().flat_map(|selector| ["--device", selector]).collect();
    let listed = Sandbox::new().run(&[&["devices", "--verbose"], &chosen[..]].concat()).exits(0).stdout;
    for device in listed.lines().collect::<Vec<_>>().chunks(3).filter(|device| device[0].ends_with("(CPU)")) {
        let mut sandbox = Sandbox::new();
        sandbox.set("OCL_ICD_VENDORS", device[1].trim_start_matches("  library: "));
        sandbox.set("RUSTICL_ENABLE", "llvmpipe");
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
        PROGRAMS.into_iter().for_each(|program| compare(&sandbox, program));
    }
}

/// The least of several runs each, by turns. The first ones also fill the driver's cache of kernels.
fn compare(sandbox: &Sandbox, program: &str) {
    let words: Vec<&str> = program.split(' ').collect();
    let (name, mut least) = (words[..words.len().min(2)].join(" "), [f64::MAX; 2]);
    if !sandbox.command_for("env").args(&words).output().unwrap().status.success() {
        return println!("  {name}: is not installed, or fails on this driver");
    }
    for is_watched in [true, false].repeat(RUNS) {
        let start = Instant::now();
        match is_watched {
            true => sandbox.run(&[&["watch", "--"], &words[..]].concat()).exits(0),
            false => Ran::of(sandbox.command_for("env").args(&words)).exits(0),
        };
        let least = &mut least[usize::from(is_watched)];
        *least = least.min(start.elapsed().as_secs_f64());
    }
    println!("  {name}: {:.2} s, and {:+.1}% when watched", least[0], (least[1] / least[0] - 1.0) * 100.0);
}

/// In microseconds.
fn times(output: &str) -> impl Iterator<Item = (&str, f64)> {
    let lines = output.lines().filter_map(|line| line.split_once(": "));
    lines.map(|(call, nanoseconds)| (call, nanoseconds.parse::<f64>().unwrap() / 1000.0))
}
