//! A case and its loader, the judge, and the stored formats. Nothing here loads a driver.

pub mod case;
pub mod device;
pub mod judge;
pub mod recording;

use cl_errata_spec as spec;
use cl_errata_support as support;

/// The same inputs on every run, so that a failure in CI can be had again.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xC1E2_2A7A);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
