//! Spoils one call, so that it breaks exactly one rule. The valid call follows it, so the rest must hold as before.

use cl_errata_case::case::{Action, Argument, Expectation, Expected, Expr, Pass, Validity};
use cl_errata_spec::{Code, Effect, Handle, Kind, Role, Type, Version, rules::RuleId};
use itertools::Itertools;

use super::{builder::Builder, objects::Object};
use crate::{
    finds::Avoidance,
    notation::{Draft, Term},
    program::Note,
};

/// Should a driver accept such an overrun, it stays within the slack after the host's memory.
const FAR: i128 = 4096;
/// Of one argument.
const MOST_CHANGES: usize = 16;
const TRIES: usize = 6;

impl Builder<'_> {
    pub fn perhaps_spoil(&mut self, valid: &Draft) {
        let is_plain =
            valid.0.until.is_none() && !valid.0.arguments.iter().any(|it| matches!(it, Argument::Callback(_)));
        if !self.state.may_spoil || !is_plain || !self.choose.detail_flag("spoilt", 5) {
            return;
        }
        // A mistake keeps its number when the call's other arguments are shrunk.
        let numbered = |at| {
            self.changes(valid, at).into_iter().zip(at * MOST_CHANGES + 1..).map(move |(it, number)| (number, (at, it)))
        };
        let (mut numbers, mut changes): (Vec<_>, Vec<_>) = (0..valid.0.arguments.len()).flat_map(numbered).unzip();
        let first = self.choose.object("mistake", &numbers).unwrap_or(0);
        numbers.rotate_left(first);
        changes.rotate_left(first);
        for (number, (position, value)) in numbers.into_iter().zip(&changes).take(TRIES) {
            let mut spoilt = valid.clone();
            spoilt.0.arguments[*position] = Argument::Value(value.clone());
            let Some((rule, codes)) = self.only_rule_broken_by(&spoilt) else { continue };
            let mut call = valid.0.clone();
            call.misuse = vec![(*position, Argument::Value(value.clone()))];
            call.expect = Some(Expectation(vec![(Version::FIRST, Expected::Codes(codes))]));
            (call.covers, call.validity, call.result) = (vec![rule], Validity::Misuse, None);
            for argument in call.arguments.iter_mut().filter(|it| matches!(it, Argument::Out(_))) {
                *argument = Argument::Out(None);
            }
            self.push(Action::Call(call), Note::Misuse(rule));
            self.text.body.last_mut().into_iter().for_each(|(step, _)| step.only = Some(Pass::Misuse));
            self.state.may_spoil = false;
            self.choose.settle("mistake", number);
            return;
        }
    }

    /// With the codes that may come. A rule that only a refusal would show may hold too.
    fn only_rule_broken_by(&mut self, spoilt: &Draft) -> Option<(RuleId, Vec<Code>)> {
        if has_slices_of_implied_rows(spoilt) {
            return None;
        }
        let (known, avoided, function) = (self.setting.known, self.setting.avoided, spoilt.0.function);
        let rules = &known.rules[&function];
        let (rule, others): (RuleId, Vec<_>) = self.probe(spoilt, |call| {
            let broken = rules.holding_in(call).into_iter().exactly_one().ok()?;
            let may_come = |code: &Code| rules.shown_by_refusal(call, Some(*code)).is_some();
            known.triggers[&function].holding_in(call).is_empty().then_some(())?;
            Some((broken.rule.parse().ok()?, known.ledger.codes_of(function).into_iter().filter(may_come).collect()))
        })?;
        let codes = rule.code.into_iter().chain(known.fair_misuses.get(&rule)?.iter().copied()).chain(others);
        self.trusts(function, "usable-after-refusal")?;
        (!avoided.contains(&Avoidance::of_misuse(rule))).then(|| (rule, codes.unique().collect()))
    }

    /// Never a handle that is not live, a NULL that the loader would answer for, or a larger launch or allocation.
    fn changes(&self, draft: &Draft, position: usize) -> Vec<Expr> {
        let (function, Some(value)) = (draft.0.function, draft.0.arguments[position].value()) else {
            return Vec::new();
        };
        let parameter = &function.parameters[position];
        let may_grow =
            function.does(Effect::Enqueues) && !function.does(Effect::Launches) || function.does(Effect::SetsArgument);
        let numbers = |number: &Expr| {
            let grown = number.constant().filter(|_| may_grow).into_iter().flat_map(|own| [own + 1, own + FAR]);
            grown.chain([0]).map(Expr::Number).collect_vec()
        };
        let changed = match (parameter.kind, value) {
            (Kind::Value(Type::Handle(_)) | Kind::List(Type::Handle(_)) | Kind::Count(_), _) if position == 0 => {
                Vec::new()
            }
            // No text says which code an image gets in a buffer's place.
            (Kind::Value(Type::Handle(Handle::Mem)), Expr::Variable(own)) => {
                let is_image = self.held().any(|it| it.slot == *own && it.image().is_some());
                let alike = self.held().filter_map(Object::memory).filter(|it| it.image.is_some() == is_image);
                [Expr::Null].into_iter().chain(alike.map(|memory| memory.slot.expr()).take(3)).collect()
            }
            (Kind::Value(Type::Handle(_)), _) => vec![Expr::Null],
            (Kind::Value(Type::ULong), flags) => {
                let with = |bit: usize| Some(Expr::Number(flags.constant()? | 1 << bit));
                [0, 1, 2, 3, 5, 7, 8].into_iter().filter_map(with).collect()
            }
            (Kind::Value(_), number) if parameter.role != Some(Role::Blocking) => numbers(number),
            (Kind::Count(_), _) => vec![Expr::Number(0)],
            (Kind::List(Type::Size), Expr::Array(element, items)) if may_grow => {
                let with = |at: usize, item| Expr::Array(*element, [&items[..at], &[item], &items[at + 1..]].concat());
                (0..items.len())
                    .flat_map(|at| numbers(&items[at]).into_iter().map(move |item| with(at, item)))
                    .collect()
            }
            (Kind::List(Type::Handle(_)) | Kind::Memory | Kind::Struct(_), _) => vec![Expr::Null],
            _ => Vec::new(),
        };
        changed.into_iter().filter(|it| it.constant().is_none() || it.constant() != value.constant()).collect()
    }
}

/// The rules for a slice pitch name the row pitch, and do not say whether 0 counts as given or as worked out.
fn has_slices_of_implied_rows(Draft(call): &Draft) -> bool {
    let is_set = |at: usize| call.arguments[at].value().and_then(Expr::constant).is_some_and(|pitch| pitch != 0);
    let mut slice_pitches = call.function.parameters.iter().positions(|it| it.name.ends_with("slice_pitch"));
    slice_pitches.any(|at| is_set(at) && !is_set(at - 1))
}
