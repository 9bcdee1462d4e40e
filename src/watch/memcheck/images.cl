// Stand-ins for the image functions, which print a pixel that lies outside its image. The first argument is the line.
// CL_ERRATA_UNCLAMPED is 1 if no sampler of the program gives such a pixel a meaning.

#define CL_ERRATA_FUNCTION __attribute__((overloadable, always_inline))

CL_ERRATA_FUNCTION int cl_errata_outside(int line, int writes, int axes, int4 at, int4 size)
{
    if (at.x >= 0 && at.x < size.x && (axes < 2 || (at.y >= 0 && at.y < size.y))
        && (axes < 3 || (at.z >= 0 && at.z < size.z)))
        return 0;
    printf("cl-errata pixel %d %d %d %d %d %d %d %d %d %d %d %d.\n", line, writes, axes, at.x, at.y, at.z, size.x, size.y,
           size.z, (int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2));
    return 1;
}

// An array's layer is clamped, so it is no axis.
#define CL_ERRATA_SIZE_1 (int4)(get_image_width(image), 0, 0, 0)
#define CL_ERRATA_SIZE_2 (int4)(get_image_width(image), get_image_height(image), 0, 0)
#define CL_ERRATA_SIZE_3 (int4)(get_image_width(image), get_image_height(image), get_image_depth(image), 0)
#define CL_ERRATA_AT_int (int4)(at, 0, 0, 0)
#define CL_ERRATA_AT_int2 (int4)(at, 0, 0)
#define CL_ERRATA_AT_int4 at
#define CL_ERRATA_OUTSIDE(writes, axes, place) cl_errata_outside(line, writes, axes, CL_ERRATA_AT_##place, CL_ERRATA_SIZE_##axes)

#define CL_ERRATA_READ(suffix, pixel, type, axes, place, real)                                                      \
    CL_ERRATA_FUNCTION pixel cl_errata_read_image##suffix(int line, read_only type image, place at)                 \
    {                                                                                                               \
        return CL_ERRATA_OUTSIDE(0, axes, place) ? (pixel)(0) : read_image##suffix(image, at);                      \
    }
#define CL_ERRATA_SAMPLE(suffix, pixel, type, axes, place, real)                                                    \
    CL_ERRATA_FUNCTION pixel cl_errata_read_image##suffix(int line, read_only type image, sampler_t with, place at) \
    {                                                                                                               \
        return CL_ERRATA_UNCLAMPED && CL_ERRATA_OUTSIDE(0, axes, place) ? (pixel)(0)                                \
                                                                        : read_image##suffix(image, with, at);      \
    }                                                                                                               \
    CL_ERRATA_FUNCTION pixel cl_errata_read_image##suffix(int line, read_only type image, sampler_t with, real at)  \
    {                                                                                                               \
        return read_image##suffix(image, with, at);                                                                 \
    }
#define CL_ERRATA_WRITE(suffix, pixel, type, axes, place, real)                                                     \
    CL_ERRATA_FUNCTION void cl_errata_write_image##suffix(int line, write_only type image, place at, pixel color)   \
    {                                                                                                               \
        if (!CL_ERRATA_OUTSIDE(1, axes, place))                                                                     \
            write_image##suffix(image, at, color);                                                                  \
    }

#define CL_ERRATA_EACH(define, type, axes, place, real) \
    define(f, float4, type, axes, place, real)          \
    define(i, int4, type, axes, place, real)            \
    define(ui, uint4, type, axes, place, real)
#define CL_ERRATA_ALL(type, axes, place, real)                \
    CL_ERRATA_EACH(CL_ERRATA_READ, type, axes, place, real)   \
    CL_ERRATA_EACH(CL_ERRATA_SAMPLE, type, axes, place, real) \
    CL_ERRATA_EACH(CL_ERRATA_WRITE, type, axes, place, real)

CL_ERRATA_ALL(image1d_t, 1, int, float)
CL_ERRATA_ALL(image1d_array_t, 1, int2, float2)
CL_ERRATA_ALL(image2d_t, 2, int2, float2)
CL_ERRATA_ALL(image2d_array_t, 2, int4, float4)
CL_ERRATA_EACH(CL_ERRATA_READ, image1d_buffer_t, 1, int, float)
CL_ERRATA_EACH(CL_ERRATA_WRITE, image1d_buffer_t, 1, int, float)
CL_ERRATA_EACH(CL_ERRATA_READ, image3d_t, 3, int4, float4)
CL_ERRATA_EACH(CL_ERRATA_SAMPLE, image3d_t, 3, int4, float4)
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
CL_ERRATA_EACH(CL_ERRATA_WRITE, image3d_t, 3, int4, float4)
#endif
