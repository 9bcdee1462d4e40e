/* Preloaded over a CPU driver, it acts as a GPU does: the kernel `poke` never runs, and every wait after it fails,
   with -9999 or the code in DYING_CODE. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is_dead;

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
    return !is_dead ? code : getenv("DYING_CODE") ? atoi(getenv("DYING_CODE")) : -9999;
}
