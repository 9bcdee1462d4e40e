//! The limits and capabilities that a recording keeps of its device.

use super::LoadedDevice;
use crate::{case::Queried, spec};

/// Each follows `CL_DEVICE_`.
const NUMBERS: &str = "ADDRESS_BITS ATOMIC_FENCE_CAPABILITIES ATOMIC_MEMORY_CAPABILITIES COMPILER_AVAILABLE \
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
    WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT";
const TEXTS: &str = "PROFILE OPENCL_C_VERSION IL_VERSION BUILT_IN_KERNELS";

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Limit {
    Numbers(Vec<u64>),
    Text(String),
}

pub fn limit_names() -> impl Iterator<Item = String> {
    [NUMBERS, TEXTS].into_iter().flat_map(str::split_whitespace).map(|name| format!("CL_DEVICE_{name}"))
}

impl LoadedDevice {
    /// `None` if the driver refuses the query.
    pub fn limit(&mut self, name: &str) -> Option<Limit> {
        let answer = self.query(Queried::Device, spec::constant(name)?.try_into().ok()?)?;
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte));
        Some(match spec::is_text_query(name) {
            true => Limit::Text(super::loader::text_of(answer)),
            false => Limit::Numbers(answer.chunks(size_of::<u64>()).map(number).collect()),
        })
    }
}

#[test]
fn every_limit_is_a_query() {
    limit_names().for_each(|name| assert!(spec::constant(&name).is_some(), "{name}"));
}
