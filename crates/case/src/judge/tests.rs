//! A table of verdicts, and the classes of changes between them.

use std::sync::LazyLock;

use proptest::{collection, prelude::*, sample::select};

use super::{Change::*, Verdict::*, *};
use crate::{
    case::{Action, Case, Catalogue, Pass},
    seeded,
    spec::{Code, Function, Version},
    support::project::Project,
};

const CASES: &str = r#"
[sequence.create]
params = ["expect"]
steps = [{ call = "clCreateBuffer", args = { context = "context", size = 64 }, misuse = { size = 0 }, expect = "{expect}" }]

[[case]]
name = "create"
about = "One observed call"
sweep = { code = -61, either = [-61, -30], error = "error", any = "any", success = "CL_SUCCESS", null = "NULL", new = { value = { "3.1" = -61 } } }
step = [{ use = "create", with = { expect = "{value}" } }]

[[case]]
name = "twice"
about = "Two observed calls, and a check"
sweep = { strict = -61, corrected = -30 }
step = [{ use = "create", with = { expect = "{value}" } }, { use = "create", with = { expect = -61 } }, { check = "code < 0" }]

[[case]]
name = "guarded"
about = "The first of two like calls may not run"
step = [
  { call = "clCreateBuffer", when = "opencl < 2.0", misuse = { size = 1 }, args = { context = "context" }, expect = -30 },
  { use = "create", with = { expect = -61 } },
]

[[case]]
name = "enqueue"
about = "A call that can give an event"
step = [{ call = "clEnqueueMarkerWithWaitList", args = { command_queue = "queue", event = "out" }, misuse = { num_events_in_wait_list = 1 }, expect = [-57, -14] }]

[[case]]
name = "fault"
about = "The death may come before the observed call"
tags = ["fault"]
step = [{ call = "clCreateBuffer", args = { context = "context", size = 64 }, misuse = { size = 0 } }, { use = "create", with = { expect = "any" } }]
"#;

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("c.toml"), CASES).unwrap();
    Catalogue::load(&Project::checkout().unwrap(), Some(folder.path())).unwrap()
});
const V3: Version = Version::new(3, 0, 0);

fn case(name: &str) -> &'static Case {
    CATALOGUE.cases().find(|case| case.name() == name).unwrap()
}

/// What the driver does at the case's next observed step.
#[derive(Clone, Copy, Debug)]
enum Does {
    Answers(i32),
    /// With the opposite of the object that the code implies.
    OddObject(i32),
    WithEvent(i32),
    WritesNoCode {
        gives_object: bool,
    },
    Holds(bool),
    NotRun,
    Dies,
    Hangs,
    /// These two concern the step before the observed one.
    RefusesControl,
    DiesInSetUp,
    DiesInCleanUp,
    Lacks,
}
use Does::*;

fn observe(case: &Case, script: &[Does]) -> Observation {
    let is_observed = |action: &Action| {
        matches!(action, Action::Check { .. }) || matches!(action, Action::Call(call) if call.expect.is_some())
    };
    let mut steps = case.script.steps.iter().enumerate().filter(|(_, step)| is_observed(&step.action));
    let mut seen = Observation { readings: Vec::new(), ending: Ending::Completed, clean_up: Ending::Completed };
    let crash = || Answer::Crash("SIGSEGV".into());
    for does in script {
        let index = steps.next().map_or(0, |(index, _)| index);
        let mut read = |answer, gave_object, gave_event| {
            seen.readings.push((index, Reading::Call(Response { answer, gave_object, gave_event })))
        };
        match *does {
            Answers(code) => read(Answer::Code(Code(code)), Some(code == 0), false),
            OddObject(code) => read(Answer::Code(Code(code)), Some(code != 0), false),
            WithEvent(code) => read(Answer::Code(Code(code)), None, true),
            WritesNoCode { gives_object } => read(Answer::Unwritten, Some(gives_object), false),
            Holds(held) => seen.readings.push((index, Reading::Value(held.into()))),
            NotRun => {}
            Dies => seen.ending = Ending::Stopped(Place::Step(Pass::Misuse, index), crash()),
            Hangs => seen.ending = Ending::Stopped(Place::Step(Pass::Misuse, index), Answer::Hang),
            RefusesControl => {
                seen.ending = Ending::Stopped(Place::Step(Pass::Control, index - 1), Answer::Code(Code(-30)))
            }
            DiesInSetUp => seen.ending = Ending::Stopped(Place::Step(Pass::Misuse, index - 1), crash()),
            DiesInCleanUp => {
                seen.clean_up = Ending::Stopped(Place::CleanUp(Function::named("clFinish").unwrap()), crash())
            }
            Lacks => seen.ending = Ending::Skipped("needs images".into()),
        }
    }
    seen
}

