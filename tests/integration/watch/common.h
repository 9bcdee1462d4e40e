/* Set-up for the programs that the tests watch. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_mem buffer;

static void set_up(void) {
    const char *source = "kernel void add(global float *data, float3 by) { data[get_global_id(0)] += by.x; }\n"
                         "kernel void poke(global int *data, long at) { data[at] = 1; }";
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!queue || !buffer || clBuildProgram(program, 0, NULL, "-cl-mad-enable", NULL, NULL) != CL_SUCCESS) {
        fputs("set-up failed\n", stderr);
        exit(99);
    }
}

static void tear_down(void) {
    clFinish(queue);
    clReleaseProgram(program);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
