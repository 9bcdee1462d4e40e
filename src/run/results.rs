//! A run's results, each beside its standing against the baseline.

use std::time::Duration;

use itertools::Itertools;

use super::{RunOptions, missing::Absence};
use crate::{
    case::Case,
    judge::{Change, Outcome},
    pool::{Costs, Evidence, WarmOnly},
    recording::{Mark, Provenance, Reason, Record},
};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Unchanged,
    /// With the outcomes in the baseline.
    Changed(Change, Vec<Outcome>),
    /// The baseline has no record of the calls that the case makes now.
    Unrecorded,
    /// A hazard that was not allowed, a case that is marked `skip` or ran under a tool, or a loader's case that no
    /// device could set up.
    NotCompared,
}

pub struct CaseResult<'a> {
    pub case: &'a Case,
    /// Of those that this run saw, the one that most needs attention.
    pub outcome: Outcome,
    /// What the snapshot should hold.
    pub record: Record,
    pub status: Status,
    /// Why the record is left pending, if it is.
    pub pending: Option<Reason>,
    pub evidence: Option<Evidence>,
    pub warm_only: Option<WarmOnly>,
    pub duration: Duration,
    pub mark: Option<Mark>,
    /// It is marked flaky, and has not become worse than the variation that was recorded.
    pub is_excused: bool,
}

impl CaseResult<'_> {
    pub fn change(&self) -> Option<Change> {
        if let Status::Changed(change, _) = self.status { Some(change) } else { None }
    }

    /// Whether it goes wrong again when the cases before it are replayed, though not alone.
    pub fn fails_in_sequence(&self) -> bool {
        self.was_compared() && self.warm_only.as_ref().is_some_and(|warm| warm.sequence.is_some())
    }

    pub fn was_compared(&self) -> bool {
        matches!(self.status, Status::Unchanged | Status::Changed(..))
    }
}

pub struct FileResults<'a> {
    pub stem: &'a str,
    pub cases: Vec<CaseResult<'a>>,
    /// Recorded cases that the file no longer has.
    pub obsolete: Vec<String>,
}

impl FileResults<'_> {
    pub fn differs(&self) -> bool {
        !self.obsolete.is_empty() || self.cases.iter().any(|result| result.pending.is_some())
    }
}

/// The results of one device, or of the ICD loader.
pub struct RecordingResults<'a> {
    /// The recording that was compared with.
    pub id: String,
    /// The same, unless `--baseline` names another.
    pub device_id: String,
    pub provenance: Provenance,
    pub has_baseline: bool,
    pub files: Vec<FileResults<'a>>,
    /// By `--quick`.
    pub left_out: usize,
    /// For want of `--faults`.
    pub faults_left_out: usize,
    /// How the device showed that it did not survive the faults, whose results are then dropped.
    pub loss: Option<String>,
    /// Results that earlier runs left, and this one did not touch.
    pub pending_from_earlier: usize,
    /// About marks that no longer apply.
    pub warnings: Vec<String>,
    pub costs: Costs,
    pub duration: Duration,
}

impl<'a> RecordingResults<'a> {
    pub fn new(id: &str, device_id: &str, provenance: Provenance) -> Self {
        Self {
            id: id.to_owned(),
            device_id: device_id.to_owned(),
            provenance,
            has_baseline: false,
            files: Vec::new(),
            left_out: 0,
            faults_left_out: 0,
            loss: None,
            pending_from_earlier: 0,
            warnings: Vec::new(),
            costs: Costs::default(),
            duration: Duration::ZERO,
        }
    }

    pub fn is_loader(&self) -> bool {
        self.provenance.device.is_none()
    }

    pub fn cases(&self) -> impl Iterator<Item = &CaseResult<'a>> {
        self.files.iter().flat_map(|file| &file.cases)
    }

    /// Why the result fails the run, if it does.
    pub fn failure(&self, result: &CaseResult, options: &RunOptions) -> Option<&'static str> {
        match result.status {
            // A driver's gate must hold under any loader, whatever is recorded of that.
            Status::Unrecorded if options.require_baseline && !self.is_loader() => {
                Some("is not in the baseline (--require-baseline)")
            }
            _ if result.fails_in_sequence() => Some("goes wrong after other cases, and again when they are replayed"),
            _ if result.is_excused => None,
            Status::Changed(Change::Regression, _) => Some("differs from the baseline: a regression"),
            Status::Changed(change, _) if options.fail_on.unwrap_or_default().fails_on(change) => {
                Some(if change == Change::Fix {
                    "differs from the baseline: a fix"
                } else {
                    "differs from the baseline"
                })
            }
            // The loader's answers are not the driver's doing.
            _ if options.strict && !self.is_loader() && result.outcome.verdict.is_violation() => {
                Some("violates the specification (--strict)")
            }
            _ => None,
        }
    }

    pub fn fails(&self, options: &RunOptions) -> bool {
        self.cases().any(|result| self.failure(result, options).is_some())
    }
}

#[derive(Default)]
pub struct RunResults<'a> {
    /// Each device's, and last the loader's.
    pub recordings: Vec<RecordingResults<'a>>,
    pub absences: Vec<Absence<'a>>,
    /// Other processes run the rest, as under nextest.
    pub is_part_of_a_run: bool,
    /// The results stand, but some could not be left pending.
    pub save_error: Option<anyhow::Error>,
}

impl RunResults<'_> {
    /// The message for a run that was to be a gate, and compared nothing.
    pub fn idle_gate(&self, options: &RunOptions) -> Option<String> {
        let flag = [(options.require_baseline, "--require-baseline"), (options.fail_on.is_some(), "--fail-on")];
        let (_, flag) =
            flag.into_iter().find(|(is_given, _)| *is_given && options.wrap.is_none() && !self.is_part_of_a_run)?;
        // The loader's few cases alone say nothing about a device whose own were asked for.
        let has_device = self.recordings.iter().any(|recording| !recording.is_loader());
        let counts = |recording: &&RecordingResults| recording.is_loader() != has_device;
        let is_idle =
            !self.recordings.iter().filter(counts).flat_map(RecordingResults::cases).any(CaseResult::was_compared);
        // Nor does one device's baseline say anything about another that has none.
        let is_uncompared = |recording: &&RecordingResults| {
            !recording.cases().any(CaseResult::was_compared)
                && recording.cases().any(|result| result.status == Status::Unrecorded)
        };
        let uncompared = self.recordings.iter().filter(counts).filter(is_uncompared).map(|it| &it.device_id).join(", ");
        let which = if uncompared.is_empty() { String::new() } else { format!(" for {uncompared}") };
        (is_idle || !uncompared.is_empty())
            .then(|| format!("nothing was compared with a baseline{which}, which {flag} asks for"))
    }

    /// The message for a run in which a device did not survive the faults.
    pub fn loss(&self) -> Option<String> {
        let (id, reason) = self.recordings.iter().find_map(|it| Some((&it.device_id, it.loss.as_ref()?)))?;
        Some(format!(
            "{id} was lost during the faulting kernels ({reason}). Their results are dropped, and all the others are \
             kept. Add --no-faults to later runs"
        ))
    }

    /// What makes the run end with an error, though it has results.
    pub fn into_error(self) -> Option<anyhow::Error> {
        let loss = self.loss();
        self.save_error.or(loss.map(anyhow::Error::msg))
    }

    pub fn fails(&self, options: &RunOptions) -> bool {
        self.recordings.iter().any(|recording| recording.fails(options))
            || options.require_baseline && self.absences.iter().any(|absence| absence.is_missing)
            || self.idle_gate(options).is_some()
    }
}
