//! Gives the names in a condition their meaning. The grammar is that of cases.

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use crate::{
    spec::{
        self, Function, Kind, Type, Version,
        operator::UnaryOp,
        rules::{Definition, Definitions},
        syntax::{self, Shape, Syntax},
    },
    watch::shared::plan::{self, Declared, Fact, Fold, MAX_LOOPS, MadeFrom, Node, Op, Operator},
};

const DEEPEST_DEFINITION: usize = 32;

pub struct Compiler<'a> {
    pub function: Function,
    pub local: &'a Definitions,
    pub global: &'a Definitions,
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

    fn shown(node: Node, label: String, is_handle: bool) -> Self {
        Self::new(Node::new(Op::Shown { label: label.clone(), is_handle }, [node]), label)
    }

    fn binary(operator: Operator, left: Self, right: Self) -> Self {
        if let (Op::Number(a), Op::Number(b)) = (&left.node.op, &right.node.op)
            && let Some(folded) =
                [(Operator::BitOr, a | b), (Operator::BitXor, a ^ b)].iter().find(|(one, _)| *one == operator)
        {
            return Self::number(folded.1);
        }
        Self::new(
            Node::binary(operator, left.node, right.node),
            format!("{} {} {}", left.label, operator.name(), right.label),
        )
    }

    fn number(value: i128) -> Self {
        Self::new(Node::number(value), value.to_string())
    }

    fn element(list: Self, element: Type, index: Self) -> Self {
        let offset = Node::binary(Operator::Multiply, index.node, Node::number(element.size() as u64));
        let node = Node::new(Op::Read(element.size()), [list.node, offset]);
        Self::shown(node, format!("{}[{}]", list.label, index.label), matches!(element, Type::Handle(_)))
    }
}

impl<'a> Compiler<'a> {
    pub fn condition(&self, text: &'a str) -> Result<Node> {
        Ok(self.text(text, &Scope::default())?.node)
    }

    fn text(&self, text: &'a str, scope: &Scope<'a>) -> Result<Term> {
        let syntax = syntax::parse(text)
            .map_err(|complaint| anyhow!("{} at `{}`", complaint.message, &text[complaint.place.start..]))?;
        self.term(&syntax, scope)
    }

    fn term(&self, syntax: &Syntax<'a>, scope: &Scope<'a>) -> Result<Term> {
        Ok(match &syntax.shape {
            Shape::Number(value) => Term::number(*value),
            Shape::Dotted(version) => Term::number(version.parse::<Version>()?.0.into()),
            Shape::Text(name) => Term::new(Node::new(Op::HasExtension(String::from_utf8(name.clone())?), []), ""),
            Shape::Name(name) => self.name(name, scope)?,
            Shape::Query { owner, name, index } => {
                let index = index.as_ref().map(|index| self.term(index, scope)).transpose()?;
                self.member(self.name(owner, scope)?, name, index)?
            }
            Shape::Call(name, arguments) => self.call(name, arguments, scope)?,
            Shape::Unary(op, operand) => match (op, self.term(operand, scope)?) {
                (UnaryOp::Not, operand) => Term::binary(Operator::Equal, operand, Term::number(0)),
                (UnaryOp::Negate, operand) => Term::binary(Operator::Subtract, Term::number(0), operand),
                (UnaryOp::Complement, operand) => Term::binary(Operator::BitXor, operand, Term::number(-1)),
            },
            Shape::Binary(op, left, right) => {
                let operator = Operator::named(op.symbol()).context("unknown operator")?;
                Term::binary(operator, self.term(left, scope)?, self.term(right, scope)?)
            }
        })
    }

    fn name(&self, name: &str, scope: &Scope<'a>) -> Result<Term> {
        if let Some((_, bound)) = scope.names.iter().rfind(|(bound, _)| *bound == name) {
            return Ok(bound.clone());
        }
        if let Some(position) = self.function.position(name) {
            return Ok(self.parameter(position));
        }
        if let Some(definition) = self.definition(name) {
            return self.expand(name, definition, Vec::new(), scope);
        }
        let of_model = (plan::Kind::named(name).map(|kind| kind as i128))
            .or(Declared::named(name).map(|declared| declared as i128))
            .or(MadeFrom::named(name).map(|made_from| made_from as i128));
        let node = match name {
            "unknown" => Node::binary(Operator::Divide, Node::number(0), Node::number(0)),
            "NULL" | "false" => Node::number(0),
            "true" => Node::number(1),
            _ => Node::number(
                of_model.or_else(|| spec::constant(name)).with_context(|| format!("unknown name `{name}`"))?,
            ),
        };
        Ok(Term::new(node, name))
    }

    fn parameter(&self, position: usize) -> Term {
        let parameter = &self.function.parameters[position];
        let is_handle = matches!(parameter.kind, Kind::Value(Type::Handle(_)));
        let term = Term::shown(Node::new(Op::Argument(position), []), parameter.name.to_owned(), is_handle);
        Term { parameter: Some(position), ..term }
    }

