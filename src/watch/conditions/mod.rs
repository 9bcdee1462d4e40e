//! The rules' conditions, compiled for the injected library.

mod compile;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use itertools::Itertools;

use self::compile::Compiler;
use super::shared::plan::{self, Check, Fact, FunctionPlan, Node, Op, Operator, Options, Passed};
use crate::spec::{
    Function, Handle, Kind, Origin, Returns, Type,
    rules::{Condition, Ledger, Rule, RuleId},
};

/// How far a rule can be evaluated.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    BeforeCall,
    /// Some ways to break it show only in the driver's refusal.
    PartlyBeforeCall,
    /// Only the driver's refusal decides it.
    AfterRefusal,

    Undecidable(String),
}

pub struct Conditions {
    plans: Vec<FunctionPlan>,
    /// Of every core rule.
    pub reach: BTreeMap<RuleId, Reach>,
    /// Those whose refusal answers a fair question, such as whether there is a GPU.
    pub probes: BTreeSet<RuleId>,
}

impl Conditions {
    /// Fails unless each core rule has a condition, or the reason why it has none.
    pub fn compile(ledger: &Ledger) -> Result<Self> {
        let mut conditions = Self { plans: Vec::new(), reach: BTreeMap::new(), probes: BTreeSet::new() };
        for function in Function::all().filter(|function| matches!(function.origin, Origin::Core(_))) {
            let compiler = Compiler { function, local: &ledger.definitions_of(function), global: &ledger.definitions };
            let mut plan = signature(function);
            for rule in ledger.of(function).filter(|rule| rule.extension.is_none() && !rule.id.is_guarantee()) {
                let (reach, when, if_refused) =
                    match rule.condition.as_ref().with_context(|| format!("{} has no condition", rule.id))? {
                        Condition::Undecidable(why) => (Reach::Undecidable(why.clone()), &None, &None),
                        Condition::Stated { when, if_refused, is_probe } => {
                            conditions.probes.extend(is_probe.then_some(rule.id));
                            let reach = match (when, if_refused) {
                                (_, None) => Reach::BeforeCall,
                                (Some(_), _) => Reach::PartlyBeforeCall,
                                (None, _) => Reach::AfterRefusal,
                            };
                            (reach, when, if_refused)
                        }
                    };
                let check = check(&compiler, rule, when, if_refused);
                plan.checks.push(check.with_context(|| format!("in the condition of {}", rule.id))?);
                conditions.reach.insert(rule.id, reach);
            }
            conditions.plans.push(plan);
        }
        Ok(conditions)
    }

    /// The file that the library reads.
    pub fn plan(&self, options: Options) -> String {
        std::iter::once(options.line()).chain(self.plans.iter().map(FunctionPlan::line)).join("\n")
    }
}

fn check(compiler: &Compiler, rule: &Rule, when: &Option<String>, if_refused: &Option<String>) -> Result<Check> {
    let compiled = |text: &Option<String>| text.as_deref().map_or(Ok(Node::number(0)), |text| compiler.condition(text));
    let mut when = compiled(when)?;
    // What a later version allows is no mistake there. What it forbids is still worth a warning on an earlier one.
    if let Some(until) = rule.until {
        let claimed = Node::new(Op::Fact(Fact::Version), [Node::new(Op::Argument(0), [])]);
        when = Node::binary(Operator::And, when, Node::binary(Operator::Less, claimed, Node::number(until.0)));
    }
    let (rule, code) = (rule.id.to_string(), rule.id.code.map(|code| code.0));
    Ok(Check { rule, code, when, if_refused: compiled(if_refused)? })
}

fn signature(function: Function) -> FunctionPlan {
    let passed = |kind: Kind| match kind.passed_as() {
        _ if kind == Kind::Errcode => Passed::Errcode,
        _ if kind == Kind::Out(Type::Handle(Handle::Event)) => Passed::EventOut,
        Type::UInt => Passed::UInt,
        Type::Int => Passed::Int,
        Type::Handle(_) => Passed::Handle,
        _ => Passed::Word,
    };
    FunctionPlan {
        name: function.name.to_owned(),
        returns_status: function.returns == Returns::Status,
        creates: match function.returns {
            Returns::Object(handle) => plan::Kind::named(Type::Handle(handle).name()),
            _ => None,
        },
        parameters: function.parameters.iter().map(|one| (one.name.to_owned(), passed(one.kind))).collect(),
        checks: Vec::new(),
    }
}
