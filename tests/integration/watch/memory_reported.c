/* Mistakes from public bug reports that get no error code, each rewritten in a few lines. */
#include "memory.h"

/* SystemsGenetics/KINC issue 27: of two copies in an out-of-order queue, only the second one's event is kept. */
static void only_last_event_awaited(void) {
    static int small[ITEMS], large[ITEMS];
    cl_command_queue own = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event events[2];
    READ(own, zeroed(), CL_FALSE, small, NULL, &events[0]); /* warning host-memory */
    READ(own, zeroed(), CL_FALSE, large, NULL, &events[1]);
    OK(fixed ? clWaitForEvents(2, events) : clWaitForEvents(1, &events[1]));
    clReleaseEvent(events[0]), clReleaseEvent(events[1]), clReleaseCommandQueue(own);
}

/* stan-dev/math issue 1346: a matrix is made from a temporary, which is destroyed before it has been copied. */
static void temporary_destroyed(void) {
    int *sum = malloc(BYTES);
    memset(sum, 1, BYTES);
    WRITE(queue, unwritten(), fixed, sum, NULL, NULL); /* error host-memory */
    free(sum);
}

/* arrayfire/arrayfire pull request 2910: a vector of zeros leaves its scope after a write was made non-blocking. */
static void zeros_leave_scope(void) {
    int *scoped = calloc(1, BYTES);
    cl_mem descriptors = unwritten();
    WRITE(queue, descriptors, CL_FALSE, scoped, NULL, NULL); /* error host-memory */
    if (!fixed)
        free(scoped);
    LAUNCH(queue, with(bump, descriptors, NULL), NULL, NULL);
    READ(queue, descriptors, CL_TRUE, result, NULL, NULL);
    if (fixed)
        free(scoped);
}

/* stan-dev/math pull request 1162: `C = A + B; A = B * 2`, where only writes have events. */
static void write_overtakes_read(void) {
    cl_mem a = zeroed(), b = zeroed(), c = unwritten();
    cl_event read;
    LAUNCH(unordered, with(copy, a, c), NULL, &read);
    LAUNCH(unordered, with(copy, b, a), ONLY_FIXED(read), NULL); /* warning unordered */
    clReleaseEvent(read);
}

/* stfc/PSyclone issue 1242: a kernel goes to another queue than the one that it depends on. */
static void kernels_in_two_queues(void) {
    cl_mem field = zeroed();
    LAUNCH(queue, with(bump, field, NULL), NULL, NULL);
    if (fixed)
        OK(clFinish(queue));
    LAUNCH(other, with(copy, field, unwritten()), NULL, NULL); /* warning unordered */
}

/* inducer/pyopencl pull request 237: an array is read without its events, in an out-of-order queue. */
static void array_read_without_events(void) {
    cl_mem array = unwritten();
    cl_event filled;
    FILL(unordered, array, NULL, &filled);
    READ(unordered, array, CL_TRUE, result, ONLY_FIXED(filled), NULL); /* error unordered */
    clReleaseEvent(filled);
}

/* KhronosGroup/OpenCL-CTS pull request 1840: a buffer is zeroed in one queue, and used in another. */
static void zeroed_in_another_queue(void) {
    cl_mem input = unwritten();
    FILL(other, input, NULL, NULL);
    if (fixed)
        OK(clFinish(other));
    LAUNCH(queue, with(copy, input, unwritten()), NULL, NULL); /* error unordered */
}

/* NUCAR-DEV/Hetero-Mark issue 43: SVM is freed while its unmap is pending. */
static void freed_before_unmap_ends(void) {
    void *clusters = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, clusters, BYTES, 0, NULL, NULL));
    OK(clEnqueueSVMUnmap(queue, clusters, 0, NULL, NULL));
    if (fixed)
        OK(clFinish(queue));
    clSVMFree(context, clusters); /* error freed-in-use */
}

/* commaai/openpilot issue 1397: each frame maps the network's input, and none unmaps it. */
static void mapped_for_each_frame(void) {
    cl_mem frame = zeroed(), input = unwritten();
    for (int count = 0; count < 3; count++) {
        LAUNCH(queue, with(copy, frame, input), NULL, NULL); /* warning mapped */
        void *view = MAP(input, CL_MAP_READ, BYTES);
        if (fixed)
            UNMAP(input, view);
    }
}

/* ExtremeFLOW/neko pull request 2227: a kernel is made for each launch, and never released. */
static void kernel_for_each_launch(void) {
    for (int step = 0; step < 5; step++) {
        cl_kernel own = clCreateKernel(kernels, "bump", NULL); /* leak cl_kernel 5 */
        LAUNCH(queue, with(own, zeroed(), NULL), NULL, NULL);
        if (fixed)
            clReleaseKernel(own);
    }
}

/* fangq/mmc pull request 128: an event that nothing uses keeps the whole context alive. */
static void unused_event(void) {
    cl_event unused;
    READ(queue, zeroed(), CL_TRUE, result, NULL, fixed ? NULL : &unused); /* leak cl_event 1 */
}

/* clEsperanto/CLIc issue 205: a kernel adds to an output that is taken to start as zeros. */
static void output_taken_for_zeros(void) {
    LAUNCH(queue, with(bump, fixed ? zeroed() : unwritten(), NULL), NULL, NULL); /* missed */
}

/* silx-kit/pyFAI issue 1582: a kernel counts in a write-only buffer. */
static void atomic_on_write_only(void) {
    cl_mem count = with_flags(CL_MEM_COPY_HOST_PTR | (fixed ? CL_MEM_READ_WRITE : CL_MEM_WRITE_ONLY), zeros);
    LAUNCH(queue, with(bump, count, NULL), NULL, NULL); /* missed */
}

/* mikeseven/node-opencl issue 43: a mapped pointer is used after its unmap. */
static void pointer_outlives_mapping(void) {
    static int storage[ITEMS];
    cl_mem shared = with_flags(CL_MEM_USE_HOST_PTR, storage);
    volatile int *view = MAP(shared, CL_MAP_READ, BYTES);
    if (fixed)
        result[0] = *view;
    UNMAP(shared, (void *)view);
    if (!fixed)
        result[0] = *view; /* missed */
}

int main(int count, char **arguments) {
    void (*const all[])(void) = {
        only_last_event_awaited, temporary_destroyed,     zeros_leave_scope,         write_overtakes_read,
        kernels_in_two_queues,   zeroed_in_another_queue, array_read_without_events, freed_before_unmap_ends,
        mapped_for_each_frame,   kernel_for_each_launch,  unused_event,              output_taken_for_zeros,
        atomic_on_write_only,    pointer_outlives_mapping,
    };
    begin(count);
    for (size_t at = 0; at < sizeof all / sizeof *all; at++)
        all[at](), finish();
    end();
}
