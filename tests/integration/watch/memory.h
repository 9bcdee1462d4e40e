/* Set-up for the programs with mistakes of order and memory. With an argument, each makes its corrected calls.
 * A comment marks each line that is to be named. No mistake here lets the driver write to freed memory. */
#include "common.h"

#define OK(call)                                                                                                       \
    do {                                                                                                               \
        cl_int code = (call);                                                                                          \
        if (code != CL_SUCCESS)                                                                                        \
            fprintf(stderr, "line %d: code %d\n", __LINE__, code), exit(98);                                           \
    } while (0)

enum { ITEMS = 64, BYTES = ITEMS * sizeof(int) };

static int fixed, zeros[ITEMS], result[ITEMS];
static const size_t items = ITEMS;
static cl_command_queue other, unordered;
static cl_program kernels;
static cl_kernel copy, bump, look;
static cl_mem made[256];
static int made_count;

static void begin(int argument_count) {
    const char *source = "kernel void copy(global const int *from, global int *to) { *to = *from; }\n"
                         "kernel void bump(global int *count) { atomic_inc(count); }\n"
                         "kernel void look(global const int *data) { volatile int seen = *data; }";
    fixed = argument_count > 1;
    set_up();
    other = clCreateCommandQueue(context, device, 0, NULL);
    unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    kernels = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(kernels, 0, NULL, NULL, NULL, NULL));
    copy = clCreateKernel(kernels, "copy", NULL);
    bump = clCreateKernel(kernels, "bump", NULL);
    look = clCreateKernel(kernels, "look", NULL);
}

static void finish(void) {
    OK(clFinish(queue));
    OK(clFinish(other));
    OK(clFinish(unordered));
}

static void end(void) {
    finish();
    while (made_count > 0)
        clReleaseMemObject(made[--made_count]);
    clReleaseKernel(copy), clReleaseKernel(bump), clReleaseKernel(look), clReleaseProgram(kernels);
    clReleaseCommandQueue(other), clReleaseCommandQueue(unordered);
    tear_down();
}

static cl_mem with_flags(cl_mem_flags flags, void *contents) {
    return made[made_count++] = clCreateBuffer(context, flags, BYTES, contents, NULL);
}

static cl_mem unwritten(void) { return with_flags(0, NULL); }

static cl_mem zeroed(void) { return with_flags(CL_MEM_COPY_HOST_PTR, zeros); }

static cl_kernel with(cl_kernel kernel, cl_mem first, cl_mem second) {
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    if (second)
        OK(clSetKernelArg(kernel, 1, sizeof second, &second));
    return kernel;
}

/* Macros, so that each use is a place of its own. A command waits for the event `after` if that is not NULL. */
#define WAITS(after) (after) != NULL, (after)
#define ONLY_FIXED(event) (fixed ? &(event) : NULL)
#define LAUNCH(in, kernel, after, event) OK(clEnqueueNDRangeKernel(in, kernel, 1, NULL, &items, NULL, WAITS(after), event))
#define FILL(in, to, after, event) OK(clEnqueueFillBuffer(in, to, zeros, 4, 0, BYTES, WAITS(after), event))
#define READ(in, from, blocks, to, after, event) OK(clEnqueueReadBuffer(in, from, blocks, 0, BYTES, to, WAITS(after), event))
#define WRITE(in, to, blocks, from, after, event) OK(clEnqueueWriteBuffer(in, to, blocks, 0, BYTES, from, WAITS(after), event))
#define MAP(what, flags, bytes) clEnqueueMapBuffer(queue, what, CL_TRUE, flags, 0, bytes, 0, NULL, NULL, NULL)
#define UNMAP(what, pointer) OK(clEnqueueUnmapMemObject(queue, what, pointer, 0, NULL, NULL))
