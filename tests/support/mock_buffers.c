/* The mock driver with buffers that work, for `explore`. It checks nothing, and runs each command at once.
 *
 * MOCK_BUG plants a defect:
 *   fill     a fill of a sub-buffer, with a pattern of 16 bytes or more, leaves out the last one
 *   migrate  a migration to the host of a CL_MEM_USE_HOST_PTR buffer aborts
 *   unmap    an unmap is refused if it asks for an event and the buffer has another mapping
 */
#define clIcdGetPlatformIDsKHR scripted_platform_ids
#define clGetExtensionFunctionAddress scripted_function_address
#include "mock_driver.c"
#undef clIcdGetPlatformIDsKHR
#undef clGetExtensionFunctionAddress

struct _cl_mem {
    cl_icd_dispatch *table;
    char *bytes;
    int is_part, uses_host_memory, mappings;
};

#define EVENTS cl_uint waits, const cl_event *wait_list, cl_event *event
#define RECTANGLES const size_t *a, const size_t *b, const size_t *region, \
    size_t a_row, size_t a_slice, size_t b_row, size_t b_slice

static int has_bug(const char *name)
{
    return strcmp(setting("MOCK_BUG", ""), name) == 0;
}

static cl_int done(cl_event *event)
{
    if (event)
        *event = (cl_event)&platform;
    return CL_SUCCESS;
}

static cl_int buffers_info(cl_device_id id, cl_device_info name, size_t room, void *out, size_t *size_ret)
{
    switch (name) {
    case CL_DEVICE_VERSION: return TEXT("OpenCL 1.2 Mock");
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return NUMBER(cl_uint, 128);
    case CL_DEVICE_QUEUE_PROPERTIES: return NUMBER(cl_ulong, CL_QUEUE_PROFILING_ENABLE);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return NUMBER(cl_ulong, 1 << 24);
    default: return device_info(id, name, room, out, size_ret);
    }
}

static cl_command_queue create_queue(cl_context context, cl_device_id id, cl_bitfield bits, cl_int *code)
{
    return new_object(0, context, CL_SUCCESS, code);
}

static cl_mem new_memory(struct _cl_mem memory, cl_int *code)
{
    *code = CL_SUCCESS;
    return memcpy(malloc(sizeof memory), &memory, sizeof memory);
}

static cl_mem create_memory(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    int uses = (flags & CL_MEM_USE_HOST_PTR) != 0;
    char *bytes = uses ? host : malloc(size);
    if (flags & CL_MEM_COPY_HOST_PTR)
        memcpy(bytes, host, size);
    return new_memory((struct _cl_mem){&dispatch, bytes, 0, uses}, code);
}

static cl_mem create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *info, cl_int *code)
{
    return new_memory((struct _cl_mem){&dispatch, parent->bytes + ((const cl_buffer_region *)info)->origin, 1}, code);
}

static cl_int read_bytes(cl_command_queue on, cl_mem from, cl_bool blocks, size_t at, size_t size, void *to, EVENTS)
{
    memcpy(to, from->bytes + at, size);
    return done(event);
}

static cl_int write_bytes(cl_command_queue on, cl_mem to, cl_bool blocks, size_t at, size_t size, const void *from, EVENTS)
{
    memcpy(to->bytes + at, from, size);
    return done(event);
}

static cl_int copy_bytes(cl_command_queue on, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size, EVENTS)
{
    memcpy(to->bytes + to_at, from->bytes + from_at, size);
    return done(event);
}

static cl_int fill(cl_command_queue on, cl_mem to, const void *pattern, size_t unit, size_t at, size_t size, EVENTS)
{
    size -= has_bug("fill") && to->is_part && unit >= 16 ? unit : 0;
    for (size_t offset = 0; offset < size; offset += unit)
        memcpy(to->bytes + at + offset, pattern, unit);
    return done(event);
}

