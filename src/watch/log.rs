//! Gathers the messages of all watched processes, with a count in place of repeats.

use std::collections::HashMap;

use cl_errata_model::Breach;
use cl_errata_watch_protocol::{
    message::{Body, Event, Frame, Message},
    tally::TallyFile,
};
use indexmap::IndexMap;
use serde::Serialize;
use wildmatch::WildMatch;

use super::{
    folder::SharedFolder,
    place::{Place, Places},
    values,
};
use crate::{
    judge::Answer,
    spec::{
        Code, Effect, Family, Function, Version,
        rules::{Condition, Ledger, Rule, RuleId},
    },
};

/// What the user does not want to hear of.
#[derive(Default)]
pub struct Silence {
    pub rules: Vec<WildMatch>,
    pub libraries: Vec<WildMatch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Error,
    /// The rule binds only a later version than the device claims.
    Warning,
    /// A refusal that answers a fair question.
    Note,
}

/// One rule, broken at one place.
pub struct Finding<'a> {
    pub rule: &'a Rule,
    pub level: Level,
    pub uses_released_handle: bool,
    pub place: Place,
    /// Of the first time, as are the device and the answer.
    pub values: Vec<String>,
    pub device: Option<(Version, String)>,
    /// `None` if the call never returned.
    pub answer: Option<Answer>,
    pub count: u64,
}

/// A call that failed at one place, and broke no rule.
#[derive(PartialEq, Eq, Hash)]
pub struct Failure {
    pub function: Function,
    pub code: Code,
    pub place: Place,
}

/// A queue or a process that died with kernels in flight.
#[derive(Serialize)]
pub struct Fault {
    pub symptom: String,
    /// The oldest first.
    pub launches: Vec<Launch>,
}

#[derive(Serialize)]
pub struct Launch {
    /// With its arguments and sizes.
    pub kernel: String,
    pub place: Place,
    pub count: usize,
}

/// What a process's message number stands for.
enum Numbered {
    Finding(usize),
    Failure(usize),
    Launch(Vec<Frame>),
    Silenced,
}

/// Worth telling at once.
pub enum News<'l, 'a> {
    Finding(&'l Finding<'a>),
    Fault(&'l Fault),
}

pub struct Log<'a> {
    ledger: &'a Ledger,
    silence: &'a Silence,
    places: Places,
    numbers: HashMap<String, HashMap<usize, Numbered>>,
    pub findings: IndexMap<(RuleId, Level, bool, Place), Finding<'a>>,
    /// With their counts.
    pub failures: IndexMap<Failure, u64>,
    /// Only a process's first, since all that follows is its consequence.
    pub faults: IndexMap<String, Fault>,
    pub silenced: u64,
}

impl<'a> Log<'a> {
    pub fn new(ledger: &'a Ledger, silence: &'a Silence) -> Self {
        let (places, numbers, findings, failures, faults) = Default::default();
        Self { ledger, silence, places, numbers, findings, failures, faults, silenced: 0 }
    }

    pub fn add(&mut self, Message { process, number, body }: Message, folder: &SharedFolder) -> Option<News<'_, 'a>> {
        let (function, frames, device, event) = match body {
            Body::Call { function, frames, device, event } => (function, frames, device, event),
            Body::Answer(code) => {
                if let Numbered::Finding(index) = self.numbers.get(&process)?.get(&number)? {
                    self.findings[*index].answer.get_or_insert(code.map_or(Answer::Null, Answer::Code));
                }
                return None;
            }
        };
        let (findings, faults) = (self.findings.len(), self.faults.len());
        let numbered = match event {
            Event::Launch => Numbered::Launch(frames),
            Event::Trigger(_) => return None,
            Event::Breach(breach) => self.add_breach(breach, &frames, device)?,
            Event::Failure { code, may_be_fault } => {
                let place = self.places.of(&frames);
                if may_be_fault && let Some(tally) = folder.tally(process.clone()) {
                    let verb = match function {
                        query if query.does(Effect::Queries) && query.family == Family::Event => "gave the status",
                        launch if launch.does(Effect::Launches) => "or the wait after it gave",
                        _ => "gave",
                    };
                    self.add_fault(&tally, format!("{function} {verb} {code} at {place}"));
                }
                Numbered::Failure(self.failures.insert_full(Failure { function, code, place }, 0).0)
            }
        };
        self.numbers.entry(process).or_default().insert(number, numbered);
        let finding = self.findings.get_index(findings).map(|(_, finding)| News::Finding(finding));
        finding.or(self.faults.get_index(faults).map(|(_, fault)| News::Fault(fault)))
    }

    fn add_breach(&mut self, breach: Breach, frames: &[Frame], device: Option<(Version, String)>) -> Option<Numbered> {
        let (rule, place) = (self.ledger.get(breach.rule.parse().ok()?)?, self.places.of(frames));
        let matches = |patterns: &[WildMatch], text: &str| patterns.iter().any(|pattern| pattern.matches(text));
        if matches(&self.silence.rules, &breach.rule) || matches(&self.silence.libraries, &place.library) {
            return Some(Numbered::Silenced);
        }
        let uses_released_handle = breach.uses_released_handle();
        let is_probe = matches!(rule.condition, Some(Condition::Stated { is_probe: true, .. }));
        let level = match &device {
            _ if breach.is_after_call && is_probe => Level::Note,
            Some((claimed, _)) if !rule.holds_in(*claimed) && !uses_released_handle => Level::Warning,
            _ => Level::Error,
        };
        let entry = self.findings.entry((rule.id, level, uses_released_handle, place.clone()));
        let (index, values) = (entry.index(), values::written(rule.id.function, &breach.values));
        entry.or_insert(Finding { rule, level, uses_released_handle, place, values, device, answer: None, count: 0 });
        Some(Numbered::Finding(index))
    }

    /// Does nothing unless a launch is in flight.
    pub fn add_fault(&mut self, tally: &TallyFile, symptom: String) {
        let mut launches: Vec<Launch> = Vec::new();
        for (kernel, number) in tally.traces.launches.in_flight() {
            let place = match self.numbers.get(&tally.name).and_then(|numbers| numbers.get(&number)) {
                Some(Numbered::Launch(frames)) => self.places.of(frames),
                _ => Place::default(),
            };
            match launches.iter_mut().find(|earlier| earlier.kernel == kernel && earlier.place == place) {
                Some(earlier) => earlier.count += 1,
                None => launches.push(Launch { kernel, place, count: 1 }),
            }
        }
        if !launches.is_empty() {
            self.faults.entry(tally.name.clone()).or_insert(Fault { symptom, launches });
        }
    }

    /// Whether the process ended inside a call that broke a rule, which then explains its death.
    pub fn ended_in_breach(&self, tally: &TallyFile) -> bool {
        let mut numbered = self.numbers.get(&tally.name).into_iter().flat_map(HashMap::values);
        numbered.any(|one| matches!(one, Numbered::Finding(index) if self.findings[*index].answer.is_none()))
    }

    /// Call it once for each process, when the program has ended.
    pub fn count(&mut self, tally: &TallyFile) {
        for (number, numbered) in self.numbers.get(&tally.name).into_iter().flatten() {
            match numbered {
                Numbered::Finding(index) => self.findings[*index].count += tally.count(*number),
                Numbered::Failure(index) => self.failures[*index] += tally.count(*number),
                Numbered::Silenced => self.silenced += tally.count(*number),
                Numbered::Launch(_) => {}
            }
        }
    }
}
