/* Prints the nanoseconds that each call takes, as the least of several rounds. */
#include <time.h>

#include "../tests/integration/watch/common.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

#define MEASURE(name, calls, call)                                                                                     \
    do {                                                                                                               \
        double least = 1e18;                                                                                           \
        for (int round = 0; round < 200; round++) {                                                                    \
            cl_event gate = clCreateUserEvent(context, NULL);                                                          \
            /* Commands pile up behind this, so that only the call is timed. */                                        \
            clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL);                                                        \
            double start = now();                                                                                      \
            for (int at = 0; at < calls; at++)                                                                         \
                if ((call) != CL_SUCCESS)                                                                              \
                    exit(1);                                                                                           \
            double each = (now() - start) / calls;                                                                     \
            least = each < least ? each : least;                                                                       \
            clSetUserEventStatus(gate, CL_COMPLETE);                                                                   \
            clFinish(queue);                                                                                           \
            clReleaseEvent(gate);                                                                                      \
        }                                                                                                              \
        printf("%s: %.0f\n", name, least);                                                                             \
    } while (0)

int main(void) {
    set_up();
    cl_kernel add = clCreateKernel(program, "add", NULL);
    cl_float3 by = {{1, 2, 3}};
    size_t items = 16;
    MEASURE("clSetKernelArg, a buffer", 1000, clSetKernelArg(add, 0, sizeof buffer, &buffer));
    MEASURE("clSetKernelArg, a value", 1000, clSetKernelArg(add, 1, sizeof by, &by));
    MEASURE("a write of 16 bytes", 50, clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof by, &by, 0, NULL, NULL));
    MEASURE("a launch", 50, clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, &items, 0, NULL, NULL));
    clReleaseKernel(add);
    tear_down();
}
