//! A shrunk program as an ordinary case: only what leads to the failure, with the call under test and its rule.

use std::collections::HashMap;

use cl_errata_case::case::{
    Action, Argument, BinaryOp, Block, BlockKind, Call, Case, Expectation, Expected, Expr, Pass, Requirement, Script,
    Slot, Step,
};
use cl_errata_spec::{
    Code, Function, Returns, Version,
    rules::{Ledger, RuleId},
};
use itertools::Itertools;

use super::Defect;
use crate::program::{Failure, Note, Part, Program, Symptom};

/// A case covers the first of these that its function promises.
const GUARANTEES: [&str; 23] = [
    "moves-exact-bytes",
    "copies-exact-range",
    "fills-exact-range",
    "replay-moves-exact-bytes",
    "migration-keeps-contents",
    "mapping-shows-contents",
    "runs-every-work-item",
    "holds-host-data",
    "shares-parent-storage",
    "kernel-gets-pointer",
    "argument-replaced",
    "clone-is-independent",
    "object-outlives-release",
    "event-outlives-release",
    "released-queue-finishes",
    "context-outlives-release",
    "describes-object",
    "legal-source-builds",
    "waits-for-events",
    "blocks-until-complete",
    "flushes-queue",
    "reference-count",
    "outputs-optional",
];
/// For a race.
const ROUNDS: i128 = 200;

pub struct Writing<'a> {
    program: &'a Program,
    failure: &'a Failure,
    ledger: &'a Ledger,
    culprit: Option<Function>,
    particulars: String,
}

impl<'a> Writing<'a> {
    pub fn new(program: &'a Program, failure: &'a Failure, defect: &Defect, ledger: &'a Ledger) -> Self {
        let mut writing =
            Self { program, failure, ledger, culprit: defect.culprit(), particulars: defect.particulars() };
        match (&failure.symptom, program.notes.get(failure.step)) {
            (Symptom::Refusal(..) | Symptom::Misuse(_), _) => writing.culprit = writing.failing_call(),
            (_, Some(Note::Promise(promise))) => writing.culprit = Some(promise.function),
            _ => {}
        }
        writing
    }

    fn failing_call(&self) -> Option<Function> {
        Some(self.program.script().steps.get(self.failure.step)?.call()?.function)
    }

    pub fn title(&self) -> String {
        let report = self.failure.answer.as_ref().map(ToString::to_string).filter(|death| death.contains("Sanitizer"));
        let report = report.map(|death| death.replace("crash:", ":")).unwrap_or_default();
        let particulars = if self.particulars.is_empty() { String::new() } else { format!(" [{}]", self.particulars) };
        format!("{}{report}{particulars}", self.fault())
    }

    fn fault(&self) -> String {
        let Failure { symptom, step, answer, mismatch, .. } = self.failure;
        let (culprit, answer) = (self.culprit.map_or("a call", |it| it.name), answer.iter().format(""));
        let dies = |verb| match self.failing_call().filter(|function| Some(*function) == self.culprit) {
            Some(_) => format!("{culprit} {verb} on a valid call"),
            None => format!("after {culprit}, the driver {verb}"),
        };
        match (symptom, self.program.notes.get(*step)) {
            (Symptom::Crash, _) => dies("crashes"),
            (Symptom::Hang, _) => dies("hangs"),
            (Symptom::Refusal(..), _) => format!("{culprit} refuses a valid call with {answer}"),
            (Symptom::Misuse(rule), _) => {
                let says = self.ledger.get(*rule).map_or("", |rule| &rule.says);
                let does = match (self.failure.answer.as_ref().and_then(|it| it.code()), rule.code) {
                    (Some(Code::SUCCESS), _) => "accepts a call".to_owned(),
                    (got, required) if got == required => "leaves an object or an event".to_owned(),
                    (_, required) => format!("gives {answer}, not {},", required.iter().format("")),
                };
                format!("{culprit} {does} where {}{}", says[..1].to_lowercase(), &says[1..])
            }
            (_, Some(Note::Promise(promise))) => {
                format!("{}{}", promise.fault, mismatch.iter().format_with("", |it, f| f(&format_args!(": {it}"))))
            }
            (_, note) => {
                let what = if let Some(Note::Bytes(what)) = note { what } else { "memory" };
                match mismatch.as_ref().and_then(|mismatch| mismatch.wrong_bytes) {
                    Some(1) => format!("after {culprit}, a byte of {what} is wrong"),
                    count => format!(
                        "after {culprit}, {}bytes of {what} are wrong",
                        count.map(|it| format!("{it} ")).unwrap_or_default()
                    ),
                }
            }
        }
    }

