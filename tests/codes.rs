//! `explain` and `codes`, which need no driver.

mod support;

use serde_json::Value;
use support::{Ran, Sandbox};

fn without_drivers() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let nowhere = sandbox.path("");
    sandbox.set("OCL_ICD_VENDORS", nowhere);
    sandbox
}

#[test]
fn a_code_may_be_given_in_any_form() {
    let sandbox = without_drivers();
    let by_number =
        sandbox.run(&["explain", "-61"]).exits(0).says("CL_INVALID_BUFFER_SIZE (-61)").says("clCreateBuffer");
    let by_number = by_number.says("Check first").says("in its place").says("CL_SUCCESS (0)").stdout;
    for form in ["invalid_buffer_size", "cl_Invalid_Buffer_Size", "0xFFFFFFC3", "ffffffc3", "4294967235"] {
        assert_eq!(sandbox.run(&["explain", form]).exits(0).stdout, by_number);
    }
    sandbox.run(&["explain", "CL_INVALID_BUFER_SIZE"]).exits(2).says("did you mean `CL_INVALID_BUFFER_SIZE`");
    sandbox.run(&["explain", "-99999999999"]).exits(2);
}

#[test]
fn an_unknown_number_is_placed_in_its_range() {
    let sandbox = without_drivers();
    sandbox.run(&["explain", "-1020"]).exits(0).says("unregistered").says("held by AMD");
    sandbox.run(&["explain", "999"]).exits(0).says("nobody's range");
}

#[test]
fn minus_9999_is_explained_from_the_recordings() {
    let sandbox = without_drivers();
    let ran =
        sandbox.run(&["explain", "-9999"]).exits(0).says("unregistered").says("CL_KERNEL_ILLEGAL_BUFFER_READ_WRITE_NV");
    ran.says("nvidia-h100").says("clWaitForEvents").says("clCreateContext").says("kernel-fault/");
    sandbox
        .run(&["explain", "-9999", "--snapshots", "."])
        .exits(0)
        .says("No recorded driver")
        .never_says("kernel-fault/");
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
