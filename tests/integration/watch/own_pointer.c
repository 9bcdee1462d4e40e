/* A library that keeps a pointer under an OpenCL function's name, as those that open the loader late do. */
int (*clGetPlatformIDs)(void);

static int seven(void) { return 7; }

int call_own_pointer(void) {
    clGetPlatformIDs = seven;
    return clGetPlatformIDs();
}
