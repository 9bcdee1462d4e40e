// Recursion, which OpenCL C does not support and a few compilers take all the same. The depth is bounded, so the kernel
// ends even where the stack holds it.

__attribute__((noinline)) uint descend(long depth)
{
    volatile uint frame[16];
    frame[depth & 15] = 1;
    uint below = depth > 0 ? descend(depth - 1) : 0;
    return below + frame[depth & 15];
}

kernel void recurse(global uint *out, long depth)
{
    out[0] = descend(depth);
}
