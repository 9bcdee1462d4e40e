/* Prints the nanoseconds that each call takes, as the least of several rounds. With an argument, it makes that many
 * rounds of a buffer, a write, a launch and an event, and prints the most kilobytes that it held. */
#include <sys/resource.h>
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

static void churn(cl_kernel add, long rounds) {
    cl_float3 by = {{1, 2, 3}};
    size_t items = 4;
    struct rusage usage;
    clSetKernelArg(add, 1, sizeof by, &by);
    for (long round = 1; round <= rounds; round++) {
        cl_mem own = clCreateBuffer(context, 0, sizeof by, NULL, NULL);
        cl_event written;
        clEnqueueWriteBuffer(queue, own, CL_FALSE, 0, sizeof by, &by, 0, NULL, &written);
        clSetKernelArg(add, 0, sizeof own, &own);
        clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, &items, 1, &written, NULL);
        clReleaseEvent(written);
        clReleaseMemObject(own);
        if (round % 100 == 0)
            clFinish(queue);
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void time_calls(cl_kernel add) {
    cl_float3 by = {{1, 2, 3}};
    size_t items = 16;
    MEASURE("clSetKernelArg, a buffer", 1000, clSetKernelArg(add, 0, sizeof buffer, &buffer));
    MEASURE("clSetKernelArg, a value", 1000, clSetKernelArg(add, 1, sizeof by, &by));
    MEASURE("a write of 16 bytes", 50, clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof by, &by, 0, NULL, NULL));
    MEASURE("a launch", 50, clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, &items, 0, NULL, NULL));
}

int main(int count, char **arguments) {
    set_up();
    cl_kernel add = clCreateKernel(program, "add", NULL);
    if (count > 1)
        churn(add, atol(arguments[1]));
    else
        time_calls(add);
    clReleaseKernel(add);
    tear_down();
}
