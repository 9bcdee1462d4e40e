//! `cl-errata accept`

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use crate::{
    flags::Snapshots,
    judge::Change,
    recording::{PendingCase, Reason, Review, Store},
    run::{DeviceChoice, selection},
    support::{
        files::show_path,
        project::Project,
        text::{counted, printable},
    },
    terminal::{self, BOLD, RED},
};

/// Every change is named. Of the other results, this many of each kind.
const MOST_NAMED: usize = 10;

#[derive(Args)]
pub struct Accept {
    /// Only cases whose id contains one of these, or whose record names such a function
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Only fixes; regressions and the rest stay pending
    #[arg(long)]
    fixes: bool,
    /// Say what would be accepted, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    device: DeviceChoice,
    #[command(flatten)]
    snapshots: Snapshots,
}

impl Accept {
    /// Goes by the files alone, so that snapshots brought from another machine can be accepted here.
    pub fn execute(self, project: &Project) -> Result<()> {
        let store = self.snapshots.open(project);
        ensure!(
            self.snapshots.folder.is_none() || store.root.is_dir(),
            "there is no folder {}",
            show_path(&store.root)
        );
        let pending = store.pending_ids()?;
        let chosen = self.chosen_among(&pending, &store)?;
        // Nothing is changed until all of it has been read.
        let everything: Vec<Review> = chosen.iter().map(|id| store.review(id, &|_| true)).try_collect()?;
        let is_idle =
            |filter: &&String| !everything.iter().flat_map(|review| &review.taken).any(|case| matches(filter, case));
        if let Some(filter) = self.filters.iter().find(is_idle).filter(|_| !chosen.is_empty()) {
            bail!("nothing that is pending matches `{filter}`; `accept --dry-run` lists what is");
        }
        let is_wanted = |case: &PendingCase| {
            (self.filters.is_empty() || self.filters.iter().any(|filter| matches(filter, case)))
                && (!self.fixes || case.reason == Reason::Changed(Change::Fix))
        };
        for id in &chosen {
            let review = if self.dry_run { store.review(id, &is_wanted)? } else { store.accept(id, &is_wanted)? };
            terminal::say(self.describe(id, &review))?;
        }
        if chosen.is_empty() {
            terminal::say("nothing is pending")?;
        }
        if !self.dry_run {
            store.remove_stranded_provenance()?;
        }
        let mut left = pending.iter().filter(|id| !chosen.contains(id));
        left.try_for_each(|id| terminal::say(format_args!("{}: left pending", printable(id))))
    }

    fn chosen_among(&self, pending: &[String], store: &Store) -> Result<Vec<String>> {
        let (selectors, recorded) = (&self.device.selectors, store.ids()?);
        let known = || pending.iter().chain(&recorded);
        let selects = |selector: &String, id: &String| {
            let device = || store.latest_provenance(id).ok()?.device;
            let is_like = || {
                id.to_lowercase().starts_with(&selector.to_lowercase())
                    || device().is_some_and(|it| it.matches(selector))
            };
            if known().contains(selector) { id == selector } else { is_like() }
        };
        if let Some(selector) = selectors.iter().find(|selector| !known().any(|id| selects(selector, id))) {
            let known = known().sorted().dedup().join(", ");
            bail!("no recording matches `{selector}`; there are: {}", if known.is_empty() { "none" } else { &known });
        }
        let mut chosen = pending.to_vec();
        chosen.retain(|id| selectors.is_empty() || selectors.iter().any(|selector| selects(selector, id)));
        // A run on any device also tries its loader, and those answers belong to the same review.
        let loaders: Vec<_> =
            chosen.iter().map(|id| store.latest_provenance(id).map(|it| it.loader.id())).try_collect()?;
        Ok(chosen.into_iter().chain(loaders.into_iter().filter(|id| pending.contains(id))).unique().collect())
    }

    fn describe(&self, id: &str, review: &Review) -> String {
        let verb = if self.dry_run { "would accept" } else { "accepted" };
        let what = if review.snapshots == 0 { "nothing".to_owned() } else { counted(review.snapshots, "snapshot") };
        let mut lines = vec![format!("{BOLD}{}{BOLD:#}: {verb} {what}", printable(id))];
        for (reason, cases) in by_reason(&review.taken) {
            let style = if reason == Reason::Changed(Change::Regression) { RED } else { anstyle::Style::new() };
            lines.push(format!("  {style}{}{style:#}", count_of(reason, cases.len())));
            let named = if matches!(reason, Reason::Changed(_)) { cases.len() } else { MOST_NAMED };
            lines.extend(cases.iter().take(named).map(|case| format!("    {}", printable(&case.id))));
            lines.extend((cases.len() > named).then(|| format!("    … and {} more", cases.len() - named)));
        }
        if !review.left.is_empty() {
            let counts = by_reason(&review.left).map(|(reason, cases)| count_of(reason, cases.len())).join(", ");
            lines.push(format!("  left pending: {counts}"));
        }
        lines.extend(review.still_named.iter().map(|device| {
            format!(
                "  device.toml goes on naming {}, since other records are its own; accepting all of a whole run changes that",
                printable(device)
            )
        }));
        if !review.overtaken.is_empty() {
            lines.push(
                "  not taken, since the baseline's record has changed after the run; run these again:".to_owned(),
            );
            lines.extend(review.overtaken.iter().map(|case| format!("    {}", printable(case))));
        }
        lines.join("\n")
    }
}

fn matches(filter: &str, case: &PendingCase) -> bool {
    selection::matches(filter, &case.id, case.functions.iter().map(String::as_str))
}

/// Regressions first.
fn by_reason(cases: &[PendingCase]) -> impl Iterator<Item = (Reason, Vec<&PendingCase>)> {
    cases.iter().into_group_map_by(|case| case.reason).into_iter().sorted_by_key(|(reason, _)| *reason)
}

fn count_of(reason: Reason, count: usize) -> String {
    match reason {
        Reason::Changed(change) => change.counted(count),
        Reason::Unrecorded => counted(count, "new record"),
        Reason::Refreshed => format!("{} with more detail", counted(count, "unchanged record")),
        Reason::Removed => format!("{} that left the catalogue", counted(count, "case")),
    }
}
