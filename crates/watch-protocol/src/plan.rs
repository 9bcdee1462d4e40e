//! The options and the compiled conditions that the command hands to the library.

use anyhow::Result;
use cl_errata_model::{Check, Checks, Compiler, Limits, RecordedDevice};
use cl_errata_spec::{Function, errata::Erratum, rules::Ledger};
use cl_errata_support::threads::in_parallel;
use serde::{Deserialize, Serialize};

use crate::{capture::Wanted, declaration_cache::DeclarationCache};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub waits_after_launch: bool,
    /// Whether a private copy of a program may be built, to learn how its kernels declare their arguments.
    pub may_rebuild: bool,
    pub declaration_cache: Option<DeclarationCache>,
    /// For the cross-check: tell repeats too, and let the listener refuse the call in the driver's place.
    pub tells_every_call: bool,
    pub captures: Option<Wanted>,
}

#[derive(Serialize, Deserialize)]
pub struct Plan<'a> {
    pub options: Options,
    pub devices: Vec<RecordedDevice>,
    /// The core's, and those that extensions declare. A process decodes the checks only of those that it calls.
    #[serde(borrow)]
    pub functions: Vec<(Function, &'a [u8])>,
}

/// What one function's calls are held against.
pub struct Conditions {
    pub rules: Checks,
    /// Only for a call that breaks no rule.
    pub triggers: Checks,
    /// Likewise.
    pub limits: Limits,
}

/// A condition that is only held against the recorded devices.
pub struct Need {
    pub id: &'static str,
    pub when: String,
}

/// What valid calls are held against.
pub struct Elsewhere<'e> {
    pub errata: &'e [&'e Erratum],
    pub devices: Vec<RecordedDevice>,
    pub needs: fn(Function) -> Vec<Need>,
}

impl<'a> Plan<'a> {
    pub fn encode(
        ledger: &Ledger,
        Elsewhere { errata, devices, needs }: Elsewhere,
        options: Options,
    ) -> Result<Vec<u8>> {
        let encoded = |&function: &Function| {
            let compiler = Compiler::new(ledger, function);
            let check = |Need { id, when }| {
                Ok(Check { rule: id.to_owned(), code: None, when: Some(compiler.condition(&when)?), if_refused: None })
            };
            let needs = needs(function).into_iter().map(check).collect::<Result<Vec<_>>>()?;
            Ok(postcard::to_stdvec(&(compiler.checks()?, compiler.triggers(errata)?, needs))?)
        };
        let checks = in_parallel(&Vec::from_iter(Function::all()), encoded).into_iter().collect::<Result<Vec<_>>>()?;
        let functions = Function::all().zip(checks.iter().map(Vec::as_slice)).collect();
        Ok(postcard::to_stdvec(&Plan { options, devices, functions })?)
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    pub fn checks(&self, position: usize) -> Option<Conditions> {
        let (rules, triggers, needs): (Vec<Check>, _, Vec<Check>) =
            postcard::from_bytes(self.functions[position].1).ok()?;
        let limits = Limits::new(rules.iter().chain(&needs), &self.devices);
        Some(Conditions { rules: Checks::new(rules), triggers: Checks::new(triggers), limits })
    }
}
