#define END(status) (state->has_ended = 1, _Exit(status))

#define REQUIRE(condition, reason) if (!(condition)) printf("skipped: %s\n", reason), END(CANNOT_TELL)

#define SET_UP(call) if ((err = call)) printf("set-up failed at line %d: code %d\n", __LINE__, err), END(CANNOT_TELL)

#define CREATED(call) ({ void *made_ = call; SET_UP((cl_int)err); REQUIRE(made_, "set-up failed: got NULL"); made_; })

#define EXPECT(text, if_dead) (state->call = call = text, state->status = if_dead, answer = UNWRITTEN, alarm(SECONDS))

#define SUCCEEDS(call) EXPECT(#call ": required CL_SUCCESS (0)", VIOLATION), judge((answer = call) == CL_SUCCESS)

#define RETURNED() (BETWEEN_CALLS)

#define GOT(format, ...) (printf("%s, got " format "\n", call, __VA_ARGS__), RETURNED())

#define DEVICE_INFO(name) ({ static cl_ulong got_[4096]; clGetDeviceInfo(device, name, sizeof got_, got_, NULL); got_; })

#define PLATFORM_INFO(name) ({ static cl_ulong got_[4096]; clGetPlatformInfo(platform, name, 32768, got_, NULL); got_; })

#define DEVICE_LIMIT(name) ({ size_t n_; SET_UP(clGetDeviceInfo(device, name, 0, NULL, &n_)); DEVICE_INFO(name); })

#define LIST(type, ...) memcpy(host(sizeof((type[]){__VA_ARGS__})), (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

#define PADDED(text) memcpy(host(sizeof(text)), text, sizeof(text))

#define MIN(a, b) ((a) < (b) ? (a) : (b))

#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define NAME_AMONG(value, are_flags, ...) name_of(value, are_flags, (struct name[]){__VA_ARGS__, {0, NULL}})
struct name { cl_long value; const char *text; };

static void judge(_Bool is_allowed) {
    if (answer || !is_allowed) printf("%s, got %d%s\n", call, answer, CODE_NAMES);
    if (!is_allowed) END(answer >= -6 && answer <= -4 ? CANNOT_TELL : VIOLATION); // -4 to -6: out of resources
    BETWEEN_CALLS;
}

// With no code, a NULL may only mean that memory ran out.
static void judge_pointer(void *pointer, _Bool is_allowed) {
    if (!pointer || !is_allowed) printf("%s, got %s\n", call, pointer ? "non-NULL" : "NULL");
    if (!is_allowed) END(!pointer && (answer == UNWRITTEN || (answer >= -6 && answer <= -4)) ? CANNOT_TELL : VIOLATION);
    BETWEEN_CALLS;
}

#define OPENCL_VERSION() ({ char *v_ = (char *)DEVICE_INFO(CL_DEVICE_VERSION); CL_MAKE_VERSION(v_[7] - '0', v_[9] - '0', 0u); })

// 0 if it is not supported.
static cl_uint revision(const char *extension) {
    void *lists[] = {DEVICE_INFO(CL_DEVICE_EXTENSIONS_WITH_VERSION), PLATFORM_INFO(CL_PLATFORM_EXTENSIONS_WITH_VERSION),
                     DEVICE_INFO(CL_DEVICE_EXTENSIONS), PLATFORM_INFO(CL_PLATFORM_EXTENSIONS)};
    for (int i = 0; i < 2; i++)
        for (cl_name_version *entry = lists[i]; entry->name[0]; entry++)
            if (entry->version && !strcmp(entry->name, extension)) return entry->version;
    for (int i = 2; i < 4; i++)
        for (char *name, *rest = strdup(lists[i]); (name = strtok_r(rest, " ", &rest));)
            if (!strcmp(name, extension)) return CL_MAKE_VERSION(1, 0, 0);
    return 0;
}

#define LOADER_FUNCTION(name) dlsym(RTLD_DEFAULT, name)

#define CUDA_FUNCTION(name) ({ void *cuda_ = dlopen("libcuda.so.1", RTLD_NOW); REQUIRE(cuda_, "needs CUDA's driver"); dlsym(cuda_, name); })

#define DRIVER_FUNCTION(slot) (*(void ***)platform)[slot] // from the dispatch table, past the ICD loader

static void *extension_function(const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name) ?: LOADER_FUNCTION(name);
    if (!function) printf("skipped: neither the loader nor the platform gives out %s\n", name), END(CANNOT_TELL);
    return function;
}

#define CORE_FUNCTION(name) (LOADER_FUNCTION(name) ?: extension_function(name))

