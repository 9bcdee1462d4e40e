/* What real programs do around a launch: `WAY EXTRA`. Each kernel is sound if EXTRA is 0, and goes one too far if it is 1.
 * What it goes by reaches it only by the way in question, so a careless capture gives the wrong answer. */
#include "common.h"

#include <unistd.h>

enum { COUNT = 1000 };
static int extra, zeros[COUNT];

#define MUST(call) do { if ((call) != CL_SUCCESS) { printf("line %d failed\n", __LINE__); exit(99); } } while (0)
#define SET(index, value) MUST(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_program from_source(const char *source) { return clCreateProgramWithSource(context, 1, &source, NULL, NULL); }

static cl_kernel built(const char *source, const char *options) {
    cl_program made = from_source(source);
    MUST(clBuildProgram(made, 0, NULL, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(made, "k", NULL);
    clReleaseProgram(made);
    return kernel;
}

/* Host memory with room to spare, so that an overrun does a CPU's heap no harm. */
static cl_mem ints(size_t count) {
    void *memory = memset(aligned_alloc(4096, (count / 1024 + 2) * 4096), 0, count * sizeof(int));
    return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, count * sizeof(int), memory, NULL);
}

static void run(cl_kernel kernel, size_t items) {
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL)); /* run */
}

static void print_sum(cl_mem of) {
    int values[COUNT], sum = 0;
    MUST(clEnqueueReadBuffer(queue, of, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (int at = 0; at < COUNT; at++) sum += values[at];
    printf("%d\n", sum);
}

static const char *const scatter = "kernel void k(global int *out, global const int *at) { out[*at] = 7; }";

static void arguments(void) {
    cl_kernel kernel = built("typedef struct { char tag; double2 spare; int last; } shape;\n"
                             "kernel void k(global int *a, global const int *same, shape s, local int *scratch, char by) {\n"
                             "    scratch[get_local_id(0)] = same[0];\n"
                             "    if (get_global_id(0) == 9 && get_global_id(1) == 5 && get_num_groups(0) == 2)\n"
                             "        a[s.last + by] = scratch[get_local_id(0)] + get_work_dim();\n"
                             "}", NULL);
    struct { char tag; cl_double2 spare; int last; } shape = {.last = COUNT - 2 + extra};
    cl_mem both = ints(COUNT);
    char by = 1;
    SET(0, both); SET(1, both); SET(2, shape); SET(4, by);
    MUST(clSetKernelArg(kernel, 3, 4 * sizeof(int), NULL));
    MUST(clEnqueueNDRangeKernel(queue, kernel, 2, (size_t[]){2, 3}, (size_t[]){8, 3}, (size_t[]){4, 1}, 0, NULL, NULL));
    print_sum(both);
}

static void local_memory(void) {
    cl_kernel kernel = built("constant int table[2] = {0, 1};\n"
                             "int fetch(local int *from, int at) { return from[at]; }\n"
                             "kernel void k(global int *out, local int *scratch, int last, constant int *more) {\n"
                             "    local int own[3];\n"
                             "    own[last % 3] = scratch[last] = table[last & 1] + *more;\n"
                             "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                             "    *out = own[last % 3] + fetch(scratch, last + *more);\n"
                             "    if (last < 0) printf(\"%d\", last);\n"
                             "}\n"
                             "kernel void other(global float4 *out, read_only image2d_t image) { *out = read_imagef(image, (int2)(0)); }", NULL);
    cl_mem out = ints(COUNT), more = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 4, &extra, NULL);
    int last = 31;
    SET(0, out); SET(2, last); SET(3, more);
    MUST(clSetKernelArg(kernel, 1, 32 * sizeof(int), NULL));
    run(kernel, 1);
}

/* The index is written behind a user event, into a buffer that the host may not read. */
static void gated(cl_command_queue_properties properties) {
    queue = clCreateCommandQueue(context, device, properties, NULL);
    cl_kernel kernel = built(scatter, NULL);
    int index = 1 << 28;
    cl_mem out = ints(COUNT), at = clCreateBuffer(context, CL_MEM_HOST_WRITE_ONLY | CL_MEM_COPY_HOST_PTR, 4, &index, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), written, launched;
    SET(0, out); SET(1, at);
    index = COUNT - 1 + extra;
    MUST(clEnqueueWriteBuffer(queue, at, CL_FALSE, 0, 4, &index, 1, &gate, &written));
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 1, &written, &launched));
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    MUST(clWaitForEvents(1, &launched));
    print_sum(out);
}
static void in_order(void) { gated(0); }
static void out_of_order(void) { gated(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }

static void image(void) {
    cl_kernel kernel = built("kernel void k(global int *out, read_only image2d_t table, sampler_t clamps) {\n"
                             "    out[read_imagei(table, clamps, (int2)(9, 9)).x] = 7;\n"
                             "}", NULL);
    int pixels[6][4] = {{-1}, {-1}, {-1}, {-1}, {-1}, {COUNT - 1 + extra}};
    cl_mem out = ints(COUNT);
    cl_mem table = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, 3, 2, 0, pixels, NULL);
    cl_sampler clamps = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    SET(0, out); SET(1, table); SET(2, clamps);
    run(kernel, 1);
    print_sum(out);
}

