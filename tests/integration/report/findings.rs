//! How deviations become findings, and `cl-errata findings`.

use serde_json::{Value, json};

use super::fixture::{ACCEPTED, CONFORMS, Fixture, ODD_CODE, assert_holds, case, group, variant};

const SUCCESS: &str = "CL_SUCCESS (0)";
const BAD_LIST: &str = "CL_INVALID_EVENT_WAIT_LIST (-57)";
const BAD_SIZE: &str = "CL_INVALID_BUFFER_SIZE (-61)";
const BAD_VALUE: &str = "CL_INVALID_VALUE (-30)";
const SEGFAULT: &str = "crash: SIGSEGV";

fn answer(verdict: &str, function: &str, answer: &str, expected: &str) -> String {
    format!("{verdict}\n    {function} -> {answer} | expected {expected}")
}

fn column(findings: &[Value], field: &str) -> Value {
    findings.iter().map(|finding| finding[field].clone()).collect()
}

fn record(fixture: &Fixture, id: &str, records: &[(&str, String)]) {
    let records: Vec<_> = records.iter().map(|(name, outcome)| (*name, &**outcome)).collect();
    fixture.device(id, id, &records);
}

#[test]
fn one_missing_check_is_one_finding_and_two_are_two() {
    let [marker, barrier] = ["clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList"];
    let cases = [("marker", marker), ("barrier", barrier)].map(|(name, call)| {
        let mistake = |suffix, about, misuse| {
            variant(
                &format!("{name}-{suffix}"),
                about,
                &format!("situation = '{suffix}'\nmisuse = {{ {misuse} }}\nexpect = -57"),
            )
        };
        group(call, "command_queue = 'queue', event_wait_list = ['done_event']")
            + &mistake("null", "An event that is NULL", "event_wait_list = ['NULL']")
            + &mistake("zero", "A count of zero", "num_events_in_wait_list = 0")
            + &mistake("none", "No list", "event_wait_list = 'NULL', num_events_in_wait_list = 1")
    });
    let fixture = Fixture::new("m", &[case("unrelated", "Unrelated", ""), cases.concat()]);
    let accepted = |function| answer("accepted", function, SUCCESS, BAD_LIST);
    let conforms = |function| answer("conforms", function, BAD_LIST, BAD_LIST);
    let names = ["marker-null", "marker-zero", "marker-none", "barrier-null", "barrier-zero", "barrier-none"];
    let device = |id, outcomes: [String; 6]| record(&fixture, id, &Vec::from_iter(names.into_iter().zip(outcomes)));
    let wrong_code = answer("wrong-code", barrier, BAD_VALUE, BAD_LIST);
    device(
        "gaps",
        [accepted(marker), accepted(marker), conforms(marker), accepted(barrier), wrong_code, conforms(barrier)],
    );
    // The marker never looks at its list, while the barrier has one gap.
    device(
        "apart",
        [accepted(marker), accepted(marker), accepted(marker), accepted(barrier), conforms(barrier), conforms(barrier)],
    );
    fixture.report().exits(0);

    let gaps = fixture.findings("gaps");
    assert_eq!(
        column(&gaps, "cases"),
        json!([["m/marker-null", "m/barrier-null"], ["m/marker-zero"], ["m/barrier-zero"]])
    );
    assert_eq!(gaps[0]["title"], format!("{marker} and {barrier} return no error: an event that is NULL"));
    assert_eq!(
        gaps[2]["title"],
        format!("{barrier} returns CL_INVALID_VALUE in place of CL_INVALID_EVENT_WAIT_LIST: a count of zero")
    );
    assert_eq!(
        column(&fixture.findings("apart"), "cases"),
        json!([["m/marker-null", "m/marker-zero", "m/marker-none"], ["m/barrier-null"]])
    );
}

