/* A scripted OpenCL driver, for testing the harness through the real ICD loader.
 *
 * The size given to clCreateBuffer picks a misbehaviour. The environment sets the rest:
 *   MOCK_LOG        a file that gets a line for each process, and for each hang
 *   MOCK_ZERO_SIZE  the code for a size of 0 (default -61)
 *   MOCK_SWITCHED   the size that the size SWITCHED stands for (default 0)
 *   MOCK_LOST       if set, no context can be made
 *   MOCK_EXTENSIONS the device's extensions; with cl_khr_extended_versioning, cl_khr_semaphore has revision 0.9.1
 *   MOCK_SUGGESTS   if set, the slot of clGetKernelSuggestedLocalWorkSize is filled, and answers this code
 *   MOCK_NAME, MOCK_VERSION, MOCK_CLAIMS, MOCK_GPUS   who the device says it is, and how many there are
 *   MOCK_PLATFORM, MOCK_VENDOR   and whose it is
 *   MOCK_IMAGES     if set, the device says that it has images, though it gives no limit for 3D ones
 *   MOCK_PROFILE    the device's profile
 *   MOCK_ANSWER     what CL_DEVICE_VENDOR_ID gives: a number (default 8), or `pid`, `time` or `heap`
 *   MOCK_CODE       the code of that query, which writes nothing unless it is 0
 *   MOCK_OVERRUN    how many bytes that query writes past the answer, whatever its code
 *   MOCK_LEAKS      after this many calls of clCreateBuffer in one process, it does what the size MOCK_SWITCHED does
 * Built with -DON_LOAD=..., it misbehaves while being loaded.
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
#undef ALTERNATE
#undef TEXT
#define pause() Sleep(INFINITE)
#define fork() (abort(), -1)
#define NOWHERE "NUL"
#else
#include <sys/resource.h>
#define NOWHERE "/dev/null"
#endif

enum behaviour {
    UNREGISTERED = 1001, POSITIVE, ACCEPT, NO_ERRCODE, ABORT, HANG, FLOOD, SPOIL, OBJECT_WITH_ERROR, NO_RESOURCES,
    EXIT, SLOW, ALTERNATE, FORK_AND_HANG, DIE_ON_RELEASE, SEGFAULT, SPIN, REQUIRE_FRESH_CONTEXT,
    SWITCHED, ABORT_EVERY_OTHER, FAIL_ASSERTION, HANG_ON_RELEASE, OVERFLOW_STACK, FORK_AND_CRASH, OWN_HANDLER,
    EXIT_AT_ONCE, LOG, LOSE_DEVICE, ABORT_ONCE, IDLE, LOG_CORE_LIMIT,
};

struct object {
    cl_icd_dispatch *table;
    size_t size;
    struct object *context;
    int has_failed_event;
};

/* Older headers lack the slot that OpenCL 3.1 adds. */
static union {
    cl_icd_dispatch named;
    void *slots[150];
} table;
#define dispatch table.named
static struct object platform = {&dispatch}, devices[2] = {{&dispatch}, {&dispatch}};
static int spoilt;

static const char *setting(const char *name, const char *otherwise)
{
    return getenv(name) ? getenv(name) : otherwise;
}

/* Returns how many such lines the log held before. */
static int note(const char *what, pid_t process)
{
    char line[64];
    int earlier = 0;
    FILE *log = fopen(setting("MOCK_LOG", NOWHERE), "a+");
    while (fgets(line, sizeof line, log))
        earlier += strncmp(line, what, strlen(what)) == 0;
    fprintf(log, "%s %d\n", what, process);
    fclose(log);
    return earlier;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void hang(void)
{
    note("hang", getpid());
    for (;;)
        pause();
}

static void check_size(size_t size)
{
    puts("checking the \033[2Jsize");
    assert(size != FAIL_ASSERTION);
}

static int recurse(int depth)
{
    volatile char frame[256] = {0};
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

/* A handler of the driver's own, as LLVM has. */
#ifdef _WIN32
static LONG WINAPI own_handler(EXCEPTION_POINTERS *exception)
{
    return EXCEPTION_EXECUTE_HANDLER;
}

#define install_own_handler() SetUnhandledExceptionFilter(own_handler)
#else
static struct sigaction earlier_action;

static void own_handler(int number)
{
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

#define install_own_handler() \
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = own_handler, .sa_flags = SA_NODEFER}, &earlier_action)
#endif

static void write_to_null(void)
{
    *(volatile int *)NULL = 1;
}

static void *new_object(size_t size, void *context, cl_int code, cl_int *errcode_ret)
{
    struct object *object = calloc(1, sizeof *object);
    *object = (struct object){&dispatch, size, context};
    *errcode_ret = code;
    return object;
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_ret)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_ret)
        *size_ret = size;
    return CL_SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, room, out, size_ret)
