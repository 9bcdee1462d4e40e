//! Gathers the messages of all watched processes, with a count in place of repeats.

use std::collections::HashMap;

use cl_errata_model::{Breach, Identity};
use cl_errata_watch_protocol::{
    board::Slot,
    capture::Omission,
    message::{Body, Event, Frame, Message, Remark},
};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use wildmatch::WildMatch;

use super::{
    folder::SharedFolder,
    memory::{self, MemoryError, MemoryLog},
    place::{Place, Places},
    portability::{Portability, Risk, Suspect},
    values,
};
use crate::{
    judge::Answer,
    spec::{
        Code, Effect, Family, Function,
        errata::Symptom,
        rules::{Condition, Ledger, Rule, RuleId},
    },
};

/// What the user does not want to hear of.
#[derive(Default)]
pub struct Silence {
    pub rules: Vec<WildMatch>,
    pub libraries: Vec<WildMatch>,
}

impl Silence {
    pub(super) fn covers(&self, id: &str, place: &Place) -> bool {
        let matches = |patterns: &[WildMatch], text: &str| patterns.iter().any(|pattern| pattern.matches(text));
        matches(&self.rules, id) || matches(&self.libraries, &place.library)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Error,
    /// The rule binds only a later version than the device claims.
    Warning,
    /// A refusal that answers a fair question, or that ends the wait for a cancelled command.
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
    pub device: Option<Identity>,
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
    pub suspects: Vec<Suspect>,
    /// Its process has had a fault, which is then the likely cause, whatever the code means otherwise.
    pub follows_fault: bool,
}

/// A queue or a process that died with kernels in flight, or after a trigger of its driver.
#[derive(Serialize)]
pub struct Fault {
    pub symptom: String,
    /// The oldest first.
    pub launches: Vec<Launch>,
    #[serde(rename = "errata")]
    pub suspects: Vec<Suspect>,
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
    Risk(usize),
    Place(Function, Vec<Frame>),
    Memory(usize),
    Omitted(usize),
    Silenced,
}

/// A call that a process has told of.
struct Told {
    process: usize,
    number: usize,
    function: Function,
    place: Place,
    device: Option<Identity>,
}

/// Worth telling at once.
pub enum News<'l, 'a> {
    Finding(&'l Finding<'a>),
    Fault(&'l Fault),
    Memory(&'l MemoryError),
    Risk(&'l Risk<'a>),
}

pub struct Log<'a> {
    ledger: &'a Ledger,
    pub(super) silence: &'a Silence,
    pub(super) places: Places,
    numbers: HashMap<usize, HashMap<usize, Numbered>>,
    pub findings: IndexMap<(RuleId, Level, bool, Place), Finding<'a>>,
    /// With their counts.
    pub failures: IndexMap<Failure, u64>,
    /// Only a process's first, since all that follows is its consequence.
    pub faults: IndexMap<usize, Fault>,
    pub portability: Portability<'a>,
    pub memory: MemoryLog,
    /// How many launches of each kernel `--memcheck` has not captured, and why.
    pub omitted: IndexMap<(String, Omission), u64>,
    pub silenced: u64,
    pub remarks: IndexSet<Remark>,
    pub has_launches: bool,
}

impl<'a> Log<'a> {
    pub fn new(ledger: &'a Ledger, silence: &'a Silence, portability: Portability<'a>) -> Self {
        let (places, numbers, findings, failures, faults, remarks) = Default::default();
        Self {
            ledger,
            silence,
            places,
            numbers,
            findings,
            failures,
            faults,
            portability,
            memory: MemoryLog::default(),
            omitted: IndexMap::new(),
            silenced: 0,
            has_launches: false,
            remarks,
        }
    }

