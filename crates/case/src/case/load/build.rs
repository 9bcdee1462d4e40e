//! Builds a script from steps: keeps track of names, and inlines fixtures, sequences and capabilities.

use std::{collections::HashMap, sync::Arc};

use super::{
    definitions::{Definitions, Sort},
    diagnostics::Diagnostics,
    implied::implied_capabilities,
    kernel_files::KernelFiles,
    node::{MAX_DEPTH, Node, Value},
    syntax::{self, Complaint, Syntax},
    typing::{self, Scope, Typed},
};
use crate::{
    case::{
        Action, Aftermath, Blob, Expr, Fixture, Pass, Requirement, Script, Slot, Step, UnaryOp, ValueType, Variable,
        operator::in_range,
    },
    spec::{Type, rules::Ledger},
};

pub(super) const MAX_STEPS: usize = 1000;
/// Checking an expression enters the fixtures and capabilities that it names, all on one stack.
const MAX_LEVELS: usize = 300;

#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub definitions: &'a Definitions<'a>,
    pub diagnostics: &'a Diagnostics,
    pub ledger: &'a Ledger,
    pub kernels: &'a KernelFiles<'a>,
}

/// The names visible to the steps being built: the case's own, or those inside one fixture.
pub(super) struct Frame<'a> {
    pub definitions: &'a Definitions<'a>,
    pub variables: HashMap<String, Slot>,
    /// The shared fixture being built, and how many steps it has so far.
    pub shared: Option<(String, usize)>,
    /// The steps so far of each block being built, outermost first. A fixture has a frame of its own, so it is made
    /// before the block that mentions it.
    pub open_blocks: Vec<Vec<Step>>,
    /// Requirements are decided before any object exists.
    device_facts_only: bool,
    pub in_fixture: bool,
}

impl<'a> Frame<'a> {
    fn new(definitions: &'a Definitions<'a>) -> Self {
        let (variables, shared, open_blocks) = Default::default();
        Self { definitions, variables, shared, open_blocks, device_facts_only: false, in_fixture: false }
    }
}

/// When a step runs, and what it shows.
#[derive(Default)]
pub(super) struct Guards {
    pub when: Option<Expr>,
    pub only: Option<Pass>,
    pub shows: Option<Aftermath>,
}

pub struct Builder<'a> {
    pub(super) around: Surroundings<'a>,
    pub(super) script: Script,
    pub(super) frame: Frame<'a>,
    /// By layer and name. `None` while its steps are being built.
    fixtures: HashMap<String, Option<Typed>>,
    pub(super) depth: usize,
    /// Of the expressions being checked, together.
    levels: usize,
    /// Steps and capabilities met so far, which bounds the work that nesting can multiply.
    pub(super) expansions: usize,
}

impl<'a> Builder<'a> {
    pub fn new(around: Surroundings<'a>) -> Self {
        let (script, fixtures) = Default::default();
        let frame = Frame::new(around.definitions);
        Self { around, script, frame, fixtures, depth: 0, levels: 0, expansions: 0 }
    }

    pub fn finish(mut self) -> Script {
        implied_capabilities(&self.script).into_iter().for_each(|name| self.imply(name));
        self.script.steps.shrink_to_fit();
        self.script
    }

    /// Takes the project's own definition, whatever a user's folder means by the name.
    fn imply(&mut self, capability: &str) {
        let built_in = std::iter::successors(Some(self.around.definitions), |layer| layer.outer).last();
        let Some((node, layer)) = built_in.and_then(|layer| layer.find(Sort::Capability, capability)) else { return };
        let frame = Frame { device_facts_only: true, ..Frame::new(layer) };
        let condition = self.inside(frame, |builder| builder.expression(node).expr);
        if self.script.requires.iter().all(|stated| stated.condition != condition) {
            self.script.implied.push(Requirement { condition, text: capability.to_owned() });
        }
    }

    pub fn require(&mut self, node: &Node) {
        let frame = Frame { device_facts_only: true, ..Frame::new(self.frame.definitions) };
        let condition = self.inside(frame, |builder| builder.expression(node).expr);
        let text = if let Value::Text(text) = &node.value { text.trim().to_owned() } else { "false".to_owned() };
        let is_new = self.script.requires.iter().all(|earlier| earlier.condition != condition);
        if is_new && condition.constant().is_none_or(|holds| holds == 0) {
            self.script.requires.push(Requirement { condition, text });
        }
    }

