//! The signatures of the core functions. Those of extensions are in `cases/_extensions`.

use super::function::Kind::{Callback, Count, Errcode, List, Memory, Out, Properties, Struct, Text, Value};
use super::function::Returns::{Address, Nothing, Object, Status};
use super::function::{Family, Origin, Parameter, Signature};
use super::types::Type::{self, Int, Pointer, Size, UInt, ULong};
use super::types::{Handle, Layout};
use super::version::Version;

const PLATFORM: Type = Type::Handle(Handle::Platform);
const DEVICE: Type = Type::Handle(Handle::Device);
const CONTEXT: Type = Type::Handle(Handle::Context);
const QUEUE: Type = Type::Handle(Handle::Queue);
const MEM: Type = Type::Handle(Handle::Mem);
const SAMPLER: Type = Type::Handle(Handle::Sampler);
const PROGRAM: Type = Type::Handle(Handle::Program);
const KERNEL: Type = Type::Handle(Handle::Kernel);
const EVENT: Type = Type::Handle(Handle::Event);

const fn core(major: u32, minor: u32) -> Origin {
    Origin::Core(Version::new(major, minor, 0))
}

macro_rules! signatures {
    ($table:ident: $($name:ident [$family:ident, $origin:expr] -> $returns:ident $(($handle:expr))? { $($parameter:ident: $kind:expr),* })*) => {
        pub static $table: &[Signature] = &[$(Signature {
            name: stringify!($name),
            family: Family::$family,
            origin: $origin,
            position: 0,
            returns: $returns $(($handle))?,
            parameters: &[$(Parameter { name: stringify!($parameter), kind: $kind }),*],
        }),*];
    };
}
pub(super) use signatures;

