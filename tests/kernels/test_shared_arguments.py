"""Code assumes that a kernel's buffers are distinct only for the launches where they are."""

import numpy as np
import pyopencl as cl
import pytest

from tests.running import shared_runtime

SOURCE = """kernel void k(global int *sums, global int *terms, global int *other, int n) {
    int i = get_global_id(0);
    for (int j = 0; j < n; j++) sums[4 * i] += terms[4 * i + j % 2];
    other[4 * i + 3] = 1;
}"""
WORDS = 256
APART, TOGETHER = 5, 7  # In one buffer, every other term is the sum itself: 2, 3, 6, 7.


def same_buffer(rt, ones):
    return [rt.buffer(ones)] * 2


def sub_buffer(rt, ones):
    whole = rt.buffer(ones)
    return whole, whole.get_sub_region(0, ones.nbytes)


def host_memory(rt, ones):
    return [cl.Buffer(rt.context, cl.mem_flags.USE_HOST_PTR, hostbuf=ones) for _ in range(2)]


def shared_memory(rt, ones):
    block = cl.fsvm_empty(rt.context, ones.shape, ones.dtype)
    block[:] = ones
    return cl.SVM(block), cl.SVM(block)


def system_memory_and_buffer(rt, ones):
    return cl.Buffer(rt.context, cl.mem_flags.USE_HOST_PTR, hostbuf=ones), cl.SVM(ones)


@pytest.mark.parametrize(
    "share", [same_buffer, sub_buffer, host_memory, shared_memory, system_memory_and_buffer]
)
def test_one_kernel_with_distinct_and_then_shared_arguments(share):
    rt = shared_runtime()
    kernel, other = rt.kernel(SOURCE), rt.buffer(np.zeros(WORDS, np.int32))

    def first_sum(sums, terms):
        for index, arg in enumerate((sums, terms, other, np.int32(4))):
            kernel.set_arg(index, arg)
        cl.enqueue_nd_range_kernel(rt.queue, kernel, (WORDS // 4,), None).wait()
        return (sums.mem if isinstance(sums, cl.SVM) else rt.read(sums, np.int32))[0]

    def apart():
        return [rt.buffer(np.ones(WORDS, np.int32)) for _ in range(2)]

    sums = [first_sum(*pair) for pair in (apart(), share(rt, np.ones(WORDS, np.int32)), apart())]
    assert sums == [APART, TOGETHER, APART]
