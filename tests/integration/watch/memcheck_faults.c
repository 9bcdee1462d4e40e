/* Launches one kind of bad access from kernels/faults: `FOLDER KIND`, or `FOLDER KIND healthy` for its control. */
#include "common.h"

#define FAR (0x10007F700000 / 4)
#define FAR_BELOW ((0x7F700000 - (1L << 44)) / 4)

enum memory { WORDS, SUB_BUFFER, READ_ONLY, NO_BUFFER, INPUT, FREED, IMAGE };
static const struct { const char *name, *file, *kernel; cl_long number; enum memory memory; } kinds[] = {
    {"global-read-past-end", "access", "global_read", 4, INPUT},
    {"global-read-far", "access", "global_read", FAR, INPUT},
    {"global-write-past-end", "access", "global_write", 1024, WORDS},
    {"global-write-far", "access", "global_write", FAR, WORDS},
    {"sub-buffer-overrun", "access", "global_write", 4, SUB_BUFFER},
    {"read-only-write", "access", "global_write", 4, READ_ONLY},
    {"null-write", "access", "global_write", 0, NO_BUFFER},
    {"constant-read-past-end", "access", "constant_read", 4, INPUT},
    {"constant-read-far", "access", "constant_read", FAR, INPUT},
    {"local-read-past-end", "access", "local_read", 4, WORDS},
    {"local-read-far", "access", "local_read", FAR, WORDS},
    {"local-write-past-end", "access", "local_write", 4, WORDS},
    {"local-write-far", "access", "local_write", FAR, WORDS},
    {"private-read-past-end", "access", "private_read", 4, WORDS},
    {"private-read-far", "access", "private_read", FAR_BELOW, WORDS},
    {"private-write-past-end", "access", "private_write", 4, WORDS},
    {"private-write-far", "access", "private_write", FAR_BELOW, WORDS},
    {"misaligned-write", "access", "write_at_byte", 1, WORDS},
    {"atomic-misaligned", "access", "atomic_at_byte", 1, WORDS},
    {"atomic-far", "access", "atomic_at_byte", FAR * 4, WORDS},
    {"svm-freed", "access", "global_read", 0, FREED},
    {"image-read-outside", "image", "image_read", 0x1FDC001, IMAGE},
    {"image-write-outside", "image", "image_write", 0x1FDC001, IMAGE},
    {"trap", "trap", "trap", 1, WORDS},
    {"deep-recursion", "recursion", "recurse", 262144, WORDS},
};

static void launch(const char *folder, int kind, int is_bad) {
    static char path[4096], text[1 << 16], zeros[4096];
    snprintf(path, sizeof path, "%s/%s.cl", folder, kinds[kind].file);
    FILE *file = fopen(path, "r");
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    const char *source = text;
    cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(built, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(built, kinds[kind].kernel, NULL);

    enum memory memory = kinds[kind].memory;
    cl_mem_flags access = is_bad && memory == READ_ONLY ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    cl_mem out = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL), other = NULL;
    cl_long number = is_bad ? kinds[kind].number : 0;
    if (memory == SUB_BUFFER)
        out = clCreateSubBuffer(out, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 16}, NULL);
    if (memory == INPUT)
        other = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 16, zeros, NULL);
    if (memory == IMAGE)
        other = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, 4, 4, 0, zeros, NULL);
    clSetKernelArg(kernel, 0, sizeof out, is_bad && memory == NO_BUFFER ? NULL : &out);
    clSetKernelArg(kernel, 1, sizeof number, &number);
    if (other) clSetKernelArg(kernel, 2, sizeof other, &other);
    if (memory == FREED) {
        void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
        clEnqueueSVMMemcpy(queue, CL_TRUE, shared, zeros, 4096, 0, NULL, NULL);
        clSetKernelArgSVMPointer(kernel, 2, shared);
        if (is_bad) clSVMFree(context, shared);
    }
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, (size_t[]){1}, 0, NULL, NULL);
    printf("%s: %d\n", kinds[kind].name, clFinish(queue));
}

int main(int count, char **words) {
    set_up();
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        if (!strcmp(words[2], kinds[kind].name)) launch(words[1], (int)kind, count == 3);
    return 0;
}
