//! Writes the values behind a finding as a C programmer would.

use cl_errata_model::{Declared, MadeFrom, Shown};
use itertools::Itertools;

use crate::spec::{self, Effect, Function, Role, Type, ValueNames};

const MOST_VALUES: usize = 10;
/// Each type of flags goes by one of its members.
const MEMORY_FLAGS: &str = "CL_MEM_READ_WRITE";
const MAP_FLAGS: &str = "CL_MAP_READ";
const QUEUE_FLAGS: &str = "CL_QUEUE_PROFILING_ENABLE";
const DEVICE_TYPES: &str = "CL_DEVICE_TYPE_CPU";

/// `offset = 64`, each label once.
pub fn written(function: Function, values: &[Shown]) -> Vec<String> {
    let value = |Shown { label, number, text, .. }: &Shown| {
        let text = text.clone().or_else(|| named(function, label, *number));
        format!("{label} = {}", text.unwrap_or_else(|| number.to_string()))
    };
    // A loop's index shows in the labels of what it selects.
    let told = values.iter().filter(|value| !["i", "j", "k", "axis"].contains(&&*value.label));
    told.unique_by(|value| &value.label).take(MOST_VALUES).map(value).collect()
}

fn named(function: Function, label: &str, number: i128) -> Option<String> {
    let passed = function.position(label).map(|position| function.parameters[position].kind.passed_as());
    let subject = label.split('(').next()?.rsplit('.').next()?;
    let enumerant = || {
        // Bits of flags, and the types of commands, have the same numbers as some names.
        let is_other = |name: &str| name.contains("_CAPABILITY_") || name.starts_with("CL_COMMAND_");
        let names =
            spec::CONSTANTS.iter().filter(|(name, value)| *value == number && number >= 0x900 && !is_other(name));
        names.map(|(name, _)| (*name).to_owned()).min_by_key(String::len).or(Some(format!("{number:#x}")))
    };
    match subject {
        _ if passed == Some(Type::Pointer) => {
            Some(if number == 0 { "NULL".to_owned() } else { format!("{number:#x}") })
        }
        "map_flags" => Some(flags(number, MAP_FLAGS)),
        // Of the commands that take flags, a map can block and a migration cannot.
        "flags" if passed.is_some() && function.position_of(Role::Blocking).is_some() => Some(flags(number, MAP_FLAGS)),
        "flags" if passed.is_some() && function.does(Effect::Enqueues) => Some(format!("{number:#x}")),
        "flags" => Some(flags(number, MEMORY_FLAGS)),
        "properties" => Some(flags(number, QUEUE_FLAGS)),
        "device_type" => Some(flags(number, DEVICE_TYPES)),
        "arg_kind" => Some(<&str>::from(Declared::from_repr(number as usize)?).to_owned()),
        "made_from" => Some(<&str>::from(MadeFrom::from_repr(number as usize)?).to_owned()),
        "param_name" | "arg_access" => enumerant(),
        _ if ["type", "order", "_mode"].iter().any(|end| subject.ends_with(end)) => enumerant(),
        _ if subject.contains("properties[") && number >= 0x900 => enumerant(),
        _ => None,
    }
}

fn flags(bits: i128, like: &str) -> String {
    ValueNames::like(like).and_then(|names| names.write(bits)).unwrap_or_else(|| format!("{bits:#x}"))
}
