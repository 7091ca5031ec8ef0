"""Estimate pi on a local Dask cluster, with a runtime in each worker process.

The workers share one disk cache, so a kernel that any of them has compiled is only loaded by the
rest. CLPY_THREADS keeps them from each starting a thread on every core.
"""

import functools
import math
import os

import numpy as np
import pyopencl as cl
from distributed import Client, LocalCluster

SOURCE = """
kernel void strips(global double *areas, long first, double width) {
    double x = (first + get_global_id(0) + 0.5) * width;
    areas[get_global_id(0)] = 4 * width / (1 + x * x);
}
"""
WORKERS, PARTS, STRIPS_PER_PART = 2, 16, 1 << 18


@functools.cache
def this_workers_kernel():
    """OpenCL objects can't be pickled, so each process makes its own."""
    platform = next(p for p in cl.get_platforms() if "clpy" in p.name)
    context = cl.Context(platform.get_devices())
    return cl.CommandQueue(context), cl.Kernel(cl.Program(context, SOURCE).build(), "strips")


def integrate(part):
    queue, strips = this_workers_kernel()
    areas = np.empty(STRIPS_PER_PART)
    buffer = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, areas.nbytes)
    first, width = np.int64(part * STRIPS_PER_PART), np.float64(1 / (PARTS * STRIPS_PER_PART))
    strips(queue, areas.shape, None, buffer, first, width)
    cl.enqueue_copy(queue, areas, buffer)
    return areas.sum()


def main():
    threads = max(len(os.sched_getaffinity(0)) // WORKERS, 1)
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        env={"CLPY_THREADS": str(threads)},
    )
    with cluster, Client(cluster) as client:
        estimate = sum(client.gather(client.map(integrate, range(PARTS))))
    assert math.isclose(estimate, math.pi, rel_tol=1e-10), estimate
    print(f"pi = {estimate:.9f}, from {PARTS} parts on {WORKERS} workers")


if __name__ == "__main__":
    from dask_cluster import main as importable_main  # workers look functions up by module

    importable_main()
