/* Opens each library that its arguments name, and calls its clFinish or its plug_in. It does not link OpenCL. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    printf("loaded before: %d\n", dlsym(RTLD_DEFAULT, "clFinish") != NULL);
    for (int at = 1; at < count; at++) {
        void *library = dlopen(arguments[at], RTLD_LAZY | RTLD_LOCAL);
        if (!library)
            return 99;
        void *plug_in = dlsym(library, "plug_in");
        int (*finish)(void *) = (int (*)(void *))(plug_in ? plug_in : dlsym(library, "clFinish"));
        printf("%d\n", finish(NULL));
    }
    return 0;
}
