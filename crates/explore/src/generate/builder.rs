//! A program as it grows: its steps, and the model that every call goes through.

use std::{cell::RefCell, collections::HashMap, mem};

use cl_errata_case::case::{
    Action, Block, BlockKind, Case, Expr, Fingerprint, Fixture, Names, Script, Slot, Step, ValueType, Variable,
};
use cl_errata_model::{Call, CommandId, Model, Shape, Storage, Traces};
use cl_errata_spec::{Effect, Function, Returns};

use super::{
    Feature, Operation, Style, callbacks::Callback, command_buffers::Recording, commands::Issued, contents::Contents,
    host_memory::Loan, mappings::Mapping, objects::Object, stage::Stage,
};
use crate::{
    device::Device,
    finds::{Avoidance, Trait},
    known::Known,
    notation::Draft,
    program::{Note, Part, Program, Promise},
    recipe::{Choice, Chooser, Move, Recipe},
};

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub device: &'a Device,
    pub known: &'a Known<'a>,
    pub skipped: &'a [Feature],
    pub avoided: &'a [Avoidance],
    pub seed: u64,
    pub style: Style,
}

pub struct Builder<'a> {
    pub setting: Setting<'a>,
    pub model: Model<'a>,
    pub stage: Stage<'a>,
    pub contents: Contents,
    pub choose: Chooser,
    pub errata_met: Vec<&'a str>,
    pub state: State,
    pub text: Text,
    moves: Vec<Move>,
}

/// What the program has made, and what is under way.
#[derive(Default)]
pub struct State {
    pub objects: Vec<Object>,
    /// Those of the context, unless it has only the device under test.
    pub sub_devices: Vec<Slot>,
    pub issued: Vec<Issued>,
    pub mappings: Vec<Mapping>,
    /// The maps whose unmaps have been enqueued.
    pub closed_maps: Vec<(Storage, CommandId)>,
    pub loans: Vec<Loan>,
    pub callbacks: Vec<Callback>,
    pub recordings: Vec<Recording>,
    /// How long each pattern is, from the seed 1 on.
    pub patterns: Vec<usize>,
    /// 0 if the program has only the main one.
    pub threads: u8,
    pub may_spoil: bool,
    /// A trigger goes by the queues that there are, and a later one could overtake a blocking write that it let pass.
    pub takes_no_more_queues: bool,
    /// The number of the move that is being made.
    pub move_number: usize,
    only_creates: bool,
    /// Of the program as a whole, and then of this move's operands.
    pub traits: Vec<Trait>,
    pub part: Option<Part>,
}

/// The script so far.
#[derive(Default)]
pub struct Text {
    /// What is made before any thread starts, such as fixtures.
    pub prelude: Vec<(Step, Note)>,
    pub body: Vec<(Step, Note)>,
    pub variables: Vec<Variable>,
    pub names: Names,
    pub requirements: Vec<String>,
    /// While it is set, steps go to the prelude, and with a key a worker makes them only once.
    hoisting: Option<Option<String>>,
}

/// What a call left.
#[derive(Clone, Copy)]
pub struct Made {
    pub result: Option<Slot>,
    pub command: Option<CommandId>,
}

impl<'a> Builder<'a> {
    pub fn new(setting: Setting<'a>, traces: &'a Traces) -> Self {
        let (contents, choose, errata_met, state, text, moves) = Default::default();
        let (model, stage) = (Model::new(traces), Stage::new(setting.device));
        Self { setting, model, stage, contents, choose, errata_met, state, text, moves }
    }

    pub fn play_next(&mut self, operation: Operation, choices: Vec<Choice>) {
        self.play(Move { number: self.state.move_number + 1, operation, choices, only_creates: false });
    }

