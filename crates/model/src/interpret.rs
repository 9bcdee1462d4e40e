//! Evaluates a condition from its tree, and can tell which values decided it.

use std::mem;

use cl_errata_spec::operator::BinaryOp;
use serde::{Deserialize, Serialize};

use crate::{
    condition::{Fact, Form, MAX_LOOPS, Node, Op},
    describe,
    evaluate::{Evaluator, decided_by},
    facts::{Operands, Value},
    state::Found,
};

const LONGEST_TEXT: usize = 200;

/// A value that decided a condition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shown {
    pub label: String,
    pub number: i128,
    /// Of a handle or a string.
    pub text: Option<String>,
    /// It is a handle that the program has released.
    pub is_released: bool,
}

pub fn value(evaluator: &Evaluator, condition: &Node) -> Value {
    Interpreter { evaluator, indices: [0; MAX_LOOPS], tells: false, told: Vec::new() }.value(condition)
}

/// `None` unless it holds.
pub fn reasons(evaluator: &Evaluator, condition: &Node) -> Option<Vec<Shown>> {
    let mut interpreter = Interpreter { evaluator, indices: [0; MAX_LOOPS], tells: true, told: Vec::new() };
    (evaluator.condition(0, 1, || interpreter.value(condition)) != 0).then_some(interpreter.told)
}

struct Interpreter<'c> {
    evaluator: &'c Evaluator<'c>,
    indices: [i128; MAX_LOOPS],
    tells: bool,
    told: Vec<Shown>,
}

impl Interpreter<'_> {
    fn value(&mut self, Node { op, operands }: &Node) -> Value {
        let (evaluator, start) = (self.evaluator, self.told.len());
        // Where the values begin that the latest of several alternatives has told.
        let mut latest = start;
        let mut alternative = |this: &mut Self, node| {
            latest = this.told.len();
            this.value(node)
        };
        let (result, early_result) = match op {
            Op::Binary(BinaryOp::Or) => (decided_by(true, operands.iter().map(|it| alternative(self, it))), Some(1)),
            Op::Among => {
                let value = self.value(&operands[0])?;
                let start = self.told.len();
                let equals = operands[1..].iter().map(|it| Some((alternative(self, it)? == value).into()));
                let result = decided_by(true, equals);
                self.told.drain(start..if result == Some(1) { latest } else { start });
                return result;
            }
            Op::Each(fold, depth) => {
                let result = evaluator.each(*fold, self.quietly(&operands[0])?, |index| {
                    // A definition that is given a loop of the same depth as an argument must find its own index again.
                    let outer = mem::replace(&mut self.indices[*depth], index);
                    let value = alternative(self, &operands[1]);
                    self.indices[*depth] = outer;
                    value
                });
                (result, fold.early_result())
            }
            _ => return self.plain(op, operands),
        };
        // Only the one that decided is told.
        self.told.drain(start..if result.is_some() && result == early_result { latest } else { start });
        result
    }

    fn plain(&mut self, op: &Op, operands: &[Node]) -> Value {
        let evaluator = self.evaluator;
        match op {
            Op::Number(value) => Some(*value),
            Op::Argument(position, passed_as) => Some(passed_as.decode(evaluator.word(*position))),
            Op::Index(depth) => Some(self.indices[*depth]),
            // The left side guards the right, which may be unsafe or slow to ask.
            Op::Binary(BinaryOp::And) => {
                Some((self.value(&operands[0])? != 0 && self.value(&operands[1])? != 0).into())
            }
            Op::Binary(operator) => operator.apply_unbounded(self.value(&operands[0])?, self.value(&operands[1])?),
            Op::OrElse => self.value(&operands[0]).or_else(|| self.value(&operands[1])),
            Op::If => {
                let condition = self.quietly(&operands[0])?;
                self.value(&operands[if condition != 0 { 1 } else { 2 }])
            }
            Op::Read(bytes) => evaluator.read(*bytes, self.value(&operands[0])?, self.value(&operands[1])?),
            Op::Fact(fact) => self.fact(*fact, operands),
            Op::HasExtension(name) => evaluator.has_extension(self.quietly(&operands[0])?, name),
            Op::HasOption(pattern) => evaluator.has_option(self.value(&operands[0])?, pattern),
            Op::SourceHas(pattern) => evaluator.source_has(self.quietly(&operands[0])?, pattern),
            Op::Shown(label, form) if self.tells => self.show(label, *form, &operands[0], operands.get(1)),
            Op::Shown(..) => self.value(&operands[0]),
            Op::Text(_) | Op::Among | Op::Each(..) => None,
        }
    }

    fn fact(&mut self, fact: Fact, operands: &[Node]) -> Value {
        // This device's objects say nothing of another's version.
        let is_quiet = fact == Fact::Opencl && self.evaluator.is_supposing();
        let mut values = Operands::default();
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = if is_quiet { self.quietly(operand) } else { self.value(operand) }?;
        }
        self.evaluator.fact(fact, None, &values)
    }

    fn quietly(&mut self, node: &Node) -> Value {
        let (told, value) = (mem::replace(&mut self.tells, false), self.value(node));
        self.tells = told;
        value
    }

    #[cold]
    fn show(&mut self, label: &str, form: Form, node: &Node, index: Option<&Node>) -> Value {
        let (call, number) = (self.evaluator.call, self.quietly(node)?);
        let label = index.and_then(|index| self.quietly(index)).map_or(label.to_owned(), |at| format!("{label}[{at}]"));
        let indices = self.indices.iter().enumerate();
        let label =
            indices.fold(label, |label, (depth, index)| label.replace(&format!("${depth}"), &index.to_string()));
        // What the program passes must be its own. What the model gives need only be alive.
        let found = (form == Form::Handle).then(|| match node.op {
            Op::Fact(_) => call.model.find(number as usize),
            _ => call.examine(number as usize),
        });
        let text = match (form, found.as_ref().and_then(describe::found)) {
            (Form::Number, _) => None,
            _ if number == 0 => Some("NULL".to_owned()),
            (Form::Text, _) => (call.world.c_string(number as usize))
                .map(|text| format!("{:?}", text.chars().take(LONGEST_TEXT).collect::<String>())),
            // Any other handle is an address, which tells nothing and differs in each run.
            (_, Some(nothing)) if matches!(found, Some(Found::Invalid)) => Some(format!("{number:#x} ({nothing})")),
            (_, object) => Some(object.unwrap_or_else(|| "an unknown object".to_owned())),
        };
        self.told.push(Shown { label, number, text, is_released: matches!(found, Some(Found::Released(_))) });
        Some(number)
    }
}
