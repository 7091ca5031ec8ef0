#!/usr/bin/env python3
"""The cost of a small launch with six arguments and its wait, through PyOpenCL. Prints medians."""

import itertools
import statistics
import time
import warnings

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void blend(global int *out, global const int *x, global const int *y, int a, int b, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] += a * x[i] + b * y[i];
}"""
ITEMS, ROUNDS, CALLS = 256, 21, 500


def main():
    warnings.simplefilter("ignore")
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    host = np.ones(ITEMS, np.int32)
    out, x, y = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for _ in "oxy")
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "blend")
    kernel.set_scalar_arg_dtypes([None] * 3 + [np.int32] * 3)
    cases = {
        "pyopencl_launch_us": [(out, x, y, 1, 2, ITEMS)],
        "pyopencl_new_args_us": [(out, x, y, 1, 2, ITEMS), (out, y, x, 2, 1, ITEMS + 1)],
    }
    for name, argument_lists in cases.items():
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            for arguments in itertools.islice(itertools.cycle(argument_lists), CALLS):
                kernel(queue, (ITEMS,), None, *arguments).wait()
            times.append(time.perf_counter() - start)
        print(name, statistics.median(times) / CALLS * 1e6)
    cl.enqueue_copy(queue, host, out)
    assert (host == 1 + 3 * len(cases) * ROUNDS * CALLS).all(), "launches were lost"


if __name__ == "__main__":
    main()
