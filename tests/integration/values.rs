//! A failed check records what it got and what it required, and only steady values are compared.

use crate::support::{
    Ran,
    mock::{GROUP, ID, Mock, query_case},
};

/// The driver answers 8, and writes three bytes of 0xEE after that.
const CHECKS: &[(&str, &str)] = &[
    ("at(answer, cl_uint) == 4", "got 8, required 4"),
    ("16 <= at(answer, cl_uint)", "got 8, required at least 16"),
    ("at(answer, cl_uint) % 3 == 0", "got 8, required a multiple of 3"),
    ("at(answer, cl_uint) == CL_MEM_READ_ONLY", "got CL_MEM_USE_HOST_PTR, required CL_MEM_READ_ONLY"),
    (
        "at(answer, cl_uint) + 0x11EB == CL_COMMAND_READ_IMAGE",
        "got CL_COMMAND_READ_BUFFER, required CL_COMMAND_READ_IMAGE",
    ),
    ("code == CL_INVALID_VALUE", "got CL_SUCCESS, required CL_INVALID_VALUE"),
    ("at(array(cl_device_id, device), cl_device_id) == NULL", "got device, required NULL"),
    ("at(array(cl_context, context), cl_context) == cast(platform)", "got context, required platform"),
    ("nonzero(answer + 2, 62) == 0", "got 3 of 62 bytes wrong, first 0xee at offset 2, required 0x00"),
    (
        "differ(answer, repeat(array(cl_uchar, 8), 4), 4) == 0",
        "got 3 of 4 bytes wrong, first 0x00 at offset 1, required 0x08",
    ),
    ("answer != NULL && at(answer, cl_uint) < 2", "got 8, required less than 2"),
    ("contains('100%s', 'x')", r#"got "100%s", required text with "x""#),
    ("at(array(cl_float, 0.5), cl_float) > 1.5", "got 0.5, required more than 1.5"),
];

#[test]
fn values_reach_the_snapshot_every_export_and_the_c_program() {
    let mut mock = Mock::new();
    mock.set("MOCK_OVERRUN", "3");
    let name = |index| format!("c{index:02}");
    let cases = CHECKS.iter().enumerate().map(|(index, (check, _))| query_case(&name(index), &[check]));
    mock.write("cases/m.toml", cases.collect::<String>());
    let printed = mock.run_cases(&["--junit", "out.xml"]).exits(0).stdout;
    mock.run(&["accept"]).exits(0);
    mock.run(&["report", "--cases", "cases"]).exits(0);
    mock.run(&["repro", "--cases", "cases", "--all", "--out", "c"]).exits(0);
    for (index, (_, values)) in CHECKS.iter().enumerate() {
        let (name, results) = (name(index), mock.results());
        assert!(results[&name]["details"][1].as_str().unwrap().contains(values), "{}", results[&name]);
        assert!(printed.contains(values) && mock.baseline().contains(values), "{values}");
        let escaped = values.split('"').next().unwrap();
        assert!(
            mock.read("out.xml").contains(escaped)
                && mock.read(&format!("reports/cases/m/{name}.html")).contains(escaped),
            "{values}"
        );
        Ran::of(mock.command_for("cc").args(["-Wall", "-Wextra", "-Werror", &format!("c/m/{name}.c"), "-lOpenCL"]))
            .exits(0);
        Ran::of(&mut mock.command_for(mock.path("a.out"))).exits(1).says(values);
    }
    mock.run(&["findings", ID, "m/c00", "--cases", "cases"]).exits(0).says("**Got:** 8").says("**Required:** 4");
}

#[test]
fn a_steady_new_value_is_a_change_but_no_regression() {
    let mut mock = Mock::new();
    mock.write("cases/m.toml", query_case("q", &["at(answer, cl_uint) == 4"]));
    mock.record();
    mock.run_cases(&[]).exits(0);
    assert_eq!(mock.json("out.json")["devices"][0]["processes"], 1);
    mock.set("MOCK_ANSWER", "9");
    mock.run_cases(&["--fail-on", "regression"]).exits(0).says("Other changes (1)");
    mock.run_cases(&[]).exits(1).says("got 8, required 4").says("got 9, required 4");
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&[]).exits(0);
}

#[test]
fn values_that_vary_fail_no_gate_and_churn_no_file() {
    // Each is recorded under the first answer, and then run under the second.
    for (first, then, stored) in [
        ("pid", "pid", "got (varies),"),
        ("heap", "9", "got (varies),"),
        ("time", "1999999999", "required 4"),
        ("8", "pid", "got 8,"),
    ] {
        let mut mock = Mock::new();
        mock.write("cases/m.toml", query_case("q", &["at(answer, cl_uint) == 4"]));
        mock.set("MOCK_ANSWER", first);
        mock.record();
        assert!(mock.baseline().contains(stored), "{}", mock.baseline());
        mock.set("MOCK_ANSWER", then);
        for flag in ["--require-baseline", "--refresh"] {
            mock.run_cases(&[flag]).exits(0).says("nothing differs");
            assert!(!mock.has_pending());
        }
    }
}

#[test]
fn a_record_without_values_passes_and_gets_them_by_a_refresh() {
    let mock = Mock::new();
    mock.write("cases/m.toml", query_case("q", &["at(answer, cl_uint) == 4"]));
    mock.record();
    let whole = mock.baseline();
    let old = whole.replace("format 3", "format 2").replace(" | got 8, required 4", "").replace("    # About q\n", "");
    mock.write(&format!("snapshots/{ID}/m.snap"), old);
    mock.run_cases(&["--require-baseline"]).exits(0).says("got 8, required 4").says("nothing differs");
    mock.run_cases(&["--refresh"]).exits(0);
    mock.run(&["accept"]).exits(0);
    assert_eq!(mock.baseline(), whole);
}

#[test]
fn a_deviating_record_tells_its_case_its_rule_and_that_an_error_was_missed() {
    let mut mock = Mock::new();
    let case = "[[group.case]]\nname = 'zero'\nabout = 'No bytes'\nmisuse = { size = 0 }\nexpect = -61\ncovers = 1\n";
    mock.write("cases/m.toml", [GROUP, case].concat());
    mock.record();
    assert!(!mock.baseline().contains('#'));
    mock.set("MOCK_ZERO_SIZE", "0");
    mock.run_cases(&["--junit", "out.xml"]).exits(1).says("+ error missed").never_says("accepted");
    assert!(mock.results()["zero"]["verdict"] == "accepted" && mock.read("out.xml").contains(r#"type="accepted""#));
    mock.run(&["accept"]).exits(0);
    let record = " error missed\n    # No bytes\n    # Rule clCreateBuffer/CL_INVALID_BUFFER_SIZE/1: ";
    assert!(mock.baseline().contains(record), "{}", mock.baseline());
    mock.run_cases(&["--verdict", "accepted"]).exits(0).says("1 error missed");
}
