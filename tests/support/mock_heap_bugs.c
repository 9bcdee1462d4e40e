/* The mock driver with mistakes that only a sanitizer sees. The size given to clCreateBuffer picks one. */
#include <pthread.h>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_platform.h>

/* This renames the mock's own function, and leaves the name in its dispatch table to ours. */
struct _cl_context;
static struct _cl_mem *create_buffer(struct _cl_context *, cl_ulong, size_t, void *, cl_int *);
#define create_buffer(...) create_soundly(__VA_ARGS__)
#include "mock_driver.c"
#undef create_buffer

enum mistake { READ_FREED = 2001, COPY_TOO_MUCH, FREE_TWICE, READ_IN_THREAD, ASK_TOO_MUCH, READ_SECOND_TIME };

int __asan_report_present(void);

static int *drop_block(void)
{
    int *volatile block = malloc(64);
    free(block);
    return block;
}

static void *read_freed(void *block)
{
    return *(volatile int *)block ? block : NULL;
}

static void copy_too_much(size_t bytes)
{
    static char source[4096];
    char *volatile block = malloc(16);
    memcpy(block, source, bytes);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    static int calls;
    pthread_t thread;
    switch (size) {
    case READ_FREED:
        create_soundly(context, flags, FLOOD, host, code);
        read_freed(drop_block());
        break;
    case COPY_TOO_MUCH: copy_too_much(size); break;
    case FREE_TWICE: free(drop_block()); break;
    case READ_IN_THREAD:
        pthread_create(&thread, NULL, read_freed, drop_block());
        while (!__asan_report_present()) {}
        break;
    case ASK_TOO_MUCH: free(malloc(size << 50)); break;
    case READ_SECOND_TIME:
        signal(SIGABRT, SIG_DFL);
        if (calls++)
            read_freed(drop_block());
        break;
    default: return create_soundly(context, flags, size, host, code);
    }
    *code = CL_INVALID_BUFFER_SIZE;
    return NULL;
}
