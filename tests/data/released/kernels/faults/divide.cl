// Integer division by a number that the host chooses.

kernel void divide(global int *out, long divisor)
{
    out[0] = (out[0] + 7) / (int)divisor;
}
