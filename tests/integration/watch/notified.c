/* Prints what a context's callback is given for one refused call, and leaks nothing. */
#include "common.h"

static int own;

static void CL_CALLBACK show(const char *text, const void *details, size_t size, void *user_data) {
    printf("details %d, user_data %d\n", details == &own, user_data == &own);
}

int main(void) {
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, show, &own, NULL);
    clCreateBuffer(context, 0, 0, NULL, NULL);
    return clReleaseContext(context);
}
