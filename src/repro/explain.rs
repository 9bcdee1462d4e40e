//! Translates what a failed check got and required into statements that print both, as `worker::explain` reads them.

use itertools::Itertools;

use super::{
    arithmetic::{self, Range},
    body::Body,
    constants,
    helpers::Helper,
    quote,
    value::CType,
};
use crate::{
    case::{Demand, Expr, Notation, Shape, UnaryOp, ValueType, element_of},
    spec::Type,
    worker::NO_CALL,
};

impl Body<'_> {
    /// For where the demand is known to have failed.
    pub fn explain(&mut self, demand: &Demand) {
        let (got, relation, required) = match &demand.shape {
            Shape::Value { got, relation, required, notation: Notation::Number }
                if got.given_to().is_none() && self.is_small(got) && self.is_small(required) =>
            {
                let [got, required] = [got, required].map(|side| self.translator().value(side).tight());
                let format = format!("\"    got %lld, required {relation}%lld\\n\"");
                return self.statement(&format!("printf({format}, (long long){got}, (long long){required});"));
            }
            Shape::Both(parts) => {
                let fails = arithmetic::unary(UnaryOp::Not, self.translator().value(&parts[0].condition));
                self.block(&format!("if ({fails})"), |body| body.explain(&parts[0]));
                self.block("} else", |body| body.explain(&parts[1]));
                return self.line("}");
            }
            Shape::Either(parts) => {
                let has_others = !parts.iter().all(Demand::is_an_exemption);
                let told = parts.iter().filter(|part| !(part.is_an_exemption() && has_others));
                return told.for_each(|part| self.explain(part));
            }
            Shape::Bytes { got, required, count } => {
                let required = required.as_ref().unwrap_or(&Expr::Null);
                let [got, required] = [got, required].map(|pointer| self.translator().stored(pointer, Type::Pointer));
                let (print, count) =
                    (self.needs.helper(Helper::PrintDifference), self.translator().stored(count, Type::Size));
                return self.statement(&format!("{print}({got}, {required}, {count});"));
            }
            Shape::Value { got, relation, required, notation } => {
                let mut seen = self.words(got, got, notation);
                if let Some(callback) = got.given_to().filter(|_| !self.script.is_in_a_callback(self.step)) {
                    seen = format!("{} ? {seen} : \"{NO_CALL}\"", self.translator().value(&Expr::Fired(callback)));
                }
                (seen, relation, self.words(required, got, notation))
            }
            Shape::Text { got, relation, part } => {
                let (join, text) = (self.needs.helper(Helper::Joined), self.translator().stored(got, Type::Pointer));
                let part = format!("\"{}\"", String::from_utf8_lossy(&part.bytes));
                (format!(r#"{join}({join}("\"", {text}), "\"")"#), relation, quote::message(&part))
            }
            Shape::List { got, element, count, relation, member, notation } => {
                let first = element_of(got, *element, 0);
                let (join, count) = (self.needs.helper(Helper::Joined), self.translator().value(count).tight());
                let list = format!(
                    r#"{count} ? {join}("a list that begins with ", {}) : "an empty list""#,
                    self.words(&first, &first, notation)
                );
                (list, relation, self.words(member, &first, notation))
            }
        };
        self.statement(&format!("printf(\"    got %s, required {relation}%s\\n\", {got}, {required});"));
    }

    fn is_small(&self, number: &Expr) -> bool {
        !matches!(number, Expr::Named(..)) && Range::of(number, &self.variables.ranges) != Range::Huge
    }

    /// A C string. `checked` is no name for its own value.
    fn words(&mut self, expr: &Expr, checked: &Expr, notation: &Notation) -> String {
        let literal = |text: &str| quote::string(text.as_bytes());
        let (names, are_flags) = match (notation, expr, expr.constant()) {
            (_, Expr::Named(name, _), _) => return literal(name),
            (_, Expr::Null, _) => return literal("NULL"),
            (Notation::Float, ..) => {
                return format!("{}({})", self.needs.helper(Helper::FloatText), self.translator().value(expr));
            }
            (Notation::Named(names), _, Some(value)) if *expr != Expr::Number(0) => {
                return literal(&names.write(value).unwrap_or_else(|| value.to_string()));
            }
            (.., Some(value)) => return literal(&value.to_string()),
            (Notation::Number, ..) => {
                let number = self.translator().operand(expr).exact();
                return format!("{}({number})", self.needs.helper(Helper::Decimal));
            }
            (Notation::Named(names), ..) => {
                // Those of extensions would fill a page.
                let is_short = names.members.len() <= MOST_NAMES;
                let shown = names.members.iter().filter(|(name, _)| is_short || !constants::may_be_missing(name));
                (shown.map(|(name, value)| (value.to_string(), *name)).collect_vec(), names.are_flags)
            }
            (Notation::Address, ..) => {
                let objects = self.function.declared.iter().copied().sorted().filter(|slot| {
                    self.script.variables[slot.0].value_type != ValueType::Integer
                        && self.variables.types[slot.0] != Type::Float
                        && Expr::Variable(*slot) != *checked
                });
                let own = objects.map(|slot| (&*self.variables.names[slot.0], &*self.script.variables[slot.0].name));
                let all = ["NULL", "device", "platform"].map(|name| (name, name)).into_iter().chain(own);
                (all.map(|(variable, name)| (format!("(cl_long){variable}"), name)).collect_vec(), false)
            }
        };
        let entries = names.iter().map(|(value, name)| format!(", {{{value}, {}}}", literal(name))).join("");
        let value = self.translator().value(expr).cast(CType::Long);
        format!("{}({value}, {}{entries})", self.needs.helper(Helper::NameAmong), u8::from(are_flags))
    }
}

const MOST_NAMES: usize = 16;
