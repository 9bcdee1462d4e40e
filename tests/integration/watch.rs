//! `cl-errata watch`, on programs built here and on Debian's, with PoCL as the driver.

mod harmless;
mod memcheck;
mod memory;
mod messages;
mod signals;

use std::{fs, path::PathBuf, process::Command};

use crate::support::{PROGRAM, Ran, Sandbox, checkout};
use serde_json::Value;

const NULL_FLUSH: &str = "clFlush/CL_INVALID_COMMAND_QUEUE/1";

struct Bench(Sandbox);

/// The library of the first installed device whose id starts with one of these, and its id.
fn driver(wanted: &[&str]) -> (String, String) {
    let listed = Sandbox::new().run(&["devices", "--verbose"]).exits(0).stdout;
    let lines: Vec<&str> = listed.lines().collect();
    let device = wanted.iter().find_map(|wanted| lines.chunks(3).find(|device| device[0].starts_with(wanted)));
    let device = device.unwrap_or_else(|| panic!("these tests need one of {wanted:?}; see scripts/install-drivers"));
    (device[1].trim_start_matches("  library: ").to_owned(), device[0].split(' ').next().unwrap().to_owned())
}

impl Bench {
    /// With `./program` built, and no recordings, which take long to load in a debug build.
    fn new() -> Self {
        static POCL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| driver(&["pocl"]).0);
        let mut sandbox = Sandbox::new();
        sandbox.set("OCL_ICD_VENDORS", &*POCL);
        fs::create_dir(sandbox.path("none")).unwrap();
        sandbox.set("CL_ERRATA_SNAPSHOTS", sandbox.path("none"));
        let bench = Self(sandbox);
        bench.compile("program.c", &["-g", "-o", "program", "-pthread", "-lOpenCL"]);
        bench
    }

    fn compile(&self, source: &str, flags: &[&str]) {
        Ran::of(self.0.command_for("cc").arg(checkout().join("tests/integration/watch").join(source)).args(flags))
            .exits(0);
    }

    fn watch(&self, arguments: &[&str]) -> Ran {
        self.0.run(&[&["watch", "--json", "out.json"], arguments].concat())
    }

    fn plain(&self, command: &[&str]) -> Ran {
        Ran::of(self.0.command_for("env").args(command))
    }

    fn json(&self) -> Value {
        self.0.json("out.json")
    }

    /// Each finding's rule and count.
    fn findings(&self) -> Vec<(String, u64)> {
        let found = |one: &Value| (one["rule"].as_str().unwrap().to_owned(), one["count"].as_u64().unwrap());
        self.json()["findings"].as_array().unwrap().iter().map(found).collect()
    }
}

fn place_of(comment: &str) -> String {
    let line = include_str!("watch/program.c").lines().position(|line| line.contains(&format!("/* {comment} */")));
    format!("program.c:{}", line.unwrap() + 1)
}

#[test]
fn a_finding_gives_values_place_count_and_every_driver() {
    let (bench, recordings) = (Bench::new(), checkout().join("snapshots"));
    let ran = bench.watch(&["--snapshots", recordings.to_str().unwrap(), "--", "./program", "mistakes"]).exits(0);
    assert_eq!(ran.stdout, bench.plain(&["./program", "mistakes"]).stdout);
    ran.says("kernel = add, arg_index = 1 (float3 by), arg_size = 12")
        .says(&format!("{}, 240 times", place_of("float3")))
        .says("map_flags = CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION")
        .says("lets it through")
        .never_says("H200")
        .never_says("Wine")
        .says("never released: 1 cl_command_queue");
    let rules = [
        ("clSetKernelArg/CL_INVALID_ARG_SIZE/5", 240),
        ("clEnqueueMarkerWithWaitList/CL_INVALID_EVENT_WAIT_LIST/2", 1),
        ("clEnqueueMapBuffer/CL_INVALID_VALUE/3", 1),
    ];
    assert_eq!(bench.findings(), rules.map(|(rule, count)| (rule.to_owned(), count)));
    let finding = &bench.json()["findings"][1];
    assert_eq!((&finding["call"], &finding["code"]), (&"clEnqueueMarkerWithWaitList".into(), &(-57).into()));
    let answer_of = |device: &str| {
        let mut elsewhere = finding["elsewhere"].as_array().unwrap().iter();
        elsewhere.find(|one| one["device"].as_str().unwrap().starts_with(device)).unwrap()["answer"].clone()
    };
    assert_eq!(answer_of("oclgrind"), "CL_SUCCESS (0)");
    assert_eq!(answer_of("nvidia"), "CL_INVALID_EVENT_WAIT_LIST (-57)");
}

