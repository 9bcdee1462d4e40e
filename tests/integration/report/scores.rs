//! What counts for a device and against it.

use serde_json::{Value, json};

use super::fixture::{ACCEPTED, CONFORMS, Fixture, ODD_CODE, SKIPPED, assert_holds, case, group, variant};

fn fraction(fixture: &Fixture, device: &str, score: &str) -> Value {
    let score = fixture.item("devices", device)[score].take();
    json!([score["kept"], score["decided"]])
}

fn leaves_an_object() -> String {
    CONFORMS.replace("conforms", "wrong-effect") + "\n        it returned an object"
}

#[test]
fn scores_count_rules_and_leave_out_what_is_undecided() {
    let then_finish = "covers = 1\nafter = [{ call = 'clFinish', args = { command_queue = 'queue' }, expect = 0 }]";
    let fixture = Fixture::new(
        "m",
        &[
            case("a", "A", "covers = 1"),
            case("b", "B", "covers = 1"),
            case("c", "C", "covers = 2"),
            case("d", "D", then_finish),
            case("no-rule", "Breaks no listed rule", ""),
            case("loaders", "The loader answers", "covers = 3\ntags = ['loader']"),
        ],
    );
    let varies = format!("{CONFORMS}\n  or {ACCEPTED}");
    let elsewhere = CONFORMS.replace("conforms", "wrong-code")
        + "\n    clFinish -> CL_INVALID_VALUE (-30) | expected CL_SUCCESS (0)";
    let blocked = "blocked\n    control clCreateBuffer -> CL_INVALID_VALUE (-30)";
    fixture.device(
        "good",
        "Good",
        &[("a", CONFORMS), ("b", CONFORMS), ("c", SKIPPED), ("no-rule", ACCEPTED), ("loaders", ACCEPTED)],
    );
    fixture.device("half", "Half", &[("a", CONFORMS), ("b", &varies), ("c", CONFORMS)]);
    fixture.loader(&[("loaders", ACCEPTED)]);
    fixture.report().exits(0);
    assert_eq!(["good", "half"].map(|id| fraction(&fixture, id, "score")), [json!([1, 1]), json!([1, 2])]);
    assert_eq!(["good", "half"].map(|id| fraction(&fixture, id, "common_score")), [json!([1, 1]), json!([0, 1])]);
    assert!(fixture.item("devices", "loader-test-1")["score"].is_null());
    assert_holds(&fixture.read("reports/good.md"), &["1 of 1 error rule", "1 finding.", "breaks no listed rule"]);
    assert_holds(&fixture.read("reports/half.md"), &["returns no error: b (varies)"]);
    assert_holds(&fixture.read("reports/icd-loaders.md"), &["the loader answers"]);
    assert_eq!(fixture.status("m/loaders", "good"), None);
    assert_holds(
        &fixture.read("reports/index.html"),
        &[
            "not Khronos conformance",
            "50%</strong> <span class=\"quiet\">1 of 2<",
            "2 have a verdict from a driver</a>, and 1 from an ICD loader only",
        ],
    );

    fixture.device("unjudged", "Unjudged", &[("d", &elsewhere), ("b", blocked), ("c@old", CONFORMS)]);
    fixture.report().exits(0);
    assert_eq!(fraction(&fixture, "unjudged", "score"), json!([0, 0]));
}

#[test]
fn a_wrong_effect_breaks_one_rule_of_its_own() {
    let fixture = Fixture::new("m", &[case("a", "A", "covers = 1"), case("b", "B", "covers = 2")]);
    let outcome = leaves_an_object();
    fixture.device("alpha", "Alpha", &["a", "b"].map(|name| (name, &*outcome)));
    fixture.report().exits(0);
    assert_eq!(fraction(&fixture, "alpha", "score"), json!([2, 3]));
    assert_eq!(fixture.findings("alpha").len(), 1);
}

#[test]
fn a_null_errcode_is_not_blamed_for_a_mistake_that_is_accepted_without_it() {
    let bare = |size| format!("args = {{ errcode_ret = 'NULL' }}\nmisuse = {{ size = {size} }}\nexpect = 'NULL'");
    let fixture = Fixture::new(
        "m",
        &[
            variant("empty", "Empty", "misuse = { size = 0 }\nexpect = -61\ncovers = 1"),
            variant("same", "Nowhere to put the code", &bare("0")),
            variant("other", "Huge", &bare("'SIZE_MAX'")),
        ],
    );
    let empty = "accepted\n    clCreateBuffer -> CL_SUCCESS (0) | expected CL_INVALID_BUFFER_SIZE (-61)";
    let bare = "accepted\n    clCreateBuffer -> non-NULL | expected NULL";
    fixture.device("alpha", "Alpha", &[("empty", empty), ("same", bare), ("other", bare)]);
    fixture.report().exits(0);
    let cases: Vec<_> = fixture.findings("alpha").iter().map(|finding| finding["cases"].clone()).collect();
    assert_eq!(cases, [json!(["m/empty", "m/same"]), json!(["m/other"])]);
}

