//! A driver's recording owes nothing to the ICD loader. `scripts/test` repeats these under Khronos's.

use std::process::Command;

use crate::support::{
    Ran, checkout,
    mock::{Behaviour::*, ID, Mock},
};

fn with_call(function: &str, rest: &str) -> Mock {
    let mock = Mock::new();
    let case = format!("[[case]]\nname = 'a'\nabout = 'A'\n{rest}\ncall = '{function}'\n");
    mock.write("cases/m.toml", case);
    mock
}

#[test]
fn a_function_that_the_loader_lacks_is_reached_and_its_loss_is_a_regression() {
    let mut mock = with_call(
        "clGetKernelSuggestedLocalWorkSize",
        "[[case.step]]\nargs = { command_queue = 'cast(context)', work_dim = 1 }\nexpect = 'CL_SUCCESS'",
    );
    mock.set("MOCK_CLAIMS", "OpenCL 3.1 Mock");
    mock.set("MOCK_SUGGESTS", "0");
    mock.record();
    assert_eq!(mock.results()["a"]["verdict"], "conforms");
    let mut without = mock.command_for(crate::support::PROGRAM);
    without.env_remove("MOCK_SUGGESTS").args(["run", "--cases", "cases", "--fail-on", "regression"]);
    Ran::of(&mut without).exits(1).says("crash: SIGSEGV");
}

#[test]
fn an_empty_slot_of_an_extension_that_is_not_listed_is_never_called() {
    let mock = with_call(
        "clCreateFromGLBuffer",
        "requires = ['!cl_khr_gl_sharing']\n[[case.step]]\nargs = { context = 'context' }\nexpect = 'any'",
    );
    mock.record();
    assert!(mock.baseline().contains("skipped because \"the driver does not give out clCreateFromGLBuffer"));
}

#[test]
fn the_driver_answers_for_a_wrong_platform_beside_its_device() {
    let mock = with_call(
        "clCreateContext",
        "[[case.step]]\nargs = { devices = ['device'] }\nmisuse = { properties = ['CL_CONTEXT_PLATFORM', 0, 0] }\n\
         expect = 'any'",
    );
    mock.record();
    assert!(mock.baseline().contains("clCreateContext -> CL_INVALID_PROPERTY"));
}

#[test]
fn a_loader_with_no_recording_does_not_fail_a_drivers_gate() {
    let mock = Mock::with(&[("a", Refuse)]);
    mock.record();
    let null = "[[group.case]]\nname = 'null'\nabout = 'N'\nmisuse = { context = 'NULL' }\nexpect = -34\n";
    mock.write("cases/m.toml", mock.read("cases/m.toml") + null);
    mock.run_cases(&["--require-baseline"]).exits(0);
    assert_eq!(mock.results()["null"]["baseline"], "unrecorded");
}

#[test]
fn a_layer_sees_the_calls_and_is_named_in_the_provenance() {
    let mut mock = Mock::with(&[("a", Refuse)]);
    let layer = mock.path("liblayer.so");
    let source = checkout().join("tests/support/mock_layer.c");
    Ran::of(Command::new("cc").args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"]).args([&layer, &source])).exits(0);
    mock.set("OPENCL_LAYERS", format!("libabsent.so:{}", layer.display()));
    // Without this, Khronos's newer loaders take only layers that can be shut down.
    mock.set("OCL_ICD_FORCE_LEGACY_TERMINATION", "1");
    mock.record();
    assert!(mock.baseline().contains("-> CL_INVALID_OPERATION"));
    assert!(mock.read(&format!("snapshots/{ID}/device.toml")).contains("layers = [\"liblayer.so\"]"));
    mock.run(&["findings", ID, "m/a", "--cases", "cases"]).exits(0).says("and the layers liblayer.so");
}