    /// Such as `migrate-mem-objects-wrong-bytes`.
    pub fn stem(&self) -> String {
        let name =
            self.culprit.map_or("clProgram", |it| it.name).trim_start_matches("cl").trim_start_matches("Enqueue");
        let letters = name.chars().collect_vec();
        let begins_word = |at: usize| {
            at > 0
                && letters[at].is_uppercase()
                && (letters[at - 1].is_lowercase() || letters.get(at + 1).is_some_and(|it| it.is_lowercase()))
        };
        let words: String = (0..letters.len())
            .flat_map(|at| begins_word(at).then_some('-').into_iter().chain(letters[at].to_lowercase()))
            .collect();
        let ending = match self.failure.symptom {
            Symptom::WrongBytes => "wrong-bytes",
            Symptom::Crash => "crashes",
            Symptom::Hang => "hangs",
            Symptom::Refusal(..) => "refused",
            Symptom::BrokenPromise(_) => "wrong",
            Symptom::Misuse(_) => "misused",
        };
        format!("{words}-{ending}")
    }

    /// The shortest first: up to the failure, the whole program, and that over and over.
    pub fn cases(&self) -> Vec<Case> {
        let steps = self.program.notes.len();
        let mut cases = vec![self.case((self.failure.step + 1).min(steps), false), self.case(steps, false)];
        cases.extend(self.program.body.map(|_| self.case(steps, true)));
        cases.retain(observes_anything);
        cases.dedup_by(|a, b| a.script.steps.len() == b.script.steps.len());
        cases
    }

    fn case(&self, length: usize, repeats: bool) -> Case {
        let (Program { case, notes, body, .. }, failure) = (self.program, self.failure);
        let mut script = case.script.clone();
        let tested = (0..length).rfind(|at| {
            let is_culprit = script.steps[*at].call().is_some_and(|call| Some(call.function) == self.culprit);
            is_culprit && *at <= failure.step && (matches!(notes[*at], Note::Call(..)) || *at == failure.step)
        });
        // A driver's own thread may die at any later call.
        let is_death = matches!(failure.symptom, Symptom::Crash | Symptom::Hang);
        let first_acting = notes.iter().position(|note| matches!(note, Note::Call(Part::Acts, _))).unwrap_or(length);
        let first_observed = tested.unwrap_or(0).min(first_acting).min(failure.step);
        for (at, step) in script.steps.iter_mut().enumerate() {
            step.only.take_if(|_| at + 1 == length);
            if let (Action::Call(call), Note::Call(..)) = (&mut step.action, &notes[at])
                && (Some(at) == tested || is_death && at >= first_observed)
            {
                expect_success(call);
                call.covers.extend(self.guarantee_of(call).filter(|_| Some(at) == tested));
            }
        }
        let is_needed = |at: usize| match &script.steps[at].action {
            Action::Check { condition, .. } => at == failure.step || condition.reads_a_callback() || repeats,
            Action::Pause { .. } => !repeats,
            _ => true,
        };
        let mut kept = (0..notes.len()).map(|at| at < length && is_needed(at)).collect_vec();
        drop_unread(&mut script, &mut kept, length < notes.len());
        for at in (0..kept.len()).filter(|at| script.steps[*at].block().is_some()) {
            kept[at] &= kept[script.body_of(at)].contains(&true);
        }
        retain_steps(&mut script, &kept);
        if let Some(body) = body.filter(|_| repeats) {
            repeat_from(&mut script, kept[..body].iter().filter(|is_kept| **is_kept).count());
        }
        script.requires = self.program.requires();
        let title = self.title();
        let about = if title.starts_with("cl") { title } else { title[..1].to_uppercase() + &title[1..] };
        Case { about, script: number_names(script), ..case.clone() }
    }

    fn guarantee_of(&self, call: &Call) -> Option<RuleId> {
        let promised = if let Some(Note::Promise(promise)) = self.program.notes.get(self.failure.step) {
            Some(promise.guarantee)
        } else {
            None
        };
        let guarantees =
            || self.ledger.of(call.function).filter(|rule| rule.id.is_guarantee() && rule.reason.is_none());
        let named = |name: &str| guarantees().find(|rule| rule.name.as_deref() == Some(name));
        let has_data = call.function.position("host_ptr").is_some_and(|at| call.arguments[at].constant().is_none());
        promised
            .into_iter()
            .chain(GUARANTEES)
            .filter(|name| has_data || *name != "holds-host-data")
            .find_map(named)
            .map(|rule| rule.id)
    }
}

