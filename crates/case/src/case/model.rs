//! A checked case: plain data, with every name resolved and every fixture inlined.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Argument, Block, BlockKind, Call, Expr, Fingerprint, Validity, ValueType};
use crate::spec::{Effect, Function, Handle, Type, rules::RuleId};

pub const MAX_CALLBACKS: u8 = 8;
/// No OpenCL callback has more parameters.
pub const CALLBACK_ARGUMENTS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// `stem/name`
    pub id: String,
    pub about: String,
    /// Equal for cases that make one mistake, or one valid use: the file's own key, or else the family's case that this is.
    pub situation: Option<String>,
    pub note: Option<String>,
    pub links: Vec<String>,
    pub tags: Vec<Tag>,
    pub covers: Vec<RuleId>,
    /// What each of those says.
    pub rule_words: Vec<String>,
    pub script: Script,
    /// Runs afterwards, in a fresh process.
    pub new_process: Option<Script>,
    pub fingerprint: Fingerprint,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Tag {
    Fault,
    Hazard,
    Isolate,
    InBounds,
    Loader,
    Unsupported,
    Malformed,
    Slow,
    Failure,
    Opening,
}

/// What a step shows of the state that a fault leaves behind.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Aftermath {
    EventStatus,
    NearbyMemoryChanged,
    EventCallbackFired,
    ContextCallbackFired,
    SameQueue,
    NewQueue,
    ReadOnNewQueue,
    NewContext,
    NewProcess,
}

impl Case {
    pub fn stem(&self) -> &str {
        self.id.split_once('/').map_or("", |(stem, _)| stem)
    }

    pub fn name(&self) -> &str {
        self.id.split_once('/').map_or("", |(_, name)| name)
    }

    /// The id without the labels of its sweeps.
    pub fn sweep(&self) -> &str {
        let name_starts = self.id.len() - self.name().len();
        self.name().find('.').map_or(&self.id, |dot| &self.id[..name_starts + dot])
    }

    /// The row of its last sweep.
    pub fn row(&self) -> Option<&str> {
        self.name().rsplit_once('.').map(|(_, row)| row)
    }

    /// A sweep is one situation unless its file says otherwise.
    pub fn situation_or_sweep(&self) -> &str {
        self.situation.as_deref().unwrap_or(self.sweep())
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.tags.contains(&tag)
    }

    pub fn needs_own_process(&self) -> bool {
        self.has(Tag::Fault) || self.has(Tag::Hazard) || self.has(Tag::Isolate) || self.new_process.is_some()
    }

    pub fn observed_calls(&self) -> impl Iterator<Item = &Call> {
        self.script.calls().chain(self.new_process.iter().flat_map(Script::calls)).filter(|call| call.expect.is_some())
    }

    /// The call that the case is about: the first that may be required to fail, or else the first observed.
    pub fn principal_call(&self) -> Option<&Call> {
        self.observed_calls().find(|call| call.validity == Validity::Misuse).or_else(|| self.observed_calls().next())
    }
}

/// What one process does for a case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script {
    pub requires: Vec<Requirement>,
    /// What its valid calls need beyond those. They follow from the steps, so they are no part of the fingerprint.
    pub implied: Vec<Requirement>,
    pub steps: Vec<Step>,
    /// Indexed by [`Slot`].
    pub variables: Vec<Variable>,
    /// How many counting callbacks the steps use.
    pub callbacks: u8,
    #[serde(skip)]
    pub names: Names,
}

/// What only printing needs, so no worker is sent it.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// By number.
    pub callbacks: Vec<String>,
    /// In the order of their first mention.
    pub fixtures: Vec<Fixture>,
    /// Those that are not built in.
    pub capabilities: Vec<(String, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Fixture {
    pub slot: Slot,
    /// With the steps of the fixtures that it was the first to mention.
    pub steps: Range<usize>,
    /// The index of the fixture after those.
    pub next: usize,
    pub is_built_in: bool,
}

impl Script {
    /// The least that shows a device to be usable.
    pub fn making_a_context() -> Self {
        let devices = Expr::Array(Type::Handle(Handle::Device), vec![Expr::Device]);
        let values = [Expr::Null, Expr::Number(1), devices, Expr::Null, Expr::Null];
        let function = Function::named("clCreateContext").expect("it is in the signature table");
        let call = Call::valid(function, values.into_iter().map(Argument::Value).chain([Argument::Errcode]).collect());
        Self { steps: vec![Step::of(Action::Call(call))], ..Self::default() }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().filter_map(Step::call)
    }

    /// With no misuse, a control would only repeat the case.
    pub fn has_control(&self) -> bool {
        self.calls().any(|call| !call.misuse.is_empty()) || self.steps.iter().any(|step| step.only.is_some())
    }

    /// After a command is terminated, its whole context is implementation-defined.
    pub fn may_fail_an_event(&self) -> bool {
        self.calls().filter(|call| call.function.does(Effect::SetsUserEvent)).any(|call| {
            [Pass::Control, Pass::Misuse]
                .into_iter()
                .any(|pass| call.argument(1, pass).constant().is_none_or(|status| Type::Int.decode(status as u64) < 0))
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirement {
    pub condition: Expr,
    /// As written, for the reason of a skip.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(pub usize);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// As written; two variables may share one.
    pub name: String,
    pub value_type: ValueType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pass {
    Control,
    Misuse,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    pub when: Option<Expr>,
    pub only: Option<Pass>,
    pub shows: Option<Aftermath>,
    /// For a step of a shared fixture: the key under which a worker keeps its results.
    pub shared_as: Option<String>,
}

impl Step {
    pub fn of(action: Action) -> Self {
        Self { action, when: None, only: None, shows: None, shared_as: None }
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.action {
            Action::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn runs_in(&self, pass: Pass) -> bool {
        match self.action {
            Action::Check { .. } | Action::Record { .. } => pass == Pass::Misuse,
            _ => self.only.is_none_or(|only| only == pass),
        }
    }

    pub fn block(&self) -> Option<&Block> {
        match &self.action {
            Action::Block(block) => Some(block),
            _ => None,
        }
    }

    /// What the step evaluates before it acts, `when` included.
    pub fn inputs(&self, pass: Pass) -> Vec<&Expr> {
        let own = match &self.action {
            Action::Let { value, .. } | Action::Record { value, .. } => vec![value],
            Action::Require { condition, .. } | Action::Check { condition, .. } => vec![condition],
            Action::Write { to, from, bytes } => vec![to, from, bytes],
            Action::Block(Block { kind: BlockKind::Loop(count), .. }) => vec![count],
            Action::Block(_) | Action::Pause { .. } => Vec::new(),
            Action::Call(call) => call.arguments_in(pass).filter_map(Argument::value).collect(),
        };
        self.when.iter().chain(own).collect()
    }

    /// The variables that the step sets.
    pub fn slots(&self) -> Vec<Slot> {
        match &self.action {
            Action::Let { slot, .. } => vec![*slot],
            Action::Block(block) => Vec::from_iter(block.counter),
            Action::Call(call) => {
                let outputs = call.arguments.iter().filter_map(|argument| match argument {
                    Argument::Out(Some((slot, _))) => Some(*slot),
                    _ => None,
                });
                outputs.chain(call.result).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Call(Call),
    Let { slot: Slot, value: Expr },
    Require { condition: Expr, because: String },
    Check { condition: Expr, label: String },
    Record { value: Expr, label: String },
    Write { to: Expr, from: Expr, bytes: Expr },
    Pause { milliseconds: u16 },
    Block(Block),
}
