//! The faults that are launched through CUDA, against a mock of its driver and any real OpenCL compiler.

use std::fs;

use crate::repro::{
    comparison::{assert_agreement, with_real_driver},
    programs::write_all,
};
use crate::support::{Ran, checkout};

#[test]
fn a_fault_is_launched_through_cuda_if_it_is_there() {
    let mut sandbox = with_real_driver();
    let cases = fs::read_to_string(checkout().join("cases/launch/cuda-fault.toml")).unwrap();
    sandbox.write("cases/cuda.toml", cases.replace("\"cl_nv_device_attribute_query\"", "\"true\""));
    let flags = ["--cases", "cases"];
    let mut sources = write_all(&sandbox, &flags);
    sources.retain(|id, _| ["cuda/global-read-past-end", "cuda/local-read-far", "cuda/null-write"].contains(&&**id));
    let details = |sandbox: &_| {
        assert_agreement(sandbox, &flags, &sources).into_iter().map(|seen| seen.details.join("; ")).collect::<Vec<_>>()
    };
    let install = |sandbox: &crate::support::Sandbox, source| {
        Ran::of(sandbox.command_for("cc").args(["-shared", "-fPIC", "-o", "libcuda.so.1"]).arg(source)).exits(0);
    };
    let folder = sandbox.path("");
    sandbox.set("LD_LIBRARY_PATH", folder);

    // An empty library hides a real one, should this machine have it.
    sandbox.write("empty.c", "");
    install(&sandbox, sandbox.path("empty.c"));
    assert_eq!(details(&sandbox), ["because \"needs CUDA's driver, libcuda.so.1\""; 3]);

    install(&sandbox, checkout().join("tests/support/mock_cuda.c"));
    assert_eq!(details(&sandbox), [0, 715, 700].map(|result| format!("record \"cuCtxSynchronize\" -> {result}")));

    sandbox.set("MOCK_CUDA_NO_GPU", "1");
    assert_eq!(details(&sandbox), ["because \"needs a working CUDA, but cuInit failed\""; 3]);
}
