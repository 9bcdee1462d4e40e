//! What a report says, and what it spares its reader.

use super::{Bench, checkout, driver};

#[test]
fn a_python_program_is_given_its_own_lines() {
    let bench = Bench::new();
    let binding = "import ctypes\ndef flush():\n    ctypes.CDLL('libOpenCL.so.1').clFlush(None)\n";
    bench.0.write("site-packages/binding.py", binding);
    bench.0.write("caller.py", include_str!("caller.py"));
    bench.watch(&["python3", "caller.py"]).exits(0).says("caller.py:13, 3 times").says("caller.py:9");
    assert_eq!(bench.json()["findings"][1]["place"]["function"], "größe");
}

#[test]
fn each_line_behind_a_binding_counts_apart() {
    let bench = Bench::new();
    bench.compile("wrapped.c", &["-g", "-o", "wrapped", "-lOpenCL"]);
    bench.watch(&["./wrapped"]).exits(0).says("wrapped.c:8, 3 times").says("wrapped.c:10, 2 times");
}

#[test]
fn a_line_of_the_cpp_library_gives_way_to_the_programs_own() {
    let bench = Bench::new();
    bench.compile("wrapped.c", &["-g", "-o", "wrapped", "-lOpenCL", "-DIN_CPP_LIBRARY"]);
    bench.watch(&["./wrapped"]).exits(0).says("wrapped.c:8, 3 times").never_says("alloc_traits.h");
}

#[test]
fn cancelling_a_command_is_no_mistake() {
    let bench = Bench::new();
    bench.compile("cancelled.c", &["-o", "cancelled", "-lOpenCL"]);
    bench.watch(&["--strict", "./cancelled"]).exits(0).says("note: clWaitForEvents").says("status = -1");
}

#[test]
fn a_function_of_an_older_revision_is_passed_on_unread() {
    let mut bench = Bench::new();
    bench.0.set("OCL_ICD_VENDORS", driver(&["pocl-cpu-3.1"]).0);
    let ran = bench.watch(&["./program", "outdated"]).exits(0).says("calls of clCommandBarrierWithWaitListKHR");
    assert_eq!(ran.stdout, bench.plain(&["./program", "outdated"]).stdout);
}

#[test]
fn a_clean_result_names_the_device_and_what_was_not_checked() {
    let bench = Bench::new();
    let ran = bench.watch(&["--strict", "--no-rebuild", "./program", "valid"]).exits(0);
    let device = bench.json()["devices"][0].as_str().unwrap().to_owned();
    assert!(device.contains("(driver "), "{device}");
    ran.says(&format!("on: {device}")).says("not checked: the accesses inside kernels").says("arguments of poke");
}

#[test]
fn values_go_by_name_and_agreement_is_brief() {
    let (bench, recordings) = (Bench::new(), checkout().join("snapshots"));
    let ran = bench.watch(&["--snapshots", recordings.to_str().unwrap(), "./program", "unbuilt"]).exits(0);
    ran.says("= CL_BUILD_ERROR").says("elsewhere: all drivers agree").never_says("0x").never_says("every driver");
}

#[test]
fn what_follows_a_fault_is_not_blamed_on_the_queue() {
    let mut bench = Bench::new();
    bench.compile("dying_queue.c", &["-shared", "-fPIC", "-o", "dying-queue.so", "-ldl"]);
    bench.0.set("LD_PRELOAD", bench.0.path("dying-queue.so"));
    bench.0.set("DYING_CODE", "-36");
    bench.watch(&["./program", "fault"]).says("poke(").says("follow from the fault").never_says("not a command queue");
}
