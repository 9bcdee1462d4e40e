// Apart from data.cl, which a device with no 64-bit integers must be able to build.

kernel void longs(global ulong *out, uchar gap1, ulong a, uchar gap2, ulong16 b)
{
    vstore16(b, 0, out);
    out[16] = a;
}