fn outcome_on(claimed: Version, name: &str, script: &[Does]) -> Outcome {
    judge(case(name), claimed, transcribe(case(name), claimed, &[observe(case(name), script)]))
}

fn outcome(name: &str, script: &[Does]) -> Outcome {
    outcome_on(V3, name, script)
}

#[test]
fn each_answer_gets_its_verdict() {
    let table: &[(&str, &[Does], Verdict)] = &[
        ("create.code", &[Answers(-61)], Conforms),
        ("create.code", &[Answers(-30)], WrongCode),
        ("create.code", &[Answers(-9999)], WrongCode),
        ("create.code", &[Answers(0)], Accepted),
        ("create.code", &[Answers(-5)], Blocked),
        ("create.code", &[OddObject(-61)], WrongEffect),
        ("create.code", &[OddObject(-30)], WrongCode),
        ("create.code", &[WritesNoCode { gives_object: false }], WrongCode),
        ("create.code", &[WritesNoCode { gives_object: true }], Accepted),
        ("create.code", &[Dies], Crash),
        ("create.code", &[Hangs], Hang),
        ("create.code", &[RefusesControl], Blocked),
        ("create.code", &[DiesInSetUp], Blocked),
        ("create.code", &[Lacks], Skipped),
        ("create.code", &[NotRun], Skipped),
        ("create.code", &[Answers(-61), DiesInCleanUp], Crash),
        ("create.code", &[Answers(0), DiesInCleanUp], Accepted),
        ("create.either", &[Answers(-30)], Conforms),
        ("create.error", &[Answers(-9999)], Conforms),
        ("create.error", &[Answers(999)], WrongCode),
        ("create.any", &[Dies], Observed),
        ("create.any", &[Answers(0), DiesInCleanUp], Observed),
        ("create.success", &[Answers(0)], Conforms),
        ("create.success", &[Answers(-30)], WrongCode),
        ("create.success", &[OddObject(0)], WrongEffect),
        ("create.success", &[WritesNoCode { gives_object: true }], WrongEffect),
        ("create.null", &[Answers(-30)], Conforms),
        ("create.null", &[Answers(0)], Accepted),
        ("create.new", &[Answers(0)], Observed),
        ("enqueue", &[WithEvent(-57)], WrongEffect),
        ("enqueue", &[WithEvent(-14)], Conforms),
        ("twice.strict", &[Answers(-61), Answers(-61), Holds(true)], Conforms),
        ("twice.strict", &[Answers(-61), Answers(-61), Holds(false)], WrongEffect),
        ("twice.strict", &[Answers(-30), Answers(0), Holds(false)], WrongCode),
        ("guarded", &[NotRun, Answers(-61)], Conforms),
        ("guarded", &[Answers(-61), Answers(-61)], WrongCode),
        ("fault", &[DiesInSetUp], Observed),
    ];
    for (name, script, verdict) in table {
        assert_eq!(outcome(name, script).verdict, *verdict, "{name}: {script:?}");
    }
    assert_eq!(outcome_on(Version::new(1, 2, 0), "enqueue", &[WithEvent(-57)]).verdict, Conforms);
    assert_eq!(outcome_on(Version::new(3, 1, 0), "create.new", &[Answers(0)]).verdict, Accepted);
    assert_eq!(outcome("fault", &[DiesInSetUp]), outcome("fault", &[Dies]));
}

