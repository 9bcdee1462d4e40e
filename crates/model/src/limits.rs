//! Which rules a valid call would break on other devices. Their conditions are held against those devices' recorded
//! answers, but for what the program has asked of its own device, since it would then adapt to another.

use std::collections::BTreeMap;

use cl_errata_spec::{Version, operator::BinaryOp};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    checks::with_names,
    condition::{Check, Fact, Node, Op},
    evaluate::{Evaluator, Shown, holding},
    optimise,
    packed::{Packed, Step},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedDevice {
    pub claims: Version,
    pub extensions: Vec<String>,
    /// The elements of each query's answer.
    pub answers: BTreeMap<usize, Vec<u64>>,
}

/// One function's conditions, for all the recorded devices.
pub struct Limits {
    limits: Vec<Limit>,
    /// Each limit's condition as if the program had asked nothing, which is quick to find false.
    quick: Packed,
}

/// A rule, on the devices for which it comes to the same.
struct Limit {
    rule: String,
    /// Each device's place among the recorded ones, and its condition.
    devices: Vec<(usize, Packed)>,
}

/// A rule that a call would break on one recorded device.
pub struct Exceeded<'l> {
    pub rule: &'l str,
    pub device: usize,
    when: &'l Packed,
}

#[derive(Serialize, Deserialize)]
pub struct Excess {
    pub device: usize,
    pub values: Vec<Shown>,
    /// The queries whose answers decide it.
    pub queries: Vec<usize>,
}

impl Limits {
    pub fn new<'c>(checks: impl Iterator<Item = &'c Check>, devices: &[RecordedDevice]) -> Self {
        let (mut limits, mut quick) = (Vec::<Limit>::new(), Vec::new());
        for (rule, when) in checks.filter_map(|check| Some((&check.rule, check.when.as_ref()?))) {
            let first = quick.len();
            for (at, device) in devices.iter().enumerate().filter(|_| asks_device(when)) {
                let when = device.put_into(when);
                let folded = optimise::folded(&when);
                match quick[first..].iter().position(|earlier| *earlier == folded) {
                    _ if !optimise::can_hold(&folded) => {}
                    Some(same) => limits[first + same].devices.push((at, Packed::new([&when]))),
                    None => {
                        quick.push(folded);
                        limits.push(Limit { rule: rule.clone(), devices: vec![(at, Packed::new([&when]))] });
                    }
                }
            }
        }
        Self { limits, quick: Packed::new(&optimise::quickened(quick.iter())) }
    }

    /// For a call that breaks no rule here. Those of one rule come together.
    pub fn exceeded_by(&self, call: &Call) -> Vec<Exceeded<'_>> {
        let mut found = Vec::new();
        for limit in holding(call, &self.quick).into_iter().map(|at| &self.limits[at]) {
            let devices = limit.devices.iter().filter(|(_, when)| !holding(call, when).is_empty());
            found.extend(devices.map(|(device, when)| Exceeded { rule: &limit.rule, device: *device, when }));
        }
        found
    }
}

impl Exceeded<'_> {
    pub fn describe(&self, call: &Call) -> Excess {
        let mut evaluator = Evaluator::<true>::new(call, self.when);
        evaluator.holds(0);
        let decides = |query: &usize| !Evaluator::<false>::as_if_asked(call, self.when, *query).holds(0);
        let query = |step: &Step| if let Op::Recorded(query) = step.op { Some(query.into()) } else { None };
        let queries = self.when.steps().iter().filter_map(query).unique().filter(decides).collect();
        Excess { device: self.device, values: with_names(call, evaluator.values), queries }
    }
}

/// The device's query whose answer the node stands for.
fn query_of(node: &Node) -> Option<usize> {
    let number = |at: usize| if let Op::Number(name) = node.operands[at].op { Some(name as usize) } else { None };
    match node.op {
        Op::Fact(Fact::DeviceInfo) => number(1),
        Op::Fact(Fact::Opencl) => Some(cl!(CL_DEVICE_VERSION)),
        Op::HasExtension(_) => Some(cl!(CL_DEVICE_EXTENSIONS)),
        // No kernel takes larger groups than its device.
        Op::Fact(Fact::GroupInfo) if number(2) == Some(cl!(CL_KERNEL_WORK_GROUP_SIZE)) => {
            Some(cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE))
        }
        _ => None,
    }
}

fn asks_device(node: &Node) -> bool {
    query_of(node).is_some() || node.operands.iter().any(asks_device)
}

impl RecordedDevice {
    fn put_into(&self, node: &Node) -> Node {
        let Some(query) = query_of(node) else {
            return Node::new(node.op.clone(), node.operands.iter().map(|it| self.put_into(it)).collect_vec());
        };
        let unless_asked = |query, recorded| Node::new(Op::Recorded(query), [recorded, node.clone()]);
        let answer = |query| self.answers.get(&query).map_or(&[][..], Vec::as_slice);
        let element = |rest, (at, value): (usize, &u64)| {
            let (group_size, mut recorded) = (cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE), Node::number(*value));
            // A program that keeps to the size of a group keeps to such a limit too.
            if query == cl!(CL_DEVICE_MAX_WORK_ITEM_SIZES) && Some(value) >= answer(group_size).first() {
                recorded = unless_asked(group_size, recorded);
            }
            let index = node.operands.last().cloned().unwrap_or(Node::number(0));
            Node::new(Op::If, [Node::binary(BinaryOp::Equal, index, Node::number(at as u64)), recorded, rest])
        };
        unless_asked(
            query,
            match &node.op {
                Op::Fact(Fact::Opencl) => Node::number(self.claims.0),
                Op::HasExtension(name) => Node::number(self.extensions.contains(name)),
                _ => answer(query).iter().enumerate().rfold(Node::unknown(), element),
            },
        )
    }
}