static void *host(size_t bytes) { // zeroed, page-aligned, and with 64 KiB to spare
    void *pages = mmap(NULL, bytes + 131072, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(pages != MAP_FAILED, "no host memory");
    return pages;
}

#define PROTECT(pages, bytes, can_read) mprotect(pages, bytes, can_read ? PROT_READ : PROT_NONE)

static void *guarded(size_t bytes, const void *from, _Bool is_read_only) { // ends at an inaccessible page
    size_t usable = (bytes + 65535) / 65536 * 65536;
    char *start = host(usable), *data = start + usable - bytes;
    if (from) memcpy(data, from, bytes);
    PROTECT(start + usable, 65536, 0);
    if (is_read_only) PROTECT(start, usable, 1);
    return data;
}

static void *pattern(size_t bytes, cl_uint seed) { // the bytes are never 0
    unsigned char *data = host(bytes);
    seed *= 0x9E3779B9u;
    for (size_t i = 0; i < bytes; i++) data[i] = 1 + ((seed = seed * 1664525 + 1013904223) >> 16) % 255;
    return data;
}

static void print_difference(const void *got, const void *required, size_t bytes) { // NULL requires zeros
    const unsigned char *seen = got, *due = required ? required : calloc(bytes, 1);
    size_t wrong = 0, first = 0;
    for (size_t i = bytes; i--;)
        if (seen[i] != due[i]) wrong++, first = i;
    printf("    got %zu of %zu bytes wrong, first 0x%02x at offset %zu, required 0x%02x\n", wrong, bytes, seen[first],
           first, due[first]);
}

static const char *name_of(cl_long value, _Bool are_flags, const struct name *name) {
    char *text = calloc(4096, 1);
    for (; name->text; name++) {
        if (name->value == value || (name->value < 0 && (cl_uint)name->value == value)) return strcat(text, name->text);
        if (are_flags && name->value & value) strcat(strcat(text, name->text), " | "), value &= ~name->value;
    }
    sprintf(text + strlen(text), "%lld", (long long)value);
    return text;
}

static void CL_CALLBACK do_nothing(void) {} // stands for a callback of any type

static size_t text_length(const void *text) {
    return text ? strlen(text) : 0;
}

static int contains(const void *text, const char *part) {
    return part && strstr(text ? text : "", part);
}

static size_t nonzero_bytes(const void *data, size_t bytes) {
    size_t count = 0;
    while (bytes--) count += ((const char *)data)[bytes] != 0;
    return count;
}

static int holds(const void *array, size_t size, size_t count, cl_ulong value) {
    while (count--)
        if (!memcmp((const char *)array + count * size, &value, size)) return 1;
    return 0;
}

static size_t differing_bytes(const void *a, const void *b, size_t bytes) {
    size_t count = 0;
    while (bytes--) count += ((const char *)a)[bytes] != ((const char *)b)[bytes];
    return count;
}

static void *repeated(const void *unit, size_t bytes, size_t copies) {
    char *data = host(bytes * copies);
    while (copies--) memcpy(data + copies * bytes, unit, bytes);
    return data;
}

static char *joined(const void *first, const void *second) {
    char *text = host(text_length(first) + text_length(second));
    return strcat(strcat(text, first ? first : ""), second ? second : "");
}

static char *decimal(__int128 number) {
    char *text = calloc(32, 1);
    sprintf(text, "%s%llu", number < 0 ? "-" : "", (unsigned long long)(number < 0 ? -number : number));
    return text;
}

static char *float_text(double number) {
    char *text = calloc(32, 1);
    sprintf(text, "%.9g", number);
    return text;
}

static struct {
    pthread_barrier_t start;
    void (*steps)(cl_ulong);
} thread_work;

static void *thread_main(void *number) {
    pthread_barrier_wait(&thread_work.start);
    thread_work.steps((size_t)number);
    return NULL;
}

// Starts them together, and waits.
static void on_threads(size_t count, void (*steps)(cl_ulong)) {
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

// For clean_up() to release.
static void keep(void *handle, const char *release) {
    if (!handle) return;
    struct kept_object *object = malloc(sizeof *object);
    *object = (struct kept_object){handle, release, 1, 0, kept_objects};
    while (!atomic_compare_exchange_weak(&kept_objects, &object->older, object)) continue;
}

static struct kept_object *find_kept(void *handle) {
    static struct kept_object none;
    for (struct kept_object *object = kept_objects; object; object = object->older)
        if (object->handle == handle && object->references > 0) return object;
    return &none;
}

// Tells clean_up() of the change.
static void count_reference(void *handle, int change) {
    find_kept(handle)->references += change;
}

// Clean_up() completes an open one.
static void user_event_is_open(void *event, _Bool is_open) {
    find_kept(event)->is_open_user_event = is_open;
}

// For clean_up() to finish.
static void enqueued(cl_event event) {
    has_enqueued = 1;
    keep(event, "clReleaseEvent");
}

static void complete_user_events(struct kept_object *object) {
    if (!object) return;
    complete_user_events(object->older);
    if (object->references <= 0 || !object->is_open_user_event) return;
    object->is_open_user_event = 0;
    clSetUserEventStatus(object->handle, CL_COMPLETE);
}

static void finish_queues(struct kept_object *object) {
    cl_command_queue_properties properties = 0;
    if (!object) return;
    finish_queues(object->older);
    if (object->references <= 0 || strcmp(object->release, "clReleaseCommandQueue")) return;
    clGetCommandQueueInfo(object->handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (!(properties & CL_QUEUE_ON_DEVICE)) clFinish(object->handle);
}

// Lets every command run to its end.
static void finish_commands(void) {
    complete_user_events(kept_objects);
    if (atomic_exchange(&has_enqueued, 0)) finish_queues(kept_objects);
}

// Releases the newest first.
static void clean_up(void) {
    finish_commands();
    for (struct kept_object *object = kept_objects; object; object = object->older) {
        cl_int (CL_API_CALL *release)(void *) = CORE_FUNCTION(object->release);
        for (; object->references > 0; object->references--) release(object->handle);
    }
}
