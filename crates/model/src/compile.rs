//! Gives the names in a condition their meaning. The grammar is that of cases.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cl_errata_spec::{
    self as spec, Function, Kind, Type, Version,
    errata::Erratum,
    operator::{BinaryOp, UnaryOp},
    rules::{Condition, Definition, Definitions, Ledger, Rule},
    syntax::{self, Shape, Syntax},
};
use itertools::Itertools;

use crate::condition::{
    Check, Declared, Fact, Fold, Form, MAX_LOOPS, MadeFrom, NO_OBJECT, Node, Op, RELEASED_OBJECT, field, kind_number,
};
use crate::evaluate::Places;

const DEEPEST_DEFINITION: usize = 32;
/// The families of rules whose conditions hold for an extension's function too. The others are written for the core.
const SHARED_FAMILIES: [&str; 10] = [
    "invalid-context",
    "invalid-device",
    "invalid-queue",
    "invalid-host-queue",
    "invalid-kernel",
    "invalid-arg-index",
    "null-wait-list",
    "uncounted-wait-list",
    "invalid-awaited-event",
    "foreign-event",
];

/// For one function's conditions.
pub struct Compiler<'a> {
    ledger: &'a Ledger,
    pub(crate) function: Function,
    local: Definitions,
}

#[derive(Clone)]
struct Term {
    node: Node,
    /// How a finding names it.
    label: String,
    /// If it is just a parameter.
    parameter: Option<usize>,
}

#[derive(Clone, Default)]
struct Scope<'s> {
    names: Vec<(&'s str, Term)>,
    loops: usize,
    definitions: usize,
}

impl Term {
    fn new(node: Node, label: impl Into<String>) -> Self {
        Self { node, label: label.into(), parameter: None }
    }

    fn shown(node: Node, label: String, form: Form) -> Self {
        Self::new(Node::new(Op::Shown(label.clone(), form), [node]), label)
    }

    fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        if let (Op::Number(a), Op::Number(b)) = (&left.node.op, &right.node.op)
            && let Some(folded) = op.apply_unbounded(*a, *b)
        {
            return Self::number(folded);
        }
        Self::new(Node::binary(op, left.node, right.node), format!("{} {} {}", left.label, op.symbol(), right.label))
    }

    fn number(value: i128) -> Self {
        Self::new(Node::number(value), value.to_string())
    }

    fn read(address: Self, offset: Node, of: Type, label: String) -> Self {
        Self::shown(Node::new(Op::Read(of.size()), [address.node, offset]), label, form_of(Kind::Value(of)))
    }

    fn element(list: Self, element: Type, index: Self) -> Self {
        let (name, label) = (list.label.clone(), format!("{}[{}]", list.label, index.label));
        let offset = Self::binary(BinaryOp::Multiply, index.clone(), Self::number(element.size() as i128));
        let mut node = Self::read(list, offset.node, element, name).node;
        node.operands.push(index.node);
        Self::new(node, label)
    }
}

fn form_of(kind: Kind) -> Form {
    match kind {
        Kind::Value(Type::Handle(_)) => Form::Handle,
        Kind::Text => Form::Text,
        _ => Form::Number,
    }
}

impl<'a> Compiler<'a> {
    pub fn new(ledger: &'a Ledger, function: Function) -> Self {
        Self { ledger, function, local: ledger.definitions_of(function) }
    }

    /// Fails unless each of its core rules has a condition, or the reason why it has none.
    pub fn checks(&self) -> Result<Vec<Check>> {
        if self.function.extension().is_some() {
            // A family's condition does not fit a function that lacks the parameters which it names.
            let is_like_the_cores =
                |rule: &&Rule| rule.name.as_deref().is_some_and(|name| SHARED_FAMILIES.contains(&name));
            let rules = self.ledger.of(self.function).filter(is_like_the_cores);
            return Ok(rules.filter_map(|rule| self.check(rule).ok()?).collect());
        }
        let rules = self.ledger.of(self.function).filter(|rule| rule.extension.is_none() && !rule.id.is_guarantee());
        let check = |rule: &Rule| self.check(rule).with_context(|| format!("in the condition of {}", rule.id));
        self.listed(rules.map(check).flatten_ok())
    }

