"""dpctl, through Intel's SYCL runtime, runs kernels on unified shared memory."""

import ctypes

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np
from numpy.testing import assert_array_equal

SOURCE = """
kernel void axpy(global int *y, global const int *x, int a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void reverse_groups(global int *y, local int *tile) {
    tile[get_local_id(0)] = y[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}"""
GROUP = 64

queue = dpctl.SyclQueue("opencl", property="enable_profiling")
assert queue.sycl_device.sycl_platform.name == "clpy-runtime"
program = dpctl.program.create_program_from_source(queue, SOURCE)
axpy, reverse_groups = map(program.get_sycl_kernel, ("axpy", "reverse_groups"))
x = np.arange(100 * GROUP, dtype=np.int32)

shared = dpctl.memory.MemoryUSMShared(x.nbytes, queue=queue)
y = np.frombuffer(shared, np.int32)
for kind in ("Shared", "Host", "Device"):
    memory = getattr(dpctl.memory, f"MemoryUSM{kind}")(x.nbytes, queue=queue)
    assert memory.get_usm_type() == kind.lower()
    memory.copy_from_host(x.view(np.uint8))
    y[:] = 5
    queue.prefetch(shared, x.nbytes)
    first = queue.submit_async(axpy, [shared, memory, ctypes.c_int(3)], [x.size])
    tile = dpctl.LocalAccessor("i4", (GROUP,))
    last = queue.submit(reverse_groups, [shared, tile], [x.size], [GROUP], [first])
    assert_array_equal(y.reshape(-1, GROUP), (5 + 3 * x).reshape(-1, GROUP)[:, ::-1])
    assert first.profiling_info_end <= last.profiling_info_start
    memory.memset(7)
    assert_array_equal(memory.copy_to_host(), np.full(x.nbytes, 7))
print("2 kernels agree with NumPy on shared, host and device memory")