/// A group with a case that asks for a misaligned sub-buffer, and the TOML with which later cases ask for it too.
fn misaligned_sub_buffer() -> (String, String) {
    let valid =
        "buffer = 'buffer', buffer_create_type = 'CL_BUFFER_CREATE_TYPE_REGION', buffer_create_info = { size = 64 }";
    let misuse = "misuse = { buffer_create_info = { origin = 1, size = 64 } }";
    let made = variant("made", "Misaligned", &format!("{misuse}\nexpect = -13\ncovers = 1"));
    let make = format!(
        "before = [{{ let = 'part', call = 'clCreateSubBuffer', args = {{ {valid} }}, {misuse}, expect = 'any' }}]"
    );
    (group("clCreateSubBuffer", valid) + &made, make)
}

#[test]
fn a_deviation_that_repeats_a_knock_on_is_still_listed() {
    let (made, make) = misaligned_sub_buffer();
    let map = "command_queue = 'queue', buffer = 'part', blocking_map = 1, map_flags = 'CL_MAP_READ', size = 4";
    let fixture = Fixture::new(
        "m",
        &[
            case("other", "Other", ""),
            made,
            group("clEnqueueMapBuffer", map),
            variant("used", "Used", &format!("{make}\nexpect = -13\ncovers = 1")),
            variant("bare", "Bare", &format!("{make}\nargs = {{ errcode_ret = 'NULL' }}\nexpect = 'NULL'")),
        ],
    );
    let accepted = |call| format!("accepted\n    clCreateSubBuffer -> CL_SUCCESS (0) | expected {call}");
    let due = "CL_MISALIGNED_SUB_BUFFER_OFFSET (-13)";
    let used = accepted(format!("any\n    clEnqueueMapBuffer -> CL_SUCCESS (0) | expected {due}"));
    let bare = accepted("any\n    clEnqueueMapBuffer -> non-NULL | expected NULL".into());
    fixture.device("alpha", "Alpha", &[("made", &accepted(due.into())), ("used", &used), ("bare", &bare)]);
    fixture.report().exits(0);
    let cases: Vec<_> = fixture.findings("alpha").iter().map(|finding| finding["cases"].clone()).collect();
    assert_eq!(cases, [json!(["m/made", "m/used"]), json!(["m/bare"])]);
}

#[test]
fn a_knock_on_breaks_no_rule() {
    let (made, make) = misaligned_sub_buffer();
    let fixture = Fixture::new(
        "m",
        &[
            case("other", "Other", ""),
            made,
            group("clEnqueueReadBuffer", "command_queue = 'queue', buffer = 'part', size = 4, ptr = 'host(4)'"),
            variant("used", "Used", &format!("{make}\nexpect = -13\ncovers = 1")),
        ],
    );
    let due = "expected CL_MISALIGNED_SUB_BUFFER_OFFSET (-13)";
    let made = format!("accepted\n    clCreateSubBuffer -> CL_SUCCESS (0) | {due}");
    let used = format!(
        "accepted\n    clCreateSubBuffer -> CL_SUCCESS (0) | expected any\n    clEnqueueReadBuffer -> CL_SUCCESS (0) | {due}"
    );
    fixture.device("alpha", "Alpha", &[("made", &made), ("used", &used)]);
    fixture.device("beta", "Beta", &[("made", &made), ("used", &used)]);
    fixture.report().exits(0);
    let [finding] = &fixture.findings("alpha")[..] else { panic!("not one finding") };
    assert_eq!([&finding["cases"], &finding["knock_ons"]], [&json!(["m/made", "m/used"]), &json!(["m/used"])]);
    assert_eq!(fraction(&fixture, "alpha", "score"), json!([0, 1]));
    let unfollowed = fixture.read("reports/unfollowed.html");
    assert!(unfollowed.contains("m/made") && !unfollowed.contains("m/used"));
    assert_holds(&fixture.read("reports/README.md"), &[" 1 have a verdict from a driver"]);
    assert_holds(&fixture.read("reports/coverage.html"), &["data-kinds=\"condition tested knock-on\""]);
}

