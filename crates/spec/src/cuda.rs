//! The little of CUDA's driver API that it takes to launch the PTX which NVIDIA's OpenCL builds.

use super::{
    Effects,
    function::{
        Family,
        Kind::{List, Memory, Out, Text, Value},
        Origin::Cuda,
        Parameter,
        Returns::Integer,
        Signature,
    },
    signatures::{parameters, signatures},
    types::Type::{Int, Pointer, Size, UChar, UInt},
};

// Handles and device addresses are plain pointers here.
signatures! {
    #[allow(unused_macros)] with_cuda_names, SIGNATURES:
    cuInit [Extension, Cuda] -> Integer { flags: Value(UInt) }
    cuDeviceGetCount [Extension, Cuda] -> Integer { count: Out(Int) }
    cuDeviceGet [Extension, Cuda] -> Integer { device: Out(Int), ordinal: Value(Int) }
    cuDeviceGetUuid [Extension, Cuda] -> Integer { uuid: Memory, device: Value(Int) }
    cuDevicePrimaryCtxRetain [Extension, Cuda] -> Integer { context: Out(Pointer), device: Value(Int) }
    cuCtxSetCurrent [Extension, Cuda] -> Integer { context: Memory }
    cuCtxSynchronize [Extension, Cuda] -> Integer {}
    cuModuleLoadData [Extension, Cuda] -> Integer { module: Out(Pointer), image: Memory }
    cuModuleGetFunction [Extension, Cuda] -> Integer { function: Out(Pointer), module: Memory, name: Text }
    cuMemAlloc_v2 [Extension, Cuda] -> Integer { address: Out(Pointer), size: Value(Size) }
    cuMemsetD8_v2 [Extension, Cuda] -> Integer { address: Memory, value: Value(UChar), size: Value(Size) }
    cuMemcpyHtoD_v2 [Extension, Cuda] -> Integer { address: Memory, memory: Memory, size: Value(Size) }
    cuMemHostRegister_v2 [Extension, Cuda] -> Integer { memory: Memory, size: Value(Size), flags: Value(UInt) }
    cuMemHostGetDevicePointer_v2 [Extension, Cuda] -> Integer {
        address: Out(Pointer), memory: Memory, flags: Value(UInt)
    }
    cuLaunchKernel [Extension, Cuda] -> Integer {
        function: Memory, grid_x: Value(UInt), grid_y: Value(UInt), grid_z: Value(UInt), block_x: Value(UInt),
        block_y: Value(UInt), block_z: Value(UInt), shared_bytes: Value(UInt), stream: Memory, arguments: List(Pointer),
        extra: Memory
    }
}

/// The name of a `CUresult` that a launch may give.
pub fn result_name(result: i128) -> Option<&'static str> {
    Some(match result {
        0 => "CUDA_SUCCESS",
        1 => "CUDA_ERROR_INVALID_VALUE",
        2 => "CUDA_ERROR_OUT_OF_MEMORY",
        700 => "CUDA_ERROR_ILLEGAL_ADDRESS",
        701 => "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
        702 => "CUDA_ERROR_LAUNCH_TIMEOUT",
        710 => "CUDA_ERROR_ASSERT",
        714 => "CUDA_ERROR_HARDWARE_STACK_ERROR",
        715 => "CUDA_ERROR_ILLEGAL_INSTRUCTION",
        716 => "CUDA_ERROR_MISALIGNED_ADDRESS",
        717 => "CUDA_ERROR_INVALID_ADDRESS_SPACE",
        718 => "CUDA_ERROR_INVALID_PC",
        719 => "CUDA_ERROR_LAUNCH_FAILED",
        _ => return None,
    })
}
