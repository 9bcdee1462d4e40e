//! Writes conditions as Rust. The library that `watch` injects is built with the project's own in this form, as a
//! program may make a hundred thousand calls a second. Any others are [interpreted](crate::interpret).

pub use cl_errata_spec::{Type, operator::BinaryOp};
use itertools::Itertools;

use crate::condition::{Check, Node, Op};
pub use crate::{
    condition::{Fact, Fold},
    evaluate::{Evaluator, Places, either},
};

/// Gives those of the wanted conditions that hold.
pub type Native = fn(&Evaluator, Places) -> Places;

/// Equal for lists with the same conditions for before the call.
pub fn fingerprint(checks: &[Check]) -> u64 {
    cl_errata_support::hash(checks.iter().map(|check| &check.when).collect_vec())
}

/// A function `find(fingerprint: u64) -> Option<Native>`, for a module that uses all of this one's names.
pub fn source(lists: &[Vec<Check>]) -> String {
    let arm = |checks: &Vec<Check>| {
        let condition = |(place, check): (usize, &Check)| {
            Some(format!("\n | e.condition({place}, wanted, || {})", optional(check.when.as_ref()?)))
        };
        let conditions: String = checks.iter().enumerate().filter_map(condition).collect();
        format!("{} => |e, wanted| 0{conditions},\n", fingerprint(checks))
    };
    let arms: String = lists.iter().unique_by(|checks| fingerprint(checks)).map(arm).collect();
    format!(
        "pub fn find(fingerprint: u64) -> Option<Native> {{ Some(match fingerprint {{\n{arms}_ => return None }}) }}"
    )
}

/// An expression for the body of a closure.
fn optional(node: &Node) -> String {
    format!("Some::<i128>({})", number(node))
}

/// An `i128`. Where that is unknown, the closure around it returns `None`.
fn number(Node { op, operands }: &Node) -> String {
    let (nth, nth_optional) = (|at| number(&operands[at]), |at| optional(&operands[at]));
    match op {
        Op::Number(value) => format!("({value}_i128)"),
        Op::Argument(position, passed_as) => format!("Type::{passed_as:?}.decode(e.word({position}))"),
        Op::Index(depth) => format!("index_{depth}"),
        Op::Binary(BinaryOp::And) => format!("i128::from({} != 0 && {} != 0)", nth(0), nth(1)),
        Op::Binary(BinaryOp::Or) => format!("either((|| {})(), || {})?", nth_optional(0), nth_optional(1)),
        Op::Binary(operator) if operator.is_comparison() => {
            format!("i128::from({} {} {})", nth(0), operator.symbol(), nth(1))
        }
        Op::Binary(operator) => format!("BinaryOp::{operator:?}.apply_unbounded({}, {})?", nth(0), nth(1)),
        Op::OrElse => format!("(|| {})().or_else(|| {})?", nth_optional(0), nth_optional(1)),
        Op::If => format!("(if {} != 0 {{ {} }} else {{ {} }})", nth(0), nth(1), nth(2)),
        Op::Among => {
            let or = |rest, at| format!("either((|| Some(i128::from(sought == {})))(), || {rest})", nth(at));
            format!("({{ let sought = {}; {}? }})", nth(0), (1..operands.len()).rfold("Some(0)".to_owned(), or))
        }
        Op::Read(bytes) => format!("e.read({bytes}, {}, {})?", nth(0), nth(1)),
        Op::Fact(fact) => {
            let subject = operands.first().and_then(Node::parameter);
            let subject = subject.map_or("None".to_owned(), |position| format!("e.object({position})"));
            let (count, given) = (operands.len(), operands.iter().map(number).format(", "));
            format!("e.known_fact::<{{ Fact::{fact:?} as u8 }}, {count}>({subject}, [{given}])?")
        }
        Op::HasExtension(name) => format!("e.has_extension({}, {name:?})?", nth(0)),
        Op::HasOption(pattern) => format!("e.has_option({}, {pattern:?})?", nth(0)),
        Op::SourceHas(pattern) => format!("e.source_has({}, {pattern:?})?", nth(0)),
        Op::Text(_) => "None::<i128>?".to_owned(),
        Op::Each(fold, depth) => format!("e.each(Fold::{fold:?}, {}, |index_{depth}| {})?", nth(0), nth_optional(1)),
        Op::Shown(..) => nth(0),
    }
}