#[test]
fn guarantees_are_scored_apart_and_one_broken_promise_is_one_finding() {
    let promise =
        "situation = 'default'\nexpect = 0\ncovers = 90\nafter = [{ check = 'true', as = 'the property is kept' }]";
    let fixture = Fixture::new(
        "m",
        &[
            case("error", "Error", "covers = 1"),
            group("clCreateContext", "devices = ['device']"),
            variant("listed", "The default value of a property", promise),
            group("clCreateContextFromType", "device_type = 'CL_DEVICE_TYPE_ALL'"),
            variant("by-type", "The default value of a property, by type", promise),
        ],
    );
    let outcome = |function, held| {
        let verdict = if held { "conforms" } else { "wrong-effect" };
        format!(
            "{verdict}\n    {function} -> CL_SUCCESS (0) | expected CL_SUCCESS (0)\n    check \"the property is kept\" -> {held}"
        )
    };
    for (id, held) in [("alpha", false), ("beta", true)] {
        let (listed, by_type) = (outcome("clCreateContext", false), outcome("clCreateContextFromType", held));
        fixture.device(id, id, &[("error", CONFORMS), ("listed", &listed), ("by-type", &by_type)]);
    }
    fixture.report().exits(0);
    assert_eq!(["alpha", "beta"].map(|id| fraction(&fixture, id, "score")), [json!([1, 1]), json!([1, 1])]);
    assert_eq!(["alpha", "beta"].map(|id| fraction(&fixture, id, "guarantee_score")), [json!([0, 2]), json!([1, 2])]);
    let [finding] = &fixture.findings("alpha")[..] else { panic!("not one finding") };
    assert_eq!(finding["severity"], "wrong-data");
    assert_eq!(
        fixture.item("guarantees", "clCreateContext/CL_SUCCESS/90")["verdicts"],
        json!(["wrong-effect", "wrong-effect"])
    );
}

#[test]
fn a_death_while_waiting_breaks_the_guarantee_under_test() {
    let promise =
        "expect = 0\ncovers = 90\nafter = [{ call = 'clFinish', args = { command_queue = 'queue' }, expect = 0 }]";
    let cases =
        [case("other", "Other", ""), group("clCreateContext", "devices = ['device']"), variant("a", "Valid", promise)];
    let fixture = Fixture::new("m", &cases);
    let dies = "crash\n    clCreateContext -> CL_SUCCESS (0) | expected CL_SUCCESS (0)\n    \
                clFinish -> crash: SIGSEGV | expected CL_SUCCESS (0)";
    fixture.device("alpha", "Alpha", &[("a", dies)]);
    fixture.report().exits(0);
    assert_eq!(fraction(&fixture, "alpha", "guarantee_score"), json!([0, 1]));
    assert_eq!(
        fixture.findings("alpha")[0]["title"],
        "clCreateContext succeeds, and then clFinish crashes (SIGSEGV): valid"
    );
}

#[test]
fn what_a_failed_call_leaves_breaks_no_guarantee_and_damaged_input_is_no_valid_call() {
    let recovers = "after = [{ call = 'clCreateContext', args = { devices = ['device'] }, expect = 0, covers = 90 }]";
    let damaged = variant("damaged", "Damaged", "misuse = { size = 0 }\nexpect = [-61, 0]");
    let fixture = Fixture::new("m", &[case("recovers", "Recovers", recovers), damaged]);
    let dies = "crash\n    clCreateBuffer -> crash: SIGSEGV | expected any";
    fixture.device("alpha", "Alpha", &[("recovers", &leaves_an_object()), ("damaged", dies)]);
    let refuses = format!("{CONFORMS}\n    clCreateContext -> CL_INVALID_VALUE (-30) | expected CL_SUCCESS (0)");
    fixture.device("beta", "Beta", &[("recovers", &refuses)]);
    fixture.report().exits(0);
    let severities = |id| Value::from_iter(fixture.findings(id).iter().map(|finding| finding["severity"].clone()));
    assert_eq!(
        ["alpha", "beta"].map(severities),
        [json!(["death-on-misuse", "side-effect"]), json!(["valid-call-refused"])]
    );
    assert_eq!(["alpha", "beta"].map(|id| fraction(&fixture, id, "guarantee_score")), [json!([0, 0]), json!([0, 1])]);
}

#[test]
fn an_unfollowed_mistake_counts_once_and_only_if_no_device_answers_it() {
    let cases = [
        case("a", "A size of {value}", "covers = 1\nsweep = { one = 1, two = 2 }"),
        case("same-rule", "In other words", "covers = 1"),
        case("kept", "Kept by one", "covers = 2"),
        case("effect", "The code is right", "covers = 3"),
        case("lone", "Alone", ""),
        case("fewer", "Not everywhere", ""),
    ];
    let fixture = Fixture::new("m", &cases);
    let effect = leaves_an_object();
    let shared = [("a.one", ACCEPTED), ("a.two", ODD_CODE), ("same-rule", ACCEPTED), ("effect", &*effect)];
    fixture.device(
        "alpha",
        "Alpha",
        &[&shared[..], &[("kept", ACCEPTED), ("lone", ACCEPTED), ("fewer", ACCEPTED)]].concat(),
    );
    fixture.device("beta", "Beta", &[&shared[..], &[("kept", CONFORMS), ("fewer", ACCEPTED)]].concat());
    fixture.device("gamma", "Gamma", &[&shared[..], &[("kept", ACCEPTED), ("fewer", SKIPPED)]].concat());
    fixture.report().exits(0);
    let page = fixture.read("reports/unfollowed.html");
    assert_holds(
        &page,
        &[
            "all 3 implementations <small>1 kind of mistake<",
            "on 2 implementations <small>1 kind of mistake<",
            "m/a.two",
            "m/fewer",
        ],
    );
    assert!(["m/kept", "m/effect", "m/lone"].iter().all(|id| !page.contains(id)));
}