    /// Whether the case is for devices that lack something, so that no valid call may exist.
    pub(super) fn requires_a_lack(&self) -> bool {
        fn is_lack(condition: &Expr) -> bool {
            use crate::case::BinaryOp::{And, Equal, Less, Or};
            match condition {
                Expr::Unary(UnaryOp::Not, _) | Expr::Binary(Less, ..) => true,
                Expr::Binary(Equal, _, right) => right.constant() == Some(0),
                Expr::Binary(And | Or, left, right) => is_lack(left) || is_lack(right),
                _ => false,
            }
        }
        self.script.requires.iter().any(|requirement| is_lack(&requirement.condition))
    }

    pub(super) fn push(&mut self, action: Action, guards: &Guards) {
        let shared_as = self.frame.shared.as_mut().map(|(key, steps)| {
            *steps += 1;
            format!("{key}#{steps}")
        });
        self.open_steps().push(Step {
            action,
            when: guards.when.clone(),
            only: guards.only,
            shows: guards.shows,
            shared_as,
        });
    }

    /// Where the next step goes.
    pub(super) fn open_steps(&mut self) -> &mut Vec<Step> {
        self.frame.open_blocks.last_mut().unwrap_or(&mut self.script.steps)
    }

    pub(super) fn text_under(&self, node: &Node, key: &str) -> Option<String> {
        node.get(key)?.text(self.around.diagnostics).map(str::to_owned)
    }

    /// The variable that the step's `let` names, if it has one.
    pub(super) fn bind_result(&mut self, step: &Node, value_type: ValueType, guards: &Guards) -> Option<Slot> {
        let name = self.name_in(step.get("let")?)?;
        Some(self.bind(name, value_type, guards))
    }

    pub(super) fn name_in<'n>(&self, node: &'n Node) -> Option<&'n str> {
        let name = node.text(self.around.diagnostics)?;
        if name.starts_with(|c: char| c.is_ascii_digit())
            || name.is_empty()
            || !name.chars().all(syntax::is_name_character)
        {
            self.around.diagnostics.error(node.span, format!("`{name}` cannot be a name: use letters, digits and `_`"));
        }
        Some(name)
    }

    /// Keeps the name of a step that was rejected from being reported as unknown, too.
    pub(super) fn bind_reported(&mut self, step: &Node) {
        self.bind_result(step, ValueType::Any, &Guards::default());
    }

    pub(super) fn bind(&mut self, name: &str, value_type: ValueType, guards: &Guards) -> Slot {
        // If the step may not run, the name must keep its earlier value.
        let may_not_run = guards.when.is_some() || guards.only.is_some();
        if let Some(&slot) = self.frame.variables.get(name) {
            let earlier = &mut self.script.variables[slot.0].value_type;
            if may_not_run && *earlier == ValueType::Null {
                *earlier = value_type;
            }
            if *earlier == value_type || may_not_run {
                return slot;
            }
        }
        let slot = Slot(self.script.variables.len());
        self.script.variables.push(Variable { name: name.to_owned(), value_type });
        self.frame.variables.insert(name.to_owned(), slot);
        slot
    }

    pub(super) fn expression(&mut self, node: &Node) -> Typed {
        let diagnostics = self.around.diagnostics;
        let typed = match &node.value {
            Value::Boolean(flag) => Some(Typed::integer(Expr::Number((*flag).into()))),
            Value::Integer(value) => in_range(Some(*value))
                .map(|value| Typed::integer(Expr::Number(value)))
                .map_err(|error| diagnostics.error(node.span, error.to_string()))
                .ok(),
            Value::Text(text) => {
                let checked = syntax::parse(text).and_then(|syntax| self.check(&syntax));
                checked.map_err(|complaint| self.complain(node, text, complaint)).ok()
            }
            _ => node.mistyped("an integer or an expression", diagnostics),
        };
        typed.unwrap_or_else(Typed::reported)
    }

    fn check(&mut self, syntax: &Syntax) -> Result<Typed, Complaint> {
        let levels = syntax.levels();
        if self.levels + levels > MAX_LEVELS {
            let message = format!("with the expressions that lead here, this is over {MAX_LEVELS} operators deep");
            return Err(syntax.complaint(message));
        }
        self.levels += levels;
        let typed = typing::check(syntax, self);
        self.levels -= levels;
        typed
    }

    pub(super) fn expression_as(&mut self, node: &Node, wanted: Type) -> Expr {
        self.expression(node).passed_as(wanted).unwrap_or_else(|message| {
            self.around.diagnostics.error(node.span, message);
            Typed::reported().expr
        })
    }

    pub(super) fn complain(&self, node: &Node, text: &str, complaint: Complaint) {
        let diagnostics = self.around.diagnostics;
        diagnostics.error(diagnostics.within(node.span, text, complaint.place), complaint.message);
    }

    fn inside<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.frame = outer;
        result
    }

    /// Adds the fixture's steps, the first time that the case mentions it.
    fn fixture(&mut self, name: &str, fixture: &Node, layer: &'a Definitions<'a>) -> Result<Typed, String> {
        let diagnostics = self.around.diagnostics;
        let is_shared = fixture.get("shared").and_then(|node| match node.value {
            Value::Boolean(flag) => Some(flag),
            _ => node.mistyped("a boolean", diagnostics),
        }) == Some(true);
        if self.frame.device_facts_only {
            return Err(format!("`{name}` is an object, which a requirement cannot use; a `require` step can"));
        }
        if self.frame.shared.is_some() && !is_shared {
            return Err(format!("a shared fixture outlives `{name}`, which is not shared"));
        }
        let key = format!("{}:{name}", layer.label);
        if let Some(made) = self.fixtures.get(&key) {
            return made.clone().ok_or_else(|| format!("the fixture `{name}` needs itself"));
        }
        self.fixtures.insert(key.clone(), None);
        let frame = Frame { shared: is_shared.then(|| (key.clone(), 0)), in_fixture: true, ..Frame::new(layer) };
        let (reported, first_step, index) =
            (diagnostics.count(), self.script.steps.len(), self.script.names.fixtures.len());
        let made = self.inside(frame, |builder| {
            fixture.all("requires").into_iter().for_each(|condition| builder.require(condition));
            fixture.all("steps").into_iter().for_each(|step| builder.step(step));
            builder.variable(name)
        });
        if made.is_none() && diagnostics.count() == reported && self.expansions <= MAX_STEPS {
            diagnostics.error(fixture.span, format!("no step of this fixture has `let = \"{name}\"`"));
        }
        let made = made.unwrap_or_else(Typed::reported);
        if let Expr::Variable(slot) = made.expr {
            let (steps, fixtures) = (first_step..self.script.steps.len(), &mut self.script.names.fixtures);
            // Those that it mentioned were listed first, and each now moves up by one.
            fixtures[index..].iter_mut().for_each(|inner| inner.next += 1);
            fixtures
                .insert(index, Fixture { slot, steps, next: fixtures.len() + 1, is_built_in: layer.outer.is_none() });
        }
        self.fixtures.insert(key, Some(made.clone()));
        Ok(made)
    }

    pub(super) fn has_variable(&self, name: &str) -> bool {
        self.frame.variables.contains_key(name)
    }

    fn variable(&self, name: &str) -> Option<Typed> {
        let slot = *self.frame.variables.get(name)?;
        Some(Typed { expr: Expr::Variable(slot), value_type: self.script.variables[slot.0].value_type })
    }
}

