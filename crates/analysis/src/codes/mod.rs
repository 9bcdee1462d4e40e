//! Why a driver returns a code: what was measured, what the specification says and what people have reported.

mod causes;
mod kernel_fault;
mod sightings;

use std::collections::{BTreeMap, HashMap};

pub use causes::{Condition, OtherCause, Replacement, Standing};
use itertools::Itertools;
pub use kernel_fault::KernelFault;
use serde::{Deserialize, Serialize};
use sightings::{Sighting, Sightings};

use super::{
    evidence::{DeviceName, Evidence, Trial, grouped, trials},
    grid::Grid,
};
use crate::{
    case::Tag,
    spec::{
        Code, REGISTERED,
        code_notes::{CodeNotes, ReportedCause, ReservedRange},
        rules::Ledger,
    },
};

/// What a code is, whatever call gave it.
#[derive(Serialize)]
pub struct Identity<'a> {
    pub value: Code,
    /// `None` if it is unregistered.
    pub name: Option<&'static str>,
    /// Further registered names of the same number.
    pub other_names: Vec<&'static str>,
    pub informal_names: &'a [String],
    pub proposed_names: &'a [String],
    pub owner: Option<&'a str>,
    pub extension: Option<&'static str>,
    /// The range of the registry that the number lies in.
    pub range: Option<&'a ReservedRange>,
    pub meaning: Option<&'a str>,
    pub check: Option<&'a str>,
    /// Why no case expects it.
    pub unprovoked: Option<&'a str>,
    /// Whether almost any function may return it. If not, `functions` has those that may.
    pub from_any_function: bool,
    pub functions: Vec<&'a str>,
}

/// The causes of a code, from one function or from any.
#[derive(Serialize)]
pub struct Explanation<'a> {
    #[serde(flatten)]
    pub identity: Identity<'a>,
    #[serde(flatten)]
    pub causes: Causes<'a>,
    /// Whether a kernel's fault is likelier than every other cause. If not, it is the least likely.
    pub faults_lead: bool,
    pub reported: Vec<&'a ReportedCause>,
}

/// Those that the rules and the recordings give. Each list has the likeliest first.
#[derive(Serialize, Deserialize)]
pub struct Causes<'a> {
    #[serde(borrow)]
    pub returned_by: Vec<DeviceName<'a>>,
    pub kernel_faults: Vec<KernelFault<'a>>,
    pub conditions: Vec<Condition<'a>>,
    pub other_causes: Vec<OtherCause<'a>>,
    pub replacements: Vec<Replacement<'a>>,
}

/// The function that returned a code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Returner {
    Any,
    Function(String),
    /// One that has no rule for the code, and never gave it.
    Another,
}

impl Returner {
    fn may_be(&self, function: &str) -> bool {
        *self == Self::Any || matches!(self, Self::Function(name) if name == function)
    }
}

impl<'a> Explanation<'a> {
    pub fn new(code: Code, from: &Returner, causes: Causes<'a>, notes: &'a CodeNotes, ledger: &Ledger) -> Self {
        let applies = |report: &&ReportedCause| {
            report.functions.is_empty() || report.functions.iter().any(|name| from.may_be(name))
        };
        let reported = notes.reported_causes(code).filter(applies);
        Self {
            identity: Identity::of(code, notes, ledger),
            faults_lead: causes.kernel_faults.iter().flat_map(|fault| &fault.first_calls).any(|name| from.may_be(name)),
            reported: reported.sorted_by_key(|report| *from != Returner::Any && report.functions.is_empty()).collect(),
            causes,
        }
    }
}

/// One device's use of a code that the registry does not assign.
#[derive(Serialize)]
pub struct Unregistered<'a> {
    pub code: Code,
    /// By the words that describe each.
    pub situations: BTreeMap<String, Evidence<'a>>,
}

pub struct Codes<'a> {
    grid: &'a Grid<'a>,
    sightings: Sightings<'a>,
    fault_trials: Vec<Trial<'a>>,
}