/// A case for each degree of harm, in the reverse of their order.
fn every_harm() -> Fixture {
    let flags = "misuse = { flags = 3 }\nexpect = -30";
    let fixture = Fixture::new(
        "m",
        &[
            variant("open", "Undefined", "misuse = { size = 0 }\nexpect = 'any'"),
            case("effect", "Leftovers", ""),
            case("code", "Miscoded", ""),
            variant("flags", "Contradictory flags", flags),
            case("size", "Oversized", "covers = 1"),
            case("fatal", "Fatal", ""),
            variant("refused", "Refusable", "expect = 0"),
            variant("data", "Corrupt", "expect = 0\nafter = [{ check = 'true', as = 'the data arrives' }]"),
            variant("dies", "Harmless", "expect = 0"),
            case("fine", "Fine", ""),
        ],
    );
    let create = |verdict, given, expected| answer(verdict, "clCreateBuffer", given, expected);
    let records = [
        ("open", create("observed", "crash: SIGFPE", "any")),
        ("effect", create("wrong-effect", BAD_SIZE, BAD_SIZE) + "\n        it returned an object"),
        ("code", ODD_CODE.to_owned()),
        ("flags", create("accepted", SUCCESS, BAD_VALUE)),
        ("size", ACCEPTED.to_owned()),
        ("fatal", create("crash", SEGFAULT, BAD_SIZE)),
        ("refused", create("wrong-code", BAD_VALUE, SUCCESS)),
        ("data", create("wrong-effect", SUCCESS, SUCCESS) + "\n    check \"the data arrives\" -> false"),
        ("dies", create("crash", "crash: SIGABRT", SUCCESS)),
        ("fine", CONFORMS.to_owned()),
    ];
    record(&fixture, "alpha", &records);
    record(&fixture, "beta", &[("size", CONFORMS.to_owned()), records[5].clone()]);
    fixture
}

#[test]
fn findings_are_ranked_by_harm_and_keep_their_names() {
    let fixture = every_harm();
    fixture.report().exits(0);
    let findings = fixture.findings("alpha");
    let ranked = [
        ("death-on-valid-call", "clCreateBuffer-crash"),
        ("wrong-data", "clCreateBuffer-wrong-effect"),
        ("valid-call-refused", "clCreateBuffer-refused"),
        ("death-on-misuse", "clCreateBuffer-size-crash"),
        ("memory-misuse-accepted", "clCreateBuffer-empty-buffer-no-error"),
        ("misuse-accepted", "clCreateBuffer-flags-no-error"),
        ("wrong-code", "clCreateBuffer-size-wrong-code"),
        ("side-effect", "clCreateBuffer-size-wrong-effect"),
        ("unscored-death", "clCreateBuffer-size-unscored"),
    ];
    assert_eq!(column(&findings, "severity"), json!(ranked.map(|(severity, _)| severity)));
    assert_eq!(column(&findings, "id"), json!(ranked.map(|(_, name)| format!("alpha/{name}"))));
    assert_eq!(column(&findings, "violation"), json!(ranked.map(|(severity, _)| severity != "unscored-death")));
    assert_eq!(column(&fixture.findings("beta"), "name"), json!(["clCreateBuffer-size-crash"]));
    assert_holds(
        &fixture.read("reports/devices/alpha.html"),
        &["8 findings", "break no rule", "crashes (SIGFPE): undefined"],
    );
    assert_holds(
        &fixture.read("reports/functions/clcreatebuffer.html"),
        &["Check these", "SIGFPE", "valid uses that fail", "Harmless"],
    );
}

#[test]
fn a_call_that_tests_an_invalid_object_is_not_called_valid() {
    let cases = [
        variant("error", "Wrong", "expect = [-34, 0]\ncovers = 'CL_INVALID_CONTEXT/1'"),
        variant("optional", "Right", "expect = [-61, 0]\ncovers = 'CL_INVALID_BUFFER_SIZE/1'"),
    ];
    let fixture = Fixture::new("m", &cases);
    let crash = |signal, code| answer("crash", "clCreateBuffer", signal, &format!("{code} or {SUCCESS}"));
    let records =
        [("error", crash(SEGFAULT, "CL_INVALID_CONTEXT (-34)")), ("optional", crash("crash: SIGABRT", BAD_SIZE))];
    record(&fixture, "alpha", &records);
    fixture.report().exits(0);
    let findings = fixture.findings("alpha");
    assert_eq!(
        column(&findings, "name"),
        json!(["clCreateBuffer-empty-buffer-crash", "clCreateBuffer-invalid-context-crash"])
    );
    assert_eq!(column(&findings, "severity"), json!(["death-on-valid-call", "death-on-misuse"]));
}

