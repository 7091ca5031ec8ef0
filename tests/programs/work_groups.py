"""Work-items and work-groups."""

import numpy as np
from common import session

from clpy_runtime import api as cl

SOURCE = """
kernel void where(global int *group, global int *local_id) {
    size_t i = get_global_id(0);
    group[i] = get_group_id(0);
    local_id[i] = get_local_id(0);
}
"""

with session() as s:
    groups, ids = (s.buffer(np.zeros(12, np.int32)) for _ in range(2))
    kernel = s.kernel(SOURCE, groups, ids)
    cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (12,), (4,))
    print("group:   ", s.integers(groups, 12))
    print("local id:", s.integers(ids, 12))

    try:
        cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (12,), (5,))
    except cl.CLError as error:
        print("groups of 5:", error.code)
