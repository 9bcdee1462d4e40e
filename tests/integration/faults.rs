//! What a run does without being asked must not harm the machine.

use crate::support::mock::{Behaviour, Behaviour::*, GROUP, Mock, case};

const RECORDING: &str = "snapshots/mock-intel-xeon-1.0";

fn gpu_with_faults(faults: &[(&str, Behaviour)]) -> Mock {
    let mut mock = Mock::new();
    mock.set("MOCK_GPUS", "1");
    let faults = faults.iter().map(|(name, does)| case(name, *does) + "tags = ['fault']\n");
    mock.write("cases/m.toml", faults.fold(GROUP.to_owned() + &case("plain", Refuse), |text, fault| text + &fault));
    mock
}

fn ran(mock: &Mock) -> Vec<String> {
    mock.results().into_keys().collect()
}

#[test]
fn a_gpu_gets_only_the_faults_that_it_is_asked_for_or_has_survived() {
    let mut mock = gpu_with_faults(&[("one", Log), ("two", Log)]);
    mock.run_cases(&[]).exits(0).says("Left out 2 cases").says("--faults");
    assert!(mock.logged("call").is_empty() && mock.json("out.json")["devices"][0]["faults_left_out"] == 2);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--require-baseline"]).exits(0).says("Left out 2 cases");

    mock.run_cases(&["--faults", "one"]).exits(0).never_says("Left out");
    mock.run(&["accept"]).exits(0);
    mock.set("MOCK_VERSION", "2.0");
    mock.run_cases(&[]).exits(0).says("Left out 1 case");
    assert_eq!(ran(&mock), ["one", "plain"]);
    mock.set("MOCK_VENDOR", "Another");
    mock.run_cases(&[]).exits(0).says("Left out 2 cases");
    mock.run_cases(&["--faults", "--no-faults"]).exits(2);
}

#[test]
fn the_published_recordings_vouch_for_nvidia_on_linux_and_for_no_other_gpu() {
    for (platform, vendor, faults) in [
        ("NVIDIA CUDA", "NVIDIA Corporation", 1),
        ("rusticl", "AMD", 0),
        ("Intel(R) OpenCL Graphics", "Intel(R) Corporation", 0),
    ] {
        let mut mock = gpu_with_faults(&[("own", Unregistered)]);
        mock.set("MOCK_PLATFORM", platform);
        mock.set("MOCK_VENDOR", vendor);
        mock.run_cases(&["--snapshots", "mine"]).exits(0);
        assert_eq!(ran(&mock).len(), 1 + faults * usize::from(cfg!(target_arch = "x86_64")), "{platform}");
    }
}

#[test]
fn a_device_that_is_lost_in_the_faults_keeps_what_came_before_them() {
    let (first, last) = ([("a", LoseDevice), ("b", Refuse)], [("a", Refuse), ("b", LoseDevice)]);
    for (faults, has_own_context) in [(first, false), (last, false), (first, true), (last, true)] {
        let mock = gpu_with_faults(&faults);
        let own = "[fixture.context]\nsteps = [{ let = 'context', call = 'clCreateContext', args = { devices = ['device'] } }]";
        mock.write("cases/m.toml", mock.read("cases/m.toml") + if has_own_context { own } else { "" });
        mock.run_cases(&["--faults", "--junit", "out.xml"]).exits(2).says("was lost during the faulting kernels");
        assert!(ran(&mock) == ["plain"] && mock.read("out.xml").contains("was lost"));
        mock.run(&["accept"]).exits(0);
        assert!(mock.read(&format!("{RECORDING}/m.snap")).contains("plain "));
        std::fs::remove_file(mock.path("lost")).unwrap();
        mock.run_cases(&[]).exits(0).says("Left out 2 cases");
    }
}

#[test]
fn a_listing_leaves_out_what_the_run_would_and_touches_no_file() {
    let mock = gpu_with_faults(&[("fault", Log)]);
    mock.write("out.json", "kept");
    mock.write("out.xml", "kept");
    let listed = |flags: &[&str]| mock.run_cases(&[&["--list", "--junit", "out.xml"], flags].concat()).exits(0).stdout;
    for flags in [&["--no-faults"][..], &["--quick"], &["--device", "mock"]] {
        assert_eq!(listed(flags), "m/plain\n", "{flags:?}");
    }
    assert_eq!([listed(&[]), listed(&["--device", "mock", "--faults"])], ["m/plain\nm/fault\n"; 2]);
    assert_eq!([mock.read("out.json"), mock.read("out.xml")], ["kept"; 2]);
}

fn looping(steps: &str) -> Mock {
    let mock = Mock::new();
    mock.write("cases/m.toml", format!("[[case]]\nname = 'loop'\nabout = 'x'\nstep = [{steps}, {{ check = '1' }}]\n"));
    mock
}

#[test]
fn the_longest_loop_may_make_memory_in_every_round() {
    let mock =
        looping("{ count = 65536, steps = [{ let = 'm', value = 'host(4)' }, { check = 'cast(m) % 4096 == 0' }] }");
    mock.run_cases(&[]).exits(0);
    assert_eq!(mock.results()["loop"]["verdict"], "conforms");
}

#[test]
fn a_case_that_would_exhaust_memory_or_never_end_is_a_hazard() {
    let huge = "{ threads = 16, steps = [{ count = 65536, steps = [{ let = 'm', value = 'pattern(1 << 30, 1)' }] }] }";
    let endless = "{ count = 65536, steps = [{ count = 65536, steps = [{ let = 'n', value = 1 }] }] }";
    for steps in [huge, endless] {
        let mock = looping(steps);
        mock.run(&["check", "cases"]).exits(2).says("add the tag `hazard`");
        mock.write("cases/m.toml", mock.read("cases/m.toml") + "tags = ['hazard']\n");
        mock.run_cases(&[]).exits(0).says("needs --allow-hazards");
    }
    let mock =
        looping("{ let = 'size', value = '1 << 30' }, { count = 100, steps = [{ let = 'm', value = 'host(size)' }] }");
    mock.run_cases(&[]).exits(0).says("this much host memory is a hazard");
}
