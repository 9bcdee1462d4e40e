// Each kernel stores the first pixel of its image.

const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void unsigned_pixel(global uint4 *out, read_only image2d_t image)
{
    *out = read_imageui(image, nearest, (int2)(0, 0));
}

kernel void signed_pixel(global int4 *out, read_only image2d_t image)
{
    *out = read_imagei(image, nearest, (int2)(0, 0));
}