    /// Of those errata that this function can set off.
    pub fn triggers(&self, errata: &[&Erratum]) -> Result<Vec<Check>> {
        let trigger = |erratum: &Erratum, text| {
            let when = self.condition(text);
            let place = || format!("in {}, under {}, in trigger.{}", erratum.file, erratum.id, self.function);
            Ok(Check::before_call(&erratum.id, when.with_context(place)?))
        };
        self.listed(errata.iter().filter_map(|it| Some(trigger(it, it.trigger.get(self.function.name)?))))
    }

    /// A function's rules, its errata's triggers, and what else it needs of a device.
    pub fn all(&self, errata: &[&Erratum]) -> Result<[Vec<Check>; 3]> {
        Ok([self.checks()?, self.triggers(errata)?, self.needs()?])
    }

    fn listed(&self, checks: impl Iterator<Item = Result<Check>>) -> Result<Vec<Check>> {
        let (checks, most): (Vec<_>, _) = (checks.try_collect()?, Places::BITS as usize);
        ensure!(checks.len() <= most, "{} may have at most {most} rules, and as many triggers", self.function);
        Ok(checks)
    }

    fn check(&self, rule: &Rule) -> Result<Option<Check>> {
        let condition = rule.condition.as_ref().context("it has no condition")?;
        let Condition::Stated { when, if_refused, .. } = condition else { return Ok(None) };
        let [when, if_refused] =
            [when, if_refused].map(|text| text.as_ref().map(|text| self.condition(text)).transpose());
        // What a later version allows is no mistake there. What it forbids is still worth a warning on an earlier one.
        let while_it_binds = |when| {
            let Some(until) = rule.until else { return when };
            let claimed = Node::new(Op::Fact(Fact::Opencl), [self.argument(0)]);
            Node::binary(BinaryOp::And, when, Node::binary(BinaryOp::Less, claimed, Node::number(until.0)))
        };
        let (when, if_refused) = (when?.map(while_it_binds), if_refused?);
        Ok(Some(Check { rule: rule.id.to_string(), code: rule.id.code, when, if_refused }))
    }

    pub fn condition(&self, text: &str) -> Result<Node> {
        Ok(self.text(text, &Scope::default())?.node)
    }

    fn text(&self, text: &str, scope: &Scope) -> Result<Term> {
        let syntax = syntax::parse(text)
            .map_err(|complaint| anyhow!("{} at `{}`", complaint.message, &text[complaint.place.start..]))?;
        self.term(&syntax, scope)
    }

    fn term(&self, syntax: &Syntax, scope: &Scope) -> Result<Term> {
        Ok(match &syntax.shape {
            Shape::Number(value) => Term::number(*value),
            Shape::Dotted(version) => Term::number(version.parse::<Version>()?.0.into()),
            Shape::Text(name) => Term::new(Node::new(Op::Text(String::from_utf8(name.clone())?), []), ""),
            Shape::Name(name) => self.name(name, scope)?,
            Shape::Query { owner, name, index } => {
                let index = index.as_ref().map(|index| self.term(index, scope)).transpose()?;
                self.member(self.name(owner, scope)?, name, index)?
            }
            Shape::Call(name, arguments) => self.call(name, arguments, scope)?,
            Shape::Unary(op, operand) => match (op, self.term(operand, scope)?) {
                (UnaryOp::Not, operand) => Term::binary(BinaryOp::Equal, operand, Term::number(0)),
                (UnaryOp::Negate, operand) => Term::binary(BinaryOp::Subtract, Term::number(0), operand),
                (UnaryOp::Complement, operand) => Term::binary(BinaryOp::BitXor, operand, Term::number(-1)),
            },
            Shape::Binary(op, left, right) => Term::binary(*op, self.term(left, scope)?, self.term(right, scope)?),
        })
    }