    pub fn play(&mut self, Move { number, operation, choices, only_creates }: Move) {
        if self.state.objects.is_empty() && operation != Operation::SetUp {
            return;
        }
        let (steps, callbacks) = (self.text.prelude.len() + self.text.body.len(), self.state.callbacks.len());
        let (patterns, variables) = (self.state.patterns.len(), self.text.variables.len());
        (self.state.move_number, self.state.only_creates, self.choose.given) = (number, only_creates, choices);
        operation.apply(self);
        self.state.only_creates = false;
        self.look_at_what_has_ended();
        let mut choices = mem::take(&mut self.choose.made);
        choices.retain(|choice| choice.value != 0);
        self.state.traits.retain(Trait::is_of_program);
        if self.text.prelude.len() + self.text.body.len() > steps || self.state.callbacks.len() != callbacks {
            self.moves.push(Move { number, operation, choices, only_creates });
        } else {
            // The move is left out of the recipe, so it must leave no trace.
            self.state.patterns.truncate(patterns);
            self.text.variables.truncate(variables);
        }
    }

    pub fn allows(&self, feature: Feature) -> bool {
        !self.setting.skipped.contains(&feature)
    }

    /// Notes what the program relies on, if the device has it.
    pub fn requires(&mut self, is_offered: bool, requirement: impl Into<String>) -> Option<()> {
        let requirement = is_offered.then(|| requirement.into())?;
        if !self.text.requirements.contains(&requirement) {
            self.text.requirements.push(requirement);
        }
        Some(())
    }

    /// `None` if the device is known to break this guarantee of the function.
    pub fn trusts(&mut self, function: Function, guarantee: &str) -> Option<()> {
        let breaker = self.setting.known.breaker_of(function, guarantee);
        self.errata_met.extend(breaker);
        breaker.is_none().then_some(())
    }

    /// The calls that `work` makes have this part in the program.
    pub fn playing<T>(&mut self, part: Part, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.part.replace(part);
        let done = work(self);
        self.state.part = outer;
        done
    }

