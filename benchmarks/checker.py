#!/usr/bin/env python3
"""Time `clpy check` beside Oclgrind on the benchmark kernels, and measure its memory.

The sizes are cut down until Oclgrind needs about a second. Each time is that of a launch whose
kernel is already built, by the clock or, with --cpu-time, summed over all threads. Every result is
checked, and a report from our checker fails the run. Memory is measured at the full sizes: it is
the growth of the peak resident set, buffers included, over the buffers' size.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from workloads import WORKLOADS

REDUCED_SIZES = {
    "saxpy": 1 << 18, "grid_stride": 1 << 18, "gemm_naive": 80, "gemm_tiled": 80,
    "reduce_tree": 1 << 16, "scan": 1 << 15, "nbody": 512, "mandelbrot": 96,
    "black_scholes": 1 << 16, "trig_double": 1 << 17, "stencil": 384, "convolve": 96,
    "transpose": 384, "histogram": 1 << 18, "spmv": 1 << 13, "hash_rounds": 1 << 12,
    "bitonic": 1 << 13, "kmeans": 1 << 10, "tone_rgba": 1 << 17, "hand_vectorised": 1 << 12,
}  # fmt: skip
CHECK = [sys.executable, "-m", "clpy_runtime._cli", "check"]
TOOLS = {
    "memory": ([*CHECK, "--checks", "memory", "--"], ["oclgrind"]),
    "all": ([*CHECK, "--"], ["oclgrind", "--data-races", "--uninitialized"]),
}
LEAST_MEASURABLE = 4 << 20  # smaller buffers drown in the compiler's own memory
MAKERS = {make.__name__: make for make in WORKLOADS}


def run(job, clock=time.perf_counter, launches=1) -> float:
    """The time of the quickest launch."""
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    args = [cl.Buffer(context, flags, hostbuf=a) if np.ndim(a) else a for a in job.args]
    kernel = cl.Kernel(cl.Program(context, job.source).build(), "run")
    kernel.set_args(*args)
    times = []
    for _ in range(launches):
        cl.enqueue_copy(queue, args[0], job.args[0])
        start = clock()
        cl.enqueue_nd_range_kernel(queue, kernel, job.global_size, job.local_size)
        queue.finish()
        times.append(clock() - start)
    if job.check:
        cl.enqueue_copy(queue, output := np.empty_like(job.args[0]), args[0])
        job.check(output)
    return min(times)


def reduced(name: str):
    return MAKERS[name](np.random.default_rng(1), REDUCED_SIZES[name])


def memory_ratio(name: str) -> float | None:
    def status(field: str) -> int:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    job = MAKERS[name](np.random.default_rng(1))
    job.check = None
    size = sum(a.nbytes for a in job.args)
    if size < LEAST_MEASURABLE:
        return None
    os.environ["CLPY_CACHE"] = "off"  # so that this first run loads the compiler, and not the next
    run(reduced(name))
    Path("/proc/self/clear_refs").write_text("5")  # starts a new peak
    before = status("VmRSS")
    run(job)
    return (status("VmHWM") - before) / size


def ask(tool: list[str], *request: str, may_fail: bool = False) -> float | None:
    """Run this script again, under a tool."""
    command = [*tool, sys.executable, __file__, "--serve", *request]
    quiet = {"OPENBLAS_NUM_THREADS": "1", "PYOPENCL_NO_CACHE": "1", "PYTHONWARNINGS": "ignore"}
    steady = {"CLPY_TIER": "best"}  # Only a few launches are timed.
    done = subprocess.run(command, env=os.environ | quiet | steady, capture_output=True, text=True)
    if done.returncode and not may_fail:
        sys.exit(done.stderr)
    return None if done.returncode else json.loads(done.stdout.splitlines()[-1])


def serve(name: str, what: str, launches: str = "1") -> None:
    if what == "memory":
        print(json.dumps(memory_ratio(name)))
    else:
        print(run(reduced(name), getattr(time, what), int(launches)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="comma-separated workload names")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    parser.add_argument("--serve", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(*options.serve)
        return
    clock = "process_time" if options.cpu_time else "perf_counter"
    columns = "".join(f"{f'{mode}: clpy':>14}{'Oclgrind':>10}{'':8}" for mode in TOOLS)
    print(f"{'ms':16}{columns}  memory")
    leads: dict[str, list[float]] = {mode: [] for mode in TOOLS}
    ratios = []
    for name in options.only.split(",") if options.only else MAKERS:
        line = f"{name:16}"
        for mode, (ours, theirs) in TOOLS.items():
            fast, slow = ask(ours, name, clock, "6"), ask(theirs, name, clock, may_fail=True)
            line += f"{fast * 1e3:14.2f}"
            line += f"{slow * 1e3:10.0f}{slow / fast:7.0f}x" if slow else f"{'failed':>10}{'':8}"
            leads[mode] += [slow / fast] if slow else []
        if ratio := ask(TOOLS["all"][0], name, "memory"):
            ratios.append(ratio)
            line += f"{ratio:7.1f}x"
        print(line, flush=True)
    for mode, each in leads.items():
        if each:
            print(
                f"{mode}: geomean {statistics.geometric_mean(each):.0f}x over {len(each)} kernels"
            )
    if ratios:
        print(f"memory with all checks: at most {max(ratios):.1f}x the buffers")


if __name__ == "__main__":
    main()
