// Kernels with the kinds of argument that OpenCL C 2.0 added and 3.0 made optional.

kernel void nothing(void)
{
}

#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_pipes)
kernel void takes_pipe(write_only pipe uint out)
{
    uint packet = 1;
    write_pipe(out, &packet);
}
#endif

#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)
kernel void takes_queue(queue_t queue)
{
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{});
}
#endif
