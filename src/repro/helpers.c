/* exits if the case does not apply */
static void require(_Bool is_met, const char *reason)
{
    if (is_met) return;
    printf("skipped: %s\n", reason);
    _Exit(77);
}

/* as the device claims it */
static cl_uint opencl_version(void)
{
    unsigned major = 1, minor = 0;
    sscanf((char *)device_info(CL_DEVICE_VERSION), "OpenCL %u.%u", &major, &minor);
    return CL_MAKE_VERSION(major, minor, 0);
}

/* 0 if it is not supported */
static cl_uint revision(const char *extension)
{
    if (opencl_version() >= CL_MAKE_VERSION(3, 0, 0) ||
        strstr((char *)device_info(CL_DEVICE_EXTENSIONS), "cl_khr_extended_versioning") ||
        strstr((char *)platform_info(CL_PLATFORM_EXTENSIONS), "cl_khr_extended_versioning")) {
        void *lists[] = {device_info(CL_DEVICE_EXTENSIONS_WITH_VERSION),
                         platform_info(CL_PLATFORM_EXTENSIONS_WITH_VERSION)};
        for (int i = 0; i < 2; i++)
            for (cl_name_version *entry = lists[i]; entry->name[0]; entry++)
                if (entry->version && !strcmp(entry->name, extension)) return entry->version;
    }
    void *lists[] = {device_info(CL_DEVICE_EXTENSIONS), platform_info(CL_PLATFORM_EXTENSIONS)};
    for (int i = 0; i < 2; i++)
        for (char *name = strtok(lists[i], " "); name; name = strtok(NULL, " "))
            if (!strcmp(name, extension)) return CL_MAKE_VERSION(1, 0, 0);
    return 0;
}

/* zeros if the query is refused */
static cl_ulong *device_info(cl_device_info name)
{
    size_t size = 0;
    if (clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS || size == 0) return host(0);
    cl_ulong *value = host(size);
    clGetDeviceInfo(device, name, size, value, NULL);
    return value;
}

/* exits if the query is refused */
static cl_ulong *device_limit(cl_device_info name)
{
    size_t size;
    SET_UP(clGetDeviceInfo(device, name, 0, NULL, &size));
    return device_info(name);
}

/* zeros if the query is refused */
static cl_ulong *platform_info(cl_platform_info name)
{
    size_t size = 0;
    if (clGetPlatformInfo(platform, name, 0, NULL, &size) != CL_SUCCESS || size == 0) return host(0);
    cl_ulong *value = host(size);
    clGetPlatformInfo(platform, name, size, value, NULL);
    return value;
}

/* NULL if the loader does not export it */
static void *loader_function(const char *name)
{
#ifdef _WIN32
    return (void *)GetProcAddress(GetModuleHandleA("OpenCL.dll"), name);
#else
    return dlsym(RTLD_DEFAULT, name);
#endif
}

/* from the platform, else the loader */
static void *extension_function(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) function = loader_function(name);
    if (function) return function;
    printf("skipped: neither the loader nor the platform gives out %s\n", name);
    _Exit(77);
}

/* from the loader, else the platform */
static void *core_function(const char *name)
{
    void *function = loader_function(name);
    return function ? function : extension_function(name);
}

/* from the driver's dispatch table, past the ICD loader */
static void *driver_function(int slot)
{
    return (*(void ***)platform)[slot];
}

/* exits if CUDA is not installed */
static void *cuda_function(const char *name)
{
#ifdef _WIN32
    void *library = LoadLibraryA("nvcuda.dll"), *function = library ? (void *)GetProcAddress(library, name) : NULL;
    require(function, "needs CUDA's driver, nvcuda.dll");
#else
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *function = library ? dlsym(library, name) : NULL;
    require(function, "needs CUDA's driver, libcuda.so.1");
#endif
    return function;
}

static _Bool protect(void *pages, size_t bytes, int access)
{
#ifdef _WIN32
    DWORD wanted = access & PROT_WRITE ? PAGE_READWRITE : access ? PAGE_READONLY : PAGE_NOACCESS, before;
    return VirtualAlloc(pages, bytes, MEM_COMMIT, PAGE_READWRITE) && VirtualProtect(pages, bytes, wanted, &before);
#else
    return mprotect(pages, bytes, access) == 0;
#endif
}

