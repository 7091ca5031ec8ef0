"""Buffers: copy to them, or map them."""

import numpy as np
from common import session

from clpy_runtime import api as cl

with session() as s:
    buffer = s.own(cl.clCreateBuffer(s.context, cl.CL_MEM_READ_WRITE, 6 * 4))
    cl.clEnqueueFillBuffer(s.queue, buffer, np.int32(0), 0, 6 * 4)
    cl.clEnqueueWriteBuffer(s.queue, buffer, True, 1 * 4, None, np.array([7, 8], np.int32))
    print("after a fill and a write:", s.integers(buffer, 6))

    with cl.clEnqueueMapBuffer(s.queue, buffer, True, cl.CL_MAP_WRITE) as mapping:
        mapping.view(np.int32)[4:] = 9
    print("after a map:", s.integers(buffer, 6))