static int *shared_ints(const void *contents, size_t bytes) {
    int *made = clSVMAlloc(context, CL_MEM_READ_WRITE, COUNT * sizeof(int), 0);
    MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, made, zeros, sizeof zeros, 0, NULL, NULL));
    MUST(clEnqueueSVMMemcpy(queue, CL_TRUE, made, contents, bytes, 0, NULL, NULL));
    return made;
}

/* A pointer into the middle may look back. */
static void shared(void) {
    cl_kernel kernel = built("kernel void k(global int *middle) { middle[-4] = middle[middle[-3]]; }", NULL);
    MUST(clSetKernelArgSVMPointer(kernel, 0, shared_ints((int[]){0, COUNT - 5 + extra}, 8) + 4));
    run(kernel, 1);
}

static void stored_pointer(void) {
    cl_kernel kernel = built("kernel void k(global ulong *list) { ((global int *)*list)[5] = 7; }", NULL);
    int *next = shared_ints(zeros, 4);
    MUST(clSetKernelArgSVMPointer(kernel, 0, shared_ints(&next, sizeof next)));
    MUST(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof next, &next));
    run(kernel, 1);
}

static void fill_with(cl_kernel kernel, size_t items) {
    cl_mem out = ints(items);
    SET(0, out);
    run(kernel, items + extra);
    print_sum(out);
}

static const char *const store = "void store(global int *to, int at) {\n    to[at] = 7;\n}\n";

/* The header is gone by the launch. */
static void header(void) {
    FILE *file = fopen("headers/store.h", "w");
    fputs(store, file);
    fclose(file);
    cl_kernel kernel = built("#include \"store.h\"\nkernel void k(global int *out) { store(out, get_global_id(AXIS)); }",
                             "-I headers -D AXIS=0 -cl-mad-enable");
    unlink("headers/store.h");
    fill_with(kernel, COUNT);
}

