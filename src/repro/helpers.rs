//! The C functions and macros that steps may use. A reproducer holds only those that it does use.

use std::str::FromStr;

/// Macros come out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Helper {
    Require,
    OpenclVersion,
    Revision,
    DeviceInfo,
    DeviceLimit,
    PlatformInfo,
    ExtensionFunction,
    CoreFunction,
    Host,
    CopyOf,
    TextLength,
    Contains,
    NonzeroBytes,
    Holds,
    DoNothing,
    MustSucceed,
    Report,
    ReportObject,
    Check,
    CodeName,
    #[strum(to_string = "SET_UP")]
    SetUp,
    #[strum(to_string = "CREATED")]
    Created,
    #[strum(to_string = "LIST")]
    List,
    #[strum(to_string = "PADDED")]
    Padded,
    #[strum(to_string = "MIN")]
    Min,
    #[strum(to_string = "MAX")]
    Max,
    #[strum(to_string = "UNWRITTEN")]
    Unwritten,
}

pub struct HelperCode {
    /// Empty for one whose name says enough.
    pub purpose: &'static str,
    /// A function's prototype without its semicolon, or a whole macro.
    pub head: &'static str,
    /// A function's statements, after a line end. Empty for a macro.
    pub body: &'static str,
    pub uses: &'static [Helper],
}

/// Stands in `code_name` for the table of codes.
pub const CODE_TABLE: &str = "CODE_TABLE";

impl Helper {
    pub fn is_named(name: &str) -> bool {
        Self::from_str(name).is_ok()
    }

