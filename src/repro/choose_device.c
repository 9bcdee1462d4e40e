static void choose_device(const char *wanted, const char *index) { // by indices, or by a platform's or GPU's name
    cl_platform_id platforms[33] = {0};
    clGetPlatformIDs(32, platforms, NULL);
    for (int p = 0; (platform = platforms[p]); p++) {
        cl_device_id devices[33] = {0};
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 32, devices, NULL);
        for (int d = 0; (device = devices[d]); d++) {
            char name[2048], *end, *model = (char *)DEVICE_INFO(CL_DEVICE_NAME);
            sprintf(name, "%.500s, %.500s, %.500s", (char *)PLATFORM_INFO(CL_PLATFORM_NAME),
                (char *)PLATFORM_INFO(CL_PLATFORM_VERSION), *DEVICE_INFO(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU ? "CPU" : model);
            int is_at_indices = p == strtol(wanted, &end, 10) && d == atoi(index) && *index <= '9';
            if (*end || !*wanted ? !!strcasestr(name, wanted) : is_at_indices)
                return (void)printf("device %d %d: %s\n", p, d, name);
        }
    }
    puts("no such OpenCL device"), END(CANNOT_TELL);
}
