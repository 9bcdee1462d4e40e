/* The first argument chooses what it does. The tests find lines by the words in their comments. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void mistakes(void) {
    cl_kernel add = clCreateKernel(program, "add", NULL);
    cl_event none[1];
    float by[4] = {0};
    cl_int code;
    for (int round = 0; round < 240; round++)
        code = clSetKernelArg(add, 1, 12, by); /* float3 */
    printf("%d\n", code);
    printf("%d\n", clEnqueueMarkerWithWaitList(queue, 0, none, NULL));
    clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4, 0, NULL, NULL, &code);
    printf("%d\n", code);
}

static void CL_CALLBACK ask_about(cl_event event, cl_int status, void *done) {
    cl_command_type type;
    clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    __atomic_store_n((int *)done, 1 + status, __ATOMIC_SEQ_CST);
}

static void *churn(void *unused) {
    for (int round = 0; round < 2000; round++) {
        cl_mem own = clCreateBuffer(context, 0, 64, NULL, NULL);
        clRetainMemObject(own);
        clReleaseMemObject(own);
        clReleaseMemObject(own);
    }
    return unused;
}

/* Valid, though a simpler model would object. */
static void valid(void) {
    cl_device_id accelerator;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &accelerator, NULL);

    int done = 0;
    cl_event gate = clCreateUserEvent(context, NULL), launched;
    cl_kernel poke = clCreateKernel(program, "poke", NULL);
    cl_long at = 3;
    clSetKernelArg(poke, 0, sizeof buffer, &buffer);
    clSetKernelArg(poke, 1, sizeof at, &at);
    clEnqueueTask(queue, poke, 1, &gate, &launched);
    clSetEventCallback(launched, CL_COMPLETE, ask_about, &done);
    clReleaseEvent(launched);
    clSetUserEventStatus(gate, CL_COMPLETE);
    int written = 0;
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 12, sizeof written, &written, 0, NULL, NULL);
    while (!__atomic_load_n(&done, __ATOMIC_SEQ_CST))
        usleep(100);
    clReleaseEvent(gate);
    clReleaseKernel(poke);

    cl_context asked;
    clReleaseContext(context);
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof asked, &asked, NULL);
    clRetainContext(asked);

    char options[64] = "";
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    printf("%d %s\n", written, options);

    pthread_t threads[4];
    for (int at = 0; at < 4; at++)
        pthread_create(&threads[at], NULL, churn, NULL);
    for (int at = 0; at < 4; at++)
        pthread_join(threads[at], NULL);
    tear_down();
}

static void *flush_nothing(void *unused) {
    clFlush(NULL);
    return unused;
}

static void family(const char *self) {
    pthread_t thread;
    pthread_create(&thread, NULL, flush_nothing, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        flush_nothing(NULL);
        execl(self, self, "flush", (char *)NULL);
    }
    wait(NULL);
}

static void released(void) {
    cl_mem gone = clCreateBuffer(context, 0, 64, NULL, NULL);
    size_t size;
    /* The queue keeps the context alive, but the program may not use it. */
    clReleaseContext(context);
    clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    clReleaseMemObject(gone);
    clGetMemObjectInfo(gone, CL_MEM_SIZE, sizeof size, &size, NULL);
}

/* The loader refuses the NULL, so no driver reads the lists. */
static void wild(void) {
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%d\n", clEnqueueReadBufferRect(NULL, unreadable, CL_TRUE, unreadable, (void *)8, (void *)-8L, 0, 0, 0, 0,
                                           unreadable, 0xFFFFFFFF, unreadable, unreadable));
}

static void fatal(void) {
    clEnqueueMarkerWithWaitList(queue, 1, (cl_event[]){(cl_event)64}, NULL);
}

static void fault(void) {
    cl_kernel add = clCreateKernel(program, "add", NULL), poke = clCreateKernel(program, "poke", NULL);
    cl_float3 by = {{1, 2, 3}};
    cl_long at = 1L << 44;
    size_t items = 16;
    clSetKernelArg(add, 0, sizeof buffer, &buffer);
    clSetKernelArg(add, 1, sizeof by, &by);
    clSetKernelArg(poke, 0, sizeof buffer, &buffer);
    clSetKernelArg(poke, 1, sizeof at, &at);
    clEnqueueNDRangeKernel(queue, add, 1, NULL, &items, NULL, 0, NULL, NULL);
    clEnqueueNDRangeKernel(queue, poke, 1, NULL, &items, NULL, 0, NULL, NULL); /* far write */
    clFinish(queue);
}

static void unbuilt(void) {
    const char *source = "no kernel";
    cl_program broken = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(broken, 0, NULL, NULL, NULL, NULL);
    clCreateKernel(broken, "absent", NULL);
    clCreateKernel(program, "absent", NULL);
    clCreateBuffer(context, CL_MEM_READ_WRITE, 4, &broken, NULL);
    /* Loaders answer most of this rule's cases, so few drivers were tried. */
    clFlush(NULL);
}

/* PoCL 3.1 has the first revision of this extension, whose functions had other parameters. */
static void outdated(void) {
    cl_int (*barrier)(void *, void *, cl_uint, void *, void *, void *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clCommandBarrierWithWaitListKHR");
    printf("%d\n", barrier(NULL, NULL, 0, NULL, NULL, NULL));
}

static void extension(void) {
    cl_int (*copy)(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, const cl_event *, cl_event *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL");
    int from = 1, to = 0;
    copy(queue, CL_TRUE, &to, &from, sizeof to, 1, NULL, NULL); /* no list */
    printf("%d\n", copy(queue, CL_TRUE, &to, &from, sizeof to, 0, NULL, NULL) + to);
}

static long peak_after(int rounds) {
    for (int round = 0; round < rounds; round++) {
        cl_event event = clCreateUserEvent(context, NULL);
        clSetUserEventStatus(event, CL_COMPLETE);
        clReleaseEvent(event);
        if (round % 16 == 0)
            clFlush(NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int count, char **arguments) {
    const char *what = count > 1 ? arguments[1] : "";
    setvbuf(stdout, NULL, _IONBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!strcmp(what, "flush"))
        return flush_nothing(NULL) != NULL;
    if (!strcmp(what, "family"))
        return family(arguments[0]), 0;
    if (!strcmp(what, "wild"))
        return wild(), 0;
    set_up();
    if (!strcmp(what, "mistakes"))
        mistakes();
    if (!strcmp(what, "valid"))
        valid();
    if (!strcmp(what, "released"))
        released();
    if (!strcmp(what, "unbuilt"))
        unbuilt();
    if (!strcmp(what, "outdated"))
        outdated();
    if (!strcmp(what, "extension"))
        extension();
    if (!strcmp(what, "fatal"))
        fatal();
    if (!strcmp(what, "fault"))
        fault();
    if (!strcmp(what, "growth")) {
        long before = peak_after(20000);
        printf("%ld\n", peak_after(200000) - before);
    }
    return count > 2 ? atoi(arguments[2]) : 0;
}
