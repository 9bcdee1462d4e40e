//! Turns a worker's raw report into facts that are the same on every machine.

use super::{Answer, Ending, Fact, Observation, ObservedCall, Outputs, Place, Reading, StepCursor, Transcript};
use crate::{
    case::{Action, Call, Case, Expected, Pass, Script, Tag},
    spec::Version,
    support::privacy::without_private_parts,
};

/// `observations` has one for the case's script, and one for its `new_process` if that ran.
pub fn transcribe(case: &Case, claimed: Version, observations: &[Observation]) -> Transcript {
    let mut writer = Writer { case, claimed, cursor: StepCursor::new(case), first_step: 0, facts: Vec::new() };
    for (script, observation) in [&case.script].into_iter().chain(&case.new_process).zip(observations) {
        writer.readings(script, observation);
        writer.ending(script, observation, &observation.ending);
        if writer.facts.is_empty() {
            writer.facts.push(Fact::Skip("none of its observed steps applies to this device".to_owned()));
        }
        writer.ending(script, observation, &observation.clean_up);
        writer.first_step += script.steps.len();
    }
    Transcript(writer.facts)
}

struct Writer<'a> {
    case: &'a Case,
    claimed: Version,
    cursor: StepCursor<'a>,
    /// The number, in the whole case, of the current script's first step.
    first_step: usize,
    facts: Vec<Fact>,
}

impl Writer<'_> {
    fn readings(&mut self, script: &Script, observation: &Observation) {
        for (index, reading) in &observation.readings {
            let read =
                |value, is_check, mismatch| Fact::Value { label: String::new(), value, is_check, step: None, mismatch };
            match (script.steps.get(*index).map(|step| &step.action), reading) {
                (Some(Action::Call(call)), Reading::Call(response)) => {
                    self.call(*index, call, &response.answer, Outputs::of(response));
                }
                (Some(Action::Check { .. }), Reading::Value(value)) => {
                    self.at(*index, read((*value != 0).into(), true, None))
                }
                (Some(Action::Check { .. }), Reading::FailedCheck(mismatch)) => {
                    self.at(*index, read(0, true, Some(mismatch.clone())))
                }
                (Some(Action::Record { .. }), Reading::Value(value)) => self.at(*index, read(*value, false, None)),
                _ => self.facts.push(Fact::Error("the worker's report was garbled".to_owned())),
            }
        }
    }

    fn ending(&mut self, script: &Script, observation: &Observation, ending: &Ending) {
        let fact = match ending.clone() {
            Ending::Completed => return,
            Ending::Skipped(reason) => Fact::Skip(reason),
            Ending::Hazard(what) => Fact::Hazard(what),
            Ending::Impossible(reason) | Ending::NoDevice(reason) => Fact::Error(without_private_parts(&reason)),
            Ending::Stopped(Place::Starting, answer) => Fact::Error(format!("before the case began: {answer}")),
            Ending::Stopped(Place::Requirements, answer) => Fact::Error(format!("querying the device: {answer}")),
            Ending::Stopped(Place::BeforeCleanUp, answer) => Fact::Error(format!("after the last step: {answer}")),
            Ending::Stopped(Place::AfterControl, answer) => {
                Fact::Blocker { in_control: true, function: "clFinish".to_owned(), answer }
            }
            Ending::Stopped(Place::CleanUp(function), answer) => {
                Fact::CleanUp { function: function.to_string(), answer }
            }
            Ending::Stopped(Place::Step(pass, index), answer) => {
                let is_answered = observation.readings.iter().any(|(read, _)| *read == index);
                return self.stopped(script, pass, index + usize::from(is_answered), answer);
            }
        };
        self.facts.push(fact);
    }

    fn stopped(&mut self, script: &Script, pass: Pass, index: usize, answer: Answer) {
        let calls = || script.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step, step.call()?)));
        let here = calls().find(|(at, ..)| *at == index);
        let follows_fault =
            self.case.has(Tag::Fault) && calls().any(|(at, _, call)| at <= index && !call.misuse.is_empty());
        let observed = match here {
            _ if pass == Pass::Control => None,
            // The driver saw the fault coming, and refused a call that the control was allowed.
            Some(_) if !answer.is_death() => here.filter(|_| follows_fault),
            Some((_, step, call)) if call.expect.is_some() && step.runs_in(pass) => here,
            // A kernel dies on the driver's threads, at whichever step the main thread has reached by then.
            _ => {
                let next = calls().find(|(at, step, call)| *at >= index && step.runs_in(pass) && call.expect.is_some());
                next.filter(|(.., call)| follows_fault && *call.expected_on(self.claimed) == Expected::Anything)
            }
        };
        match (observed, here) {
            (Some((index, _, call)), _) => self.call(index, call, &answer, Outputs::Usual),
            (None, Some((.., call))) => {
                let (in_control, function) = (pass == Pass::Control, call.function.to_string());
                self.facts.push(Fact::Blocker { in_control, function, answer });
            }
            (None, None) => self.facts.push(Fact::Error(format!("between calls: {answer}"))),
        }
    }

    fn call(&mut self, index: usize, call: &Call, answer: &Answer, outputs: Outputs) {
        let (function, answer) = (call.function.to_string(), answer.clone());
        let call = ObservedCall { function, label: None, answer, expected: Expected::Anything };
        self.at(index, Fact::Call { call, outputs, step: None });
    }

    fn at(&mut self, index: usize, fact: Fact) {
        self.facts.push(self.cursor.assign(fact, self.first_step + index));
    }
}
