//! `cl-errata repro`: its programs build, and say what the harness saw.

mod arithmetic;
pub mod comparison;
pub mod programs;

use std::{
    collections::{BTreeMap, HashSet},
    env, fs,
    path::PathBuf,
    process::Command,
};

use crate::support::{
    Ran, Sandbox,
    mock::{self, Behaviour, Mock},
};
use comparison::{assert_agreement, with_real_driver};
use programs::{CANNOT_TELL, STRICT, build, compile, on_every_core, run, set_limits, write_all};

const OWN_CASES: [&str; 2] = ["--cases", "cases"];
/// The sample is one case in so many, by a hash of the seed and the id.
const SAMPLE_ONE_IN: u32 = 40;

fn answers(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().filter_map(|line| Some(line.rsplit_once(", got ")?.1)).collect()
}

fn run_mocked(mock: &Mock, id: &str, arguments: &[&str], seconds: u32) -> Ran {
    run_written(mock, &[id], arguments, seconds)
}

fn run_written(mock: &Mock, flags: &[&str], arguments: &[&str], seconds: u32) -> Ran {
    mock.write("x.c", mock.run(&[&["repro"], flags, &OWN_CASES].concat()).exits(0).stdout);
    set_limits(&mock.path("x.c"), seconds, 4);
    run(mock, &build(&mock.path("x.c"), &STRICT), arguments)
}

#[test]
fn every_reproducer_of_the_catalogue_builds() {
    let sandbox = Sandbox::new();
    let sources = write_all(&sandbox, &[]);
    assert_eq!(sources.len(), sandbox.run(&["run", "--list"]).exits(0).stdout.lines().count());
    let files: Vec<&PathBuf> = sources.values().collect();
    let texts: Vec<String> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();

    let mut lengths: Vec<usize> = texts.iter().map(|text| text.lines().count()).collect();
    lengths.sort_unstable();
    assert!(lengths[lengths.len() / 2] < 130);

    // Most of the compiler's time would go to the headers, which are the same for many.
    let mut by_includes: BTreeMap<Vec<&str>, Vec<&PathBuf>> = BTreeMap::new();
    for (file, text) in files.iter().zip(&texts) {
        let lines = text.lines().skip_while(|line| !line.starts_with('#')).take_while(|line| !line.is_empty());
        by_includes.entry(lines.collect()).or_default().push(file);
    }
    for (includes, files) in by_includes {
        sandbox.write("includes.h", includes.join("\n") + "\n");
        compile(Command::new("cc").args(["-x", "c-header"]).arg(sandbox.path("includes.h")));
        on_every_core(&files.chunks(50).collect::<Vec<_>>(), |batch| {
            let mut cc = Command::new("cc");
            compile(cc.args(STRICT).args(["-fsyntax-only", "-include"]).arg(sandbox.path("includes.h")).args(*batch));
            Some(())
        });
    }

    // What can fail after that is linking, so each function is linked at least once.
    let mut linked = HashSet::new();
    let calls_a_new_function = |(_, text): &(&&PathBuf, &String)| {
        let called = text.split('(').filter_map(|before| before.rsplit(|c: char| !c.is_alphanumeric()).next());
        called.filter(|name| name.starts_with("cl") && linked.insert((*name).to_owned())).count() > 0
    };
    let to_link: Vec<_> = files.iter().zip(&texts).filter(calls_a_new_function).collect();
    assert!(on_every_core(&to_link, |(file, _)| Some(build(file, &[]))).len() > 50);
}

#[test]
fn reproducers_of_the_catalogue_give_what_the_harness_saw() {
    let sandbox = with_real_driver();
    let takes_all = env::var("CL_ERRATA_ALL_REPRODUCERS").is_ok_and(|value| value == "1");
    let seed = env::var("CL_ERRATA_REPRODUCER_SEED").unwrap_or_default();
    let is_drawn = |id: &str| {
        crc32fast::hash(format!("{seed}{id}").as_bytes()).wrapping_mul(0x9E37_79B9) < u32::MAX / SAMPLE_ONE_IN
    };
    let mut sources = write_all(&sandbox, &[]);
    sources.retain(|id, file| (takes_all || is_drawn(id)) && !fs::read_to_string(file).unwrap().contains("/* HAZARD:"));
    let compared = assert_agreement(&sandbox, &[], &sources);
    let made = compared.iter().filter(|seen| seen.verdict != "skipped").count();
    println!("{} of {} agree, and {made} of those were not skipped", compared.len(), sources.len());
    assert!(made > sources.len() / 4);
}

