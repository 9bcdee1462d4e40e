//! Times each command that needs no driver, at today's size and with ten copies of every case file and snapshot.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{fs, path::Path, process::Command, time::Instant};

use support::{PROGRAM, Ran, Sandbox, case_files, checkout, files_under};

const COMMANDS: &[&str] = &[
    "explain -5",
    "explain clEnqueueReadBuffer",
    "findings pocl",
    "findings nvidia 1",
    "repro buffer-read/end-wraps",
    "run --list",
    "codes",
    "watch true",
    "check",
    "diff pocl-3.1 pocl-7.1",
    "coverage",
    "rejudge --check",
    "report --out OUT",
];

fn main() {
    let (empty, large) = (Sandbox::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("large"));
    enlarge(&large);
    let build = |root: &Path| {
        Ran::of(Command::new(env!("CARGO")).args(["build", "--release", "--locked"]).current_dir(root)).exits(0);
    };
    build(&large);
    let (large_program, here) = (large.join("target/release/cl-errata"), empty.path(""));
    // In another checkout than its own, a program must read the files, as it does after an edit.
    let settings = [
        (Path::new(PROGRAM), &*here),
        (Path::new(PROGRAM), checkout()),
        (&large_program, checkout()),
        (&large_program, &here),
        (&large_program, &large),
        (Path::new(PROGRAM), &large),
    ];
    println!("| ms | Installed | Checkout | Edited | 10 ×: installed | Checkout | Edited |");
    for command in COMMANDS {
        let arguments = command.replace("OUT", &empty.path("site").to_string_lossy());
        let times = settings.map(|(program, folder)| {
            milliseconds(empty.command_for(program).args(arguments.split(' ')).current_dir(folder))
        });
        println!(
            "| `{command}` | {} |",
            times.map(|time| time.map_or("-".to_owned(), |it| it.to_string())).join(" | ")
        );
    }
}

/// The median of five runs, or one run that takes over a second. `None` if the command has nothing to work on there.
fn milliseconds(command: &mut Command) -> Option<u128> {
    let mut times = Vec::new();
    while times.len() < 5 && times.iter().all(|time| *time < 1000) {
        let started = Instant::now();
        command.output().ok().filter(|output| output.status.code().is_some_and(|status| status < 2))?;
        times.push(started.elapsed().as_millis());
    }
    times.sort();
    Some(times[times.len() / 2])
}

fn enlarge(large: &Path) {
    fs::create_dir_all(large).unwrap();
    let copy = r#"rm -rf "$0/cases" "$0/snapshots" && git ls-files -z | xargs -0 cp --parents -Pp -t "$0""#;
    Ran::of(Command::new("sh").args(["-c", copy]).arg(large).current_dir(checkout())).exits(0);
    let snapshots = files_under(&checkout().join("snapshots")).into_iter();
    for file in snapshots.filter(|file| file.extension().is_some_and(|end| end == "snap")).chain(case_files()) {
        let (own, name) = (large.join(file.strip_prefix(checkout()).unwrap()), file.file_name().unwrap().display());
        (1..10).for_each(|copy| _ = fs::copy(&file, own.with_file_name(format!("c{copy}-{name}"))).unwrap());
    }
}