impl<'a> Codes<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        let fault_trials = trials(grid).filter(|trial| trial.case.has(Tag::Fault)).collect();
        Self { grid, sightings: Sightings::collect(grid), fault_trials }
    }

    /// Every error code that is registered, has notes, or was returned or due.
    pub fn all(&self, notes: &'a CodeNotes) -> Vec<Explanation<'a>> {
        let recorded = self.sightings.returned.keys().chain(self.sightings.missed.keys()).copied();
        let codes = notes.names().map(|(_, code)| code).chain(recorded).filter(|code| *code != Code::SUCCESS);
        let (from, ledger) = (&Returner::Any, &self.grid.catalogue.ledger);
        let explain = |code| Explanation::new(code, from, self.causes(code, from), notes, ledger);
        codes.unique().sorted_by_key(|code| code.listing_order()).map(explain).collect()
    }

    /// Each code with each function that has a rule for it, gave it, or should have.
    pub fn pairs(&self) -> impl Iterator<Item = (Code, &'a str)> {
        let ruled = self.grid.catalogue.ledger.rules().filter_map(|rule| Some((rule.id.code?, rule.id.function.name)));
        let seen = self.sightings.returned.iter().chain(&self.sightings.missed);
        seen.flat_map(|(code, all)| all.iter().map(|seen| (*code, seen.function))).chain(ruled).unique()
    }

    pub fn causes(&self, code: Code, from: &Returner) -> Causes<'a> {
        let filed = |index: &HashMap<Code, Vec<Sighting<'a>>>| {
            index.get(&code).into_iter().flatten().filter(|seen| from.may_be(seen.function)).copied().collect_vec()
        };
        let returned = filed(&self.sightings.returned);
        let for_the_call = returned.iter().filter(|seen| !seen.follows_a_fault()).copied().collect_vec();
        // A fault shows in whichever call comes next, so where this function was not tried, the others stand in.
        let after_faults =
            |all: &[Sighting<'a>]| all.iter().filter(|seen| seen.follows_a_fault()).copied().collect_vec();
        let own = Some(after_faults(&returned)).filter(|own| !own.is_empty());
        let after_faults =
            own.unwrap_or_else(|| after_faults(self.sightings.returned.get(&code).map_or(&[], |all| all)));
        let kernel_faults = kernel_fault::by_device(code, &after_faults, &self.fault_trials);
        let rules = self.grid.catalogue.ledger.rules();
        let rules = rules.filter(|rule| rule.id.code == Some(code) && from.may_be(rule.id.function.name)).collect_vec();
        Causes {
            returned_by: Evidence::of(returned.iter().map(Sighting::seen)).devices,
            kernel_faults,
            conditions: causes::conditions(&rules, &for_the_call, self.grid),
            other_causes: causes::others(code, &for_the_call, self.grid),
            replacements: match code.is_unregistered() {
                true => causes::answers_elsewhere(code, &returned, self.grid),
                false if code == Code::SUCCESS => Vec::new(),
                false => causes::replacements(&filed(&self.sightings.missed)),
            },
        }
    }

    pub fn unregistered(&self, column: usize) -> Vec<Unregistered<'a>> {
        let uses = self.sightings.returned.iter().filter(|(code, _)| code.is_unregistered()).map(|(code, returned)| {
            let own = returned.iter().filter(|seen| seen.trial.column == column);
            let situations = grouped(own.map(|seen| (seen.situation(), seen.seen()))).into_iter();
            Unregistered {
                code: *code,
                situations: situations.map(|(words, seen)| (words, Evidence::of(seen))).collect(),
            }
        });
        uses.filter(|used| !used.situations.is_empty()).sorted_by_key(|used| used.code.listing_order()).collect()
    }
}

impl<'a> Identity<'a> {
    fn of(code: Code, notes: &'a CodeNotes, ledger: &Ledger) -> Self {
        let (note, registration) = (notes.on(code), code.registration());
        let rules = ledger.rules().filter(|rule| rule.id.code == Some(code));
        let by_note = note.into_iter().flat_map(|note| &note.functions).map(String::as_str);
        Identity {
            value: code,
            name: code.name(),
            other_names: REGISTERED
                .iter()
                .filter(|known| known.value == code.0)
                .skip(1)
                .map(|known| known.name)
                .collect(),
            informal_names: note.map_or(&[], |note| &note.informal_names),
            proposed_names: note.map_or(&[], |note| &note.proposed_names),
            owner: registration.map(|known| known.owner).or(note.and_then(|note| note.owner.as_deref())),
            extension: registration.and_then(|known| known.extension),
            range: notes.range_of(code),
            meaning: note.map(|note| &*note.meaning),
            check: note.map(|note| &*note.check),
            unprovoked: note.and_then(|note| note.unprovoked.as_deref()),
            from_any_function: code == Code::SUCCESS || code.is_out_of_resources(),
            functions: by_note.chain(rules.map(|rule| rule.id.function.name)).unique().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{case::Catalogue, support::project::Project};

    #[test]
    fn each_core_code_is_expected_by_a_case_or_says_why_not() {
        let (catalogue, notes) =
            (Catalogue::load(&Project::checkout().unwrap(), None).unwrap(), CodeNotes::load().unwrap());
        let expectations =
            catalogue.cases().flat_map(|case| case.observed_calls()).filter_map(|call| call.expect.as_ref());
        let expected: HashSet<_> =
            expectations.flat_map(|expect| expect.alternatives()).flat_map(|one| one.codes()).collect();
        let core = (-72..=-1).map(Code).filter(|code| !code.is_unregistered()).collect_vec();
        assert_eq!(core.len(), 62);
        for code in core {
            assert!(expected.contains(&code) || notes.on(code).unwrap().unprovoked.is_some(), "{code}");
        }
    }
}