#[test]
fn the_whole_language_means_the_same_in_c() {
    let sandbox = with_real_driver();
    sandbox.write("cases/language.toml", include_str!("repro/language.toml"));
    let sources = write_all(&sandbox, &OWN_CASES);
    sources.values().for_each(|source| _ = build(source, &STRICT));
    let compared = assert_agreement(&sandbox, &OWN_CASES, &sources);
    assert_eq!(compared.iter().filter(|seen| seen.verdict == "conforms").count(), sources.len());
}

#[test]
fn memory_floats_and_blocks_mean_the_same_in_c() {
    let sandbox = with_real_driver();
    sandbox.write("cases/blocks.toml", include_str!("repro/blocks.toml"));
    let sources = write_all(&sandbox, &[&OWN_CASES[..], &["--control"]].concat());
    sources.values().for_each(|source| _ = build(source, &STRICT));
    let compared = assert_agreement(&sandbox, &OWN_CASES, &sources);
    let seen = |name: &str| &compared[sources.keys().position(|id| *id == format!("blocks/{name}")).unwrap()];
    for name in ["memory", "floats", "loops", "threads", "callback"] {
        assert_eq!(seen(name).verdict, "conforms", "{name}: {:?}", seen(name).details);
        for record in seen(name).details.iter().filter_map(|line| line.strip_prefix("record \"")) {
            let (wanted, value) = record.split_once("\" -> ").unwrap();
            assert_eq!(value, wanted, "{name}");
        }
    }
    assert_eq!(seen("loops").details.len(), 4);
    assert_eq!(
        seen("fails-on-a-thread").details,
        ["check \"true\" -> true", "check \"t != 1\" -> false | got 1, required anything but 1"]
    );
    for (name, line) in [
        ("fails-in-a-loop", "clCreateBuffer -> CL_INVALID_BUFFER_SIZE"),
        ("fails-at-a-guard-page", "clCreateBuffer -> crash: SIGSEGV"),
        ("fails-in-a-callback", "clGetEventInfo -> crash: SIGSEGV"),
    ] {
        assert!(matches!(&seen(name).details[..], [only] if only.starts_with(line)), "{:?}", seen(name).details);
    }
}

#[test]
fn arithmetic_is_as_exact_as_in_a_case() {
    let mock = Mock::new();
    mock.write("cases/arithmetic.toml", arithmetic::cases());
    mock.run_cases(&[]).exits(0);
    let sources = write_all(&mock, &OWN_CASES);
    let mut wrong = Vec::new();
    for (name, result) in mock.results() {
        let printed = run(&mock, &build(&sources[&format!("arithmetic/{name}")], &[]), &[]).exits(0).stdout;
        assert_eq!(result["verdict"], "observed", "{result}");
        for line in result["details"].as_array().unwrap() {
            let wanted = line.as_str().unwrap().replace("record \"", "record: ").replace("\" -> ", ": ");
            wrong.extend((!printed.lines().any(|line| line == wanted)).then_some(wanted));
        }
    }
    assert!(wrong.is_empty(), "the programs did not print:\n{}", wrong.join("\n"));
}

#[test]
fn hostile_text_stays_text() {
    let mock = Mock::new();
    mock.write("cases/odd *name.toml", include_str!("repro/hostile.toml"));
    mock.write("cases/odd name.cl", "a \"??/\n\\\n*/ é\t\r\n#error no");
    let sources = write_all(&mock, &OWN_CASES);
    assert_eq!(assert_agreement(&mock, &OWN_CASES, &sources)[0].verdict, "conforms");

    let source = &sources["odd *name/text"];
    let text = fs::read_to_string(source).unwrap();
    assert!(text.contains("naïve 字") && !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202E}'));
    let [plain, with_trigraphs] = ["-g0", "-trigraphs"].map(|flag| {
        let program = build(source, &[&STRICT[..], &[flag]].concat());
        run(&mock, &program, &[]).exits(0).says("100%s \"quoted\" \\")
    });
    assert_eq!(plain.stdout, with_trigraphs.stdout);
    assert_eq!(answers(&plain), ["-61"]);
}