    fn definition(&self, name: &str) -> Option<&'a Definition> {
        self.local.get(name).or_else(|| self.global.get(name))
    }

    fn expand(&self, name: &str, definition: &'a Definition, arguments: Vec<Term>, scope: &Scope<'a>) -> Result<Term> {
        let Definition { parameters, body, is_shown } = definition;
        ensure!(parameters.len() == arguments.len(), "`{name}` takes {} arguments", parameters.len());
        ensure!(scope.definitions < DEEPEST_DEFINITION, "`{name}` is defined by itself");
        let label = call_label(name, &arguments);
        let names = parameters.iter().map(String::as_str).zip(arguments).collect();
        let term = self.text(body, &Scope { names, loops: scope.loops, definitions: scope.definitions + 1 });
        let term = if scope.definitions == 0 { term.with_context(|| format!("in `{name}`"))? } else { term? };
        Ok(if *is_shown { Term::shown(term.node, label, false) } else { term })
    }

    /// A struct's field, a device's query, or a fact.
    fn member(&self, owner: Term, name: &str, index: Option<Term>) -> Result<Term> {
        let label = format!("{}.{name}", owner.label);
        if let Some(Kind::Struct(layout)) = owner.parameter.map(|position| self.function.parameters[position].kind) {
            let mut offset = 0_usize;
            for (field, field_type) in layout.fields() {
                offset = offset.next_multiple_of(field_type.size());
                if *field == name {
                    let node = Node::new(Op::Read(field_type.size()), [owner.node, Node::number(offset as u64)]);
                    return Ok(Term::shown(node, name.to_owned(), matches!(field_type, Type::Handle(_))));
                }
                offset += field_type.size();
            }
            bail!("{} has no field `{name}`", layout.name());
        }
        let Some(query) = spec::constant(name) else { return fact(name, vec![owner], label) };
        let label = index.as_ref().map_or(name.to_owned(), |index| format!("{name}[{}]", index.label));
        let operands = [owner.node, Node::number(query), index.map_or(Node::number(0), |index| index.node)];
        Ok(Term::shown(Node::new(Op::Fact(Fact::DeviceInfo), operands), label, false))
    }

    fn call(&self, name: &'a str, arguments: &[Syntax<'a>], scope: &Scope<'a>) -> Result<Term> {
        let named_type = |syntax: &Syntax| match syntax.shape {
            Shape::Name(name) => Type::named(name).with_context(|| format!("unknown type `{name}`")),
            _ => bail!("expected a type"),
        };
        match (name, Fold::named(name), arguments) {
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
            ("min" | "max" | "or_else", _, [_, _]) => {
                plain(Op::Binary(Operator::named(name).context("unknown operator")?), terms)
            }
            ("has_extension", _, [device, Term { node: Node { op: op @ Op::HasExtension(_), .. }, .. }]) => {
                plain(op.clone(), vec![device.clone()])
            }
            _ => fact(name, terms, label.clone()),
        }
    }

    /// The variable takes the elements of a counted list or of `x.devices`, or else the numbers below a count.
    fn each(
        &self,
        fold: Fold,
        variable: &'a str,
        range: &Syntax<'a>,
        body: &Syntax<'a>,
        scope: &Scope<'a>,
    ) -> Result<Term> {
        ensure!(scope.loops < MAX_LOOPS, "loops may nest {MAX_LOOPS} deep");
        let index = Term::new(Node::new(Op::Index(scope.loops), []), format!("${}", scope.loops));
        let (count, element) = if let Shape::Query { owner, name: "devices", .. } = range.shape {
            let owner = self.name(owner, scope)?.node;
            let device = Node::new(Op::Fact(Fact::Device), [owner.clone(), index.node]);
            (Node::new(Op::Fact(Fact::DeviceCount), [owner]), Term::shown(device, "device".to_owned(), true))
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
                _ => (range.node, Term { label: index.label, ..Term::shown(index.node, variable.to_owned(), false) }),
            }
        };
        let names = scope.names.iter().cloned().chain([(variable, element)]).collect();
        let body = self.term(body, &Scope { names, loops: scope.loops + 1, ..*scope })?;
        Ok(Term::new(Node::new(Op::Each(fold, scope.loops), [count, body.node]), fold.name()))
    }
}

fn call_label(name: &str, arguments: &[Term]) -> String {
    if arguments.is_empty() {
        name.to_owned()
    } else {
        format!("{name}({})", arguments.iter().map(|term| &term.label).format(", "))
    }
}

fn fact(name: &str, operands: Vec<Term>, label: String) -> Result<Term> {
    use Fact::*;
    let fact = Fact::named(name).with_context(|| format!("unknown function or fact `{name}`"))?;
    let wanted = match fact {
        AnswerSize | AnswersName | HasFailedUserEvent => 0,
        Device | HasDevice | IsMappedAt | IsBuilt | HasKernel | ListLength => 2,
        ArgKind | ArgSize | ArgAccess | ArgImageType | ArgIsSet | ArgObject | ArgPointer => 2,
        DeviceInfo | BuildInfo => 3,
        GroupInfo => 4,
        OffersFormat => 5,
        IsMappedForWriting => 7,
        RectanglesOverlap => 9,
        _ => 1,
    };
    ensure!(operands.len() == wanted, "`{name}` takes {wanted} arguments");
    let query = (fact == DeviceInfo).then(|| operands[1].label.clone());
    let node = Node::new(Op::Fact(fact), operands.into_iter().map(|term| term.node).collect_vec());
    Ok(match fact {
        // For a yes or a no, what was asked about says more than the answer.
        Kind | HasDevice | IsMappedAt | IsMappedForWriting | OffersFormat | IsBuilt | HasKernel | IsUniform
        | ArgIsSet | IsUserEvent | StatusIsSet | AnswersName | RectanglesOverlap | HasFailedUserEvent | Version => {
            Term::new(node, label)
        }
        Context | Device | Queue | Parent | Program | ArgObject => Term::shown(node, label, true),
        _ => Term::shown(node, query.unwrap_or(label), false),
    })
}
