// Image accesses at a pixel that the host chooses.

constant sampler_t unchecked = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void image_read(global float *out, long place, read_only image2d_t image)
{
    out[0] = read_imagef(image, unchecked, (int2)((int)place)).x;
}

kernel void image_write(global float *out, long place, write_only image2d_t image)
{
    write_imagef(image, (int2)((int)place), (float4)(1.0f));
}
