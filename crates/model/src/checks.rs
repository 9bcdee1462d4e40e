//! Which rules a call breaks.

use cl_errata_spec::Code;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::Check,
    evaluate::{Evaluator, Shown, holding},
    optimise,
    packed::Packed,
};

/// A function's rules, or its errata's triggers, ready to be evaluated.
pub struct Checks {
    pub(crate) checks: Vec<Check>,
    /// The conditions for before the call, and their places among the checks.
    quick: Packed,
    places: Vec<usize>,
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
        let (places, conditions): (Vec<_>, Vec<_>) =
            checks.iter().enumerate().filter_map(|(at, check)| Some((at, check.when.as_ref()?))).unzip();
        Self { quick: Packed::new(&optimise::quickened(conditions.into_iter())), places, checks }
    }

    /// Ask before [`Call::begin`].
    pub fn broken_by(&self, call: &Call) -> Vec<Breach> {
        // What the driver is asked, such as an event's status, may have changed by this second time.
        self.holding_in(call).into_iter().filter_map(|check| check.describe(call)).collect()
    }

    /// The same, without the cost of describing them.
    pub fn holding_in(&self, call: &Call) -> Vec<&Check> {
        holding(call, &self.quick).into_iter().map(|at| &self.checks[self.places[at]]).collect()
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
    let packed = Packed::new([if is_after_call { &check.if_refused } else { &check.when }.as_ref()?]);
    let mut evaluator = Evaluator::<true>::new(call, &packed);
    evaluator.holds(0).then_some(())?;
    Some(Breach { rule: check.rule.clone(), values: with_names(call, evaluator.values), is_after_call })
}

/// A program knows its kernels and their arguments by name.
pub fn with_names(call: &Call, mut values: Vec<Shown>) -> Vec<Shown> {
    let Some(kernel) = call.kernel() else { return values };
    let named = |label: &str, text| Shown { label: label.to_owned(), text: Some(text), ..Shown::default() };
    let told = values.iter().find(|value| value.label == "arg_index").map(|index| index.number as usize);
    if let Some(index) = call.named("arg_index").or(told) {
        let declared = kernel.declarations.get(index).map(|one| format!(" ({} {})", one.type_name, one.name));
        values.insert(0, named("arg_index", format!("{index}{}", declared.unwrap_or_default())));
    }
    values.insert(0, named("kernel", kernel.name.clone()));
    values
}
