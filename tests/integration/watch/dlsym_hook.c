/* Preloaded, it replaces dlsym, as overlays and tracers do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

void *dlsym(void *library, const char *name) {
    void *(*real)(void *, const char *) = (void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return strcmp(name, "only_from_the_hook") ? real(library, name) : (void *)real;
}