signatures! {
    SIGNATURES:
    clGetPlatformIDs [Platform, core(1, 0)] -> Status {
        num_entries: Value(UInt), platforms: Out(PLATFORM), num_platforms: Out(UInt)
    }
    clGetPlatformInfo [Platform, core(1, 0)] -> Status {
        platform: Value(PLATFORM), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clGetDeviceIDs [Platform, core(1, 0)] -> Status {
        platform: Value(PLATFORM), device_type: Value(ULong), num_entries: Value(UInt), devices: Out(DEVICE),
        num_devices: Out(UInt)
    }
    clGetDeviceInfo [Platform, core(1, 0)] -> Status {
        device: Value(DEVICE), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clGetExtensionFunctionAddress [Platform, core(1, 0)] -> Address {
        func_name: Text
    }
    clCreateSubDevices [Platform, core(1, 2)] -> Status {
        in_device: Value(DEVICE), properties: Properties, num_devices: Value(UInt), out_devices: Out(DEVICE),
        num_devices_ret: Out(UInt)
    }
    clRetainDevice [Platform, core(1, 2)] -> Status {
        device: Value(DEVICE)
    }
    clReleaseDevice [Platform, core(1, 2)] -> Status {
        device: Value(DEVICE)
    }
    clGetExtensionFunctionAddressForPlatform [Platform, core(1, 2)] -> Address {
        platform: Value(PLATFORM), func_name: Text
    }
    clGetDeviceAndHostTimer [Platform, core(2, 1)] -> Status {
        device: Value(DEVICE), device_timestamp: Out(ULong), host_timestamp: Out(ULong)
    }
    clGetHostTimer [Platform, core(2, 1)] -> Status {
        device: Value(DEVICE), host_timestamp: Out(ULong)
    }
    clCreateContext [Context, core(1, 0)] -> Object(Handle::Context) {
        properties: Properties, num_devices: Count("devices"), devices: List(DEVICE), pfn_notify: Callback,
        user_data: Memory, errcode_ret: Errcode
    }
    clCreateContextFromType [Context, core(1, 0)] -> Object(Handle::Context) {
        properties: Properties, device_type: Value(ULong), pfn_notify: Callback, user_data: Memory,
        errcode_ret: Errcode
    }
    clRetainContext [Context, core(1, 0)] -> Status {
        context: Value(CONTEXT)
    }
    clReleaseContext [Context, core(1, 0)] -> Status {
        context: Value(CONTEXT)
    }
    clGetContextInfo [Context, core(1, 0)] -> Status {
        context: Value(CONTEXT), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clSetContextDestructorCallback [Context, core(3, 0)] -> Status {
        context: Value(CONTEXT), pfn_notify: Callback, user_data: Memory
    }
    clRetainCommandQueue [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE)
    }
    clReleaseCommandQueue [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE)
    }
    clGetCommandQueueInfo [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clFlush [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE)
    }
    clFinish [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE)
    }
    clSetCommandQueueProperty [Queue, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), properties: Value(ULong), enable: Value(UInt), old_properties: Out(ULong)
    }
    clCreateCommandQueue [Queue, core(1, 0)] -> Object(Handle::Queue) {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Value(ULong), errcode_ret: Errcode
    }
    clCreateCommandQueueWithProperties [Queue, core(2, 0)] -> Object(Handle::Queue) {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Properties, errcode_ret: Errcode
    }
    clSetDefaultDeviceCommandQueue [Queue, core(2, 1)] -> Status {
        context: Value(CONTEXT), device: Value(DEVICE), command_queue: Value(QUEUE)
    }
    clCreateBuffer [Buffer, core(1, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), size: Value(Size), host_ptr: Memory, errcode_ret: Errcode
    }
    clRetainMemObject [Buffer, core(1, 0)] -> Status {
        memobj: Value(MEM)
    }
    clReleaseMemObject [Buffer, core(1, 0)] -> Status {
        memobj: Value(MEM)
    }
    clGetMemObjectInfo [Buffer, core(1, 0)] -> Status {
        memobj: Value(MEM), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clEnqueueReadBuffer [Buffer, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_read: Value(UInt), offset: Value(Size),
        size: Value(Size), ptr: Memory, num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueWriteBuffer [Buffer, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_write: Value(UInt), offset: Value(Size),
        size: Value(Size), ptr: Memory, num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueCopyBuffer [Buffer, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM), dst_buffer: Value(MEM), src_offset: Value(Size),
        dst_offset: Value(Size), size: Value(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueMapBuffer [Buffer, core(1, 0)] -> Address {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_map: Value(UInt), map_flags: Value(ULong),
        offset: Value(Size), size: Value(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT), errcode_ret: Errcode
    }
    clEnqueueUnmapMemObject [Buffer, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), memobj: Value(MEM), mapped_ptr: Memory,
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clCreateSubBuffer [Buffer, core(1, 1)] -> Object(Handle::Mem) {
        buffer: Value(MEM), flags: Value(ULong), buffer_create_type: Value(UInt),
        buffer_create_info: Struct(Layout::BufferRegion), errcode_ret: Errcode
    }
    clSetMemObjectDestructorCallback [Buffer, core(1, 1)] -> Status {
        memobj: Value(MEM), pfn_notify: Callback, user_data: Memory
    }
    clEnqueueReadBufferRect [Buffer, core(1, 1)] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_read: Value(UInt), buffer_origin: List(Size),
        host_origin: List(Size), region: List(Size), buffer_row_pitch: Value(Size), buffer_slice_pitch: Value(Size),
        host_row_pitch: Value(Size), host_slice_pitch: Value(Size), ptr: Memory,
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueWriteBufferRect [Buffer, core(1, 1)] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_write: Value(UInt), buffer_origin: List(Size),
        host_origin: List(Size), region: List(Size), buffer_row_pitch: Value(Size), buffer_slice_pitch: Value(Size),
        host_row_pitch: Value(Size), host_slice_pitch: Value(Size), ptr: Memory,
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueCopyBufferRect [Buffer, core(1, 1)] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM), dst_buffer: Value(MEM), src_origin: List(Size),
        dst_origin: List(Size), region: List(Size), src_row_pitch: Value(Size), src_slice_pitch: Value(Size),
        dst_row_pitch: Value(Size), dst_slice_pitch: Value(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueFillBuffer [Buffer, core(1, 2)] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM), pattern: Memory, pattern_size: Value(Size),
        offset: Value(Size), size: Value(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueMigrateMemObjects [Buffer, core(1, 2)] -> Status {
        command_queue: Value(QUEUE), num_mem_objects: Count("mem_objects"), mem_objects: List(MEM),
        flags: Value(ULong), num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT),
        event: Out(EVENT)
    }
    clCreateBufferWithProperties [Buffer, core(3, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), properties: Properties, flags: Value(ULong), size: Value(Size), host_ptr: Memory,
        errcode_ret: Errcode
    }
    clGetSupportedImageFormats [Image, core(1, 0)] -> Status {
        context: Value(CONTEXT), flags: Value(ULong), image_type: Value(UInt), num_entries: Value(UInt),
        image_formats: Memory, num_image_formats: Out(UInt)
    }
    clGetImageInfo [Image, core(1, 0)] -> Status {
        image: Value(MEM), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clEnqueueReadImage [Image, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM), blocking_read: Value(UInt), origin: List(Size),
        region: List(Size), row_pitch: Value(Size), slice_pitch: Value(Size), ptr: Memory,
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueWriteImage [Image, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM), blocking_write: Value(UInt), origin: List(Size),
        region: List(Size), input_row_pitch: Value(Size), input_slice_pitch: Value(Size), ptr: Memory,
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueCopyImage [Image, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), src_image: Value(MEM), dst_image: Value(MEM), src_origin: List(Size),
        dst_origin: List(Size), region: List(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueCopyImageToBuffer [Image, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), src_image: Value(MEM), dst_buffer: Value(MEM), src_origin: List(Size),
        region: List(Size), dst_offset: Value(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueCopyBufferToImage [Image, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM), dst_image: Value(MEM), src_offset: Value(Size),
        dst_origin: List(Size), region: List(Size), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueMapImage [Image, core(1, 0)] -> Address {
        command_queue: Value(QUEUE), image: Value(MEM), blocking_map: Value(UInt), map_flags: Value(ULong),
        origin: List(Size), region: List(Size), image_row_pitch: Out(Size), image_slice_pitch: Out(Size),
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT),
        errcode_ret: Errcode
    }
    clCreateImage2D [Image, core(1, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_width: Value(Size), image_height: Value(Size), image_row_pitch: Value(Size), host_ptr: Memory,
        errcode_ret: Errcode
    }
    clCreateImage3D [Image, core(1, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_width: Value(Size), image_height: Value(Size), image_depth: Value(Size), image_row_pitch: Value(Size),
        image_slice_pitch: Value(Size), host_ptr: Memory, errcode_ret: Errcode
    }
    clCreateImage [Image, core(1, 2)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_desc: Struct(Layout::ImageDesc), host_ptr: Memory, errcode_ret: Errcode
    }
    clEnqueueFillImage [Image, core(1, 2)] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM), fill_color: Memory, origin: List(Size), region: List(Size),
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clCreateImageWithProperties [Image, core(3, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), properties: Properties, flags: Value(ULong),
        image_format: Struct(Layout::ImageFormat), image_desc: Struct(Layout::ImageDesc), host_ptr: Memory,
        errcode_ret: Errcode
    }
    clRetainSampler [Sampler, core(1, 0)] -> Status {
        sampler: Value(SAMPLER)
    }
    clReleaseSampler [Sampler, core(1, 0)] -> Status {
        sampler: Value(SAMPLER)
    }
    clGetSamplerInfo [Sampler, core(1, 0)] -> Status {
        sampler: Value(SAMPLER), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clCreateSampler [Sampler, core(1, 0)] -> Object(Handle::Sampler) {
        context: Value(CONTEXT), normalized_coords: Value(UInt), addressing_mode: Value(UInt),
        filter_mode: Value(UInt), errcode_ret: Errcode
    }
    clCreateSamplerWithProperties [Sampler, core(2, 0)] -> Object(Handle::Sampler) {
        context: Value(CONTEXT), sampler_properties: Properties, errcode_ret: Errcode
    }
    clCreatePipe [Pipe, core(2, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), pipe_packet_size: Value(UInt), pipe_max_packets: Value(UInt),
        properties: Properties, errcode_ret: Errcode
    }
    clGetPipeInfo [Pipe, core(2, 0)] -> Status {
        pipe: Value(MEM), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clSVMAlloc [Svm, core(2, 0)] -> Address {
        context: Value(CONTEXT), flags: Value(ULong), size: Value(Size), alignment: Value(UInt)
    }
    clSVMFree [Svm, core(2, 0)] -> Nothing {
        context: Value(CONTEXT), svm_pointer: Memory
    }
    clEnqueueSVMFree [Svm, core(2, 0)] -> Status {
        command_queue: Value(QUEUE), num_svm_pointers: Count("svm_pointers"), svm_pointers: List(Pointer),
        pfn_free_func: Callback, user_data: Memory, num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueSVMMemcpy [Svm, core(2, 0)] -> Status {
        command_queue: Value(QUEUE), blocking_copy: Value(UInt), dst_ptr: Memory, src_ptr: Memory,
        size: Value(Size), num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT),
        event: Out(EVENT)
    }
    clEnqueueSVMMemFill [Svm, core(2, 0)] -> Status {
        command_queue: Value(QUEUE), svm_ptr: Memory, pattern: Memory, pattern_size: Value(Size), size: Value(Size),
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueSVMMap [Svm, core(2, 0)] -> Status {
        command_queue: Value(QUEUE), blocking_map: Value(UInt), flags: Value(ULong), svm_ptr: Memory,
        size: Value(Size), num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT),
        event: Out(EVENT)
    }
    clEnqueueSVMUnmap [Svm, core(2, 0)] -> Status {
        command_queue: Value(QUEUE), svm_ptr: Memory, num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueSVMMigrateMem [Svm, core(2, 1)] -> Status {
        command_queue: Value(QUEUE), num_svm_pointers: Count("svm_pointers"), svm_pointers: List(Pointer),
        sizes: List(Size), flags: Value(ULong), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clCreateProgramWithSource [Program, core(1, 0)] -> Object(Handle::Program) {
        context: Value(CONTEXT), count: Count("strings"), strings: List(Pointer), lengths: List(Size),
        errcode_ret: Errcode
    }
    clCreateProgramWithBinary [Program, core(1, 0)] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), lengths: List(Size),
        binaries: List(Pointer), binary_status: Out(Int), errcode_ret: Errcode
    }
    clRetainProgram [Program, core(1, 0)] -> Status {
        program: Value(PROGRAM)
    }
    clReleaseProgram [Program, core(1, 0)] -> Status {
        program: Value(PROGRAM)
    }
    clBuildProgram [Program, core(1, 0)] -> Status {
        program: Value(PROGRAM), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        pfn_notify: Callback, user_data: Memory
    }
    clGetProgramInfo [Program, core(1, 0)] -> Status {
        program: Value(PROGRAM), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clGetProgramBuildInfo [Program, core(1, 0)] -> Status {
        program: Value(PROGRAM), device: Value(DEVICE), param_name: Value(UInt), param_value_size: Value(Size),
        param_value: Memory, param_value_size_ret: Out(Size)
    }
    clUnloadCompiler [Program, core(1, 0)] -> Status {}
    clCreateProgramWithBuiltInKernels [Program, core(1, 2)] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), kernel_names: Text,
        errcode_ret: Errcode
    }
    clCompileProgram [Program, core(1, 2)] -> Status {
        program: Value(PROGRAM), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        num_input_headers: Count("input_headers"), input_headers: List(PROGRAM),
        header_include_names: List(Pointer), pfn_notify: Callback, user_data: Memory
    }
    clLinkProgram [Program, core(1, 2)] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        num_input_programs: Count("input_programs"), input_programs: List(PROGRAM), pfn_notify: Callback,
        user_data: Memory, errcode_ret: Errcode
    }
    clUnloadPlatformCompiler [Program, core(1, 2)] -> Status {
        platform: Value(PLATFORM)
    }
    clCreateProgramWithIL [Program, core(2, 1)] -> Object(Handle::Program) {
        context: Value(CONTEXT), il: Memory, length: Value(Size), errcode_ret: Errcode
    }
    clSetProgramSpecializationConstant [Program, core(2, 2)] -> Status {
        program: Value(PROGRAM), spec_id: Value(UInt), spec_size: Value(Size), spec_value: Memory
    }
    clSetProgramReleaseCallback [Program, core(2, 2)] -> Status {
        program: Value(PROGRAM), pfn_notify: Callback, user_data: Memory
    }
    clCreateKernel [Kernel, core(1, 0)] -> Object(Handle::Kernel) {
        program: Value(PROGRAM), kernel_name: Text, errcode_ret: Errcode
    }
    clCreateKernelsInProgram [Kernel, core(1, 0)] -> Status {
        program: Value(PROGRAM), num_kernels: Value(UInt), kernels: Out(KERNEL), num_kernels_ret: Out(UInt)
    }
    clRetainKernel [Kernel, core(1, 0)] -> Status {
        kernel: Value(KERNEL)
    }
    clReleaseKernel [Kernel, core(1, 0)] -> Status {
        kernel: Value(KERNEL)
    }
    clSetKernelArg [Kernel, core(1, 0)] -> Status {
        kernel: Value(KERNEL), arg_index: Value(UInt), arg_size: Value(Size), arg_value: Memory
    }
    clGetKernelInfo [Kernel, core(1, 0)] -> Status {
        kernel: Value(KERNEL), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clGetKernelWorkGroupInfo [Kernel, core(1, 0)] -> Status {
        kernel: Value(KERNEL), device: Value(DEVICE), param_name: Value(UInt), param_value_size: Value(Size),
        param_value: Memory, param_value_size_ret: Out(Size)
    }
    clGetKernelArgInfo [Kernel, core(1, 2)] -> Status {
        kernel: Value(KERNEL), arg_index: Value(UInt), param_name: Value(UInt), param_value_size: Value(Size),
        param_value: Memory, param_value_size_ret: Out(Size)
    }
    clSetKernelArgSVMPointer [Kernel, core(2, 0)] -> Status {
        kernel: Value(KERNEL), arg_index: Value(UInt), arg_value: Memory
    }
    clSetKernelExecInfo [Kernel, core(2, 0)] -> Status {
        kernel: Value(KERNEL), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory
    }
    clCloneKernel [Kernel, core(2, 1)] -> Object(Handle::Kernel) {
        source_kernel: Value(KERNEL), errcode_ret: Errcode
    }
    clGetKernelSubGroupInfo [Kernel, core(2, 1)] -> Status {
        kernel: Value(KERNEL), device: Value(DEVICE), param_name: Value(UInt), input_value_size: Value(Size),
        input_value: Memory, param_value_size: Value(Size), param_value: Memory, param_value_size_ret: Out(Size)
    }
    clGetKernelSuggestedLocalWorkSize [Kernel, core(3, 1)] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Count("global_work_size"),
        global_work_offset: List(Size), global_work_size: List(Size), suggested_local_work_size: Out(Size)
    }
    clEnqueueNDRangeKernel [Launch, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Count("global_work_size"),
        global_work_offset: List(Size), global_work_size: List(Size), local_work_size: List(Size),
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueNativeKernel [Launch, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), user_func: Callback, args: Memory, cb_args: Value(Size),
        num_mem_objects: Count("mem_list"), mem_list: List(MEM), args_mem_loc: List(Pointer),
        num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueTask [Launch, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clWaitForEvents [Event, core(1, 0)] -> Status {
        num_events: Count("event_list"), event_list: List(EVENT)
    }
    clGetEventInfo [Event, core(1, 0)] -> Status {
        event: Value(EVENT), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clRetainEvent [Event, core(1, 0)] -> Status {
        event: Value(EVENT)
    }
    clReleaseEvent [Event, core(1, 0)] -> Status {
        event: Value(EVENT)
    }
    clGetEventProfilingInfo [Event, core(1, 0)] -> Status {
        event: Value(EVENT), param_name: Value(UInt), param_value_size: Value(Size), param_value: Memory,
        param_value_size_ret: Out(Size)
    }
    clEnqueueMarker [Event, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), event: Out(EVENT)
    }
    clEnqueueWaitForEvents [Event, core(1, 0)] -> Status {
        command_queue: Value(QUEUE), num_events: Count("event_list"), event_list: List(EVENT)
    }
    clEnqueueBarrier [Event, core(1, 0)] -> Status {
        command_queue: Value(QUEUE)
    }
    clCreateUserEvent [Event, core(1, 1)] -> Object(Handle::Event) {
        context: Value(CONTEXT), errcode_ret: Errcode
    }
    clSetUserEventStatus [Event, core(1, 1)] -> Status {
        event: Value(EVENT), execution_status: Value(Int)
    }
    clSetEventCallback [Event, core(1, 1)] -> Status {
        event: Value(EVENT), command_exec_callback_type: Value(Int), pfn_notify: Callback, user_data: Memory
    }
    clEnqueueMarkerWithWaitList [Event, core(1, 2)] -> Status {
        command_queue: Value(QUEUE), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
    clEnqueueBarrierWithWaitList [Event, core(1, 2)] -> Status {
        command_queue: Value(QUEUE), num_events_in_wait_list: Count("event_wait_list"),
        event_wait_list: List(EVENT), event: Out(EVENT)
    }
}