    pub fn add(&mut self, Message { process, number, body }: Message, folder: &SharedFolder) -> Option<News<'_, 'a>> {
        let (findings, faults, risks) = (self.findings.len(), self.faults.len(), self.portability.risks.len());
        let memory_errors = self.memory.errors.len();
        match body {
            Body::Call { function, frames, event: Event::Place, .. } => {
                self.has_launches |= function.does(Effect::Launches);
                self.numbers.entry(process).or_default().insert(number, Numbered::Place(function, frames));
            }
            Body::Call { function, frames, device, event } => {
                let call = Told { process, number, function, place: self.places.of(&frames), device };
                let numbered = self.add_call(call, event, folder)?;
                self.numbers.entry(process).or_default().insert(number, numbered);
            }
            Body::Declared(..) => {}
            Body::Remark(remark) => _ = self.remarks.insert(remark),
            Body::ExtensionCall { function, frames } => {
                let (extension, place) = (Function::named(&function)?.extension()?, self.places.of(&frames));
                let risk = self.portability.of_extension(&function, extension, place)?;
                self.add_risk(Risk { count: 1, ..risk });
            }
            Body::Answer(code) => {
                if let Numbered::Finding(index) = self.numbers.get(&process)?.get(&number)? {
                    self.findings[*index].answer.get_or_insert(code.map_or(Answer::Null, Answer::Code));
                }
            }
        }
        let all = &self.portability.risks;
        let is_first = |risk: &&Risk| all.values().take(risks).all(|earlier| earlier.topic() != risk.topic());
        (self.findings.values().nth(findings).map(News::Finding))
            .or(self.faults.values().nth(faults).map(News::Fault))
            .or(self.memory.errors.get(memory_errors).map(News::Memory))
            .or(all.values().nth(risks).filter(is_first).map(News::Risk))
    }

    fn add_call(&mut self, call: Told, event: Event, folder: &SharedFolder) -> Option<Numbered> {
        let (Told { process, number, function, .. }, place) = (&call, call.place.clone());
        let risk = match event {
            Event::Place => return None,
            Event::Omitted(why) => return Some(Numbered::Omitted(self.omitted.insert_full(why, 0).0)),
            Event::Memory(mistake) => {
                let error =
                    MemoryError::new(&mistake, |number| self.call_at(*process, number).unzip().1.unwrap_or_default());
                let is_silenced = self.silence.covers(error.kind, &error.place);
                return Some(if is_silenced { Numbered::Silenced } else { Numbered::Memory(self.memory.add(error)) });
            }
            Event::Breach(breach) => {
                // The rule would blame the program for the driver's own defect, or for a dead queue.
                let code = breach.rule.parse::<RuleId>().ok()?.code.filter(|_| breach.is_after_call);
                let is_excused = |code: &Code| {
                    self.faults.contains_key(process)
                        || self.refusers(*process, *code, folder).iter().any(|it| it.in_call)
                };
                return match code.filter(is_excused) {
                    Some(code) => Some(self.add_failure(call, code, false, folder)),
                    None => self.add_breach(breach, place, call.device),
                };
            }
            Event::Failure { code, may_be_fault } => return Some(self.add_failure(call, code, may_be_fault, folder)),
            Event::Trigger(met) => {
                if let Some(device) = &call.device {
                    self.portability.note_trigger((*process, *number), *function, &met.rule, &place, device);
                }
                self.portability.of_trigger(*function, &met, place)
            }
            Event::Excess(rule, excesses) => self.portability.of_excess(*function, &rule, excesses, place),
            Event::Assumes(extension) => self.portability.of_extension(function.name, &extension, place),
        };
        Some(self.add_risk(risk?))
    }

    fn call_at(&mut self, process: usize, number: usize) -> Option<(Function, Place)> {
        let Numbered::Place(function, frames) = self.numbers.get(&process)?.get(&number)? else { return None };
        Some((*function, self.places.of(frames)))
    }

    /// Of a process that has exited in order.
    pub fn add_leaks(&mut self, tally: &Slot) {
        for (number, count) in tally.traces.leaks() {
            match self.call_at(tally.number, number) {
                Some((_, place)) if self.silence.covers(memory::LEAK, &place) => self.silenced += count,
                Some((function, place)) => self.memory.add_leak(function, place, count),
                None => {}
            }
        }
    }

    fn add_risk(&mut self, risk: Risk<'a>) -> Numbered {
        match self.silence.covers(&risk.id, &risk.place) {
            true => Numbered::Silenced,
            false => Numbered::Risk(self.portability.add(risk)),
        }
    }

    /// The errata that may be why the process has just been given this code.
    fn refusers(&self, process: usize, code: Code, folder: &SharedFolder) -> Vec<Suspect> {
        let tally = folder.tally(process);
        tally.map(|tally| self.portability.suspects(&tally, Symptom::Refused(Some(code)), &[])).unwrap_or_default()
    }

