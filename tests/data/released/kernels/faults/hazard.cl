// Kernels that can hold a device for ever or use up its memory.

kernel void spin(volatile global uint *out, long forever)
{
    do
        out[0]++;
    while (forever);
}

kernel void part_barrier(global uint *out, long arrivals)
{
    if ((long)get_local_id(0) < arrivals)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = 1;
}

// Touches one word of each buffer: a driver that commits pages on demand is asked for almost nothing.
kernel void touch_five(global uint *out, long index, global uint *a, global uint *b, global uint *c, global uint *d, global uint *e)
{
    out[0] = a[index] = b[index] = c[index] = d[index] = e[index] = 1;
}
