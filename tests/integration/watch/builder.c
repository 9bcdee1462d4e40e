/* Valid programs whose builds and callbacks a watcher could disturb. */
#include "common.h"

static int notices;

static void CL_CALLBACK count_notice(const char *text, const void *details, size_t size, void *count) { ++*(int *)count; }

static void CL_CALLBACK ignore_build(cl_program built, void *unused) {}

static void write_header(const char *type) {
    FILE *file = fopen("type.h", "w");
    fprintf(file, "#define TYPE %s\n", type);
    fclose(file);
}

int main(int count, char **arguments) {
    const char *source = count > 2 ? arguments[2] : "#include \"type.h\"\nkernel void take(TYPE value) {}";
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, count_notice, &notices, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    write_header("int");
    /* On the stack, where AddressSanitizer guards the bytes after it. */
    char options[] = "-I .";
    if (clBuildProgram(program, 0, NULL, options, strcmp(arguments[1], "callback") ? NULL : ignore_build, NULL))
        return 99;
    write_header("long");
    cl_kernel take = clCreateKernel(program, "take", NULL);
    cl_long value = 0;
    if (!strcmp(arguments[1], "mistake"))
        clSetKernelArg(take, 0, sizeof(cl_long), &value);
    clSetKernelArg(take, 0, sizeof(cl_int), &value);
    clEnqueueTask(queue, take, 0, NULL, NULL);
    clFinish(queue);
    printf("%d notices\n", notices);
    return 0;
}
