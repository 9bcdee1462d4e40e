//! Which rules a call breaks.

use cl_errata_spec::Code;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::Check,
    evaluate::{Evaluator, Places},
    interpret::{self, Shown},
    limits::Supposition,
    native::{self, Native},
    shape::Name,
};

/// A function's rules, or its errata's triggers, ready to be evaluated.
pub struct Checks {
    native: Option<Native>,
    pub(crate) checks: Vec<Check>,
}

/// What the conditions for before a call come to.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub(crate) holding: Places,
    pub(crate) met_limit: Places,
}

impl Verdict {
    /// Nothing holds, here or on any other device.
    #[inline]
    pub fn is_void(self) -> bool {
        self.holding | self.met_limit == 0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breach {
    pub rule: String,
    /// What decided the condition.
    pub values: Vec<Shown>,
    /// The driver's refusal was needed to decide it.
    pub is_after_call: bool,
}

impl Breach {
    pub fn uses_released_handle(&self) -> bool {
        self.values.iter().any(|value| value.is_released)
    }
}

impl Checks {
    pub fn new(checks: Vec<Check>) -> Self {
        Self { native: None, checks }
    }

    pub(crate) fn native_if_found(checks: Vec<Check>, find: fn(u64) -> Option<Native>) -> Self {
        Self { native: find(native::fingerprint(&checks)), checks }
    }

    /// Ask before [`Call::begin`].
    #[inline]
    pub fn judge(&self, call: &Call) -> Verdict {
        if self.checks.is_empty() { Verdict::default() } else { self.judge_supposing(call, None, Places::MAX) }
    }

    #[inline]
    pub(crate) fn judge_supposing(&self, call: &Call, supposition: Option<Supposition>, wanted: Places) -> Verdict {
        let evaluator = &Evaluator::new(call, supposition);
        let holding = self.native.map_or_else(|| self.interpret(evaluator, wanted), |native| native(evaluator, wanted));
        Verdict { holding, met_limit: evaluator.met_limit.get() }
    }

    fn interpret(&self, evaluator: &Evaluator, wanted: Places) -> Places {
        let holds = |(place, check): (usize, &Check)| {
            evaluator.condition(place, wanted, || interpret::value(evaluator, check.when.as_ref()?))
        };
        self.checks.iter().enumerate().map(holds).sum()
    }

    pub(crate) fn at(&self, places: Places) -> impl Iterator<Item = &Check> {
        let up_to_last = self.checks.iter().take((Places::BITS - places.leading_zeros()) as usize);
        up_to_last.enumerate().filter(move |(place, _)| places >> place & 1 != 0).map(|(_, check)| check)
    }

    pub fn holding(&self, verdict: Verdict) -> impl Iterator<Item = &Check> {
        self.at(verdict.holding)
    }

    pub fn holding_in(&self, call: &Call) -> Vec<&Check> {
        self.holding(self.judge(call)).collect()
    }

    /// For a call that broke no rule beforehand, and failed with this code. Ask before [`Call::end`].
    pub fn shown_by_refusal(&self, call: &Call, code: Option<Code>) -> Option<Breach> {
        self.checks.iter().filter(|check| check.code == code).find_map(|check| breach(call, check, true))
    }
}

impl Check {
    /// `None` if what the driver is asked, such as an event's status, has changed since it held.
    pub fn describe(&self, call: &Call) -> Option<Breach> {
        breach(call, self, false)
    }
}

#[cold]
fn breach(call: &Call, check: &Check, is_after_call: bool) -> Option<Breach> {
    let condition = if is_after_call { &check.if_refused } else { &check.when }.as_ref()?;
    let values = interpret::reasons(&Evaluator::new(call, None), condition)?;
    Some(Breach { rule: check.rule.clone(), values: with_names(call, values), is_after_call })
}

/// A program knows its kernels and their arguments by name.
pub fn with_names(call: &Call, mut values: Vec<Shown>) -> Vec<Shown> {
    let Some(kernel) = call.kernel() else { return values };
    let named = |label: &str, text| Shown { label: label.to_owned(), text: Some(text), ..Shown::default() };
    let told = values.iter().find(|value| value.label == "arg_index").map(|index| index.number as usize);
    if let Some(index) = call.named(Name::ArgIndex).or(told) {
        let declared = kernel.declarations.get(index).map(|one| format!(" ({} {})", one.type_name, one.name));
        values.insert(0, named("arg_index", format!("{index}{}", declared.unwrap_or_default())));
    }
    values.insert(0, named("kernel", kernel.name.clone()));
    values
}
