/* Looks for OpenCL in each way that programs do, and must not find it. It links own_pointer.c, and no loader. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int clFinish(void *queue) __attribute__((weak));
int call_own_pointer(void);

int main(void) {
    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW)};
    for (int at = 0; at < 3; at++) {
        void *found = dlsym(handles[at], "clFlush");
        printf("%s\n", found ? "found" : dlerror() ? "absent" : "no message");
    }
    printf("weak: %s\n", clFinish ? "found" : "absent");
    printf("own pointer: %d\n", call_own_pointer());
    printf("hook: %s\n", dlsym(RTLD_DEFAULT, "only_from_the_hook") ? "on" : "off");
    return 0;
}
