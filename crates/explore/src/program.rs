//! A generated program, and what to make of a run of it.

use cl_errata_case::{
    case::{Action, Case, Script},
    judge::{Answer, Ending, Line, Mismatch, Observation, Place, Reading, Verdict, judge, transcribe},
};
use cl_errata_spec::{Function, Version, rules::RuleId};

use crate::{finds::Avoidance, recipe::Recipe};

/// How the label of a check of order begins.
pub const OF_ORDER: &str = "the command is";

#[derive(Clone)]
pub struct Program {
    /// With only the moves that made a step, and the choices that were used.
    pub recipe: Recipe,
    /// Its valid calls are set-up, so it stops at the first that fails.
    pub case: Case,
    /// One for each step.
    pub(crate) notes: Vec<Note>,
    /// What another device would need, as a case states it.
    pub(crate) requirements: Vec<String>,
    /// The step from which it could run over and over, if it can.
    pub(crate) body: Option<usize>,
}

#[derive(Clone)]
pub enum Note {
    None,
    Call(Part, Avoidance),
    /// The call breaks this rule on purpose.
    Misuse(RuleId),
    /// The check compares the bytes of this, such as "an image".
    Bytes(&'static str),
    Promise(Promise),
}

/// The guarantee that a check is of, of the function's latest call.
#[derive(Clone)]
pub struct Promise {
    pub function: Function,
    pub guarantee: &'static str,
    /// What has gone wrong if the check fails.
    pub fault: String,
}

/// Why a call is in the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Acts,
    Creates,
    /// It only brings bytes to where they can be checked.
    Observes,
    /// Another call needs it to be valid.
    Serves,
}

/// What stays the same while a failure is shrunk.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum Symptom {
    #[strum(to_string = "wrong bytes")]
    WrongBytes,
    #[strum(to_string = "a crash")]
    Crash,
    #[strum(to_string = "a hang")]
    Hang,
    #[strum(to_string = "{1} from {0}")]
    Refusal(Function, Answer),
    /// With the check's label.
    #[strum(to_string = "a failed check that {0}")]
    BrokenPromise(String),
    #[strum(to_string = "a wrong answer under {0}")]
    Misuse(RuleId),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub symptom: Symptom,
    /// The number of steps, if it came in the clean-up.
    pub(crate) step: usize,
    pub(crate) answer: Option<Answer>,
    pub(crate) mismatch: Option<Mismatch>,
    /// For whoever ran the program to fill in.
    pub crash_site: Option<String>,
}

impl Failure {
    pub fn is_death(&self) -> bool {
        self.answer.as_ref().is_some_and(Answer::is_death)
    }

    /// Something did not come in time.
    pub fn may_be_slowness(&self, program: &Program) -> bool {
        let action = program.script().steps.get(self.step).map(|step| &step.action);
        self.answer == Some(Answer::Hang)
            || matches!(action, Some(Action::Check { condition, .. }) if condition.reads_a_callback())
    }

    /// For a death, which may come anywhere: the same at the end of another program.
    pub fn placed_in(&self, program: &Program) -> Option<Self> {
        matches!(self.symptom, Symptom::Crash | Symptom::Hang)
            .then(|| Self { step: program.notes.len(), ..self.clone() })
    }
}

pub enum Judgement {
    Passed,
    Failed(Failure),
    /// Why nothing can be held against the driver, as when it ran out of resources.
    Undecided(String),
}

impl Program {
    pub fn script(&self) -> &Script {
        &self.case.script
    }

    pub fn judge(&self, claims: Version, observation: Observation) -> Judgement {
        let seen = [observation];
        let outcome = judge(&self.case, claims, transcribe(&self.case, claims, &seen));
        let [Observation { readings, ending, clean_up }] = seen;
        let ending = if ending == Ending::Completed { clean_up } else { ending };
        if ending == Ending::Completed && !outcome.verdict.is_violation() && outcome.verdict != Verdict::Blocked {
            return Judgement::Passed;
        }
        // The judge tells nothing after the first deviation, and a line for each reading before it.
        let is_wrong = |line: &Line| match line {
            Line::Call(call) => !call.is_allowed(),
            line => matches!(line, Line::Check { held: false, .. }),
        };
        let wrong = outcome.lines.iter().position(is_wrong).filter(|_| outcome.verdict.is_violation());
        let read = wrong.and_then(|line| match (readings.get(line), &outcome.lines[line]) {
            (Some(read @ (_, Reading::Call(_))), Line::Call(_)) => Some(read),
            (Some(read @ (_, Reading::FailedCheck(_) | Reading::Value(0))), _) => Some(read),
            // A refused call has left an object or an event.
            (_, Line::Check { .. }) => readings.get(line.checked_sub(1)?),
            _ => None,
        });
        match (read, ending) {
            (Some((step, reading)), _) => Judgement::Failed(self.wrong_reading(*step, reading)),
            (None, Ending::Stopped(place, answer)) => self.stopped(place, answer),
            (None, _) => Judgement::Undecided(outcome.details().pop().unwrap_or_default()),
        }
    }

    fn wrong_reading(&self, step: usize, reading: &Reading) -> Failure {
        let symptom = match (&self.notes[step], &self.script().steps[step].action) {
            (Note::Misuse(rule), _) => Symptom::Misuse(*rule),
            (Note::Promise(..), Action::Check { label, .. }) => Symptom::BrokenPromise(label.clone()),
            _ => Symptom::WrongBytes,
        };
        let answer = if let Reading::Call(response) = reading { Some(response.answer.clone()) } else { None };
        let mismatch = if let Reading::FailedCheck(mismatch) = reading { Some(mismatch.clone()) } else { None };
        Failure { symptom, step, answer, mismatch, crash_site: None }
    }

    fn stopped(&self, place: Place, answer: Answer) -> Judgement {
        // A death on threads has no step of its own.
        let is_block = |step: usize| answer.is_death() && self.script().steps[step].block().is_some();
        let step = match place {
            Place::Step(_, step) if !is_block(step) => step,
            _ => self.notes.len(),
        };
        let call = self.script().steps.get(step).and_then(|step| step.call());
        let symptom = match (&answer, self.notes.get(step), call) {
            _ if matches!(place, Place::Starting | Place::Requirements) => None,
            (_, Some(Note::Misuse(rule)), _) => Some(Symptom::Misuse(*rule)),
            (Answer::Crash(_), ..) => Some(Symptom::Crash),
            (Answer::Hang, ..) => Some(Symptom::Hang),
            (Answer::Code(code), _, Some(call)) if !code.is_out_of_resources() => {
                Some(Symptom::Refusal(call.function, answer.clone()))
            }
            _ => None,
        };
        match symptom {
            Some(symptom) => {
                Judgement::Failed(Failure { symptom, step, answer: Some(answer), mismatch: None, crash_site: None })
            }
            None => Judgement::Undecided(format!("{} gave {answer}", call.map_or("the driver", |it| it.function.name))),
        }
    }
}
