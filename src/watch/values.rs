//! Writes the values behind a finding as a C programmer would.

use cl_errata_model::{Declared, MadeFrom, Shown};
use itertools::Itertools;

use crate::spec::{self, Effect, Function, Role, Type, ValueNames};

const MOST_VALUES: usize = 10;
/// The facts and the lists that hold them.
const ADDRESSES: [&str; 6] = ["host_ptr", "arg_pointer", "binaries", "strings", "svm_pointers", "args_mem_loc"];
/// A bad handle below this is a small number that the program has mixed up, and worth showing.
const LOWEST_ADDRESS: i128 = 1 << 16;
/// Each type goes by one of its members.
const MEMORY_FLAGS: &str = "CL_MEM_READ_WRITE";
const MAP_FLAGS: &str = "CL_MAP_READ";
const QUEUE_FLAGS: &str = "CL_QUEUE_PROFILING_ENABLE";
const STATUSES: &str = "CL_COMPLETE";
const TRUTHS: &str = "CL_TRUE";
const DEVICE_TYPES: &str = "CL_DEVICE_TYPE_CPU";
const ALL_DEVICES: &str = "CL_DEVICE_TYPE_ALL";

/// `offset = 64`, each label once.
pub fn written(function: Function, values: &[Shown]) -> Vec<String> {
    let value = |Shown { label, number, text, .. }: &Shown| {
        let text = match text {
            Some(text) if *number >= LOWEST_ADDRESS && text.starts_with("0x") => Some("no object".to_owned()),
            text => text.clone().or_else(|| named(function, label, *number)),
        };
        format!("{label} = {}", text.unwrap_or_else(|| number.to_string()))
    };
    // A loop's index shows in the labels of what it selects.
    let told = values.iter().filter(|value| !["i", "j", "k", "axis"].contains(&&*value.label));
    // That a `cl_program` is one says nothing.
    let is_plain = |value: &&Shown| {
        let declared = function.position(&value.label).map(|at| function.parameters[at].kind.passed_as());
        declared.is_some_and(|declared| value.text == Some(format!("a {declared}")))
    };
    let told = told.filter(|value| !is_plain(value));
    told.unique_by(|value| &value.label).take(MOST_VALUES).map(value).collect()
}

fn named(function: Function, label: &str, number: i128) -> Option<String> {
    let parameter = function.position(label).map(|position| &function.parameters[position]);
    let passed = parameter.map(|parameter| parameter.kind.passed_as());
    let subject = label.split('(').next()?.rsplit('.').next()?;
    let enumerant = || {
        // Bits of flags, and the types of commands, have the same numbers as some names.
        let is_other = |name: &str| name.contains("_CAPABILITY_") || name.starts_with("CL_COMMAND_");
        let names =
            spec::CONSTANTS.iter().filter(|(name, value)| *value == number && number >= 0x900 && !is_other(name));
        names.map(|(name, _)| (*name).to_owned()).min_by_key(String::len).or(Some(format!("{number:#x}")))
    };
    let is_address = passed == Some(Type::Pointer) || ADDRESSES.contains(&subject.split('[').next()?);
    let answer_names = label.split(|c: char| !c.is_alphanumeric() && c != '_').find_map(ValueNames::of_answer);
    match subject {
        _ if is_address => Some(if number == 0 { "NULL" } else { "not NULL" }.to_owned()),
        _ if answer_names.is_some() => answer_names?.write(number),
        _ if parameter.is_some_and(|it| it.role == Some(Role::Blocking)) => ValueNames::like(TRUTHS)?.write(number),
        // These codes are for missing devices and compilers, so the program has chosen the number.
        "status" | "execution_status" if (-3..0).contains(&number) => None,
        "status" | "execution_status" | "command_exec_callback_type" => ValueNames::like(STATUSES)?.write(number),
        "map_flags" => Some(flags(number, MAP_FLAGS)),
        // Of the commands that take flags, a map can block and a migration cannot.
        "flags" if passed.is_some() && function.position_of(Role::Blocking).is_some() => Some(flags(number, MAP_FLAGS)),
        "flags" if passed.is_some() && function.does(Effect::Enqueues) => Some(format!("{number:#x}")),
        "flags" => Some(flags(number, MEMORY_FLAGS)),
        "properties" => Some(flags(number, QUEUE_FLAGS)),
        "device_type" if Some(number) == spec::constant(ALL_DEVICES) => Some(ALL_DEVICES.to_owned()),
        "device_type" => Some(flags(number, DEVICE_TYPES)),
        "arg_kind" => Some(<&str>::from(Declared::from_repr(number as usize)?).to_owned()),
        "made_from" => Some(<&str>::from(MadeFrom::from_repr(number as usize)?).to_owned()),
        "param_name" | "arg_access" => enumerant(),
        _ if ["type", "order", "_mode"].iter().any(|end| subject.ends_with(end)) => enumerant(),
        _ if subject.to_lowercase().contains("properties") && number >= 0x900 => enumerant(),
        _ => None,
    }
}

fn flags(bits: i128, like: &str) -> String {
    ValueNames::like(like).and_then(|names| names.write(bits)).unwrap_or_else(|| format!("{bits:#x}"))
}

#[test]
fn constants_go_by_name_and_addresses_are_left_out() {
    let told = |function, label: &str, number| {
        written(Function::named(function).unwrap(), &[Shown { label: label.to_owned(), number, ..Shown::default() }])
    };
    assert_eq!(told("clEnqueueReadBuffer", "ptr", 0x7f00_1234_5000), ["ptr = not NULL"]);
    assert_eq!(told("clEnqueueReadBuffer", "blocking_read", 1), ["blocking_read = CL_TRUE"]);
    assert_eq!(told("clGetEventProfilingInfo", "event.status", 2), ["event.status = CL_SUBMITTED"]);
    assert_eq!(told("clWaitForEvents", "event.status", -1), ["event.status = -1"]);
    assert_eq!(told("clGetDeviceIDs", "device_type", 0xFFFF_FFFF), ["device_type = CL_DEVICE_TYPE_ALL"]);
    assert_eq!(told("clEnqueueSVMMigrateMem", "svm_pointers[1]", 0x7f00_1234_5000), ["svm_pointers[1] = not NULL"]);
}