    fn name(&self, name: &str, scope: &Scope) -> Result<Term> {
        if let Some((_, bound)) = scope.names.iter().rfind(|(bound, _)| *bound == name) {
            return Ok(bound.clone());
        }
        if let Some(position) = self.function.position(name) {
            return Ok(self.parameter(position));
        }
        if let Some(definition) = self.definition(name) {
            return self.expand(name, definition, Vec::new(), scope);
        }
        let number = match name {
            "unknown" => return Ok(Term::new(Node::unknown(), name)),
            "NULL" | "false" => Some(0),
            "true" => Some(1),
            _ => spec::constant(name).or_else(|| Some(word_of_the_model(name)? as i128)),
        };
        Ok(Term::new(Node::number(number.with_context(|| format!("unknown name `{name}`"))?), name))
    }

    fn argument(&self, position: usize) -> Node {
        let passed_as = self.function.parameters[position].kind.passed_as();
        Node::new(Op::Argument(position, if let Type::Handle(_) = passed_as { Type::Pointer } else { passed_as }), [])
    }

    fn parameter(&self, position: usize) -> Term {
        let parameter = &self.function.parameters[position];
        let term = Term::shown(self.argument(position), parameter.name.to_owned(), form_of(parameter.kind));
        Term { parameter: Some(position), ..term }
    }

    fn definition(&self, name: &str) -> Option<&Definition> {
        self.local.get(name).or_else(|| self.ledger.definitions.get(name))
    }

    fn expand(&self, name: &str, definition: &Definition, arguments: Vec<Term>, scope: &Scope) -> Result<Term> {
        let Definition { parameters, body, is_shown } = definition;
        ensure!(parameters.len() == arguments.len(), "`{name}` takes {} arguments", parameters.len());
        ensure!(scope.definitions < DEEPEST_DEFINITION, "`{name}` is defined by itself");
        let label = call_label(name, &arguments);
        let names = parameters.iter().map(String::as_str).zip(arguments).collect();
        let term = self.text(body, &Scope { names, loops: scope.loops, definitions: scope.definitions + 1 });
        let term = if scope.definitions == 0 { term.with_context(|| format!("in `{name}`"))? } else { term? };
        Ok(if *is_shown { Term::shown(term.node, label, Form::Number) } else { term })
    }

    /// A struct's field, a device's query, or a fact.
    fn member(&self, owner: Term, name: &str, index: Option<Term>) -> Result<Term> {
        let label = format!("{}.{name}", owner.label);
        if let Some(Kind::Struct(layout)) = owner.parameter.map(|position| self.function.parameters[position].kind) {
            let (offset, of) =
                field(layout, name).with_context(|| format!("{} has no field `{name}`", layout.name()))?;
            return Ok(Term::read(owner, Node::number(offset as u64), of, name.to_owned()));
        }
        let Some(query) = spec::constant(name) else { return fact(name, vec![owner], label) };
        let label = index.as_ref().map_or(name.to_owned(), |index| format!("{name}[{}]", index.label));
        let operands = [owner.node, Node::number(query), index.map_or(Node::number(0), |index| index.node)];
        Ok(Term::shown(Node::new(Op::Fact(Fact::DeviceInfo), operands), label, Form::Number))
    }

    fn call(&self, name: &str, arguments: &[Syntax], scope: &Scope) -> Result<Term> {
        let named_type = |syntax: &Syntax| match syntax.shape {
            Shape::Name(name) => Type::named(name).with_context(|| format!("unknown type `{name}`")),
            _ => bail!("expected a type"),
        };
        match (name, name.parse::<Fold>().ok(), arguments) {
            (_, Some(fold), [Syntax { shape: Shape::Name(variable), .. }, range, body]) => {
                return self.each(fold, variable, range, body, scope);
            }
            ("sizeof", _, [of]) => return Ok(Term::number(named_type(of)?.size() as i128)),
            ("at", _, [list, element, index @ ..]) if index.len() < 2 => {
                let index = index.first().map_or(Ok(Term::number(0)), |index| self.term(index, scope))?;
                return Ok(Term::element(self.term(list, scope)?, named_type(element)?, index));
            }
            _ => {}
        }
        let terms: Vec<_> = arguments.iter().map(|argument| self.term(argument, scope)).try_collect()?;
        let label = call_label(name, &terms);
        let plain = |op, terms: Vec<Term>| {
            Ok(Term::new(Node::new(op, terms.into_iter().map(|term| term.node).collect_vec()), &label))
        };
        match (name, self.definition(name).filter(|definition| !definition.parameters.is_empty()), &terms[..]) {
            (_, Some(definition), _) => self.expand(name, definition, terms, scope),
            ("if", _, [_, _, _]) => plain(Op::If, terms),
            ("among", _, [_, _, ..]) => plain(Op::Among, terms),
            ("min", _, [_, _]) => plain(Op::Binary(BinaryOp::Min), terms),
            ("max", _, [_, _]) => plain(Op::Binary(BinaryOp::Max), terms),
            ("or_else", _, [_, _]) => plain(Op::OrElse, terms),
            (_, _, [subject, Term { node: Node { op: Op::Text(text), .. }, .. }]) => {
                let op = match name {
                    "has_extension" => Op::HasExtension,
                    "has_option" => Op::HasOption,
                    "source_has" => Op::SourceHas,
                    _ => bail!("`{name}` takes no text"),
                };
                plain(op(text.clone()), vec![subject.clone()])
            }
            _ => fact(name, terms, label.clone()),
        }
    }

