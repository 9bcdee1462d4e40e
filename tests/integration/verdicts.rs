//! Each way in which a driver can misbehave gets its verdict, and leaves the other cases alone.

use crate::support::mock::{Behaviour::*, GROUP, Mock, case, wait_until};
use serde_json::{Value, json};

#[test]
fn each_misbehaviour_gets_its_verdict_and_spares_its_neighbours() {
    let table = [
        (Unregistered, "wrong-code", json!(-9999), "unregistered (-9999)"),
        (Positive, "wrong-code", json!(999), "unregistered (999)"),
        (Accept, "accepted", json!(0), "CL_SUCCESS (0)"),
        (NoErrcode, "wrong-code", Value::Null, "no code written"),
        (Abort, "crash", Value::Null, "crash: SIGABRT"),
        (Segfault, "crash", Value::Null, "crash: SIGSEGV"),
        (Exit, "crash", Value::Null, "crash: exit 3"),
        (Hang, "hang", Value::Null, "hang"),
        (Spin, "hang", Value::Null, "hang"),
        (Slow, "conforms", json!(-61), "CL_INVALID_BUFFER_SIZE (-61)"),
        (Flood, "conforms", json!(-61), "CL_INVALID_BUFFER_SIZE (-61)"),
        (Spoil, "conforms", json!(-61), "CL_INVALID_BUFFER_SIZE (-61)"),
        (DieOnRelease, "accepted", json!(0), "CL_SUCCESS (0)"),
        (ObjectWithError, "wrong-effect", json!(-61), "CL_INVALID_BUFFER_SIZE (-61)"),
        (NoResources, "blocked", json!(-5), "CL_OUT_OF_RESOURCES (-5)"),
    ];
    let mock = Mock::new();
    let cases = table
        .iter()
        .enumerate()
        .map(|(n, row)| case(&format!("case-{n}"), row.0) + &case(&format!("next-{n}"), Refuse));
    mock.write("cases/m.toml", GROUP.to_owned() + &cases.collect::<String>());
    mock.run_cases(&["--jobs", "1", "--timeout", "0.5"]).exits(0).never_says("noise");

    let results = mock.results();
    for (n, (_, verdict, code, answer)) in table.into_iter().enumerate() {
        let result = &results[&format!("case-{n}")];
        assert_eq!((&result["verdict"], &result["code"]), (&json!(verdict), &code), "{result}");
        assert_eq!((&result["call"], &result["expected"]), (&json!("clCreateBuffer"), &json!([-61])));
        assert_eq!(result["unregistered"], answer.starts_with("unregistered"));
        assert_eq!(result["details"][0], format!("clCreateBuffer -> {answer} | expected CL_INVALID_BUFFER_SIZE (-61)"));
        assert_eq!(results[&format!("next-{n}")]["verdict"], "conforms", "after {result}");
    }
    assert!(!mock.has_live_process());
}

#[test]
fn a_control_or_set_up_that_fails_blocks_the_case() {
    let mock = Mock::new();
    let refused_control = case("refused", Accept) + "args = { size = 0 }\n";
    let dying_control = case("dying", Refuse) + &format!("args = {{ size = {} }}\n", Abort as usize);
    let set_up =
        "before = [{ call = 'clCreateBuffer', args = { context = 'context', size = 8 }, misuse = { size = 0 } }]\n";
    let overflow =
        case("overflow", Refuse).replace("size = 0", "size = 'device.CL_DEVICE_MAX_MEM_ALLOC_SIZE * SIZE_MAX'");
    let unanswered = case("unanswered", Refuse).replace("size = 0", "size = 'device.CL_DEVICE_LOCAL_MEM_SIZE + 1'");
    mock.write(
        "cases/m.toml",
        [GROUP, &refused_control, &dying_control, &overflow, &unanswered, &case("set-up", Accept), set_up].concat(),
    );
    mock.run_cases(&["--strict"]).exits(0);

    let results = mock.results();
    assert!(results.values().all(|result| result["verdict"] == "blocked"));
    let reason = |name: &str| results[name]["details"][0].as_str().unwrap();
    assert_eq!(reason("refused"), "control clCreateBuffer -> CL_INVALID_BUFFER_SIZE (-61)");
    assert_eq!(reason("dying"), "control clCreateBuffer -> crash: SIGABRT");
    assert_eq!(reason("set-up"), "set-up clCreateBuffer -> CL_INVALID_BUFFER_SIZE (-61)");
    assert!(reason("overflow").contains("in `size` of clCreateBuffer: at `*`: overflow"));
    assert!(reason("unanswered").contains("does not answer CL_DEVICE_LOCAL_MEM_SIZE"));
}

#[test]
fn what_the_specification_leaves_open_is_never_a_violation() {
    let mock = Mock::new();
    let open = |name, behaviour| case(name, behaviour).replace("-61", "'any'");
    mock.write("cases/m.toml", [GROUP, &open("dies", Abort), &open("odd", Unregistered)].concat());
    mock.run_cases(&["--strict"]).exits(0).says("unregistered code -9999 in 1 case");
    assert!(mock.results().values().all(|result| result["verdict"] == "observed"));
}

