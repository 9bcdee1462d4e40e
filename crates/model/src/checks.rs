//! Which rules a call breaks.

use cl_errata_spec::Code;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::{Check, Node},
    evaluate::{Evaluator, Shown},
    optimise,
};

/// A function's rules, or its errata's triggers, ready to be evaluated.
pub struct Checks {
    pub(crate) checks: Vec<Check>,
    /// The conditions for before the call, by their place among the checks.
    quick: Vec<(usize, Node)>,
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
        Self { quick: places.into_iter().zip(optimise::quickened(conditions.into_iter())).collect(), checks }
    }

    /// Ask before [`Call::begin`].
    pub fn broken_by(&self, call: &Call) -> Vec<Breach> {
        let (mut evaluator, mut broken) = (Evaluator::<false>::new(call), Vec::new());
        for (at, when) in &self.quick {
            if evaluator.holds(when) {
                // What the driver is asked, such as an event's status, may have changed by this second time.
                broken.extend(breach(call, &self.checks[*at], false));
            }
        }
        broken
    }

    /// The same, without the cost of describing them.
    pub fn holding_in(&self, call: &Call) -> Vec<&Check> {
        if self.quick.is_empty() {
            return Vec::new();
        }
        let mut evaluator = Evaluator::<false>::new(call);
        self.quick.iter().filter(|(_, when)| evaluator.holds(when)).map(|(at, _)| &self.checks[*at]).collect()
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
    let mut evaluator = Evaluator::<true>::new(call);
    evaluator.holds(if is_after_call { &check.if_refused } else { &check.when }.as_ref()?).then_some(())?;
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
