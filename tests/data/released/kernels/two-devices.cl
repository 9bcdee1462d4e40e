// `copy` and `add` as in data.cl, which takes too long to build for two more contexts.

kernel void copy(global uchar *out, global const uchar *in, uint count)
{
    for (uint i = 0; i < count; i++)
        out[i] = in[i];
}

kernel void add(global uint *total, uint amount)
{
    total[0] += amount;
}
