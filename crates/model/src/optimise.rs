//! Makes a function's conditions quick to evaluate, for the usual call that breaks none and so has nothing to tell.

use cl_errata_spec::operator::BinaryOp;

use crate::condition::{Check, Node, Op};

pub const MOST_KEPT: usize = 16;
/// Larger parts are seldom repeated, and slow to compare.
const LARGEST_KEPT: usize = 16;

/// The conditions that can hold before the call, by their place among the checks.
pub fn conditions(checks: &[Check]) -> Vec<(usize, Node)> {
    let mut conditions: Vec<_> =
        checks.iter().enumerate().filter_map(|(at, check)| Some((at, flattened(check.when.as_ref()?)))).collect();
    let mut uses = Vec::new();
    conditions.iter().for_each(|(_, when)| count_uses(when, &mut uses));
    uses.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let kept: Vec<_> =
        uses.into_iter().filter(|(_, count)| *count > 1).take(MOST_KEPT).map(|(node, _)| node.clone()).collect();
    conditions.iter_mut().for_each(|(_, when)| keep(when, &kept));
    conditions
}

/// With no labels, and with `a && b && c` as one node.
fn flattened(node: &Node) -> Node {
    if let Op::Shown(..) = node.op {
        return flattened(&node.operands[0]);
    }
    let mut operands: Vec<_> = node.operands.iter().map(flattened).collect();
    if node.op == Op::Binary(BinaryOp::And) && operands[0].op == node.op {
        let earlier = std::mem::take(&mut operands[0].operands);
        operands.splice(..1, earlier);
    }
    Node::new(node.op.clone(), operands)
}

/// `None` if it depends on a loop.
fn size(node: &Node) -> Option<usize> {
    let own = (!matches!(node.op, Op::Index(_))).then_some(1)?;
    node.operands.iter().try_fold(own, |sum, operand| Some(sum + size(operand)?))
}

fn count_uses<'n>(node: &'n Node, uses: &mut Vec<(&'n Node, usize)>) {
    if size(node).is_some_and(|size| (2..=LARGEST_KEPT).contains(&size)) {
        match uses.iter_mut().find(|(earlier, _)| *earlier == node) {
            Some((_, count)) => return *count += 1,
            None => uses.push((node, 1)),
        }
    }
    node.operands.iter().for_each(|operand| count_uses(operand, uses));
}

fn keep(node: &mut Node, kept: &[Node]) {
    let slot = kept.iter().position(|one| one == node);
    node.operands.iter_mut().for_each(|operand| keep(operand, kept));
    if let Some(slot) = slot {
        *node = Node::new(Op::Kept(slot), [node.clone()]);
    }
}
