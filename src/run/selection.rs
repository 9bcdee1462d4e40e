//! Choosing cases by a part of their id, or by a function that they observe.

use anyhow::{Result, bail, ensure};

use crate::{case::Listing, spec::Function, support::text::did_you_mean};

/// Whether the filter is part of the id, or names one of the functions.
pub fn matches<'a>(filter: &str, id: &str, mut functions: impl Iterator<Item = &'a str>) -> bool {
    id.contains(filter) || functions.any(|function| function.eq_ignore_ascii_case(filter.trim_end_matches("()")))
}

fn matches_case(filter: &str, case: &Listing) -> bool {
    matches(filter, case.id, case.functions.iter().copied())
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only cases whose id contains one of these, or that observe a function so named
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Leave out the cases that this filter matches; may be repeated
    #[arg(long, value_name = "FILTER", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    skip: Vec<String>,
}

impl Selection {
    pub fn includes(&self, case: &Listing) -> bool {
        (self.filters.is_empty() || self.filters.iter().any(|filter| matches_case(filter, case)))
            && !self.skip.iter().any(|filter| matches_case(filter, case))
    }

    /// A filter that matches nothing is more likely a typo than a wish to run nothing.
    pub fn check(&self, cases: &[Listing]) -> Result<()> {
        ensure!(!cases.is_empty(), "there are no cases to run");
        let is_idle = |filter: &&String| !cases.iter().any(|case| matches_case(filter, case));
        let Some(filter) = self.filters.iter().chain(&self.skip).find(is_idle) else { return Ok(()) };
        if Function::named(filter).is_some() {
            bail!("no case observes {filter}");
        }
        let functions = cases.iter().flat_map(|case| case.functions.iter().copied());
        let known = cases.iter().flat_map(|case| case.id.split('/').chain([case.id])).chain(functions);
        bail!("no case's id contains `{filter}`{}", did_you_mean(filter, itertools::Itertools::unique(known)))
    }
}
