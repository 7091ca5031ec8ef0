"""Local memory and barriers: a work-group adds up numbers together."""

from pathlib import Path

import numpy as np
from common import session

from clpy_runtime import api as cl

with session() as s:
    values, sums = s.buffer(np.arange(256, dtype=np.int32)), s.buffer(np.zeros(4, np.int32))
    kernel = s.kernel(Path(__file__).parents[1].joinpath("sum.cl").read_text(), sums, values)
    cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (256,), (64,))
    print(s.integers(sums, 4))
