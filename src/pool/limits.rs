//! Asks a device for the limits and capabilities that its recording keeps, in a process that runs no case.

use std::{collections::BTreeMap, time::Duration};

use toml::Value;

use super::{
    Device,
    process::{Process, TimeLimit},
};
use crate::{
    api::text_of,
    recording::Limits,
    spec,
    worker::protocol::{Reply, Request},
};

/// A driver may crash on a query that it does not know.
const MOST_PROCESSES: usize = 4;
/// Each follows `CL_DEVICE_`.
const NAMES: &str = "ADDRESS_BITS ATOMIC_FENCE_CAPABILITIES ATOMIC_MEMORY_CAPABILITIES COMPILER_AVAILABLE \
    DEVICE_ENQUEUE_CAPABILITIES DOUBLE_FP_CONFIG ENDIAN_LITTLE EXECUTION_CAPABILITIES GENERIC_ADDRESS_SPACE_SUPPORT \
    GLOBAL_MEM_SIZE IMAGE2D_MAX_HEIGHT IMAGE2D_MAX_WIDTH IMAGE3D_MAX_DEPTH IMAGE3D_MAX_HEIGHT IMAGE3D_MAX_WIDTH \
    IMAGE_BASE_ADDRESS_ALIGNMENT IMAGE_MAX_ARRAY_SIZE IMAGE_MAX_BUFFER_SIZE IMAGE_PITCH_ALIGNMENT IMAGE_SUPPORT \
    LINKER_AVAILABLE LOCAL_MEM_SIZE MAX_COMPUTE_UNITS MAX_CONSTANT_ARGS MAX_CONSTANT_BUFFER_SIZE \
    MAX_GLOBAL_VARIABLE_SIZE MAX_MEM_ALLOC_SIZE MAX_NUM_SUB_GROUPS MAX_ON_DEVICE_EVENTS MAX_ON_DEVICE_QUEUES \
    MAX_PARAMETER_SIZE MAX_PIPE_ARGS MAX_READ_IMAGE_ARGS MAX_READ_WRITE_IMAGE_ARGS MAX_SAMPLERS MAX_WORK_GROUP_SIZE \
    MAX_WORK_ITEM_DIMENSIONS MAX_WORK_ITEM_SIZES MAX_WRITE_IMAGE_ARGS MEM_BASE_ADDR_ALIGN \
    NON_UNIFORM_WORK_GROUP_SUPPORT PARTITION_AFFINITY_DOMAIN PARTITION_MAX_SUB_DEVICES PARTITION_PROPERTIES \
    PIPE_MAX_ACTIVE_RESERVATIONS PIPE_MAX_PACKET_SIZE PIPE_SUPPORT PRINTF_BUFFER_SIZE QUEUE_ON_DEVICE_MAX_SIZE \
    QUEUE_ON_DEVICE_PROPERTIES QUEUE_ON_HOST_PROPERTIES SINGLE_FP_CONFIG SVM_CAPABILITIES \
    WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT PROFILE OPENCL_C_VERSION IL_VERSION BUILT_IN_KERNELS";

fn queries() -> impl Iterator<Item = (String, u32)> {
    let names = NAMES.split_whitespace().map(|name| format!("CL_DEVICE_{name}"));
    names.filter_map(|name| spec::constant(&name).map(|number| (name, number as u32)))
}

/// Those that the device answers. They are never compared, so one that cannot be had is only left out.
pub fn limits(device: &Device, timeout: Duration) -> Limits {
    let answers = answers(device, timeout, queries().map(|(_, query)| query));
    queries().filter_map(|(name, query)| Some((name.clone(), as_toml(&name, answers.get(&query)?)))).collect()
}

pub fn answers(device: &Device, timeout: Duration, queries: impl Iterator<Item = u32>) -> BTreeMap<u32, Vec<u8>> {
    let (mut answers, mut queries) = (BTreeMap::new(), queries.peekable());
    for _ in 0..MOST_PROCESSES {
        let started = queries.peek().and_then(|_| Process::start(&device.source, &device.environment, None).ok());
        let Some(mut process) = started else { break };
        for query in queries.by_ref() {
            process.send(&Request::Query(device.address, query));
            let Ok(Reply::Answer(answer)) = process.listen(TimeLimit::for_loading(timeout)) else { break };
            answers.extend(answer.map(|answer| (query, answer)));
        }
    }
    answers
}

fn as_toml(name: &str, answer: &[u8]) -> Value {
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte));
    // TOML has no larger integer, and such a limit means "none" anyway.
    let integer = |bytes| Value::Integer(number(bytes).try_into().unwrap_or(i64::MAX));
    match answer.len() {
        _ if spec::is_text_query(name) => text_of(answer).into(),
        1..=8 => integer(answer),
        _ => Value::Array(answer.chunks(size_of::<u64>()).map(integer).collect()),
    }
}

#[test]
fn every_limit_is_a_query() {
    assert_eq!(queries().count(), NAMES.split_whitespace().count());
}