static void linked(void) {
    cl_program declaration = from_source("void store(global int *to, int at);");
    cl_program units[] = {from_source("#include \"store.h\"\nkernel void k(global int *out) { store(out, get_global_id(0)); }"),
                          from_source(store)};
    MUST(clCompileProgram(units[0], 0, NULL, NULL, 1, &declaration, (const char *[]){"store.h"}, NULL, NULL));
    MUST(clCompileProgram(units[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    fill_with(clCreateKernel(clLinkProgram(context, 0, NULL, NULL, 2, units, NULL, NULL, NULL), "k", NULL), COUNT);
}

static const char *const fill = "kernel void k(global int *out) { out[get_global_id(0)] = 7; }";

static void binary(void) {
    cl_program first = from_source(fill);
    size_t size;
    MUST(clBuildProgram(first, 0, NULL, NULL, NULL, NULL));
    MUST(clGetProgramInfo(first, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *bytes = malloc(size);
    MUST(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    cl_program cached = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, NULL);
    MUST(clBuildProgram(cached, 0, NULL, NULL, NULL, NULL));
    fill_with(clCreateKernel(cached, "k", NULL), COUNT);
}

static void large(void) { fill_with(built(fill, NULL), (1 << 21) - extra); }

/* A moment on a CPU, and minutes on Oclgrind. */
static void slow(void) {
    fill_with(built("kernel void k(global int *out) { for (volatile int i = 0; i < 100000; i++) {} }", NULL), COUNT);
}

/* Only the last of many like launches is bad, and kills a CPU's process. */
static void late(void) {
    cl_kernel kernel = built("kernel void k(global int *out, global long *at) { out[*at] = 7; }", NULL);
    cl_mem out = ints(COUNT), at = ints(2);
    SET(0, out); SET(1, at);
    for (int round = 1; round <= 300; round++) {
        cl_long index = round == 300 && extra ? 1L << 42 : 0;
        MUST(clEnqueueWriteBuffer(queue, at, CL_TRUE, 0, sizeof index, &index, 0, NULL, NULL));
        run(kernel, 1);
    }
}

static void unwritten(void) {
    cl_kernel kernel = built("kernel void k(global int *out, global const int *in) {\n"
                             "    out[get_global_id(0)] = in[get_global_id(0)];\n"
                             "}", NULL);
    cl_mem out = ints(COUNT), in = clCreateBuffer(context, 0, sizeof zeros, NULL, NULL);
    MUST(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, 500 * sizeof(int), zeros, 0, NULL, NULL));
    SET(0, out); SET(1, in);
    run(kernel, 500 + extra);
}

/* As a C string often has it: with no new line where none is needed. */
static void pasted(void) {
    cl_kernel kernel = built("#define CALL(name) get_##name\n"
                             "int get_index(void) { return get_global_id(0); }\n"
                             "typedef int T; kernel void k(global T *out) { out[CALL(index)()] = 7; }", NULL);
    cl_mem out = ints(COUNT);
    SET(0, out);
    run(kernel, COUNT + extra);
}

static void by_version(void) {
    cl_kernel kernel = built("#if __OPENCL_VERSION__ >= 200\n#define STEP 1\n#else\n#define STEP 2\n#endif\n"
                             "kernel void k(global int *out) { out[get_global_id(0) * STEP] = 7; }", NULL);
    cl_mem out = ints(COUNT);
    SET(0, out);
    run(kernel, COUNT / 2 + 1);
}

static void pointer_table(void) {
    cl_kernel kernel = built("constant char *constant names[] = {\"ab\", \"cd\"};\n"
                             "kernel void k(global int *out) { *out = names[get_global_id(0) & 1][0]; }", NULL);
    cl_mem out = ints(COUNT);
    SET(0, out);
    run(kernel, 2);
}

/* Large enough for the optimised replay. */
static void partial_store(void) {
    cl_kernel kernel = built("kernel void k(global float4 *out) { out[get_global_id(0)].xyz = 1; }", NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 8192 * sizeof(cl_float4), NULL, NULL);
    SET(0, out);
    run(kernel, 8192);
}

#define WAY(name) if (!strcmp(words[1], #name)) name()

int main(int count, char **words) {
    extra = count > 2 && atoi(words[2]);
    set_up();
    WAY(arguments); WAY(local_memory); WAY(in_order); WAY(out_of_order); WAY(image); WAY(shared); WAY(stored_pointer);
    WAY(header); WAY(linked); WAY(binary); WAY(large); WAY(slow); WAY(late); WAY(unwritten); WAY(pasted);
    WAY(by_version); WAY(pointer_table); WAY(partial_store);
    return clFinish(queue) != CL_SUCCESS;
}
