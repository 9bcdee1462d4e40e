//! Errata as text: the whole list, and those of one symptom.

use itertools::Itertools;

use super::Page;
use crate::{
    analysis::errata_sheet::{Affected, Entry},
    spec::errata::Symptom,
    support::text::counted,
};

/// By severity. With `chosen` recordings it names only those, and otherwise the current releases.
pub fn errata_in_full(mut errata: Vec<Entry>, chosen: &[String]) -> String {
    for release in errata.iter_mut().flat_map(|erratum| &mut erratum.releases).filter(|_| !chosen.is_empty()) {
        release.current = chosen.iter().any(|id| id == release.device);
    }
    errata.retain(|erratum| erratum.current().next().is_some());
    let whose = if chosen.is_empty() { "each driver's newest release".to_owned() } else { chosen.join(", ") };
    let mut page = Page { lines: Vec::new(), most: None, is_cut: false };
    page.heading(&format!("{} on valid calls, recorded on {whose}", counted(errata.len(), "known defect")));
    for alike in errata.chunk_by(|a, b| a.severity == b.severity) {
        page.list(alike[0].severity.heading(), alike, 1, erratum);
    }
    if let Some((erratum, release)) = errata.first().and_then(|first| Some((first, first.current().next()?))) {
        page.heading("For a bug report, with a C program");
        page.paragraph(&format!("cl-errata findings {} {}", release.device, erratum.id));
    }
    page.lines.join("\n")
}

pub(super) fn erratum(page: &mut Page, erratum: &Entry) {
    let name = |release: &Affected| match &release.regression {
        Some(regression) if page.most.is_none() => format!("{} ({})", release.name, regression.in_words()),
        _ => release.name.to_owned(),
    };
    let names = erratum.current().map(name).join(", ");
    page.bullet(&format!("{} [{}]", erratum.title, erratum.id));
    page.detail(&format!("On: {names}"));
    page.detail(&format!("When: {}", erratum.trigger));
    page.detail(&format!("Instead: {}", erratum.workaround));
}

pub(super) fn write_symptom(page: &mut Page, symptom: Symptom, errata: &[Entry]) {
    let watch = "Run `cl-errata watch -- ./app`. It names each call that breaks a rule, and each known defect that the program meets.";
    let memcheck = "Run `cl-errata watch --memcheck -- ./app`, which gives the line of a kernel's bad access.";
    let (heading, steps): (_, &[&str]) = match symptom {
        Symptom::Crash => (
            "A crash",
            &[
                watch,
                "On a CPU driver a kernel's bad access ends the process. `cl-errata watch --sync -- ./app` tells which launch it was.",
                memcheck,
            ],
        ),
        Symptom::Hang => (
            "A hang",
            &[
                watch,
                "Look for a user event whose status is never set, a queue that is never flushed while another waits for its event, a blocking call in a callback, and a barrier that only some work-items reach.",
                "Run `gdb -p PID -batch -ex 'thread apply all bt'` to see which call waits.",
            ],
        ),
        Symptom::Leak => (
            "Growing memory",
            &[
                "Run `cl-errata watch -- ./app`, which counts by type the objects that were never released.",
                "Each event that an enqueue gives you needs a clReleaseEvent.",
            ],
        ),
        _ => (
            "Wrong results",
            &[
                watch,
                "If `cl-errata watch --sync -- ./app` cures it, look for a missing wait between queues, or for host memory that is changed before a non-blocking transfer has ended.",
                memcheck,
                "Run `oclgrind --data-races ./app`, which tells of races between a kernel's work-items.",
            ],
        ),
    };
    page.heading(&format!("{heading}: what to do"));
    steps.iter().for_each(|step| page.bullet(step));
    page.list("Known defects of the newest releases with this symptom", errata, 2, erratum);
}
