/* Preloaded over a CPU driver, it acts as NVIDIA's does: the context's callback hears of a refused query. It also prints
   each build. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *);
static void *data;

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           __typeof__(notify) callback, void *user_data, cl_int *code) {
    notify = callback, data = user_data;
    return REAL(clCreateContext)(properties, count, devices, callback, user_data, code);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *callback)(cl_program, void *), void *user_data) {
    printf("build %s\n", options);
    return REAL(clBuildProgram)(program, count, devices, options, callback, user_data);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void *answer, size_t *size) {
    cl_int code = REAL(clGetKernelArgInfo)(kernel, index, name, room, answer, size);
    if (code)
        notify("refused", NULL, 0, data);
    return code;
}

cl_int clFinish(cl_command_queue queue) {
    notify("the program's own", NULL, 0, data);
    return REAL(clFinish)(queue);
}
