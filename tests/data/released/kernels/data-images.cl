// One work-item moves every pixel of an image, 7 pixels wide, to or from a buffer.

#define EACH_PIXEL for (int i = 0, x = 0, y = 0, z = 0; i < count; i++, x = i % 7, y = i / 7 % 5, z = i / 35)

#define READER(type, place) \
    kernel void read_##type(global uchar4 *pixels, read_only type##_t image, int count) \
    { \
        EACH_PIXEL pixels[i] = convert_uchar4(read_imageui(image, place)); \
    }

#define WRITER(type, place) \
    kernel void write_##type(global uchar4 *pixels, write_only type##_t image, int count) \
    { \
        EACH_PIXEL write_imageui(image, place, convert_uint4(pixels[i])); \
    }

#define BOTH(type, place) READER(type, place) WRITER(type, place)

BOTH(image1d, x)
BOTH(image1d_buffer, x)
BOTH(image1d_array, ((int2)(x, y)))
BOTH(image2d, ((int2)(x, y)))
BOTH(image2d_array, ((int4)(x, y, z, 0)))
READER(image3d, ((int4)(x, y, z, 0)))

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
WRITER(image3d, ((int4)(x, y, z, 0)))
#endif

kernel void sample(global int *red, read_only image2d_t image, sampler_t sampler, float x)
{
    red[0] = convert_int_rte(255 * read_imagef(image, sampler, (float2)(x, 0.5f)).x);
}

kernel void measure(global int *out, read_only image1d_array_t rows, read_only image2d_array_t planes, read_only image3d_t volume)
{
    out[0] = get_image_width(rows);
    out[1] = get_image_array_size(rows);
    out[2] = get_image_height(planes);
    out[3] = get_image_array_size(planes);
    out[4] = get_image_height(volume);
    out[5] = get_image_depth(volume);
    out[6] = get_image_channel_order(volume) == CLK_RGBA;
    out[7] = get_image_channel_data_type(volume) == CLK_UNSIGNED_INT8;
}
