// __builtin_trap is Clang's, not OpenCL C's. It has a file of its own, so that a compiler without it loses one kind only.

kernel void trap(global uint *out, long fire)
{
    if (fire)
        __builtin_trap();
    out[0] = 1;
}
