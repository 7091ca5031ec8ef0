"""A worker that wakes on its waker's core moves away, and is not left pinned."""

import os

import pytest

SCRIPT = """
import os, time
from pathlib import Path
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, cores = cl.CommandQueue(context), os.sched_getaffinity(0)
kernel = cl.Program(context, "kernel void k(global int *x) { x[get_global_id(0)]++; }").build().k
seen = np.zeros(1 << 20, np.int32)
x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=seen)
for core in sorted(cores)[:2] * 20:
    os.sched_setaffinity(0, {core})
    time.sleep(0.002)
    kernel(queue, seen.shape, None, x).wait()
cl.enqueue_copy(queue, seen, x)
time.sleep(0.2)
threads = [t for t in Path("/proc/self/task").iterdir() if "worker" in (t / "comm").read_text()]
assert (seen == 40).all() and threads
assert all(os.sched_getaffinity(int(each.name)) == cores for each in threads)
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_workers_keep_all_their_cores(run_python):
    run_python(SCRIPT)