/* zeroed, page-aligned, 64 KiB to spare */
static void *host(size_t bytes)
{
    static _Atomic int blocks; /* a guard on either side costs mappings, of which a long loop would run out */
    size_t usable = (bytes + 2 * 65536 - 1) / 65536 * 65536, unit = blocks++ < 1024 ? 65536 : 0;
#ifdef _WIN32
    char *start = VirtualAlloc(NULL, usable + 2 * unit, MEM_RESERVE, PAGE_NOACCESS), *failed = NULL;
#else
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *start = mmap(NULL, usable + 2 * unit, PROT_NONE, flags, -1, 0), *failed = MAP_FAILED;
#endif
    if (start != failed && protect(start + unit, usable, PROT_READ | PROT_WRITE)) return start + unit;
    perror("set-up failed: no host memory");
    _Exit(1);
}

/* in host(), so zeros follow it */
static void *copy_of(const void *data, size_t bytes)
{
    return memcpy(host(bytes), data, bytes);
}

static size_t text_length(const void *text)
{
    return text ? strlen(text) : 0;
}

static int contains(const void *text, const char *part)
{
    return part && strstr(text ? text : "", part);
}

/* counts them */
static size_t nonzero_bytes(const void *data, size_t bytes)
{
    size_t count = 0;
    while (bytes--) count += ((const char *)data)[bytes] != 0;
    return count;
}

static int holds(const void *array, size_t size, size_t count, cl_ulong value)
{
    while (count--)
        if (!memcmp((const char *)array + count * size, &value, size)) return 1;
    return 0;
}

static void CL_CALLBACK do_nothing(void)
{
    /* It stands for a callback of any type. */
}

static void must_succeed(cl_int code, _Bool has_result, int line)
{
    if (code == CL_SUCCESS && has_result) return;
    printf("set-up failed at line %d: code %d (%s)%s\n", line, code, code_name(code), has_result ? "" : ", NULL");
    _Exit(1);
}

/* prints an observed call's code */
static void report(const char *function, cl_int code)
{
    printf("%s -> %d (%s)\n", function, code, code_name(code));
}

static void report_object(const char *function, cl_int code, void *object)
{
    if (code == UNWRITTEN) printf("%s -> no code written\n", function);
    else report(function, code);
    printf("it returned %s\n", object ? "non-NULL" : "NULL");
}

/* prints whether a required effect held */
static _Bool check(const char *effect, _Bool held)
{
    printf("check: %s: %s\n", effect, held ? "true" : "FALSE");
    return held;
}

/* NULL requires zeros */
static void print_difference(const void *got, const void *required, size_t bytes)
{
    const unsigned char *seen = got, *due = required ? required : host(bytes);
    size_t wrong = 0, first = 0;
    for (size_t i = bytes; i--;)
        if (seen[i] != due[i]) wrong++, first = i;
    printf("    got %llu of %llu bytes wrong, first 0x%02x at offset %llu, required 0x%02x\n", (unsigned long long)wrong,
           (unsigned long long)bytes, seen[first], (unsigned long long)first, due[first]);
}

#define NAME_AMONG(value, are_flags, ...) name_of(value, are_flags, (struct name[]){__VA_ARGS__, {0, NULL}})
struct name { cl_long value; const char *text; };

/* or else the number */
static const char *name_of(cl_long value, _Bool are_flags, const void *names)
{
    const char *flags = "";
    for (const struct name *name = names; name->text; name++) {
        if (name->value == value || (name->value < 0 && (cl_uint)name->value == value)) return joined(flags, name->text);
        if (are_flags && name->value & value) flags = joined(flags, joined(name->text, " | ")), value &= ~name->value;
    }
    return joined(flags, decimal(value));
}

static char *float_text(double number)
{
    char *text = host(32);
    sprintf(text, "%.9g", number);
    return text;
}

static const char *code_name(cl_int code)
{
#define N(name) case CL_##name: return "CL_" #name;
    switch (code) {
CODE_TABLE
    default: return "unknown";
    }
}

#define SET_UP(call) must_succeed(call, 1, __LINE__)

#define CREATED(object, code) must_succeed(code, object, __LINE__)

#define LIST(type, ...) copy_of((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

#define PADDED(text) copy_of(text, sizeof(text))

#define MIN(a, b) ((a) < (b) ? (a) : (b))

#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* shows a driver that does not set errcode_ret */
#define UNWRITTEN 0x5EEDC0DE

/* in host(); the bytes are never 0 */
static void *pattern(size_t bytes, cl_uint seed)
{
    unsigned char *data = host(bytes);
    cl_uint state = seed * 0x9E3779B9u;
    for (size_t i = 0; i < bytes; i++) data[i] = 1 + ((state = state * 1664525 + 1013904223) >> 16) % 255;
    return data;
}