    pub fn code(self) -> HelperCode {
        let (purpose, head, body, uses): (_, _, _, &[Self]) = match self {
            Self::Require => (
                "exits if the case does not apply",
                "static void require(_Bool is_met, const char *reason)",
                r#"
    if (is_met) return;
    printf("skipped: %s\n", reason);
    _Exit(77);"#,
                &[],
            ),
            Self::OpenclVersion => (
                "as the device claims it",
                "static cl_uint opencl_version(void)",
                r#"
    unsigned major = 1, minor = 0;
    sscanf((char *)device_info(CL_DEVICE_VERSION), "OpenCL %u.%u", &major, &minor);
    return CL_MAKE_VERSION(major, minor, 0);"#,
                &[Self::DeviceInfo],
            ),
            Self::Revision => (
                "0 if it is not supported",
                "static cl_uint revision(const char *extension)",
                r#"
    if (opencl_version() >= CL_MAKE_VERSION(3, 0, 0)) {
        void *lists[] = {device_info(CL_DEVICE_EXTENSIONS_WITH_VERSION),
                         platform_info(CL_PLATFORM_EXTENSIONS_WITH_VERSION)};
        for (int i = 0; i < 2; i++)
            for (cl_name_version *entry = lists[i]; entry->name[0]; entry++)
                if (entry->version && !strcmp(entry->name, extension)) return entry->version;
    }
    void *lists[] = {device_info(CL_DEVICE_EXTENSIONS), platform_info(CL_PLATFORM_EXTENSIONS)};
    for (int i = 0; i < 2; i++)
        for (char *name = strtok(lists[i], " "); name; name = strtok(NULL, " "))
            if (!strcmp(name, extension)) return CL_MAKE_VERSION(1, 0, 0);
    return 0;"#,
                &[Self::OpenclVersion, Self::DeviceInfo, Self::PlatformInfo],
            ),
            Self::DeviceInfo => (
                "zeros if the query is refused",
                "static cl_ulong *device_info(cl_device_info name)",
                r#"
    size_t size = 0;
    if (clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS || size == 0) return host(0);
    cl_ulong *value = host(size);
    clGetDeviceInfo(device, name, size, value, NULL);
    return value;"#,
                &[Self::Host],
            ),
            Self::DeviceLimit => (
                "exits if the query is refused",
                "static cl_ulong *device_limit(cl_device_info name)",
                r#"
    size_t size;
    SET_UP(clGetDeviceInfo(device, name, 0, NULL, &size));
    return device_info(name);"#,
                &[Self::SetUp, Self::DeviceInfo],
            ),
            Self::PlatformInfo => (
                "zeros if the query is refused",
                "static cl_ulong *platform_info(cl_platform_info name)",
                r#"
    size_t size = 0;
    if (clGetPlatformInfo(platform, name, 0, NULL, &size) != CL_SUCCESS || size == 0) return host(0);
    cl_ulong *value = host(size);
    clGetPlatformInfo(platform, name, size, value, NULL);
    return value;"#,
                &[Self::Host],
            ),
            Self::ExtensionFunction => (
                "from the platform, else the loader",
                "static void *extension_function(const char *name)",
                r#"
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function) function = dlsym(RTLD_DEFAULT, name);
    if (function) return function;
    printf("skipped: neither the loader nor the platform gives out %s\n", name);
    _Exit(77);"#,
                &[],
            ),
            Self::CoreFunction => (
                "from the loader, else the platform",
                "static void *core_function(const char *name)",
                r#"
    void *function = dlsym(RTLD_DEFAULT, name);
    return function ? function : extension_function(name);"#,
                &[Self::ExtensionFunction],
            ),
            Self::Host => (
                "zeroed, page-aligned, 64 KiB to spare",
                "static void *host(size_t bytes)",
                r#"
    size_t unit = 65536, usable = (bytes + 2 * unit - 1) / unit * unit; /* with a guard on either side */
    char *start = mmap(NULL, usable + 2 * unit, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED && !mprotect(start + unit, usable, PROT_READ | PROT_WRITE)) return start + unit;
    perror("set-up failed: no host memory");
    _Exit(1);"#,
                &[],
            ),
            Self::CopyOf => (
                "in host(), so zeros follow it",
                "static void *copy_of(const void *data, size_t bytes)",
                "\n    return memcpy(host(bytes), data, bytes);",
                &[Self::Host],
            ),
            Self::TextLength => {
                ("", "static size_t text_length(const void *text)", "\n    return text ? strlen(text) : 0;", &[])
            }
            Self::Contains => (
                "",
                "static int contains(const void *text, const char *part)",
                "\n    return part && strstr(text ? text : \"\", part);",
                &[],
            ),
            Self::NonzeroBytes => (
                "counts them",
                "static size_t nonzero_bytes(const void *data, size_t bytes)",
                r#"
    size_t count = 0;
    while (bytes--) count += ((const char *)data)[bytes] != 0;
    return count;"#,
                &[],
            ),
            Self::Holds => (
                "",
                "static int holds(const void *array, size_t size, size_t count, cl_ulong value)",
                r#"
    while (count--)
        if (!memcmp((const char *)array + count * size, &value, size)) return 1;
    return 0;"#,
                &[],
            ),
            Self::DoNothing => (
                "",
                "static void CL_CALLBACK do_nothing(void)",
                "\n    /* It stands for a callback of any type. */",
                &[],
            ),
            Self::MustSucceed => (
                "",
                "static void must_succeed(cl_int code, _Bool has_result, int line)",
                r#"
    if (code == CL_SUCCESS && has_result) return;
    printf("set-up failed at line %d: code %d (%s)%s\n", line, code, code_name(code), has_result ? "" : ", NULL");
    _Exit(1);"#,
                &[Self::CodeName],
            ),
            Self::Report => (
                "prints an observed call's code",
                "static void report(const char *function, cl_int code)",
                r#"
    printf("%s -> %d (%s)\n", function, code, code_name(code));"#,
                &[Self::CodeName],
            ),
            Self::ReportObject => (
                "",
                "static void report_object(const char *function, cl_int code, void *object)",
                r#"
    if (code == UNWRITTEN) printf("%s -> no code written\n", function);
    else report(function, code);
    printf("it returned %s\n", object ? "non-NULL" : "NULL");"#,
                &[Self::Report, Self::Unwritten],
            ),
            Self::Check => (
                "prints whether a required effect held",
                "static void check(const char *effect, _Bool held)",
                r#"
    printf("check: %s: %s\n", effect, held ? "true" : "FALSE");"#,
                &[],
            ),
            Self::CodeName => (
                "",
                "static const char *code_name(cl_int code)",
                r#"
#define N(name) case CL_##name: return "CL_" #name;
    switch (code) {
CODE_TABLE
    default: return "unknown";
    }"#,
                &[],
            ),
            Self::SetUp => ("", "#define SET_UP(call) must_succeed(call, 1, __LINE__)", "", &[Self::MustSucceed]),
            Self::Created => {
                ("", "#define CREATED(object, code) must_succeed(code, object, __LINE__)", "", &[Self::MustSucceed])
            }
            Self::List => (
                "",
                "#define LIST(type, ...) copy_of((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))",
                "",
                &[Self::CopyOf],
            ),
            Self::Padded => ("", "#define PADDED(text) copy_of(text, sizeof(text))", "", &[Self::CopyOf]),
            Self::Min => ("", "#define MIN(a, b) ((a) < (b) ? (a) : (b))", "", &[]),
            Self::Max => ("", "#define MAX(a, b) ((a) > (b) ? (a) : (b))", "", &[]),
            Self::Unwritten => {
                ("shows a driver that does not set errcode_ret", "#define UNWRITTEN 0x5EEDC0DE", "", &[])
            }
        };
        HelperCode { purpose, head, body, uses }
    }
}
