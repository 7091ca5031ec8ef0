#!/usr/bin/env python3
"""Time the workloads on Linux and under Wine, and check their results.

    tools/windows.sh .venv/bin/python --bench

That first installs a wheel of this checkout under Wine.
The two take turns, and the best time counts.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import warnings

import numpy as np
from workloads import WORKLOADS


def measure(launches):
    """The best time by the clock, and the mean CPU time, of each workload."""
    os.environ.update(CLPY_TIER="best", PYOPENCL_NO_CACHE="1")
    warnings.simplefilter("ignore")
    import pyopencl as cl

    context = cl.Context(next(p for p in cl.get_platforms() if "clpy" in p.name).get_devices())
    queue, copy = cl.CommandQueue(context), cl.mem_flags.COPY_HOST_PTR

    def launch(kernel, job):
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, job.global_size, job.local_size).wait()
        return time.perf_counter() - start

    for make in WORKLOADS:
        job = make(np.random.default_rng(1))
        args = [cl.Buffer(context, copy, hostbuf=a) if np.ndim(a) else a for a in job.args]
        kernel = cl.Kernel(cl.Program(context, job.source).build(), "run")
        kernel.set_args(*args)
        launch(kernel, job)
        cl.enqueue_copy(queue, output := np.empty_like(job.args[0]), args[0])
        job.check(output)
        start = time.process_time()
        best = min(launch(kernel, job) for _ in range(launches))
        yield make.__name__, {"clock": best, "cpu": (time.process_time() - start) / launches}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--here", action="store_true", help="run in this process, and print JSON")
    parser.add_argument("--launches", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--time", choices=("clock", "cpu"), default="clock")
    options = parser.parse_args()
    if options.here:
        print(json.dumps(dict(measure(options.launches))))
        return
    pythons = {
        "linux": [sys.executable, "-m", "clpy_runtime._cli", "run", "--", sys.executable],
        "wine": ["wine", os.environ["WINDOWS_PYTHON"]],
    }
    runs = {system: [] for system in pythons}
    for _ in range(options.rounds):
        for system, python in pythons.items():
            command = [*python, __file__, "--here", f"--launches={options.launches}"]
            process = subprocess.run(command, input="", capture_output=True, text=True)
            if process.returncode:
                sys.exit(process.stderr)
            runs[system].append(json.loads(process.stdout))
    ratios = []
    print(f"{'':20}{'Linux, ms':>12}{'Wine, ms':>12}{'Ratio':>8}")
    for name in runs["linux"][0]:
        linux, wine = (min(run[name][options.time] for run in each) for each in runs.values())
        ratios.append(wine / linux)
        print(f"{name:20}{linux * 1e3:12.2f}{wine * 1e3:12.2f}{ratios[-1]:8.2f}")
    print(f"{'Geometric mean':44}{statistics.geometric_mean(filter(None, ratios)):8.2f}")


if __name__ == "__main__":
    main()
