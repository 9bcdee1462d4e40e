//! Reads the values behind a check that has failed.

use std::ops::Range;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::evaluate::Evaluator;
use crate::{
    case::{Argument, Call, Demand, Expr, Notation, Pass, Script, Shape, Slot, ValueType, element_of},
    judge::Mismatch,
    support::{privacy::without_private_parts, text::quoted},
};

pub const NO_CALL: &str = "no call of the callback";
const MOST_ELEMENTS: usize = 8;
/// Fewer printable bytes may as well be a number.
const SHORTEST_TEXT: usize = 3;
const MOST_CHARACTERS: usize = 120;
/// A number from here on may be a time, an address or a size of the host's memory, however steady it seems.
const LARGE: i128 = 1 << 20;
/// A time or an address from here on says something only by its distance from another.
const HUGE: i128 = 1 << 32;
/// Any other value of a pointer is a number, such as what a case filled the memory with.
const ADDRESSES: Range<i128> = LARGE..1 << 56;

/// `None` if the check holds by now, as when a callback has come late.
pub fn explain(evaluator: &mut Evaluator, script: &Script, step: usize, condition: &Expr) -> Option<Mismatch> {
    let demand = script.demand(step, condition);
    let mut explainer = Explainer { evaluator, script, step, is_compared: !depends_on_the_machine(script) };
    let parts = explainer.failures(&demand).ok().filter(|parts| !parts.is_empty())?;
    let has_parts = matches!(demand.shape, Shape::Both(_) | Shape::Either(_));
    let has_one_subject = parts.iter().map(|part| &part.subject).all_equal();
    let with_subject = |text: String, part: &Failure| match &part.subject {
        // A bare 0 and 1 say nothing of what was read.
        Some(subject)
            if has_parts || [&part.got, &part.required].iter().all(|it| ["0", "1"].contains(&it.as_str())) =>
        {
            format!("{text} for {subject}")
        }
        _ => text,
    };
    let (got, required) = match has_one_subject {
        true => (
            parts.iter().map(|part| &part.got).unique().join(" and "),
            with_subject(parts.iter().map(|part| &part.required).join(" or "), &parts[0]),
        ),
        false => (
            parts.iter().map(|part| &part.got).join(" and "),
            parts.iter().map(|part| with_subject(part.required.clone(), part)).join(" or "),
        ),
    };
    Some(Mismatch { is_compared: explainer.is_compared, ..Mismatch::new(&got, &required) })
}

/// Limits that cases lay their data out by, and that no host changes.
const THE_DRIVERS_OWN: &[&str] = &[
    "CL_DEVICE_MEM_BASE_ADDR_ALIGN",
    "CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT",
    "CL_DEVICE_IMAGE_PITCH_ALIGNMENT",
    "CL_DEVICE_QUEUE_PROPERTIES",
];

/// A CPU device's limits are mostly its host's, and threads race.
fn depends_on_the_machine(script: &Script) -> bool {
    fn reads_a_limit(expr: &Expr) -> bool {
        matches!(expr, Expr::Query { name, .. } if !THE_DRIVERS_OWN.contains(&&**name))
            || expr.operands().into_iter().any(reads_a_limit)
    }
    let mut inputs =
        script.steps.iter().flat_map(|step| step.inputs(Pass::Misuse).into_iter().skip(step.when.iter().count()));
    script.has_threads() || inputs.any(reads_a_limit)
}

struct Failure {
    subject: Option<String>,
    is_an_exemption: bool,
    got: String,
    required: String,
}

struct Explainer<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    script: &'e Script,
    step: usize,
    is_compared: bool,
}

