//! The table through which ICD loaders reach a driver, which every handle begins by pointing at.

use std::{collections::HashMap, sync::LazyLock};

use super::Function;

/// The members of `cl_icd_dispatch`, in the order of `CL/cl_icd.h`. New ones are only ever appended.
const SLOTS: &str = "
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType
    clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue
    clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clCreateBuffer clCreateImage2D
    clCreateImage3D clRetainMemObject clReleaseMemObject clGetSupportedImageFormats clGetMemObjectInfo
    clGetImageInfo clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateProgramWithSource
    clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram clUnloadCompiler clGetProgramInfo
    clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
    clGetKernelInfo clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent
    clGetEventProfilingInfo clFlush clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
    clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
    clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel clEnqueueTask
    clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier clGetExtensionFunctionAddress
    clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromGLRenderbuffer
    clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR
    clGetDeviceIDsFromD3D10KHR clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR
    clCreateFromD3D10Texture3DKHR clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR clSetEventCallback
    clCreateSubBuffer clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus
    clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevicesEXT clRetainDeviceEXT
    clReleaseDeviceEXT clCreateEventFromGLsyncKHR clCreateSubDevices clRetainDevice clReleaseDevice clCreateImage
    clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram clUnloadPlatformCompiler clGetKernelArgInfo
    clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList
    clEnqueueBarrierWithWaitList clGetExtensionFunctionAddressForPlatform clCreateFromGLTexture
    clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
    clCreateFromD3D11Texture3DKHR clCreateFromDX9MediaSurfaceKHR clEnqueueAcquireD3D11ObjectsKHR
    clEnqueueReleaseD3D11ObjectsKHR clGetDeviceIDsFromDX9MediaAdapterKHR clEnqueueAcquireDX9MediaSurfacesKHR
    clEnqueueReleaseDX9MediaSurfacesKHR clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR
    clEnqueueReleaseEGLObjectsKHR clCreateEventFromEGLSyncKHR clCreateCommandQueueWithProperties clCreatePipe
    clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
    clEnqueueSVMUnmap clCreateSamplerWithProperties clSetKernelArgSVMPointer clSetKernelExecInfo
    clGetKernelSubGroupInfoKHR clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer
    clGetHostTimer clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
    clSetProgramSpecializationConstant clCreateBufferWithProperties clCreateImageWithProperties
    clSetContextDestructorCallback clGetKernelSuggestedLocalWorkSize
";

/// No argument of these leads to a driver, so the loader answers them.
const LOADERS_OWN: &[&str] = &["clGetPlatformIDs", "clUnloadCompiler", "clGetExtensionFunctionAddress"];

pub fn dispatch_slot(name: &str) -> Option<usize> {
    static BY_NAME: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| SLOTS.split_whitespace().zip(0..).collect());
    BY_NAME.get(name).copied()
}

impl Function {
    /// `None` for the loader's own functions, and for those of the extensions that loaders know nothing of.
    pub fn dispatch_slot(self) -> Option<usize> {
        dispatch_slot(self.name).filter(|_| !LOADERS_OWN.contains(&self.name))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::{Origin, Version};

    #[test]
    fn the_slots_are_those_of_the_installed_header() {
        let core = Function::all().filter(|function| matches!(function.origin, Origin::Core(_)));
        assert_eq!(core.filter(|function| function.dispatch_slot().is_none()).count(), LOADERS_OWN.len());
        let is_declared = |name| Function::core(name).is_none_or(|function| function.since() <= Version::new(3, 0, 0));
        let mut source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_icd.h>\n".to_owned();
        for (slot, name) in SLOTS.split_whitespace().enumerate().filter(|(_, name)| is_declared(name)) {
            source += &format!("_Static_assert(offsetof(cl_icd_dispatch, {name}) == {slot} * 8, \"{name}\");\n");
        }
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        assert!(Command::new("cc").args(["-fsyntax-only", "-w"]).arg(file.path()).status().unwrap().success());
    }
}
