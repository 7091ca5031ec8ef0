"""A data race, and its cure. Run this under `clpy check`."""

import numpy as np
from common import session

from clpy_runtime import api as cl

RACY = "kernel void count(global int *total) { *total += 1; }"
SOUND = "kernel void count_atomically(global int *total) { atomic_inc(total); }"

with session() as s:
    for name, source in (("racy", RACY), ("sound", SOUND)):
        total = s.buffer(np.zeros(1, np.int32))
        cl.clEnqueueNDRangeKernel(s.queue, s.kernel(source, total), None, (4096,), (64,))
        print(f"{name}:", *s.integers(total, 1))
