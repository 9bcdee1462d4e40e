/* Opens the library that its argument names, and calls its clFinish or its plug_in. It does not link OpenCL. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    printf("loaded before: %d\n", dlsym(RTLD_DEFAULT, "clFinish") != NULL);
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        return 99;
    void *plug_in = dlsym(library, "plug_in");
    int (*finish)(void *) = (int (*)(void *))(plug_in ? plug_in : dlsym(library, "clFinish"));
    printf("%d\n", finish(NULL));
    return 0;
}
