// Harmless kernels for cases about the API. They share one program, so a warm worker builds once.

kernel void store(global uint *out, uint value)
{
    out[0] = value;
}

kernel void nothing(void)
{
}
