//! Finding and choosing devices.

use std::fs;

use crate::support::{
    PROGRAM, Ran,
    mock::{Behaviour::*, GROUP, ID, Mock, case},
};

#[test]
fn broken_drivers_are_named_and_the_others_run() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.install("aborts", Some("abort()"));
    mock.install("hangs", Some("hang()"));
    mock.write("vendors/empty.icd", "\n");
    mock.write("vendors/binary.icd", [0xFF, 0x80, 0x80]);
    mock.write("vendors/gone.icd", "libgone.so\n");
    mock.run_cases(&[])
        .exits(0)
        .says("aborts.icd) did not load: crash: SIGABRT")
        .says("hangs.icd) did not load: hang")
        .says("empty.icd names no library")
        .says("binary.icd is not UTF-8")
        .says("gone.icd) did not load: libgone.so: cannot open");
    assert_eq!(mock.results()["a"]["verdict"], "conforms");
    assert_eq!(mock.json("out.json")["failed_drivers"].as_array().unwrap().len(), 5);
    assert!(!mock.has_live_process());
}

#[test]
fn drivers_are_found_in_a_folder_a_file_a_library_or_a_list() {
    let mut mock = Mock::new();
    let [file, library, empty] = ["vendors/mock.icd", "libmock.so", "empty"].map(|name| mock.path(name));
    for registration in [&file, &library] {
        mock.set("OCL_ICD_VENDORS", registration);
        mock.run(&["devices"]).exits(0).says(ID);
    }
    fs::create_dir(&empty).unwrap();
    mock.set("OCL_ICD_VENDORS", empty);
    mock.run(&["devices"]).exits(2).says("no OpenCL device").says("pocl-opencl-icd");
    mock.set("OCL_ICD_FILENAMES", library);
    mock.run(&["devices"]).exits(0).says(ID);
}

#[test]
fn a_missing_loader_says_what_to_install() {
    let mut mock = Mock::new();
    mock.write("lib/libOpenCL.so.1", "not a library");
    let folder = mock.path("lib");
    mock.set("LD_LIBRARY_PATH", folder);
    mock.run(&["devices"]).exits(2).says("ocl-icd-libopencl1");
}

#[test]
fn a_selector_matches_a_gpus_name_but_not_a_cpus() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    mock.run_cases(&["--device", "intel"]).exits(2).says("no device matches `intel`").says(ID);
    mock.set("MOCK_GPUS", "1");
    mock.run_cases(&["--device", "XEON"]).exits(0).says("mock-intel-xeon-1.0");
    // As PoCL's CUDA device is not NVIDIA's driver.
    mock.set("MOCK_NAME", "NVIDIA H100");
    mock.run_cases(&["--device", "h100"]).exits(0);
    mock.set("CL_ERRATA_DEVICE", "nvidia");
    mock.run_cases(&[]).exits(2);
}

#[test]
fn an_empty_selector_is_an_error_and_an_empty_variable_is_unset() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    for selector in ["", "mock,", " "] {
        mock.run_cases(&["--device", selector]).exits(2).says("a selector cannot be empty");
    }
    ["DEVICE", "CASES", "SNAPSHOTS", "BASELINE", "REQUIRE_BASELINE"]
        .iter()
        .for_each(|name| mock.set(&format!("CL_ERRATA_{name}"), ""));
    mock.run_cases(&[]).exits(0).says("1 conforms");
    mock.run(&["run", "--list"]).exits(0).says("buffer-read/");
}

#[test]
fn a_mistaken_path_is_named_as_it_was_given() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    mock.run(&["run", "--cases", "cases/m.toml"]).exits(2).says("cases/m.toml is a file, where a folder is needed");
    mock.set("OCL_ICD_VENDORS", "vendors/typo.icd");
    mock.run(&["devices"]).exits(2).says("cannot read vendors/typo.icd");
}

#[test]
fn identical_gpus_share_one_recording() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    mock.set("MOCK_GPUS", "2");
    mock.run(&["devices"]).exits(0).says("a further mock-intel-xeon-1.0");
    mock.run_cases(&[]).exits(0);
    assert_eq!(mock.json("out.json")["results"].as_array().unwrap().len(), 1);
}

#[test]
fn a_devices_name_cannot_steer_a_path_or_a_terminal() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    mock.set("MOCK_GPUS", "1");
    mock.set("MOCK_NAME", "../../<script>a|b\u{1b}[2J");
    mock.set("MOCK_VERSION", "../..");
    mock.set("CLICOLOR_FORCE", "1");
    mock.record();
    assert!(mock.path("snapshots/mock-script-a-b-2j-unknown/m.snap").exists());
    mock.run(&["devices"]).exits(0).says("<script>").never_says("\u{1b}[2J");
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    Mock::with(&[("zero-size", Refuse)]).run_cases(&["zero-szie"]).exits(2).says("did you mean `zero-size`");
}

