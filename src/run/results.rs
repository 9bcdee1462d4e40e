//! A run's results, each beside its standing against the baseline.

use std::time::Duration;

use itertools::Itertools;

use super::{Session, baseline::Baseline};
use crate::{
    case::Case,
    judge::{Change, Outcome},
    pool::{Confirmed, Costs, Evidence},
    recording::{CrashSite, Mark, Provenance, Reason, Record},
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
    pub seen: Confirmed,
    /// Of those seen, the one that most needs attention.
    pub outcome: Outcome,
    /// What the snapshot should hold.
    pub record: Record,
    pub status: Status,
    /// Why the record is left pending, if it is.
    pub pending: Option<Reason>,
    /// Why it fails the run, if it does.
    pub failure: Option<&'static str>,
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
        self.was_compared() && self.seen.warm_only.as_ref().is_some_and(|warm| warm.sequence.is_some())
    }

    pub fn was_compared(&self) -> bool {
        matches!(self.status, Status::Unchanged | Status::Changed(..))
    }

    pub fn site(&self) -> Option<CrashSite> {
        self.seen.evidence.as_ref().filter(|_| self.record.has_death()).and_then(Evidence::site)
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

/// What a device's run took, and what it left undone.
#[derive(Default, serde::Serialize)]
pub struct Effort {
    /// By `--quick`.
    pub left_out: usize,
    /// For want of `--faults`.
    pub faults_left_out: usize,
    #[serde(flatten)]
    pub costs: Costs,
    /// How the device showed that it did not survive the faults, whose results are then dropped.
    #[serde(skip)]
    pub loss: Option<String>,
    #[serde(skip)]
    pub duration: Duration,
}

impl Effort {
    pub fn is_complete(&self) -> bool {
        self.left_out + self.faults_left_out == 0 && self.loss.is_none()
    }
}

/// The results of one device, or of the ICD loader.
pub struct RecordingResults<'a> {
    /// The baseline has the same id, unless `--baseline` names another.
    pub device_id: String,
    pub provenance: Provenance,
    pub baseline: Baseline,
    pub files: Vec<FileResults<'a>>,
    pub effort: Effort,
    /// Results that earlier runs left, and this one did not touch.
    pub pending_from_earlier: usize,
}

impl<'a> RecordingResults<'a> {
    pub fn is_loader(&self) -> bool {
        self.provenance.device.is_none()
    }

    pub fn cases(&self) -> impl Iterator<Item = &CaseResult<'a>> {
        self.files.iter().flat_map(|file| &file.cases)
    }

    pub fn fails(&self) -> bool {
        self.cases().any(|result| result.failure.is_some())
    }
}

pub struct RunResults<'a> {
    pub session: &'a Session<'a>,
    /// Each device's, and last the loader's.
    pub recordings: Vec<RecordingResults<'a>>,
    /// Other processes run the rest, as under nextest.
    pub is_part_of_a_run: bool,
    /// The results stand, but some could not be left pending.
    pub save_error: Option<anyhow::Error>,
}

impl RunResults<'_> {
    /// The message for a run that was to be a gate, and compared nothing.
    pub fn idle_gate(&self) -> Option<String> {
        let options = self.session.options;
        let flag =
            if options.require_baseline { "--require-baseline" } else { options.fail_on.map(|_| "--fail-on")? };
        // The loader's few cases alone say nothing about a device whose own were asked for.
        let has_device = self.recordings.iter().any(|recording| !recording.is_loader());
        let judged = self.recordings.iter().filter(|recording| recording.is_loader() != has_device);
        let (compared, idle): (Vec<_>, Vec<_>) = judged.partition(|it| it.cases().any(CaseResult::was_compared));
        // Nor does one device's baseline say anything about another that has none.
        let unrecorded = idle.iter().filter(|it| it.cases().any(|result| result.status == Status::Unrecorded));
        let unrecorded = unrecorded.map(|it| &it.device_id).join(", ");
        let which = if unrecorded.is_empty() { unrecorded } else { format!(" for {unrecorded}") };
        ((compared.is_empty() || !which.is_empty()) && options.workers.wrap.is_none() && !self.is_part_of_a_run)
            .then(|| format!("nothing was compared with a baseline{which}, which {flag} asks for"))
    }

    /// The message for a run in which a device did not survive the faults.
    pub fn loss(&self) -> Option<String> {
        let (id, reason) = self.recordings.iter().find_map(|it| Some((&it.device_id, it.effort.loss.as_ref()?)))?;
        Some(format!(
            "{id} was lost during the faulting kernels ({reason}). Their results are dropped, and all the others are \
             kept. Add --no-faults to later runs"
        ))
    }

    /// What makes the run end with an error, though it has results.
    pub fn take_error(&mut self) -> Option<anyhow::Error> {
        self.save_error.take().or(self.loss().map(anyhow::Error::msg))
    }

    pub fn fails(&self) -> bool {
        self.recordings.iter().any(RecordingResults::fails)
            || self.session.options.require_baseline && !self.session.missing.is_empty()
            || self.idle_gate().is_some()
    }
}