    /// The variable takes the elements of a counted list or of `x.devices`, or else the numbers below a count.
    fn each(&self, fold: Fold, variable: &str, range: &Syntax, body: &Syntax, scope: &Scope) -> Result<Term> {
        ensure!(scope.loops < MAX_LOOPS, "loops may nest {MAX_LOOPS} deep");
        let index = Term::new(Node::new(Op::Index(scope.loops), []), format!("${}", scope.loops));
        let (count, element) = if let Shape::Query { owner, name: "devices", .. } = range.shape {
            let owner = self.name(owner, scope)?.node;
            let device = Node::new(Op::Fact(Fact::Device), [owner.clone(), index.node]);
            (Node::new(Op::Fact(Fact::DeviceCount), [owner]), Term::shown(device, "device".to_owned(), Form::Handle))
        } else {
            let range = self.term(range, scope)?;
            match range.parameter.map(|position| &self.function.parameters[position]).map(|list| (list.name, list.kind))
            {
                Some((list, Kind::List(element))) => {
                    let count = self.function.parameters.iter().position(|count| count.kind == Kind::Count(list));
                    (
                        self.parameter(count.with_context(|| format!("`{list}` has no count"))?).node,
                        Term::element(range, element, index),
                    )
                }
                _ => (
                    range.node,
                    Term { label: index.label, ..Term::shown(index.node, variable.to_owned(), Form::Number) },
                ),
            }
        };
        let names = scope.names.iter().cloned().chain([(variable, element)]).collect();
        let body = self.term(body, &Scope { names, loops: scope.loops + 1, ..*scope })?;
        Ok(Term::new(Node::new(Op::Each(fold, scope.loops), [count, body.node]), format!("{fold:?}").to_lowercase()))
    }
}

fn call_label(name: &str, arguments: &[Term]) -> String {
    if arguments.is_empty() {
        name.to_owned()
    } else {
        format!("{name}({})", arguments.iter().map(|term| &term.label).format(", "))
    }
}

fn word_of_the_model(name: &str) -> Option<usize> {
    match (name, name.strip_suffix("_arg"), name.strip_prefix("from_")) {
        ("no_object", ..) => Some(NO_OBJECT),
        ("released_object", ..) => Some(RELEASED_OBJECT),
        (_, Some(declared), _) => Some(declared.parse::<Declared>().ok()? as usize),
        (.., Some(made_from)) => Some(made_from.parse::<MadeFrom>().ok()? as usize),
        _ => {
            if let Type::Handle(kind) = Type::named(name)? {
                Some(kind_number(kind))
            } else {
                None
            }
        }
    }
}

fn fact(name: &str, operands: Vec<Term>, label: String) -> Result<Term> {
    let fact: Fact = name.parse().ok().with_context(|| format!("unknown function or fact `{name}`"))?;
    let (wanted, form) = fact.operands_and_form();
    ensure!(operands.len() == wanted, "`{name}` takes {wanted} arguments");
    let label = if fact == Fact::DeviceInfo { operands[1].label.clone() } else { label };
    let node = Node::new(Op::Fact(fact), operands.into_iter().map(|term| term.node).collect_vec());
    Ok(match form {
        Some(form) => Term::shown(node, label, form),
        None => Term::new(node, label),
    })
}