#[test]
fn later_answers_are_kept_but_only_a_death_is_told() {
    let wrong_twice = outcome("twice.strict", &[Answers(-30), Answers(0), Holds(false)]);
    assert_eq!((wrong_twice.lines.len(), wrong_twice.transcript.0.len()), (1, 3));
    assert!(outcome("twice.strict", &[Answers(-30), Dies]).has_death());
    assert!(outcome("create.code", &[Answers(0), DiesInCleanUp]).has_death());
}

#[test]
fn a_corrected_expectation_gives_a_new_verdict_and_no_change() {
    assert_eq!(case("twice.strict").fingerprint, case("twice.corrected").fingerprint);
    for (second, verdict) in [(Answers(-61), Conforms), (Answers(0), Accepted), (OddObject(-61), WrongEffect)] {
        let recorded = outcome("twice.strict", &[Answers(-30), second, Holds(true)]);
        let corrected = judge(case("twice.corrected"), V3, recorded.transcript.clone());
        assert_eq!((recorded.verdict, corrected.verdict), (WrongCode, verdict));
        assert_eq!(Change::between(&[recorded], &[corrected]), None);
    }
}

#[test]
fn another_systems_crash_resembles_ours_but_is_not_the_same() {
    let mut seen = observe(case("create.code"), &[Dies]);
    let Ending::Stopped(_, answer) = &mut seen.ending else { unreachable!() };
    *answer = Answer::Crash("ACCESS_VIOLATION".into());
    let on_windows = judge(case("create.code"), V3, transcribe(case("create.code"), V3, &[seen]));
    let [crash, hang] = [Dies, Hangs].map(|does| [outcome("create.code", &[does])]);
    assert!(on_windows.resembles_any(&crash) && !on_windows.is_among(&crash) && !on_windows.resembles_any(&hang));
}

#[test]
fn each_change_gets_its_class() {
    type Side = &'static [&'static [Does]];
    let table: &[(&str, Side, Side, Change)] = &[
        ("create.code", &[&[Answers(-61)]], &[&[Answers(-30)]], Regression),
        ("create.code", &[&[Answers(-30)]], &[&[Answers(-61)]], Fix),
        ("create.code", &[&[Answers(-30)]], &[&[Answers(-38)]], Other),
        ("create.code", &[&[Answers(-30)]], &[&[Answers(0)]], Regression),
        ("create.code", &[&[Answers(-30)]], &[&[Dies]], Regression),
        ("create.code", &[&[Dies]], &[&[Answers(-30)]], Fix),
        ("create.code", &[&[Dies]], &[&[Hangs]], Other),
        ("create.code", &[&[Answers(0)]], &[&[Answers(0), DiesInCleanUp]], Regression),
        ("create.code", &[&[Answers(-61)]], &[&[Answers(-61)], &[Dies]], Regression),
        ("create.code", &[&[Answers(-61)], &[Dies]], &[&[Dies]], Regression),
        ("create.code", &[&[Answers(-61)], &[Dies]], &[&[Answers(-61)]], Fix),
        ("create.code", &[&[Dies]], &[&[Answers(-61)], &[Dies]], Other),
        ("create.code", &[&[Answers(-61)]], &[&[RefusesControl]], Regression),
        ("create.code", &[&[Answers(-61)]], &[&[Answers(-5)]], Regression),
        ("create.code", &[&[RefusesControl]], &[&[DiesInSetUp]], Regression),
        ("create.code", &[&[RefusesControl]], &[&[Answers(-61)]], Fix),
        ("create.code", &[&[RefusesControl]], &[&[Answers(0)]], Other),
        ("create.code", &[&[Answers(-30)]], &[&[Answers(-5)]], Other),
        ("create.code", &[&[Answers(-61)]], &[&[Lacks]], Regression),
        ("create.code", &[&[Dies]], &[&[Lacks]], Regression),
        ("create.code", &[&[Lacks]], &[&[Answers(-61)]], Other),
        ("create.code", &[&[Lacks]], &[&[Answers(-30)]], Regression),
        ("create.any", &[&[Lacks]], &[&[Dies]], Regression),
        ("create.code", &[&[Answers(-30)]], &[&[OddObject(-61)]], Regression),
        (
            "twice.strict",
            &[&[Answers(-30), Answers(-61), Holds(true)]],
            &[&[Answers(-61), Answers(-61), Holds(false)]],
            Regression,
        ),
        (
            "twice.strict",
            &[&[Answers(0), Answers(-61), Holds(false)]],
            &[&[Answers(-61), Answers(-61), Holds(false)]],
            Fix,
        ),
        ("twice.strict", &[&[Dies]], &[&[Answers(-61), Answers(-61), Holds(false)]], Other),
        ("create.either", &[&[Answers(-61)]], &[&[Answers(-30)]], Other),
        ("create.any", &[&[Answers(0)]], &[&[Dies]], Regression),
        ("create.any", &[&[Hangs]], &[&[Answers(0)]], Fix),
        ("create.any", &[&[Answers(0)]], &[&[Answers(-30)]], Other),
        (
            "twice.strict",
            &[&[Answers(-30), Answers(-61), Holds(true)]],
            &[&[Answers(-30), Answers(0), Holds(false)]],
            Regression,
        ),
    ];
    for (name, old, new, class) in table {
        let [old, new] = [old, new].map(|side| side.iter().map(|script| outcome(name, script)).collect::<Vec<_>>());
        assert_eq!(Change::between(&old, &new), Some(*class), "{old:#?} to {new:#?}");
    }
}