#[test]
fn each_kind_of_answer_is_shown() {
    use Behaviour::*;
    let cases =
        [("odd", Unregistered), ("silent", NoErrcode), ("both", ObjectWithError), ("abort", Abort), ("hang", Hang)];
    let mock = Mock::with(&cases);
    run_mocked(&mock, "m/odd", &[], 60)
        .exits(1)
        .says("clCreateBuffer: required CL_INVALID_BUFFER_SIZE (-61), got -9999");
    run_mocked(&mock, "m/silent", &[], 60).exits(1).says("(no code written)");
    run_mocked(&mock, "m/both", &[], 60).exits(1).says("got -61\n    got an object, required NULL");
    run_mocked(&mock, "m/abort", &[], 60).exits(1).says("(-61), got Aborted");
    run_mocked(&mock, "m/hang", &[], 1).exits(1).says("(-61), got a hang");
}

#[test]
fn a_crash_that_the_specification_allows_counts_only_in_the_report_on_it() {
    let mock = Mock::new();
    let misuse = format!("misuse = {{ size = {} }}", Behaviour::Segfault as usize);
    mock.write(
        "cases/m.toml",
        format!("{}[[group.case]]\nname = 'open'\nabout = 'O'\n{misuse}\nexpect = 'any'\n", mock::GROUP),
    );
    mock.record();
    run_mocked(&mock, "m/open", &[], 60).exits(CANNOT_TELL).says("left open, got Segmentation fault");
    run_written(&mock, &["m/open", "--for", "mock"], &[], 60).exits(1).says("required no crash or hang, got Seg");
}

#[test]
fn a_report_ends_at_the_wrong_step_and_gives_the_rate_of_a_race() {
    let mock = Mock::new();
    let later = "after = [{ call = 'clCreateBuffer', args = { context = 'context', size = 77 }, expect = 0 }]";
    mock.write("cases/m.toml", format!("{}{later}\n{}", mock::GROUP, mock::case("odd", Behaviour::Unregistered)));
    mock.record();
    mock.run(&["repro", "m/odd", "--cases", "cases"]).exits(0).says(" 77,");
    let report = || mock.run(&["findings", "mock", "m/odd", "--cases", "cases"]).exits(0);
    report().never_says(" 77,").never_says("rounds");
    mock.write("snapshots/mock-cpu-1.0/marks.toml", "['m/odd']\nrate = { violations = 3, rounds = 50 }");
    report().says("**Rate:** 3 of 50 rounds");
    run_written(&mock, &["m/odd", "--for", "mock"], &[], 60).exits(1).says("violations in 4 of 4 rounds");
}

#[test]
fn a_skip_and_a_failed_set_up_do_not_look_like_answers() {
    let mock = Mock::new();
    let case = mock::case("c", Behaviour::Refuse);
    let failing = "before = [{ call = 'clCreateBuffer', args = { context = 'context' } }]";
    mock.write("cases/unmet.toml", format!("{}requires = ['cl_khr_semaphore']\n{case}", mock::GROUP));
    mock.write("cases/blocked.toml", format!("{}{failing}\n{case}", mock::GROUP));
    run_mocked(&mock, "unmet/c", &[], 60)
        .exits(CANNOT_TELL)
        .says("skipped: needs cl_khr_semaphore")
        .never_says(", got");
    run_mocked(&mock, "blocked/c", &[], 60)
        .exits(CANNOT_TELL)
        .says("set-up failed at line")
        .says("code -61")
        .never_says(", got");
}

