//! The signatures of the core functions. Those of extensions are in `cases/_extensions`.

use super::function::Kind::{Callback, Count, Errcode, List, Memory, Out, Properties, Struct, Text, Value};
use super::function::Returns::{Address, Nothing, Object, Status};
use super::function::{Family, Origin, Parameter, Signature};
use super::types::Type::{self, Int, Pointer, Size, UInt, ULong};
use super::{Effects, Handle, Layout, Version};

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

/// Each entry is `name [family, origin, effects…; needs "capability"] -> result { parameter: kind => role, … } + ending`.
macro_rules! signatures {
    ($(#[$visibility:meta])* $with_names:ident, $table:ident: $(
        $name:ident [$family:ident, $origin:expr $(, $effect:ident)* $(; needs $capability:literal)*]
        -> $returns:ident $(($handle:expr))? { $($own:tt)* } $(+ $ending:ident)?
    )*) => {
        pub static $table: &[Signature] = &[$(Signature {
            name: stringify!($name),
            family: Family::$family,
            origin: $origin,
            position: 0,
            effects: Effects::NONE $(.with(crate::Effect::$effect))*,
            needs: &[$($capability),*],
            returns: $returns $(($handle))?,
            parameters: parameters!($($ending)? { $($own)* }),
        }),*];

        /// Hands the functions' names, in the table's order, to another macro.
        $(#[$visibility])*
        macro_rules! $with_names { ($then:ident) => { $then! { $($name)* } }; }
    };
}

/// With the endings that many functions share.
macro_rules! parameters {
    (query { $($own:tt)* }) => {
        parameters!({
            $($own)*, param_name: Value(UInt), param_value_size: Value(Size) => Extent, param_value: Memory => Written,
            param_value_size_ret: Out(Size)
        })
    };
    (events_and_errcode $own:tt) => { parameters!(events $own, errcode_ret: Errcode) };
    (events { $($own:tt)* } $($last:tt)*) => {
        parameters!({
            $($own)*, num_events_in_wait_list: Count("event_wait_list"), event_wait_list: List(EVENT),
            event: Out(EVENT) $($last)*
        })
    };
    ({ $($name:ident: $kind:expr $(=> $role:ident)?),* }) => {
        &[$(Parameter { name: stringify!($name), kind: $kind, role: [$(Some(crate::Role::$role),)? None][0] }),*]
    };
}
pub(super) use {parameters, signatures};

signatures! {
    #[macro_export] with_core_names, SIGNATURES:
    clGetPlatformIDs [Platform, core(1, 0), Lists] -> Status {
        num_entries: Value(UInt), platforms: Out(PLATFORM), num_platforms: Out(UInt)
    }
    clGetPlatformInfo [Platform, core(1, 0), Queries] -> Status { platform: Value(PLATFORM) } + query
    clGetDeviceIDs [Platform, core(1, 0), Lists] -> Status {
        platform: Value(PLATFORM), device_type: Value(ULong), num_entries: Value(UInt), devices: Out(DEVICE),
        num_devices: Out(UInt)
    }
    clGetDeviceInfo [Platform, core(1, 0), Queries] -> Status { device: Value(DEVICE) } + query
    clGetExtensionFunctionAddress [Platform, core(1, 0), LooksUp] -> Address { func_name: Text }
    clCreateSubDevices [Platform, core(1, 2), Lists; needs "sub_devices"] -> Status {
        in_device: Value(DEVICE), properties: Properties, num_devices: Value(UInt), out_devices: Out(DEVICE),
        num_devices_ret: Out(UInt)
    }
    clRetainDevice [Platform, core(1, 2), Retains] -> Status { device: Value(DEVICE) }
    clReleaseDevice [Platform, core(1, 2), Releases] -> Status { device: Value(DEVICE) }
    clGetExtensionFunctionAddressForPlatform [Platform, core(1, 2), LooksUp] -> Address {
        platform: Value(PLATFORM), func_name: Text
    }
    clGetDeviceAndHostTimer [Platform, core(2, 1); needs "host_timer"] -> Status {
        device: Value(DEVICE), device_timestamp: Out(ULong), host_timestamp: Out(ULong)
    }
    clGetHostTimer [Platform, core(2, 1); needs "host_timer"] -> Status {
        device: Value(DEVICE), host_timestamp: Out(ULong)
    }
    clCreateContext [Context, core(1, 0)] -> Object(Handle::Context) {
        properties: Properties, num_devices: Count("devices"), devices: List(DEVICE), pfn_notify: Callback,
        user_data: Memory, errcode_ret: Errcode
    }
    clCreateContextFromType [Context, core(1, 0)] -> Object(Handle::Context) {
        properties: Properties, device_type: Value(ULong), pfn_notify: Callback, user_data: Memory, errcode_ret: Errcode
    }
    clRetainContext [Context, core(1, 0), Retains] -> Status { context: Value(CONTEXT) }
    clReleaseContext [Context, core(1, 0), Releases] -> Status { context: Value(CONTEXT) }
    clGetContextInfo [Context, core(1, 0), Queries] -> Status { context: Value(CONTEXT) } + query
    clSetContextDestructorCallback [Context, core(3, 0), SetsDestructor] -> Status {
        context: Value(CONTEXT), pfn_notify: Callback, user_data: Memory
    }
    clRetainCommandQueue [Queue, core(1, 0), Retains] -> Status { command_queue: Value(QUEUE) }
    clReleaseCommandQueue [Queue, core(1, 0), Releases, Flushes] -> Status { command_queue: Value(QUEUE) }
    clGetCommandQueueInfo [Queue, core(1, 0), Queries] -> Status { command_queue: Value(QUEUE) } + query
    clFlush [Queue, core(1, 0), Flushes] -> Status { command_queue: Value(QUEUE) }
    clFinish [Queue, core(1, 0), Finishes] -> Status { command_queue: Value(QUEUE) }
    clSetCommandQueueProperty [Queue, core(1, 0), ChangesQueue] -> Status {
        command_queue: Value(QUEUE), properties: Value(ULong), enable: Value(UInt), old_properties: Out(ULong)
    }
    clCreateCommandQueue [Queue, core(1, 0)] -> Object(Handle::Queue) {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Value(ULong), errcode_ret: Errcode
    }
    clCreateCommandQueueWithProperties [Queue, core(2, 0)] -> Object(Handle::Queue) {
        context: Value(CONTEXT), device: Value(DEVICE), properties: Properties, errcode_ret: Errcode
    }
    clSetDefaultDeviceCommandQueue [Queue, core(2, 1); needs "device_queues"] -> Status {
        context: Value(CONTEXT), device: Value(DEVICE), command_queue: Value(QUEUE)
    }
    clCreateBuffer [Buffer, core(1, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), size: Value(Size) => Extent, host_ptr: Memory => Kept,
        errcode_ret: Errcode
    }
    clRetainMemObject [Buffer, core(1, 0), Retains] -> Status { memobj: Value(MEM) }
    clReleaseMemObject [Buffer, core(1, 0), Releases] -> Status { memobj: Value(MEM) }
    clGetMemObjectInfo [Buffer, core(1, 0), Queries] -> Status { memobj: Value(MEM) } + query
    clEnqueueReadBuffer [Buffer, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM) => Read, blocking_read: Value(UInt) => Blocking,
        offset: Value(Size) => Extent, size: Value(Size) => Extent, ptr: Memory => Written
    } + events
    clEnqueueWriteBuffer [Buffer, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM) => Written, blocking_write: Value(UInt) => Blocking,
        offset: Value(Size) => Extent, size: Value(Size) => Extent, ptr: Memory => Read
    } + events
    clEnqueueCopyBuffer [Buffer, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM) => Read, dst_buffer: Value(MEM) => Written,
        src_offset: Value(Size) => Extent, dst_offset: Value(Size) => Extent, size: Value(Size) => Extent
    } + events
    clEnqueueMapBuffer [Buffer, core(1, 0), Enqueues, Maps] -> Address {
        command_queue: Value(QUEUE), buffer: Value(MEM), blocking_map: Value(UInt) => Blocking, map_flags: Value(ULong),
        offset: Value(Size) => Extent, size: Value(Size) => Extent
    } + events_and_errcode
    clEnqueueUnmapMemObject [Buffer, core(1, 0), Enqueues, Unmaps] -> Status {
        command_queue: Value(QUEUE), memobj: Value(MEM), mapped_ptr: Memory => Extent
    } + events
    clCreateSubBuffer [Buffer, core(1, 1)] -> Object(Handle::Mem) {
        buffer: Value(MEM), flags: Value(ULong), buffer_create_type: Value(UInt),
        buffer_create_info: Struct(Layout::BufferRegion) => Extent, errcode_ret: Errcode
    }
    clSetMemObjectDestructorCallback [Buffer, core(1, 1), SetsDestructor] -> Status {
        memobj: Value(MEM), pfn_notify: Callback, user_data: Memory
    }
    clEnqueueReadBufferRect [Buffer, core(1, 1), Enqueues] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM) => Read, blocking_read: Value(UInt) => Blocking,
        buffer_origin: List(Size) => Extent, host_origin: List(Size) => Extent, region: List(Size) => Extent,
        buffer_row_pitch: Value(Size) => Extent, buffer_slice_pitch: Value(Size) => Extent,
        host_row_pitch: Value(Size) => Extent, host_slice_pitch: Value(Size) => Extent, ptr: Memory => Written
    } + events
    clEnqueueWriteBufferRect [Buffer, core(1, 1), Enqueues] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM) => Written, blocking_write: Value(UInt) => Blocking,
        buffer_origin: List(Size) => Extent, host_origin: List(Size) => Extent, region: List(Size) => Extent,
        buffer_row_pitch: Value(Size) => Extent, buffer_slice_pitch: Value(Size) => Extent,
        host_row_pitch: Value(Size) => Extent, host_slice_pitch: Value(Size) => Extent, ptr: Memory => Read
    } + events
    clEnqueueCopyBufferRect [Buffer, core(1, 1), Enqueues] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM) => Read, dst_buffer: Value(MEM) => Written,
        src_origin: List(Size) => Extent, dst_origin: List(Size) => Extent, region: List(Size) => Extent,
        src_row_pitch: Value(Size) => Extent, src_slice_pitch: Value(Size) => Extent,
        dst_row_pitch: Value(Size) => Extent, dst_slice_pitch: Value(Size) => Extent
    } + events
    clEnqueueFillBuffer [Buffer, core(1, 2), Enqueues] -> Status {
        command_queue: Value(QUEUE), buffer: Value(MEM) => Written, pattern: Memory => Pattern,
        pattern_size: Value(Size) => Extent, offset: Value(Size) => Extent, size: Value(Size) => Extent
    } + events
    clEnqueueMigrateMemObjects [Buffer, core(1, 2), Enqueues, Migrates] -> Status {
        command_queue: Value(QUEUE), num_mem_objects: Count("mem_objects"), mem_objects: List(MEM), flags: Value(ULong)
    } + events
    clCreateBufferWithProperties [Buffer, core(3, 0)] -> Object(Handle::Mem) {
        context: Value(CONTEXT), properties: Properties, flags: Value(ULong), size: Value(Size) => Extent,
        host_ptr: Memory => Kept, errcode_ret: Errcode
    }
    clGetSupportedImageFormats [Image, core(1, 0)] -> Status {
        context: Value(CONTEXT), flags: Value(ULong), image_type: Value(UInt), num_entries: Value(UInt),
        image_formats: Memory, num_image_formats: Out(UInt)
    }
    clGetImageInfo [Image, core(1, 0), Queries] -> Status { image: Value(MEM) } + query
    clEnqueueReadImage [Image, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM) => Read, blocking_read: Value(UInt) => Blocking,
        origin: List(Size) => Extent, region: List(Size) => Extent, row_pitch: Value(Size) => Extent,
        slice_pitch: Value(Size) => Extent, ptr: Memory => Written
    } + events
    clEnqueueWriteImage [Image, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM) => Written, blocking_write: Value(UInt) => Blocking,
        origin: List(Size) => Extent, region: List(Size) => Extent, input_row_pitch: Value(Size) => Extent,
        input_slice_pitch: Value(Size) => Extent, ptr: Memory => Read
    } + events
    clEnqueueCopyImage [Image, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), src_image: Value(MEM) => Read, dst_image: Value(MEM) => Written,
        src_origin: List(Size) => Extent, dst_origin: List(Size) => Extent, region: List(Size) => Extent
    } + events
    clEnqueueCopyImageToBuffer [Image, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), src_image: Value(MEM) => Read, dst_buffer: Value(MEM) => Written,
        src_origin: List(Size) => Extent, region: List(Size) => Extent, dst_offset: Value(Size) => Extent
    } + events
    clEnqueueCopyBufferToImage [Image, core(1, 0), Enqueues] -> Status {
        command_queue: Value(QUEUE), src_buffer: Value(MEM) => Read, dst_image: Value(MEM) => Written,
        src_offset: Value(Size) => Extent, dst_origin: List(Size) => Extent, region: List(Size) => Extent
    } + events
    clEnqueueMapImage [Image, core(1, 0), Enqueues, Maps] -> Address {
        command_queue: Value(QUEUE), image: Value(MEM), blocking_map: Value(UInt) => Blocking, map_flags: Value(ULong),
        origin: List(Size) => Extent, region: List(Size) => Extent, image_row_pitch: Out(Size) => Extent,
        image_slice_pitch: Out(Size) => Extent
    } + events_and_errcode
    clCreateImage2D [Image, core(1, 0); needs "images"] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_width: Value(Size), image_height: Value(Size), image_row_pitch: Value(Size) => Extent,
        host_ptr: Memory => Kept, errcode_ret: Errcode
    }
    clCreateImage3D [Image, core(1, 0); needs "images"; needs "images_3d"] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_width: Value(Size), image_height: Value(Size), image_depth: Value(Size),
        image_row_pitch: Value(Size) => Extent, image_slice_pitch: Value(Size) => Extent, host_ptr: Memory => Kept,
        errcode_ret: Errcode
    }
    clCreateImage [Image, core(1, 2); needs "images"] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_desc: Struct(Layout::ImageDesc) => Extent, host_ptr: Memory => Kept, errcode_ret: Errcode
    }
    clEnqueueFillImage [Image, core(1, 2), Enqueues] -> Status {
        command_queue: Value(QUEUE), image: Value(MEM) => Written, fill_color: Memory => Pattern,
        origin: List(Size) => Extent, region: List(Size) => Extent
    } + events
    clCreateImageWithProperties [Image, core(3, 0); needs "images"] -> Object(Handle::Mem) {
        context: Value(CONTEXT), properties: Properties, flags: Value(ULong), image_format: Struct(Layout::ImageFormat),
        image_desc: Struct(Layout::ImageDesc) => Extent, host_ptr: Memory => Kept, errcode_ret: Errcode
    }
    clRetainSampler [Sampler, core(1, 0), Retains] -> Status { sampler: Value(SAMPLER) }
    clReleaseSampler [Sampler, core(1, 0), Releases] -> Status { sampler: Value(SAMPLER) }
    clGetSamplerInfo [Sampler, core(1, 0), Queries] -> Status { sampler: Value(SAMPLER) } + query
    clCreateSampler [Sampler, core(1, 0); needs "images"] -> Object(Handle::Sampler) {
        context: Value(CONTEXT), normalized_coords: Value(UInt), addressing_mode: Value(UInt), filter_mode: Value(UInt),
        errcode_ret: Errcode
    }
    clCreateSamplerWithProperties [Sampler, core(2, 0); needs "images"] -> Object(Handle::Sampler) {
        context: Value(CONTEXT), sampler_properties: Properties, errcode_ret: Errcode
    }
    clCreatePipe [Pipe, core(2, 0); needs "pipes"] -> Object(Handle::Mem) {
        context: Value(CONTEXT), flags: Value(ULong), pipe_packet_size: Value(UInt) => Extent,
        pipe_max_packets: Value(UInt), properties: Properties, errcode_ret: Errcode
    }
    clGetPipeInfo [Pipe, core(2, 0), Queries] -> Status { pipe: Value(MEM) } + query
    clSVMAlloc [Svm, core(2, 0), Allocates; needs "svm"] -> Address {
        context: Value(CONTEXT), flags: Value(ULong), size: Value(Size) => Extent, alignment: Value(UInt)
    }
    clSVMFree [Svm, core(2, 0), Frees] -> Nothing { context: Value(CONTEXT), svm_pointer: Memory => Extent }
    clEnqueueSVMFree [Svm, core(2, 0), Enqueues, Frees; needs "svm"] -> Status {
        command_queue: Value(QUEUE), num_svm_pointers: Count("svm_pointers"), svm_pointers: List(Pointer) => Extent,
        pfn_free_func: Callback, user_data: Memory
    } + events
    clEnqueueSVMMemcpy [Svm, core(2, 0), Enqueues; needs "svm"] -> Status {
        command_queue: Value(QUEUE), blocking_copy: Value(UInt) => Blocking, dst_ptr: Memory => Written,
        src_ptr: Memory => Read, size: Value(Size) => Extent
    } + events
    clEnqueueSVMMemFill [Svm, core(2, 0), Enqueues; needs "svm"] -> Status {
        command_queue: Value(QUEUE), svm_ptr: Memory => Written, pattern: Memory => Pattern,
        pattern_size: Value(Size) => Extent, size: Value(Size) => Extent
    } + events
    clEnqueueSVMMap [Svm, core(2, 0), Enqueues, Maps; needs "svm"] -> Status {
        command_queue: Value(QUEUE), blocking_map: Value(UInt) => Blocking, flags: Value(ULong),
        svm_ptr: Memory => Extent, size: Value(Size) => Extent
    } + events
    clEnqueueSVMUnmap [Svm, core(2, 0), Enqueues, Unmaps; needs "svm"] -> Status {
        command_queue: Value(QUEUE), svm_ptr: Memory => Extent
    } + events
    clEnqueueSVMMigrateMem [Svm, core(2, 1), Enqueues, Migrates; needs "svm"] -> Status {
        command_queue: Value(QUEUE), num_svm_pointers: Count("svm_pointers"), svm_pointers: List(Pointer) => Extent,
        sizes: List(Size) => Extent, flags: Value(ULong)
    } + events
    clCreateProgramWithSource [Program, core(1, 0), LoadsSource] -> Object(Handle::Program) {
        context: Value(CONTEXT), count: Count("strings"), strings: List(Pointer), lengths: List(Size),
        errcode_ret: Errcode
    }
    clCreateProgramWithBinary [Program, core(1, 0), LoadsBinary] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), lengths: List(Size),
        binaries: List(Pointer), binary_status: Out(Int), errcode_ret: Errcode
    }
    clRetainProgram [Program, core(1, 0), Retains] -> Status { program: Value(PROGRAM) }
    clReleaseProgram [Program, core(1, 0), Releases] -> Status { program: Value(PROGRAM) }
    clBuildProgram [Program, core(1, 0), Builds] -> Status {
        program: Value(PROGRAM), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        pfn_notify: Callback, user_data: Memory
    }
    clGetProgramInfo [Program, core(1, 0), Queries] -> Status { program: Value(PROGRAM) } + query
    clGetProgramBuildInfo [Program, core(1, 0), Queries] -> Status {
        program: Value(PROGRAM), device: Value(DEVICE)
    } + query
    clUnloadCompiler [Program, core(1, 0)] -> Status {}
    clCreateProgramWithBuiltInKernels [Program, core(1, 2), LoadsBuiltIn] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), kernel_names: Text,
        errcode_ret: Errcode
    }
    clCompileProgram [Program, core(1, 2), Compiles; needs "compiler"] -> Status {
        program: Value(PROGRAM), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        num_input_headers: Count("input_headers"), input_headers: List(PROGRAM), header_include_names: List(Pointer),
        pfn_notify: Callback, user_data: Memory
    }
    clLinkProgram [Program, core(1, 2), Links; needs "linker"] -> Object(Handle::Program) {
        context: Value(CONTEXT), num_devices: Count("device_list"), device_list: List(DEVICE), options: Text,
        num_input_programs: Count("input_programs"), input_programs: List(PROGRAM), pfn_notify: Callback,
        user_data: Memory, errcode_ret: Errcode
    }
    clUnloadPlatformCompiler [Program, core(1, 2)] -> Status { platform: Value(PLATFORM) }
    clCreateProgramWithIL [Program, core(2, 1), LoadsIl; needs "intermediate_language"] -> Object(Handle::Program) {
        context: Value(CONTEXT), il: Memory, length: Value(Size), errcode_ret: Errcode
    }
    clSetProgramSpecializationConstant [Program, core(2, 2)] -> Status {
        program: Value(PROGRAM), spec_id: Value(UInt), spec_size: Value(Size) => Extent, spec_value: Memory
    }
    clSetProgramReleaseCallback [Program, core(2, 2)] -> Status {
        program: Value(PROGRAM), pfn_notify: Callback, user_data: Memory
    }
    clCreateKernel [Kernel, core(1, 0)] -> Object(Handle::Kernel) {
        program: Value(PROGRAM), kernel_name: Text, errcode_ret: Errcode
    }
    clCreateKernelsInProgram [Kernel, core(1, 0), Lists] -> Status {
        program: Value(PROGRAM), num_kernels: Value(UInt), kernels: Out(KERNEL), num_kernels_ret: Out(UInt)
    }
    clRetainKernel [Kernel, core(1, 0), Retains] -> Status { kernel: Value(KERNEL) }
    clReleaseKernel [Kernel, core(1, 0), Releases] -> Status { kernel: Value(KERNEL) }
    clSetKernelArg [Kernel, core(1, 0), SetsArgument] -> Status {
        kernel: Value(KERNEL), arg_index: Value(UInt), arg_size: Value(Size) => Extent, arg_value: Memory => Read
    }
    clGetKernelInfo [Kernel, core(1, 0), Queries] -> Status { kernel: Value(KERNEL) } + query
    clGetKernelWorkGroupInfo [Kernel, core(1, 0), Queries] -> Status {
        kernel: Value(KERNEL), device: Value(DEVICE)
    } + query
    clGetKernelArgInfo [Kernel, core(1, 2), Queries] -> Status { kernel: Value(KERNEL), arg_index: Value(UInt) } + query
    clSetKernelArgSVMPointer [Kernel, core(2, 0), SetsPointer; needs "svm"] -> Status {
        kernel: Value(KERNEL), arg_index: Value(UInt), arg_value: Memory => Kept
    }
    clSetKernelExecInfo [Kernel, core(2, 0), SetsExecInfo] -> Status {
        kernel: Value(KERNEL), param_name: Value(UInt), param_value_size: Value(Size) => Extent,
        param_value: Memory => Read
    }
    clCloneKernel [Kernel, core(2, 1)] -> Object(Handle::Kernel) { source_kernel: Value(KERNEL), errcode_ret: Errcode }
    clGetKernelSubGroupInfo [Kernel, core(2, 1), Queries; needs "sub_groups"] -> Status {
        kernel: Value(KERNEL), device: Value(DEVICE), param_name: Value(UInt), input_value_size: Value(Size) => Extent,
        input_value: Memory, param_value_size: Value(Size) => Extent, param_value: Memory => Written,
        param_value_size_ret: Out(Size)
    }
    clGetKernelSuggestedLocalWorkSize [Kernel, core(3, 1)] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Count("global_work_size"),
        global_work_offset: List(Size) => Extent, global_work_size: List(Size) => Extent,
        suggested_local_work_size: Out(Size)
    }
    clEnqueueNDRangeKernel [Launch, core(1, 0), Enqueues, Launches] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL), work_dim: Count("global_work_size"),
        global_work_offset: List(Size) => Extent, global_work_size: List(Size) => Extent,
        local_work_size: List(Size) => Extent
    } + events
    clEnqueueNativeKernel [Launch, core(1, 0), Enqueues; needs "native_kernels"] -> Status {
        command_queue: Value(QUEUE), user_func: Callback, args: Memory, cb_args: Value(Size),
        num_mem_objects: Count("mem_list"), mem_list: List(MEM), args_mem_loc: List(Pointer)
    } + events
    clEnqueueTask [Launch, core(1, 0), Enqueues, Launches] -> Status {
        command_queue: Value(QUEUE), kernel: Value(KERNEL)
    } + events
    clWaitForEvents [Event, core(1, 0), Waits] -> Status { num_events: Count("event_list"), event_list: List(EVENT) }
    clGetEventInfo [Event, core(1, 0), Queries] -> Status { event: Value(EVENT) } + query
    clRetainEvent [Event, core(1, 0), Retains] -> Status { event: Value(EVENT) }
    clReleaseEvent [Event, core(1, 0), Releases] -> Status { event: Value(EVENT) }
    clGetEventProfilingInfo [Event, core(1, 0), Queries] -> Status { event: Value(EVENT) } + query
    clEnqueueMarker [Event, core(1, 0), Enqueues, Orders] -> Status { command_queue: Value(QUEUE), event: Out(EVENT) }
    clEnqueueWaitForEvents [Event, core(1, 0), Enqueues, Orders, HoldsLaterCommands] -> Status {
        command_queue: Value(QUEUE), num_events: Count("event_list"), event_list: List(EVENT)
    }
    clEnqueueBarrier [Event, core(1, 0), Enqueues, Orders, HoldsLaterCommands] -> Status {
        command_queue: Value(QUEUE)
    }
    clCreateUserEvent [Event, core(1, 1), OpensUserEvent] -> Object(Handle::Event) {
        context: Value(CONTEXT), errcode_ret: Errcode
    }
    clSetUserEventStatus [Event, core(1, 1), SetsUserEvent] -> Status {
        event: Value(EVENT), execution_status: Value(Int)
    }
    clSetEventCallback [Event, core(1, 1), SetsEventCallback] -> Status {
        event: Value(EVENT), command_exec_callback_type: Value(Int), pfn_notify: Callback, user_data: Memory
    }
    clEnqueueMarkerWithWaitList [Event, core(1, 2), Enqueues, Orders] -> Status { command_queue: Value(QUEUE) } + events
    clEnqueueBarrierWithWaitList [Event, core(1, 2), Enqueues, Orders, HoldsLaterCommands] -> Status {
        command_queue: Value(QUEUE)
    } + events
}