impl Program {
    /// All of it, with every call under test.
    pub fn as_case(&self) -> Option<Case> {
        let mut script = Script { requires: self.requires(), ..self.script().clone() };
        for (step, note) in script.steps.iter_mut().zip(&self.notes) {
            if let (Action::Call(call), Note::Call(..)) = (&mut step.action, note) {
                expect_success(call);
            }
        }
        Some(Case { script: number_names(script), ..self.case.clone() }).filter(observes_anything)
    }

    /// Only their text is printed, and the loader compiles that.
    fn requires(&self) -> Vec<Requirement> {
        self.requirements.iter().map(|text| Requirement { condition: Expr::Number(1), text: text.clone() }).collect()
    }
}

/// A built-in fixture's steps are not printed.
fn observes_anything(Case { script, .. }: &Case) -> bool {
    let is_observed =
        |step: &Step| step.call().map_or(matches!(step.action, Action::Check { .. }), |it| it.expect.is_some());
    let is_own = |at: &usize| script.names.fixtures.iter().all(|fixture| fixture.steps.start != *at);
    (0..script.steps.len()).filter(is_own).any(|at| is_observed(&script.steps[at]))
}

fn expect_success(call: &mut Call) {
    let gives_code = call.function.returns != Returns::Address || call.arguments.contains(&Argument::Errcode);
    let expected = if gives_code { Expected::Codes(vec![Code::SUCCESS]) } else { Expected::NonNull };
    call.expect = Some(Expectation(vec![(Version::FIRST, expected)]));
}

/// Drops each `let` that nothing reads, perhaps such objects too, and puts memory that one call reads in that call.
fn drop_unread(script: &mut Script, kept: &mut [bool], drops_objects: bool) {
    for at in (0..kept.len()).rev() {
        let is_fixture = script.names.fixtures.iter().any(|fixture| fixture.steps.start == at);
        let (slot, value) = match script.steps[at].action.clone() {
            Action::Let { slot, value } => (slot, value),
            Action::Call(Call { result: Some(slot), expect: None, release: Some(_), .. })
                if drops_objects && !is_fixture =>
            {
                (slot, Expr::Null)
            }
            _ => continue,
        };
        let reads = |step: &Step| {
            [Pass::Control, Pass::Misuse]
                .map(|pass| step.inputs(pass).iter().flat_map(|it| it.variables()).filter(|it| *it == slot).count())
        };
        let readers =
            (at..kept.len()).filter(|reader| kept[*reader] && reads(&script.steps[*reader]) != [0, 0]).collect_vec();
        kept[at] &= match readers[..] {
            [] => false,
            [only] if value.bytes_made().is_some() && reads(&script.steps[only]) == [1, 1] => {
                !put_into(&mut script.steps[only], slot, &value)
            }
            _ => true,
        };
    }
}

fn put_into(step: &mut Step, slot: Slot, value: &Expr) -> bool {
    let Action::Call(call) = &mut step.action else { return false };
    call.arguments.iter_mut().any(|argument| {
        let place = match argument {
            Argument::Value(Expr::Binary(BinaryOp::Add, pointer, _)) => &mut **pointer,
            Argument::Value(pointer) => pointer,
            _ => return false,
        };
        (*place == Expr::Variable(slot)).then(|| *place = value.clone()).is_some()
    })
}

fn retain_steps(script: &mut Script, kept: &[bool]) {
    let count = |range: std::ops::Range<usize>| kept[range].iter().filter(|is_kept| **is_kept).count();
    script.names.fixtures.iter_mut().for_each(|it| it.steps = count(0..it.steps.start)..count(0..it.steps.end));
    for (at, step) in script.steps.iter_mut().enumerate() {
        if let Action::Block(block) = &mut step.action {
            block.length = count(at + 1..at + 1 + block.length);
        }
    }
    let mut kept = kept.iter();
    script.steps.retain(|_| kept.next() == Some(&true));
}

/// Puts the steps from here on in a loop, within the threads if there are any.
fn repeat_from(script: &mut Script, start: usize) {
    if let Some(Action::Block(threads)) = start.checked_sub(1).map(|before| &mut script.steps[before].action) {
        threads.length += 1;
    }
    let block =
        Block { kind: BlockKind::Loop(Expr::Number(ROUNDS)), counter: None, length: script.steps.len() - start };
    script.steps.insert(start, Step::of(Action::Block(block)));
}

/// The second `buffer` becomes `buffer2`.
fn number_names(mut script: Script) -> Script {
    let mut counts = HashMap::new();
    for slot in script.steps.iter().flat_map(Step::slots).unique() {
        let name = &mut script.variables[slot.0].name;
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        name.extend((count > 1).then(|| count.to_string()));
    }
    script
}
