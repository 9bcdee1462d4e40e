//! When a worker is kept, and when it is replaced.

mod support;

use std::process::Stdio;

use support::{
    PROGRAM,
    mock::{Behaviour::*, GROUP, Mock, case, is_alive, wait_until},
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
    // The first process finds the devices.
    assert_eq!(alive_during_the_last_case(&Mock::new()), [false, false, false, false, true]);
}

#[test]
fn an_idle_process_keeps_a_gpu_awake_between_workers() {
    let mut mock = Mock::new();
    mock.set("MOCK_GPUS", "1");
    assert_eq!(alive_during_the_last_case(&mock), [false, true, false, false, false, true]);
}
