//! What `cl-errata explain` prints.

mod code;
mod errata;
mod function;
#[cfg(test)]
mod tests;

pub use errata::errata_in_full;
use itertools::Itertools;
use serde::Serialize;

use crate::{
    analysis::{
        codes::Explanation,
        errata_sheet::Entry,
        evidence::{CaseName, DeviceName},
        pitfalls::Pitfall,
    },
    spec::{Code, Function, errata::Symptom, rules::Ledger},
    support::text::{printable, wrapped},
    terminal::BOLD,
};

const FORMAT: u32 = 1;
const MOST_LINES: usize = 50;
/// The most entries of one list that are tried, when fitting the lines.
const MOST_ENTRIES: usize = 16;

/// It has a code, a function or a symptom.
#[derive(Serialize)]
pub struct Reply<'a> {
    pub code: Option<Explanation<'a>>,
    pub function: Option<FunctionFacts<'a>>,
    pub symptom: Option<Symptom>,
    /// Those of current releases that fit all three.
    pub errata: Vec<Entry<'a>>,
}

#[derive(Serialize)]
pub struct FunctionFacts<'a> {
    pub name: &'static str,
    pub specification: String,
    /// The errors that the specification lists for it, but for the out-of-resources codes.
    pub codes: Vec<Code>,
    pub pitfalls: Vec<Pitfall<'a>>,
}

impl<'a> FunctionFacts<'a> {
    pub fn new(function: Function, pitfalls: Vec<Pitfall<'a>>, ledger: &Ledger) -> Self {
        Self {
            name: function.name,
            specification: function.specification_url(),
            codes: ledger.codes_of(function),
            pitfalls,
        }
    }
}

impl Reply<'_> {
    pub fn json(&self) -> String {
        format!(
            "{:#}",
            serde_json::json!({ "format": FORMAT, "code": self.code, "function": self.function, "symptom": self.symptom, "errata": self.errata })
        )
    }

    /// As much as fits a screen, or everything.
    pub fn text(&self, in_full: bool) -> String {
        if in_full {
            return self.written(None);
        }
        let mut attempts = (1..=MOST_ENTRIES).rev().map(|most| self.written(Some(most)));
        attempts.find(|text| text.lines().count() <= MOST_LINES).unwrap_or_else(|| self.written(Some(0)))
    }

    fn written(&self, most: Option<usize>) -> String {
        let mut page = Page { lines: Vec::new(), most, is_cut: false };
        match (&self.code, self.symptom, &self.function) {
            (Some(code), _, function) => {
                code::write(&mut page, code, function.as_ref().map(|it| it.name), &self.errata)
            }
            (None, Some(symptom), _) => errata::write_symptom(&mut page, symptom, &self.errata),
            (None, None, Some(function)) => function::write(&mut page, function, &self.errata),
            (None, None, None) => {}
        }
        if page.is_cut {
            let narrow = if self.function.is_none() { "Add the function's name to narrow this down. " } else { "" };
            page.lines.push(format!("\n{narrow}--verbose lists everything."));
        }
        page.lines.join("\n")
    }
}

/// Text from recordings and case files goes through its methods, which keep that from steering the terminal.
struct Page {
    lines: Vec<String>,
    /// How many entries a list may have. `None` lists every entry, device and case.
    most: Option<usize>,
    is_cut: bool,
}

impl Page {
    fn heading(&mut self, text: &str) {
        let gap = if self.lines.is_empty() { "" } else { "\n" };
        self.lines.push(format!("{gap}{BOLD}{}{BOLD:#}", printable(text)));
    }

    fn paragraph(&mut self, text: &str) {
        self.lines.push(wrapped(&printable(text), 2));
    }

    fn bullet(&mut self, text: &str) {
        self.lines.push(wrapped(&printable(text), 4).replacen("    ", "  - ", 1));
    }

    /// Belongs to the bullet above.
    fn detail(&mut self, text: &str) {
        self.lines.push(wrapped(&printable(text), 6));
    }

    /// A list that gets one part in `share` of the usual room.
    fn list<T>(&mut self, heading: &str, entries: &[T], share: usize, write: impl Fn(&mut Self, &T)) {
        let shown = self.most.map_or(usize::MAX, |most| most.div_ceil(share)).min(entries.len());
        self.is_cut |= shown < entries.len();
        if shown > 0 {
            let part = if shown < entries.len() { format!(" ({shown} of {})", entries.len()) } else { String::new() };
            self.heading(&format!("{heading}{part}"));
            entries[..shown].iter().for_each(|entry| write(self, entry));
        }
    }

    /// "a, b, c and 4 more"
    fn some_of<'t>(&mut self, names: impl ExactSizeIterator<Item = &'t str>, most: usize) -> String {
        let hidden = if self.most.is_some() { names.len().saturating_sub(most) } else { 0 };
        self.is_cut |= hidden > 0;
        let shown = names.len() - hidden;
        let more = if hidden > 0 { format!(" and {hidden} more") } else { String::new() };
        format!("{}{more}", names.take(shown).format(", "))
    }

    /// "NVIDIA 580, PoCL 7.1 (+2 older)". The full answer names every release.
    fn devices(&mut self, devices: &[DeviceName]) -> String {
        let names = match self.most {
            Some(_) => DeviceName::in_brief(devices),
            None => devices.iter().map(|device| device.name.to_owned()).collect(),
        };
        self.is_cut |= names.len() < devices.len();
        self.some_of(names.iter().map(String::as_str), 4)
    }

    /// Only in the full answer.
    fn cases(&mut self, cases: &[CaseName]) {
        if self.most.is_none() {
            cases.iter().for_each(|case| self.detail(&format!("{}: {}", case.id, case.about)));
        }
    }
}
