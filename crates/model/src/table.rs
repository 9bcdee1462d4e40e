//! Every function's compiled conditions as bytes, of which a process decodes only those of the functions that it calls.

use anyhow::Result;
use cl_errata_spec::{Function, errata::Erratum, rules::Ledger};
use cl_errata_support::threads::in_parallel;
use itertools::Itertools;

use crate::{checks::Checks, compile::Compiler, native::Native, shape::Shape};

/// The core's functions, and those that extensions declare.
pub struct Table<'t>(Vec<(Function, &'t [u8])>);

/// What one function's calls are held against.
#[repr(C)]
pub struct Conditions {
    pub rules: Checks,
    /// Only for a call that breaks no rule.
    pub triggers: Checks,
    /// Only held against the recorded devices.
    pub needs: Checks,
    pub shape: Shape,
}

impl<'t> Table<'t> {
    pub fn encode(ledger: &Ledger, errata: &[&Erratum]) -> Result<Vec<u8>> {
        let encoded = |&function: &Function| Ok(postcard::to_stdvec(&Compiler::new(ledger, function).all(errata)?)?);
        let functions = Function::all().collect_vec();
        let lists = in_parallel(&functions, encoded).into_iter().collect::<Result<Vec<_>>>()?;
        Ok(postcard::to_stdvec(&functions.into_iter().zip(lists).collect_vec())?)
    }

    pub fn decode(bytes: &'t [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok().map(Self)
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.0.iter().map(|(function, _)| *function)
    }

    /// Of the function at this position. `find` is what [`source`](crate::native::source) has written.
    pub fn conditions(&self, position: usize, find: fn(u64) -> Option<Native>) -> Option<Conditions> {
        let (function, encoded) = self.0[position];
        let lists: [_; 3] = postcard::from_bytes(encoded).ok()?;
        let [rules, triggers, needs] = lists.map(|checks| Checks::native_if_found(checks, find));
        Some(Conditions { rules, triggers, needs, shape: Shape::of(function) })
    }
}
