//! When a worker is kept, and when it is replaced.

use std::process::Stdio;

use crate::support::{
    PROGRAM,
    mock::{Behaviour::*, GROUP, ID, Mock, case, is_alive, wait_until},
};

const FAILS_AN_EVENT: &str = "before = [{ let = 'event', value = 'failed_event' }]\n";

#[test]
fn a_context_with_a_failed_event_is_not_used_again() {
    let mock = Mock::new();
    let fails_event = case("a", RequireFreshContext) + FAILS_AN_EVENT;
    mock.write("cases/m.toml", [GROUP, &fails_event, &case("b", RequireFreshContext)].concat());
    mock.run_cases(&["--jobs", "1"]).exits(0);
    assert_eq!(mock.logged("stale").len(), 1);
    assert_eq!(mock.logged("fresh"), mock.logged("stale"), "both ran in one worker, the second in a sound context");
}

#[test]
fn workers_stay_warm_unless_isolated() {
    let mock = Mock::with(&[("a", Refuse), ("b", Refuse), ("c", Refuse)]);
    for (flag, processes) in [("--quick", 1), ("--isolate", 3)] {
        mock.run_cases(&["--jobs", "1", flag]).exits(0);
        assert_eq!(mock.json("out.json")["devices"][0]["processes"], processes);
    }
}

#[test]
fn a_warm_worker_repeats_a_control_only_without_a_baseline() {
    let mock = Mock::new();
    // The driver logs each call of that size.
    let logged = format!(
        "before = [{{ call = 'clCreateBuffer', args = {{ context = 'context', size = {} }}, only = 'control' }}]\n",
        Log as usize
    );
    let other_control = case("d", Refuse) + &logged + "args = { size = 65 }\n";
    mock.write(
        "cases/m.toml",
        GROUP.to_owned() + &["a", "b", "c"].map(|name| case(name, Refuse) + &logged).concat() + &other_control,
    );
    mock.run_cases(&["--jobs", "1"]).exits(0);
    assert_eq!(mock.logged("call").len(), 4);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--jobs", "1"]).exits(0);
    assert_eq!(mock.logged("call").len(), 4 + 2);
}

#[test]
fn a_control_that_begins_to_fail_blocks_every_case_that_has_it() {
    let mut mock = Mock::new();
    let group = GROUP.replace("64", &(Switched as usize).to_string());
    mock.write("cases/m.toml", [group, case("a", Refuse), case("b", Refuse)].concat());
    mock.switch_to(Accept);
    mock.record();
    mock.switch_to(Refuse);
    mock.run_cases(&["--jobs", "1"]).exits(1);
    assert!(mock.results().values().all(|result| result["verdict"] == "blocked"));
}

#[test]
fn a_death_in_a_warm_worker_is_recorded_at_its_call() {
    for death in [Segfault, Exit, ExitAtOnce, Hang, DieOnRelease] {
        let mut mock = Mock::with(&[("a", Refuse), ("b", Switched)]);
        mock.record();
        mock.switch_to(death);
        let details = |flag| {
            mock.run_cases(&["--jobs", "1", "--timeout", "0.3", flag]).exits(1).never_says("warning");
            mock.results()["b"]["details"].clone()
        };
        assert_eq!(details("--no-faults"), details("--isolate"));
    }
}

#[test]
fn a_flaky_case_has_its_own_process_and_is_not_quick() {
    let mock = Mock::with(&[("a", Refuse), ("b", Refuse), ("c", Refuse)]);
    mock.record();
    mock.write(&format!("snapshots/{ID}/marks.toml"), "['m/b']\nflaky = true");
    mock.run_cases(&["--jobs", "1"]).exits(0);
    assert_eq!(mock.json("out.json")["devices"][0]["processes"], 2);
    mock.run_cases(&["--quick"]).exits(0);
    assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), ["a", "c"]);
}

#[test]
fn waits_and_slow_cases_are_not_quick_and_a_long_wait_holds_up_no_other_case() {
    let mock = Mock::new();
    let fixture = "[fixture.watched]\nshared = true\nsteps = [{ let = 'watched', call = 'clCreateContext', \
                   args = { devices = ['device'], pfn_notify = 'callback(never)' } }]\n";
    let waits = |name, step| {
        case(name, Refuse)
            + &format!("args = {{ context = 'watched' }}\nafter = [{{ {step} = 'fired(never) > 0', as = 'called' }}]\n")
    };
    let slow = case("slow", Refuse) + "tags = ['slow']\n";
    let cases = [fixture, GROUP, &case("a", Refuse), &waits("long", "check"), &waits("short", "record"), &slow];
    mock.write("cases/m.toml", cases.concat());
    mock.run_cases(&[]).exits(0);
    mock.run(&["accept"]).exits(0);
    mock.run_cases(&["--jobs", "1"]).exits(0);
    assert_eq!(mock.json("out.json")["devices"][0]["processes"], 2);
    mock.run_cases(&["--quick"]).exits(0);
    assert_eq!(mock.results().into_keys().collect::<Vec<_>>(), ["a"]);
}

