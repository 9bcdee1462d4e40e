// Kernels to be asked about, and to be launched at a device's limits. Every kernel has an argument, since NVIDIA cannot
// describe one that has none.

typedef struct {
    uint first, second;
} pair;

struct tagged {
    uint only;
};

kernel void qualified(global int *plain, global const int *to_const, global int *const const_pointer,
                      global int *restrict restricted, global volatile int *to_volatile, constant int *in_constant,
                      local float4 *in_local, const int const_value, unsigned int spelt_out,
                      global unsigned char * spaced, pair named, struct tagged with_tag, short3 vector,
                      global const volatile uint *restrict all_three, global float *unused)
{
    in_local[get_local_id(0)] = (float4)(*to_const);
    barrier(CLK_LOCAL_MEM_FENCE);
    *plain = *const_pointer + *restricted + *to_volatile + *in_constant + in_local[0].x + const_value + spelt_out
        + *spaced + named.second + with_tag.only + vector.z + *all_three;
}

#ifdef __IMAGE_SUPPORT__
kernel void pictured(read_only image2d_t in, write_only image2d_t out, image3d_t unqualified, sampler_t how)
{
    write_imagef(out, (int2)(0), read_imagef(in, how, (int2)(0)) + read_imagef(unqualified, how, (int4)(0)));
}
#endif

kernel __attribute__((reqd_work_group_size(4,2,1))) void sized(global uint *out)
{
    out[0] = 1;
}

kernel __attribute__((work_group_size_hint(2,1,1))) __attribute__((vec_type_hint(float4))) void hinted(global uint *out)
{
    out[0] = 1;
}

// Its name starts with another kernel's, and it calls that one.
kernel void hinted_caller(global uint *out)
{
    hinted(out);
    out[0] += 1;
}

// The indices come from memory, so that no compiler can shrink the arrays.
kernel void local_array(global uint *out)
{
    local uint declared[256];
    declared[out[1] + get_local_id(0)] = out[2];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = declared[out[3]];
}

kernel void local_argument(global uint *out, local uint *given)
{
    given[out[1] + get_local_id(0)] = out[2];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = given[out[3]];
}

// With a value of 0 this touches no local memory, so it is harmless if the device has too little.
kernel void local_both(global uint *out, local uint *given, local uint *also_given)
{
    local uint declared[256];
    if (!out[2])
        return;
    declared[out[1] + get_local_id(0)] = given[out[1] + get_local_id(0)] = also_given[out[1] + get_local_id(0)] = out[2];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = declared[out[3]] + given[out[3]] + also_given[out[3]];
}

kernel void count_items(global uint *out)
{
    atomic_inc(out);
}

kernel void constant_word(global uint *out, constant uint *table, uint index)
{
    out[0] = table[index];
}

kernel void eight_constants(global uint *out, constant uint *a, constant uint *b, constant uint *c, constant uint *d,
                            constant uint *e, constant uint *f, constant uint *g, constant uint *h)
{
    out[0] = *a + *b + *c + *d + *e + *f + *g + *h;
}

// With the pointer, this is the 1024 bytes of arguments that every full-profile device must take.
typedef struct {
    uint words[254];
} filler;

kernel void widest(global uint *out, filler value)
{
    out[0] = value.words[253];
}
