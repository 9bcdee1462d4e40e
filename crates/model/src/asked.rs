//! What the program has asked about its platform, devices and kernels.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

const QUERIES: Range<usize> = cl!(CL_PLATFORM_PROFILE)..0x1200;

/// The queries of a row tell much the same, so a program that asks one adapts to all.
const ALIKE: &[&[usize]] = &[
    &[cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE), cl!(CL_KERNEL_WORK_GROUP_SIZE)],
    &[cl!(CL_DEVICE_MAX_MEM_ALLOC_SIZE), cl!(CL_DEVICE_GLOBAL_MEM_SIZE)],
    &[
        cl!(CL_DEVICE_VERSION),
        cl!(CL_DEVICE_NUMERIC_VERSION),
        cl!(CL_PLATFORM_VERSION),
        cl!(CL_PLATFORM_NUMERIC_VERSION),
    ],
    &[
        cl!(CL_DEVICE_EXTENSIONS),
        cl!(CL_DEVICE_EXTENSIONS_WITH_VERSION),
        cl!(CL_PLATFORM_EXTENSIONS),
        cl!(CL_PLATFORM_EXTENSIONS_WITH_VERSION),
    ],
    &[
        cl!(CL_DEVICE_DOUBLE_FP_CONFIG),
        cl!(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE),
        cl!(CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE),
    ],
    &[cl!(CL_DEVICE_IL_VERSION), cl!(CL_DEVICE_ILS_WITH_VERSION)],
    &[cl!(CL_DEVICE_BUILT_IN_KERNELS), cl!(CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION)],
    &[cl!(CL_DEVICE_PIPE_SUPPORT), cl!(CL_DEVICE_PIPE_MAX_PACKET_SIZE), cl!(CL_DEVICE_MAX_PIPE_ARGS)],
    &[cl!(CL_DEVICE_PARTITION_PROPERTIES), cl!(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)],
    &[
        cl!(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES),
        cl!(CL_DEVICE_MAX_ON_DEVICE_QUEUES),
        cl!(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES),
        cl!(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE),
    ],
];

/// A bit for each query.
pub struct Asked([AtomicU64; (QUERIES.end - QUERIES.start) / 64]);

impl Default for Asked {
    fn default() -> Self {
        Self([0; _].map(AtomicU64::new))
    }
}

impl Asked {
    #[inline]
    fn place(&self, query: usize) -> Option<(&AtomicU64, u64)> {
        Some((self.0.get(query.checked_sub(QUERIES.start)? / 64)?, 1 << (query % 64)))
    }

    #[inline]
    pub fn has(&self, query: usize) -> bool {
        self.place(query).is_some_and(|(word, bit)| word.load(Relaxed) & bit != 0)
    }

    pub fn note(&self, query: usize) {
        let Some((word, bit)) = self.place(query).filter(|_| !self.has(query)) else { return };
        word.fetch_or(bit, Relaxed);
        ALIKE.iter().filter(|row| row.contains(&query)).copied().flatten().for_each(|alike| self.note(*alike));
        // The largest size along an axis is often taken for that of a group.
        if query == cl!(CL_DEVICE_MAX_WORK_ITEM_SIZES) {
            self.note(cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE));
        }
    }
}
