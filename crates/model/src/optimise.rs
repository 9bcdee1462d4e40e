//! Makes a function's conditions quick to evaluate, for the usual call that breaks none and so has nothing to tell.

use cl_errata_spec::operator::BinaryOp;

use crate::condition::{Fold, Node, Op};

pub const MOST_KEPT: usize = 16;
/// Larger parts are seldom repeated, and slow to compare.
const LARGEST_KEPT: usize = 16;

pub fn quickened<'n>(conditions: impl Iterator<Item = &'n Node>) -> Vec<Node> {
    let mut conditions: Vec<_> = conditions.map(flattened).collect();
    let mut uses = Vec::new();
    conditions.iter().for_each(|when| count_uses(when, &mut uses));
    uses.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let kept: Vec<_> =
        uses.into_iter().filter(|(_, count)| *count > 1).take(MOST_KEPT).map(|(node, _)| node.clone()).collect();
    conditions.iter_mut().for_each(|when| keep(when, &kept));
    conditions
}

/// With no labels, with another device's answers in place of this one's, and with what follows from them worked out.
pub fn folded(node: &Node) -> Node {
    if let Op::Shown(..) | Op::Recorded(_) = node.op {
        return folded(&node.operands[0]);
    }
    let mut operands: Vec<_> = node.operands.iter().map(folded).collect();
    let numbers: Vec<_> =
        operands.iter().map(|it| if let Op::Number(value) = it.op { Some(value) } else { None }).collect();
    match (&node.op, &numbers[..]) {
        (Op::Binary(BinaryOp::And), _) if numbers.contains(&Some(0)) => Node::number(0),
        (Op::Binary(BinaryOp::Or), _) if numbers.iter().flatten().any(|value| *value != 0) => Node::number(1),
        (Op::Binary(op), [Some(a), Some(b)]) => op.apply_unbounded(*a, *b).map_or(Node::unknown(), Node::number),
        (Op::OrElse, [Some(known), _]) => Node::number(*known),
        (Op::If, [Some(condition), ..]) => operands.swap_remove(if *condition != 0 { 1 } else { 2 }),
        (op, _) => Node::new(op.clone(), operands),
    }
}

/// Of a folded condition. What holds for all of an empty list does so on any device, and so is no limit.
pub fn can_hold(node: &Node) -> bool {
    match node.op {
        Op::Number(value) => value != 0,
        Op::Binary(BinaryOp::And) => node.operands.iter().all(can_hold),
        Op::Binary(BinaryOp::Or) => node.operands.iter().any(can_hold),
        Op::Each(Fold::Any | Fold::All, _) => can_hold(&node.operands[1]),
        _ => true,
    }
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
