#define END(status) (TerminateProcess(GetCurrentProcess(), status), _Exit(status))

#define LOADER_FUNCTION(name) (void *)GetProcAddress(GetModuleHandleA("OpenCL.dll"), name)

#define CUDA_FUNCTION(name) ({ void *cuda_ = LoadLibraryA("nvcuda.dll"); REQUIRE(cuda_, "needs CUDA's driver"); (void *)GetProcAddress(cuda_, name); })

static void *host(size_t bytes) { // zeroed, page-aligned, and with 64 KiB to spare
    void *pages = VirtualAlloc(NULL, bytes + 131072, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    REQUIRE(pages, "no host memory");
    return pages;
}

#define PROTECT(pages, bytes, can_read) VirtualProtect(pages, bytes, can_read ? PAGE_READONLY : PAGE_NOACCESS, &(DWORD){0})
