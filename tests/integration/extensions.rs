//! Extensions that are declared in files.

use std::fs;

use crate::support::{Ran, Sandbox, checkout, mock::Mock};

const ACME: &str = r#"format = 1
extension = "cl_acme_widget"
handles = ["cl_widget_acme"]
constants = { CL_WIDGET_ROUND_ACME = 0x4F00 }
codes = { CL_INVALID_SHAPE_ACME = -1900 }

[function.clCreateWidgetACME]
returns = "cl_widget_acme"
parameters = ["num_shapes: count(shapes)", "shapes: list(cl_uint)", "errcode_ret: errcode"]

[function.clReleaseWidgetACME]
parameters = ["widget: cl_widget_acme"]
"#;

const CASE: &str = r#"
[[group]]
call = "clCreateWidgetACME"
args = { shapes = ["CL_WIDGET_ROUND_ACME"] }
case = [{ name = "shape", about = "No such shape", misuse = { shapes = [1] }, expect = "CL_INVALID_SHAPE_ACME" }]
"#;

/// What the mock driver needs to offer the extension.
const ACME_DRIVER: &str = r#"
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <stdlib.h>
void *clCreateWidgetACME(unsigned count, const unsigned *shapes, int *code)
{
    *code = count == 1 && *shapes == 0x4F00 ? 0 : -1900;
    return *code ? NULL : malloc(1);
}
int clReleaseWidgetACME(void *widget)
{
    free(widget);
    return fclose(fopen("released", "w"));
}
static void *acme_function(void *platform, const char *name)
{
    return strcmp(name, "clCreateWidgetACME") ? (void *)clReleaseWidgetACME : (void *)clCreateWidgetACME;
}
"#;

fn check(declaration: impl AsRef<[u8]>) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("cases/_extensions/acme.toml", declaration);
    sandbox.write("cases/widget.toml", CASE);
    sandbox.run(&["check", "cases/widget.toml"])
}

#[test]
fn a_declaration_is_read_however_it_was_saved() {
    check(ACME).exits(0);
    check(format!("\u{FEFF}{}", ACME.replace('\n', "\r\n"))).exits(0);
    check(format!("\u{FEFF}{ACME}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).exits(0);
}

#[test]
fn each_mistake_in_a_declaration_is_shown_in_its_place() {
    for (right, wrong, line, message) in [
        ("format = 1", "format = 3\nlater = 1", 1, "reads only up to `format = 2`"),
        ("handles", "handels", 3, "unknown field `handels`"),
        ("cl_acme_widget", "cl_acme */", 2, "starts with `cl_`"),
        ("CL_WIDGET_ROUND_ACME", "CL_MEM_SIZE", 4, "known already, with the value 4354"),
        ("-1900", "1900", 5, "error codes are negative"),
        ("list(cl_uint)", "list(cl_unit)", 9, "did you mean `cl_uint`?"),
        ("count(shapes)", "count(shape)", 9, "no parameter `shape` is a list"),
        ("errcode_ret: errcode", "shapes: errcode", 9, "named twice"),
        ("returns = \"cl_widget_acme\"", "", 9, "needs `returns`"),
        ("clReleaseWidgetACME", "clFinish", 11, "belongs to the core already"),
        ("widget: cl_widget_acme", "cl_widget_acme widget", 12, "expected `NAME: KIND`"),
    ] {
        check(ACME.replacen(right, wrong, 1))
            .exits(2)
            .says(&format!("acme.toml:{line}:"))
            .says(message)
            .says("1 mistake");
    }
}

#[test]
fn a_vendor_tests_its_own_extension_with_no_rust() {
    let mock = Mock::new();
    mock.write("cases/_extensions/acme.toml", ACME);
    mock.write("cases/widget.toml", CASE);
    mock.run_cases(&[]).exits(0);
    assert_eq!(mock.results()["shape"]["details"][0], "because \"needs cl_acme_widget\"");

    let driver = fs::read_to_string(checkout().join("tests/support/mock_driver.c")).unwrap();
    let driver = driver.replace("\"cl_khr_icd\"", "\"cl_khr_icd cl_acme_widget\"").replace(
        "(cl_icd_dispatch){",
        "(cl_icd_dispatch){ .clGetExtensionFunctionAddressForPlatform = (void *)acme_function,",
    );
    mock.write("acme.c", ACME_DRIVER.to_owned() + &driver);
    Ran::of(mock.command_for("cc").args(["-shared", "-fPIC", "-Wl,-Bsymbolic", "acme.c", "-o", "libmock.so"])).exits(0);
    mock.record();
    assert_eq!(mock.results()["shape"]["verdict"], "conforms");
    assert!(mock.results()["shape"]["details"][0].as_str().unwrap().contains("-> CL_INVALID_SHAPE_ACME (-1900)"));
    fs::remove_file(mock.path("released")).expect("the clean-up releases the control's widget");
    mock.run_cases(&[]).exits(0).never_says("unregistered");

    mock.write("x.c", mock.run(&["repro", "widget/shape", "--cases", "cases"]).exits(0).stdout);
    Ran::of(mock.command_for("cc").args(["-Wall", "-Wextra", "-Werror", "x.c", "-lOpenCL"])).exits(0);
    Ran::of(&mut mock.command_for(mock.path("a.out")))
        .exits(0)
        .says("clCreateWidgetACME: required CL_INVALID_SHAPE_ACME (-1900), got -1900");
}
