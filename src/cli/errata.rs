//! `cl-errata errata`

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::{explain::Format, sources::Sources};
use crate::{
    analysis::{errata_sheet::Entry, look_up::Topic},
    report::errata_in_full,
    support::project::Project,
    terminal,
};

#[derive(Args)]
pub struct Errata {
    /// Only those of this recording, such as nvidia or pocl-6.0; may be repeated [default: all]
    #[arg(long = "device", value_name = "SEL", value_delimiter = ',')]
    devices: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    sources: Sources,
}

impl Errata {
    pub fn execute(self, project: &Project) -> Result<()> {
        let store = self.sources.store(project)?;
        let chosen: Vec<_> = self.devices.iter().map(|name| store.resolve(name)).try_collect()?;
        let mut errata: Vec<Entry> = self.sources.answers(project)?.to(Topic::Errata)?;
        let is_chosen = |id: &str| chosen.is_empty() || chosen.iter().any(|chosen| chosen == id);
        errata.retain(|erratum| erratum.devices.iter().any(|id| is_chosen(id)));
        if !chosen.is_empty() {
            for erratum in &mut errata {
                let own = erratum.releases.iter().filter(|release| is_chosen(release.device));
                erratum.severity = own.map(|release| release.severity).min().unwrap_or(erratum.severity);
            }
            errata.sort_by_key(|erratum| erratum.severity);
        }
        terminal::say(match self.format {
            Format::Json => format!("{:#}", serde_json::json!({ "format": 1, "errata": errata })),
            Format::Text => errata_in_full(errata, &chosen),
        })
    }
}