    fn add_failure(&mut self, call: Told, code: Code, may_be_fault: bool, folder: &SharedFolder) -> Numbered {
        let Told { process, function, place, .. } = call;
        let suspects = self.refusers(process, code, folder);
        if may_be_fault
            && !suspects.iter().any(|suspect| suspect.in_call)
            && let Some(tally) = folder.tally(process)
        {
            let verb = match function {
                query if query.does(Effect::Queries) && query.family == Family::Event => "gave the status",
                launch if launch.does(Effect::Launches) => "or the wait after it gave",
                _ => "gave",
            };
            self.add_fault(&tally, format!("{function} {verb} {code} at {place}"), Symptom::Refused(Some(code)), false);
        }
        let follows_fault = self.faults.contains_key(&process);
        Numbered::Failure(self.failures.insert_full(Failure { function, code, place, suspects, follows_fault }, 0).0)
    }

    fn add_breach(&mut self, breach: Breach, place: Place, device: Option<Identity>) -> Option<Numbered> {
        let rule = self.ledger.get(breach.rule.parse().ok()?)?;
        if self.silence.covers(&breach.rule, &place) {
            return Some(Numbered::Silenced);
        }
        let uses_released_handle = breach.uses_released_handle();
        let is_probe = matches!(rule.condition, Some(Condition::Stated { is_probe: true, .. }));
        // The program has failed an event itself, which is how it cancels commands.
        let is_cancelled = rule.id.code == Some(Code::FAILED_WAIT);
        let level = match &device {
            _ if breach.is_after_call && is_probe || is_cancelled => Level::Note,
            Some(device) if !rule.holds_in(device.claims) && !uses_released_handle => Level::Warning,
            _ => Level::Error,
        };
        let entry = self.findings.entry((rule.id, level, uses_released_handle, place.clone()));
        let (index, values) = (entry.index(), values::written(rule.id.function, &breach.values));
        entry.or_insert(Finding { rule, level, uses_released_handle, place, values, device, answer: None, count: 0 });
        Some(Numbered::Finding(index))
    }

    /// Does nothing unless a launch is in flight, or an erratum explains it: one of the call that the process is in, or
    /// after a sure crash any that it has met.
    pub fn add_fault(&mut self, tally: &Slot, symptom: String, kind: Symptom, is_sure_crash: bool) {
        let mut launches: Vec<Launch> = Vec::new();
        for (kernel, number) in tally.traces.launches.in_flight() {
            let place = self.call_at(tally.number, number).unzip().1.unwrap_or_default();
            match launches.iter_mut().find(|earlier| earlier.kernel == kernel && earlier.place == place) {
                Some(earlier) => earlier.count += 1,
                None => launches.push(Launch { kernel, place, count: 1 }),
            }
        }
        let places: Vec<_> = launches.iter().map(|launch| &launch.place).collect();
        let suspects = self.portability.suspects(tally, kind, &places);
        if !launches.is_empty() || suspects.iter().any(|suspect| suspect.in_call || is_sure_crash) {
            self.faults.entry(tally.number).or_insert(Fault { symptom, launches, suspects });
        }
    }

    /// Whether the process ended inside a call that meets a trigger with this symptom on its driver.
    pub fn ended_in_trigger(&self, tally: &Slot, symptom: Symptom) -> bool {
        self.portability.suspects(tally, symptom, &[]).iter().any(|suspect| suspect.in_call)
    }

    /// Whether the process ended inside a call that broke a rule, which then explains its death.
    pub fn ended_in_breach(&self, tally: &Slot) -> bool {
        let mut numbered = self.numbers.get(&tally.number).into_iter().flat_map(HashMap::values);
        numbered.any(|one| matches!(one, Numbered::Finding(index) if self.findings[*index].answer.is_none()))
    }

    /// Call it once for each process, when the program has ended.
    pub fn count(&mut self, tally: &Slot) {
        for (number, numbered) in self.numbers.get(&tally.number).into_iter().flatten() {
            match numbered {
                Numbered::Finding(index) => self.findings[*index].count += tally.count(*number),
                Numbered::Failure(index) => self.failures[*index] += tally.count(*number),
                Numbered::Risk(index) => self.portability.risks[*index].count += tally.count(*number),
                Numbered::Silenced => self.silenced += tally.count(*number),
                Numbered::Memory(index) => self.memory.errors[*index].count += tally.count(*number),
                Numbered::Omitted(index) => self.omitted[*index] += tally.count(*number),
                Numbered::Place(..) => {}
            }
        }
    }
}
