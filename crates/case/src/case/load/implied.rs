//! The optional features that a script needs for its valid calls, whether or not its author says so.

use itertools::Itertools;

use crate::{
    case::{Call, Expected, Expr, Pass, Script},
    spec::{self, Code, Function, Type},
};

/// By how a function's name begins, the built-in capability without which it must fail.
const NEEDED: &[(&str, &str)] = &[
    ("clCreateImage", "images"),
    ("clCreateSampler", "images"),
    ("clCompileProgram", "compiler"),
    ("clLinkProgram", "linker"),
    ("clSVMAlloc", "svm"),
    ("clEnqueueSVM", "svm"),
    ("clSetKernelArgSVMPointer", "svm"),
    ("clCreatePipe", "pipes"),
    ("clSetDefaultDeviceCommandQueue", "device_queues"),
    ("clCreateProgramWithIL", "intermediate_language"),
    ("clGetKernelSubGroupInfo", "sub_groups"),
    ("clEnqueueNativeKernel", "native_kernels"),
    ("clCreateSubDevices", "sub_devices"),
    ("clGetHostTimer", "host_timer"),
    ("clGetDeviceAndHostTimer", "host_timer"),
];

/// The names of the capabilities. A call under `when` implies none, as the condition may be that very capability.
pub fn implied_capabilities(script: &Script) -> Vec<&'static str> {
    let unconditional = script.unconditional_calls(0..script.steps.len());
    let has_control = script.has_control();
    let steps = script.steps.iter().filter_map(|step| Some((step.call()?, has_control && step.runs_in(Pass::Control))));
    let valid = steps.filter(|(call, is_in_control)| *is_in_control || must_succeed(call)).map(|(call, _)| call);
    let certain = valid.filter(|call| unconditional.iter().any(|other| std::ptr::eq(*other, *call)));
    certain
        .flat_map(|call| needed_by(call.function, script).into_iter().chain(needed_by_arguments(call)))
        .unique()
        .collect()
}

fn must_succeed(call: &Call) -> bool {
    let is_success = |expected: &Expected| *expected == Expected::NonNull || expected.codes() == [Code::SUCCESS];
    call.expect.as_ref().is_none_or(|expect| expect.alternatives().all(is_success))
}

/// What the embedded profile may lack.
fn needed_by_arguments(call: &Call) -> Option<&'static str> {
    let argument = |name| call.arguments[call.function.position(name)?].value();
    match (argument("image_desc"), argument("arg_value")) {
        (Some(Expr::Struct(_, fields)), _) => {
            (fields[0].constant() == spec::constant("CL_MEM_OBJECT_IMAGE3D")).then_some("images_3d")
        }
        (_, Some(Expr::Array(Type::Long, _))) => Some("int64"),
        _ => call.function.position("image_depth").map(|_| "images_3d"),
    }
}

fn needed_by(function: Function, script: &Script) -> Option<&'static str> {
    // A binary can be built with no compiler.
    let has_source = || script.calls().any(|call| call.function.name == "clCreateProgramWithSource");
    match function.name {
        _ if function.extension().is_some() => None,
        "clBuildProgram" => has_source().then_some("compiler"),
        name => NEEDED.iter().find(|(start, _)| name.starts_with(start)).map(|(_, capability)| *capability),
    }
}