#[test]
fn the_command_lists_findings_and_prints_a_bug_report() {
    let fixture = every_harm();
    let run = |words: &[&str]| fixture.run(&[&["findings", "--cases", "cases"], words].concat());
    let list = run(&["alp"])
        .exits(0)
        .says("alpha: 8 findings")
        .says("   5. clCreateBuffer-empty-buffer-no-error (1 case)")
        .stdout;
    assert!(list.find("clCreateBuffer-crash") < list.find("clCreateBuffer-size-unscored"));

    let report = run(&["alpha", "clCreateBuffer-empty-buffer-no-error"]).exits(0).stdout;
    assert_holds(
        &report,
        &[
            "# clCreateBuffer returns no error: oversized\n",
            "driver version 1.0",
            "[clCreateBuffer/CL_INVALID_BUFFER_SIZE/1](https://",
            "**Required:** CL_INVALID_BUFFER_SIZE (-61)",
            "**Got:** CL_SUCCESS (0)",
            "- Conforms, with CL_INVALID_BUFFER_SIZE (beta 1.0)",
            "```c\n",
            "int main(",
        ],
    );
    for other_name in ["5", "m/size", "alpha/clCreateBuffer-empty-buffer-no-error"] {
        assert_eq!(run(&["alpha", other_name]).exits(0).stdout, report);
    }
    run(&["alpha", "clCreateBuffer-empty-buffer-no-eror"])
        .exits(2)
        .says("did you mean `clCreateBuffer-empty-buffer-no-error`");
    run(&["alpha", "0"]).exits(2).says("has no finding `0`");
    run(&["alpha", "m/fine"]).exits(2).says("its status there is `conforms`");
    run(&["gamma"]).exits(2).says("Recorded: alpha, beta");
}

#[test]
fn a_blocked_case_points_to_the_case_that_requires_its_call() {
    let valid = |name, flags| variant(name, name, &format!("args = {{ flags = '{flags}' }}\nexpect = 0"));
    let cases = [
        valid("read-only", "CL_MEM_READ_ONLY"),
        valid("write-only", "CL_MEM_WRITE_ONLY"),
        case("blocked", "Blocked", "args = { flags = 'CL_MEM_WRITE_ONLY' }"),
        case("starved", "Starved", ""),
    ];
    let fixture = Fixture::new("m", &cases);
    let dies = answer("crash", "clCreateBuffer", SEGFAULT, SUCCESS);
    let blocked = ("blocked", format!("blocked\n    control clCreateBuffer -> {SEGFAULT}"));
    let starved = ("starved", answer("blocked", "clCreateBuffer", "CL_OUT_OF_RESOURCES (-5)", BAD_SIZE));
    record(&fixture, "alpha", &[("read-only", dies.clone()), ("write-only", dies), blocked.clone(), starved]);
    record(&fixture, "beta", &[blocked]);
    fixture.report().exits(0);

    let blockages = fixture.json("reports/report.json")["blocked"].take();
    assert_eq!(column(blockages.as_array().unwrap(), "shown_by"), json!(["m/write-only", null, null]));
    assert_holds(&fixture.read("reports/cases/m/blocked.html"), &["cases/m/write-only.html", "Blocked by"]);
    assert_holds(
        &fixture.read("reports/devices/alpha.html"),
        &["clCreateBuffer gives CL_OUT_OF_RESOURCES (-5) in place of CL_INVALID_BUFFER_SIZE (-61)"],
    );
    assert_eq!(column(&fixture.findings("alpha"), "severity"), json!(["death-on-valid-call"]));
    // With no case to vouch for the call, its death is told all the same.
    assert_eq!(column(&fixture.findings("beta"), "severity"), json!(["unscored-death"]));
}

#[test]
fn a_finding_keeps_its_id_as_cases_are_added_and_says_when_it_is_a_regression() {
    let fixture = Fixture::new("m", &["a-new", "old"].map(|name| case(name, name, "covers = 1")));
    let listed = || {
        let ran = fixture.run(&["findings", "gpu-3", "--cases", "cases", "--format", "json"]).exits(0);
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["findings"][0].take()
    };
    fixture.release("gpu-3", "Acme", "3.0", "3.0", &[("old", ACCEPTED)]);
    let before = listed();
    assert_eq!(before["regression"], Value::Null);

    for (release, outcome) in [("1", CONFORMS), ("2", ACCEPTED), ("3", ACCEPTED)] {
        let records = [("a-new", outcome), ("old", outcome)];
        fixture.release(&format!("gpu-{release}"), "Acme", "3.0", &format!("{release}.0"), &records);
    }
    let after = listed();
    assert_eq!([&after["id"], &after["cases"]], [&before["id"], &json!(["m/a-new", "m/old"])]);
    assert_eq!(after["regression"], json!({ "since": "Acme 2.0", "last_good": "Acme 1.0" }));
}