#[test]
fn a_gpu_worker_is_replaced_before_its_abandoned_contexts_pile_up() {
    let mut mock = Mock::new();
    let cases: String = (0..9).map(|n| case(&format!("c{n}"), Refuse) + FAILS_AN_EVENT).collect();
    mock.write("cases/m.toml", GROUP.to_owned() + &cases);
    let processes = |mock: &Mock| {
        mock.run_cases(&["--jobs", "1"]).exits(0);
        mock.json("out.json")["devices"][0]["processes"].clone()
    };
    assert_eq!(processes(&mock), 1);
    mock.set("MOCK_GPUS", "1");
    assert_eq!(processes(&mock), 3);
}

/// Runs a warm case and then two isolated ones, and says which of the driver's processes live when the last hangs.
fn alive_during_the_last_case(mock: &Mock) -> Vec<bool> {
    let isolated = |name, behaviour| case(name, behaviour) + "tags = ['isolate']\n";
    mock.write("cases/m.toml", [GROUP, &case("a", Refuse), &isolated("b", Refuse), &isolated("c", Hang)].concat());
    let mut command = mock.command_for(PROGRAM);
    command.args(["run", "--cases", "cases", "--jobs", "1", "--timeout", "600"]).stderr(Stdio::null());
    let mut run = command.spawn().unwrap();
    wait_until("the driver hangs", || !mock.logged("hang").is_empty());
    let alive = mock.logged("process").iter().map(|id| is_alive(id)).collect();
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("every worker has ended", || !mock.has_live_process());
    alive
}

#[test]
fn a_warm_worker_ends_when_only_isolated_cases_are_left() {
    // The process that finds the devices goes on as the warm worker.
    assert_eq!(alive_during_the_last_case(&Mock::new()), [false, false, false, true]);
}

#[test]
fn an_idle_process_keeps_a_gpu_awake_between_workers() {
    let mut mock = Mock::new();
    mock.set("MOCK_GPUS", "1");
    assert_eq!(alive_during_the_last_case(&mock), [false, true, false, false, true]);
}

#[test]
fn a_recorded_case_of_the_loaders_needs_no_control() {
    let mut mock = Mock::new();
    let null_context = case("null", Refuse).replace("size = 0", "context = 'NULL'").replace("-61", "'invalid_context'");
    mock.write("cases/m.toml", GROUP.replace("64", &(Switched as usize).to_string()) + &null_context);
    mock.switch_to(Log);
    mock.record();
    assert_eq!(mock.logged("call").len(), 1);
    mock.run_cases(&["--require-baseline"]).exits(0);
    assert_eq!((mock.logged("call").len(), mock.results()["null"]["baseline"].as_str()), (1, Some("unchanged")));
}

#[test]
fn a_warm_worker_releases_nothing_after_a_misuse_that_may_have_damaged_memory() {
    let mock = Mock::new();
    let reads = |name: &str, tags: &str| {
        format!(
            "[[case]]\nname = '{name}'\nabout = 'x'\ntags = [{tags}]\nstep = [\n\
             {{ let = 'frail', call = 'clCreateBuffer', args = {{ context = 'context', size = {} }} }},\n\
             {{ call = 'clEnqueueReadBuffer', expect = -30, misuse = {{ size = 9999 }}, args = {{ \
             command_queue = 'cast(context)', buffer = 'frail', size = 4, ptr = 'host(4)' }} }}]\n",
            DieOnRelease as usize
        )
    };
    let first = "[[case]]\nname = 'first'\nabout = 'x'\nstep = [{ check = '1' }]\n";
    for (tags, is_released) in [("", false), ("'in-bounds'", true)] {
        mock.write("cases/m.toml", first.to_owned() + &reads("second", tags));
        mock.run_cases(&["--jobs", "1"]).exits(0).never_says("warning");
        let result = &mock.results()["second"];
        assert_eq!(result["verdict"], "accepted");
        assert_eq!(result["details"].to_string().contains("clean-up"), is_released, "{result}");
    }
}