/* counts them */
static size_t differing_bytes(const void *a, const void *b, size_t bytes)
{
    size_t count = 0;
    while (bytes--) count += ((const char *)a)[bytes] != ((const char *)b)[bytes];
    return count;
}

/* in host() */
static void *repeated(const void *unit, size_t bytes, size_t copies)
{
    char *data = host(bytes * copies);
    while (copies--) memcpy(data + copies * bytes, unit, bytes);
    return data;
}

/* ends at an inaccessible page */
static void *guarded(size_t bytes, const void *from, int access)
{
    size_t usable = (bytes + 65535) / 65536 * 65536;
    char *start = host(usable), *data = start + usable - bytes;
    if (from) memcpy(data, from, bytes);
    protect(start + usable, 65536, PROT_NONE);
    protect(start, usable, access);
    return data;
}

static char *joined(const void *first, const void *second)
{
    char *text = host(text_length(first) + text_length(second));
    return strcat(strcat(text, first ? first : ""), second ? second : "");
}

static char *decimal(__int128 number)
{
    char *text = host(32);
    sprintf(text, "%s%llu", number < 0 ? "-" : "", (unsigned long long)(number < 0 ? -number : number));
    return text;
}

static struct {
    pthread_barrier_t start;
    void (*steps)(cl_ulong);
} thread_work;

static void *thread_main(void *number)
{
    pthread_barrier_wait(&thread_work.start);
    thread_work.steps((size_t)number);
    return NULL;
}

/* starts them together, and waits */
static void on_threads(size_t count, void (*steps)(cl_ulong))
{
    pthread_t threads[count];
    thread_work.steps = steps;
    pthread_barrier_init(&thread_work.start, NULL, count);
    for (size_t i = 0; i < count; i++) SET_UP(pthread_create(&threads[i], NULL, thread_main, (void *)i));
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&thread_work.start);
}

static struct kept_object {
    void *handle;
    const char *release;
    _Atomic int references;
    _Bool is_open_user_event;
    struct kept_object *older;
} *_Atomic kept_objects;

static _Atomic _Bool has_enqueued;

/* for clean_up() to release */
static void keep(void *handle, const char *release)
{
    if (!handle) return;
    struct kept_object *object = malloc(sizeof *object);
    *object = (struct kept_object){handle, release, 1, 0, kept_objects};
    while (!atomic_compare_exchange_weak(&kept_objects, &object->older, object)) continue;
}

static struct kept_object *find_kept(void *handle)
{
    static struct kept_object none;
    for (struct kept_object *object = kept_objects; object; object = object->older)
        if (object->handle == handle && object->references > 0) return object;
    return &none;
}

/* tells clean_up() of the change */
static void count_reference(void *handle, int change)
{
    find_kept(handle)->references += change;
}

/* clean_up() completes an open one */
static void user_event_is_open(void *event, _Bool is_open)
{
    find_kept(event)->is_open_user_event = is_open;
}

/* for clean_up() to finish */
static void enqueued(cl_event event)
{
    has_enqueued = 1;
    keep(event, "clReleaseEvent");
}

static void complete_user_events(struct kept_object *object)
{
    if (!object) return;
    complete_user_events(object->older);
    if (object->references <= 0 || !object->is_open_user_event) return;
    object->is_open_user_event = 0;
    clSetUserEventStatus(object->handle, CL_COMPLETE);
}

static void finish_queues(struct kept_object *object)
{
    cl_command_queue_properties properties = 0;
    if (!object) return;
    finish_queues(object->older);
    if (object->references <= 0 || strcmp(object->release, "clReleaseCommandQueue")) return;
    clGetCommandQueueInfo(object->handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (!(properties & CL_QUEUE_ON_DEVICE)) clFinish(object->handle);
}

/* lets every command run to its end */
static void finish_commands(void)
{
    complete_user_events(kept_objects);
    if (atomic_exchange(&has_enqueued, 0)) finish_queues(kept_objects);
}

/* then releases, the newest first */
static void clean_up(void)
{
    puts("cleaning up");
    finish_commands();
    for (struct kept_object *object = kept_objects; object; object = object->older) {
        cl_int (CL_API_CALL *release)(void *) = core_function(object->release);
        for (; object->references > 0; object->references--) release(object->handle);
    }
    puts("cleaned up");
}

#define ONCE(action) do { static atomic_flag done_; if (!atomic_flag_test_and_set(&done_)) action; } while (0)