#define NUMBER(type, value) answer(&(type){value}, sizeof(type), room, out, size_ret)

cl_int clGetPlatformInfo(cl_platform_id id, cl_platform_info name, size_t room, void *out, size_t *size_ret)
{
    switch (name) {
    case CL_PLATFORM_NAME: return TEXT(setting("MOCK_PLATFORM", "Mock"));
    case CL_PLATFORM_VENDOR: case CL_PLATFORM_ICD_SUFFIX_KHR: return TEXT("Mock");
    case CL_PLATFORM_VERSION: return TEXT("OpenCL 3.0 Mock");
    case CL_PLATFORM_EXTENSIONS: return TEXT("cl_khr_icd");
    default: return CL_INVALID_VALUE;
    }
}

static cl_int scripted_answer(size_t room, void *out, size_t *size_ret)
{
    const char *wanted = setting("MOCK_ANSWER", "8");
    cl_uint *volatile garbage = malloc(100000), value = atoi(wanted);
    if (strcmp(wanted, "pid") == 0) value = getpid();
    if (strcmp(wanted, "time") == 0) value = time(NULL);
    if (strcmp(wanted, "heap") == 0) value = garbage[20000] & 0xFF;
    if (out)
        memset((char *)out + sizeof value, 0xEE, atoi(setting("MOCK_OVERRUN", "0")));
    return getenv("MOCK_CODE") && atoi(getenv("MOCK_CODE")) ? atoi(getenv("MOCK_CODE")) : NUMBER(cl_uint, value);
}

