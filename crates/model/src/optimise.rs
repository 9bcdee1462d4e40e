//! Makes a function's conditions quick to evaluate, for the usual call that breaks none and so has nothing to tell.

use cl_errata_spec::operator::BinaryOp;

use crate::condition::{Fold, Node, Op};

pub const MOST_KEPT: usize = 24;
/// Larger parts are seldom repeated, and slow to compare.
const LARGEST_KEPT: usize = 32;

pub fn quickened<'n>(conditions: impl Iterator<Item = &'n Node>) -> Vec<Node> {
    let mut conditions: Vec<_> = conditions.map(flattened).collect();
    share_searches(&mut conditions);
    let mut uses = Vec::new();
    conditions.iter().for_each(|when| count_uses(when, &mut uses));
    uses.sort_by_key(|(node, count)| std::cmp::Reverse((count - 1) * size(node)));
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

/// Several conditions may search a list for the same rare thing, such as a kernel's arguments for an image, and then
/// ask more of it. Each gets the bare search as a guard, which is then kept.
fn share_searches(conditions: &mut [Node]) {
    let is_and = |node: &Node| node.op == Op::Binary(BinaryOp::And);
    let parts = |when: &Node| if is_and(when) { when.operands.clone() } else { vec![when.clone()] };
    let search = |part: &Node| match (&part.op, &part.operands[..]) {
        (Op::Each(Fold::Any, _), [count, body]) if is_and(body) => {
            Some(Node::new(part.op.clone(), [count.clone(), body.operands[0].clone()]))
        }
        _ => None,
    };
    let searches: Vec<_> = conditions.iter().flat_map(parts).filter_map(|part| search(&part)).collect();
    let is_shared = |one: &Node| searches.iter().filter(|other| *other == one).count() > 1;
    for when in conditions {
        let guarded = parts(when).into_iter().flat_map(|part| [search(&part).filter(is_shared), Some(part)]);
        *when = Node::new(Op::Binary(BinaryOp::And), guarded.flatten().collect::<Vec<_>>());
    }
}

fn size(node: &Node) -> usize {
    1 + node.operands.iter().map(size).sum::<usize>()
}

/// A bit for each loop around the node whose index it uses.
fn outer_loops(node: &Node) -> usize {
    match node.op {
        Op::Index(depth) => 1 << depth,
        Op::Each(_, depth) => outer_loops(&node.operands[0]) | outer_loops(&node.operands[1]) & !(1 << depth),
        _ => node.operands.iter().fold(0, |loops, operand| loops | outer_loops(operand)),
    }
}

fn count_uses<'n>(node: &'n Node, uses: &mut Vec<(&'n Node, usize)>) {
    if (2..=LARGEST_KEPT).contains(&size(node)) && outer_loops(node) == 0 {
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