impl Explainer<'_, '_> {
    /// The first part that fails, or each of its alternatives.
    fn failures(&mut self, demand: &Demand) -> Result<Vec<Failure>> {
        if self.evaluator.value(&demand.condition)? != 0 {
            return Ok(Vec::new());
        }
        let (subject, got, required) = match &demand.shape {
            Shape::Both(parts) => {
                let first = self.failures(&parts[0])?;
                return if first.is_empty() { self.failures(&parts[1]) } else { Ok(first) };
            }
            Shape::Either(parts) => {
                let all: Vec<_> = parts.iter().map(|part| self.failures(part)).flatten_ok().try_collect()?;
                let has_others = all.iter().any(|part| !part.is_an_exemption);
                return Ok(all.into_iter().filter(|part| !(part.is_an_exemption && has_others)).collect());
            }
            Shape::Value { got, relation, required, notation } => {
                let [seen, due] = [got, required].map(|side| self.write(side, required, notation));
                (got, seen?, format!("{relation}{}", due?))
            }
            Shape::Bytes { got, required, count } => {
                let seen = self.evaluator.contents(got, count)?;
                let due = required.as_ref().map_or(Ok(vec![0; seen.len()]), |at| self.evaluator.contents(at, count))?;
                let bytes = Mismatch::of_bytes(&seen, &due).context("the memory has changed")?;
                let text = due.strip_suffix(&[0]).unwrap_or(&due);
                if text.len() >= SHORTEST_TEXT && text.iter().all(|byte| matches!(byte, b' '..=b'~')) {
                    let [seen, due] = [seen, due].map(|bytes| self.text(&bytes));
                    (got, format!("{seen} ({})", bytes.got), format!("{due} ({} there)", bytes.required))
                } else {
                    (got, bytes.got.to_string(), bytes.required.to_string())
                }
            }
            Shape::Text { got, relation, part } => {
                let seen = self.evaluator.text(got)?;
                (got, self.text(&seen), format!("{relation}{}", self.text(&part.bytes)))
            }
            Shape::List { got, element, count, relation, member, notation } => {
                let count = self.evaluator.value(count)? as usize;
                let write = |index| self.write(&element_of(got, *element, index), member, notation);
                let mut seen: Vec<_> = (0..count.min(MOST_ELEMENTS)).map(write).try_collect()?;
                seen.extend((count > MOST_ELEMENTS).then(|| format!("and {} more", count - MOST_ELEMENTS)));
                (got, format!("[{}]", seen.join(", ")), format!("{relation}{}", self.write(member, member, notation)?))
            }
        };
        // A call is counted when it ends.
        let callback = subject.given_to().filter(|_| !self.script.is_in_a_callback(self.step));
        let was_called = callback.map_or(Ok(1), |callback| self.evaluator.value(&Expr::Fired(callback)))? != 0;
        let got = if was_called { got } else { NO_CALL.to_owned() };
        Ok(vec![Failure {
            subject: self.script.subject(subject),
            is_an_exemption: demand.is_an_exemption(),
            got,
            required,
        }])
    }

    fn write(&mut self, expr: &Expr, required: &Expr, notation: &Notation) -> Result<String> {
        let value = self.evaluator.value(expr)?;
        let name = match (notation, expr) {
            (_, Expr::Named(name, _)) => Some(name.to_string()),
            (Notation::Float, _) => Some(format!("{:?}", f32::from_bits(value as u32))),
            (Notation::Named(names), _) if !(value == 0 && matches!(expr, Expr::Number(_))) => names.write(value),
            (Notation::Address, _) if value == 0 && *expr != Expr::Number(0) => Some("NULL".to_owned()),
            _ => None,
        };
        if expr.constant().is_some() {
            return Ok(name.unwrap_or_else(|| number(value)));
        }
        self.is_compared &= value.abs() < LARGE || matches!(notation, Notation::Float);
        let is_address = matches!(notation, Notation::Address) && ADDRESSES.contains(&value);
        let relative = || self.beside(value, required, if is_address { LARGE } else { HUGE });
        Ok(name.unwrap_or_else(|| match is_address {
            true => self.object(value, expr, required).or_else(relative).unwrap_or("an unknown address".to_owned()),
            false => relative().unwrap_or_else(|| number(value)),
        }))
    }

    /// The name under which the case first had this handle or pointer. The variable that is checked tells nothing.
    fn object(&self, value: i128, expr: &Expr, required: &Expr) -> Option<String> {
        let device = &self.evaluator.device;
        let built_in = [("device", device.device_handle()), ("platform", device.platform_handle())];
        let is_checked = |slot| expr != required && *expr == Expr::Variable(Slot(slot));
        let variables = self.script.variables.iter().zip(self.evaluator.values).enumerate();
        let own = variables.filter(|(slot, (variable, held))| {
            **held == value && variable.value_type != ValueType::Integer && !is_checked(*slot)
        });
        let built_in = built_in.into_iter().filter(|(_, handle)| *handle as i128 == value).map(|(name, _)| name);
        built_in.chain(own.map(|(_, (variable, _))| &*variable.name)).next().map(str::to_owned)
    }

    /// The value by its distance from the variable that the required one is reckoned from.
    fn beside(&self, value: i128, required: &Expr, reach: i128) -> Option<String> {
        let slot = *required.variables().first()?;
        let (name, base) = (&self.script.variables[slot.0].name, self.evaluator.values[slot.0]);
        let is_handle = matches!(self.script.variables[slot.0].value_type, ValueType::Handle(_));
        (base >= reach && (value - base).abs() < reach && !is_handle).then(|| match value - base {
            0 => name.clone(),
            distance => format!("{name} {} {}", if distance < 0 { '-' } else { '+' }, distance.abs()),
        })
    }

    /// What a device says of itself may name the host's processor.
    fn text(&mut self, bytes: &[u8]) -> String {
        let asks_the_device = |call: &Call| {
            matches!(call.arguments.first(), Some(Argument::Value(Expr::Device | Expr::Platform)))
                && call.function.position("param_value").is_some()
        };
        self.is_compared &= !self.script.calls().any(asks_the_device);
        let text = String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default());
        let text = without_private_parts(&text);
        let more = if text.chars().count() > MOST_CHARACTERS { "…" } else { "" };
        quoted(&(text.chars().take(MOST_CHARACTERS).collect::<String>() + more))
    }
}

fn number(value: i128) -> String {
    if value >= 1 << 24 { format!("{value:#x}") } else { value.to_string() }
}