impl Scope for Builder<'_> {
    fn value(&mut self, name: &str) -> Result<Option<Typed>, String> {
        if let Some(variable) = self.variable(name) {
            return Ok(Some(variable));
        }
        let definitions = self.frame.definitions;
        let (fixture, capability) = (definitions.find(Sort::Fixture, name), definitions.find(Sort::Capability, name));
        if fixture.or(capability).is_some() && self.depth >= MAX_DEPTH {
            return Err(format!("fixtures and capabilities may nest at most {MAX_DEPTH} deep"));
        }
        if let Some((fixture, layer)) = fixture {
            return self.fixture(name, fixture, layer).map(Some);
        }
        let Some((condition, layer)) = capability else { return Ok(None) };
        self.expansions += 1;
        if self.expansions > MAX_STEPS {
            return Err(format!("a case may use at most {MAX_STEPS} steps and capabilities"));
        }
        let frame = Frame { device_facts_only: true, ..Frame::new(layer) };
        let typed = self.inside(frame, |builder| builder.expression(condition));
        let own = &mut self.script.names.capabilities;
        if layer.outer.is_some() && own.iter().all(|(known, _)| known != name) {
            own.push((name.to_owned(), typed.expr.clone()));
        }
        Ok(Some(typed))
    }

    /// Not private to a fixture: a case may read the callback of a context that it did not make.
    fn callback(&self, name: &str) -> Option<u8> {
        self.script.names.callbacks.iter().position(|known| known == name)?.try_into().ok()
    }

    fn file(&mut self, name: &str) -> Result<Arc<Blob>, String> {
        // The project's own fixtures must get the project's own kernels, whatever a user's folder holds.
        let is_built_in = self.frame.definitions.outer.is_none();
        self.around.kernels.find(name, is_built_in)
    }

    fn diagnostics(&self) -> &Diagnostics {
        self.around.diagnostics
    }

    fn names(&self) -> Vec<String> {
        let defined = [Sort::Fixture, Sort::Capability].map(|sort| self.frame.definitions.names(sort)).concat();
        let mut names: Vec<String> = self.frame.variables.keys().cloned().collect();
        names.sort();
        names.extend(defined.into_iter().map(str::to_owned));
        names
    }
}