    /// The choices that `work` makes are about this operand.
    pub fn about<T>(&mut self, operand: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.choose.operand, operand);
        let done = work(self);
        self.choose.operand = outer;
        done
    }

    pub fn hoisted<T>(&mut self, shared_as: Option<&str>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.text.hoisting.replace(shared_as.map(str::to_owned));
        let done = self.playing(Part::Serves, work);
        self.text.hoisting = outer;
        done
    }

    /// The prelude's last step is what this built-in fixture does.
    pub fn name_fixture(&mut self, slot: Slot) {
        let (steps, fixtures) = (self.text.prelude.len(), &mut self.text.names.fixtures);
        fixtures.push(Fixture { slot, steps: steps - 1..steps, next: fixtures.len() + 1, is_built_in: true });
    }

    pub fn variable(&mut self, name: &str, value_type: ValueType) -> Slot {
        self.text.variables.push(Variable { name: name.to_owned(), value_type });
        Slot(self.text.variables.len() - 1)
    }

    pub fn push(&mut self, action: Action, note: Note) {
        let Text { prelude, body, hoisting, .. } = &mut self.text;
        let shared_as = hoisting.as_mut().and_then(Option::as_mut).map(|key| {
            key.push('+');
            key.clone()
        });
        if hoisting.is_some() { prelude } else { body }.push((Step { shared_as, ..Step::of(action) }, note));
    }

    pub fn bind(&mut self, name: &str, value_type: ValueType, value: Expr) -> Slot {
        let (slot, made_up) = (self.variable(name, value_type), self.stage.value(&value));
        self.stage.set(slot, made_up);
        self.push(Action::Let { slot, value }, Note::None);
        slot
    }

    pub fn promise(&mut self, promise: Promise, label: impl Into<String>, condition: Expr) {
        if self.trusts(promise.function, promise.guarantee).is_some() {
            self.push(Action::Check { condition, label: label.into() }, Note::Promise(promise));
        }
    }

    /// Gives a wrong driver the time to do what it must not.
    pub fn pause(&mut self) {
        let milliseconds = if self.setting.style == Style::Reading { 50 } else { 1 };
        self.push(Action::Pause { milliseconds }, Note::None);
    }

    /// Asks the model about a call that is not made yet.
    pub fn probe<T>(&mut self, draft: &Draft, ask: impl FnOnce(&Call) -> T) -> T {
        thread_local!(static SHAPES: RefCell<HashMap<Function, Shape>> = RefCell::default());
        let (function, words) = (draft.0.function, self.stage.words(&draft.0));
        SHAPES.with_borrow_mut(|shapes| {
            let shape = shapes.entry(function).or_insert_with(|| Shape::of(function));
            ask(&Call::new(&self.model, &self.stage, shape, &words))
        })
    }

    /// What sets the call that is being made apart from the plainest one of its function.
    pub fn traits(&self) -> Vec<Trait> {
        let own = self.choose.made.iter().filter(|choice| choice.key.operand == self.choose.operand);
        let is_main = self.choose.operand.is_empty();
        let others = self.state.traits.iter().filter(|it| is_main || it.is_of_program()).copied();
        own.filter_map(Trait::of).chain(others).collect()
    }

    /// `None` unless the device has the call, it breaks no rule, and it sets off no defect that is known.
    pub fn admit(&mut self, draft: &Draft) -> Option<Avoidance> {
        let (Setting { device, known, avoided, .. }, function) = (self.setting, draft.0.function);
        (device.has(function) && (creates(function) || !self.state.only_creates || self.text.hoisting.is_some()))
            .then_some(())?;
        let met = self.probe(draft, |call| {
            known.rules[&function].holding_in(call).is_empty().then(|| known.triggers[&function].holding_in(call))
        })?;
        self.errata_met.extend(met.iter().map(|trigger| &*trigger.rule));
        let call = Avoidance { function: Some(function), traits: self.traits() };
        (met.is_empty() && !avoided.iter().any(|avoidance| avoidance.covers(&call))).then_some(call)
    }

    pub fn call(&mut self, draft: Draft) -> Option<Made> {
        self.call_giving(draft, 0)
    }

    /// Makes a call that returns an object or an allocation, and names that.
    pub fn create(&mut self, name: &str, mut draft: Draft) -> Option<Slot> {
        let (value_type, made_up) = match draft.0.function.returns {
            Returns::Object(kind) => (ValueType::Handle(kind), self.stage.new_handle()),
            _ => (ValueType::Pointer, self.stage.new_address()),
        };
        draft.0.result = Some(self.variable(name, value_type));
        self.call_giving(draft, made_up)?.result
    }

    /// `result` is what the model is told that the call returns.
    pub fn call_giving(&mut self, draft: Draft, result: usize) -> Option<Made> {
        let (traits, function) = (self.admit(&draft)?, draft.0.function);
        let part = self.state.part.unwrap_or(if creates(function) { Part::Creates } else { Part::Acts });
        if part != Part::Serves {
            self.perhaps_spoil(&draft);
        }
        let command = self.probe(&draft, |call| {
            let begun = call.begin(None);
            call.end(begun, result, true);
            begun.command()
        });
        let made = Made { result: draft.0.result, command };
        made.result.into_iter().for_each(|slot| self.stage.set(slot, result));
        self.push(Action::Call(draft.0), Note::Call(part, traits));
        Some(made)
    }

    pub fn finish(self) -> Program {
        let Text { mut prelude, body, variables, names, requirements, .. } = self.text;
        if self.state.threads > 0 && !body.is_empty() {
            let block = Block { kind: BlockKind::Threads(self.state.threads), counter: None, length: body.len() };
            prelude.push((Step::of(Action::Block(block)), Note::None));
        }
        let is_simple = names.callbacks.is_empty() && body.iter().all(|(step, _)| step.only.is_none());
        let repeatable = (is_simple && self.state.objects[0].is_fixture).then_some(prelude.len());
        let (steps, notes): (Vec<Step>, _) = prelude.into_iter().chain(body).unzip();
        let script = Script { steps, variables, callbacks: names.callbacks.len() as u8, names, ..Script::default() };
        let case = Case {
            id: format!("explore/seed-{}", self.setting.seed),
            about: format!("The program of seed {}", self.setting.seed),
            fingerprint: Fingerprint::of(&script, None, false),
            script,
            ..Case::default()
        };
        Program {
            recipe: Recipe { seed: self.setting.seed, moves: self.moves },
            case,
            notes,
            requirements,
            body: repeatable,
        }
    }
}

fn creates(function: Function) -> bool {
    matches!(function.returns, Returns::Object(_)) || function.does(Effect::Allocates)
}
