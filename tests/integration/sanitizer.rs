//! A driver that is built with AddressSanitizer needs no setting up, and its report is the evidence.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::support::{
    Ran, checkout,
    mock::{Behaviour, GROUP, ID, Mock, case},
};

/// In the order of `mock_heap_bugs.c`: a case, the kind of its report, and the driver's innermost function.
const MISTAKES: [(&str, &str, &str); 4] = [
    ("read-freed", "heap-use-after-free", "read_freed"),
    ("copy-too-much", "heap-buffer-overflow", "copy_too_much"),
    ("free-twice", "double-free", "create_buffer"),
    ("read-in-thread", "heap-use-after-free", "read_freed"),
];

fn built_with(compiler: &str, library: &str, flags: &[&str]) -> Mock {
    let mock = Mock::new();
    mock.write(library, "");
    let mut command = Command::new(compiler);
    command.args(["-shared", "-fPIC", "-fsanitize=address", "-Wl,-Bsymbolic", "-o"]).arg(mock.path(library));
    Ran::of(command.args(flags).arg(checkout().join("tests/support/mock_heap_bugs.c"))).exits(0);
    mock.write("vendors/mock.icd", mock.path(library).to_str().unwrap());
    let names = MISTAKES.iter().map(|(name, ..)| *name).chain(["ask-too-much"]);
    let mistaken =
        names.zip(2001..).map(|(name, size)| case(name, Behaviour::Refuse).replace("= 0", &format!("= {size}")));
    let others = [case("sound", Behaviour::Refuse), case("segfault", Behaviour::Segfault)];
    mock.write("cases/m.toml", GROUP.to_owned() + &mistaken.chain(others).collect::<String>());
    mock
}

#[track_caller]
fn reports_each_mistake(mock: &Mock) {
    let ran = mock.run_cases(&[]).exits(0).says("freed by thread T0 here:").says("drop_block (libmock.so+0x");
    let results = mock.results();
    for (name, kind, function) in MISTAKES {
        let result = &results[name];
        assert_eq!([&result["verdict"], &result["sanitizer"]["kind"]], ["crash", kind], "{name}");
        let frames = result["backtrace"].as_array().unwrap();
        assert_eq!(frames.iter().find(|frame| frame["library"] == "libmock.so").unwrap()["symbol"], function);
        assert!(ran.stdout.contains(&format!("clCreateBuffer -> crash: AddressSanitizer {kind}")), "{}", ran.stdout);
    }
    assert_eq!([&results["sound"]["verdict"], &results["ask-too-much"]["verdict"]], ["conforms"; 2]);
    assert!(results["segfault"]["details"].to_string().contains("crash: SIGSEGV"));
}

#[test]
fn a_report_is_a_crash_with_a_site_that_holds_no_address() {
    let mock = built_with("cc", "a folder/libmock.so", &[]);
    reports_each_mistake(&mock);
    mock.run(&["accept"]).exits(0);
    let sites = mock.read(&format!("snapshots/{ID}/crashes.toml"));
    assert_eq!(sites.matches("signature = \"read_freed (libmock.so): heap-use-after-free\"").count(), 2, "{sites}");
    mock.run_cases(&["--require-baseline"]).exits(0);
    assert!(!mock.has_pending());
    mock.run_cases(&["free-twice", "--wrap", "env"]).says("ERROR: AddressSanitizer: attempting double-free");
}

#[test]
fn a_warm_workers_report_has_its_call_though_the_driver_took_the_abort() {
    let mock = built_with("cc", "libmock.so", &[]);
    let again = |name| case(name, Behaviour::Refuse).replace("= 0", "= 2006");
    mock.write("cases/m.toml", [GROUP.to_owned(), again("a"), again("b")].concat());
    mock.run_cases(&["--jobs", "1"]).says("clCreateBuffer -> crash: AddressSanitizer heap-use-after-free");
}

#[test]
fn the_users_own_settings_lose_no_report() {
    let mut mock = built_with("cc", "libmock.so", &["-fsanitize-recover=address"]);
    mock.write("vendors/mock.icd", "libmock.so");
    let (folder, runtime) = (mock.path(""), Ran::of(Command::new("cc").arg("-print-file-name=libasan.so")).stdout);
    mock.set("LD_LIBRARY_PATH", folder);
    mock.set("ASAN_OPTIONS", "log_path=asan:halt_on_error=0:exitcode=0:handle_segv=2:color=always:symbolize=1");
    mock.set("LD_PRELOAD", "libm.so.6");
    reports_each_mistake(&mock);
    mock.set("ASAN_OPTIONS", "verify_asan_link_order=0");
    reports_each_mistake(&mock);
    mock.set("LD_PRELOAD", runtime.trim());
    reports_each_mistake(&mock);

    mock.set("ASAN_OPTIONS", "allocator_may_return_null=0");
    mock.run_cases(&["ask-too-much"]).says("crash: AddressSanitizer allocation-size-too-big");
}

#[test]
fn clangs_runtime_is_found_whether_or_not_the_driver_links_it() {
    let has_runtime = |clang: &String| {
        let name = format!("-print-file-name=libclang_rt.asan-{}.so", std::env::consts::ARCH);
        Command::new(clang).arg(name).output().is_ok_and(|answer| answer.stdout.starts_with(b"/"))
    };
    let Some(clang) = (11..=40).rev().map(|version| format!("clang-{version}")).find(has_runtime) else {
        return eprintln!("skipped: no clang here has AddressSanitizer's runtime");
    };
    for flags in [&[][..], &["-shared-libasan"]] {
        reports_each_mistake(&built_with(&clang, "libmock.so", flags));
    }
}