#[test]
fn a_device_that_goes_mid_run_stops_it_and_leaves_nothing_pending() {
    let names: Vec<String> = (0..50).map(|n| format!("case-{n}")).collect();
    let mock = Mock::with(&names.iter().map(|name| (name.as_str(), Refuse)).collect::<Vec<_>>());
    mock.install(
        "mock",
        Some(r#"if (!dispatch.clGetPlatformInfo && note("load", 0) >= 3) setenv("MOCK_GPUS", "0", 1)"#),
    );
    mock.run_cases(&["--isolate", "--jobs", "1"]).exits(2).says("mock-cpu-1.0 is gone or unusable");
    assert!(mock.logged("process").len() < 10 && !mock.has_pending());
    mock.install("mock", Some(r#"setenv("MOCK_LOST", "1", 1)"#));
    mock.run_cases(&[]).exits(2).says("creating a context gives CL_DEVICE_NOT_AVAILABLE");
}

#[test]
fn a_device_with_no_baseline_is_planned_from_the_nearest_recording() {
    let mut mock = Mock::with(&[("dies", Abort), ("lets", Accept), ("plain", Refuse)]);
    mock.record();
    let processes = |mock: &Mock, flags: &[&str]| {
        mock.run_cases(&[&["--jobs", "1"], flags].concat()).exits(0);
        (mock.json("out.json")["devices"][0]["processes"].clone(), mock.results().len())
    };
    let recorded = [processes(&mock, &[]), processes(&mock, &["--quick"])];
    mock.set("MOCK_VERSION", "1.1");
    assert_eq!([processes(&mock, &[]), processes(&mock, &["--quick"])], recorded);
    assert_eq!(mock.results()["lets"]["baseline"], "unrecorded");
}

#[test]
fn a_baseline_under_a_former_id_still_gates() {
    let mut mock = Mock::with(&[("a", Switched)]);
    mock.set("MOCK_GPUS", "1");
    mock.set("MOCK_NAME", "gfx90c:xnack-");
    mock.record();
    fs::rename(mock.path("snapshots/mock-gfx90c-xnack-off-1.0"), mock.path("snapshots/mock-gfx90c-xnack-1.0")).unwrap();
    mock.switch_to(Accept);
    mock.run_cases(&[]).exits(1).says("rename mock-gfx90c-xnack-1.0 to mock-gfx90c-xnack-off-1.0");
    mock.set("MOCK_NAME", "gfx90c:xnack+");
    mock.run_cases(&[]).exits(0).never_says("rename");
}

#[test]
fn rusticl_shows_its_default_gpus_and_llvmpipe() {
    let mut mock = Mock::new();
    mock.install("Rusticl", Some(r#"if (!getenv("RUSTICL_ENABLE")) setenv("MOCK_GPUS", "1", 0)"#));
    let registration = mock.path("vendors/Rusticl.icd");
    mock.set("OCL_ICD_VENDORS", registration);
    let devices = |mock: &Mock| Ran::of(mock.command_for(PROGRAM).env_remove("RUSTICL_ENABLE").arg("devices")).exits(0);
    devices(&mock).says("mock-intel-xeon-1.0").says(ID);
    mock.set("MOCK_GPUS", "1");
    devices(&mock).says("mock-intel-xeon-1.0").never_says("a further");
    mock.install("Rusticl", Some(r#"setenv("MOCK_GPUS", getenv("RUSTICL_ENABLE") ? "1" : "0", 1)"#));
    devices(&mock).says("mock-intel-xeon-1.0").never_says("has no device");
}

#[test]
fn a_device_below_3_0_is_held_to_the_revision_that_it_gives() {
    let mut mock = Mock::new();
    mock.write("cases/m.toml", format!("{GROUP}{}requires = ['cl_khr_semaphore >= 1.0']", case("a", Refuse)));
    mock.set("MOCK_CLAIMS", "OpenCL 1.2 Mock");
    for (extensions, verdict) in [("", "conforms"), ("cl_khr_extended_versioning", "skipped")] {
        mock.set("MOCK_EXTENSIONS", format!("cl_khr_semaphore {extensions}"));
        mock.run_cases(&[]).exits(0);
        assert_eq!(mock.results()["a"]["verdict"], verdict);
    }
}

/// The mock has none of these features, and an empty slot for each function.
#[test]
fn a_valid_call_implies_its_optional_feature() {
    let mock = Mock::new();
    let needs = [
        ("clCreateImage", "context", "images"),
        ("clCreateSampler", "context", "images"),
        ("clLinkProgram", "context", "linker"),
        ("clCompileProgram", "program", "compiler"),
        ("clCreatePipe", "context", "pipes"),
        ("clCreateProgramWithIL", "context", "intermediate_language"),
        ("clEnqueueSVMUnmap", "command_queue", "svm"),
        ("clEnqueueNativeKernel", "command_queue", "native_kernels"),
        ("clCreateSubDevices", "in_device", "sub_devices"),
        ("clGetKernelSubGroupInfo", "kernel", "sub_groups"),
        ("clGetHostTimer", "device", "host_timer"),
        ("clSetDefaultDeviceCommandQueue", "context", "device_queues"),
    ];
    let case = |name: &str, function: &str, handle: &str, expect: &str| {
        let step = format!("call = '{function}', args = {{ {handle} = 'cast(context)' }}, expect = '{expect}'");
        format!("[[case]]\nname = '{}'\nabout = 'A'\nstep = [{{ {step} }}]\n", name.to_lowercase())
    };
    let valid: String = needs.map(|(function, handle, _)| case(function, function, handle, "CL_SUCCESS")).concat();
    mock.write("cases/m.toml", valid + &case("open", "clCreatePipe", "context", "any"));
    mock.run_cases(&[]).exits(0);
    let results = mock.results();
    for (function, _, feature) in needs {
        assert_eq!(results[&function.to_lowercase()]["details"][0], format!("because \"needs {feature}\""));
    }
    assert_eq!(results["open"]["verdict"], "observed");
}