/// Watches `portability.c` with the recordings. Gives each warning's id, count and implementations.
fn risks(bench: &Bench, flags: &[&str], steps: &[&str]) -> (Ran, Vec<String>) {
    bench.compile("portability.c", &["-g", "-o", "portability", "-lOpenCL"]);
    let recordings = checkout().join("snapshots");
    let ran = bench.watch(&[&["--snapshots", recordings.to_str().unwrap()], flags, &["./portability"], steps].concat());
    let in_words = |risk: &Value| {
        let devices = risk["devices"].as_array().unwrap().iter().map(|id| id.as_str().unwrap().split('-').next());
        let id = risk.get("erratum").unwrap_or(&risk["rule"]).as_str().unwrap();
        format!("{id} {} {}", risk["count"], devices.flatten().collect::<Vec<_>>().join(" "))
    };
    let json = bench.json();
    let warnings = json["portability"].as_array().unwrap().iter().filter(|risk| risk["level"] == "warning");
    (ran, warnings.map(in_words).collect())
}

#[test]
fn a_limit_is_told_unless_the_program_has_asked_for_it() {
    let (bench, steps) = (Bench::new(), ["wide", "local", "doubles", "pragma", "part"]);
    let (ran, mut told) = risks(&bench, &["--strict"], &steps);
    ran.exits(0).says("origin = 128").says("alignment(device) = 512").says("local_bytes = 40000").says("cl_khr_fp64");
    told.sort();
    let expected = [
        "clCreateSubBuffer/CL_MISALIGNED_SUB_BUFFER_OFFSET/1 1 nvidia",
        "clEnqueueNDRangeKernel/CL_INVALID_WORK_GROUP_SIZE/3 1 nvidia rusticl",
        "clEnqueueNDRangeKernel/CL_INVALID_WORK_ITEM_SIZE/1 1 nvidia rusticl",
        "extension 1 rusticl",
        "extension 1 rusticl",
        "local-memory 1 rusticl",
    ];
    assert_eq!(told, expected);
    // The size of a group says nothing of NVIDIA's limit on the third axis.
    let (ran, told) = risks(&bench, &["--strict", "--for", "nvidia,rusticl"], &[&["ask", "deep"], &steps[..]].concat());
    ran.exits(1).says("CL_DEVICE_MAX_WORK_ITEM_SIZES[2] = 64");
    assert_eq!(told, ["clEnqueueNDRangeKernel/CL_INVALID_WORK_ITEM_SIZE/1 1 nvidia"]);
    // Local memory may shrink with a group that is fitted to the device.
    assert!(risks(&bench, &[], &["fitted"]).1.is_empty());
}

#[test]
fn a_trigger_is_told_for_the_chosen_devices() {
    let bench = Bench::new();
    let (ran, told) = risks(&bench, &[], &["nothing", "count"]);
    ran.says("workaround: Skip the call").says("errata: map-count-zero").says("on PoCL 7.1: returns CL_INVALID_VALUE");
    assert_eq!(told, ["empty-transfer-refused 3 pocl"]);
    risks(&bench, &["--strict", "--for", "pocl-7", "--ignore", "empty-*"], &["nothing"])
        .0
        .exits(0)
        .says("3 calls silenced");
    risks(&bench, &["--strict", "--for", "nvidia"], &["nothing"]).0.exits(0).never_says("on PoCL 7.1:");
    bench.watch(&["--for", "nothing", "true"]).exits(2).says("no recording matches `nothing`");
}

