/* Valid on PoCL. Each argument chooses one thing that it does, in order. */
#include <sys/resource.h>

#include "common.h"

static cl_kernel build(const char *source) {
    cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(own, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(own, "run", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    return kernel;
}

static void launch(cl_kernel kernel, size_t x, size_t z) {
    size_t size[3] = {x, 1, z};
    if (clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, size, 0, NULL, NULL) || clFinish(queue))
        exit(98);
}

static void ask(cl_device_info name) {
    static char answer[1 << 16];
    clGetDeviceInfo(device, name, sizeof answer, answer, NULL);
}

static void step(const char *what) {
    const char *plain = "kernel void run(global int *data) { data[0] = 1; }";
    if (!strcmp(what, "ask")) {
        ask(CL_DEVICE_MAX_WORK_GROUP_SIZE);
        ask(CL_DEVICE_LOCAL_MEM_SIZE);
        ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        ask(CL_DEVICE_EXTENSIONS);
    }
    if (!strcmp(what, "wide"))
        launch(build(plain), 2048, 1);
    if (!strcmp(what, "deep"))
        launch(build(plain), 1, 128);
    if (!strcmp(what, "local") || !strcmp(what, "fitted")) {
        cl_kernel kernel = build("kernel void run(global int *data, local int *more) {\n"
                                 "  volatile local int own[5000]; own[data[0] & 1] = 1; data[1] = own[data[2] & 1]; }");
        clSetKernelArg(kernel, 1, 20000, NULL);
        size_t group = 1;
        if (!strcmp(what, "fitted"))
            clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
        launch(kernel, group, 1);
    }
    if (!strcmp(what, "doubles"))
        launch(build("kernel void run(global double *data) { data[0] = 1; }"), 1, 1);
    if (!strcmp(what, "pragma"))
        build("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\nkernel void run(global int *data) {}");
    if (!strcmp(what, "part")) {
        cl_buffer_region region = {128, 128};
        cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        char read[4];
        clEnqueueReadBuffer(queue, part, CL_TRUE, 0, sizeof read, read, 0, NULL, NULL);
    }
    if (!strcmp(what, "count")) {
        cl_uint count;
        clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT, sizeof count, &count, NULL);
    }
    for (int round = 0; round < 3 && !strcmp(what, "nothing"); round++)
        clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 0, what, 0, NULL, NULL);
    if (!strcmp(what, "clone")) {
        cl_kernel kernel = build("kernel void run(global int *data, global int *more) { data[0] = more ? *more : 0; }");
        clSetKernelArg(kernel, 1, sizeof buffer, NULL);
        launch(clCloneKernel(kernel, NULL), 1, 1);
    }
    if (!strcmp(what, "wait")) {
        cl_event marker;
        clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker);
        clEnqueueWaitForEvents(queue, 1, &marker);
    }
}

int main(int count, char **arguments) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    set_up();
    for (int at = 1; at < count; at++)
        step(arguments[at]);
    tear_down();
    return 0;
}
