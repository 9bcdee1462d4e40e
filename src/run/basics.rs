//! The opening check: whether a device really copies data and runs a kernel. On one that does not, every case that
//! looks at a command's effect would be one more accusation for the same cause.

use anyhow::Result;

use super::{Session, baseline::Baseline};
use crate::{
    case::{Action, Call, Case, Script, Tag},
    judge::{Line, Outcome, Verdict},
    pool::{self, Device, Job},
    recording::Label,
    spec::Code,
};

pub const STEM: &str = "basics";
const COPIES_DATA: &str = "copies-data";
const RUNS_A_KERNEL: &str = "runs-a-kernel";
const LAUNCHES: [&str; 3] = ["clEnqueueNDRangeKernel", "clEnqueueTask", "clCommandNDRangeKernelKHR"];

#[derive(Clone, Copy, PartialEq)]
pub enum Inability {
    LacksHardware,
    DropsCommands,
    DropsKernels,
}

impl Inability {
    /// A user's own cases are left to say for themselves what they need.
    pub fn of(session: &Session, device: &Device, id: &str) -> Result<Option<Self>> {
        let options = session.options;
        let Some(file) = session.catalogue.file(STEM).filter(|_| options.cases.is_none() && options.wrap.is_none())
        else {
            return Ok(None);
        };
        if device.info.is_simulated {
            return Ok(Some(Self::LacksHardware));
        }
        let baseline = session.baseline_for(id, device.info.claims(), &|case| case.stem() == STEM)?;
        let named = |name| file.cases.iter().find(|case| case.name() == name);
        let (Some(copy), Some(launch)) = (named(COPIES_DATA), named(RUNS_A_KERNEL)) else { return Ok(None) };
        // Where it once worked, a failure is a regression, and the cases must show it.
        if works(baseline.recorded(launch)) == Some(true) {
            return Ok(None);
        }
        let jobs = [copy, launch].map(|case| Job {
            case,
            recorded: baseline.recorded(case),
            is_borrowed: false,
            is_flaky: false,
        });
        let results = pool::run_on(device, &jobs, &options.settings(device.info.kind), &|| ())?.results;
        let worked = |job: usize| works(&results[job].as_ref()?.outcomes);
        Ok(match (worked(0), worked(1)) {
            // If a kernel's result can be read, a failed copy is an ordinary defect.
            (_, Some(true)) => None,
            (Some(false), _) => Some(Self::DropsCommands),
            (_, Some(false)) => Some(Self::DropsKernels),
            _ => None,
        })
    }

    /// A result that the baseline holds is always compared, so that no regression hides as a skip.
    pub fn rules_out(self, case: &Case, baseline: &Baseline) -> bool {
        let counts = |function: &str| match self {
            Self::DropsKernels => LAUNCHES.contains(&function),
            _ => function.starts_with("clEnqueue"),
        };
        let shows_the_defect = case.stem() == STEM && self != Self::LacksHardware;
        let mut scripts = [&case.script].into_iter().chain(&case.new_process);
        !shows_the_defect
            && baseline.recorded(case).iter().all(|outcome| outcome.verdict == Verdict::Skipped)
            && (case.has(Tag::Fault)
                || case.observed_calls().any(|call| counts(call.function.name) && tells_how_it_ended(call))
                || scripts.any(|script| observes_after(script, counts)))
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::LacksHardware | Self::DropsCommands => "needs a device that executes commands",
            Self::DropsKernels => "needs a device that runs kernels",
        }
    }

    /// A recording without hardware has its label already.
    pub fn label(self) -> Option<Label> {
        match self {
            Self::LacksHardware => None,
            Self::DropsCommands => Some(Label::RunsNoCommands),
            Self::DropsKernels => Some(Label::RunsNoKernels),
        }
    }
}

/// Whether the data ever arrived. `None` if the case was not tried, as on a device with no compiler.
fn works(outcomes: &[Outcome]) -> Option<bool> {
    let arrived = |outcome: &Outcome| {
        outcome.transcript.0.iter().any(|fact| matches!(fact.line(), Some(Line::Check { held: true, .. })))
    };
    outcomes.iter().any(|outcome| outcome.verdict != Verdict::Skipped).then(|| outcomes.iter().any(arrived))
}

/// Whether a blocking call must report that its command was terminated.
fn tells_how_it_ended(call: &Call) -> bool {
    let mut codes = call.expect.iter().flat_map(|expect| expect.alternatives()).flat_map(|one| one.codes());
    codes.any(|code| *code == Code::FAILED_WAIT)
}

/// The answer of the call that enqueues is given before anything runs, so it does not count.
fn observes_after(script: &Script, counts: impl Fn(&str) -> bool) -> bool {
    let steps = script.steps.iter().skip_while(|step| !step.call().is_some_and(|call| counts(call.function.name)));
    steps.skip(1).any(|step| match &step.action {
        Action::Call(call) => call.expect.is_some(),
        action => matches!(action, Action::Check { .. } | Action::Record { .. }),
    })
}
