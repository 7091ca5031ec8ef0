"""Rules about commands and events that CPU runtimes have got wrong, as PyOpenCL sees them."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal

from tests.api.world import ADD

COMPLETE = cl.command_execution_status.COMPLETE


def test_callback_completes_a_user_event(rt):
    """A command gated on a user event runs once a callback completes that event."""
    buffer, add = rt.buffer(np.zeros(16, np.int32)), rt.kernel(ADD)
    first, second, called = cl.UserEvent(rt.context), cl.UserEvent(rt.context), threading.Event()
    early = add(rt.queue, (16,), None, buffer, np.int32(1), wait_for=[first])
    late = add(rt.queue, (16,), None, buffer, np.int32(20), wait_for=[second])
    early.set_callback(COMPLETE, lambda status: (second.set_status(COMPLETE), called.set()))
    rt.queue.flush()
    held = late.command_execution_status
    first.set_status(COMPLETE)
    assert called.wait(20)
    assert held > COMPLETE
    assert_array_equal(rt.read(buffer, np.int32), np.full(16, 21))


def test_empty_range(rt):
    """An empty range is valid, and runs nothing."""
    buffer, add = rt.buffer(np.zeros(4, np.int32)), rt.kernel(ADD)
    add(rt.queue, (0,), None, buffer, np.int32(1)).wait()
    assert not rt.read(buffer, np.int32).any()


def test_global_offset_larger_than_the_range(rt):
    """The offset moves global ids only; local and group ids start from zero."""
    source = """
    kernel void k(global int4 *out) {
        out[get_global_id(0) - get_global_offset(0)] =
            (int4)(get_global_id(0), get_local_id(0), get_group_id(0), get_global_size(0));
    }"""
    out = np.zeros((30, 4), np.int32)
    rt.run(source, (30,), out, group=(6,), offset=(1001,))
    assert out.tolist() == [[1001 + i, i % 6, i // 6, 30] for i in range(30)]


def test_threads_share_one_queue(rt):
    """Several threads may enqueue on one queue, each with a kernel object of its own."""
    buffer, kernels = rt.buffer(np.zeros(64, np.int32)), [rt.kernel(ADD) for _ in range(4)]

    def work(n):
        for _ in range(100):
            kernels[n](rt.queue, (64,), None, buffer, np.int32(n + 1))
        rt.queue.finish()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_array_equal(rt.read(buffer, np.int32), np.full(64, 1000))


def test_parent_carries_on_after_a_fork(rt):
    """Forking a child that never touches the device leaves the parent's commands intact."""
    buffer, add = rt.buffer(np.zeros(4096, np.int32)), rt.kernel(ADD)
    for _ in range(5):
        add(rt.queue, (4096,), None, buffer, np.int32(3))
        rt.queue.flush()
        child = os.fork()
        if child == 0:
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    assert_array_equal(rt.read(buffer, np.int32), np.full(4096, 15))
