"""Long runs that must neither leak nor lose work. `make soak` runs them on this platform."""

import argparse
import gc
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl

MOST_GROWTH_MB = 10
ITEMS = 64

context = cl.Context(cl.get_platforms()[0].get_devices())


class Counter:
    """A buffer, and a kernel that adds `step` to it."""

    def __init__(self, queue, step=1):
        source = f"kernel void add(global long *x) {{ x[get_global_id(0)] += {step}L; }}"
        self.queue = queue
        self.kernel = cl.Kernel(cl.Program(context, source).build(cache_dir=False), "add")
        zeros = np.zeros(ITEMS, np.int64)
        self.buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=zeros)
        self.kernel.set_arg(0, self.buffer)
        self.step, self.expected = step, 0

    def launch(self, times):
        for _ in range(times):
            cl.enqueue_nd_range_kernel(self.queue, self.kernel, (ITEMS,), None)
        self.expected += times * self.step
        totals = np.empty(ITEMS, np.int64)
        cl.enqueue_copy(self.queue, totals, self.buffer)
        assert (totals == self.expected).all(), f"expected {self.expected}, and got {totals}"


def resident_megabytes():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def stays_flat(title, step, steps):
    for _ in range(steps // 10):
        step()
    before = resident_megabytes()
    for _ in range(steps):
        step()
    growth = resident_megabytes() - before
    print(f"{title}: resident memory grew by {growth:.1f} MB, from {before:.0f} MB", flush=True)
    return growth < MOST_GROWTH_MB


def launches():
    counter = Counter(cl.CommandQueue(context))
    return stays_flat("1,000,000 launches", lambda: counter.launch(1000), 1000)


def builds():
    queue = cl.CommandQueue(context)
    # No two sources are alike, so the cache is of no help.
    return stays_flat("2,000 builds", lambda: Counter(queue, time.time_ns()).launch(1), 2000)


def threads():
    shared, deadline = cl.CommandQueue(context), time.monotonic() + 60

    def enqueue(counter):
        while time.monotonic() < deadline:
            counter.launch(100)
        return counter.expected

    counters = [Counter(shared if n % 2 else cl.CommandQueue(context)) for n in range(16)]
    with ThreadPoolExecutor(len(counters)) as pool:
        total = sum(pool.map(enqueue, counters))
    print(f"16 threads for a minute: {total:,} launches, and none lost")
    return True


if __name__ == "__main__":
    runs = {run.__name__: run for run in (launches, builds, threads)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=runs)
    only = parser.parse_args().only
    results = [run() for name, run in runs.items() if only in (None, name)]
    sys.exit(not all(results))
