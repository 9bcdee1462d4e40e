//! Whether a device really copies data and runs a kernel. On one that does not, every case that looks at a command's
//! effect would be one more accusation for the same cause.

use anyhow::Result;

use super::{Session, baseline::Baseline};
use crate::{
    case::{Action, Call, Case, Catalogue, Script, Tag},
    judge::{Fact, Outcome, Verdict},
    pool::{self, Costs, Device, Job, Pool},
    recording::Label,
    spec::{Code, Effect},
};

/// The label for what the device cannot do. A user's own cases are left to say for themselves what they need.
pub fn inability(session: &Session, device: &Device, id: &str) -> Result<Option<Label>> {
    let (options, is_whole) = (session.options, session.catalogue.is_whole);
    let is_idle = !session.catalogue.cases().any(|case| (session.wanted)(id, case));
    if is_idle || options.folders.cases.is_some() || options.workers.wrap.is_some() {
        return Ok(None);
    } else if device.info.is_simulated {
        return Ok(Some(Label::NoHardware));
    // One trial of many goes by an earlier check, and so need not read every file.
    } else if !is_whole && session.store.provenance(id).is_ok_and(|it| it.labels.iter().all(|it| *it == Label::Wine)) {
        return Ok(None);
    }
    let whole = (!is_whole).then(|| Catalogue::load(session.project, None)).transpose()?;
    let (catalogue, is_opening) = (whole.as_ref().unwrap_or(session.catalogue), |case: &Case| case.has(Tag::Opening));
    let baseline = Baseline::read(&session.store, id, catalogue, device.info.claims(), is_opening)?;
    let launches = |case: &Case| case.script.calls().any(|call| call.function.does(Effect::Launches));
    let opening = |launch| catalogue.cases().find(|case| is_opening(case) && launches(case) == launch);
    let (Some(copy), Some(launch)) = (opening(false), opening(true)) else { return Ok(None) };
    // Where it once worked, a failure is a regression, and the cases must show it.
    if works(baseline.recorded(launch)) == Some(true) {
        return Ok(None);
    }
    let jobs = [copy, launch].map(|case| Job { is_flaky: false, ..baseline.job(case) });
    let (results, _) =
        pool::run_on(Pool { device, settings: &options.workers, costs: &Costs::default() }, &jobs, &|| ())?;
    Ok(match [0, 1].map(|job| works(&results[job].as_ref()?.outcomes)) {
        // If a kernel's result can be read, a failed copy is an ordinary defect.
        [_, Some(true)] => None,
        [Some(false), _] => Some(Label::RunsNoCommands),
        [_, Some(false)] => Some(Label::RunsNoKernels),
        _ => None,
    })
}

/// Why the inability rules the case out, if it does. A result that is recorded is always compared, so that no
/// regression hides as a skip.
pub fn reason_to_skip(inability: Label, case: &Case, recorded: &[Outcome]) -> Option<&'static str> {
    let (effect, reason) = match inability {
        Label::RunsNoKernels => (Effect::Launches, "needs a device that runs kernels"),
        _ => (Effect::Enqueues, "needs a device that executes commands"),
    };
    let shows_the_defect = case.has(Tag::Opening) && inability != Label::NoHardware;
    let needs_it = case.has(Tag::Fault)
        || case.observed_calls().any(|call| call.function.does(effect) && tells_how_it_ended(call))
        || [&case.script].into_iter().chain(&case.new_process).any(|script| observes_after(script, effect));
    (needs_it && !shows_the_defect && !was_run(recorded)).then_some(reason)
}

pub fn was_run(outcomes: &[Outcome]) -> bool {
    outcomes.iter().any(|outcome| outcome.verdict != Verdict::Skipped)
}

/// Whether the data ever arrived. `None` if the case was not tried, as on a device with no compiler.
fn works(outcomes: &[Outcome]) -> Option<bool> {
    let mut facts = outcomes.iter().flat_map(|outcome| &outcome.transcript.0);
    was_run(outcomes).then(|| facts.any(|fact| matches!(fact, Fact::Value { is_check: true, value: 1, .. })))
}

/// Whether a blocking call must report that its command was terminated.
fn tells_how_it_ended(call: &Call) -> bool {
    call.expect.iter().flat_map(|expect| expect.alternatives()).any(|one| one.codes().contains(&Code::FAILED_WAIT))
}

/// The answer of the call that enqueues is given before anything runs, so it does not count.
fn observes_after(script: &Script, effect: Effect) -> bool {
    let steps = script.steps.iter().skip_while(|step| !step.call().is_some_and(|call| call.function.does(effect)));
    steps.skip(1).any(|step| match &step.action {
        Action::Call(call) => call.expect.is_some(),
        action => matches!(action, Action::Check { .. } | Action::Record { .. }),
    })
}
