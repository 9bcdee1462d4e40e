// Kernels with every kind of OpenCL C 1.2 argument. Each argument is used, since a driver may skip its checks on
// one that the compiler has dropped.

typedef struct {
    uint first, second, third;
} triple;

uint sum_of(triple t)
{
    return t.first + t.second + t.third;
}

kernel void values(global float *out, constant uint *table, local uint *scratch, uchar a_char, ushort a_short,
                   uint an_int, float a_float, float3 a_float3, uint16 an_int16, triple a_struct)
{
    scratch[get_local_id(0)] = table[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = scratch[0] + a_char + a_short + an_int + a_float + a_float3.z + an_int16.sf + sum_of(a_struct);
}

// With `write` at 0 this touches no memory, so a launch with a bad pointer is harmless.
kernel void guarded(global uint *out, uint write)
{
    if (write)
        out[0] = 1;
}

// It has an argument because NVIDIA cannot describe a kernel with none: see program-build/arg-info-without-arguments.
kernel __attribute__((reqd_work_group_size(2, 2, 2))) void fixed_group(global uint *out)
{
    if (out)
        out[0] = 1;
}

#ifdef __IMAGE_SUPPORT__
kernel void guarded_image(read_only image2d_t in, global float4 *out)
{
    if (out)
        out[0] = (float4)(get_image_width(in));
}

kernel void images(read_only image2d_t in, write_only image2d_t out, sampler_t how, read_only image1d_t line,
                   read_only image1d_array_t lines, read_only image2d_array_t planes, read_only image3d_t volume)
{
    float4 sum = read_imagef(in, how, (int2)(0)) + read_imagef(line, how, 0) + read_imagef(lines, how, (int2)(0))
        + read_imagef(planes, how, (int4)(0)) + read_imagef(volume, how, (int4)(0));
    write_imagef(out, (int2)(0), sum);
}
#endif
