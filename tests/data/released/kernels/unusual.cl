// Kernels that a driver handles apart from the rest. They share one program, so a warm worker builds once.

// A compiler may drop the unused arguments, which must neither move the others nor change the API's answers.
kernel void sparse(global uint *unused_buffer, uint unused_word, uint first, local uint *unused_local,
                   uint4 unused_vector, global uint *out, constant uint *unused_table, uint second)
{
    out[0] = first;
    out[1] = second;
}

#ifdef __IMAGE_SUPPORT__
kernel void sparse_images(read_only image2d_t unused_in, write_only image2d_t unused_out, sampler_t unused_sampler,
                          read_only image2d_t in, global uint *out)
{
    out[0] = get_image_width(in);
    out[1] = get_image_height(in);
}
#endif

kernel void prints(global int *out)
{
    printf("%d %s %5.2f %c %%\n", out[0], "text", 0.5f, 'c');
    printf("%#v2hhx %v3hd %v16hlu\n", (uchar2)(1, 2), (short3)(3), (uint16)(out[0]));
    printf("no arguments\n");
    out[0]++;
}

// Each call takes 64 bytes or more, whether a driver stores its arguments or its text.
kernel void floods(global uint *out, uint calls)
{
    for (uint i = 0; i < calls; i++)
        printf("%v16hlu\n", (uint16)(100 + out[1]));
    out[0] = calls;
}

// What the compiler believes of the device.
kernel void describes_device(global uint *out)
{
    out[0] = 8 * sizeof(size_t);
#ifdef __ENDIAN_LITTLE__
    out[1] = 1;
#endif
#ifdef __IMAGE_SUPPORT__
    out[2] = 1;
#endif
#ifdef cl_khr_fp64
    out[3] = 1;
#endif
#ifdef cl_khr_fp16
    out[4] = 1;
#endif
#ifdef cl_khr_int64_base_atomics
    out[5] = 1;
#endif
#ifdef cl_khr_global_int32_base_atomics
    out[6] = 1;
#endif
}
