//! The answers that `explain`, `findings`, `watch` and `run --list` need, each as a few bytes.
//!
//! Working one out takes every case and every recording. So a build works out all of them into a [`Book`], and the
//! program does it again only for files that are not those it was built from.

mod book;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::OnceLock};

use anyhow::{Context, Result};
pub use book::Book;
use cl_errata_model::Table;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    case::Listing,
    cell::Summary,
    codes::{Codes, Returner},
    errata_sheet,
    findings::{Findings, Overview},
    grid::Grid,
    pitfalls::{self, Pitfall},
    reactions::Reactions,
    spec::{Code, Function},
    targets::Target,
};

/// Each names the type of its answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    /// A [`Listing`] for each.
    Cases,
    /// [`Causes`](crate::codes::Causes).
    Code(Code, Returner),
    /// The function's [`Pitfall`]s.
    Function(String),
    /// The [`Reactions`] to the function's mistakes.
    Reactions(String),
    /// Every [`Entry`](errata_sheet::Entry).
    Errata,
    /// The recording's [`Overview`].
    Findings(String),
    /// Every [`Target`].
    Targets,
    /// The bytes of a [`Table`].
    Conditions,
    /// A recording's verdict on a case, in words, if there is such a case. No book has these.
    Status { recording: String, case: String },
}

pub struct Answerer<'a> {
    grid: &'a Grid<'a>,
    codes: OnceLock<Codes<'a>>,
    pitfalls: OnceLock<BTreeMap<Function, Vec<Pitfall<'a>>>>,
}

impl<'a> Answerer<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        Self { grid, codes: OnceLock::new(), pitfalls: OnceLock::new() }
    }

    pub fn answer(&self, topic: &Topic) -> Result<Vec<u8>> {
        Ok(match topic {
            Topic::Cases => postcard::to_stdvec(&self.grid.catalogue.cases().map(Listing::of).collect_vec()),
            Topic::Code(code, from) => postcard::to_stdvec(&self.codes().causes(*code, from)),
            Topic::Function(name) => {
                let all = self.pitfalls.get_or_init(|| pitfalls::all(self.grid));
                postcard::to_stdvec(Function::named(name).and_then(|it| all.get(&it)).map_or(&[][..], Vec::as_slice))
            }
            Topic::Reactions(name) => {
                let function = Function::named(name).with_context(|| format!("unknown function `{name}`"))?;
                postcard::to_stdvec(&Reactions::of(self.grid, function))
            }
            Topic::Errata => {
                let findings = self.grid.for_each_column(|column| Findings::of(self.grid, column));
                postcard::to_stdvec(&errata_sheet::entries(self.grid, &findings))
            }
            Topic::Findings(id) => postcard::to_stdvec(&Overview::of(self.grid, self.column(id)?)?),
            Topic::Targets => postcard::to_stdvec(&Target::all(self.grid)),
            Topic::Conditions => {
                let catalogue = self.grid.catalogue;
                postcard::to_stdvec(&Table::encode(&catalogue.ledger, &catalogue.errata.iter().collect_vec())?)
            }
            Topic::Status { recording, case } => {
                let (column, row) = (self.column(recording)?, self.grid.rows.iter().find(|row| row.link.id == *case));
                let words = |Summary { status, detail, .. }| {
                    format!("`{status}`{}{detail}", if detail.is_empty() { "" } else { ": " })
                };
                postcard::to_stdvec(&row.map(|row| words(row.cells[column].summary())))
            }
        }?)
    }

    fn column(&self, id: &str) -> Result<usize> {
        self.grid
            .subjects
            .iter()
            .position(|subject| subject.id == id)
            .with_context(|| format!("nothing is recorded as `{id}`"))
    }

    fn codes(&self) -> &Codes<'a> {
        self.codes.get_or_init(|| Codes::new(self.grid))
    }

    /// All that have an answer of their own.
    fn topics(&self) -> Vec<Topic> {
        let of_code = |(code, function): (Code, &str)| {
            [Returner::Any, Returner::Another, Returner::Function(function.to_owned())]
                .map(|from| Topic::Code(code, from))
        };
        let functions = Function::all()
            .flat_map(|function| [Topic::Function, Topic::Reactions].map(|topic| topic(function.name.to_owned())));
        let findings = self.grid.subjects.iter().map(|subject| Topic::Findings(subject.id.to_owned()));
        let plain = [
            Topic::Cases,
            Topic::Targets,
            Topic::Conditions,
            Topic::Errata,
            Topic::Code(book::UNSEEN, Returner::Another),
        ];
        self.codes().pairs().flat_map(of_code).chain(functions).chain(findings).chain(plain).sorted().dedup().collect()
    }
}
