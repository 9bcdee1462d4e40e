//! Tells the kinds of step apart, and builds the simple ones.

use strum::VariantNames;

use super::{
    build::{Builder, Guards, MAX_STEPS},
    definitions::Sort,
    forms,
    node::{MAX_DEPTH, Node},
    template::Parameters,
    typing::Typed,
};
use crate::{
    case::{Action, Aftermath, Pass},
    spec::Type,
};

const MAX_PAUSE_MILLISECONDS: u16 = 1000;

impl<'a> Builder<'a> {
    pub fn step(&mut self, node: &Node) {
        let diagnostics = self.around.diagnostics;
        self.expansions += 1;
        if self.expansions == MAX_STEPS + 1 {
            diagnostics.error(node.span, format!("a case may have at most {MAX_STEPS} steps"));
        }
        if self.expansions > MAX_STEPS {
            return;
        }
        type Build<'b> = fn(&mut Builder<'b>, &Node, &Node, Guards);
        let kinds: [(&str, &forms::Form, Build<'a>); 11] = [
            ("call", &forms::CALL_STEP, Self::call_step),
            ("use", &forms::USE_STEP, Self::use_step),
            ("value", &forms::LET_STEP, Self::let_step),
            ("require", &forms::REQUIRE_STEP, Self::require_step),
            ("record", &forms::RECORD_STEP, Self::record_step),
            ("check", &forms::CHECK_STEP, Self::check_step),
            ("write", &forms::WRITE_STEP, Self::write_step),
            ("pause", &forms::PAUSE_STEP, Self::pause_step),
            ("count", &forms::LOOP_STEP, Self::loop_step),
            ("threads", &forms::THREADS_STEP, Self::threads_step),
            ("in_callback", &forms::CALLBACK_STEP, Self::callback_step),
        ];
        let Some((main, form, build)) =
            kinds.into_iter().find_map(|(key, form, build)| Some((node.get(key)?, form, build)))
        else {
            if forms::STEP.admits(node, diagnostics) {
                let keys = kinds.map(|(key, ..)| format!("`{key}`")).join(", ");
                diagnostics.error(node.span, format!("a step needs one of {keys}"));
                self.bind_reported(node);
            }
            return;
        };
        form.admits(node, diagnostics);
        let guards = self.guards(node);
        build(self, node, main, guards);
    }

    fn guards(&mut self, node: &Node) -> Guards {
        let diagnostics = self.around.diagnostics;
        let only = node.get("only").and_then(|only| match only.text(diagnostics)? {
            "control" => Some(Pass::Control),
            "misuse" => Some(Pass::Misuse),
            other => {
                diagnostics.unknown(only.span, "pass", other, ["control", "misuse"]);
                None
            }
        });
        let when = node.get("when").map(|when| self.expression(when).expr);
        let shows = node.get("shows").and_then(|shows| {
            let text = shows.text(diagnostics)?;
            text.parse().map_err(|_| diagnostics.unknown(shows.span, "aftermath", text, Aftermath::VARIANTS)).ok()
        });
        Guards { when, only, shows }
    }

    fn use_step(&mut self, node: &Node, name: &Node, _: Guards) {
        let diagnostics = self.around.diagnostics;
        let Some(sequence) = self.frame.definitions.named_by(Sort::Sequence, name, diagnostics) else { return };
        let mut parameters = Parameters::default();
        if self.depth >= MAX_DEPTH {
            diagnostics.error(name.span, format!("sequences may nest at most {MAX_DEPTH} deep"));
        } else if parameters.bind_usage(sequence, node, diagnostics)
            && let Some(steps) = sequence.get("steps")
        {
            self.depth += 1;
            parameters.fill(steps, diagnostics).flattened().into_iter().for_each(|step| self.step(step));
            self.depth -= 1;
        }
    }

    fn let_step(&mut self, node: &Node, value: &Node, guards: Guards) {
        let Typed { expr, value_type } = self.expression(value);
        if let Some(slot) = self.bind_result(node, value_type, &guards) {
            self.push(Action::Let { slot, value: expr }, &guards);
        }
    }

    fn require_step(&mut self, node: &Node, condition: &Node, guards: Guards) {
        self.forbid_in_block(condition, "`require`");
        let condition = self.expression(condition).expr;
        let because = self.text_under(node, "because").unwrap_or_default();
        self.push(Action::Require { condition, because }, &guards);
    }

    fn record_step(&mut self, node: &Node, value: &Node, guards: Guards) {
        self.forbid_in_block(value, "`record`");
        let value = self.expression_as(value, Type::Long);
        let label = self.text_under(node, "as").unwrap_or_default();
        self.push(Action::Record { value, label }, &guards);
    }

    fn check_step(&mut self, node: &Node, conditions: &Node, guards: Guards) {
        let label = self.text_under(node, "as");
        self.checks(conditions, label, &guards);
    }

    pub(super) fn checks(&mut self, conditions: &Node, label: Option<String>, guards: &Guards) {
        for node in conditions.flattened() {
            let Some(text) = node.text(self.around.diagnostics) else { continue };
            let condition = self.expression(node).expr;
            self.push(Action::Check { condition, label: label.clone().unwrap_or_else(|| text.to_owned()) }, guards);
        }
    }

    fn write_step(&mut self, node: &Node, to: &Node, guards: Guards) {
        let (diagnostics, to) = (self.around.diagnostics, self.expression_as(to, Type::Pointer));
        let Some(source) = node.get("from") else { return };
        let reported = diagnostics.count();
        let from = self.expression_as(source, Type::Pointer);
        match node.get("bytes").map(|bytes| self.expression_as(bytes, Type::Size)).or_else(|| from.bytes_made()) {
            Some(bytes) => self.push(Action::Write { to, from, bytes }, &guards),
            None if diagnostics.count() > reported => {}
            None => diagnostics.error(source.span, "the size of this is not known, so the step needs `bytes`"),
        }
    }

    fn pause_step(&mut self, _: &Node, length: &Node, guards: Guards) {
        if let Some(milliseconds) = self.constant_up_to(length, MAX_PAUSE_MILLISECONDS) {
            self.push(Action::Pause { milliseconds }, &guards);
        }
    }

    pub(super) fn constant_up_to<T>(&mut self, node: &Node, most: T) -> Option<T>
    where
        T: Copy + Into<i128> + TryFrom<i128>,
    {
        let (diagnostics, most) = (self.around.diagnostics, most.into());
        let reported = diagnostics.count();
        let value = self.expression_as(node, Type::Long).constant().filter(|value| (1..=most).contains(value));
        if value.is_none() && diagnostics.count() == reported {
            diagnostics.error(node.span, format!("expected a constant from 1 to {most}"));
        }
        value?.try_into().ok()
    }
}