#[test]
fn a_death_or_a_refusal_at_a_trigger_of_this_driver_is_named() {
    let mut bench = Bench::new();
    let named = |bench: &Bench| {
        let json = bench.json();
        let all = ["failures", "faults"].iter().flat_map(|list| json[list].as_array().unwrap());
        all.map(|one| one["errata"][0]["erratum"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    bench.0.set("OCL_ICD_VENDORS", driver(&["pocl-cpu-3.1"]).0);
    risks(&bench, &["--for", "nvidia"], &["wait"]).0.exits(2).says("this is a known defect of PoCL 3.1");
    assert_eq!(named(&bench), ["wait-for-events-missing"]);
    bench.0.set("OCL_ICD_VENDORS", driver(&["pocl-cpu-7.1"]).0);
    risks(&bench, &["--for", "nvidia"], &["nothing", "clone"]).0.exits(139).never_says("oclgrind");
    assert_eq!(named(&bench), ["empty-transfer-refused", "clone-null-argument"]);
}

#[test]
fn an_extensions_function_is_held_against_the_rules_that_it_shares() {
    let mut bench = Bench::new();
    bench.0.set("OCL_ICD_VENDORS", driver(&["intel-cpu", "pocl-cpu-7.1"]).0);
    assert_eq!(bench.watch(&["./program", "extension"]).exits(0).says(&place_of("no list")).stdout, "1\n");
    assert_eq!(bench.findings(), [("clEnqueueMemcpyINTEL/CL_INVALID_EVENT_WAIT_LIST/1".to_owned(), 1)]);
}

#[test]
fn a_valid_program_is_left_alone() {
    let bench = Bench::new();
    for flags in [&["--strict"][..], &["--strict", "--sync"]] {
        let ran = bench.watch(&[flags, &["--", "./program", "valid"]].concat()).exits(0);
        assert_eq!(ran.says("0 errors and 0 warnings").never_says("never released").stdout, "1 -cl-mad-enable\n");
        assert_eq!(bench.json()["probes"][0]["rule"], "clGetDeviceIDs/CL_DEVICE_NOT_FOUND/1");
    }
}

#[test]
fn the_exit_status_is_the_programs_unless_strict() {
    let bench = Bench::new();
    bench.watch(&["./program", "flush"]).exits(0);
    bench.watch(&["--strict", "./program", "flush"]).exits(1);
    bench.watch(&["--strict", "./program", "mistakes", "7"]).exits(7);
    bench.watch(&["true"]).exits(0).says("saw no OpenCL call");
    bench.watch(&["--strict", "true"]).exits(1);
    bench.watch(&["./absent"]).exits(2).says("cannot start `./absent`");
    bench.0.run(&["watch", "--json", "program/out.json", "touch", "ran"]).exits(2).says("cannot write");
    assert!(!bench.0.path("ran").exists());
}

#[test]
fn rules_are_silenced_by_id_or_by_library() {
    let bench = Bench::new();
    for flags in
        [["--ignore", NULL_FLUSH], ["--ignore", "clFlush"], ["--ignore", "*QUEUE*"], ["--ignore-library", "program"]]
    {
        bench.watch(&[&flags[..], &["--strict", "./program", "flush"]].concat()).exits(0).says("1 call silenced");
    }
    bench.watch(&["--ignore", "clFinish", "--ignore-library", "libother", "--strict", "./program", "flush"]).exits(1);
    bench.watch(&["--ignore", "clFlush/CL_INVALID_COMMAND_QUEUE/9", "true"]).exits(2).says("matches no rule");
}

#[test]
fn threads_forks_and_children_count_together() {
    let bench = Bench::new();
    bench.watch(&["sh", "-c", "./program family"]).exits(0).says("of 3 processes");
    assert_eq!(bench.findings(), [(NULL_FLUSH.to_owned(), 3)]);
}

#[test]
fn it_sees_a_loader_that_is_opened_or_bundled() {
    let bench = Bench::new();
    bench.compile("opener.c", &["-o", "opener", "-ldl"]);
    let loader = Ran::of(Command::new("cc").arg("-print-file-name=libOpenCL.so")).stdout;
    let loader = PathBuf::from(loader.trim()).canonicalize().unwrap();
    // As in a Python wheel: a copy under another name, which only a plug-in links.
    let mut copy = fs::read(&loader).unwrap();
    let name = copy.windows(15).position(|bytes| bytes == b"libOpenCL.so.1\0").unwrap();
    copy[name..][..14].copy_from_slice(b"libOpenCL-x.so");
    bench.0.write("libOpenCL-x.so", copy);
    bench
        .compile("plug_in.c", &["-O2", "-shared", "-fPIC", "-o", "plug-in.so", "libOpenCL-x.so", "-Wl,-rpath,$ORIGIN"]);
    for library in ["libOpenCL.so.1", "libOpenCL.so", loader.to_str().unwrap(), "./plug-in.so"] {
        assert_eq!(bench.watch(&["./opener", library]).exits(0).stdout, "loaded before: 0\n-36\n", "{library}");
        assert_eq!(bench.findings(), [("clFinish/CL_INVALID_COMMAND_QUEUE/1".to_owned(), 1)], "{library}");
    }
}

#[test]
fn it_outlives_what_it_is_shown() {
    let bench = Bench::new();
    assert_eq!(bench.watch(&["./program", "wild"]).exits(0).stdout, "-36\n");
    bench
        .watch(&["./program", "fatal"])
        .exits(139)
        .says("0x40 (no object)")
        .says("never returned from the call")
        .says("died of SIGSEGV");
    bench.watch(&["./program", "released"]).says("used after its last release").says("a released cl_mem");
    let rules = ["clGetContextInfo/CL_INVALID_CONTEXT/1", "clGetMemObjectInfo/CL_INVALID_MEM_OBJECT/1"];
    assert_eq!(bench.findings(), rules.map(|rule| (rule.to_owned(), 1)));
}

#[test]
fn it_names_the_kernel_that_kills_the_process() {
    let bench = Bench::new();
    let poke = "poke(int* data = a buffer of 4096 bytes, long at = 17592186044416), global size 16";
    bench.watch(&["./program", "fault"]).exits(139).says("died of SIGSEGV").says("add(").says(poke).says("--sync");
    let ran = bench.watch(&["--sync", "./program", "fault"]).exits(139);
    ran.says(poke).says(&place_of("far write")).never_says("add(").says("watch --memcheck -- ./program fault");
    bench.watch(&["--sync", "sh", "-c", "./program fault; exit 3"]).exits(3).says("ended abruptly").says(poke);
}

#[test]
fn it_names_the_kernel_that_kills_a_queue() {
    let mut bench = Bench::new();
    bench.compile("dying_queue.c", &["-shared", "-fPIC", "-o", "dying-queue.so", "-ldl"]);
    bench.0.set("LD_PRELOAD", bench.0.path("dying-queue.so"));
    let ran = bench.watch(&["--strict", "./program", "fault"]).exits(1).says("clFinish gave unregistered (-9999)");
    ran.says("add(").says("poke(").says("A catch-all failure of NVIDIA's driver").says("explain clFinish -9999");
    bench.watch(&["--sync", "./program", "fault"]).exits(0).says("the one launch in flight").never_says("add(");
}

#[test]
fn memory_follows_the_live_objects() {
    let kilobytes: i64 = Bench::new().watch(&["./program", "growth"]).exits(0).stdout.trim().parse().unwrap();
    assert!(kilobytes < 1024, "600,000 more calls took {kilobytes} kB more");
}

/// clinfo links OpenCL, and hashcat opens it.
#[test]
fn debians_programs_give_the_same_results_and_no_finding() {
    let bench = Bench::new();
    for command in [&["clinfo", "--raw"][..], &["hashcat", "--backend-info", "--quiet"]] {
        // PoCL reports the memory that is free, and the clock as it is now.
        let steady = |ran: Ran| {
            let varies = |line: &&str| {
                ["MEM", "Memory", "CLOCK", "Clock", "BUFFER_SIZE", "IMAGE"].iter().any(|word| line.contains(word))
            };
            ran.stdout.lines().filter(|line| !varies(line)).map(str::to_owned).collect::<Vec<_>>()
        };
        let watched = steady(bench.watch(&[&["--strict", "--"], command].concat()).exits(0));
        assert_eq!(watched, steady(bench.plain(command).exits(0)));
        assert!(watched.iter().any(|line| line.contains("Portable Computing Language")), "{watched:?}");
    }
}

/// Intel's runtime claims the latest version, so the most rules bind on it.
#[test]
fn the_cases_agree_with_the_conditions_and_the_triggers() {
    let ran = Ran::of(Command::new(PROGRAM).args(["cross-check", "--errata"]).current_dir(checkout()));
    // PoCL's wrong answers to queries hide a few misuses from the conditions. Each is a disagreement.
    let hidden = ran.stdout.lines().filter(|line| line.contains(": the misuse does not break ")).count();
    let most = if ran.stdout.contains("\nintel-cpu") { 0 } else { 3 };
    assert!(hidden <= most, "{}", ran.stdout);
    let ran = ran.says(" triggers, 0 disagree with the cases");
    let output = ran.exits((hidden > 0).into()).says(&format!("ran, and {hidden} disagree")).stdout;
    let named = output.lines().find(|line| line.contains(" core misuses, ")).unwrap();
    let figures = named.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<u32>>();
    assert!(figures[0] > 1000 && figures[1] * 100 >= figures[0] * 95, "{output}");
}

#[test]
fn the_cross_check_catches_a_wrong_case() {
    let sandbox = Sandbox::new();
    let case = |name, control, misuse, expect, covers| {
        format!(
            "[[case]]\nname = '{name}'\nabout = 'Wrong'\n[[case.step]]\ncall = 'clCreateBuffer'\n\
             args = {{ context = 'context', size = {control} }}\nmisuse = {{ {misuse} }}\nexpect = '{expect}'\ncovers = {covers}\n"
        )
    };
    let cases = [
        case("control", 0, "context = 'NULL'", "CL_INVALID_CONTEXT", 1),
        case("code", 4, "size = 0", "CL_INVALID_VALUE", 1),
        case("rule", 4, "size = 0", "CL_INVALID_BUFFER_SIZE", 2),
    ];
    sandbox.write("mine/own.toml", cases.concat());
    let ran = sandbox.run(&["cross-check", "--cases", "mine", "--device", &driver(&["pocl"]).1]).exits(1);
    ran.says("own/control: the control breaks clCreateBuffer/CL_INVALID_BUFFER_SIZE/1")
        .says("own/code: a call that expects CL_INVALID_VALUE (-30) breaks")
        .says("own/rule: the misuse does not break clCreateBuffer/CL_INVALID_BUFFER_SIZE/2");
}

#[test]
fn the_cross_check_catches_a_wrong_trigger() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "name = \"cl-errata\"");
    for folder in ["cases", "kernels", "rules", "snapshots"] {
        std::os::unix::fs::symlink(checkout().join(folder), sandbox.path(folder)).unwrap();
    }
    let write = |triggers: &[(&str, &str)]| {
        let erratum = |(id, condition): &(&str, &str)| {
            format!(
                "[{id}]\ntitle = 'T'\nwhen = 'W'\nsymptoms = ['crash']\nworkaround = 'W'\n\
                 cases = ['done-again/migrate.part']\nworkaround_cases = ['buffer-data/migrate.part-of-alloc-host']\n\
                 trigger.clEnqueueMigrateMemObjects = '{condition}'\n"
            )
        };
        let errata = triggers.iter().map(erratum).collect::<String>();
        let last = "[unlisted]\ntitle = 'T'\nwhen = 'W'\nsymptoms = ['crash']\nworkaround = 'W'\n\
                    cases = ['done-again/migrate.part']\npasses = ['basics/copies-data']\n\
                    trigger.clEnqueueMigrateMemObjects = 'any(m, mem_objects, m.parent != NULL)'";
        sandbox.write("errata/own.toml", format!("format = 1\n{errata}{last}"));
    };
    write(&[("never", "false"), ("always", "true")]);
    let ran = sandbox.run(&["cross-check", "--errata", "never", "always", "unlisted"]).exits(1);
    ran.says("never: the trigger does not hold in done-again/migrate.part")
        .says("always: the trigger holds in the workaround buffer-data/migrate.part-of-alloc-host")
        .says("unlisted: `passes` lists basics/copies-data")
        .says("    \"buffer-data/migrate.part-of-alloc-host\",\n");
    write(&[("typo", "flgas")]);
    sandbox.run(&["check"]).exits(2).says("in errata/own.toml, under typo, in trigger.clEnqueueMigrateMemObjects");
}
