"""Multiply two matrices with PyOpenCL, and check the product against NumPy's."""

import time

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void multiply(global const float *a, global const float *b, global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}
"""
N = 512

platform = next(p for p in cl.get_platforms() if "clpy" in p.name)
context = cl.Context(platform.get_devices())
queue = cl.CommandQueue(context)
device = queue.device
print(f"{platform.name}: {device.name}, {device.max_compute_units} threads")

a, b = np.random.default_rng(0).random((2, N, N), np.float32)
product = np.empty_like(a)
flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
buffers = [cl.Buffer(context, flags, hostbuf=matrix) for matrix in (a, b, product)]
multiply = cl.Kernel(cl.Program(context, SOURCE).build(), "multiply")

multiply(queue, (N, N), None, *buffers, np.int32(N)).wait()  # the first launch makes machine code
start = time.perf_counter()
multiply(queue, (N, N), None, *buffers, np.int32(N)).wait()
seconds = time.perf_counter() - start

cl.enqueue_copy(queue, product, buffers[2])
np.testing.assert_allclose(product, a @ b, rtol=1e-4)
print(f"{N} x {N} matrix product in {seconds * 1e3:.1f} ms: the result is right")
