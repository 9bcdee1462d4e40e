/* The edges of each check: a mistake, and beside it the valid program that is most like it. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "memory.h"

static sem_t has_ended;

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *unused) { sem_post(&has_ended); }

static void CL_CALLBACK on_deletion(cl_mem deleted, void *unused) { sem_post(&has_ended); }

static void wait_lists_and_barriers(void) {
    cl_mem data = unwritten();
    cl_event marked;
    FILL(unordered, data, NULL, NULL);
    OK((fixed ? clEnqueueBarrierWithWaitList : clEnqueueMarkerWithWaitList)(unordered, 0, NULL, &marked));
    READ(unordered, data, CL_TRUE, result, NULL, NULL); /* error unordered */
    READ(other, data, CL_TRUE, result, &marked, NULL);
    clReleaseEvent(marked);
}

static void columns_side_by_side(void) {
    const size_t none[3] = {0}, left[3] = {0}, right[3] = {fixed ? 16 : 15}, size[3] = {16, 8, 1};
    cl_mem data = zeroed();
    OK(clEnqueueWriteBufferRect(queue, data, CL_FALSE, left, none, size, 32, 0, 0, 0, zeros, 0, NULL, NULL));
    OK(clEnqueueWriteBufferRect(other, data, CL_FALSE, right, none, size, 32, 0, 0, 0, zeros, 0, NULL, NULL)); /* error unordered */
}

static void sub_buffers(void) {
    cl_buffer_region lower = {0, BYTES / 2}, upper = {BYTES / 2, BYTES / 2};
    cl_mem whole = zeroed();
    cl_mem first = made[made_count++] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &lower, NULL);
    cl_mem second = made[made_count++] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &upper, NULL);
    LAUNCH(queue, with(bump, first, NULL), NULL, NULL);
    LAUNCH(other, with(bump, fixed ? second : whole, NULL), NULL, NULL); /* warning unordered */
}

static void shared_input(void) {
    cl_mem input = zeroed();
    LAUNCH(queue, with(look, input, NULL), NULL, NULL);
    LAUNCH(other, with(look, input, NULL), NULL, NULL);
    READ(unordered, input, CL_TRUE, result, NULL, NULL);
    OK(clFinish(other));
    if (!fixed)
        OK(clEnqueueFillBuffer(other, input, zeros, 4, BYTES - 4, 4, 0, NULL, NULL)); /* warning unordered */
}

static void through_host_memory(void) {
    static int passing[ITEMS];
    cl_event read;
    READ(queue, with_flags(CL_MEM_COPY_HOST_PTR, memset(result, 1, BYTES)), CL_FALSE, passing, NULL, &read);
    OK(clFlush(queue));
    WRITE(other, unwritten(), CL_FALSE, passing, ONLY_FIXED(read), NULL); /* error unordered */
    clReleaseEvent(read);
}

