//! `explain` and `codes`, which need no driver.

use crate::support::{Ran, Sandbox};
use serde_json::Value;

fn without_drivers() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let nowhere = sandbox.path("");
    sandbox.set("OCL_ICD_VENDORS", nowhere);
    sandbox
}

#[test]
fn a_code_may_be_given_by_number_or_by_name() {
    let sandbox = without_drivers();
    let by_number =
        sandbox.run(&["explain", "-61"]).exits(0).says("CL_INVALID_BUFFER_SIZE (-61)").says("clCreateBuffer");
    let by_number = by_number.says("Check first").says("in its place").says("CL_SUCCESS (0)").stdout;
    assert_eq!(sandbox.run(&["explain", "invalid_buffer_size"]).exits(0).stdout, by_number);
    sandbox.run(&["explain", "CL_INVALID_BUFER_SIZE"]).exits(2).says("did you mean `CL_INVALID_BUFFER_SIZE`");
    sandbox.run(&["explain", "-99999999999"]).exits(2);
}

#[test]
fn an_unknown_number_is_placed_in_its_range() {
    let sandbox = without_drivers();
    sandbox.run(&["explain", "-1020"]).exits(0).says("unregistered").says("held by AMD");
}

#[test]
fn minus_9999_is_explained_from_the_recordings() {
    let sandbox = without_drivers();
    let ran =
        sandbox.run(&["explain", "-9999"]).exits(0).says("unregistered").says("CL_KERNEL_ILLEGAL_BUFFER_READ_WRITE_NV");
    let (command, causes) =
        (ran.stdout.find("cl-errata watch --memcheck -- ./app"), ran.stdout.find("Likeliest cause"));
    assert!(command.is_some() && command < causes, "{}", ran.stdout);
    ran.says("nvidia-h100")
        .says("clWaitForEvents")
        .says("clCreateContext")
        .says("kernel-fault/")
        .says("the process are lost")
        .says("Oclgrind");
    sandbox
        .run(&["explain", "-9999", "--snapshots", "."])
        .exits(0)
        .says("No recorded driver")
        .never_says("kernel-fault/");
}

#[test]
fn a_function_or_a_pasted_line_narrows_the_answer() {
    let sandbox = without_drivers();
    let ran = sandbox.run(&["explain", "clEnqueueReadBuffer", "-30"]).exits(0).says("runs outside the buffer");
    let narrowed = ran.never_says("query name").stdout;
    let pasted = ["explain", "-30: from", "clEnqueueReadBuffer()", "->", "abort", "--format", "text"];
    assert_eq!(sandbox.run(&pasted).exits(0).stdout, narrowed);
    sandbox.run(&["explain", "clFinsh"]).exits(2).says("did you mean `clFinish`");
    sandbox.run(&["explain", "clFinish", "INVALID_COMAND_QUEUE"]).exits(0).says("`CL_INVALID_COMMAND_QUEUE`?");
    sandbox.run(&["explain", "nothing \x1b[2J here"]).exits(2).never_says("\x1b");
}

#[test]
fn pitfalls_are_data_and_include_deaths_that_break_no_rule() {
    let ran = without_drivers().run(&["explain", "clEnqueueNDRangeKernel", "--format", "json"]).exits(0);
    let reply: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((&reply["format"], &reply["code"]), (&1.into(), &Value::Null));
    let pitfalls = reply["function"]["pitfalls"].as_array().unwrap().iter();
    let mut behaviours = pitfalls.flat_map(|pitfall| pitfall["behaviours"].as_array().unwrap());
    let death = behaviours.find(|behaviour| behaviour["result"] == "crash: SIGFPE").unwrap();
    assert_eq!(death["devices"][0]["maker"], "NVIDIA");
}

#[test]
fn the_table_has_every_registered_code_with_its_notes() {
    let table: Value =
        serde_json::from_str(&without_drivers().run(&["codes", "--format", "json"]).exits(0).stdout).unwrap();
    let codes = table["codes"].as_array().unwrap();
    assert_eq!(codes.iter().filter(|row| row["registered"] == true && row["code"] != 0).count(), 107);
    assert!(codes.iter().all(|row| row["meaning"] != "" && row["check"] != ""));
}

#[test]
fn the_c_header_compiles_and_finds_codes() {
    let sandbox = without_drivers();
    sandbox.write("codes.h", sandbox.run(&["codes", "--format", "c"]).exits(0).stdout);
    sandbox.write(
        "main.c",
        "#include <stdio.h>\n#include \"codes.h\"\n#include \"codes.h\"\nint main(void) {\n\
         printf(\"%s %d %d\", cl_errata_find_code(-30)->name, cl_errata_find_code(-9999)->registered, !cl_errata_find_code(7));\n}\n",
    );
    Ran::of(sandbox.command_for("cc").args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c"]))
        .exits(0);
    Ran::of(&mut sandbox.command_for(sandbox.path("a.out"))).exits(0).says("CL_INVALID_VALUE 0 1");
}

#[test]
fn the_rust_module_compiles_and_finds_codes() {
    let sandbox = without_drivers();
    sandbox.write("codes.rs", sandbox.run(&["codes", "--format", "rust"]).exits(0).stdout);
    sandbox.write(
        "main.rs",
        r#"mod codes; fn main() { print!("{:?} {:?}", codes::find_code(7), codes::find_code(-30)); }"#,
    );
    Ran::of(sandbox.command_for("rustc").args(["-D", "warnings", "main.rs"])).exits(0);
    let ran = Ran::of(&mut sandbox.command_for(sandbox.path("main"))).exits(0);
    ran.says(r#"None Some(ErrorCode { code: -30, registered: true, name: "CL_INVALID_VALUE""#);
}
