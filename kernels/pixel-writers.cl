// Kernels whose only argument is the image that they write.

kernel void sevens(write_only image1d_buffer_t line)
{
    for (int x = 0; x < 16; x++)
        write_imageui(line, x, (uint4)(7));
}

kernel void quarter(write_only image2d_t image)
{
    write_imagef(image, (int2)(0, 0), (float4)(0.25f));
}