static void move_rows(char *first, char *second, int is_to_first, RECTANGLES)
{
    a_row = a_row ? a_row : region[0], a_slice = a_slice ? a_slice : a_row * region[1];
    b_row = b_row ? b_row : region[0], b_slice = b_slice ? b_slice : b_row * region[1];
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++) {
            char *in_first = first + a[0] + (a[1] + y) * a_row + (a[2] + z) * a_slice;
            char *in_second = second + b[0] + (b[1] + y) * b_row + (b[2] + z) * b_slice;
            memcpy(is_to_first ? in_first : in_second, is_to_first ? in_second : in_first, region[0]);
        }
}

static cl_int read_rows(cl_command_queue on, cl_mem from, cl_bool blocks, RECTANGLES, void *to, EVENTS)
{
    move_rows(from->bytes, to, 0, a, b, region, a_row, a_slice, b_row, b_slice);
    return done(event);
}

static cl_int write_rows(cl_command_queue on, cl_mem to, cl_bool blocks, RECTANGLES, const void *from, EVENTS)
{
    move_rows(to->bytes, (char *)from, 1, a, b, region, a_row, a_slice, b_row, b_slice);
    return done(event);
}

static cl_int copy_rows(cl_command_queue on, cl_mem from, cl_mem to, RECTANGLES, EVENTS)
{
    move_rows(from->bytes, to->bytes, 0, a, b, region, a_row, a_slice, b_row, b_slice);
    return done(event);
}

static void *map(cl_command_queue on, cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t at, size_t size, EVENTS,
                 cl_int *code)
{
    memory->mappings++;
    *code = done(event);
    return memory->bytes + at;
}

static cl_int unmap(cl_command_queue on, cl_mem memory, void *pointer, EVENTS)
{
    return --memory->mappings && event && has_bug("unmap") ? CL_INVALID_VALUE : done(event);
}

static cl_int migrate(cl_command_queue on, cl_uint count, const cl_mem *list, cl_mem_migration_flags flags, EVENTS)
{
    if (has_bug("migrate") && flags & CL_MIGRATE_MEM_OBJECT_HOST && list[0]->uses_host_memory)
        abort();
    return done(event);
}

static cl_int mark(cl_command_queue on, EVENTS)
{
    return done(event);
}

static cl_int old_marker(cl_command_queue on, cl_event *event)
{
    return done(event);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out, cl_uint *count)
{
    cl_int code = scripted_platform_ids(room, out, count);
    /* The rest succeed and write nothing, so a status stays 0, which is CL_COMPLETE. */
    for (size_t slot = 0; slot < sizeof dispatch / sizeof(void *); slot++)
        table.slots[slot] = table.slots[slot] ? table.slots[slot] : (void *)accept_anything;
    dispatch.clGetDeviceInfo = buffers_info, dispatch.clCreateCommandQueue = create_queue;
    dispatch.clCreateBuffer = create_memory, dispatch.clCreateSubBuffer = create_part;
    dispatch.clReleaseMemObject = (void *)accept_anything;
    dispatch.clEnqueueReadBuffer = read_bytes, dispatch.clEnqueueWriteBuffer = write_bytes;
    dispatch.clEnqueueCopyBuffer = copy_bytes, dispatch.clEnqueueFillBuffer = fill;
    dispatch.clEnqueueReadBufferRect = read_rows, dispatch.clEnqueueWriteBufferRect = write_rows;
    dispatch.clEnqueueCopyBufferRect = copy_rows, dispatch.clEnqueueMigrateMemObjects = migrate;
    dispatch.clEnqueueMapBuffer = map, dispatch.clEnqueueUnmapMemObject = unmap;
    dispatch.clEnqueueMarkerWithWaitList = dispatch.clEnqueueBarrierWithWaitList = mark;
    dispatch.clEnqueueMarker = old_marker;
    dispatch.clGetExtensionFunctionAddressForPlatform = NULL;
    return code;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? clIcdGetPlatformIDsKHR : scripted_function_address(name);
}
