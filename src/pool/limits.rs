//! Asks a device for its limits, in a process that runs no case.

use std::time::Duration;

use super::{Device, process::Process, worker::loading_limit};
use crate::{
    api::{Limit, limit_names},
    recording::Limits,
    worker::protocol::{Reply, Request},
};

/// A driver may crash on a query that it does not know.
const MOST_PROCESSES: usize = 4;

/// Those that the device answers. They are never compared, so one that cannot be had is only left out.
pub fn limits(device: &Device, timeout: Duration) -> Limits {
    let (mut limits, mut names) = (Limits::new(), limit_names().peekable());
    for _ in 0..MOST_PROCESSES {
        let started = names.peek().and_then(|_| Process::start(&device.source, &device.environment).ok());
        let Some(mut process) = started else { break };
        for name in names.by_ref() {
            process.send(&Request::Limit { device: device.address, name: name.clone() });
            let Ok(Reply::Limit(answer)) = process.listen(loading_limit(timeout)) else { break };
            limits.extend(answer.map(|answer| (name, as_toml(answer))));
        }
    }
    limits
}

fn as_toml(limit: Limit) -> toml::Value {
    // TOML has no larger integer, and such a limit means "none" anyway.
    let integer = |number: &u64| toml::Value::Integer(i64::try_from(*number).unwrap_or(i64::MAX));
    match limit {
        Limit::Text(text) => text.into(),
        Limit::Numbers(numbers) if numbers.len() == 1 => integer(&numbers[0]),
        Limit::Numbers(numbers) => toml::Value::Array(numbers.iter().map(integer).collect()),
    }
}
