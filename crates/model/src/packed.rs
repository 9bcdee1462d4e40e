//! Conditions as they are evaluated: small steps in one array. A driver's work between two calls empties the processor's
//! nearest caches, so a condition costs what it takes to fetch it.

use std::collections::VecDeque;

use cl_errata_spec::operator::BinaryOp;

use crate::condition::{Node, Op};

#[derive(Clone, Copy)]
pub struct Step {
    /// A text is given by its place among the texts.
    pub op: Op<i32, u16, u16>,
    first_operand: u32,
    operand_count: u32,
}

#[derive(Default)]
pub struct Packed {
    /// The conditions themselves come first.
    steps: Vec<Step>,
    texts: Vec<String>,
    count: usize,
}

impl Packed {
    pub fn new<'n>(conditions: impl IntoIterator<Item = &'n Node>) -> Self {
        let conditions: Vec<_> = conditions.into_iter().map(narrowed).collect();
        let mut packed = Self { count: conditions.len(), ..Self::default() };
        packed.add(&conditions);
        let mut waiting: VecDeque<_> = conditions.iter().enumerate().collect();
        while let Some((at, node)) = waiting.pop_front() {
            let first = packed.steps.len();
            packed.steps[at].first_operand = first as u32;
            packed.add(&node.operands);
            // What lies behind a guard is seldom reached, and goes to the end.
            let likely = if node.op == Op::Binary(BinaryOp::And) { 1 } else { node.operands.len() };
            waiting.extend((first..).zip(&node.operands).skip(likely));
            (0..likely).rev().for_each(|at| waiting.push_front((first + at, &node.operands[at])));
        }
        packed
    }

    fn add(&mut self, nodes: &[Node]) {
        for node in nodes {
            let op = node.op.narrowed(|text| {
                self.texts.push(text.clone());
                self.texts.len() as u16 - 1
            });
            self.steps.push(Step { op, first_operand: 0, operand_count: node.operands.len() as u32 });
        }
    }

    pub fn conditions(&self) -> &[Step] {
        &self.steps[..self.count]
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    #[inline(always)]
    pub fn operands(&self, step: &Step) -> &[Step] {
        &self.steps[step.first_operand as usize..][..step.operand_count as usize]
    }

    pub fn text(&self, place: u16) -> &str {
        &self.texts[usize::from(place)]
    }
}

/// A number of more than 32 bits becomes a sum.
fn narrowed(node: &Node) -> Node {
    const BITS: u8 = 30;
    match node.op {
        Op::Number(value) if i32::try_from(value).is_err() => {
            let high = Node::binary(BinaryOp::ShiftLeft, narrowed(&Node::number(value >> BITS)), Node::number(BITS));
            Node::binary(BinaryOp::Add, high, Node::number(value & ((1 << BITS) - 1)))
        }
        _ => Node::new(node.op.clone(), Vec::from_iter(node.operands.iter().map(narrowed))),
    }
}