/// The outcomes that one case may be seen to have, a skip aside.
fn results(name: &'static str) -> impl Strategy<Value = Vec<Outcome>> {
    let answer = select(vec![Answers(-61), Answers(-30), Answers(-38), Answers(-5), Answers(0), OddObject(-61)]);
    let script = prop_oneof![
        3 => answer.clone().prop_map(|does| vec![does]),
        1 => answer.prop_map(|does| vec![does, DiesInCleanUp]),
        2 => select(vec![Dies, Hangs, RefusesControl, DiesInSetUp]).prop_map(|does| vec![does]),
    ];
    collection::vec(script.prop_map(move |script| outcome(name, &script)), 1..4)
}

fn pairs() -> impl Strategy<Value = (Vec<Outcome>, Vec<Outcome>)> {
    select(vec!["create.code", "create.any", "create.success"]).prop_flat_map(|name| (results(name), results(name)))
}

proptest! {
    #![proptest_config(seeded(1024))]

    #[test]
    fn there_is_a_change_exactly_when_the_sets_differ((old, new) in pairs()) {
        let is_same = old.iter().all(|outcome| new.contains(outcome)) && new.iter().all(|outcome| old.contains(outcome));
        prop_assert_eq!(Change::between(&old, &new).is_none(), is_same);
    }

    #[test]
    fn order_and_repeats_do_not_matter((old, new) in pairs()) {
        let shuffled = |side: &[Outcome]| side.iter().rev().chain(side).cloned().collect::<Vec<_>>();
        prop_assert_eq!(Change::between(&old, &new), Change::between(&shuffled(&old), &shuffled(&new)));
    }

    #[test]
    fn a_first_death_or_violation_is_a_regression((old, new) in pairs()) {
        let dies = |side: &[Outcome]| side.iter().any(Outcome::has_death);
        let was_sound = old.iter().all(|outcome| outcome.verdict == Conforms);
        if dies(&new) && !dies(&old) || was_sound && new.iter().any(|outcome| outcome.verdict != Conforms) {
            prop_assert_eq!(Change::between(&old, &new), Some(Regression));
        }
    }

    #[test]
    fn undoing_a_fix_is_a_regression((old, new) in pairs()) {
        if Change::between(&old, &new) == Some(Fix) {
            prop_assert_eq!(Change::between(&new, &old), Some(Regression));
        }
    }

    #[test]
    fn a_result_that_keeps_its_old_outcomes_is_not_fixed((old, more) in pairs()) {
        prop_assert_ne!(Change::between(&old, &[old.clone(), more].concat()), Some(Fix));
    }
}