static cl_int device_info(cl_device_id id, cl_device_info name, size_t room, void *out, size_t *size_ret)
{
    switch (name) {
    case CL_DEVICE_NAME: return TEXT(setting("MOCK_NAME", "Intel(R) Xeon(R)"));
    case CL_DEVICE_VERSION: return TEXT(setting("MOCK_CLAIMS", "OpenCL 3.0 Mock"));
    case CL_DRIVER_VERSION: return TEXT(setting("MOCK_VERSION", "1.0"));
    case CL_DEVICE_TYPE: return NUMBER(cl_device_type, getenv("MOCK_GPUS") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_EXTENSIONS: return TEXT(setting("MOCK_EXTENSIONS", ""));
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        return answer(&(cl_name_version){CL_MAKE_VERSION(0, 9, 1), "cl_khr_semaphore"},
                      strstr(setting("MOCK_EXTENSIONS", ""), "versioning") ? sizeof(cl_name_version) : 0, room, out, size_ret);
    case CL_DEVICE_PLATFORM: return NUMBER(void *, &platform);
    case CL_DEVICE_IMAGE_SUPPORT: return NUMBER(cl_bool, getenv("MOCK_IMAGES") != NULL);
    case CL_DEVICE_VENDOR: return getenv("MOCK_VENDOR") ? TEXT(getenv("MOCK_VENDOR")) : CL_INVALID_VALUE;
    case CL_DEVICE_PROFILE: return TEXT(setting("MOCK_PROFILE", "FULL_PROFILE"));
    case CL_DEVICE_VENDOR_ID: return scripted_answer(room, out, size_ret);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return NUMBER(cl_ulong, 1 << 20);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int device_ids(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *out, cl_uint *count_ret)
{
    cl_uint count = atoi(setting("MOCK_GPUS", "1"));
    for (cl_uint i = 0; out && i < count && i < room; i++)
        out[i] = (cl_device_id)&devices[i];
    if (count_ret)
        *count_ret = count;
    return CL_SUCCESS;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *list,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code)
{
    *code = CL_INVALID_PROPERTY;
    if (properties && properties[0] == CL_CONTEXT_PLATFORM && properties[1] != (cl_context_properties)&platform)
        return NULL;
    *code = CL_DEVICE_NOT_AVAILABLE;
    return getenv("MOCK_LOST") || access("lost", F_OK) == 0 ? NULL : new_object(0, NULL, CL_SUCCESS, code);
}

static cl_event create_user_event(cl_context context, cl_int *code)
{
    return new_object(0, context, CL_SUCCESS, code);
}

static cl_int set_user_event_status(cl_event event, cl_int status)
{
    ((struct object *)event)->context->has_failed_event |= status < 0;
    return CL_SUCCESS;
}

static cl_int release_event(cl_event event)
{
    return CL_SUCCESS;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    cl_int error = CL_INVALID_BUFFER_SIZE;
    pid_t child;
    static int calls;
    if (size == SWITCHED || (getenv("MOCK_LEAKS") && calls++ >= atoi(getenv("MOCK_LEAKS"))))
        size = atoi(setting("MOCK_SWITCHED", "0"));
    switch (size) {
    case 0: error = spoilt ? CL_INVALID_VALUE : atoi(setting("MOCK_ZERO_SIZE", "-61")); break;
    case UNREGISTERED: error = -9999; break;
    case POSITIVE: error = 999; break;
    case NO_RESOURCES: error = CL_OUT_OF_RESOURCES; break;
    case NO_ERRCODE: return NULL;
    case OBJECT_WITH_ERROR: return new_object(size, context, error, code);
    case SPOIL: spoilt = 1; break;
    case ABORT: abort();
    case SEGFAULT: raise(SIGSEGV); break;
    case EXIT: exit(3);
    case EXIT_AT_ONCE: _exit(3);
    case HANG: hang(); break;
    case ALTERNATE: error = note("alternate", getpid()) % 2 ? error : CL_INVALID_VALUE; break;
    case REQUIRE_FRESH_CONTEXT: note(((struct object *)context)->has_failed_event ? "stale" : "fresh", getpid()); break;
    case ABORT_EVERY_OTHER:
        if (note("turn", getpid()) % 2)
            abort();
        break;
    case ABORT_ONCE:
        if (note("once", getpid()) == 0)
            abort();
        break;
    case LOSE_DEVICE: fclose(fopen("lost", "w")); break;
    case FAIL_ASSERTION: check_size(size); break;
    case OVERFLOW_STACK: error = recurse(0); break;
    case OWN_HANDLER:
        install_own_handler();
        write_to_null();
        break;
    case FORK_AND_CRASH:
        while (fork() == 0)
            pause();
        write_to_null();
        break;
#ifndef _WIN32
    case IDLE: sleep(1); break;
    case LOG_CORE_LIMIT: {
        struct rlimit limit;
        getrlimit(RLIMIT_CORE, &limit);
        note("core limit", limit.rlim_cur);
        raise(SIGSEGV);
        break;
    }
#endif
    case SPIN: for (;;) {}
    case SLOW:
        for (double end = now() + 0.75; now() < end;) {}
        break;
    case FLOOD:
        for (int i = 0; i < 100000; i++)
            fputs("noise from the driver, enough to fill any pipe\n", i % 100 ? stdout : stderr);
        fflush(stdout);
        break;
    case FORK_AND_HANG:
        while ((child = fork()) == 0)
            pause();
        note("child", child);
        hang();
        break;
    case LOG:
        note("call", getpid());
        return new_object(size, context, CL_SUCCESS, code);
    default:
        if (size <= 1 << 20)
            return new_object(size, context, CL_SUCCESS, code);
    }
    *code = error;
    return NULL;
}

static cl_int release_buffer(cl_mem buffer)
{
    if (((struct object *)buffer)->size == DIE_ON_RELEASE)
        abort();
    if (((struct object *)buffer)->size == HANG_ON_RELEASE)
        hang();
    return CL_SUCCESS;
}

static cl_int accept_anything(void)
{
    return CL_SUCCESS;
}

static cl_int suggest_size(void)
{
    return atoi(getenv("MOCK_SUGGESTS"));
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out, cl_uint *count)
{
    if (!dispatch.clGetPlatformInfo)
        note("process", getpid());
#ifdef ON_LOAD
    ON_LOAD;
#endif
    dispatch = (cl_icd_dispatch){
        .clGetPlatformInfo = clGetPlatformInfo, .clGetDeviceIDs = device_ids, .clGetDeviceInfo = device_info,
        .clCreateContext = create_context, .clCreateBuffer = create_buffer, .clReleaseMemObject = release_buffer,
        .clCreateUserEvent = create_user_event, .clSetUserEventStatus = set_user_event_status,
        .clReleaseEvent = release_event, .clEnqueueReadBuffer = (void *)accept_anything,
    };
    table.slots[149] = getenv("MOCK_SUGGESTS") ? suggest_size : NULL;
    if (out && room)
        *out = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return clIcdGetPlatformIDsKHR;
    return strcmp(name, "clGetPlatformInfo") == 0 ? clGetPlatformInfo : NULL;
}
