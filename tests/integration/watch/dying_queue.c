/* Preloaded over a CPU driver, it acts as a GPU does: the kernel `poke` never runs, and every wait after it fails. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is_dead;

/* The library that takes the first call also takes the waits of --sync. */
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *list,
                              cl_event *event) {
    char name[16] = "";
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    is_dead |= !strcmp(name, "poke");
    return is_dead ? CL_SUCCESS
                   : REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count, list, event);
}

cl_int clFinish(cl_command_queue queue) {
    cl_int code = REAL(clFinish)(queue);
    return is_dead ? -9999 : code;
}