static void held_by_user_event(void) {
    static int late[ITEMS];
    cl_mem data = unwritten();
    cl_event gate = clCreateUserEvent(context, NULL);
    READ(other, data, CL_FALSE, result, &gate, NULL);
    WRITE(other, unwritten(), CL_FALSE, late, NULL, NULL);
    late[0]++;
    FILL(queue, data, NULL, NULL); /* error unordered */
    if (fixed)
        OK(clFinish(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
}

static void *wait_for(void *event) {
    OK(clWaitForEvents(1, event));
    return NULL;
}

static void ways_to_learn_of_an_end(void) {
    enum { CALLBACK, POLL, THREAD, DESTRUCTOR, WAYS };
    static int source[ITEMS];
    for (int way = 0; way < WAYS; way++) {
        cl_mem data = clCreateBuffer(context, 0, BYTES, NULL, NULL);
        cl_int status = CL_QUEUED;
        cl_event written;
        pthread_t thread;
        WRITE(queue, data, CL_FALSE, source, NULL, &written);
        OK(clFlush(queue));
        if (way == CALLBACK)
            OK(clSetEventCallback(written, CL_COMPLETE, on_event, NULL));
        while (way == POLL && status != CL_COMPLETE)
            OK(clGetEventInfo(written, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        if (way == THREAD)
            pthread_create(&thread, NULL, wait_for, &written), pthread_join(thread, NULL);
        if (way == DESTRUCTOR)
            OK(clSetMemObjectDestructorCallback(data, on_deletion, NULL));
        clReleaseEvent(written), clReleaseMemObject(data);
        if (way == CALLBACK || way == DESTRUCTOR)
            sem_wait(&has_ended);
        READ(other, zeroed(), CL_TRUE, source, NULL, NULL);
        source[0] = way + 1;
        finish();
    }
}

static void staging_memory_used_again(void) {
    cl_mem pinned = with_flags(CL_MEM_ALLOC_HOST_PTR, NULL), data = unwritten();
    int *staging = MAP(pinned, CL_MAP_READ | CL_MAP_WRITE, BYTES);
    for (int round = 0; round < 3; round++) {
        staging[ITEMS / 3] = round;
        WRITE(queue, data, fixed, staging, NULL, NULL); /* error host-memory */
    }
    WRITE(queue, data, CL_FALSE, staging, NULL, NULL);
    UNMAP(pinned, staging);
}

static void target_freed_with_its_result_there(void) {
    volatile int *target = malloc(sizeof *target);
    *target = 1;
    OK(clEnqueueReadBuffer(queue, zeroed(), CL_FALSE, 0, sizeof *target, (int *)target, 0, NULL, NULL)); /* error host-memory */
    OK(fixed ? clFinish(queue) : clFlush(queue));
    while (*target != 0)
        sched_yield();
    free((int *)target);
}

static void source_freed_behind_other_commands(void) {
    int *source = calloc(1, BYTES), *held = calloc(1, BYTES), *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_event gate = clCreateUserEvent(context, NULL);
    WRITE(queue, unwritten(), CL_FALSE, source, NULL, NULL); /* error host-memory */
    OK(clSetKernelArgSVMPointer(bump, 0, shared));
    LAUNCH(queue, bump, NULL, NULL);
    WRITE(queue, unwritten(), CL_FALSE, held, &gate, NULL); /* error host-memory */
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    if (fixed)
        finish();
    free(source), free(held), finish(), clReleaseEvent(gate), clSVMFree(context, shared);
}

/* A map changes only what it maps. */
static void source_beside_a_map(void) {
    static int source[ITEMS];
    cl_mem data = zeroed();
    LAUNCH(queue, with(bump, data, NULL), NULL, NULL);
    void *view = clEnqueueMapBuffer(queue, data, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    WRITE(queue, unwritten(), CL_FALSE, view, NULL, NULL);
    WRITE(queue, unwritten(), fixed, source, NULL, NULL); /* error host-memory */
    source[0]++;
    UNMAP(data, view);
}

static void memory_under_an_object(void) {
    int *own = calloc(1, BYTES), *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_mem on_own = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, own, NULL);
    cl_mem on_shared = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, shared, NULL);
    LAUNCH(queue, with(look, on_own, NULL), NULL, NULL); /* error host-memory */
    LAUNCH(queue, with(look, on_shared, NULL), NULL, NULL);
    if (fixed)
        finish();
    clReleaseMemObject(on_own), clReleaseMemObject(on_shared), free(own);
    clSVMFree(context, shared); /* error freed-in-use */
}

static void callback_before_the_end(void) {
    cl_mem data = unwritten();
    cl_event filled;
    FILL(queue, data, NULL, &filled);
    OK(clSetEventCallback(filled, fixed ? CL_COMPLETE : CL_SUBMITTED, on_event, NULL));
    clFlush(queue), sem_wait(&has_ended), clReleaseEvent(filled);
    READ(other, data, CL_TRUE, result, NULL, NULL); /* error unordered */
}

static cl_command_queue last;

/* A destructor waits for the read, and nothing for the write. */
static void commands_left_at_exit(void) {
    static int target[ITEMS];
    int *source = calloc(1, BYTES);
    cl_command_queue abandoned = clCreateCommandQueue(context, device, 0, NULL);
    WRITE(abandoned, unwritten(), fixed, source, NULL, NULL); /* warning host-memory */
    clReleaseCommandQueue(abandoned), free(source);
    READ(last = clCreateCommandQueue(context, device, 0, NULL), zeroed(), CL_FALSE, target, NULL, NULL);
}

__attribute__((destructor)) static void wait_at_exit(void) { clFinish(last), clReleaseCommandQueue(last); }

static void source_that_commands_change(void) {
    static int storage[ITEMS];
    cl_mem shared = with_flags(CL_MEM_USE_HOST_PTR, storage);
    WRITE(queue, shared, CL_FALSE, storage, NULL, NULL);
    LAUNCH(queue, with(bump, shared, NULL), NULL, NULL);
    WRITE(queue, unwritten(), CL_FALSE, result, NULL, NULL);
    READ(queue, shared, CL_FALSE, result, NULL, NULL);
}

static void use_while_mapped(void) {
    cl_mem data = zeroed();
    void *view = MAP(data, CL_MAP_READ, BYTES / 2);
    LAUNCH(queue, with(look, data, NULL), NULL, NULL);
    if (fixed)
        UNMAP(data, view);
    OK(clEnqueueFillBuffer(queue, data, zeros, 4, BYTES / 2, 4, 0, NULL, NULL)); /* warning mapped */
    FILL(queue, data, NULL, NULL); /* error mapped */
    if (!fixed)
        UNMAP(data, view);
    view = MAP(data, CL_MAP_WRITE, BYTES);
    if (fixed)
        UNMAP(data, view);
    LAUNCH(queue, with(look, data, NULL), NULL, NULL); /* error mapped */
    LAUNCH(queue, with(bump, data, NULL), NULL, NULL); /* warning mapped */
    if (!fixed) {
        UNMAP(data, view);
        view = MAP(data, CL_MAP_WRITE, BYTES / 2);
    }
    LAUNCH(queue, with(look, data, NULL), NULL, NULL); /* warning mapped */
    if (!fixed)
        UNMAP(data, view);
}

static void unwritten_bytes(void) {
    cl_mem never = fixed ? zeroed() : unwritten(), partly = unwritten(), by_map = unwritten();
    READ(queue, never, CL_TRUE, result, NULL, NULL); /* error uninitialised */
    LAUNCH(queue, with(look, never, NULL), NULL, NULL); /* warning uninitialised */
    READ(queue, never, CL_TRUE, result, NULL, NULL); /* warning uninitialised */
    OK(clEnqueueWriteBuffer(queue, partly, CL_TRUE, 0, fixed ? BYTES : ITEMS, zeros, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, partly, unwritten(), 0, 0, BYTES, 0, NULL, NULL));
    READ(queue, partly, CL_TRUE, result, NULL, NULL); /* warning uninitialised */
    void *view = memset(MAP(by_map, CL_MAP_READ | CL_MAP_WRITE, BYTES), 0, BYTES);
    UNMAP(by_map, view);
    READ(queue, by_map, CL_TRUE, result, NULL, NULL);
}

static void shared_memory(void) {
    void *early = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    void *in_order = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    void *lost = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0); /* leak allocation 1 */
    OK(clSetKernelArgSVMPointer(look, 0, in_order));
    LAUNCH(queue, look, NULL, NULL);
    OK(clEnqueueSVMFree(fixed ? queue : other, 1, &in_order, NULL, NULL, 0, NULL, NULL)); /* error freed-in-use */
    OK(clSetKernelArgSVMPointer(look, 0, early));
    LAUNCH(queue, look, NULL, NULL);
    if (fixed)
        finish(), clSVMFree(context, lost);
    clSVMFree(context, early); /* error freed-in-use */
}

int main(int count, char **arguments) {
    void (*const all[])(void) = {
        wait_lists_and_barriers, columns_side_by_side,        sub_buffers,        shared_input,
        through_host_memory,     ways_to_learn_of_an_end,     held_by_user_event, staging_memory_used_again,
        use_while_mapped,        source_that_commands_change, unwritten_bytes,    shared_memory,
        source_beside_a_map,     memory_under_an_object,      callback_before_the_end,
        source_freed_behind_other_commands, target_freed_with_its_result_there, commands_left_at_exit,
    };
    sem_init(&has_ended, 0, 0);
    begin(count);
    for (size_t at = 0; at < sizeof all / sizeof *all; at++)
        all[at](), finish();
    end();
}
