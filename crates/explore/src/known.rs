//! The rules that calls are held against, and what a device is already recorded to get wrong.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use cl_errata_analysis::errata::shows;
use cl_errata_case::{
    case::{Case, Catalogue, Validity},
    judge::Outcome,
    recording::Recording,
};
use cl_errata_model::{Checks, Compiler};
use cl_errata_spec::{
    Code, Function, Version,
    errata::Erratum,
    rules::{Ledger, Rule, RuleId},
};
use itertools::Itertools;

pub struct Known<'a> {
    pub ledger: &'a Ledger,
    /// Those that the device has.
    pub errata: Vec<&'a Erratum>,
    pub(crate) rules: HashMap<Function, Checks>,
    pub(crate) triggers: HashMap<Function, Checks>,
    /// The guarantees that an erratum with no trigger breaks, each with the erratum's id.
    broken: Vec<(&'a Rule, &'a str)>,
    /// An erratum of threads, which no trigger can step round.
    pub(crate) race: Option<&'a str>,
    /// The rules that may be broken on purpose, with the codes that the catalogue allows for each.
    pub(crate) fair_misuses: HashMap<RuleId, Vec<Code>>,
}

impl<'a> Known<'a> {
    pub fn new(catalogue: &'a Catalogue, recording: Option<&Recording>, claims: Version) -> Result<Self> {
        let (ledger, cases) = (&catalogue.ledger, catalogue.cases().map(|case| (&case.id, case)));
        let cases: HashMap<_, _> = cases.collect();
        let outcomes = |case| recording.map_or(&[][..], |recording| recording.entry(case).outcomes());
        let showing = |erratum: &'a Erratum| {
            let has_symptom = |it: &Outcome| erratum.symptoms.iter().any(|symptom| shows(it, *symptom));
            let own = erratum.cases.iter().filter_map(|id| cases.get(id).copied());
            own.filter(|case| outcomes(case).iter().any(has_symptom)).collect_vec()
        };
        let errata = catalogue.errata.iter().filter(|erratum| !showing(erratum).is_empty()).collect_vec();
        let mut broken = Vec::new();
        for erratum in errata.iter().filter(|erratum| erratum.trigger.is_empty()) {
            let covered = showing(erratum).into_iter().flat_map(|case| &case.covers).unique();
            broken.extend(covered.filter_map(|id| Some((ledger.get(*id)?, &*erratum.id))));
        }
        // A driver whose races are too wild to record has those cases marked to be skipped.
        let is_skipped = |case: &&Case| recording.is_some_and(|recording| recording.marks.skips(&case.id));
        let is_race = |erratum: &&'a Erratum| {
            let own = erratum.cases.iter().chain(&erratum.also_fails).filter_map(|id| cases.get(id).copied());
            erratum.trigger.is_empty()
                && own.filter(is_skipped).chain(showing(erratum)).any(|it| it.script.has_threads())
        };
        let race = catalogue.errata.iter().find(is_race).map(|erratum| &*erratum.id);
        let (mut rules, mut triggers) = (HashMap::new(), HashMap::new());
        for function in Function::all() {
            let compiler = Compiler::new(ledger, function);
            rules.insert(function, Checks::new(compiler.checks()?));
            triggers.insert(function, Checks::new(compiler.triggers(&errata)?));
        }
        let fair_misuses = fair_misuses(catalogue, claims, |case| outcomes(case).iter().any(Outcome::deviates));
        Ok(Self { ledger, errata, rules, triggers, broken, race, fair_misuses })
    }

    pub(crate) fn has_trigger(&self, function: Function) -> bool {
        self.errata.iter().any(|erratum| erratum.trigger.contains_key(function.name))
    }

    /// The erratum that breaks this guarantee of the function, and that has no trigger to step round.
    pub(crate) fn breaker_of(&self, function: Function, guarantee: &str) -> Option<&'a str> {
        let is_meant = |rule: &Rule| rule.id.function == function && rule.name.as_deref() == Some(guarantee);
        self.broken.iter().find(|(rule, _)| is_meant(rule)).map(|(_, erratum)| *erratum)
    }
}

/// A rule is left alone if it is open to reading, if no case has tried it, or if the device is known to break it.
fn fair_misuses<'c>(
    catalogue: &'c Catalogue,
    claims: Version,
    deviates: impl Fn(&'c Case) -> bool,
) -> HashMap<RuleId, Vec<Code>> {
    let (mut codes, mut unfair) = (HashMap::<_, Vec<_>>::new(), HashSet::<RuleId>::new());
    for case in catalogue.cases() {
        for call in case.observed_calls().filter(|call| call.validity == Validity::Misuse) {
            let expected = call.expected_on(claims);
            if deviates(case) || expected.codes().is_empty() || !expected.requires_failure() {
                unfair.extend(&call.covers);
            }
            call.covers.iter().for_each(|id| codes.entry(*id).or_default().extend(expected.codes()));
        }
    }
    codes.retain(|id, _| !unfair.contains(id) && catalogue.ledger.get(*id).is_some_and(|rule| rule.reading.is_none()));
    codes.values_mut().for_each(|codes| *codes = codes.iter().copied().unique().collect());
    codes
}