#[test]
fn a_device_is_judged_by_the_version_that_it_claims() {
    let mut mock = Mock::new();
    let by_version = case("c", Accept).replace("-61", "{ '1.2' = -61, '2.1' = 'CL_SUCCESS' }");
    mock.write("cases/m.toml", GROUP.to_owned() + &by_version);
    for (claims, verdict) in [("1.1", "observed"), ("1.2", "accepted"), ("2.0", "accepted"), ("3.0", "conforms")] {
        mock.set("MOCK_CLAIMS", format!("OpenCL {claims} Mock"));
        mock.run_cases(&[]).exits(0);
        assert_eq!(mock.results()["c"]["verdict"], verdict, "{claims}");
    }
}

#[test]
fn a_missing_capability_skips_the_case_with_the_reason() {
    let mock = Mock::new();
    let lacking = case("lacks", Abort) + "requires = ['images']\n";
    let extension = case("extension", Abort) + "after = [{ call = 'clRetainSemaphoreKHR' }]\n";
    mock.write("cases/m.toml", [GROUP, &lacking, &extension].concat());
    mock.run_cases(&[]).exits(0).says("skipped because \"needs images\"").says("needs cl_khr_semaphore");
    assert!(mock.results().values().all(|result| result["verdict"] == "skipped"));
}

#[test]
fn hazards_are_opt_in_whether_tagged_or_not() {
    let mock = Mock::new();
    let svm = "[[case]]\nname = 'svm'\nabout = 'x'\nstep = [{ call = 'clSVMAlloc', args = { context = 'context', size = '(64 << 20) + 1' }, expect = 'any' }]\n";
    mock.write("cases/m.toml", [svm, GROUP, &case("tagged", Accept), "tags = ['hazard']\n"].concat());
    mock.run_cases(&[]).exits(0).says("--allow-hazards");
    assert!(mock.results().values().all(|result| result["verdict"] == "skipped"));
    mock.run_cases(&["tagged", "--allow-hazards"]).exits(0);
    assert_eq!(mock.results()["tagged"]["verdict"], "accepted");
}

#[test]
fn the_loaders_answers_are_kept_apart_from_the_drivers() {
    let mock = Mock::new();
    let null_context = case("null", Refuse).replace("size = 0", "context = 'NULL'").replace("-61", "'invalid_context'");
    mock.write("cases/m.toml", [GROUP, &null_context, &case("own", Refuse)].concat());
    mock.record();
    let results = mock.results();
    assert!(results["null"]["device"].as_str().unwrap().starts_with("loader-"));
    assert_eq!(results["null"]["verdict"], "conforms");
    assert!(mock.baseline().contains("\nown ") && !mock.baseline().contains("\nnull "));
}

#[test]
fn a_fault_gets_a_process_and_its_aftermath_another() {
    let mock = Mock::new();
    let observed =
        "[{ call = 'clCreateBuffer', args = { context = 'context', size = 8 }, expect = 'any', as = 'LABEL' }]";
    let fault = case("fault", Segfault).replace("expect = -61", "tags = ['fault']");
    let steps = format!(
        "after = {}\nnew_process = {}\n",
        observed.replace("LABEL", "next"),
        observed.replace("LABEL", "later")
    );
    mock.write("cases/m.toml", [GROUP, &fault, &steps, &case("plain", Refuse)].concat());
    mock.run_cases(&[]).exits(0);
    let details = [
        "clCreateBuffer \"next\" -> crash: SIGSEGV | expected any",
        "clCreateBuffer \"later\" -> CL_SUCCESS (0) | expected any",
    ];
    assert_eq!(mock.results()["fault"]["details"], json!(details));
    mock.run_cases(&["--no-faults"]).exits(0);
    assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), ["plain"]);
}

#[test]
fn a_fault_that_the_driver_refuses_is_observed_not_blocked() {
    let mock = Mock::new();
    let fault = case("fault", Refuse).replace("expect = -61", "tags = ['fault']");
    let next = "after = [{ call = 'clCreateBuffer', args = { context = 'context', size = 8 }, expect = 'any' }]\n";
    mock.write("cases/m.toml", [GROUP, &fault, next].concat());
    mock.run_cases(&[]).exits(0);
    let result = &mock.results()["fault"];
    assert_eq!((&result["verdict"], &result["code"]), (&json!("observed"), &json!(-61)));
}

#[test]
fn what_a_hung_driver_started_ends_with_it() {
    let mock = Mock::with(&[("forks", ForkAndHang)]);
    mock.run_cases(&["--timeout", "0.3"]).exits(0);
    assert!(!mock.logged("child").is_empty());
    wait_until("the driver's child has ended", || !mock.has_live_process());
}

#[test]
fn an_embedded_device_skips_what_needs_3d_images_or_64_bit_integers() {
    let mut mock = Mock::new();
    mock.set("MOCK_IMAGES", "1");
    mock.set("MOCK_CLAIMS", "OpenCL 1.2 Mock");
    mock.set("MOCK_PROFILE", "EMBEDDED_PROFILE");
    let valid =
        |name, call| format!("[[case]]\nname = '{name}'\nabout = 'x'\nstep = [{{ {call} }}, {{ check = '1' }}]\n");
    let cases = [
        valid("volume", "let = 'it', value = 'image_3d'"),
        valid(
            "long",
            "call = 'clSetKernelArg', args = { kernel = 'cast(device)', arg_size = 8, arg_value = 'array(cl_long, 1)' }",
        ),
    ];
    mock.write("cases/m.toml", cases.concat());
    mock.run_cases(&[]).exits(0).says("needs images_3d").says("needs int64");
    assert!(mock.results().values().all(|result| result["verdict"] == "skipped"));
}
