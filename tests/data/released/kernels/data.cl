// Kernels that show which bytes and arguments reach a launch. They share one program, so a warm worker builds once.

// For a single work-item, so that it also serves clEnqueueTask.
kernel void copy(global uchar *out, global const uchar *in, uint count)
{
    for (uint i = 0; i < count; i++)
        out[i] = in[i];
}

kernel void add(global uint *total, uint amount)
{
    total[0] += amount;
}

// Sizes alternate, so that a wrong padding between arguments shows.
kernel void scalars(global uint *out, uchar a, uint b, short c, float d, char e, ushort f, int g)
{
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = as_uint(d);
    out[4] = e;
    out[5] = f;
    out[6] = g;
}

// Each single byte leaves the next argument to be aligned.
kernel void vectors(global uchar *out, uchar gap1, uint16 a, uchar gap2, uint4 b, uchar gap3, uint3 c, ushort2 d, uchar3 e)
{
    vstore16(a, 0, (global uint *)out);
    vstore4(b, 0, (global uint *)(out + 64));
    vstore3(c, 0, (global uint *)(out + 80));
    vstore2(d, 0, (global ushort *)(out + 96));
    vstore3(e, 0, out + 100);
    vstore3((uchar3)(gap1, gap2, gap3), 0, out + 104);
}

#if !defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64)
kernel void longs(global ulong *out, uchar gap1, ulong a, uchar gap2, ulong16 b)
{
    vstore16(b, 0, out);
    out[16] = a;
}
#endif

typedef struct { uchar bytes[3]; } small;
typedef struct { uchar first; uint4 aligned; ushort last; } padded;
typedef struct { uint words[100]; } large;

kernel void structs(global uchar *out, small a, padded b, large c)
{
    for (uint i = 0; i < 100; i++)
        ((global uint *)out)[i] = c.words[i];
    vstore4(b.aligned, 0, (global uint *)(out + 400));
    *(global ushort *)(out + 416) = b.last;
    out[418] = b.first;
    for (uint i = 0; i < 3; i++)
        out[419 + i] = a.bytes[i];
}

// Each work-item has a copy of its own to change.
kernel void changes_struct(global uint *out, large value, uint index)
{
    volatile uint *word = &value.words[index];
    out[get_global_id(0)] = *word;
    *word = 0;
}

kernel void constants(global uint *out, constant uint *first, constant uint *second)
{
    out[0] = first[0];
    out[1] = second[1];
}

kernel void null_pointers(global uint *out, global uint *a, constant uint *b)
{
    out[0] = a == 0;
    out[1] = b == 0;
}

// Passes 3 + 32 + 16 bytes through three areas of local memory, which must not overlap.
kernel void locals(global uchar *out, global const uchar *in, volatile local uchar *a, volatile local uint4 *b)
{
    volatile local uchar own[16];
    for (uint i = 0; i < 3; i++)
        a[i] = in[i];
    for (uint i = 0; i < 2; i++)
        b[i] = vload4(i, (global const uint *)(in + 16));
    for (uint i = 0; i < 16; i++)
        own[i] = in[48 + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < 3; i++)
        out[i] = a[i];
    for (uint i = 0; i < 2; i++)
        vstore4(b[i], i, (global uint *)(out + 16));
    for (uint i = 0; i < 16; i++)
        out[48 + i] = own[i];
    out[64] = (size_t)b % sizeof(uint4);
}

#define DESCRIBE(axis) \
    shape[1 + axis] = get_global_offset(axis); \
    shape[4 + axis] = get_global_size(axis); \
    shape[7 + axis] = get_local_size(axis); \
    shape[10 + axis] = get_num_groups(axis); \
    shape[13 + axis] = get_group_id(axis); \
    shape[16 + axis] = get_local_id(axis)

// Each work-item counts itself in `visits`; the last one also describes the range. A wrong id writes nowhere.
kernel void range(global uint *shape, global uchar *visits, uint4 offset, uint4 size)
{
    size_t x = get_global_id(0) - offset.x, y = get_global_id(1) - offset.y, z = get_global_id(2) - offset.z;
    bool inside = x < size.x && y < size.y && z < size.z;
    if (inside)
        visits[(z * size.y + y) * size.x + x]++;
    else
        shape[19] = 1;
    if (x + 1 == size.x && y + 1 == size.y && z + 1 == size.z) {
        shape[0] = get_work_dim();
        DESCRIBE(0);
        DESCRIBE(1);
        DESCRIBE(2);
    }
}

// Reaches memory through an address that is stored in memory.
kernel void follow(global uint *out, global const size_t *address)
{
    out[0] = *(global const uint *)address[0];
}