#[test]
fn a_recorded_blocker_and_a_death_in_the_clean_up_reproduce() {
    let mock = Mock::new();
    let valid_size = |behaviour: Behaviour| format!("args = {{ size = {} }}\n", behaviour as usize);
    let case = |name, behaviour| mock::case(name, Behaviour::Refuse) + &valid_size(behaviour);
    let lasting =
        format!("[[group.case]]\nname = 'lasting'\nabout = 'L'\nexpect = 0\n{}", valid_size(Behaviour::DieOnRelease));
    mock.write("cases/m.toml", format!("{}{}{lasting}", mock::GROUP, case("blocked", Behaviour::Unregistered)));
    run_mocked(&mock, "m/blocked", &[], 60).exits(0).never_says("control");
    mock.record();

    run_mocked(&mock, "m/blocked", &[], 60)
        .exits(CANNOT_TELL)
        .says("running the control")
        .says("code -9999")
        .never_says(", got");
    assert!(
        mock.read("x.c").contains("Recorded on mock-cpu-1.0: clCreateBuffer gave unregistered (-9999) in the control")
    );
    run_mocked(&mock, "m/lasting", &[], 60).exits(1).says("the clean-up: required no crash or hang, got Aborted");
    assert!(mock.read("x.c").replace("\n * ", " ").contains("clReleaseMemObject gave crash: SIGABRT"));
}

#[test]
fn a_new_process_runs_after_the_first_has_died() {
    let mock = Mock::new();
    let again = "new_process = [{ call = 'clCreateBuffer', args = { context = 'context', size = 4 }, expect = 0 }]";
    mock.write("cases/m.toml", format!("{}{again}\n{}", mock::GROUP, mock::case("dies", Behaviour::Segfault)));
    run_mocked(&mock, "m/dies", &[], 60)
        .exits(1)
        .says("got Segmentation fault\nin a new process:")
        .says("no violation");
}

#[test]
fn the_device_is_chosen_by_index_or_name() {
    let mut mock = Mock::with(&[("zero", Behaviour::Refuse)]);
    mock.set("MOCK_GPUS", "2");
    run_mocked(&mock, "m/zero", &[], 60).exits(0).says("device 0 0: ");
    run_mocked(&mock, "m/zero", &["0", "1"], 60).exits(0).says("device 0 1: ");
    run_mocked(&mock, "m/zero", &["MOCK"], 60).exits(0).says("device 0 0: ");
    for absent in [&["1"][..], &["0", "x"], &["acme"]] {
        run_mocked(&mock, "m/zero", absent, 60).exits(CANNOT_TELL).says("no such OpenCL device").never_says(", got");
    }
}

#[test]
fn a_reproducer_explains_itself() {
    let sandbox = Sandbox::new();
    let case = mock::case("zero", Behaviour::Refuse);
    sandbox.write("cases/m.toml", format!("{}{case}covers = 1\ntags = ['hazard']\n", mock::GROUP));
    let ran = sandbox.run(&["repro", "m/zero", "--cases", "cases"]).exits(0);
    assert!(ran.stdout.starts_with("/* HAZARD:"));
    ran.says("About zero")
        .says("clCreateBuffer: required CL_INVALID_BUFFER_SIZE (-61)")
        .says("clCreateBuffer/CL_INVALID_BUFFER_SIZE/1")
        .says("OpenCL_API.html#clCreateBuffer")
        .says("/* size: MISUSE; valid: 64 */")
        .never_says("revision(");
    assert_eq!(
        sandbox.run(&["repro", "m/zero", "--cases", "cases", "--steps"]).exits(0).stdout,
        "context = clCreateContext(NULL, 1, (cl_device_id[]){device}, NULL, NULL, &err);\n\
         clCreateBuffer(context, 0, /* size: invalid */ 0, NULL, &err); /* expected: CL_INVALID_BUFFER_SIZE (-61) */\n"
    );
}

#[test]
fn a_case_is_named_by_its_id_or_a_unique_part() {
    let sandbox = Sandbox::new();
    let cases = ["zero", "zero-again"].map(|name| mock::case(name, Behaviour::Refuse)).concat();
    sandbox.write("cases/size.toml", mock::GROUP.to_owned() + &cases);
    let repro = |wanted| sandbox.run(&["repro", wanted, "--cases", "cases"]);
    repro("size/zero").exits(0).says("About zero\n");
    repro("again").exits(0).says("About zero-again\n");
    repro("zero").exits(2).says("part of 2 ids").says("size/zero-again");
    assert_eq!(repro("size/zreo").exits(2).says("did you mean `size/zero`?").stdout, "");
    sandbox.run(&["repro", "--all"]).exits(2).says("--out");
}
